//! User code shares each thread's park token with the pool.

use std::thread;
use std::time::{Duration, Instant};

use millpond::{Pool, RejectedKind, RejectionPolicy};

use crate::support::*;

/// A core thread sleeps without a time limit, and a surplus thread with one.
fn one_thread_pools() -> [Pool; 2] {
    [1, 0].map(|core| {
        elastic(core, 1)
            .keep_alive(Duration::from_secs(3600))
            .build()
            .unwrap()
    })
}

#[test]
fn a_task_that_unparks_its_own_thread_neither_retires_nor_stalls_it() {
    watchdog(|| {
        for pool in one_thread_pools() {
            let worker = on_worker(&pool, |_| thread::current());
            for _ in 0..200 {
                on_worker(&pool, |_| thread::current().unpark());
            }
            stays("the thread lives", || {
                worker.unpark();
                pool.stats().threads == 1
            });
            assert_eq!(on_worker(&pool, |_| thread::current().id()), worker.id());
        }
    });
}

#[test]
fn a_task_that_parks_swallows_no_wake_up() {
    watchdog(|| {
        for pool in one_thread_pools() {
            for _ in 0..200 {
                pool.execute(|| thread::park_timeout(Duration::from_micros(20)))
                    .unwrap();
                assert!(pool.submit(|| ()).unwrap().wait_timeout(PATIENCE));
            }
        }
    });
}

#[test]
fn a_parked_task_is_woken_by_its_own_unpark() {
    watchdog(|| {
        for pool in one_thread_pools() {
            let worker = on_worker(&pool, |_| thread::current());
            let (parked, released) = (Counter::new(), Counter::new());
            let (park, release) = (parked.task(), released.clone());
            let handle = pool.submit(move || {
                park();
                while release.get() == 0 {
                    thread::park();
                }
            });
            parked.await_at_least(1);
            released.bump();
            worker.unpark();
            assert!(handle.unwrap().wait_timeout(PATIENCE));
        }
    });
}

#[test]
fn stray_unparks_do_not_stretch_the_keep_alive() {
    watchdog(|| {
        let pool = elastic(0, 1)
            .keep_alive(Duration::from_millis(200))
            .build()
            .unwrap();
        let worker = on_worker(&pool, |_| thread::current());
        eventually("the thread retires", || {
            worker.unpark();
            pool.stats().threads == 0
        });
    });
}

#[test]
fn stray_unparks_do_not_cut_a_timed_wait_short() {
    watchdog(|| {
        let pool = bounded(1, 1, RejectionPolicy::BlockFor(GLANCE));
        let _gate = occupy(&pool, 1);
        let (queued, handle) = (pool.submit(|| ()).unwrap(), pool.handle());
        let waiter = thread::spawn(move || {
            let start = Instant::now();
            assert!(!queued.wait_timeout(GLANCE));
            assert!(!handle.wait_terminated_timeout(GLANCE));
            assert_eq!(
                handle.execute(|| ()).unwrap_err().kind(),
                RejectedKind::Full
            );
            start.elapsed()
        });
        eventually("the waits end", || {
            waiter.thread().unpark();
            waiter.is_finished()
        });
        assert!(waiter.join().unwrap() >= 3 * GLANCE);
    });
}
