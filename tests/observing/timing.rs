//! `timing(true)`: the histograms, and figures over an interval.

use std::thread;
use std::time::{Duration, Instant};

use millpond::{Builder, Histogram, Pool, Queue, Stats};

use crate::support::{Log, eventually, occupy, watchdog};

/// The queue wait and run time of each task, as the hooks saw them.
type Samples = Log<(Duration, Duration)>;

fn timed(builder: Builder) -> (Pool, Samples) {
    let samples = Samples::new();
    let log = samples.clone();
    let pool = builder
        .timing(true)
        .after_execute(move |task, report| log.push((task.queue_wait(), report.run_time())));
    (pool.build().unwrap(), samples)
}

/// Runs `count` tasks that take from nothing up to `longest`, most of them short.
fn run_mixed_tasks(pool: &Pool, count: u32, longest: Duration) {
    for rank in 1..=count {
        let length = longest / rank;
        let spin = move || {
            let start = Instant::now();
            while start.elapsed() < length {}
        };
        pool.execute(spin).unwrap();
    }
    pool.wait_idle();
}

#[track_caller]
fn assert_agrees(what: &str, histogram: &Histogram, samples: impl Iterator<Item = Duration>) {
    let mut reference = hdrhistogram::Histogram::<u64>::new(3).unwrap();
    for sample in samples {
        reference.record(sample.as_nanos() as u64).unwrap();
    }
    assert_eq!(histogram.count(), reference.len(), "count of {what}");

    let check = |figure: &str, ours: Duration, theirs: f64| {
        let ours = ours.as_nanos() as f64;
        let close = (ours - theirs).abs() <= theirs * 0.05;
        assert!(close, "{figure} of {what} is {ours} ns, not {theirs} ns");
    };
    check("mean", histogram.mean(), reference.mean());
    check("max", histogram.max(), reference.max() as f64);
    for quantile in [0.0, 0.01, 0.25, 0.5, 0.75, 0.9, 0.99, 0.999, 1.0] {
        let theirs = reference.value_at_quantile(quantile) as f64;
        check(&quantile.to_string(), histogram.quantile(quantile), theirs);
    }
}

#[track_caller]
fn assert_matches_hdrhistogram(stats: &Stats, samples: &[(Duration, Duration)]) {
    let waits = samples.iter().map(|(wait, _)| *wait);
    assert_agrees("queue waits", stats.queue_wait.as_ref().unwrap(), waits);
    let runs = samples.iter().map(|(_, run)| *run);
    assert_agrees("run times", stats.run_time.as_ref().unwrap(), runs);
}

#[test]
fn there_are_no_histograms_unless_timing_is_on() {
    watchdog(|| {
        let hooked = Pool::builder().after_execute(|_, _| ());
        for builder in [Pool::builder(), Pool::builder().timing(false), hooked] {
            let pool = builder.build().unwrap();
            pool.submit(|| ()).unwrap().join().unwrap();
            let stats = pool.stats();
            assert!(stats.queue_wait.is_none() && stats.run_time.is_none());
        }
    });
}

#[test]
fn an_empty_histogram_reads_zero() {
    let (pool, _) = timed(Pool::builder());
    let empty = pool.stats().run_time.unwrap();
    assert_eq!(empty.count(), 0);
    let figures = [empty.mean(), empty.max(), empty.quantile(0.99)];
    assert_eq!(figures, [Duration::ZERO; 3]);
}

#[test]
fn quantiles_are_within_five_percent_of_hdrhistogram() {
    for queue in [Queue::unbounded(), Queue::priority(4096)] {
        watchdog(move || {
            let (pool, samples) = timed(Pool::builder().threads(3).queue(queue));
            run_mixed_tasks(&pool, 3000, Duration::from_millis(5));
            assert_eq!(samples.events().len(), 3000);
            assert_matches_hdrhistogram(&pool.stats(), &samples.events());
        });
    }
}

