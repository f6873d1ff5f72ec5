//! Q1: how many tasks may wait.

use std::sync::{Arc, Barrier};

use millpond::{Pool, PoolHandle, Queue, RejectedKind, RejectionPolicy};

use crate::flood;
use crate::limits::set_capacity;
use crate::support::*;

/// Fills a pool of `workers` threads from all of them and from `outsiders` other threads at once.
/// Returns how many tasks it accepted. The workers then wait at `gate`.
fn fill_from_everywhere(pool: &PoolHandle, workers: usize, outsiders: usize, gate: &Gate) -> usize {
    let (start, accepted) = (Gate::new(), Log::new());
    for started in 1..=workers {
        let (handle, start, end, accepted) =
            (pool.clone(), start.clone(), gate.clone(), accepted.clone());
        let filler = move || {
            start.wait();
            accepted.push(fill(&handle));
            end.wait();
        };
        pool.execute(filler).unwrap();
        eventually("the filler starts", || pool.stats().active == started);
    }
    start.await_arrivals(workers);
    start.open();
    let from_outside = in_parallel(outsiders, |_| fill(pool));
    gate.await_arrivals(workers);
    accepted.events().iter().chain(&from_outside).sum()
}

#[test]
fn q1_capacity_is_exact_up_to_65_536() {
    watchdog(|| {
        for capacity in [1, 2, 63, 1_000, 65_536] {
            for queue in [Queue::bounded(capacity), Queue::priority(capacity)] {
                let pool = Pool::builder().threads(2).queue(queue).build().unwrap();
                let _gate = occupy(&pool, 2);
                assert_eq!(fill(&pool), capacity);
                assert_eq!(pool.stats().queued, capacity);
            }
        }
    });
}

#[test]
fn q1_capacity_is_exact_under_many_submitters() {
    watchdog(|| {
        for capacity in [1, 7, 500].repeat(8) {
            let pool = bounded(2, capacity, RejectionPolicy::Abort);
            let _gate = occupy(&pool, 2);
            assert_eq!(
                in_parallel(8, |_| fill(&pool)).iter().sum::<usize>(),
                capacity
            );
        }
    });
}

#[test]
fn q1_capacity_is_exact_for_tasks_that_workers_submit() {
    watchdog(|| {
        for (workers, outsiders) in [(1, 0), (2, 0), (4, 0), (3, 3)] {
            for capacity in [1, 100, 3_000] {
                let pool = bounded(workers, capacity, RejectionPolicy::Abort);
                let gate = Gate::new();
                assert_eq!(
                    fill_from_everywhere(&pool, workers, outsiders, &gate),
                    capacity
                );
                assert_eq!(pool.stats().queued, capacity);
            }
        }
    });
}

#[test]
fn q1_tasks_in_the_batch_of_a_blocked_worker_still_take_room() {
    watchdog(|| {
        let pool = bounded(2, 6_000, RejectionPolicy::Abort);
        let start = occupy(&pool, 2);
        let (gate, ran_early) = (Gate::new(), Counter::new());
        flood(&pool);
        for _ in 0..200 {
            pool.execute(gate.task()).unwrap();
        }
        start.open();
        gate.await_arrivals(2);
        let accepted = (0..)
            .take_while(|_| pool.execute(ran_early.task()).is_ok())
            .count();
        let stats = pool.stats();
        let unstarted_before = 2 + 5_200 - stats.completed as usize - 2;
        assert_eq!((accepted + unstarted_before, stats.queued), (6_000, 6_000));
        assert_eq!(ran_early.get(), 0);
    });
}

#[test]
fn q1_above_65_536_a_refusal_comes_within_one_percent() {
    watchdog(|| {
        const CAPACITY: usize = 65_537;
        for (workers, outsiders) in [(2, 0), (4, 2), (48, 0)] {
            let pool = bounded(workers, CAPACITY, RejectionPolicy::Abort);
            let gate = Gate::new();
            let accepted = fill_from_everywhere(&pool, workers, outsiders, &gate);
            assert!(
                (CAPACITY - CAPACITY / 100..=CAPACITY).contains(&accepted),
                "{accepted}"
            );
            assert_eq!(pool.stats().queued, accepted);
        }
    });
}

