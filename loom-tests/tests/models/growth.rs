//! Threads starting, failing to start and retiring, against submissions that count on them.

use std::io;
use std::sync::atomic::AtomicUsize;
use std::sync::atomic::Ordering::Relaxed;

use millpond_loom::RejectedKind::{Full, SpawnFailed};
use millpond_loom::model::{advance, check, rest, thread, unexplored};
use millpond_loom::{Builder, Growth, Pool, Queue};

use crate::support::*;

/// Makes these attempts to start a thread fail, counting from zero.
pub fn failing(builder: Builder, failures: std::ops::Range<usize>) -> Builder {
    let attempts = AtomicUsize::new(0);
    builder.thread_factory(move |thread, run| {
        if failures.contains(&attempts.fetch_add(1, Relaxed)) {
            return Err(io::Error::other("no threads today"));
        }
        thread.spawn(run)
    })
}

#[test]
fn two_submitters_never_pass_core() {
    check(2, || {
        let (pool, ran) = (cold(threads(1, 2)), Plain::default());
        let task = ran.task();
        meanwhile(&pool, |pool| pool.execute(task).unwrap());
        pool.execute(ran.task()).unwrap();
        rest();
        assert_eq!((ran.get(), pool.stats().largest_threads), (2, 1));
        finish(pool);
    });
}

#[test]
fn two_submitters_never_pass_max() {
    let reached = check(2, || {
        let (pool, release) = busy(threads(1, 2).queue(Queue::handoff()));
        let blockers = Blockers::default();
        let task = blockers.task();
        let other = meanwhile(&pool, |pool| accepted_unless(Full, pool.execute(task)));
        let mine = accepted_unless(Full, pool.execute(blockers.task()));
        blockers.assert_started(1);
        assert_eq!(pool.stats().largest_threads, 2);
        release_and_finish(pool, &release);
        (mine, other.join().unwrap())
    });
    assert_reached(reached, [(true, false), (false, true)]);
}

#[test]
fn prestart_against_a_submit_never_passes_core() {
    let reached = check(2, || {
        let (pool, ran) = (cold(threads(1, 2)), Plain::default());
        let starter = meanwhile(&pool, |pool| pool.prestart_core_threads().unwrap());
        pool.execute(ran.task()).unwrap();
        rest();
        assert_eq!((ran.get(), pool.stats().largest_threads), (1, 1));
        finish(pool);
        starter.join().unwrap()
    });
    assert_reached(reached, [0, 1]);
}

/// Two tasks that block, and so need two threads, on a pool that may have two.
fn each_task_gets_a_thread(start: fn(Builder) -> Pool) {
    check(2, move || {
        let pool = start(threads(1, 2).growth(Growth::ThreadsFirst));
        let blockers = Blockers::default();
        let task = blockers.task();
        meanwhile(&pool, |pool| pool.execute(task).unwrap());
        pool.execute(blockers.task()).unwrap();
        blockers.assert_started(2);
        finish(pool);
    });
}

#[test]
fn an_idle_thread_is_not_counted_for_two_tasks() {
    each_task_gets_a_thread(warm);
}

#[test]
fn a_starting_thread_is_not_counted_for_two_tasks() {
    each_task_gets_a_thread(cold);
}

/// The only worker's keep-alive ends as a task comes.
fn time_out_against_a_submit(queue: fn() -> Queue) {
    let reached = check(2, move || {
        let starts = Log::default();
        let hook = starts.clone();
        let builder = threads(1, 1).core_timeout(true).queue(queue());
        let pool = warm(builder.on_thread_start(move || hook.push(())));
        let ran = Plain::default();
        advance(KEEP_ALIVE);
        pool.execute(ran.task()).unwrap();
        rest();
        assert_eq!(ran.get(), 1);
        finish(pool);
        starts.take().len()
    });
    assert_reached(reached, [1, 2]);
}

#[test]
fn the_last_worker_retiring_against_a_submit() {
    time_out_against_a_submit(|| Queue::bounded(1));
}

#[test]
fn the_last_worker_retiring_against_a_submit_through_a_door() {
    time_out_against_a_submit(Queue::unbounded);
}

#[test]
fn a_hand_off_against_a_time_out() {
    time_out_against_a_submit(Queue::handoff);
}

#[test]
fn a_task_handed_to_a_worker_that_nearly_retires_is_not_shown_as_queued() {
    check(2, || {
        let pool = warm(threads(1, 1).core_timeout(true).queue(Queue::handoff()));
        advance(KEEP_ALIVE);
        pool.execute(|| ()).unwrap();
        assert_eq!(pool.stats().queued, 0);
        finish(pool);
    });
}

