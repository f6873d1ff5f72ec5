//! G5: changing the limits of a running pool.

use std::thread;
use std::time::{Duration, Instant};

use millpond::{Growth, Pool, PoolHandle, Queue, RejectionPolicy};

use crate::blocking_policies;
use crate::support::*;

pub fn resize(pool: &PoolHandle, core: usize, max: usize) {
    pool.update_limits(|limits| (limits.core_threads, limits.max_threads) = (core, max))
        .unwrap();
}

pub fn set_capacity(pool: &PoolHandle, capacity: usize) {
    pool.update_limits(|limits| limits.queue_capacity = capacity)
        .unwrap();
}

#[test]
fn g5_racing_updates_lose_nothing_and_are_never_seen_in_part() {
    watchdog(|| {
        let pool = bounded(1, 1, RejectionPolicy::Abort);
        in_parallel(4, |_| {
            for _ in 0..500 {
                pool.update_limits(|limits| {
                    limits.core_threads += 1;
                    limits.max_threads += 1;
                    limits.queue_capacity += 1;
                })
                .unwrap();
                for seen in [pool.limits(), pool.stats().limits] {
                    assert_eq!(
                        [seen.core_threads, seen.max_threads],
                        [seen.queue_capacity; 2]
                    );
                }
            }
        });
        assert_eq!(pool.limits().queue_capacity, 2_001);
    });
}

#[test]
fn g5_a_refused_update_changes_nothing() {
    watchdog(|| {
        let pool = bounded(2, 5, RejectionPolicy::Abort);
        let before = pool.limits();
        let error = pool
            .update_limits(|limits| (limits.queue_capacity, limits.core_threads) = (9, 3))
            .unwrap_err();
        assert!(error.to_string().contains("core_threads"), "{error}");
        assert_eq!(pool.limits(), before);
    });
}

#[test]
fn g5_the_closure_of_an_update_may_call_the_pool() {
    watchdog(|| {
        let pool = Pool::new(1).unwrap();
        pool.update_limits(|limits| {
            limits.max_threads = pool.stats().limits.max_threads + on_worker(&pool, |_| 2);
        })
        .unwrap();
        assert_eq!(pool.limits().max_threads, 3);
    });
}

#[test]
fn g5_updates_under_load_lose_no_task() {
    watchdog(|| {
        for growth in [Growth::QueueFirst, Growth::ThreadsFirst] {
            let pool = elastic(1, 2)
                .queue(Queue::bounded(8))
                .growth(growth)
                .rejection(RejectionPolicy::Block)
                .build()
                .unwrap();
            let runs = Counter::new();
            in_parallel(3, |submitter| {
                for round in 0..1_000 {
                    pool.execute(runs.task()).unwrap();
                    if round % 10 == submitter {
                        pool.update_limits(|limits| {
                            limits.max_threads = 1 + round % 4;
                            limits.core_threads = (round % 3).min(limits.max_threads);
                            limits.queue_capacity = 1 + round % 17;
                            limits.keep_alive = Duration::from_micros(round as u64 % 70);
                        })
                        .unwrap();
                    }
                }
            });
            pool.wait_idle();
            assert_eq!(runs.get(), 3_000);
            assert!(pool.stats().largest_threads <= 4);
            assert_balanced(&pool.stats());
        }
    });
}

#[test]
fn g5_resizing_while_threads_start_and_retire_keeps_their_count_true() {
    watchdog(|| {
        // Detached, so that a wrong count fails below instead of hanging a drop.
        let pool = Pool::new(2).unwrap().detach();
        let start = Instant::now();
        in_parallel(3, |index| {
            let mut threads = 1;
            while start.elapsed() < 10 * GLANCE {
                if index == 0 {
                    threads = 3 - threads;
                    resize(&pool, threads, threads);
                } else {
                    pool.prestart_core_threads().unwrap();
                }
            }
        });
        pool.shutdown();
        assert!(pool.wait_terminated_timeout(PATIENCE), "{:?}", pool.stats());
    });
}

#[test]
fn g5_raising_core_starts_threads_for_waiting_tasks_only() {
    watchdog(|| {
        let pool = bounded(1, 10, RejectionPolicy::Abort);
        let gate = occupy(&pool, 1);
        pool.execute(gate.task()).unwrap();
        pool.execute(gate.task()).unwrap();
        resize(&pool, 8, 8);
        gate.await_arrivals(3);
        stays("each task has one thread", || pool.stats().threads == 3);
    });
}

#[test]
fn g5_raising_max_starts_threads_under_threads_first_only() {
    watchdog(|| {
        for (growth, threads) in [(Growth::ThreadsFirst, 3), (Growth::QueueFirst, 1)] {
            let pool = elastic(1, 1).growth(growth).build().unwrap();
            let gate = occupy(&pool, 1);
            for _ in 0..5 {
                pool.execute(gate.task()).unwrap();
            }
            resize(&pool, 1, 3);
            gate.await_arrivals(threads);
            stays("no other thread starts", || pool.stats().threads == threads);
        }
    });
}

