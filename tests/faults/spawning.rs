//! G4: threads that fail to start.

use std::error::Error;
use std::time::Duration;
use std::{io, thread};

use futures_lite::future::{block_on, poll_once};
use millpond::{Builder, Growth, Pool, Queue, Rejected, RejectedKind, RejectionPolicy, RunState};

use crate::support::*;

/// Builds a pool whose attempts to start a thread, counted from 0, fail when `fails` says so.
fn failing(
    builder: Builder,
    fails: impl Fn(usize) -> bool + Send + Sync + 'static,
) -> (Pool, Counter) {
    let attempts = Counter::new();
    let counter = attempts.clone();
    let builder = builder.thread_factory(move |thread, run| {
        if fails(counter.bump()) {
            return Err(io::Error::new(io::ErrorKind::WouldBlock, "out of threads"));
        }
        thread.spawn(run)
    });
    (builder.build().unwrap(), attempts)
}

#[track_caller]
fn io_source(rejected: &Rejected) -> &io::Error {
    assert_eq!(rejected.kind(), RejectedKind::SpawnFailed);
    rejected
        .source()
        .and_then(|source| source.downcast_ref())
        .expect("an io::Error")
}

#[test]
fn with_no_thread_at_all_a_task_comes_back_with_the_cause() {
    watchdog(|| {
        for core in [0, 2] {
            for (queue, policy) in [
                (Queue::unbounded(), RejectionPolicy::Abort),
                (Queue::handoff(), RejectionPolicy::Block),
                (Queue::bounded(4), RejectionPolicy::CallerRuns),
                (Queue::bounded(4), RejectionPolicy::Discard),
                (Queue::priority(4), RejectionPolicy::DiscardOldest),
            ] {
                let (pool, _) = failing(elastic(core, 2).queue(queue).rejection(policy), |_| true);
                let runs = Counter::new();
                let rejected = pool.submit(runs.task()).unwrap_err();
                let cause = io_source(&rejected);
                assert_eq!(
                    (cause.kind(), cause.to_string()),
                    (io::ErrorKind::WouldBlock, "out of threads".to_owned())
                );
                assert_eq!(runs.get(), 0);
                rejected.into_task().run();
                assert_eq!(runs.get(), 1);

                let stats = pool.stats();
                assert_eq!(
                    (
                        stats.threads,
                        stats.largest_threads,
                        stats.accepted,
                        stats.rejected
                    ),
                    (0, 0, 0, 1)
                );
                pool.wait_idle();
                pool.shutdown();
                assert_eq!(pool.state(), RunState::Terminated);
            }
        }
    });
}

#[cfg(all(target_os = "linux", target_pointer_width = "64"))]
#[test]
fn a_stack_that_the_system_cannot_give_is_a_spawn_failure() {
    watchdog(|| {
        let pool = Pool::builder().stack_size(1 << 60).build().unwrap();
        assert!(
            io_source(&pool.execute(|| ()).unwrap_err())
                .raw_os_error()
                .is_some()
        );
    });
}

#[test]
fn the_pool_recovers_after_one_failure() {
    watchdog(|| {
        let (pool, _) = failing(elastic(2, 2), |attempt| attempt == 0);
        // The pool may try again within the call, but must not lose the task either way.
        let runs = Counter::new();
        if let Err(rejected) = pool.execute(runs.task()) {
            io_source(&rejected);
            pool.try_resubmit(rejected.into_task()).unwrap();
        }
        let _gate = occupy(&pool, 2);
        runs.await_at_least(1);
    });
}

#[test]
fn a_factory_that_panics_counts_as_a_failure() {
    watchdog(|| {
        let healed = Counter::new();
        let state = healed.clone();
        let (pool, _) = failing(elastic(2, 2), move |_| {
            assert_eq!(state.get(), 1, "expected");
            false
        });
        io_source(&pool.execute(|| ()).unwrap_err());
        healed.bump();
        let gate = occupy(&pool, 1);
        healed.bump();
        let queued = pool.submit(|| 7).unwrap();
        gate.open();
        assert_eq!(queued.join().unwrap(), 7);
        assert_eq!(pool.stats().threads, 1);
    });
}

#[test]
fn while_one_thread_lives_tasks_are_queued_until_the_policy_sees_a_full_pool() {
    watchdog(|| {
        for growth in [Growth::QueueFirst, Growth::ThreadsFirst] {
            for (core, capacity) in [(1, 0), (4, 0), (1, 3), (4, 3)] {
                let builder = elastic(core, 4)
                    .queue(Queue::bounded(capacity))
                    .growth(growth);
                let (pool, _) =
                    failing(builder.rejection(RejectionPolicy::CallerRuns), |attempt| {
                        attempt > 0
                    });
                let gate = occupy(&pool, 1);
                assert_eq!(fill(&pool), capacity);
                assert_eq!(
                    pool.try_execute(|| ()).unwrap_err().kind(),
                    RejectedKind::Full
                );
                assert_eq!(
                    on_worker(&pool, |_| thread::current().id()),
                    thread::current().id()
                );
                gate.open();
                pool.wait_idle();
                let stats = pool.stats();
                assert_eq!(
                    (stats.completed, stats.largest_threads),
                    (1 + capacity as u64, 1)
                );
                assert_balanced(&stats);
            }
        }
    });
}

