//! S1 to S4: the ways a pool ends.

use std::cell::RefCell;
use std::sync::{Arc, OnceLock};
use std::thread;
use std::time::Duration;

use millpond::{JoinErrorKind, Pool, PoolHandle, RejectedKind, RejectionPolicy, RunState, Task};

use crate::support::*;
use crate::{all_policies, flood, waiting_queues};

/// Submits a binary tree of tasks, each of which counts itself.
fn walk(pool: &PoolHandle, depth: u32, visited: &Counter) {
    let (handle, visited) = (pool.clone(), visited.clone());
    let node = move || {
        visited.bump();
        if depth > 0 {
            walk(&handle, depth - 1, &visited);
            walk(&handle, depth - 1, &visited);
        }
    };
    pool.execute(node).unwrap();
}

/// Submits a task that waits for the pool to wind down, and then does `work`.
fn once_winding_down(
    pool: &PoolHandle,
    work: impl FnOnce(&PoolHandle) + Send + 'static,
) -> millpond::JoinHandle<()> {
    let handle = pool.clone();
    pool.submit(move || {
        eventually("the pool winds down", || {
            handle.state() == RunState::Shutdown
        });
        work(&handle);
    })
    .unwrap()
}

/// Lets three threads submit until they are refused, while a fourth calls `close`. Returns how
/// many tasks were accepted, and how many ran.
fn submit_against(pool: &Pool, close: impl Fn() + Sync) -> (usize, usize) {
    let runs = Counter::new();
    let accepted = in_parallel(4, |index| {
        if index == 0 {
            close();
            return 0;
        }
        (0..300)
            .take_while(|_| pool.execute(runs.task()).is_ok())
            .count()
    });
    pool.wait_terminated();
    assert_balanced(&pool.stats());
    (accepted.iter().sum(), runs.get())
}

#[test]
fn s1_every_accepted_task_still_runs_after_shutdown() {
    watchdog(|| {
        for queue in waiting_queues(100) {
            let pool = Pool::builder().threads(2).queue(queue).build().unwrap();
            let gate = occupy(&pool, 2);
            let handles: Vec<_> = (0..100)
                .map(|_| pool.submit(millpond::is_cancelled).unwrap())
                .collect();
            pool.shutdown();
            assert_eq!(pool.state(), RunState::Shutdown);
            assert!(!pool.wait_terminated_timeout(Duration::from_millis(1)));
            gate.open();
            assert!(pool.wait_terminated_timeout(PATIENCE));
            assert!(handles.into_iter().all(|handle| !handle.join().unwrap()));
        }
    });
}

#[test]
fn s1_every_submission_gets_shut_down_whatever_the_policy() {
    watchdog(|| {
        for policy in all_policies() {
            let (pool, gate) = saturated(policy);
            let runs = Counter::new();
            let assert_refuses = || {
                for rejected in [
                    pool.execute(runs.task()).unwrap_err(),
                    pool.try_execute(runs.task()).unwrap_err(),
                    pool.submit(runs.task()).unwrap_err(),
                    pool.task()
                        .name("late")
                        .try_submit(runs.task())
                        .unwrap_err(),
                ] {
                    assert_eq!(rejected.kind(), RejectedKind::ShutDown);
                    assert_eq!(
                        pool.try_resubmit(rejected.into_task()).unwrap_err().kind(),
                        RejectedKind::ShutDown
                    );
                }
            };
            pool.shutdown();
            assert_refuses();
            gate.open();
            pool.wait_terminated();
            assert_refuses();
            assert_eq!((runs.get(), pool.stats().completed), (0, 2));
        }
    });
}

#[test]
fn s1_a_running_task_cannot_submit_after_shutdown() {
    watchdog(|| {
        let pool = Pool::new(2).unwrap();
        pool.prestart_core_threads().unwrap();
        on_worker(&pool, |pool| {
            let child = pool.submit(|| 7).unwrap();
            pool.shutdown();
            assert_eq!(
                pool.execute(|| ()).unwrap_err().kind(),
                RejectedKind::ShutDown
            );
            assert_eq!(child.join().unwrap(), 7);
        });
    });
}

