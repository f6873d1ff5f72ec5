//! The pool's futures polled by hand, with wakers that count, call back or panic (T4, T6).

use std::pin::Pin;
use std::sync::Arc;
use std::task::{Context, Wake, Waker};

use futures_lite::future::block_on;
use millpond::{JoinSet, Pool, PoolHandle};

use crate::support::{Counter, Gate, OnDrop, watchdog};
use crate::{assert_has_all_its_room, blocked, full};

type Waiting<'a> = Pin<Box<dyn Future<Output = ()> + 'a>>;

/// Makes a future that has to wait until a full pool has drained and shut down, or less.
type Wait = fn(&PoolHandle) -> Waiting<'_>;

/// One of each kind of future that the pool wakes.
const WAITS: [Wait; 4] = [
    |pool| {
        let task = submit_past_the_end(pool);
        Box::pin(async { task.await.unwrap() })
    },
    |pool| {
        let mut set = JoinSet::from_iter([submit_past_the_end(pool)]);
        Box::pin(async move { set.join_next_async().await.unwrap().unwrap() })
    },
    |pool| Box::pin(async { drop(pool.execute_async(|| ()).await) }),
    |pool| Box::pin(pool.terminated()),
];

/// Adds a task to a full pool, which is then full again.
fn submit_past_the_end(pool: &PoolHandle) -> millpond::JoinHandle<()> {
    let raised = pool.update_limits(|limits| limits.queue_capacity += 1);
    raised.unwrap();
    pool.submit(|| ()).unwrap()
}

fn waker(on_wake: impl Fn() + Send + Sync + 'static) -> Waker {
    struct Callback<F>(F);
    impl<F: Fn()> Wake for Callback<F> {
        fn wake(self: Arc<Self>) {
            (self.0)();
        }
    }
    Waker::from(Arc::new(Callback(on_wake)))
}

#[track_caller]
fn poll_pending(future: &mut Waiting<'_>, waker: Waker) {
    let polled = future.as_mut().poll(&mut Context::from_waker(&waker));
    assert!(polled.is_pending());
}

fn drain_and_shut_down(pool: &Pool, gate: &Gate) {
    gate.open();
    pool.wait_idle();
    pool.shutdown();
    pool.wait_terminated();
}

/// Uses the calls that could need a lock of the pool's.
fn call_back(pool: &PoolHandle) {
    let _ = pool.update_limits(|limits| limits.keep_alive *= 2);
    let _ = block_on(futures_lite::future::poll_once(pool.execute_async(|| ())));
    let _ = block_on(futures_lite::future::poll_once(pool.terminated()));
    pool.stats();
}

/// Runs `test` with each kind of future, on a full pool of its own.
fn with_each_wait(test: fn(&Pool, &Gate, Wait)) {
    for wait in WAITS {
        watchdog(move || {
            let (pool, gate) = full(1);
            test(&pool, &gate, wait);
        });
    }
}

#[test]
fn the_latest_waker_is_the_one_woken() {
    with_each_wait(|pool, gate, wait| {
        let (stale, latest) = (Counter::new(), Counter::new());
        let mut future = wait(pool);
        poll_pending(&mut future, waker(stale.task()));
        poll_pending(&mut future, waker(latest.task()));
        drain_and_shut_down(pool, gate);
        latest.await_at_least(1);
        assert_eq!(stale.get(), 0);
        block_on(future);
    });
}

#[test]
fn a_waker_may_call_back_into_the_pool() {
    with_each_wait(|pool, gate, wait| {
        let (returned, handle) = (Counter::new(), pool.handle());
        let count = returned.task();
        let mut future = wait(pool);
        poll_pending(&mut future, waker(move || (call_back(&handle), count()).1));
        drain_and_shut_down(pool, gate);
        returned.await_at_least(1);
        block_on(future);
    });
}

#[test]
fn the_drop_of_a_waker_may_call_back_into_the_pool() {
    with_each_wait(|pool, gate, wait| {
        let dropped = Counter::new();
        let mut future = wait(pool);
        // The first waker is dropped by being replaced, the second with its future.
        for _ in 0..2 {
            let (handle, count) = (pool.handle(), dropped.task());
            let on_drop = OnDrop::new(move || (call_back(&handle), count()).1);
            let on_drop = std::sync::Mutex::new(on_drop);
            poll_pending(&mut future, waker(move || drop(on_drop.lock())));
        }
        drop(future);
        drain_and_shut_down(pool, gate);
        dropped.await_at_least(2);
    });
}

#[test]
fn a_panicking_waker_costs_no_task_and_no_other_waiter() {
    with_each_wait(|pool, gate, wait| {
        let woken = Counter::new();
        let (mut faulty, mut sound) = (wait(pool), wait(pool));
        poll_pending(&mut faulty, waker(|| panic!("planned")));
        poll_pending(&mut sound, waker(woken.task()));
        drain_and_shut_down(pool, gate);
        block_on(faulty);
        woken.await_at_least(1);
        block_on(sound);
        let stats = pool.stats();
        assert_eq!((stats.completed, stats.panicked), (stats.accepted, 0));
    });
}

#[test]
fn a_waiter_dropped_after_its_wake_up_passes_the_room_on() {
    watchdog(|| {
        let (pool, gate) = blocked(1);
        // The pool frees one place and no more, so there is no later wake-up to hide a lost one.
        let endless = Gate::new();
        pool.execute(endless.task()).unwrap();
        let (first_woken, second_woken) = (Counter::new(), Counter::new());
        let wait = || -> Waiting { Box::pin(async { pool.execute_async(|| ()).await.unwrap() }) };
        let (mut first, mut second) = (wait(), wait());
        poll_pending(&mut first, waker(first_woken.task()));
        poll_pending(&mut second, waker(second_woken.task()));

        gate.open();
        first_woken.await_at_least(1);
        drop(first);
        second_woken.await_at_least(1);
        block_on(second);
        endless.open();
        assert_has_all_its_room(&pool, 1);
    });
}
