//! C1, and the builder's defaults.

use std::collections::HashSet;
use std::thread;
use std::time::Duration;

use millpond::{ConfigError, Limits, Pool, Queue, RejectedKind, RejectionPolicy};

use crate::support::*;

#[track_caller]
fn assert_names<T: std::fmt::Debug>(result: Result<T, ConfigError>, words: &[&str]) {
    // Digits may be grouped.
    let message = result.unwrap_err().to_string().replace(',', "");
    for word in words {
        assert!(message.contains(word), "{message:?} lacks {word:?}");
    }
}

fn parallelism() -> usize {
    thread::available_parallelism().unwrap().get()
}

#[test]
fn c1_a_bad_setting_is_named_with_its_value_and_the_rule() {
    assert_names(Pool::new(0), &["threads", "0", "at least"]);
    assert_names(
        Pool::builder().max_threads(0).build(),
        &["max_threads", "0", "at least"],
    );
    assert_names(
        elastic(5, 3).build(),
        &["core_threads", "5", "max_threads", "3"],
    );
    assert_names(
        elastic(1, 32_768).build(),
        &["max_threads", "32768", "32767"],
    );
    assert_names(
        Pool::new(usize::MAX),
        &["threads", &usize::MAX.to_string(), "32767"],
    );
    let expiring = Pool::builder().core_timeout(true);
    assert_names(
        expiring.keep_alive(Duration::ZERO).build(),
        &["keep_alive", "0", "core_timeout"],
    );
    assert_names(
        Pool::builder().report_every(Duration::ZERO, |_| ()).build(),
        &["report_every", "0"],
    );
    assert_names(
        Pool::builder().name("a\0b").build(),
        &["name", r"a\0b", "NUL"],
    );
}

#[test]
fn c1_an_update_obeys_the_same_rules() {
    let pool = elastic(0, 4).core_timeout(true).build().unwrap();
    let update = |change: fn(&mut Limits)| pool.update_limits(change);
    assert_names(
        update(|limits| limits.max_threads = 0),
        &["max_threads", "0"],
    );
    assert_names(
        update(|limits| limits.core_threads = 5),
        &["core_threads", "5", "4"],
    );
    assert_names(
        update(|limits| limits.max_threads = 40_000),
        &["max_threads", "40000", "32767"],
    );
    assert_names(
        update(|limits| limits.keep_alive = Duration::ZERO),
        &["keep_alive", "core_timeout"],
    );
}

#[test]
fn c1_the_largest_limits_work() {
    watchdog(|| {
        for queue in [
            Queue::bounded(usize::MAX),
            Queue::bounded(usize::MAX - 1),
            Queue::priority(usize::MAX),
        ] {
            let pool = elastic(2, 32_767).queue(queue).build().unwrap();
            crate::flood(&pool);
            on_worker(&pool, crate::flood);
            pool.wait_idle();
            assert_eq!(pool.stats().completed, 10_001);
        }
    });
}

#[test]
fn c1_duration_max_means_forever_everywhere() {
    watchdog(|| {
        let reports = Counter::new();
        let report = reports.task();
        let pool = elastic(1, 1)
            .core_timeout(true)
            .keep_alive(Duration::MAX)
            .queue(Queue::bounded(1))
            .rejection(RejectionPolicy::BlockFor(Duration::MAX))
            .report_every(Duration::MAX, move |_| report())
            .build()
            .unwrap();
        assert_eq!(pool.limits().keep_alive, Duration::MAX);
        let gate = occupy(&pool, 1);
        let patient = pool
            .task()
            .start_within(Duration::MAX)
            .submit(|| 7)
            .unwrap();
        thread::scope(|scope| {
            let terminated = scope.spawn(|| pool.wait_terminated_timeout(Duration::MAX));
            let finished = scope.spawn(|| patient.wait_timeout(Duration::MAX));
            let accepted = scope.spawn(|| pool.execute(|| ()).is_ok());
            stays("all three wait", || {
                [&terminated, &finished, &accepted]
                    .iter()
                    .all(|wait| !wait.is_finished())
            });
            gate.open();
            assert!(finished.join().unwrap() && accepted.join().unwrap());
            stays("the thread lives, unreported", || {
                (pool.stats().threads, reports.get()) == (1, 0)
            });
            pool.shutdown();
            assert!(terminated.join().unwrap());
        });
        assert_eq!(patient.join().unwrap(), 7);
    });
}

#[test]
fn the_default_limits_are_the_documented_ones() {
    let limits = Pool::builder().build().unwrap().limits();
    assert_eq!(
        [limits.core_threads, limits.max_threads],
        [parallelism(); 2]
    );
    assert_eq!(limits.queue_capacity, 16_777_216);
    assert_eq!(limits.keep_alive, Duration::from_secs(60));
}

#[test]
fn a_thread_limit_given_alone_implies_the_other() {
    let many = parallelism() + 3;
    for (builder, expected) in [
        (Pool::builder().threads(many), (many, many)),
        (Pool::builder().core_threads(many), (many, many)),
        (Pool::builder().core_threads(1), (1, 1)),
        (Pool::builder().core_threads(0), (0, 1)),
        (Pool::builder().max_threads(1), (1, 1)),
        (Pool::builder().max_threads(many), (parallelism(), many)),
    ] {
        let limits = builder.build().unwrap().limits();
        assert_eq!((limits.core_threads, limits.max_threads), expected);
    }
}

#[test]
fn the_default_policy_refuses() {
    watchdog(|| {
        let pool = Pool::builder()
            .threads(1)
            .queue(Queue::handoff())
            .build()
            .unwrap();
        let _gate = occupy(&pool, 1);
        assert_eq!(pool.execute(|| ()).unwrap_err().kind(), RejectedKind::Full);
    });
}

#[test]
fn threads_are_named_after_the_pool_and_numbered() {
    watchdog(|| {
        for (builder, name) in [
            (Pool::builder(), "millpond"),
            (Pool::builder().name("é {mail}"), "é {mail}"),
        ] {
            let pool = builder.threads(3).build().unwrap();
            assert_eq!(pool.name(), name);
            let number = |_| {
                let thread = on_worker(&pool, |_| thread::current());
                let (prefix, number) = thread.name().unwrap().rsplit_once('-').unwrap();
                assert_eq!(prefix, name);
                number.parse::<usize>().unwrap()
            };
            assert_eq!((0..3).map(number).collect::<HashSet<_>>().len(), 3);
        }
    });
}
