//! `update_limits` against submissions, workers and itself.

use millpond_loom::model::{Signal, check, rest, unexplored};
use millpond_loom::{Builder, Growth, Limits, PoolHandle, Queue};

use crate::support::*;

fn set(pool: &PoolHandle, change: fn(&mut Limits)) {
    pool.update_limits(change).unwrap();
}

/// The only worker is blocked, so the task needs the thread that `raise` allows.
fn raising_against_a_submit(builder: fn() -> Builder, raise: fn(&mut Limits)) {
    check(1, move || {
        let ((pool, release), ran) = (busy(builder()), Plain::default());
        meanwhile(&pool, move |pool| set(pool, raise));
        pool.execute(ran.task()).unwrap();
        rest();
        assert_eq!(ran.get(), 1);
        release_and_finish(pool, &release);
    });
}

#[test]
fn raising_core_against_a_submit() {
    raising_against_a_submit(|| threads(1, 2), |limits| limits.core_threads = 2);
}

#[test]
fn raising_max_against_a_submit() {
    let builder = || threads(1, 1).growth(Growth::ThreadsFirst);
    raising_against_a_submit(builder, |limits| limits.max_threads = 2);
}

struct WaitOnDrop(Signal);

impl Drop for WaitOnDrop {
    fn drop(&mut self) {
        self.0.wait();
    }
}

#[test]
fn a_hand_off_that_always_has_a_free_thread_refuses_nothing_as_it_grows() {
    check(1, || {
        let (pool, blockers) = (
            cold(threads(1, 1).queue(Queue::handoff())),
            Blockers::default(),
        );
        // A worker counts as free while it drops an unwanted result. Held there, it adds no search
        // of its own to the race, which would make the model a hundred times as large.
        let release = Signal::default();
        let result = WaitOnDrop(release.clone());
        unexplored(|| drop(pool.submit(|| result).unwrap()));
        let task = blockers.task();
        meanwhile(&pool, |pool| {
            set(pool, |limits| {
                (limits.core_threads, limits.max_threads) = (2, 2)
            });
            pool.try_execute(task).unwrap();
        });
        pool.try_execute(blockers.task()).unwrap();
        rest();
        unexplored(|| release.give());
        blockers.assert_started(2);
        finish(pool);
    });
}

fn down_to_one(limits: &mut Limits) {
    (limits.core_threads, limits.max_threads) = (1, 1);
}

#[test]
fn lowering_max_against_a_submit() {
    check(1, || {
        let (pool, ran) = (warm(threads(2, 2)), Plain::default());
        set(&pool, down_to_one);
        pool.execute(ran.task()).unwrap();
        rest();
        assert_eq!((ran.get(), pool.stats().threads), (1, 1));
        finish(pool);
    });
}

#[test]
fn lowering_max_against_a_thread_starting() {
    let reached = check(1, || {
        let ((pool, release), ran) = (busy(threads(2, 2)), Plain::default());
        meanwhile(&pool, |pool| set(pool, down_to_one));
        pool.execute(ran.task()).unwrap();
        rest();
        let stats = pool.stats();
        assert_eq!(stats.threads, 1);
        release_and_finish(pool, &release);
        assert_eq!(ran.get(), 1);
        stats.largest_threads
    });
    assert_reached(reached, [1, 2]);
}

#[test]
fn raising_max_against_a_surplus_worker_leaving() {
    let reached = check(2, || {
        let (pool, release) = busy(threads(2, 2));
        let surplus = occupy(&pool);
        unexplored(|| set(&pool, down_to_one));
        surplus.give();
        set(&pool, |limits| limits.max_threads = 2);
        rest();
        let left = pool.stats().threads;
        release_and_finish(pool, &release);
        left
    });
    assert_reached(reached, [1, 2]);
}

#[test]
fn two_updates_both_apply() {
    check(2, || {
        let pool = cold(threads(1, 1));
        let other = meanwhile(&pool, |pool| set(pool, |limits| limits.max_threads += 1));
        set(&pool, |limits| limits.max_threads += 2);
        other.join().unwrap();
        assert_eq!(pool.limits().max_threads, 4);
        finish(pool);
    });
}
