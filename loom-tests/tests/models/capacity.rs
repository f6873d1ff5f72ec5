//! The bound on waiting tasks: the gate, the doors, and eviction.

use millpond_loom::RejectedKind::{Full, ShutDown};
use millpond_loom::model::{Signal, check, rest, unexplored};
use millpond_loom::{JoinErrorKind, Pool, PoolHandle, Queue, RejectionPolicy};

use crate::support::*;

/// The smallest queue that opens its doors in a model. A door checks the total every second task.
const LARGE: usize = 16;

fn try_one(pool: &PoolHandle) -> bool {
    accepted_unless(Full, pool.try_execute(|| ()))
}

fn fill(pool: &PoolHandle) -> usize {
    std::iter::repeat_with(|| try_one(pool))
        .take(2 * LARGE)
        .take_while(|&ok| ok)
        .count()
}

fn bounded(capacity: usize) -> (Pool, Signal) {
    busy(threads(1, 1).queue(Queue::bounded(capacity)))
}

#[test]
fn two_submitters_and_one_place() {
    let reached = check(2, || {
        let (pool, release) = bounded(1);
        let other = meanwhile(&pool, try_one);
        let mine = try_one(&pool);
        release_and_finish(pool, &release);
        (mine, other.join().unwrap())
    });
    assert_reached(reached, [(true, false), (false, true)]);
}

#[test]
fn a_submit_against_a_take_never_shows_more_than_capacity() {
    let reached = check(2, || {
        let (pool, release) = bounded(1);
        unexplored(|| fill(&pool));
        release.give();
        let accepted = try_one(&pool);
        let stats = pool.stats();
        assert!(stats.queued <= 1 && stats.active <= 1, "{stats:?}");
        finish(pool);
        accepted
    });
    assert_reached(reached, [false, true]);
}

#[test]
fn stats_against_a_task_passing_through() {
    let reached = check(2, || {
        let pool = warm(threads(1, 1));
        meanwhile(&pool, try_one);
        let stats = pool.stats();
        assert!(
            stats.queued + stats.active <= 1 && stats.completed <= stats.accepted,
            "{stats:?}"
        );
        finish(pool);
        stats.completed
    });
    assert_reached(reached, [0, 1]);
}

#[test]
fn the_doors_closing_against_a_submit() {
    let reached = check(1, || {
        let (pool, release) = bounded(LARGE);
        unexplored(|| assert!(try_one(&pool)));
        let other = meanwhile(&pool, try_one);
        let mine = fill(&pool);
        rest();
        assert_eq!(pool.stats().queued, LARGE);
        release_and_finish(pool, &release);
        (mine, other.join().unwrap())
    });
    assert_reached(reached, [(LARGE - 2, true), (LARGE - 1, false)]);
}

#[test]
fn lowering_capacity_closes_the_doors_against_a_submit() {
    let reached = check(2, || {
        let (pool, release) = bounded(LARGE);
        let other = meanwhile(&pool, try_one);
        pool.update_limits(|limits| limits.queue_capacity = 1)
            .unwrap();
        let mine = try_one(&pool);
        release_and_finish(pool, &release);
        (mine, other.join().unwrap())
    });
    assert_reached(reached, [(true, false), (false, true)]);
}

#[test]
fn the_doors_closing_against_a_worker_that_has_an_allowance_left() {
    let reached = check(1, || {
        let (pool, answers) = (
            cold(threads(1, 1).queue(Queue::bounded(LARGE))),
            Log::default(),
        );
        let (go, blockers) = (Signal::default(), Blockers::default());
        let (going, answer, block) = (go.clone(), answers.clone(), blockers.task());
        let start = occupy_then(&pool, move |pool| {
            assert!(try_one(pool));
            going.wait();
            answer.push(try_one(pool));
            block();
        });
        unexplored(|| start.give());
        go.give();
        fill(&pool);
        rest();
        assert_eq!(pool.stats().queued, LARGE);
        blockers.assert_started(1);
        finish(pool);
        answers.take()
    });
    assert_reached(reached, [vec![false], vec![true]]);
}

