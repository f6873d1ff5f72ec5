//! T1 to T4 and T6: what becomes of a task and its handle.

use std::panic;
use std::pin::pin;
use std::sync::{Arc, OnceLock, mpsc};
use std::task::{Context, Wake, Waker};
use std::thread;
use std::time::Duration;

use millpond::{JoinErrorKind, Pool, PoolHandle, Queue, RejectedKind, RejectionPolicy, Task};

use crate::support::*;
use crate::waiting_queues;

/// A policy that keeps each refused task, and the place where they arrive.
fn keeping() -> (RejectionPolicy, mpsc::Receiver<Task>) {
    let (keep, kept) = mpsc::channel();
    (
        RejectionPolicy::custom(move |task, _| keep.send(task).map_err(|error| error.0)),
        kept,
    )
}

#[test]
fn t1_every_accepted_task_runs_once_and_drops_its_captures_once() {
    watchdog(|| {
        const EACH: usize = 500;
        for queue in waiting_queues(16).into_iter().chain([Queue::handoff()]) {
            let pool = elastic(1, 3)
                .queue(queue)
                .rejection(RejectionPolicy::Block)
                .build()
                .unwrap();
            let (ran, drops) = (Log::new(), Counter::new());
            in_parallel(4, |submitter| {
                for id in submitter * EACH..(submitter + 1) * EACH {
                    let (record, capture) = (ran.task(id), drops.on_drop());
                    pool.execute(move || {
                        record();
                        drop(capture);
                    })
                    .unwrap();
                }
            });
            pool.wait_idle();
            let mut ran = ran.events();
            ran.sort_unstable();
            assert_eq!(ran, Vec::from_iter(0..4 * EACH));
            assert_eq!(drops.get(), 4 * EACH);
        }
    });
}

#[test]
fn t1_each_way_of_ending_counts_once_and_drops_the_captures_once() {
    watchdog(|| {
        let pool = bounded(1, 5, RejectionPolicy::DiscardOldest);
        let (ran, drops) = (Log::new(), Counter::new());
        let task = |name: &'static str| {
            let (record, capture) = (ran.task(name), drops.on_drop());
            move || {
                let _capture = capture;
                record();
                assert_ne!(name, "panicked");
            }
        };
        let first = occupy(&pool, 1);
        let evicted = pool.submit(task("evicted")).unwrap();
        let completed = pool.submit(task("completed")).unwrap();
        let panicked = pool.submit(task("panicked")).unwrap();
        let cancelled = pool.submit(task("cancelled")).unwrap();
        let expired = pool
            .task()
            .start_within(Duration::from_nanos(1))
            .submit(task("expired"))
            .unwrap();
        let second = Gate::new();
        pool.execute(second.task()).unwrap();
        assert!(cancelled.cancel());
        first.open();
        second.await_arrivals(1);
        let returned = pool.submit(task("returned")).unwrap();
        drop(pool.shutdown_now());
        second.open();
        pool.wait_terminated();

        completed.join().unwrap();
        for (handle, kind) in [
            (evicted, JoinErrorKind::Discarded),
            (panicked, JoinErrorKind::Panicked),
            (cancelled, JoinErrorKind::Cancelled),
            (expired, JoinErrorKind::Expired),
            (returned, JoinErrorKind::ShutDown),
        ] {
            assert_eq!(handle.join().unwrap_err().kind(), kind);
        }
        assert_eq!(ran.events(), ["completed", "panicked"]);
        assert_eq!(drops.get(), 6);
        let stats = pool.stats();
        assert_eq!(
            [
                stats.panicked,
                stats.cancelled,
                stats.expired,
                stats.evicted,
                stats.returned
            ],
            [1; 5]
        );
        assert_eq!((stats.accepted, stats.completed), (8, 3));
        assert_balanced(&stats);
    });
}

