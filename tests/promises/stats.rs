//! C2 and C3: the counters, and a pool at rest.

use std::sync::Mutex;

use millpond::{Pool, RejectionPolicy, RunState, Stats};

use crate::all_policies;
use crate::support::*;

fn counters(stats: &Stats) -> [u64; 6] {
    [
        stats.accepted,
        stats.completed,
        stats.evicted,
        stats.rejected,
        stats.caller_ran,
        stats.steals,
    ]
}

#[test]
fn c2_a_new_pool_has_counted_nothing() {
    let stats = Pool::new(2).unwrap().stats();
    assert_eq!(stats.state, RunState::Running);
    assert_eq!(counters(&stats), [0; 6]);
    assert_eq!(
        [
            stats.threads,
            stats.largest_threads,
            stats.active,
            stats.queued
        ],
        [0; 4]
    );
}

#[test]
fn c2_the_counts_add_up_while_tasks_run_and_wait() {
    watchdog(|| {
        let pool = Pool::new(2).unwrap();
        on_worker(&pool, |_| ());
        let _gate = occupy(&pool, 2);
        crate::flood(&pool);
        let stats = pool.stats();
        assert_eq!(
            (stats.accepted, stats.completed, stats.active, stats.queued),
            (5_003, 1, 2, 5_000)
        );
    });
}

#[test]
fn c2_stats_never_underflow_under_load_and_add_up_afterwards() {
    watchdog(|| {
        const EACH: usize = 400;
        for policy in all_policies() {
            let pool = bounded(2, 8, policy);
            in_parallel(3, |_| {
                let mut earlier = pool.stats();
                for _ in 0..EACH {
                    let handle = pool.handle();
                    _ = pool
                        .execute(move || _ = handle.try_submit(|| ()).map(|child| child.join()));
                    let stats = pool.stats();
                    let most = 2 * 3 * EACH;
                    assert!(
                        stats.queued <= most && stats.active <= most && stats.threads <= 2,
                        "{stats:?}"
                    );
                    let grew = counters(&stats)
                        .into_iter()
                        .zip(counters(&earlier))
                        .all(|(now, before)| now >= before);
                    assert!(grew, "{earlier:?} became {stats:?}");
                    earlier = stats;
                }
            });
            pool.wait_idle();
            let stats = pool.stats();
            assert_eq!((stats.queued, stats.active), (0, 0));
            assert_balanced(&stats);
        }
    });
}

#[test]
fn c2_stats_answers_while_a_thread_is_slow_to_start() {
    watchdog(|| {
        let starting = Gate::new();
        let factory_gate = starting.clone();
        let pool = Pool::builder()
            .thread_factory(move |builder, run| {
                factory_gate.wait();
                builder.spawn(run)
            })
            .build()
            .unwrap();
        in_parallel(2, |index| {
            if index == 0 {
                pool.execute(|| ()).unwrap();
            } else {
                starting.await_arrivals(1);
                let stats = pool.stats();
                starting.open();
                assert_eq!(stats.completed, 0);
            }
        });
    });
}

#[test]
fn c2_rejected_counts_refused_calls_and_tasks_that_a_policy_dropped_or_kept() {
    watchdog(|| {
        let kept = Mutex::new(Vec::new());
        let keep = RejectionPolicy::custom(move |task, _| {
            kept.lock().unwrap().push(task);
            Ok(())
        });
        for policy in [
            RejectionPolicy::Abort,
            RejectionPolicy::Discard,
            RejectionPolicy::BlockFor(std::time::Duration::from_millis(1)),
            RejectionPolicy::custom(|task, _| Err(task)),
            RejectionPolicy::custom(|_, _| Ok(())),
            keep,
        ] {
            let (pool, _gate) = saturated(policy);
            _ = pool.execute(|| ());
            _ = pool.submit(|| ());
            pool.try_execute(|| ()).unwrap_err();
            pool.shutdown();
            pool.execute(|| ()).unwrap_err();
            let stats = pool.stats();
            assert_eq!((stats.rejected, stats.accepted, stats.evicted), (4, 2, 0));
        }
    });
}

#[test]
fn c2_an_eviction_is_not_a_rejection() {
    watchdog(|| {
        let (pool, _gate) = saturated(RejectionPolicy::DiscardOldest);
        pool.execute(|| ()).unwrap();
        let stats = pool.stats();
        assert_eq!((stats.accepted, stats.evicted, stats.rejected), (3, 1, 0));
        assert_balanced(&stats);
    });
}

#[test]
fn c2_a_caller_run_task_counts_as_caller_ran_alone() {
    watchdog(|| {
        let (pool, _gate) = saturated(RejectionPolicy::CallerRuns);
        pool.execute(|| panic!("expected")).unwrap();
        let active_meanwhile = on_worker(&pool, |pool| pool.stats().active);
        let stats = pool.stats();
        assert_eq!(
            (stats.caller_ran, stats.accepted, active_meanwhile),
            (2, 2, 1)
        );
        assert_eq!([stats.completed, stats.panicked, stats.rejected], [0; 3]);
    });
}

#[test]
fn c2_an_inline_join_takes_active_above_threads() {
    watchdog(|| {
        let pool = Pool::new(1).unwrap();
        let stats = on_worker(&pool, |pool| on_worker(pool, |pool| pool.stats()));
        assert_eq!((stats.threads, stats.active, stats.queued), (1, 2, 0));
        assert_balanced(&stats);
    });
}

#[test]
fn c2_steals_counts_tasks_taken_from_another_worker() {
    watchdog(|| {
        let pool = Pool::new(2).unwrap();
        pool.prestart_core_threads().unwrap();
        on_worker(&pool, |pool| drop(occupy(pool, 1)));
        pool.wait_idle();
        assert_eq!(pool.stats().steals, 1);
    });
}

#[cfg(target_os = "linux")]
#[test]
fn c3_the_threads_of_an_idle_pool_never_wake() {
    watchdog(|| {
        let watch = threads::ThreadWatch::new();
        // Core threads wait without a time limit, and surplus threads with one.
        let pool = elastic(2, 4)
            .thread_factory(watch.factory())
            .build()
            .unwrap();
        drop(occupy(&pool, 4));
        crate::flood(&pool);
        pool.wait_idle();
        eventually("the threads sleep undisturbed", || {
            let before = watch.context_switches();
            std::thread::sleep(10 * GLANCE);
            before > 0 && watch.all_asleep() && watch.context_switches() == before
        });
        assert_eq!(pool.stats().threads, 4);
    });
}

#[test]
fn c3_nothing_is_timed_until_timing_is_set() {
    watchdog(|| {
        let pool = Pool::new(1).unwrap();
        on_worker(&pool, |_| ());
        let stats = pool.stats();
        assert!(stats.queue_wait.is_none() && stats.run_time.is_none());
    });
}
