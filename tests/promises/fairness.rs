//! Q3: no task waits beside an idle thread, and none starves.

use std::sync::{Arc, Barrier, mpsc};
use std::time::{Duration, Instant};

use millpond::{Growth, Pool, PoolHandle};

use crate::support::*;
use crate::{flood, waiting_queues};

fn submit_waiters(pool: &PoolHandle, barrier: &Arc<Barrier>, count: usize) {
    for _ in 0..count {
        let barrier = Arc::clone(barrier);
        pool.execute(move || _ = barrier.wait()).unwrap();
    }
}

/// Submits a task that submits itself again until `victim` has run.
fn resubmit_until(pool: &PoolHandle, victim: Counter) {
    let handle = pool.clone();
    // A refusal can only be the shutdown that follows a failure.
    _ = pool.execute(move || {
        if victim.get() == 0 && handle.state() == millpond::RunState::Running {
            resubmit_until(&handle, victim);
        }
    });
}

/// Blocks a worker right after it has submitted `victim`. The other threads must be busy.
fn strand(pool: &PoolHandle, victim: &Counter) -> Gate {
    let gate = Gate::new();
    let (handle, victim, wait) = (pool.clone(), victim.task(), gate.task());
    pool.execute(move || {
        handle.execute(victim).unwrap();
        wait();
    })
    .unwrap();
    gate.await_arrivals(1);
    gate
}

/// Queues a flood, lets the worker at `held` loose on it, and keeps it up until `victim` has run.
fn flood_until_run(pool: &PoolHandle, held: Gate, victim: &Counter) {
    // A flood task ends only once another has replaced it, so the shared queue never runs dry.
    let (done, finished) = mpsc::sync_channel(0);
    let add_one = || {
        let done = done.clone();
        pool.execute(move || _ = done.send(())).unwrap();
    };
    (0..1_000).for_each(|_| add_one());
    held.open();
    eventually("the victim runs", || {
        for _ in 0..50 {
            add_one();
            finished.recv().unwrap();
        }
        victim.get() == 1
    });
}

#[test]
fn q3_n_tasks_on_n_threads_meet_at_a_barrier() {
    watchdog(|| {
        for threads in [2, 3, 16] {
            for queue in waiting_queues(100) {
                let pool = Pool::builder()
                    .threads(threads)
                    .queue(queue)
                    .build()
                    .unwrap();
                let barrier = Arc::new(Barrier::new(threads));
                for _ in 0..20 {
                    submit_waiters(&pool, &barrier, threads);
                    pool.wait_idle();
                }
                assert_eq!(pool.stats().completed, 20 * threads as u64);
            }
        }
    });
}

#[test]
fn q3_children_meet_their_blocked_parent_at_a_barrier() {
    watchdog(|| {
        for threads in [2, 3, 16] {
            let pool = Pool::new(threads).unwrap();
            pool.prestart_core_threads().unwrap();
            for _ in 0..30 {
                on_worker(&pool, move |pool| {
                    let barrier = Arc::new(Barrier::new(threads));
                    submit_waiters(pool, &barrier, threads - 1);
                    barrier.wait();
                });
            }
            pool.wait_idle();
            assert_eq!(pool.stats().completed, 30 * threads as u64);
        }
    });
}

#[test]
fn q3_tasks_batched_with_a_flood_meet_at_a_barrier() {
    watchdog(|| {
        for threads in [2, 4, 8].repeat(2) {
            let pool = Pool::new(threads).unwrap();
            let gate = occupy(&pool, threads);
            flood(&pool);
            submit_waiters(&pool, &Arc::new(Barrier::new(threads)), threads);
            flood(&pool);
            gate.open();
            pool.wait_idle();
            assert_eq!(pool.stats().completed, 10_000 + 2 * threads as u64);
        }
    });
}

