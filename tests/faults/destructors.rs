//! T6 and S4: destructors that call back into the pool, or drop it.

use std::cell::RefCell;
use std::panic::panic_any;
use std::sync::mpsc;
use std::thread;
use std::time::Duration;

use millpond::{Pool, PoolHandle, RejectedKind, RejectionPolicy, RunState};

use crate::support::*;

thread_local!(static AT_THREAD_EXIT: RefCell<Vec<OnDrop>> = const { RefCell::new(Vec::new()) });

fn at_thread_exit(action: OnDrop) {
    AT_THREAD_EXIT.with_borrow_mut(|actions| actions.push(action));
}

/// A value whose drop reads the pool, makes room in it, and submits a task that bumps `runs`.
fn calling_back(pool: &PoolHandle, runs: &Counter) -> OnDrop {
    let (pool, task) = (pool.clone(), runs.task());
    OnDrop::new(move || {
        let queued = pool.stats().queued;
        pool.update_limits(|limits| limits.queue_capacity += queued + 1)
            .unwrap();
        pool.execute(task).unwrap();
    })
}

#[test]
fn a_capture_a_result_and_a_payload_may_call_back_as_a_worker_drops_them() {
    watchdog(|| {
        let pool = bounded(1, 4, RejectionPolicy::Abort);
        let gate = occupy(&pool, 1);
        let runs = Counter::new();
        let [capture, expiring, result, payload] = [(); 4].map(|()| calling_back(&pool, &runs));
        pool.execute(move || drop(capture)).unwrap();
        pool.task()
            .start_within(Duration::from_nanos(1))
            .execute(move || drop(expiring))
            .unwrap();
        drop(pool.submit(move || result).unwrap());
        pool.execute(move || panic_any(payload)).unwrap();
        gate.open();
        runs.await_at_least(4);
    });
}

#[test]
fn a_capture_may_call_back_as_a_policy_drops_it() {
    watchdog(|| {
        for policy in [
            RejectionPolicy::Discard,
            RejectionPolicy::DiscardOldest,
            RejectionPolicy::custom(|_, _| Ok(())),
        ] {
            let (pool, gate) = saturated(policy);
            let runs = Counter::new();
            let capture = calling_back(&pool, &runs);
            pool.execute(move || drop(capture)).unwrap();
            pool.execute(|| ()).unwrap();
            assert!(pool.limits().queue_capacity > 1, "the capture has dropped");
            gate.open();
            runs.await_at_least(1);
        }
    });
}

#[test]
fn an_evicted_capture_may_submit_and_so_evict_the_next() {
    watchdog(|| {
        let pool = bounded(1, 20, RejectionPolicy::DiscardOldest);
        let gate = occupy(&pool, 1);
        for _ in 0..20 {
            let handle = pool.handle();
            let capture = OnDrop::new(move || handle.execute(|| ()).unwrap());
            pool.execute(move || drop(capture)).unwrap();
        }
        pool.execute(|| ()).unwrap();
        assert_eq!((pool.stats().evicted, pool.stats().queued), (21, 20));
        gate.open();
        pool.wait_idle();
        assert_balanced(&pool.stats());
    });
}

#[test]
fn an_evicted_capture_may_stop_the_pool() {
    watchdog(|| {
        let (pool, gate) = saturated(RejectionPolicy::DiscardOldest);
        let handle = pool.handle();
        let capture = OnDrop::new(move || drop(handle.shutdown_now()));
        pool.execute(move || drop(capture)).unwrap();
        _ = pool.execute(|| ());
        assert_eq!(pool.state(), RunState::Stop);
        gate.open();
        pool.wait_terminated();
        assert_balanced(&pool.stats());
    });
}

#[test]
fn dropping_the_pool_on_its_own_worker_does_not_wait_and_loses_nothing() {
    watchdog(|| {
        for threads in [1, 3] {
            let pool = Pool::new(threads).unwrap();
            let (handle, runs) = (pool.handle(), Counter::new());
            let counter = runs.clone();
            on_worker(&handle, move |handle| {
                handle.execute(counter.task()).unwrap();
                drop(pool);
                assert_eq!(handle.state(), RunState::Shutdown);
                handle.execute(counter.task()).unwrap();
            });
            handle.wait_terminated();
            assert_eq!(runs.get(), 2);
        }
    });
}

#[test]
fn the_pool_may_be_dropped_as_an_unwanted_result_of_its_own_task() {
    watchdog(|| {
        let pool = Pool::new(1).unwrap();
        let handle = pool.handle();
        let gate = occupy(&handle, 1);
        drop(handle.submit(move || pool).unwrap());
        gate.open();
        assert!(handle.wait_terminated_timeout(PATIENCE));
    });
}