#[test]
fn s1_a_submission_that_races_shutdown_runs_if_it_was_accepted() {
    watchdog(|| {
        for round in 0..60 {
            let pool = elastic(round % 3, 2).build().unwrap();
            let (accepted, ran) = submit_against(&pool, || pool.shutdown());
            assert_eq!(ran, accepted);
        }
    });
}

#[test]
fn s2_a_submission_that_races_shutdown_now_runs_or_is_returned() {
    watchdog(|| {
        for round in 0..60 {
            let pool = elastic(round % 3, 2).build().unwrap();
            let returned = OnceLock::new();
            let (accepted, ran) =
                submit_against(&pool, || returned.set(pool.shutdown_now().len()).unwrap());
            assert_eq!(ran + returned.get().unwrap(), accepted);
        }
    });
}

#[test]
fn s2_shutdown_now_returns_the_tasks_of_every_deque() {
    watchdog(|| {
        for queue in waiting_queues(10_000) {
            let pool = Pool::builder().threads(3).queue(queue).build().unwrap();
            let start = occupy(&pool, 3);
            let (gate, runs) = (Gate::new(), Counter::new());
            // Each worker blocks with children of its own, and perhaps part of a batch.
            flood(&pool);
            for _ in 0..100 {
                let (handle, gate, runs) = (pool.handle(), gate.clone(), runs.clone());
                pool.execute(move || {
                    for _ in 0..10 {
                        _ = handle.execute(runs.task());
                    }
                    gate.wait();
                })
                .unwrap();
            }
            start.open();
            gate.await_arrivals(3);
            let waiting = pool.stats().queued;
            let returned = pool.shutdown_now();
            assert_eq!(returned.len(), waiting);
            assert!(pool.shutdown_now().is_empty());
            gate.open();
            pool.wait_terminated();
            assert_eq!((runs.get(), gate.arrivals()), (0, 3));
            returned.into_iter().for_each(Task::run);
            assert_eq!((runs.get(), gate.arrivals()), (30, 100));
        }
    });
}

#[test]
fn s2_a_returned_task_resolves_at_once_and_can_still_be_run() {
    watchdog(|| {
        let pool = Pool::new(1).unwrap();
        let _gate = occupy(&pool, 1);
        let (runs, drops) = (Counter::new(), Counter::new());
        let (run, result) = (runs.task(), drops.on_drop());
        let handle = pool
            .task()
            .name("unsent")
            .submit(move || (run(), result))
            .unwrap();
        let task = pool.shutdown_now().pop().unwrap();
        assert!(handle.is_finished());
        assert_eq!(
            (task.name(), runs.get(), drops.get()),
            (Some("unsent"), 0, 0)
        );
        task.run();
        assert_eq!((runs.get(), drops.get()), (1, 1));
        assert_eq!(handle.join().err().unwrap().kind(), JoinErrorKind::ShutDown);
    });
}

#[test]
fn s2_a_returned_task_can_move_to_another_pool() {
    watchdog(|| {
        let (pool, other) = (Pool::new(1).unwrap(), Pool::new(1).unwrap());
        let _gate = occupy(&pool, 1);
        let runs = Counter::new();
        pool.execute(runs.task()).unwrap();
        let _handle = pool.submit(runs.task()).unwrap();
        for task in pool.shutdown_now() {
            other.try_resubmit(task).unwrap();
        }
        other.wait_idle();
        assert_eq!((runs.get(), other.stats().completed), (2, 2));
    });
}