#[test]
fn t1_a_refused_task_never_runs_and_comes_back() {
    watchdog(|| {
        let (pool, gate) = saturated(RejectionPolicy::Abort);
        let runs = Counter::new();
        let refusals = [
            pool.execute(runs.task()).unwrap_err(),
            pool.try_execute(runs.task()).unwrap_err(),
            pool.submit(runs.task()).unwrap_err(),
            pool.try_submit(runs.task()).unwrap_err(),
        ];
        gate.open();
        drop(pool);
        for (earlier, rejected) in refusals.into_iter().enumerate() {
            assert_eq!(rejected.kind(), RejectedKind::Full);
            assert_eq!(runs.get(), earlier);
            rejected.into_task().run();
        }
        assert_eq!(runs.get(), 4);
    });
}

#[test]
fn t1_a_refused_task_keeps_its_captures_until_it_is_dropped() {
    watchdog(|| {
        let (pool, _gate) = saturated(RejectionPolicy::Abort);
        let drops = Counter::new();
        let capture = drops.on_drop();
        let task = pool
            .task()
            .name("late")
            .submit(move || drop(capture))
            .unwrap_err()
            .into_task();
        assert_eq!((task.name(), drops.get()), (Some("late"), 0));
        drop(task);
        assert_eq!(drops.get(), 1);
    });
}

#[test]
fn t2_a_task_dropped_by_a_policy_resolves_as_discarded() {
    watchdog(|| {
        for policy in [
            RejectionPolicy::Discard,
            RejectionPolicy::custom(|_, _| Ok(())),
        ] {
            let (pool, _gate) = saturated(policy);
            let error = pool.submit(|| 1).unwrap().join().unwrap_err();
            assert_eq!(error.kind(), JoinErrorKind::Discarded);
            assert!(error.into_panic().is_none());
        }
    });
}

#[test]
fn t2_an_eviction_wakes_the_thread_that_joins_the_victim() {
    watchdog(|| {
        let (pool, _gate) = saturated(RejectionPolicy::DiscardOldest);
        let victim = pool.submit(|| 1).unwrap();
        let joiner = thread::spawn(move || victim.join());
        stays("the joiner waits", || !joiner.is_finished());
        pool.execute(|| ()).unwrap();
        assert_eq!(
            joiner.join().unwrap().unwrap_err().kind(),
            JoinErrorKind::Discarded
        );
    });
}

#[test]
fn t2_the_handle_of_a_kept_task_resolves_when_it_is_run_or_dropped() {
    watchdog(|| {
        let (policy, kept) = keeping();
        let (pool, gate) = saturated(policy);
        let (run, dropped) = (pool.submit(|| 1).unwrap(), pool.submit(|| 2).unwrap());
        drop((gate, pool));
        assert!(!run.is_finished() && !dropped.is_finished());
        kept.recv().unwrap().run();
        drop(kept.recv().unwrap());
        assert_eq!(run.join().unwrap(), 1);
        assert_eq!(dropped.join().unwrap_err().kind(), JoinErrorKind::Discarded);
    });
}

#[test]
fn t2_a_resubmitted_task_keeps_its_name_priority_and_handle() {
    watchdog(|| {
        let (policy, kept) = keeping();
        let (pool, _gate) = saturated(policy);
        let order = Log::new();
        let handle = pool
            .task()
            .name("kept")
            .priority(200)
            .submit(order.task("kept"))
            .unwrap();
        let task = pool
            .try_resubmit(kept.recv().unwrap())
            .unwrap_err()
            .into_task();
        assert_eq!(task.name(), Some("kept"));
        assert!(kept.try_recv().is_err(), "a resubmission skips the policy");

        let other = Pool::builder()
            .threads(1)
            .queue(Queue::priority(2))
            .build()
            .unwrap();
        let gate = occupy(&other, 1);
        other.execute(order.task("plain")).unwrap();
        other.try_resubmit(task).unwrap();
        gate.open();
        handle.join().unwrap();
        other.wait_idle();
        assert_eq!(order.events(), ["kept", "plain"]);
    });
}

