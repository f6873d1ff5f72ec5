//! G1 to G3: when threads start and retire.

use std::thread;
use std::time::{Duration, Instant};

use millpond::{Growth, Pool, Queue, RejectedKind};

use crate::support::*;

const SHORT: Duration = Duration::from_millis(5);

#[test]
fn g1_below_core_a_submission_starts_a_thread_even_when_another_is_idle() {
    watchdog(|| {
        let pool = Pool::new(3).unwrap();
        assert_eq!(pool.stats().threads, 0);
        let mut workers = Vec::new();
        for expected in 1..=3 {
            let worker = on_worker(&pool, |_| thread::current().id());
            assert!(
                !workers.contains(&worker),
                "the new thread runs the new task"
            );
            workers.push(worker);
            assert_eq!(pool.stats().threads, expected);
        }
        assert!(workers.contains(&on_worker(&pool, |_| thread::current().id())));
    });
}

#[test]
fn g1_prestart_starts_the_missing_core_threads() {
    watchdog(|| {
        let pool = elastic(3, 5).build().unwrap();
        on_worker(&pool, |_| ());
        assert_eq!(pool.prestart_core_threads().unwrap(), 2);
        assert_eq!(pool.prestart_core_threads().unwrap(), 0);
        assert_eq!(pool.stats().threads, 3);
    });
}

#[test]
fn g1_racing_submitters_start_no_more_than_core() {
    watchdog(|| {
        for _ in 0..20 {
            let pool = elastic(3, 8).queue(Queue::bounded(100)).build().unwrap();
            in_parallel(8, |_| pool.execute(|| ()).unwrap());
            pool.wait_idle();
            assert_eq!(pool.stats().largest_threads, 3);
        }
    });
}

#[test]
fn g2_queue_first_grows_only_when_full_and_the_new_thread_runs_the_new_task() {
    watchdog(|| {
        let pool = elastic(1, 3)
            .queue(Queue::unbounded())
            .growth(Growth::QueueFirst)
            .build()
            .unwrap();
        pool.update_limits(|limits| limits.queue_capacity = 2)
            .unwrap();
        let gate = occupy(&pool, 1);
        let queued_runs = Counter::new();
        pool.execute(queued_runs.task()).unwrap();
        pool.execute(queued_runs.task()).unwrap();
        assert_eq!(pool.stats().threads, 1);
        for threads in 2..=3 {
            pool.execute(gate.task()).unwrap();
            gate.await_arrivals(threads);
            assert_eq!((pool.stats().threads, queued_runs.get()), (threads, 0));
        }
        assert_eq!(pool.execute(|| ()).unwrap_err().kind(), RejectedKind::Full);
    });
}

#[test]
fn g2_threads_first_grows_to_max_before_a_task_waits() {
    watchdog(|| {
        let pool = elastic(1, 4)
            .queue(Queue::bounded(2))
            .growth(Growth::ThreadsFirst)
            .build()
            .unwrap();
        let _gate = occupy(&pool, 4);
        assert_eq!(fill(&pool), 2);
        assert_eq!(pool.stats().threads, 4);
    });
}

#[test]
fn g2_threads_first_uses_an_idle_thread_before_it_grows() {
    watchdog(|| {
        let pool = elastic(1, 4).growth(Growth::ThreadsFirst).build().unwrap();
        for _ in 0..500 {
            pool.submit(|| ()).unwrap().join().unwrap();
        }
        assert_eq!(pool.stats().largest_threads, 1);
    });
}

#[test]
fn g2_one_idle_thread_is_never_counted_for_two_tasks() {
    watchdog(|| {
        for submitters in [1, 2, 4].repeat(15) {
            let pool = elastic(1, 4).growth(Growth::ThreadsFirst).build().unwrap();
            on_worker(&pool, |_| ());
            let gate = Gate::new();
            in_parallel(submitters, |_| {
                for _ in 0..4 / submitters {
                    pool.execute(gate.task()).unwrap();
                }
            });
            gate.await_arrivals(4);
        }
    });
}

#[test]
fn g2_threads_first_grows_for_tasks_that_tasks_submit() {
    watchdog(|| {
        let pool = elastic(1, 4).growth(Growth::ThreadsFirst).build().unwrap();
        on_worker(&pool, |pool| {
            let gate = Gate::new();
            for _ in 0..3 {
                pool.execute(gate.task()).unwrap();
            }
            gate.await_arrivals(3);
        });
    });
}