#[test]
fn q1_many_workers_that_each_submit_one_task_cost_no_more_than_one_percent() {
    watchdog(|| {
        const CAPACITY: usize = 65_537;
        const WORKERS: usize = 64;
        let pool = bounded(WORKERS, CAPACITY, RejectionPolicy::Abort);
        let (gate, all_busy) = (Gate::new(), Arc::new(Barrier::new(WORKERS)));
        for _ in 0..WORKERS {
            let (handle, all_busy, gate) = (pool.handle(), Arc::clone(&all_busy), gate.clone());
            pool.execute(move || {
                all_busy.wait();
                handle.execute(|| ()).unwrap();
                gate.wait();
            })
            .unwrap();
        }
        gate.await_arrivals(WORKERS);
        let accepted = WORKERS + fill(&pool);
        assert!(
            (CAPACITY - CAPACITY / 100..=CAPACITY).contains(&accepted),
            "{accepted}"
        );
    });
}

#[test]
fn q1_a_capacity_lowered_from_the_default_is_exact_at_once() {
    watchdog(|| {
        for worker_fills in [false, true] {
            let pool = Pool::new(2).unwrap();
            flood(&pool);
            pool.wait_idle();
            let _other = occupy(&pool, 1);
            let room = on_worker(&pool, move |pool| {
                // Submitting under the large capacity first, from both sides, lets each run ahead.
                pool.execute(|| ()).unwrap();
                in_parallel(1, |_| pool.execute(|| ()).unwrap());
                set_capacity(pool, 10);
                if worker_fills {
                    fill(pool)
                } else {
                    in_parallel(1, |_| fill(pool))[0]
                }
            });
            assert_eq!(room, 8);
        }
    });
}

#[test]
fn q1_queued_never_passes_the_capacity_while_tasks_flow() {
    watchdog(|| {
        let pool = bounded(2, 4, RejectionPolicy::Abort);
        in_parallel(4, |_| {
            for _ in 0..3_000 {
                let handle = pool.handle();
                _ = pool.execute(move || _ = handle.execute(|| ()));
                let queued = pool.stats().queued;
                assert!(queued <= 4, "{queued} tasks wait");
            }
        });
    });
}

#[test]
fn q1_no_submission_is_refused_while_there_is_room() {
    watchdog(|| {
        let pool = bounded(2, 4, RejectionPolicy::Abort);
        in_parallel(4, |_| {
            for _ in 0..500 {
                pool.submit(|| ()).unwrap().join().unwrap();
            }
        });
        assert_eq!(pool.stats().rejected, 0);
    });
}

#[test]
fn q1_hand_off_accepts_a_task_only_if_a_thread_can_take_it_now() {
    watchdog(|| {
        for queue in [Queue::handoff(), Queue::bounded(0)] {
            let pool = elastic(1, 2).queue(queue).build().unwrap();
            assert_eq!(pool.limits().queue_capacity, 0);
            let (first, _second) = (occupy(&pool, 1), occupy(&pool, 1));
            assert_eq!(pool.execute(|| ()).unwrap_err().kind(), RejectedKind::Full);
            first.open();
            eventually("one thread is free", || pool.stats().completed == 1);
            assert_eq!(
                on_worker(&pool, fill),
                0,
                "the submitting worker is not free"
            );
        }
    });
}

#[test]
fn q1_hand_off_gives_each_idle_thread_one_task() {
    watchdog(|| {
        let pool = bounded(3, 0, RejectionPolicy::Abort);
        pool.prestart_core_threads().unwrap();
        for _ in 0..30 {
            let gate = Gate::new();
            let accepted = in_parallel(6, |_| pool.submit(gate.task()).ok());
            assert_eq!(accepted.iter().flatten().count(), 3);
            gate.await_arrivals(3);
            gate.open();
            for handle in accepted.into_iter().flatten() {
                handle.join().unwrap();
            }
        }
    });
}