#[test]
fn a_task_handed_to_a_worker_that_is_stopped_is_not_shown_as_queued() {
    check(1, || {
        let pool = warm(threads(1, 1).queue(Queue::handoff()));
        meanwhile(&pool, |pool| assert_eq!(pool.stats().queued, 0));
        pool.execute(|| ()).unwrap();
        pool.shutdown_now();
        finish(pool);
    });
}

/// Two sleeping workers, of which one is above core.
fn one_to_spare() -> Pool {
    let pool = warm(threads(2, 2));
    unexplored(|| {
        pool.update_limits(|limits| limits.core_threads = 1)
            .unwrap()
    });
    pool
}

#[test]
fn of_two_workers_retiring_at_core_one_stays() {
    check(2, || {
        let pool = one_to_spare();
        advance(KEEP_ALIVE);
        rest();
        assert_eq!(pool.stats().threads, 1);
        finish(pool);
    });
}

#[test]
fn a_retiring_worker_swallows_no_wake_up() {
    check(1, || {
        let (pool, ran) = (one_to_spare(), Plain::default());
        // Only the first slot, which is the first to be woken, is to time out.
        let (first, second) = (occupy(&pool), occupy(&pool));
        unexplored(|| first.give());
        unexplored(|| advance(KEEP_ALIVE / 2));
        unexplored(|| second.give());
        advance(KEEP_ALIVE / 2);
        pool.execute(ran.task()).unwrap();
        rest();
        assert_eq!(ran.get(), 1);
        finish(pool);
    });
}

#[test]
fn a_leaving_worker_waits_for_no_thread_that_is_slow_to_end() {
    check(2, || {
        let endings = Blockers::default();
        let for_factory = endings.clone();
        let builder = threads(2, 2).core_timeout(true);
        let pool = warm(builder.thread_factory(move |thread, run| {
            let linger = for_factory.task();
            thread.spawn(move || {
                run();
                linger();
            })
        }));
        advance(KEEP_ALIVE);
        endings.assert_started(2);
        finish(pool);
    });
}

#[test]
fn a_worker_that_sleeps_as_the_pool_grows_can_still_expire() {
    let reached = check(2, || {
        let (pool, release) = busy(threads(1, 2).queue(Queue::handoff()));
        let blockers = Blockers::default();
        release.give();
        pool.execute(blockers.task()).unwrap();
        rest();
        unexplored(|| advance(KEEP_ALIVE));
        let stats = pool.stats();
        assert_eq!(stats.threads, 1);
        blockers.assert_started(1);
        finish(pool);
        stats.largest_threads
    });
    assert_reached(reached, [1, 2]);
}

fn spawn_failure_against_a_second_submitter(failures: usize, outcomes: &[(bool, bool)]) {
    let reached = check(2, move || {
        let (pool, ran) = (cold(failing(threads(1, 1), 0..failures)), Plain::default());
        let task = ran.task();
        let other = meanwhile(&pool, |pool| {
            accepted_unless(SpawnFailed, pool.execute(task))
        });
        let mine = accepted_unless(SpawnFailed, pool.execute(ran.task()));
        finish(pool);
        let theirs = other.join().unwrap();
        assert_eq!(ran.get(), usize::from(mine) + usize::from(theirs));
        (mine, theirs)
    });
    assert_reached(reached, outcomes.iter().copied());
}

#[test]
fn one_spawn_failure_against_a_second_submitter() {
    spawn_failure_against_a_second_submitter(1, &[(true, true), (true, false), (false, true)]);
}

#[test]
fn nobody_is_accepted_while_no_thread_can_start() {
    spawn_failure_against_a_second_submitter(2, &[(false, false)]);
}

#[test]
fn a_spawn_failure_against_the_last_worker_retiring() {
    let reached = check(2, || {
        let pool = cold(failing(threads(2, 2).core_timeout(true), 1..9));
        let ran = Plain::default();
        unexplored(|| pool.execute(|| ()).unwrap());
        thread::spawn(|| advance(KEEP_ALIVE));
        let accepted = accepted_unless(SpawnFailed, pool.execute(ran.task()));
        finish(pool);
        (accepted, ran.get())
    });
    assert_reached(reached, [(true, 1), (false, 0)]);
}

#[test]
fn a_joined_task_has_freed_its_hand_off_thread() {
    check(1, || {
        let pool = warm(threads(1, 1).queue(Queue::handoff()));
        assert_eq!(pool.submit(|| 1).unwrap().join().unwrap(), 1);
        pool.execute(|| ()).unwrap();
        finish(pool);
    });
}
