//! A scope's end against its runners: ADD-LOOK, and the count of runners.

use millpond_loom::model::{Signal, check, thread};

use crate::support::*;

#[test]
fn a_scopes_end_against_its_last_task() {
    let reached = check(2, || {
        let (pool, ran, runners) = (warm(threads(1, 1)), Plain::default(), Log::default());
        let owner = loom::thread::current().id();
        pool.scope(|scope| {
            scope.execute(|| {
                ran.bump();
                runners.push(loom::thread::current().id() == owner);
            });
        });
        assert_eq!(ran.get(), 1);
        finish(pool);
        runners.take()
    });
    assert_reached(reached, [vec![false], vec![true]]);
}

/// Adds a task and waits until a worker is in it.
fn on_a_worker<'scope>(
    scope: &'scope millpond_loom::Scope<'scope, '_>,
    then: impl FnOnce() + Send + 'scope,
) {
    let go = Signal::default();
    let wait = go.clone();
    millpond_loom::model::unexplored(|| {
        scope.execute(move || {
            wait.wait();
            then();
        });
    });
    go.give();
}

#[test]
fn a_scopes_end_against_a_task_that_adds_another() {
    check(2, || {
        let (pool, ran) = (warm(threads(1, 1)), Plain::default());
        pool.scope(|scope| on_a_worker(scope, || scope.execute(|| ran.bump())));
        assert_eq!(ran.get(), 1);
        finish(pool);
    });
}

#[test]
fn the_owner_going_to_sleep_against_a_task_added_by_a_blocked_runner() {
    check(2, || {
        let (pool, done) = (warm(threads(1, 1)), Signal::default());
        pool.scope(|scope| {
            on_a_worker(scope, || {
                scope.execute(|| done.give());
                done.wait();
            });
        });
        finish(pool);
    });
}

#[test]
fn a_task_added_against_a_runner_leaving_gets_a_worker() {
    check(2, || {
        let (pool, done) = (warm(threads(1, 1)), Signal::default());
        pool.scope(|scope| {
            on_a_worker(scope, || ());
            scope.execute(|| done.give());
            // With the pool free, the task must not have to wait for the body.
            done.wait();
        });
        finish(pool);
    });
}

#[test]
fn a_runner_blocked_in_its_batch_strands_nothing() {
    check(1, || {
        let (pool, done) = (warm(threads(1, 1)), Signal::default());
        pool.scope(|scope| {
            on_a_worker(scope, || {
                scope.execute(|| done.wait());
                scope.execute(|| done.give());
            });
        });
        finish(pool);
    });
}

#[test]
fn a_scope_against_shutdown_now() {
    check(2, || {
        let ((pool, release), ran) = (busy(threads(1, 1)), Plain::default());
        let handle = pool.handle();
        thread::spawn(move || assert!(handle.shutdown_now().is_empty()));
        pool.scope(|scope| scope.execute(|| ran.bump()));
        assert_eq!(ran.get(), 1);
        release_and_finish(pool, &release);
    });
}

#[test]
fn a_helper_that_starts_asks_for_the_next() {
    check(1, || {
        let (pool, blockers) = (warm(threads(2, 2)), Blockers::default());
        pool.scope(|scope| {
            scope.execute(blockers.task());
            scope.execute(blockers.task());
            blockers.assert_started(2);
        });
        finish(pool);
    });
}