#[test]
fn g5_lowering_max_takes_effect_as_each_surplus_thread_ends_its_task() {
    watchdog(|| {
        let pool = Pool::new(3).unwrap();
        let [first, second, _third] = [(); 3].map(|()| occupy(&pool, 1));
        let runs = Counter::new();
        pool.execute(runs.task()).unwrap();
        resize(&pool, 1, 1);
        assert_eq!(pool.stats().threads, 3);
        for (gate, left) in [(first, 2), (second, 1)] {
            gate.open();
            eventually("the freed thread retires", || pool.stats().threads == left);
        }
        assert_eq!(runs.get(), 0, "a surplus thread took another task");
    });
}

#[test]
fn g5_a_surplus_thread_leaves_the_tasks_it_submitted_to_the_others() {
    watchdog(|| {
        let pool = Pool::new(2).unwrap();
        let gate = occupy(&pool, 1);
        let runs = Counter::new();
        let counter = runs.clone();
        on_worker(&pool, move |pool| {
            for _ in 0..100 {
                pool.execute(counter.task()).unwrap();
            }
            resize(pool, 1, 1);
        });
        eventually("the surplus thread retires", || pool.stats().threads == 1);
        assert_eq!(runs.get(), 0);
        gate.open();
        runs.await_at_least(100);
    });
}

#[test]
fn g5_idle_threads_follow_a_lower_max_or_keep_alive() {
    watchdog(|| {
        let pool = elastic(1, 4).keep_alive(Duration::MAX).build().unwrap();
        drop(occupy(&pool, 4));
        pool.wait_idle();
        resize(&pool, 1, 3);
        eventually("one thread retires", || pool.stats().threads <= 3);
        stays("the others wait out their keep-alive", || {
            pool.stats().threads == 3
        });
        pool.update_limits(|limits| limits.keep_alive = Duration::from_millis(1))
            .unwrap();
        eventually("the surplus retires", || pool.stats().threads == 1);
    });
}

#[test]
fn g5_lowering_core_lets_sleeping_threads_expire() {
    watchdog(|| {
        let pool = elastic(3, 3)
            .keep_alive(Duration::from_millis(1))
            .build()
            .unwrap();
        pool.prestart_core_threads().unwrap();
        stays("the core lives", || pool.stats().threads == 3);
        resize(&pool, 1, 3);
        eventually("the former core retires", || pool.stats().threads == 1);
    });
}

#[test]
fn g5_lowering_capacity_drops_nothing() {
    watchdog(|| {
        for policy in [RejectionPolicy::Abort, RejectionPolicy::DiscardOldest] {
            let pool = bounded(1, 10, policy);
            let gate = occupy(&pool, 1);
            assert_eq!(fill(&pool), 10);
            set_capacity(&pool, 2);
            assert_eq!((pool.stats().queued, fill(&pool)), (10, 0));
            gate.open();
            pool.wait_idle();
            assert_eq!(pool.stats().completed, 11);
            let _gate = occupy(&pool, 1);
            assert_eq!(fill(&pool), 2);
        }
    });
}

#[test]
fn g5_more_capacity_or_more_threads_wake_blocked_submitters() {
    watchdog(|| {
        let raises: [fn(&PoolHandle); 2] =
            [|pool| set_capacity(pool, 4), |pool| resize(pool, 1, 4)];
        for raise in raises {
            for policy in blocking_policies() {
                let (pool, gate) = saturated(policy);
                let submitters = [(); 3].map(|()| {
                    let (pool, task) = (pool.handle(), gate.task());
                    thread::spawn(move || pool.execute(task).unwrap())
                });
                stays("the submitters wait", || pool.stats().accepted == 2);
                raise(&pool);
                eventually("every submitter returns", || {
                    submitters.iter().all(|submitter| submitter.is_finished())
                });
                assert_eq!(pool.stats().accepted, 5);
            }
        }
    });
}

#[test]
fn g5_unbounded_reads_as_usize_max_and_can_be_set_so() {
    watchdog(|| {
        let pool = Pool::builder()
            .threads(1)
            .queue(Queue::unbounded())
            .build()
            .unwrap();
        assert_eq!(pool.limits().queue_capacity, usize::MAX);
        let _gate = occupy(&pool, 1);
        set_capacity(&pool, 3);
        assert_eq!(fill(&pool), 3);
        set_capacity(&pool, usize::MAX);
        crate::flood(&pool);
        assert_eq!(pool.limits().queue_capacity, usize::MAX);
    });
}

#[test]
fn g5_capacity_cannot_change_to_or_from_zero() {
    watchdog(|| {
        for (from, to) in [(5, 0), (0, 5)] {
            let pool = bounded(1, from, RejectionPolicy::Abort);
            let error = pool
                .update_limits(|limits| limits.queue_capacity = to)
                .unwrap_err();
            assert!(error.to_string().contains("capacity"), "{error}");
            resize(&pool, 2, 2);
            assert_eq!(pool.limits().queue_capacity, from);
        }
    });
}