#[test]
fn s2_a_task_that_its_joiner_ran_is_not_returned() {
    watchdog(|| {
        let pool = Pool::new(1).unwrap();
        let names = on_worker(&pool, |pool| {
            let joined = pool.task().name("joined").submit(|| ()).unwrap();
            let waiting = pool.task().name("waiting").submit(|| ()).unwrap();
            joined.join().unwrap();
            let returned = pool.shutdown_now();
            assert_eq!(waiting.join().unwrap_err().kind(), JoinErrorKind::ShutDown);
            Vec::from_iter(returned.iter().map(|task| task.name().unwrap().to_owned()))
        });
        assert_eq!(names, ["waiting"]);
    });
}

#[test]
fn s2_running_tasks_see_is_cancelled_and_resolve_normally() {
    watchdog(|| {
        let pool = Pool::new(2).unwrap();
        let (gate, seen) = (Gate::new(), Log::new());
        let watcher = || {
            let (gate, seen) = (gate.clone(), seen.clone());
            move || {
                let before = millpond::is_cancelled();
                gate.wait();
                seen.push((before, millpond::is_cancelled()));
            }
        };
        pool.execute(watcher()).unwrap();
        let handle = pool.submit(watcher()).unwrap();
        gate.await_arrivals(2);
        pool.shutdown();
        assert!(pool.shutdown_now().is_empty());
        pool.shutdown();
        assert_eq!(pool.state(), RunState::Stop, "states only advance");
        gate.open();
        handle.join().unwrap();
        pool.wait_terminated();
        assert_eq!(seen.events(), [(false, true); 2]);
    });
}

#[test]
fn s3_on_terminated_runs_once_after_the_last_thread_stops_and_before_terminated_shows() {
    watchdog(|| {
        for threads in [0, 1, 4] {
            let (slot, log) = (Arc::new(OnceLock::<PoolHandle>::new()), Log::new());
            let (stopped, terminated, own) = (log.clone(), log.clone(), Arc::downgrade(&slot));
            let pool = elastic(threads, 4)
                .on_thread_stop(move || {
                    thread::sleep(Duration::from_millis(2));
                    stopped.push(None);
                })
                .on_terminated(move || {
                    terminated.push(Some(own.upgrade().unwrap().get().unwrap().state()))
                })
                .build()
                .unwrap();
            slot.set(pool.handle()).unwrap();
            pool.prestart_core_threads().unwrap();
            in_parallel(4, |index| {
                if index % 2 == 0 {
                    pool.shutdown()
                } else {
                    drop(pool.shutdown_now())
                }
                pool.wait_terminated();
                assert_eq!(pool.state(), RunState::Terminated);
            });
            drop(pool);
            let mut expected = vec![None; threads];
            expected.push(Some(RunState::Tidying));
            assert_eq!(log.events(), expected);
        }
    });
}

#[test]
fn s3_on_terminated_waits_for_a_thread_that_retired_earlier() {
    watchdog(|| {
        let (stopping, terminated) = (Gate::new(), Counter::new());
        let hook_gate = stopping.clone();
        let builder = elastic(0, 1).keep_alive(Duration::from_millis(1));
        let pool = builder
            .on_thread_stop(move || hook_gate.wait())
            .on_terminated(terminated.task())
            .build()
            .unwrap()
            .detach();
        on_worker(&pool, |_| ());
        stopping.await_arrivals(1);
        pool.shutdown();
        stays("on_terminated waits", || terminated.get() == 0);
        stopping.open();
        pool.wait_terminated();
        assert_eq!(terminated.get(), 1);
    });
}