#[test]
fn timings_are_kept_when_threads_retire_and_after_termination() {
    watchdog(|| {
        let brief = Pool::builder().keep_alive(Duration::from_millis(1));
        let (pool, samples) = timed(brief.threads(4).core_timeout(true));
        for _ in 0..3 {
            run_mixed_tasks(&pool, 100, Duration::from_millis(1));
            eventually("every thread retires", || pool.stats().threads == 0);
            assert_matches_hdrhistogram(&pool.stats(), &samples.events());
        }
        pool.shutdown();
        pool.wait_terminated();
        assert_eq!(samples.events().len(), 300);
        assert_matches_hdrhistogram(&pool.stats(), &samples.events());
    });
}

#[test]
fn panicked_and_inline_joined_tasks_are_timed_and_cancelled_ones_are_not() {
    watchdog(|| {
        let (pool, samples) = timed(Pool::builder().threads(1));
        let gate = occupy(&pool, 1);
        assert!(pool.submit(|| ()).unwrap().cancel());
        pool.execute(|| panic!("planned")).unwrap();
        let handle = pool.handle();
        let parent = move || handle.submit(|| ()).unwrap().join().unwrap();
        pool.execute(parent).unwrap();
        gate.open();
        pool.wait_idle();
        assert_eq!(samples.events().len(), 4);
        assert_matches_hdrhistogram(&pool.stats(), &samples.events());
    });
}

#[test]
fn since_forgets_the_slow_tasks_before_the_interval() {
    watchdog(|| {
        let (pool, samples) = timed(Pool::builder().threads(2));
        run_mixed_tasks(&pool, 50, Duration::from_millis(10));
        let earlier = pool.stats();
        run_mixed_tasks(&pool, 500, Duration::from_micros(200));
        let later = pool.stats();

        let recent = &samples.events()[50..];
        assert_matches_hdrhistogram(&later.since(&earlier), recent);
        let run_time = later.run_time.unwrap().since(&earlier.run_time.unwrap());
        assert_agrees("run times", &run_time, recent.iter().map(|(_, run)| *run));
    });
}

#[test]
fn since_subtracts_the_counters_and_keeps_the_present_levels() {
    watchdog(|| {
        let pool = Pool::builder().threads(1).queue(Queue::bounded(2));
        let pool = pool.build().unwrap();
        let fill = || {
            let gate = occupy(&pool, 1);
            pool.execute(|| panic!("planned")).unwrap();
            assert!(pool.submit(|| ()).unwrap().cancel());
            pool.execute(|| ()).unwrap_err();
            gate
        };
        let round = || {
            drop(fill());
            pool.wait_idle();
        };
        round();
        let earlier = pool.stats();
        round();
        let _gate = fill();

        let recent = pool.stats().since(&earlier);
        assert_eq!((recent.accepted, recent.rejected), (6, 2));
        let ended = [recent.completed, recent.panicked, recent.cancelled];
        assert_eq!(ended, [1; 3]);
        assert_eq!((recent.threads, recent.active, recent.queued), (1, 1, 2));
        assert!(recent.run_time.is_none());
    });
}

#[test]
fn since_a_later_snapshot_is_empty_and_does_not_underflow() {
    watchdog(|| {
        let (pool, _) = timed(Pool::builder());
        let earlier = pool.stats();
        run_mixed_tasks(&pool, 10, Duration::ZERO);
        let backwards = earlier.since(&pool.stats());
        assert_eq!((backwards.accepted, backwards.completed), (0, 0));
        assert_eq!(backwards.run_time.unwrap().count(), 0);
    });
}

#[test]
fn snapshots_taken_under_load_add_up_to_the_whole() {
    watchdog(|| {
        const TASKS: u32 = 5000;
        let pool = Pool::builder().threads(2).timing(true).build().unwrap();
        let (mut earlier, mut total) = (pool.stats(), 0);
        thread::scope(|s| {
            s.spawn(|| run_mixed_tasks(&pool, TASKS, Duration::ZERO));
            eventually("the intervals hold every task", || {
                let now = pool.stats();
                let recent = now.since(&earlier).run_time.unwrap();
                assert!(recent.quantile(0.5) <= recent.max());
                total += recent.count();
                earlier = now;
                total >= u64::from(TASKS)
            });
        });
        assert_eq!(total, u64::from(TASKS));
    });
}
