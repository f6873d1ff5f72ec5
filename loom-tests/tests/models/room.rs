//! Submitters that wait for room: PROGRESS-CENSUS over the line of waiters.

use std::sync::Arc;

use millpond_loom::RejectedKind::{Full, ShutDown, SpawnFailed};
use millpond_loom::model::{Signal, advance, block_on, check, rest, thread, unexplored};
use millpond_loom::{Pool, PoolHandle, Queue, RejectionPolicy};

use crate::growth::failing;
use crate::support::*;

/// A full pool. After the signal its worker takes one task and blocks in it, so no task ends later.
fn full(policy: RejectionPolicy) -> (Pool, Signal, Blockers) {
    let (pool, release) = busy(threads(1, 1).queue(Queue::bounded(1)).rejection(policy));
    let blockers = Blockers::default();
    unexplored(|| pool.execute(blockers.task()).unwrap());
    (pool, release, blockers)
}

#[test]
fn a_blocked_submitter_against_a_take() {
    check(2, || {
        let ((pool, release, blockers), ran) = (full(RejectionPolicy::Block), Plain::default());
        release.give();
        pool.execute(ran.task()).unwrap();
        blockers.assert_started(1);
        finish(pool);
        assert_eq!(ran.get(), 1);
    });
}

#[test]
fn a_blocked_submitter_against_an_inline_join() {
    check(2, || {
        let builder = threads(1, 1).queue(Queue::bounded(1));
        let pool = cold(builder.rejection(RejectionPolicy::Block));
        let (blockers, awaited) = (Blockers::default(), Log::default());
        let for_joiner = awaited.clone();
        let release = occupy_then(&pool, move |_| {
            millpond_loom::JoinHandle::join(for_joiner.take().remove(0)).unwrap()
        });
        unexplored(|| awaited.push(pool.submit(blockers.task()).unwrap()));
        release.give();
        pool.execute(|| ()).unwrap();
        blockers.assert_started(1);
        finish(pool);
    });
}

#[test]
fn a_blocked_hand_off_against_a_task_ending() {
    check(2, || {
        let builder = threads(1, 1).queue(Queue::handoff());
        let (pool, release) = busy(builder.rejection(RejectionPolicy::Block));
        let ran = Plain::default();
        release.give();
        pool.execute(ran.task()).unwrap();
        finish(pool);
        assert_eq!(ran.get(), 1);
    });
}

fn a_blocked_submitter_against(call: fn(&PoolHandle), is_accepted: bool) {
    check(2, move || {
        let (pool, release) = busy(threads(1, 1).queue(Queue::bounded(1)));
        unexplored(|| pool.execute(|| ()).unwrap());
        meanwhile(&pool, call);
        let answer = block_on(pool.execute_async(|| ()));
        assert_eq!(accepted_unless(ShutDown, answer), is_accepted);
        release_and_finish(pool, &release);
    });
}

#[test]
fn a_blocked_submitter_against_shutdown() {
    a_blocked_submitter_against(PoolHandle::shutdown, false);
}

#[test]
fn a_blocked_submitter_against_shutdown_now() {
    a_blocked_submitter_against(|pool| assert_eq!(pool.shutdown_now().len(), 1), false);
}

#[test]
fn a_blocked_submitter_against_raised_capacity() {
    let raise = |pool: &PoolHandle| {
        pool.update_limits(|limits| limits.queue_capacity = 2)
            .unwrap()
    };
    a_blocked_submitter_against(raise, true);
}

#[test]
fn a_submitters_time_out_against_a_take() {
    let reached = check(2, || {
        let (pool, release, blockers) = full(RejectionPolicy::BlockFor(KEEP_ALIVE));
        let (ran, answers) = (Plain::default(), Log::default());
        let (task, answer) = (ran.task(), answers.clone());
        let submit =
            move |pool: &PoolHandle| answer.push(accepted_unless(Full, pool.execute(task)));
        unexplored(|| meanwhile(&pool, submit));
        release.give();
        advance(KEEP_ALIVE);
        blockers.assert_started(1);
        finish(pool);
        (answers.take(), ran.get())
    });
    assert_reached(reached, [(vec![true], 1), (vec![false], 0)]);
}

#[test]
fn a_dropped_async_waiter_against_freed_room() {
    let reached = check(2, || {
        let ((pool, release, blockers), ran) = (full(RejectionPolicy::Abort), Log::default());
        let [first_wakes, second_wakes] = [(); 2].map(|()| Arc::<Wakes>::default());
        let mut first = Box::pin(pool.execute_async(ran.task("first")));
        let mut second = Box::pin(pool.execute_async(ran.task("second")));
        unexplored(|| {
            assert!(first_wakes.poll(&mut first).is_pending());
            assert!(second_wakes.poll(&mut second).is_pending());
        });
        release.give();
        drop(first);
        rest();
        assert_eq!(second_wakes.count(), 1);
        unexplored(|| assert!(second_wakes.poll(&mut second).is_ready()));
        drop(second);
        blockers.assert_started(1);
        finish(pool);
        assert_eq!(ran.take(), ["second"]);
        first_wakes.count()
    });
    assert_reached(reached, [0, 1]);
}

#[test]
fn a_newcomer_leaves_freed_room_to_the_waiter() {
    check(2, || {
        let ((pool, release, blockers), ran) = (full(RejectionPolicy::Block), Log::default());
        let task = ran.task("waiter");
        unexplored(|| meanwhile(&pool, |pool| pool.execute(task).unwrap()));
        release.give();
        let mut newcomer = Box::pin(pool.execute_async(ran.task("newcomer")));
        assert!(Arc::<Wakes>::default().poll(&mut newcomer).is_pending());
        rest();
        unexplored(|| drop(newcomer));
        blockers.assert_started(1);
        finish(pool);
        assert_eq!(ran.take(), ["waiter"]);
    });
}

#[test]
fn a_waiter_against_the_last_worker_leaving_while_threads_fail_to_start() {
    let reached = check(2, || {
        let builder = threads(0, 2).queue(Queue::handoff());
        let (pool, release) = busy(failing(builder, 1..9).keep_alive(Default::default()));
        let ran = Plain::default();
        thread::spawn(move || release.give());
        let accepted = accepted_unless(SpawnFailed, block_on(pool.execute_async(ran.task())));
        finish(pool);
        (accepted, ran.get())
    });
    assert_reached(reached, [(true, 1), (false, 0)]);
}