#[test]
fn s3_wait_terminated_returns_only_when_every_thread_is_gone() {
    watchdog(|| {
        thread_local!(static FAREWELL: RefCell<Option<OnDrop>> = const { RefCell::new(None) });
        let (born, gone) = (Counter::new(), Counter::new());
        // A thread-local's destructor is the last thing that a thread runs.
        let enrol = {
            let (born, gone) = (born.clone(), gone.clone());
            move || {
                FAREWELL.with_borrow_mut(|farewell| {
                    farewell.get_or_insert_with(|| {
                        born.bump();
                        let leave = gone.task();
                        OnDrop::new(move || {
                            thread::sleep(GLANCE);
                            leave();
                        })
                    });
                });
            }
        };
        let pool = elastic(2, 4)
            .keep_alive(Duration::from_millis(1))
            .on_thread_start(enrol.clone())
            .report_every(Duration::from_millis(1), move |_| enrol())
            .build()
            .unwrap();
        drop(occupy(&pool, 4));
        born.await_at_least(5);
        eventually("two threads retire", || pool.stats().threads == 2);
        pool.shutdown();
        in_parallel(3, |_| {
            pool.wait_terminated();
            assert_eq!(gone.get(), born.get());
        });
    });
}

#[test]
fn s4_drop_waits_for_the_whole_of_a_tree_walk() {
    watchdog(|| {
        for builder in [elastic(1, 1), elastic(3, 3), elastic(0, 4)] {
            let pool = builder.build().unwrap();
            let (handle, visited) = (pool.handle(), Counter::new());
            let counter = visited.clone();
            once_winding_down(&pool, move |pool| walk(pool, 10, &counter));
            drop(pool);
            assert_eq!(visited.get(), 2_047);
            assert_eq!(handle.state(), RunState::Terminated);
        }
    });
}

#[test]
fn s4_drop_refuses_outsiders_and_the_workers_of_other_pools() {
    watchdog(|| {
        let pool = Pool::new(1).unwrap();
        let task = once_winding_down(&pool, |pool| {
            let handle = pool.clone();
            let refusal = move || handle.execute(|| ()).unwrap_err().kind();
            assert_eq!(
                thread::spawn(refusal.clone()).join().unwrap(),
                RejectedKind::ShutDown
            );
            assert_eq!(
                on_worker(&Pool::new(1).unwrap(), move |_| refusal()),
                RejectedKind::ShutDown
            );
            pool.execute(|| ()).unwrap();
        });
        drop(pool);
        task.join().unwrap();
    });
}

#[test]
fn s4_children_still_meet_their_parent_during_the_drop() {
    watchdog(|| {
        for prestart in [false, true] {
            let pool = Pool::new(3).unwrap();
            if prestart {
                pool.prestart_core_threads().unwrap();
            }
            let task = once_winding_down(&pool, |pool| {
                // Gives idle threads the time to leave, if they were going to.
                thread::sleep(GLANCE);
                drop(occupy(pool, 2));
            });
            drop(pool);
            task.join().unwrap();
        }
    });
}

#[test]
fn s4_the_policy_still_applies_to_own_tasks_during_the_drop() {
    watchdog(|| {
        for policy in [RejectionPolicy::Block, RejectionPolicy::CallerRuns] {
            let pool = bounded(2, 2, policy);
            let visited = Counter::new();
            let counter = visited.clone();
            once_winding_down(&pool, move |pool| walk(pool, 9, &counter));
            drop(pool);
            assert_eq!(visited.get(), 1_023);
        }
    });
}

#[test]
fn s4_an_explicit_shutdown_before_or_during_the_drop_refuses_own_tasks() {
    watchdog(|| {
        for before in [true, false] {
            let pool = Pool::new(1).unwrap();
            let task = once_winding_down(&pool, move |pool| {
                if before {
                    thread::sleep(GLANCE)
                } else {
                    pool.shutdown()
                }
                assert_eq!(
                    pool.execute(|| ()).unwrap_err().kind(),
                    RejectedKind::ShutDown
                );
            });
            if before {
                pool.shutdown();
            }
            drop(pool);
            task.join().unwrap();
        }
    });
}

