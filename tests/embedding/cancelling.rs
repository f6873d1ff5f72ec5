//! `cancel`, `cancel_on_drop` and `is_cancelled` (X1, S2).

use std::thread;

use futures_lite::future::{or, zip};
use millpond::{JoinErrorKind, Pool, RejectedKind, RejectionPolicy, is_cancelled};

use crate::support::{Counter, Gate, OnDrop, assert_balanced, comes_true, occupy, watchdog};
use crate::{assert_has_all_its_room, blocked, outcome, single};

/// A task that tells whether it was asked to stop, before and after it passes `gate`.
fn look_around(gate: &Gate) -> impl FnOnce() -> [bool; 2] + Send + use<> {
    let gate = gate.clone();
    move || {
        let before = is_cancelled();
        gate.wait();
        [before, is_cancelled()]
    }
}

#[test]
fn cancelling_before_the_start_drops_the_closure_and_resolves_at_once() {
    watchdog(|| {
        let (pool, gate) = blocked(1);
        let (ran, dropped) = (Counter::new(), Counter::new());
        let (run, capture) = (ran.task(), dropped.on_drop());
        let task = pool.submit(move || (run(), capture).0).unwrap();

        assert!(task.cancel());
        assert!(task.is_finished());
        assert_eq!(dropped.get(), 1);
        assert!(
            !task.cancel(),
            "only one call can be the one that cancelled"
        );
        assert_eq!(outcome(task.join()), Err(JoinErrorKind::Cancelled));
        gate.open();
        drop(pool);
        assert_eq!((ran.get(), dropped.get()), (0, 1));
    });
}

#[test]
fn a_cancelled_task_holds_its_room_until_a_worker_reaches_it() {
    watchdog(|| {
        let (pool, gate) = blocked(2);
        (0..2).for_each(|_| assert!(pool.submit(|| ()).unwrap().cancel()));
        assert_eq!(pool.stats().queued, 2);
        assert_balanced(&pool.stats());
        assert_eq!(pool.execute(|| ()).unwrap_err().kind(), RejectedKind::Full);
        gate.open();
        assert_has_all_its_room(&pool, 2);
        assert_eq!(pool.stats().cancelled, 2);
    });
}

#[test]
fn cancelling_a_running_task_only_asks_it_and_not_its_successor() {
    watchdog(|| {
        let (pool, gate) = (Pool::new(1).unwrap(), Gate::new());
        let task = pool.submit(look_around(&gate)).unwrap();
        let successor = pool.submit(is_cancelled).unwrap();
        gate.await_arrivals(1);
        assert!(!task.cancel());
        assert!(!task.is_finished());
        assert!(!is_cancelled(), "outside a task");
        gate.open();
        assert_eq!(task.join().unwrap(), [false, true]);
        assert!(!successor.join().unwrap());
        assert_eq!((pool.stats().completed, pool.stats().cancelled), (2, 0));
    });
}

#[test]
fn cancelling_a_finished_task_keeps_its_result() {
    watchdog(|| {
        let pool = Pool::new(1).unwrap();
        let task = pool.submit(|| 7).unwrap();
        pool.wait_idle();
        assert!(!task.cancel());
        assert_eq!(task.join().unwrap(), 7);
    });
}

#[test]
fn a_task_run_by_its_joiner_has_a_flag_of_its_own() {
    watchdog(|| {
        let (pool, gate) = (Pool::new(1).unwrap(), Gate::new());
        let (handle, pass) = (pool.handle(), gate.task());
        let parent = pool.submit(move || {
            pass();
            let child = handle.submit(is_cancelled).unwrap().join().unwrap();
            (child, is_cancelled())
        });
        let parent = parent.unwrap();
        gate.await_arrivals(1);
        parent.cancel();
        gate.open();
        assert_eq!(parent.join().unwrap(), (false, true));
    });
}

#[test]
fn shutdown_now_asks_running_tasks_to_stop_and_shutdown_does_not() {
    watchdog(|| {
        let (pool, gate) = (Pool::new(3).unwrap(), Gate::new());
        let stopped = Counter::new();
        let count = stopped.task();
        let graceful = pool.submit(look_around(&gate)).unwrap();
        let submitted = pool.submit(|| comes_true(is_cancelled)).unwrap();
        let executed = move || comes_true(is_cancelled).then(count).unwrap();
        pool.execute(executed).unwrap();
        assert!(comes_true(|| pool.stats().active == 3));

        pool.shutdown();
        gate.open();
        assert_eq!(graceful.join().unwrap(), [false, false]);
        assert_eq!(pool.shutdown_now().len(), 0);
        assert!(submitted.join().unwrap());
        stopped.await_at_least(1);
    });
}

#[test]
fn a_cancelled_task_is_neither_returned_nor_evicted_as_well() {
    watchdog(|| {
        let pool = single(2).rejection(RejectionPolicy::DiscardOldest);
        let pool = pool.build().unwrap();
        let gate = occupy(&pool, 1);
        let cancelled = [(); 2].map(|()| pool.submit(|| ()).unwrap());
        assert!(cancelled.iter().all(|task| task.cancel()));
        let returned = pool.submit(|| ()).unwrap();
        assert_eq!(pool.shutdown_now().len(), 1);
        assert!(!returned.cancel());
        gate.open();
        pool.wait_terminated();

        for task in cancelled {
            assert_eq!(outcome(task.join()), Err(JoinErrorKind::Cancelled));
        }
        assert_eq!(outcome(returned.join()), Err(JoinErrorKind::ShutDown));
        let stats = pool.stats();
        assert_eq!((stats.cancelled, stats.evicted, stats.returned), (2, 0, 1));
        assert_balanced(&stats);
    });
}