#[test]
fn t2_dropping_a_handle_lets_the_task_run_and_drops_its_result() {
    watchdog(|| {
        let pool = Pool::new(1).unwrap();
        let gate = occupy(&pool, 1);
        let (runs, drops) = (Counter::new(), Counter::new());
        let (run, result) = (runs.task(), drops.on_drop());
        drop(pool.submit(move || (run(), result)).unwrap());
        assert_eq!(drops.get(), 0);
        gate.open();
        drop(pool);
        assert_eq!((runs.get(), drops.get()), (1, 1));
    });
}

#[test]
fn t2_a_handle_outlives_its_pool() {
    watchdog(|| {
        let pool = Pool::new(1).unwrap();
        let handle = pool.submit(|| String::from("kept")).unwrap();
        drop(pool);
        assert!(handle.is_finished());
        assert_eq!(handle.join().unwrap(), "kept");
    });
}

#[test]
fn t2_wait_timeout_says_whether_the_task_ended() {
    watchdog(|| {
        let pool = Pool::new(1).unwrap();
        let gate = Gate::new();
        let handle = pool.submit(gate.task()).unwrap();
        assert!(!handle.wait_timeout(Duration::ZERO));
        assert!(!handle.wait_timeout(GLANCE));
        assert!(!handle.is_finished());
        // Several threads may wait on one handle.
        in_parallel(4, |index| {
            if index == 0 {
                stays("the task runs", || !handle.is_finished());
                gate.open();
            }
            assert!(handle.wait_timeout(Duration::MAX));
        });
        assert!(handle.is_finished() && handle.wait_timeout(Duration::ZERO));
    });
}

#[test]
fn t3_a_resolved_task_is_already_counted() {
    watchdog(|| {
        let pool = Pool::new(2).unwrap();
        for round in 1..=1_000 {
            pool.submit(|| ()).unwrap().join().unwrap();
            let stats = pool.stats();
            assert_eq!((stats.completed, stats.active, stats.queued), (round, 0, 0));
        }
        for round in 1..=10 {
            pool.submit(|| panic!("expected"))
                .unwrap()
                .join()
                .unwrap_err();
            assert_eq!(pool.stats().panicked, round);
        }
    });
}

#[test]
fn t3_a_handle_waits_for_after_execute() {
    watchdog(|| {
        let gate = Gate::new();
        let hook_gate = gate.clone();
        let pool = Pool::builder()
            .after_execute(move |_, _| hook_gate.wait())
            .build()
            .unwrap();
        let handle = pool.submit(|| ()).unwrap();
        gate.await_arrivals(1);
        let resolved_early = handle.wait_timeout(GLANCE);
        gate.open();
        assert!(!resolved_early);
        handle.join().unwrap();
    });
}

#[test]
fn t3_submit_and_join_in_a_loop_is_never_refused_by_a_one_thread_hand_off() {
    watchdog(|| {
        let pool = bounded(1, 0, RejectionPolicy::Abort);
        for round in 0..2_000 {
            assert_eq!(pool.submit(move || round).unwrap().join().unwrap(), round);
        }
    });
}

#[test]
fn t4_a_panic_comes_back_through_the_handle() {
    watchdog(|| {
        let pool = Pool::new(1).unwrap();
        let error = pool
            .submit(|| panic::panic_any(7_u8))
            .unwrap()
            .join()
            .unwrap_err();
        assert_eq!(error.kind(), JoinErrorKind::Panicked);
        assert_eq!(error.into_panic().unwrap().downcast_ref(), Some(&7_u8));
    });
}

#[test]
fn t4_a_task_runs_although_the_hooks_around_it_panic() {
    watchdog(|| {
        let pool = Pool::builder()
            .threads(1)
            .before_execute(|_| panic!("expected"))
            .after_execute(|_, _| panic!("expected"))
            .build()
            .unwrap();
        let worker = || on_worker(&pool, |_| thread::current().id());
        assert_eq!(worker(), worker());
        assert_eq!(pool.stats().completed, 2);
    });
}

