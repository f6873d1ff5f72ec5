//! `Stats::publish`, as the real Prometheus exporter renders it.

use std::collections::BTreeMap;
use std::time::Duration;

use metrics_exporter_prometheus::PrometheusBuilder;
use millpond::{Pool, Queue};

use crate::busy_snapshot;
use crate::support::watchdog;

/// The page that a scrape gets after `publish` has run.
fn render(publish: impl FnOnce()) -> String {
    let recorder = PrometheusBuilder::new().build_recorder();
    metrics::with_local_recorder(&recorder, publish);
    recorder.handle().render()
}

/// The value of each series on `page`.
fn series(page: &str) -> BTreeMap<String, f64> {
    let samples = page
        .lines()
        .filter(|l| !l.is_empty() && !l.starts_with('#'));
    let parse = |line: &str| {
        let (series, value) = line.rsplit_once(' ').unwrap();
        (series.to_owned(), value.parse().unwrap())
    };
    samples.map(parse).collect()
}

#[test]
fn every_figure_is_published_under_its_documented_name() {
    watchdog(|| {
        let mut stats = busy_snapshot(Pool::builder().keep_alive(Duration::from_millis(61_500)));
        // Set apart the figures that one pool cannot easily make differ.
        (
            stats.threads,
            stats.largest_threads,
            stats.active,
            stats.queued,
        ) = (9, 10, 11, 12);
        (
            stats.evicted,
            stats.returned,
            stats.caller_ran,
            stats.steals,
        ) = (13, 14, 15, 16);
        let expected = r#"
millpond_state{pool="mill",state="running"} 1
millpond_state{pool="mill",state="shutdown"} 0
millpond_state{pool="mill",state="stop"} 0
millpond_state{pool="mill",state="tidying"} 0
millpond_state{pool="mill",state="terminated"} 0
millpond_threads{pool="mill"} 9
millpond_largest_threads{pool="mill"} 10
millpond_active_tasks{pool="mill"} 11
millpond_queued_tasks{pool="mill"} 12
millpond_core_threads{pool="mill"} 2
millpond_max_threads{pool="mill"} 3
millpond_queue_capacity{pool="mill"} 7
millpond_keep_alive_seconds{pool="mill"} 61.5
millpond_tasks_accepted_total{pool="mill"} 45
millpond_tasks_completed_total{pool="mill"} 20
millpond_tasks_panicked_total{pool="mill"} 4
millpond_tasks_cancelled_total{pool="mill"} 5
millpond_tasks_expired_total{pool="mill"} 6
millpond_tasks_rejected_total{pool="mill"} 8
millpond_tasks_evicted_total{pool="mill"} 13
millpond_tasks_returned_total{pool="mill"} 14
millpond_tasks_caller_ran_total{pool="mill"} 15
millpond_steals_total{pool="mill"} 16
"#;
        assert_eq!(series(&render(|| stats.publish("mill"))), series(expected));
    });
}

#[test]
fn timings_are_published_in_seconds() {
    watchdog(|| {
        let stats = busy_snapshot(Pool::builder().timing(true));
        let page = series(&render(|| stats.publish("mill")));
        for (name, times) in [
            ("queue_wait", stats.queue_wait),
            ("run_time", stats.run_time),
        ] {
            let times = times.unwrap();
            for percentile in [50.0, 90.0, 99.0, 99.9, 100.0] {
                let key =
                    format!(r#"millpond_{name}_seconds{{pool="mill",percentile="{percentile}"}}"#);
                assert_eq!(page[&key], times.quantile(percentile / 100.0).as_secs_f64());
            }
            let mean = page[&format!(r#"millpond_{name}_mean_seconds{{pool="mill"}}"#)];
            assert_eq!(mean, times.mean().as_secs_f64());
        }
    });
}

#[test]
fn every_family_has_help_and_only_counters_end_in_total() {
    let pool = Pool::builder().timing(true).build().unwrap();
    let page = render(|| pool.stats().publish("mill"));
    let all = series(&page);
    assert_eq!(all.len(), 35);
    for key in all.keys() {
        let (name, _labels) = key.split_once('{').unwrap();
        let kind = if name.ends_with("_total") {
            "counter"
        } else {
            "gauge"
        };
        assert!(page.contains(&format!("# HELP {name} ")), "{page}");
        assert!(page.contains(&format!("# TYPE {name} {kind}\n")), "{page}");
    }
}

#[test]
fn publishing_again_replaces_the_figures_of_that_pool_alone() {
    watchdog(|| {
        let pools = ["a", "b"].map(|name| Pool::builder().name(name).build().unwrap());
        let page = series(&render(|| {
            for pool in [&pools[0], &pools[1], &pools[0]] {
                pool.submit(|| ()).unwrap().join().unwrap();
                pool.stats().publish(pool.name());
            }
            pools[0].shutdown();
            pools[0].wait_terminated();
            pools[0].stats().publish("a");
        }));
        assert_eq!(page[r#"millpond_tasks_completed_total{pool="a"}"#], 2.0);
        assert_eq!(page[r#"millpond_tasks_completed_total{pool="b"}"#], 1.0);
        assert_eq!(page[r#"millpond_threads{pool="a"}"#], 0.0);
        assert_eq!(page[r#"millpond_state{pool="a",state="running"}"#], 0.0);
        assert_eq!(page[r#"millpond_state{pool="a",state="terminated"}"#], 1.0);
        assert_eq!(page[r#"millpond_state{pool="b",state="running"}"#], 1.0);
    });
}

#[test]
fn no_limit_is_published_as_infinity() {
    let pool = Pool::builder().queue(Queue::unbounded());
    let pool = pool.keep_alive(Duration::MAX).build().unwrap();
    let page = series(&render(|| pool.stats().publish("mill")));
    for limit in ["queue_capacity", "keep_alive_seconds"] {
        let value = page[&format!(r#"millpond_{limit}{{pool="mill"}}"#)];
        assert_eq!(value, f64::INFINITY);
    }
}

#[test]
fn an_odd_pool_name_stays_the_text_of_its_label() {
    let stats = Pool::new(1).unwrap().stats();
    let usual = series(&render(|| stats.publish("mill"))).len();
    let names = [
        ("", ""),
        ("étang 池 {a=b}, #1", "étang 池 {a=b}, #1"),
        (r"C:\jobs\", r"C:\\jobs\\"),
        ("say \"hi\"} 1\nnext 2", r#"say \"hi\"} 1\nnext 2"#),
    ];
    for (name, escaped) in names {
        let page = series(&render(|| stats.publish(name)));
        let key = format!(r#"millpond_max_threads{{pool="{escaped}"}}"#);
        assert_eq!(
            (page.get(&key), page.len()),
            (Some(&1.0), usual),
            "{page:?}"
        );
    }
}