#[test]
fn nobody_is_told_ok_on_the_strength_of_a_thread_that_then_fails() {
    watchdog(|| {
        for (core, max) in [(0, 1), (1, 1), (2, 2)] {
            let starting = Gate::new();
            let factory_gate = starting.clone();
            let (pool, _) = failing(elastic(core, max), move |_| {
                factory_gate.wait();
                true
            });
            in_parallel(5, |index| {
                if index == 0 {
                    starting.await_arrivals(1);
                    // Lets the others arrive while the start is undecided.
                    thread::sleep(GLANCE);
                    starting.open();
                } else {
                    io_source(&pool.execute(|| ()).unwrap_err());
                }
            });
            assert_eq!(pool.stats().accepted, 0);
        }
    });
}

#[test]
fn every_accepted_task_runs_while_threads_retire_and_most_starts_fail() {
    watchdog(|| {
        for growth in [Growth::QueueFirst, Growth::ThreadsFirst] {
            let builder = elastic(0, 3).keep_alive(Duration::ZERO).growth(growth);
            let (pool, _) = failing(builder, |attempt| attempt % 3 != 2);
            in_parallel(3, |_| {
                for _ in 0..200 {
                    match pool.submit(|| ()) {
                        Ok(handle) => {
                            assert!(handle.wait_timeout(PATIENCE), "the task is stranded")
                        }
                        Err(rejected) => _ = io_source(&rejected),
                    }
                }
            });
            let stats = pool.stats();
            assert!(stats.completed > 0 && stats.rejected > 0, "{stats:?}");
            assert_eq!(stats.completed + stats.rejected, 600);
        }
    });
}

#[test]
fn a_blocked_submitter_does_not_spin_on_a_failing_factory() {
    watchdog(|| {
        let builder = elastic(1, 4)
            .queue(Queue::bounded(1))
            .rejection(RejectionPolicy::Block);
        let (pool, attempts) = failing(builder, |attempt| attempt > 0);
        let gate = occupy(&pool, 1);
        fill(&pool);
        let handle = pool.handle();
        let submitter = thread::spawn(move || handle.execute(|| ()).unwrap());
        eventually("the attempts pause", || {
            let before = attempts.get();
            thread::sleep(GLANCE);
            attempts.get() == before
        });
        assert!(
            !submitter.is_finished() && attempts.get() < 100,
            "{} attempts",
            attempts.get()
        );
        gate.open();
        submitter.join().unwrap();
    });
}

#[test]
fn every_blocked_submitter_hears_of_it_when_the_last_thread_cannot_be_replaced() {
    watchdog(|| {
        let builder = elastic(0, 1)
            .keep_alive(Duration::ZERO)
            .queue(Queue::handoff());
        let (pool, _) = failing(builder, |attempt| attempt > 0);
        let gate = occupy(&pool, 1);
        // Futures are waiters that come back only when the test lets them.
        let mut waiters = [(); 3].map(|()| Box::pin(pool.execute_async(|| ())));
        for waiter in &mut waiters {
            assert!(block_on(poll_once(waiter)).is_none());
        }
        gate.open();
        eventually("the thread retires", || pool.stats().threads == 0);
        for waiter in waiters {
            io_source(&block_on(waiter).unwrap_err());
        }
    });
}

#[test]
fn prestart_reports_a_failure_and_keeps_the_threads_it_started() {
    watchdog(|| {
        let (pool, _) = failing(elastic(3, 3), |attempt| attempt == 1);
        assert_eq!(
            pool.prestart_core_threads().unwrap_err().kind(),
            io::ErrorKind::WouldBlock
        );
        assert_eq!(pool.stats().threads, 1);
        assert_eq!(pool.prestart_core_threads().unwrap(), 2);
    });
}

#[test]
fn raising_core_while_starts_fail_loses_no_waiting_task() {
    watchdog(|| {
        let (pool, _) = failing(elastic(1, 1), |attempt| attempt > 0);
        let gate = occupy(&pool, 1);
        let waiting = [1, 2, 3].map(|number| pool.submit(move || number).unwrap());
        pool.update_limits(|limits| (limits.core_threads, limits.max_threads) = (4, 4))
            .unwrap();
        assert_eq!(pool.stats().threads, 1);
        gate.open();
        assert_eq!(waiting.map(|handle| handle.join().unwrap()), [1, 2, 3]);
    });
}

#[test]
fn a_shutdown_during_a_failing_start_still_terminates() {
    watchdog(|| {
        let starting = Gate::new();
        let factory_gate = starting.clone();
        let (pool, _) = failing(elastic(1, 1), move |_| {
            factory_gate.wait();
            true
        });
        in_parallel(3, |index| match index {
            0 => drop(pool.execute(|| ()).unwrap_err()),
            1 => {
                starting.await_arrivals(1);
                pool.shutdown();
            }
            _ => {
                starting.await_arrivals(1);
                thread::sleep(GLANCE);
                starting.open();
            }
        });
        assert!(pool.wait_terminated_timeout(PATIENCE));
    });
}