#[test]
fn t4_panics_reach_the_panic_hook_of_the_process() {
    watchdog(|| {
        struct Marker;
        let seen = Counter::new();
        let (count, previous) = (seen.task(), panic::take_hook());
        // The hook stays, and passes on the panics of other tests.
        panic::set_hook(Box::new(move |info| {
            if info.payload().is::<Marker>() {
                count()
            } else {
                previous(info)
            }
        }));
        let pool = Pool::new(1).unwrap();
        pool.execute(|| panic::panic_any(Marker)).unwrap();
        pool.submit(|| panic::panic_any(Marker))
            .unwrap()
            .join()
            .unwrap_err();
        assert_eq!(seen.get(), 2);
    });
}

#[test]
fn t6_a_custom_policy_may_make_room_and_resubmit() {
    watchdog(|| {
        let (pool, gate) = saturated(RejectionPolicy::custom(|task, pool| {
            let queued = pool.stats().queued;
            pool.update_limits(|limits| limits.queue_capacity = queued + 1)
                .unwrap();
            pool.try_resubmit(task)
                .map_err(|rejected| rejected.into_task())
        }));
        let handles = [1, 2, 3].map(|n| pool.submit(move || n).unwrap());
        assert_eq!(pool.limits().queue_capacity, 4);
        gate.open();
        assert_eq!(handles.map(|handle| handle.join().unwrap()), [1, 2, 3]);
    });
}

#[test]
fn t6_a_custom_policy_may_stop_the_pool() {
    watchdog(|| {
        let (pool, _gate) = saturated(RejectionPolicy::custom(|task, pool| {
            drop(pool.shutdown_now());
            Err(task)
        }));
        pool.execute(|| ()).unwrap_err();
        assert_eq!(pool.stats().returned, 1);
    });
}

#[test]
fn t6_a_submission_inside_a_custom_policy_skips_the_policy() {
    watchdog(|| {
        let inner = Log::new();
        let record = inner.clone();
        let (pool, _gate) = saturated(RejectionPolicy::custom(move |task, pool| {
            record.push(pool.execute(|| ()).map_err(|rejected| rejected.kind()));
            Err(task)
        }));
        pool.execute(|| ()).unwrap_err();
        pool.execute(|| ()).unwrap_err();
        assert_eq!(inner.events(), [Err(RejectedKind::Full); 2]);
    });
}

#[test]
fn t6_a_blocked_custom_policy_holds_up_no_other_submitter() {
    watchdog(|| {
        let in_policy = Gate::new();
        let policy_gate = in_policy.clone();
        let (pool, _gate) = saturated(RejectionPolicy::custom(move |task, _| {
            policy_gate.wait();
            Err(task)
        }));
        in_parallel(3, |index| {
            if index == 0 {
                in_policy.await_arrivals(2);
                in_policy.open();
            } else {
                pool.execute(|| ()).unwrap_err();
            }
        });
        assert_eq!(pool.stats().rejected, 2);
    });
}

#[test]
fn t6_a_waker_may_call_back_into_the_pool() {
    watchdog(|| {
        struct Resubmit(PoolHandle, Counter);
        impl Wake for Resubmit {
            fn wake(self: Arc<Self>) {
                self.0
                    .update_limits(|limits| limits.max_threads = 2)
                    .unwrap();
                self.0.execute(self.1.task()).unwrap();
            }
        }
        let pool = Pool::new(1).unwrap();
        let (gate, runs) = (Gate::new(), Counter::new());
        let waker = Waker::from(Arc::new(Resubmit(pool.handle(), runs.clone())));
        let mut handle = pin!(pool.submit(gate.task()).unwrap());
        assert!(
            handle
                .as_mut()
                .poll(&mut Context::from_waker(&waker))
                .is_pending()
        );
        gate.open();
        runs.await_at_least(1);
    });
}