#[test]
fn a_task_cancelled_while_a_policy_keeps_it_never_runs() {
    watchdog(|| {
        let (keep, kept) = std::sync::mpsc::channel();
        let policy = RejectionPolicy::custom(move |task, _| keep.send(task).map_err(|e| e.0));
        let pool = single(0).rejection(policy).build().unwrap();
        let (_gate, ran) = (occupy(&pool, 1), Counter::new());
        let task = pool.submit(ran.task()).unwrap();
        assert!(task.cancel());
        kept.recv().unwrap().run();
        assert_eq!(outcome(task.join()), Err(JoinErrorKind::Cancelled));
        assert_eq!(ran.get(), 0);
    });
}

#[test]
fn the_drop_of_a_cancelled_closure_may_call_back_and_panic() {
    watchdog(|| {
        let (pool, gate) = blocked(2);
        let (handle, ran) = (pool.handle(), Counter::new());
        let follow_up = ran.task();
        let capture = OnDrop::new(move || {
            handle.execute(follow_up).unwrap();
            panic!("planned");
        });
        let task = pool.submit(move || drop(capture)).unwrap();
        assert!(task.cancel());
        assert_eq!(outcome(task.join()), Err(JoinErrorKind::Cancelled));
        gate.open();
        assert_has_all_its_room(&pool, 2);
        assert_eq!(ran.get(), 1);
    });
}

#[test]
fn a_task_either_runs_or_is_cancelled_when_they_race() {
    watchdog(|| {
        let pool = Pool::new(2).unwrap();
        let (ran, cancelled) = (Counter::new(), Counter::new());
        let race = || {
            for round in 0..2000 {
                let task = pool.submit(ran.task()).unwrap();
                (0..round % 200).for_each(|_| std::hint::spin_loop());
                let won = task.cancel().then(cancelled.task()).is_some();
                let expected = won.then_some(JoinErrorKind::Cancelled);
                assert_eq!(outcome(task.join()).err(), expected);
            }
        };
        thread::scope(|s| [(); 2].map(|()| s.spawn(race)).len());
        pool.wait_idle();
        let stats = pool.stats();
        assert_eq!(ran.get() + cancelled.get(), 4000);
        assert_eq!(stats.completed, ran.get() as u64);
        assert_eq!(stats.cancelled, cancelled.get() as u64);
    });
}

#[test]
fn dropping_a_cancel_on_drop_handle_cancels_and_a_plain_one_does_not() {
    watchdog(|| {
        let (pool, gate) = blocked(3);
        let (unwanted, wanted) = (Counter::new(), Counter::new());
        drop(pool.submit(unwanted.task()).unwrap().cancel_on_drop());
        drop(pool.submit(wanted.task()).unwrap());
        let joined = pool.submit(is_cancelled).unwrap().cancel_on_drop();
        gate.open();
        assert!(!joined.join().unwrap());
        assert_eq!((unwanted.get(), wanted.get()), (0, 1));
        assert_eq!(pool.stats().cancelled, 1);
    });
}

on_every_runtime!(
    cancelling_wakes_whoever_awaits_the_handle,
    an_abandoned_request_stops_its_running_task,
    a_cancelled_task_makes_room_for_a_waiter_when_it_is_reached,
);

async fn cancelling_wakes_whoever_awaits_the_handle() {
    let (pool, _gate) = blocked(1);
    let task = std::sync::Mutex::new(pool.submit(|| 7).unwrap());
    let awaited = std::future::poll_fn(|cx| {
        let mut task = task.lock().unwrap();
        std::pin::Pin::new(&mut *task).poll(cx)
    });
    let (result, won) = zip(awaited, async { task.lock().unwrap().cancel() }).await;
    assert!(won);
    assert_eq!(outcome(result), Err(JoinErrorKind::Cancelled));
}

async fn an_abandoned_request_stops_its_running_task() {
    let (pool, gate) = (Pool::new(1).unwrap(), Gate::new());
    let (look, seen) = (look_around(&gate), crate::support::Log::new());
    let log = seen.clone();
    let task = pool.submit(move || log.push(look())).unwrap();
    let request = async { task.cancel_on_drop().await.unwrap() };
    let client_leaves = async { gate.await_arrivals(1) };
    or(request, client_leaves).await;
    gate.open();
    drop(pool);
    assert_eq!(seen.events(), [[false, true]]);
}

async fn a_cancelled_task_makes_room_for_a_waiter_when_it_is_reached() {
    let (pool, gate) = blocked(1);
    assert!(pool.submit(|| ()).unwrap().cancel());
    let (task, ()) = zip(pool.submit_async(|| 7), async { gate.open() }).await;
    assert_eq!(task.unwrap().await.unwrap(), 7);
}
