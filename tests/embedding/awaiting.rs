//! Awaiting results and termination.

use std::thread;

use futures_lite::future::{block_on, poll_once, zip};
use millpond::{JoinErrorKind, Pool, RejectionPolicy, RunState};

use crate::runtimes::begin;
use crate::support::{Counter, occupy, watchdog};
use crate::{blocked, outcome, single};

on_every_runtime!(
    awaited_handles_give_their_results,
    awaiting_leaves_the_executor_free,
    an_awaited_handle_gives_the_panic,
    an_awaited_handle_resolves_when_its_task_is_evicted_or_returned,
    a_task_is_counted_and_its_thread_free_once_its_handle_is_ready,
    a_polled_handle_can_be_dropped_or_joined,
    terminated_wakes_every_waiter_after_the_last_task,
);

async fn awaited_handles_give_their_results() {
    let pool = Pool::new(2).unwrap();
    let handles: Vec<_> = (0..500).map(|n| pool.submit(move || n * n)).collect();
    for (n, handle) in handles.into_iter().enumerate() {
        assert_eq!(handle.unwrap().await.unwrap(), n * n);
    }
}

async fn awaiting_leaves_the_executor_free() {
    let (pool, gate) = blocked(1);
    let task = pool.submit(|| 7).unwrap();
    let (result, ()) = zip(task, async { gate.open() }).await;
    assert_eq!(result.unwrap(), 7);
}

async fn an_awaited_handle_gives_the_panic() {
    let pool = Pool::new(1).unwrap();
    let error = pool
        .submit(|| panic!("planned"))
        .unwrap()
        .await
        .unwrap_err();
    assert_eq!(error.kind(), JoinErrorKind::Panicked);
    assert_eq!(error.into_panic().unwrap().downcast_ref(), Some(&"planned"));
}

async fn an_awaited_handle_resolves_when_its_task_is_evicted_or_returned() {
    let pool = single(1).rejection(RejectionPolicy::DiscardOldest);
    let pool = pool.build().unwrap();
    let _gate = occupy(&pool, 1);

    let oldest = pool.submit(|| 1).unwrap();
    let (evicted, newest) = zip(oldest, async { pool.submit(|| 2) }).await;
    assert_eq!(outcome(evicted), Err(JoinErrorKind::Discarded));

    let (returned, tasks) = zip(newest.unwrap(), async { pool.shutdown_now() }).await;
    assert_eq!(outcome(returned), Err(JoinErrorKind::ShutDown));
    assert_eq!(tasks.len(), 1);
}

async fn a_task_is_counted_and_its_thread_free_once_its_handle_is_ready() {
    let pool = single(0).build().unwrap();
    for round in 1..=200 {
        pool.submit(|| ()).unwrap().await.unwrap();
        assert_eq!(pool.stats().completed, round);
    }
}

async fn a_polled_handle_can_be_dropped_or_joined() {
    let (pool, gate) = blocked(2);
    let results_dropped = Counter::new();
    let result = results_dropped.on_drop();
    drop(begin(pool.submit(move || result).unwrap()).await);
    let mut joined = pool.submit(|| 7).unwrap();
    assert!(poll_once(&mut joined).await.is_none());
    gate.open();
    assert_eq!(joined.join().unwrap(), 7);
    pool.wait_idle();
    assert_eq!((pool.stats().completed, results_dropped.get()), (3, 1));
}

async fn terminated_wakes_every_waiter_after_the_last_task() {
    let hook = Counter::new();
    let pool = single(1).on_terminated(hook.task()).build().unwrap();
    let gate = occupy(&pool, 1);
    let early = begin(pool.terminated()).await;
    drop(begin(pool.terminated()).await);
    pool.shutdown();
    let late = begin(pool.terminated()).await;

    zip(zip(early, late), async { gate.open() }).await;
    assert_eq!((pool.state(), hook.get()), (RunState::Terminated, 1));
    assert_eq!(poll_once(pool.terminated()).await, Some(()));
}

#[test]
fn awaiting_on_a_worker_never_runs_the_task_there() {
    watchdog(|| {
        let pool = Pool::new(2).unwrap();
        let (gate, handle) = (occupy(&pool, 1), pool.handle());
        let parent = pool.submit(move || {
            let child = handle.submit(|| thread::current().id()).unwrap();
            let (child, ()) = block_on(zip(child, async { gate.open() }));
            (thread::current().id(), child.unwrap())
        });
        let (parent, child) = parent.unwrap().join().unwrap();
        assert_ne!(parent, child);
    });
}