#[test]
fn t6_every_hook_may_call_back_into_the_pool() {
    watchdog(|| {
        let (slot, calls) = (Arc::new(OnceLock::<PoolHandle>::new()), Log::new());
        let hook = |name: &'static str| {
            let (slot, calls) = (Arc::downgrade(&slot), calls.clone());
            move || {
                let pool = slot.upgrade().unwrap().get().unwrap().clone();
                let capacity = pool.stats().limits.queue_capacity;
                pool.update_limits(|limits| limits.queue_capacity = capacity - 1)
                    .unwrap();
                pool.prestart_core_threads().unwrap();
                calls.push(name);
            }
        };
        let (before, after) = (hook("before"), hook("after"));
        let pool = Pool::builder()
            .threads(1)
            .on_thread_start(hook("start"))
            .before_execute(move |_| before())
            .after_execute(move |_, _| after())
            .on_thread_stop(hook("stop"))
            .on_terminated(hook("terminated"))
            .build()
            .unwrap();
        slot.set(pool.handle()).unwrap();
        on_worker(&pool, |_| ());
        drop(pool);
        assert_eq!(
            calls.events(),
            ["start", "before", "after", "stop", "terminated"]
        );
    });
}

#[test]
fn t6_the_thread_factory_gets_a_named_and_sized_builder() {
    watchdog(|| {
        let (builders, made) = (Log::new(), Log::new());
        let (record_builder, record_thread) = (builders.clone(), made.clone());
        let pool = Pool::builder()
            .name("email")
            .stack_size(786_432)
            .thread_factory(move |builder, run| {
                // A builder has no getters.
                record_builder.push(format!("{builder:?}"));
                builder
                    .spawn(run)
                    .inspect(|handle| record_thread.push(handle.thread().id()))
            })
            .build()
            .unwrap();
        let worker = on_worker(&pool, |_| thread::current().id());
        assert_eq!(made.events(), [worker]);
        let builder = &builders.events()[0];
        assert!(
            builder.contains("email-") && builder.contains("786432"),
            "{builder}"
        );
    });
}

#[test]
fn t5_a_set_on_the_only_worker_runs_a_task_that_the_policy_queues_later() {
    watchdog(|| {
        let (keep, kept) = std::sync::mpsc::channel();
        let policy = millpond::RejectionPolicy::custom(move |task, _| {
            keep.send(task).unwrap();
            Ok(())
        });
        let pool = bounded(1, 1, policy);
        let inner = pool.handle();
        let sum = pool.submit(move || {
            let submit = |n: u32| inner.submit(move || n).unwrap();
            let mut set: millpond::JoinSet<_> = [1, 2].map(submit).into_iter().collect();
            std::iter::from_fn(|| set.join_next()).sum::<Result<u32, _>>()
        });

        let task = kept.recv().unwrap();
        eventually("the first has run", || pool.stats().completed == 1);
        stays("the set waits", || pool.stats().completed == 1);
        pool.try_resubmit(task).unwrap();
        assert_eq!(sum.unwrap().join().unwrap().unwrap(), 3);
    });
}

#[test]
fn t6_a_waker_called_for_room_may_submit_and_wait() {
    struct Resubmit(millpond::PoolHandle, Counter);
    impl std::task::Wake for Resubmit {
        fn wake(self: std::sync::Arc<Self>) {
            let handle = self.0.try_submit(|| ()).unwrap();
            assert!(handle.wait_timeout(std::time::Duration::MAX));
            self.1.bump();
        }
    }
    watchdog(|| {
        let mut waits = 0;
        // The queue is full only until a sleeping worker wakes, so not every round has a wait.
        while waits < 3 {
            let pool = bounded(4, 1, millpond::RejectionPolicy::Abort);
            pool.prestart_core_threads().unwrap();
            stays("the pool is idle", || pool.stats().active == 0);
            let woken = Counter::new();
            let waker = std::sync::Arc::new(Resubmit(pool.handle(), woken.clone())).into();
            let mut waiter = std::pin::pin!(pool.execute_async(|| ()));
            pool.execute(|| ()).unwrap();
            let context = &mut std::task::Context::from_waker(&waker);
            if waiter.as_mut().poll(context).is_pending() {
                woken.await_at_least(1);
                waits += 1;
            }
        }
    });
}