#[test]
fn the_pool_may_be_dropped_by_a_thread_local_of_its_own_worker() {
    watchdog(|| {
        let pool = elastic(0, 1)
            .keep_alive(Duration::from_millis(1))
            .build()
            .unwrap();
        let (handle, dropped) = (pool.handle(), Counter::new());
        let count = dropped.task();
        on_worker(&handle, move |_| {
            at_thread_exit(OnDrop::new(move || {
                drop(pool);
                count();
            }));
        });
        dropped.await_at_least(1);
        assert!(handle.wait_terminated_timeout(PATIENCE));
    });
}

#[test]
fn an_outside_thread_may_submit_and_join_from_a_thread_locals_destructor() {
    watchdog(|| {
        // The pool's own thread-locals are destroyed before ours in one order, and after in the other.
        for used_before in [false, true] {
            let pool = Pool::new(2).unwrap();
            let (handle, (send, answers)) = (pool.handle(), mpsc::channel());
            let outsider = thread::spawn(move || {
                let sum = move |bytes: [u8; 100]| {
                    handle
                        .submit(move || bytes.iter().sum::<u8>())
                        .unwrap()
                        .join()
                        .unwrap()
                };
                if used_before {
                    sum([0; 100]);
                }
                let late_sum = sum.clone();
                at_thread_exit(OnDrop::new(move || send.send(late_sum([2; 100])).unwrap()));
                sum([0; 100]);
            });
            outsider.join().unwrap();
            assert_eq!(answers.recv(), Ok(200));
        }
    });
}

#[test]
fn a_policy_applies_to_a_submission_from_a_thread_locals_destructor() {
    watchdog(|| {
        let run_here = RejectionPolicy::custom(|task, _| {
            task.run();
            Ok(())
        });
        for policy in [RejectionPolicy::CallerRuns, run_here] {
            let (pool, _gate) = saturated(policy);
            let runs = Counter::new();
            let (handle, task) = (pool.handle(), runs.task());
            let outsider = thread::spawn(move || {
                let late = handle.clone();
                at_thread_exit(OnDrop::new(move || late.execute(task).unwrap()));
                handle.execute(|| ()).unwrap();
            });
            outsider.join().unwrap();
            assert_eq!(runs.get(), 1);
        }
    });
}

#[test]
fn a_retiring_worker_may_submit_from_a_thread_locals_destructor() {
    watchdog(|| {
        let pool = elastic(0, 1)
            .keep_alive(Duration::from_millis(1))
            .build()
            .unwrap();
        let runs = Counter::new();
        for round in 1..=10 {
            let (handle, task) = (pool.handle(), runs.task());
            on_worker(&pool, move |_| {
                at_thread_exit(OnDrop::new(move || handle.execute(task).unwrap()))
            });
            runs.await_at_least(round);
        }
    });
}

#[test]
fn a_worker_of_an_ended_pool_is_refused_from_a_thread_locals_destructor() {
    watchdog(|| {
        let pool = Pool::new(1).unwrap();
        let outcome = Log::new();
        let (handle, record) = (pool.handle(), outcome.clone());
        let submit = move || record.push(handle.execute(|| ()).map_err(|rejected| rejected.kind()));
        on_worker(&pool, move |_| at_thread_exit(OnDrop::new(submit)));
        drop(pool);
        assert_eq!(outcome.events(), [Err(RejectedKind::ShutDown)]);
    });
}

#[test]
fn retired_threads_do_not_pile_up_behind_one_that_is_slow_to_exit() {
    thread_local!(static ON_EXIT: std::cell::Cell<Option<OnDrop>> = const { std::cell::Cell::new(None) });
    watchdog(|| {
        let builder = elastic(0, 1).keep_alive(Duration::from_micros(1));
        let (pool, slow, exits) = (builder.build().unwrap(), Gate::new(), Counter::new());
        let retire_with = |on_exit| {
            let task = move || ON_EXIT.set(Some(on_exit));
            pool.submit(task).unwrap().join().unwrap();
            eventually("the thread retires", || pool.stats().threads == 0);
        };
        retire_with(OnDrop::new(slow.task()));
        slow.await_arrivals(1);
        (0..20).for_each(|_| retire_with(exits.on_drop()));
        // One of them is joining the slow one.
        exits.await_at_least(19);
        slow.open();
        pool.shutdown();
        pool.wait_terminated();
        assert_eq!(exits.get(), 20);
    });
}
