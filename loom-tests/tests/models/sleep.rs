//! No task waits while a worker sleeps: ADMIT-CENSUS over the idle word. And `wait_idle`.

use millpond_loom::Queue;
use millpond_loom::model::{check, rest, unexplored};

use crate::support::*;

fn submit_against_a_worker_going_to_sleep(queue: fn() -> Queue) {
    check(2, move || {
        let ((pool, release), ran) = (busy(threads(1, 1).queue(queue())), Plain::default());
        release.give();
        ran.bump();
        pool.execute(ran.task()).unwrap();
        finish(pool);
        assert_eq!(ran.get(), 2);
    });
}

#[test]
fn a_submit_at_the_gate_against_a_worker_going_to_sleep() {
    submit_against_a_worker_going_to_sleep(|| Queue::bounded(1));
}

#[test]
fn a_submit_through_a_door_against_a_worker_going_to_sleep() {
    submit_against_a_worker_going_to_sleep(Queue::unbounded);
}

#[test]
fn a_submit_against_two_workers_going_to_sleep() {
    check(1, || {
        let ((pool, first), ran) = (busy(threads(2, 2)), Plain::default());
        let second = occupy(&pool);
        first.give();
        second.give();
        pool.execute(ran.task()).unwrap();
        finish(pool);
        assert_eq!(ran.get(), 1);
    });
}

#[test]
fn a_submit_against_a_new_workers_first_sleep() {
    check(2, || {
        let (pool, ran) = (cold(threads(1, 1)), Plain::default());
        meanwhile(&pool, |pool| pool.prestart_core_threads().unwrap());
        pool.execute(ran.task()).unwrap();
        finish(pool);
        assert_eq!(ran.get(), 1);
    });
}

#[test]
fn a_searcher_hands_on_the_wake_up() {
    check(2, || {
        let (pool, blockers) = (warm(threads(2, 2)), Blockers::default());
        pool.execute(blockers.task()).unwrap();
        pool.execute(blockers.task()).unwrap();
        blockers.assert_started(2);
        finish(pool);
    });
}

#[test]
fn a_local_push_and_then_its_worker_blocks() {
    check(2, || {
        let pool = cold(threads(2, 2).queue(Queue::unbounded()));
        let blockers = Blockers::default();
        let (child, block) = (blockers.task(), blockers.task());
        let parent = occupy_then(&pool, |pool| {
            pool.execute(child).unwrap();
            block();
        });
        occupy(&pool).give();
        parent.give();
        blockers.assert_started(2);
        assert_eq!(pool.stats().steals, 1);
        finish(pool);
    });
}

/// Queues three tasks. The first proves short, so a worker takes the other two as a batch.
fn queue_a_batch(pool: &millpond_loom::PoolHandle, blockers: &Blockers) {
    unexplored(|| {
        pool.execute(|| ()).unwrap();
        pool.execute(blockers.task()).unwrap();
        pool.execute(blockers.task()).unwrap();
    });
}

#[test]
fn a_batch_and_then_its_worker_blocks() {
    let reached = check(1, || {
        let ((pool, first), blockers) = (busy(threads(2, 2)), Blockers::default());
        let second = occupy(&pool);
        queue_a_batch(&pool, &blockers);
        first.give();
        second.give();
        blockers.assert_started(2);
        let steals = pool.stats().steals;
        finish(pool);
        steals
    });
    assert_reached(reached, [0, 1]);
}

#[test]
fn a_batch_in_transit_against_shutdown_now() {
    let reached = check(1, || {
        let ((pool, release), blockers) = (busy(threads(1, 2)), Blockers::default());
        queue_a_batch(&pool, &blockers);
        release.give();
        let returned = pool.shutdown_now().len();
        rest();
        let started = pool.stats().active;
        blockers.assert_started(started);
        assert_eq!(pool.stats().completed as usize + returned, 4);
        finish(pool);
        returned
    });
    assert_reached(reached, [1, 2, 3]);
}

#[test]
fn wait_idle_against_the_last_task() {
    check(2, || {
        let (pool, ran) = (cold(threads(1, 1)), Plain::default());
        let task = ran.task();
        occupy_then(&pool, move |_| task()).give();
        pool.wait_idle();
        assert_eq!(ran.get(), 1);
        finish(pool);
    });
}

#[test]
fn wait_idle_against_a_task_that_submits_a_child() {
    check(1, || {
        let (pool, ran) = (
            warm(threads(2, 2).queue(Queue::unbounded())),
            Plain::default(),
        );
        let child = ran.task();
        occupy_then(&pool, |pool| pool.execute(child).unwrap()).give();
        pool.wait_idle();
        assert_eq!(ran.get(), 1);
        finish(pool);
    });
}

#[test]
fn wait_idle_against_a_cancelled_task() {
    check(2, || {
        let (pool, release) = busy(threads(1, 1));
        unexplored(|| assert!(pool.submit(|| ()).unwrap().cancel()));
        release.give();
        pool.wait_idle();
        assert_eq!(pool.stats().cancelled, 1);
        finish(pool);
    });
}
