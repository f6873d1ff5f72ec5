//! `start_within` (X2).

use std::thread;
use std::time::Duration;

use futures_lite::future::zip;
use millpond::{JoinErrorKind, Pool, Queue, is_cancelled};

use crate::runtimes::begin;
use crate::support::{Counter, Gate, occupy, watchdog};
use crate::{assert_has_all_its_room, blocked, full, outcome};

const BRIEF: Duration = Duration::from_millis(2);

fn outlast_the_deadline() {
    thread::sleep(2 * BRIEF);
}

#[test]
fn a_stale_task_never_runs_and_expires_when_a_worker_reaches_it() {
    for queue in [Queue::bounded(2), Queue::priority(2)] {
        watchdog(move || {
            let pool = Pool::builder().threads(1).queue(queue).build().unwrap();
            let gate = occupy(&pool, 1);
            let (ran, dropped) = (Counter::new(), Counter::new());
            let work = || {
                let (run, capture) = (ran.task(), dropped.on_drop());
                move || (run(), capture).0
            };
            pool.task().start_within(BRIEF).execute(work()).unwrap();
            let task = pool.task().start_within(BRIEF).submit(work()).unwrap();
            outlast_the_deadline();
            assert_eq!((task.is_finished(), pool.stats().queued), (false, 2));
            gate.open();

            assert_eq!(outcome(task.join()), Err(JoinErrorKind::Expired));
            assert_has_all_its_room(&pool, 2);
            assert_eq!((ran.get(), dropped.get(), pool.stats().expired), (0, 2, 2));
        });
    }
}

#[test]
fn a_distant_or_endless_deadline_lets_the_task_run() {
    watchdog(|| {
        let pool = Pool::new(1).unwrap();
        for limit in [Duration::from_secs(3600), Duration::MAX / 2, Duration::MAX] {
            let task = pool.task().start_within(limit).submit(|| 7).unwrap();
            assert_eq!(task.join().unwrap(), 7);
        }
    });
}

#[test]
fn a_deadline_means_nothing_once_the_task_has_started() {
    watchdog(|| {
        let (pool, gate) = (Pool::new(1).unwrap(), Gate::new());
        // The limit doubles until the machine manages to start a task within it.
        let mut limit = BRIEF;
        let task = loop {
            let pass = gate.task();
            let task = pool.task().start_within(limit);
            let task = task.submit(move || (pass(), is_cancelled()).1).unwrap();
            let decided = || task.is_finished() || gate.arrivals() == 1;
            crate::support::eventually("the task starts or expires", decided);
            if gate.arrivals() == 1 {
                break task;
            }
            limit *= 2;
        };
        thread::sleep(limit);
        gate.open();
        assert_eq!(outcome(task.join()), Ok(false));
    });
}

#[test]
fn a_joiner_does_not_run_a_stale_task() {
    watchdog(|| {
        let pool = Pool::new(1).unwrap();
        let handle = pool.handle();
        let parent = pool.submit(move || {
            let child = handle.task().start_within(BRIEF).submit(|| 7).unwrap();
            outlast_the_deadline();
            outcome(child.join())
        });
        assert_eq!(parent.unwrap().join().unwrap(), Err(JoinErrorKind::Expired));
        pool.wait_idle();
        assert_eq!((pool.stats().completed, pool.stats().expired), (1, 1));
    });
}

#[test]
fn a_resubmitted_task_keeps_its_deadline() {
    watchdog(|| {
        let ((crowded, _gate), other) = (full(1), Pool::new(1).unwrap());
        let ran = Counter::new();
        let refused = crowded.task().start_within(BRIEF).execute(ran.task());
        outlast_the_deadline();
        other
            .try_resubmit(refused.unwrap_err().into_task())
            .unwrap();
        other.wait_idle();
        assert_eq!((ran.get(), other.stats().expired), (0, 1));
    });
}

#[test]
fn a_stale_task_that_was_cancelled_ends_once_as_cancelled() {
    watchdog(|| {
        let (pool, gate) = blocked(1);
        let task = pool.task().start_within(BRIEF).submit(|| 7).unwrap();
        outlast_the_deadline();
        assert!(task.cancel());
        gate.open();
        pool.wait_idle();
        assert_eq!(outcome(task.join()), Err(JoinErrorKind::Cancelled));
        assert_eq!((pool.stats().cancelled, pool.stats().expired), (1, 0));
    });
}

on_every_runtime!(
    expiry_wakes_whoever_awaits_the_handle,
    time_spent_waiting_for_room_counts,
);

async fn expiry_wakes_whoever_awaits_the_handle() {
    let (pool, gate) = blocked(1);
    let task = pool.task().start_within(BRIEF).submit(|| 7).unwrap();
    outlast_the_deadline();
    let (result, ()) = zip(task, async { gate.open() }).await;
    assert_eq!(outcome(result), Err(JoinErrorKind::Expired));
}

async fn time_spent_waiting_for_room_counts() {
    let (pool, gate) = full(1);
    let waiter = begin(pool.task().start_within(BRIEF).submit_async(|| 7)).await;
    outlast_the_deadline();
    gate.open();
    let result = waiter.await.unwrap().await;
    assert_eq!(outcome(result), Err(JoinErrorKind::Expired));
}
