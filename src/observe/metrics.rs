//! Publishes a snapshot through the `metrics` facade.

use metrics::{Label, Unit, counter, describe_counter, describe_gauge, gauge};

use super::{Histogram, Stats};
use crate::config::RunState;

const STATES: [RunState; 5] = [
    RunState::Running,
    RunState::Shutdown,
    RunState::Stop,
    RunState::Tidying,
    RunState::Terminated,
];

/// The label is `percentile`, because Prometheus keeps `quantile` for its own summary type.
const PERCENTILES: [(&str, f64); 5] = [
    ("50", 0.5),
    ("90", 0.9),
    ("99", 0.99),
    ("99.9", 0.999),
    ("100", 1.0),
];

impl Stats {
    /// Hands this snapshot to the installed [`metrics`](::metrics) recorder, with a `pool` label on
    /// every series. Call it before each scrape, or from
    /// [`report_every`](crate::Builder::report_every).
    ///
    /// | Name, after `millpond_` | Type | Value |
    /// |---|---|---|
    /// | `state` | gauge | 1 where the `state` label is the present [`RunState`], such as `running`, else 0 |
    /// | `threads`, `largest_threads` | gauge | The fields of those names |
    /// | `active_tasks`, `queued_tasks` | gauge | [`active`](Self::active), [`queued`](Self::queued) |
    /// | `core_threads`, `max_threads`, `queue_capacity`, `keep_alive_seconds` | gauge | The [`limits`](Self::limits); infinity for an unbounded queue or [`Duration::MAX`](std::time::Duration::MAX) |
    /// | `tasks_accepted_total`, `tasks_completed_total`, `tasks_panicked_total`, `tasks_cancelled_total`, `tasks_expired_total`, `tasks_evicted_total`, `tasks_returned_total`, `tasks_rejected_total`, `tasks_caller_ran_total`, `steals_total` | counter | The fields of those names |
    /// | `queue_wait_seconds`, `run_time_seconds` | gauge | With [`timing`](crate::Builder::timing) on: by the `percentile` label, which is `50`, `90`, `99`, `99.9` or `100` |
    /// | `queue_wait_mean_seconds`, `run_time_mean_seconds` | gauge | With timing on: the mean |
    ///
    /// Counters are set to their lifetime values, and a recorder never lowers one. So give each
    /// pool a label of its own, and do not publish the whole result of [`since`](Self::since). For
    /// recent percentiles, take just its histograms:
    ///
    /// ```
    /// use metrics_exporter_prometheus::PrometheusBuilder;
    ///
    /// let exporter = PrometheusBuilder::new().install_recorder()?;
    /// let pool = millpond::Pool::builder().name("email").timing(true).build()?;
    /// let earlier = pool.stats();
    /// pool.submit(|| ())?.join()?;
    ///
    /// let mut stats = pool.stats();
    /// let recent = stats.since(&earlier);
    /// (stats.queue_wait, stats.run_time) = (recent.queue_wait, recent.run_time);
    /// stats.publish(pool.name());
    ///
    /// let page = exporter.render();
    /// assert!(page.contains(r#"millpond_tasks_completed_total{pool="email"} 1"#));
    /// # Ok::<(), Box<dyn std::error::Error>>(())
    /// ```
    #[cfg_attr(docsrs, doc(cfg(feature = "metrics")))]
    pub fn publish(&self, pool: &str) {
        let series = Series(Label::new("pool", pool.to_owned()));
        self.publish_levels(&series);
        self.publish_limits(&series);
        self.publish_counters(&series);
        if let Some(waits) = &self.queue_wait {
            series.durations("queue_wait", "time from submission to start", waits);
        }
        if let Some(runs) = &self.run_time {
            series.durations("run_time", "time from start to end", runs);
        }
    }

    fn publish_levels(&self, series: &Series) {
        for state in STATES {
            let label = Label::new("state", state.to_string());
            let help = "1 for the state that the pool is in, 0 for the others.";
            let present = f64::from(state == self.state);
            series.gauge("state", help, Unit::Count, Some(label), present);
        }
        series.level("threads", "Worker threads.", self.threads);
        let help = "The most worker threads there have been at once.";
        series.level("largest_threads", help, self.largest_threads);
        series.level("active_tasks", "Tasks running.", self.active);
        let help = "Tasks accepted but not started.";
        series.level("queued_tasks", help, self.queued);
    }

    fn publish_limits(&self, series: &Series) {
        let limits = &self.limits;
        let help = "Below this many threads, each submission starts one.";
        series.level("core_threads", help, limits.core_threads);
        let help = "The most worker threads allowed.";
        series.level("max_threads", help, limits.max_threads);
        let help = "The most tasks that may wait.";
        series.level("queue_capacity", help, limits.queue_capacity);

        let keep_alive = match limits.keep_alive {
            std::time::Duration::MAX => f64::INFINITY,
            finite => finite.as_secs_f64(),
        };
        let help = "How long a thread that may retire stays idle first.";
        series.gauge("keep_alive_seconds", help, Unit::Seconds, None, keep_alive);
    }

    fn publish_counters(&self, series: &Series) {
        let tasks = [
            ("accepted", "that the pool accepted", self.accepted),
            ("completed", "that ran and returned", self.completed),
            ("panicked", "that ran and panicked", self.panicked),
            ("cancelled", "cancelled before starting", self.cancelled),
            ("expired", "that did not start in time", self.expired),
            ("evicted", "pushed out by newer ones", self.evicted),
            ("returned", "given back by shutdown_now", self.returned),
            ("rejected", "that the pool turned away", self.rejected),
            ("caller_ran", "run by their submitter", self.caller_ran),
        ];
        for (fate, meaning, total) in tasks {
            let help = format!("Tasks {meaning}.");
            series.counter(&format!("tasks_{fate}"), &help, total);
        }
        let help = "Times that a worker took tasks from another.";
        series.counter("steals", help, self.steals);
    }
}

/// The series of one pool. Each is described whenever it is set, since recorders may change.
struct Series(Label);

impl Series {
    fn counter(&self, name: &str, help: &str, total: u64) {
        let name = format!("millpond_{name}_total");
        describe_counter!(name.clone(), Unit::Count, help.to_owned());
        counter!(name, vec![self.0.clone()]).absolute(total);
    }

    fn gauge(&self, name: &str, help: &str, unit: Unit, label: Option<Label>, value: f64) {
        let name = format!("millpond_{name}");
        let labels: Vec<_> = [self.0.clone()].into_iter().chain(label).collect();
        describe_gauge!(name.clone(), unit, help.to_owned());
        gauge!(name, labels).set(value);
    }

    fn level(&self, name: &str, help: &str, level: usize) {
        let level = match level {
            usize::MAX => f64::INFINITY,
            finite => finite as f64,
        };
        self.gauge(name, help, Unit::Count, None, level);
    }

    /// The facade's own histograms take single samples, so ready-made figures go out as gauges.
    fn durations(&self, stem: &str, meaning: &str, histogram: &Histogram) {
        let name = format!("{stem}_seconds");
        let help = format!("Percentiles of a task's {meaning}.");
        for (percentile, share) in PERCENTILES {
            let label = Label::new("percentile", percentile);
            let seconds = histogram.quantile(share).as_secs_f64();
            self.gauge(&name, &help, Unit::Seconds, Some(label), seconds);
        }
        let name = format!("{stem}_mean_seconds");
        let help = format!("A task's mean {meaning}.");
        let mean = histogram.mean().as_secs_f64();
        self.gauge(&name, &help, Unit::Seconds, None, mean);
    }
}