#[test]
fn lowering_capacity_takes_back_an_allowance() {
    for capacity in [1, 2] {
        check(1, move || {
            let (pool, release) = bounded(LARGE);
            unexplored(|| assert!(try_one(&pool)));
            meanwhile(&pool, try_one);
            pool.update_limits(|limits| limits.queue_capacity = capacity)
                .unwrap();
            assert!(fill(&pool) < capacity);
            rest();
            assert!(pool.stats().queued <= 2);
            release_and_finish(pool, &release);
        });
    }
}

#[test]
fn raising_capacity_opens_the_doors_against_a_submit() {
    check(1, || {
        let (pool, release) = bounded(1);
        meanwhile(&pool, |pool| assert!(try_one(pool)));
        pool.update_limits(|limits| limits.queue_capacity = LARGE)
            .unwrap();
        rest();
        assert_eq!(unexplored(|| fill(&pool)), LARGE - 1);
        release_and_finish(pool, &release);
    });
}

fn evicting(queue: Queue) -> (Pool, Signal) {
    busy(
        threads(1, 1)
            .queue(queue)
            .rejection(RejectionPolicy::DiscardOldest),
    )
}

fn eviction_against_a_take(queue: fn(usize) -> Queue) {
    let reached = check(1, move || {
        let ((pool, release), ran) = (evicting(queue(1)), Log::default());
        // The highest priority keeps the walk over the lanes short.
        let submit = |name| {
            pool.task()
                .priority(u8::MAX)
                .submit(ran.task(name))
                .unwrap()
        };
        let old = unexplored(|| submit("old"));
        release.give();
        submit("new");
        rest();
        let evicted = pool.stats().evicted;
        finish(pool);
        (
            ran.take(),
            evicted,
            old.join()
                .is_err_and(|no| no.kind() == JoinErrorKind::Discarded),
        )
    });
    assert_reached(
        reached,
        [(vec!["old", "new"], 0, false), (vec!["new"], 1, true)],
    );
}

#[test]
fn discard_oldest_against_a_take() {
    eviction_against_a_take(Queue::bounded);
}

#[test]
fn discard_oldest_by_priority_against_a_take() {
    eviction_against_a_take(Queue::priority);
}

#[test]
fn two_evictions_each_take_one_victim() {
    let reached = check(2, || {
        let ((pool, release), ran) = (evicting(Queue::bounded(1)), Log::default());
        unexplored(|| pool.execute(ran.task("old")).unwrap());
        let task = ran.task("theirs");
        meanwhile(&pool, |pool| pool.execute(task).unwrap());
        pool.execute(ran.task("mine")).unwrap();
        rest();
        assert_eq!(pool.stats().evicted, 2);
        release_and_finish(pool, &release);
        ran.take()
    });
    assert_reached(reached, [vec!["mine"], vec!["theirs"]]);
}

#[test]
fn an_eviction_against_shutdown_now() {
    let reached = check(2, || {
        let ((pool, release), ran) = (evicting(Queue::bounded(1)), Log::default());
        unexplored(|| pool.execute(ran.task("old")).unwrap());
        let task = ran.task("new");
        let submitter = meanwhile(&pool, |pool| accepted_unless(ShutDown, pool.execute(task)));
        pool.shutdown_now().into_iter().for_each(|task| task.run());
        release_and_finish(pool, &release);
        (submitter.join().unwrap(), ran.take())
    });
    assert_reached(reached, [(true, vec!["new"]), (false, vec!["old"])]);
}

#[test]
fn stats_against_the_first_thread_starting() {
    let reached = check(1, || {
        let pool = cold(threads(1, 1));
        meanwhile(&pool, |pool| pool.prestart_core_threads().unwrap());
        let stats = pool.stats();
        assert_eq!((stats.active, stats.queued), (0, 0));
        finish(pool);
        stats.threads
    });
    assert_reached(reached, [0, 1]);
}

#[test]
fn whoever_sees_a_count_sees_what_came_before_it() {
    let reached = check(1, || {
        let (pool, before) = (cold(threads(1, 1)), Plain::default());
        pool.shutdown();
        let write = before.task();
        meanwhile(&pool, move |pool| {
            write();
            pool.execute(|| ()).unwrap_err();
        });
        let seen = (pool.stats().rejected == 1).then(|| before.get());
        finish(pool);
        seen
    });
    assert_reached(reached, [None, Some(1)]);
}
