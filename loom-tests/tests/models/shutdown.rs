//! Closing a pool: the phases of `ctl`, and ADMIT-CENSUS between a submitter and a closer.

use millpond_loom::RejectedKind::ShutDown;
use millpond_loom::model::{advance, block_on, check, rest, unexplored};
use millpond_loom::{Builder, Pool, PoolHandle, Queue, RunState};

use crate::support::*;

/// Races a submission with `close`, which gives the number of tasks that it took back.
fn submit_against(
    bound: usize,
    start: fn() -> Pool,
    close: fn(&PoolHandle) -> usize,
    outcomes: &[&'static str],
) {
    let reached = check(bound, move || {
        let (pool, ran, ran_by_the_end) = (start(), Plain::default(), Log::default());
        let task = ran.task();
        let submitter = meanwhile(&pool, |pool| accepted_unless(ShutDown, pool.execute(task)));
        let returned = close(&pool);
        if pool.state() == RunState::Terminated {
            ran_by_the_end.push(ran.get());
        }
        rest();
        assert_eq!(pool.state(), RunState::Terminated);
        assert!(ran_by_the_end.take().iter().all(|&runs| runs == ran.get()));
        finish(pool);
        match (submitter.join().unwrap(), ran.get(), returned) {
            (true, 1, 0) => "ran",
            (true, 0, 1) => "returned",
            (false, 0, 0) => "refused",
            other => panic!("(accepted, ran, returned) = {other:?}"),
        }
    });
    assert_reached(reached, outcomes.iter().copied());
}

fn no_worker() -> Pool {
    cold(threads(1, 1))
}

fn one_worker() -> Pool {
    warm(threads(1, 1))
}

fn shutdown(pool: &PoolHandle) -> usize {
    pool.shutdown();
    0
}

fn shutdown_now(pool: &PoolHandle) -> usize {
    pool.shutdown_now().len()
}

#[test]
fn submit_against_shutdown_with_no_worker() {
    submit_against(1, no_worker, shutdown, &["ran", "refused"]);
}

#[test]
fn submit_against_shutdown_with_a_worker() {
    submit_against(1, one_worker, shutdown, &["ran", "refused"]);
}

#[test]
fn submit_through_a_door_against_shutdown() {
    let start = || warm(threads(1, 1).queue(Queue::unbounded()));
    submit_against(1, start, shutdown, &["ran", "refused"]);
}

#[test]
fn submit_against_shutdown_now_with_no_worker() {
    submit_against(1, no_worker, shutdown_now, &["ran", "refused"]);
}

#[test]
fn submit_against_shutdown_now_with_a_worker() {
    submit_against(1, one_worker, shutdown_now, &["ran", "returned", "refused"]);
}

fn counting_ends(builder: Builder) -> (Builder, Plain) {
    let ends = Plain::default();
    (builder.on_terminated(ends.task()), ends)
}

#[test]
fn shutdown_against_shutdown_now_with_a_task_waiting() {
    let reached = check(1, || {
        let (builder, ends) = counting_ends(threads(1, 1));
        let ((pool, release), ran) = (busy(builder), Plain::default());
        unexplored(|| pool.execute(ran.task()).unwrap());
        let stopper = meanwhile(&pool, shutdown_now);
        release.give();
        pool.shutdown();
        finish(pool);
        assert_eq!(ends.get(), 1);
        (ran.get(), stopper.join().unwrap())
    });
    assert_reached(reached, [(1, 0), (0, 1)]);
}

#[test]
fn two_drains_return_each_task_once() {
    let reached = check(2, || {
        let (pool, release) = busy(threads(1, 1));
        unexplored(|| (0..2).for_each(|_| pool.execute(|| panic!("it ran")).unwrap()));
        let other = meanwhile(&pool, shutdown_now);
        let mine = shutdown_now(&pool);
        release_and_finish(pool, &release);
        (mine, other.join().unwrap())
    });
    assert_reached(reached, [(0, 2), (1, 1), (2, 0)]);
}

#[test]
fn states_only_advance_and_one_thread_tidies() {
    use RunState::*;
    let reached = check(2, || {
        let (builder, ends) = counting_ends(threads(1, 1));
        let pool = cold(builder);
        meanwhile(&pool, shutdown_now);
        let first = pool.state();
        pool.shutdown();
        let seen = [first, pool.state(), pool.state()].map(|state| state as usize);
        assert!(seen.is_sorted(), "{seen:?}");
        if seen[2] == Terminated as usize {
            assert_eq!(ends.get(), 1);
        }
        finish(pool);
        assert_eq!(ends.get(), 1);
        seen[0]
    });
    let states = [Running, Stop, Tidying, Terminated];
    assert_reached(reached, states.map(|state| state as usize));
}

#[test]
fn a_waiter_for_termination_against_the_end() {
    check(3, || {
        let (builder, ends) = counting_ends(threads(1, 1));
        let pool = cold(builder);
        meanwhile(&pool, shutdown);
        block_on(pool.terminated());
        assert_eq!(ends.get(), 1);
        finish(pool);
    });
}

#[test]
fn the_last_of_two_workers_tidies_after_both_stop_hooks() {
    check(1, || {
        let (stopped, ends) = (Log::default(), Plain::default());
        let (for_stop, end) = (stopped.clone(), ends.task());
        let builder = threads(2, 2).on_thread_stop(move || for_stop.push(Plain::default()));
        let pool = warm(builder.on_terminated(move || {
            let marks: Vec<_> = stopped.take().iter().map(Plain::get).collect();
            assert_eq!(marks, [0, 0]);
            end();
        }));
        pool.shutdown();
        finish(pool);
        assert_eq!(ends.get(), 1);
    });
}

#[test]
fn the_owners_drop_against_a_task_that_submits_a_child() {
    check(1, || {
        let (pool, ran) = (cold(threads(1, 1)), Plain::default());
        let child = ran.task();
        occupy_then(&pool, |pool| pool.execute(child).unwrap()).give();
        drop(pool);
        assert_eq!(ran.get(), 1);
    });
}

#[test]
fn the_owners_drop_against_a_child_that_starts_a_thread() {
    check(1, || {
        let (pool, ran) = (cold(threads(2, 2)), Plain::default());
        let child = ran.task();
        occupy_then(&pool, |pool| pool.execute(child).unwrap()).give();
        drop(pool);
        assert_eq!(ran.get(), 1);
    });
}

#[test]
fn the_owners_drop_against_a_start_hook_that_submits() {
    let reached = check(1, || {
        let (ran, accepted) = (Plain::default(), Log::default());
        let (handles, ran_by_the_end) = (Log::<PoolHandle>::default(), Log::default());
        let hook = (handles.clone(), ran.clone(), accepted.clone());
        let end = (ran.clone(), ran_by_the_end.clone());
        let builder = threads(1, 1).on_thread_start(move || {
            let answer = hook.0.take()[0].execute(hook.1.task());
            hook.2.push(accepted_unless(ShutDown, answer));
        });
        let pool = cold(builder.on_terminated(move || end.1.push(end.0.get())));
        handles.push(pool.handle());
        pool.prestart_core_threads().unwrap();
        drop(pool);
        assert_eq!(ran_by_the_end.take(), [ran.get()]);
        (accepted.take()[0], ran.get())
    });
    assert_reached(reached, [(true, 1), (false, 0)]);
}

#[test]
fn a_detached_pool_winds_down_by_itself() {
    check(1, || {
        let (builder, ends) = counting_ends(threads(1, 1));
        let (pool, ran) = (warm(builder).detach(), Plain::default());
        pool.execute(ran.task()).unwrap();
        drop(pool);
        rest();
        assert_eq!((ran.get(), ends.get()), (1, 1));
    });
}

#[test]
fn prestart_against_shutdown() {
    let reached = check(2, || {
        let events = Log::default();
        let for_stop = events.clone();
        let builder = threads(1, 1).on_terminated(events.task("terminated"));
        let pool = cold(builder.on_thread_stop(move || for_stop.push("stopped")));
        let starter = meanwhile(&pool, |pool| pool.prestart_core_threads().unwrap());
        pool.shutdown();
        finish(pool);
        (starter.join().unwrap(), events.take())
    });
    assert_reached(
        reached,
        [(0, vec!["terminated"]), (1, vec!["stopped", "terminated"])],
    );
}

#[test]
fn the_reporter_gives_a_last_report_and_is_joined() {
    check(2, || {
        let reports = Plain::default();
        let count = reports.task();
        drop(cold(threads(1, 1).report_every(KEEP_ALIVE, move |stats| {
            assert_eq!(stats.state, RunState::Terminated);
            count();
        })));
        assert_eq!(reports.get(), 1);
    });
}

#[test]
fn shutdown_against_the_last_worker_expiring() {
    check(1, || {
        let hooks = Plain::default();
        let builder = threads(1, 1)
            .core_timeout(true)
            .on_thread_stop(hooks.task());
        let stopped = hooks.clone();
        let pool = warm(builder.on_terminated(move || {
            assert_eq!(stopped.get(), 1);
            stopped.bump();
        }));
        advance(KEEP_ALIVE);
        meanwhile(&pool, shutdown);
        finish(pool);
        assert_eq!(hooks.get(), 2);
    });
}