#[test]
fn g2_racing_submitters_never_pass_max() {
    watchdog(|| {
        for growth in [Growth::QueueFirst, Growth::ThreadsFirst].repeat(10) {
            let pool = elastic(1, 3)
                .queue(Queue::bounded(2))
                .growth(growth)
                .build()
                .unwrap();
            let gate = Gate::new();
            in_parallel(8, |_| while pool.execute(gate.task()).is_ok() {});
            gate.await_arrivals(3);
            assert_eq!(pool.stats().largest_threads, 3);
        }
    });
}

#[test]
fn g2_the_default_order_follows_the_queue() {
    watchdog(|| {
        for (builder, threads_after_two_tasks) in [
            (elastic(1, 2), 2),
            (elastic(1, 2).queue(Queue::unbounded()), 2),
            (elastic(1, 2).queue(Queue::handoff()), 2),
            (elastic(1, 2).queue(Queue::bounded(1)), 1),
            (elastic(1, 2).queue(Queue::priority(1)), 1),
        ] {
            let pool = builder.build().unwrap();
            let gate = occupy(&pool, 1);
            pool.execute(gate.task()).unwrap();
            gate.await_arrivals(threads_after_two_tasks);
            stays("no other thread starts", || {
                pool.stats().threads == threads_after_two_tasks
            });
        }
    });
}

#[test]
fn g3_threads_above_core_retire_and_core_threads_stay() {
    watchdog(|| {
        let pool = elastic(2, 6).keep_alive(SHORT).build().unwrap();
        drop(occupy(&pool, 6));
        eventually("the surplus retires", || pool.stats().threads <= 2);
        stays("the core lives", || pool.stats().threads == 2);
        assert_eq!(pool.stats().largest_threads, 6);
    });
}

#[test]
fn g3_no_thread_retires_before_its_keep_alive() {
    watchdog(|| {
        let keep_alive = Duration::from_millis(100);
        let pool = elastic(1, 2).keep_alive(keep_alive).build().unwrap();
        let gate = occupy(&pool, 2);
        // Time spent on a task is not idle time.
        stays("busy threads live", || pool.stats().threads == 2);
        let idle_from = Instant::now();
        gate.open();
        eventually("the surplus retires", || pool.stats().threads == 1);
        assert!(idle_from.elapsed() >= keep_alive);
    });
}

#[test]
fn g3_with_core_timeout_every_thread_retires_and_the_pool_starts_again() {
    watchdog(|| {
        let pool = elastic(2, 3)
            .keep_alive(SHORT)
            .core_timeout(true)
            .build()
            .unwrap();
        for _ in 0..3 {
            drop(occupy(&pool, 3));
            eventually("every thread retires", || pool.stats().threads == 0);
        }
        assert_eq!(pool.stats().completed, 9);
    });
}

#[test]
fn g3_a_trickle_of_work_does_not_keep_surplus_threads_alive() {
    watchdog(|| {
        let pool = elastic(1, 4)
            .keep_alive(Duration::from_millis(200))
            .build()
            .unwrap();
        drop(occupy(&pool, 4));
        pool.wait_idle();
        eventually("the surplus retires", || {
            pool.submit(|| ()).unwrap().join().unwrap();
            pool.stats().threads == 1
        });
    });
}

#[test]
fn g3_a_task_that_arrives_as_the_last_thread_retires_still_runs() {
    watchdog(|| {
        for growth in [Growth::QueueFirst, Growth::ThreadsFirst] {
            for keep_alive in [Duration::ZERO, Duration::from_micros(50)] {
                let pool = elastic(0, 1)
                    .keep_alive(keep_alive)
                    .growth(growth)
                    .build()
                    .unwrap();
                for round in 0..150 {
                    assert!(
                        pool.submit(|| ()).unwrap().wait_timeout(PATIENCE),
                        "the task is stranded"
                    );
                    // Sweeps the next submission across the moment of retirement.
                    let pause = Instant::now();
                    while pause.elapsed() < Duration::from_micros(round) {}
                }
            }
        }
    });
}