#[test]
fn q3_a_task_behind_a_blocked_worker_does_not_starve_under_a_flood() {
    watchdog(|| {
        let pool = Pool::new(2).unwrap();
        let other = occupy(&pool, 1);
        let victim = Counter::new();
        let _blocked = strand(&pool, &victim);

        flood_until_run(&pool, other, &victim);
    });
}

#[test]
fn q3_a_task_behind_a_blocked_worker_does_not_starve_beside_a_self_resubmitting_one() {
    watchdog(|| {
        let pool = Pool::new(2).unwrap();
        let other = occupy(&pool, 1);
        let victim = Counter::new();
        let _blocked = strand(&pool, &victim);
        resubmit_until(&pool, victim.clone());
        other.open();
        victim.await_at_least(1);
    });
}

#[test]
fn q3_a_task_from_before_a_change_of_max_does_not_starve_under_a_flood() {
    watchdog(|| {
        for (before, after) in [(2, 1), (1, 2)] {
            let pool = elastic(1, before)
                .growth(Growth::QueueFirst)
                .build()
                .unwrap();
            let (held, victim) = (occupy(&pool, 1), Counter::new());
            pool.execute(victim.task()).unwrap();
            crate::limits::resize(&pool, 1, after);
            flood_until_run(&pool, held, &victim);
        }
    });
}

#[test]
fn q3_one_submitter_does_not_starve_under_the_flood_of_another() {
    watchdog(|| {
        let pool = Pool::new(2).unwrap();
        let (_blocked, held, victim) = (occupy(&pool, 1), occupy(&pool, 1), Counter::new());
        in_parallel(1, |_| pool.execute(victim.task()).unwrap());
        flood_until_run(&pool, held, &victim);
    });
}

#[test]
fn q3_an_outside_task_does_not_starve_while_a_long_task_feeds_the_other_worker() {
    watchdog(|| {
        fn work() {
            let start = Instant::now();
            while start.elapsed() < Duration::from_micros(30) {}
        }
        let pool = Pool::new(2).unwrap();
        pool.prestart_core_threads().unwrap();
        on_worker(&pool, |pool| {
            let top_up = || {
                for _ in pool.stats().queued..2_000 {
                    let handle = pool.clone();
                    // A refusal can only be the shutdown at the end.
                    _ = pool.execute(move || {
                        work();
                        (0..2).for_each(|_| _ = handle.execute(work));
                    });
                }
            };
            eventually("the other worker is hard at it", || {
                top_up();
                pool.stats().completed > 1_000
            });
            let victim = Counter::new();
            in_parallel(1, |_| pool.execute(victim.task()).unwrap());
            eventually("the outside task runs", || {
                top_up();
                victim.get() == 1
            });
        });
        drop(pool.shutdown_now());
    });
}

#[test]
fn q3_an_outside_task_does_not_starve_behind_self_resubmitting_ones() {
    watchdog(|| {
        for (core, max) in [(1, 1), (1, 2), (2, 2)] {
            let pool = elastic(core, max)
                .growth(Growth::QueueFirst)
                .build()
                .unwrap();
            let victim = Counter::new();
            for _ in 0..4 {
                resubmit_until(&pool, victim.clone());
            }
            eventually("the loops are under way", || pool.stats().completed > 1_000);
            pool.execute(victim.task()).unwrap();
            victim.await_at_least(1);
        }
    });
}

#[test]
fn q3_older_siblings_do_not_starve_beneath_a_self_resubmitting_task() {
    watchdog(|| {
        for max in [1, 2] {
            let pool = elastic(1, max).growth(Growth::QueueFirst).build().unwrap();
            let (siblings, stop) = (Counter::new(), Counter::new());
            let (counter, until) = (siblings.clone(), stop.clone());
            on_worker(&pool, move |pool| {
                for _ in 0..20 {
                    pool.execute(counter.task()).unwrap();
                }
                resubmit_until(pool, until);
            });
            siblings.await_at_least(20);
            stop.bump();
        }
    });
}