#[test]
fn s4_waiting_for_the_pool_on_its_own_thread_panics_and_says_why() {
    watchdog(|| {
        let pool = Pool::new(1).unwrap();
        let waits: [(_, fn(&PoolHandle)); 2] = [
            ("wait_idle", PoolHandle::wait_idle),
            ("wait_terminated", PoolHandle::wait_terminated),
        ];
        for (name, wait) in waits {
            let handle = pool.handle();
            let payload = pool
                .submit(move || wait(&handle))
                .unwrap()
                .join()
                .unwrap_err()
                .into_panic()
                .unwrap();
            let message = payload
                .downcast_ref::<String>()
                .map(String::as_str)
                .or(payload.downcast_ref::<&str>().copied())
                .unwrap();
            assert!(
                message.contains(name) && message.contains("own"),
                "{message}"
            );
        }
    });
}

#[test]
fn s4_a_worker_may_wait_for_another_pool() {
    watchdog(|| {
        let visited = on_worker(&Pool::new(1).unwrap(), |_| {
            let (inner, visited) = (Pool::new(2).unwrap(), Counter::new());
            walk(&inner, 5, &visited);
            inner.wait_idle();
            let at_idle = visited.get();
            walk(&inner, 5, &visited);
            drop(inner);
            (at_idle, visited.get())
        });
        assert_eq!(visited, (63, 126));
    });
}

#[test]
fn s4_a_detached_pool_winds_down_without_waiting_when_its_last_handle_drops() {
    watchdog(|| {
        let (terminated, runs) = (Counter::new(), Counter::new());
        let first = Pool::builder()
            .threads(1)
            .on_terminated(terminated.task())
            .build()
            .unwrap()
            .detach();
        let last = first.clone();
        drop(first);
        assert_eq!(last.state(), RunState::Running);
        let gate = occupy(&last, 1);
        last.execute(runs.task()).unwrap();
        drop(last);
        assert_eq!((runs.get(), terminated.get()), (0, 0));
        gate.open();
        terminated.await_at_least(1);
        assert_eq!(runs.get(), 1);
    });
}

#[test]
fn s4_a_detached_pool_ends_when_a_task_held_its_last_handle() {
    watchdog(|| {
        let (terminated, visited) = (Counter::new(), Counter::new());
        let pool = Pool::builder()
            .threads(2)
            .on_terminated(terminated.task())
            .build()
            .unwrap()
            .detach();
        let gate = occupy(&pool, 2);
        walk(&pool, 8, &visited);
        drop(pool);
        gate.open();
        terminated.await_at_least(1);
        assert_eq!(visited.get(), 511);
    });
}

#[test]
fn wait_idle_waits_for_running_tasks_and_leaves_the_pool_open() {
    watchdog(|| {
        let pool = Pool::new(2).unwrap();
        pool.wait_idle();
        let gate = occupy(&pool, 1);
        let waiters =
            [pool.handle(), pool.handle()].map(|pool| thread::spawn(move || pool.wait_idle()));
        stays("both wait", || {
            !waiters.iter().any(|waiter| waiter.is_finished())
        });
        gate.open();
        for waiter in waiters {
            waiter.join().unwrap();
        }
        assert_eq!(on_worker(&pool, PoolHandle::state), RunState::Running);
    });
}

#[test]
fn s2_shutdown_now_returns_a_first_task_that_on_thread_start_holds_up() {
    watchdog(|| {
        let (gate, ran) = (Gate::new(), Counter::new());
        let starting = gate.clone();
        let builder = Pool::builder().on_thread_start(move || starting.wait());
        let pool = builder.threads(1).build().unwrap();
        let handle = pool.task().name("first").submit(ran.task()).unwrap();
        gate.await_arrivals(1);

        let returned = pool.shutdown_now();
        assert_eq!(returned.len(), 1);
        assert_eq!(returned[0].name(), Some("first"));
        assert_eq!(handle.join().unwrap_err().kind(), JoinErrorKind::ShutDown);

        gate.open();
        pool.wait_terminated();
        assert_eq!((ran.get(), pool.stats().returned), (0, 1));
        assert_balanced(&pool.stats());
    });
}
