//! `JoinSet`: many handles, with results in the order of completion.

use std::iter;
use std::time::Duration;

use futures_lite::future::zip;
use millpond::{JoinErrorKind, JoinSet, Pool, PoolHandle, is_cancelled};

use crate::runtimes::begin;
use crate::support::{Counter, Gate, comes_true, eventually, occupy, watchdog};
use crate::{assert_has_all_its_room, blocked, outcome, single};

/// Submits tasks that return `0..count`.
fn numbers(pool: &PoolHandle, count: usize) -> JoinSet<usize> {
    let submit = |n| pool.submit(move || n).unwrap();
    (0..count).map(submit).collect()
}

/// Submits tasks that each return their index once their own gate opens.
fn gated<const N: usize>(pool: &PoolHandle) -> (JoinSet<usize>, [Gate; N]) {
    let (mut set, gates) = (JoinSet::new(), [(); N].map(|()| Gate::new()));
    for (index, gate) in gates.iter().enumerate() {
        let pass = gate.task();
        set.push(pool.submit(move || (pass(), index).1).unwrap());
    }
    (set, gates)
}

fn drain<T>(set: &mut JoinSet<T>) -> Vec<Result<T, JoinErrorKind>> {
    iter::from_fn(|| set.join_next()).map(outcome).collect()
}

#[track_caller]
fn assert_each_number_once(results: Vec<Result<usize, JoinErrorKind>>, count: usize) {
    let mut numbers: Vec<_> = results.into_iter().map(Result::unwrap).collect();
    numbers.sort_unstable();
    assert!(numbers.into_iter().eq(0..count));
}

#[test]
fn a_set_counts_the_results_not_yet_taken_and_can_be_refilled() {
    watchdog(|| {
        let (pool, mut set) = (Pool::new(1).unwrap(), JoinSet::default());
        for _ in 0..2 {
            assert!(set.is_empty() && set.join_next().is_none());
            set.extend([1, 2].map(|n| pool.submit(move || n).unwrap()));
            pool.wait_idle();
            assert_eq!((set.len(), set.is_empty()), (2, false));
            assert_eq!(set.join_next().map(outcome), Some(Ok(1)));
            assert_eq!(set.len(), 1);
            assert_eq!(drain(&mut set), [Ok(2)]);
        }
    });
}

#[test]
fn a_result_comes_as_soon_as_its_task_ends() {
    watchdog(|| {
        let pool = Pool::new(4).unwrap();
        let (mut set, gates) = gated::<4>(&pool);
        for index in [2, 0, 3, 1] {
            gates[index].open();
            assert_eq!(set.join_next().map(outcome), Some(Ok(index)));
        }
    });
}

#[test]
fn results_that_are_taken_late_keep_the_order_of_completion() {
    watchdog(|| {
        let pool = Pool::builder()
            .threads(1)
            .queue(millpond::Queue::priority(8));
        let pool = pool.build().unwrap();
        let gate = occupy(&pool, 1);
        let submit = |rank| pool.task().priority(rank).submit(move || rank).unwrap();
        let mut set = JoinSet::from_iter([2, 4, 1, 3].map(submit));
        gate.open();
        drop(pool);
        assert_eq!(drain(&mut set), [4, 3, 2, 1].map(Ok));
    });
}

#[test]
fn every_kind_of_ending_is_a_result() {
    watchdog(|| {
        let (pool, gate) = blocked(8);
        let (stopped, _held) = blocked(1);
        let cancelled = pool.submit(|| 0).unwrap();
        assert!(cancelled.cancel());
        let mut set = JoinSet::from_iter([
            cancelled,
            stopped.submit(|| 0).unwrap(),
            pool.submit(|| panic!("planned")).unwrap(),
            pool.task()
                .start_within(Duration::ZERO)
                .submit(|| 0)
                .unwrap(),
            pool.submit(|| 7).unwrap(),
        ]);
        stopped.shutdown_now();
        gate.open();
        use JoinErrorKind::{Cancelled, Expired, Panicked, ShutDown};
        let expected = [
            Err(Cancelled),
            Err(ShutDown),
            Err(Panicked),
            Err(Expired),
            Ok(7),
        ];
        assert_eq!(drain(&mut set), expected);
    });
}

#[test]
fn cancel_all_cancels_the_waiting_asks_the_running_and_keeps_the_finished() {
    watchdog(|| {
        let pool = Pool::new(1).unwrap();
        let mut set = numbers(&pool, 1);
        let started = Counter::new();
        let start = started.task();
        let running = move || (start(), usize::from(comes_true(is_cancelled))).1;
        set.push(pool.submit(running).unwrap());
        started.await_at_least(1);
        set.extend([2, 3].map(|n| pool.submit(move || n).unwrap()));
        set.cancel_all();

        // The running task may end and free the thread before the rest is cancelled.
        let results = drain(&mut set);
        assert_eq!((results.len(), results[0]), (4, Ok(0)));
        assert!(results.contains(&Ok(1)));

        let _gate = occupy(&pool, 1);
        let mut waiting = numbers(&pool, 3);
        waiting.cancel_all();
        assert_eq!(drain(&mut waiting), [Err(JoinErrorKind::Cancelled); 3]);
    });
}

#[test]
fn dropping_a_set_is_dropping_its_handles() {
    watchdog(|| {
        let (pool, gate) = blocked(2);
        let (ran, dropped) = (Counter::new(), Counter::new());
        let work = || {
            let (run, result) = (ran.task(), dropped.on_drop());
            pool.submit(move || (run(), result).1).unwrap()
        };
        drop(JoinSet::from_iter([work(), work().cancel_on_drop()]));
        gate.open();
        drop(pool);
        assert_eq!((ran.get(), dropped.get()), (1, 2));
    });
}

// A scan of the set for each result would take 5 billion steps and outlast the watchdog.
const MANY: usize = 100_000;

#[test]
fn a_hundred_thousand_handles_each_give_one_result() {
    watchdog(|| {
        let pool = Pool::new(2).unwrap();
        assert_each_number_once(drain(&mut numbers(&pool, MANY)), MANY);
    });
}

#[test]
fn the_pools_only_worker_can_drain_a_hundred_thousand_handles() {
    watchdog(|| {
        let pool = Pool::new(1).unwrap();
        let handle = pool.handle();
        let results = pool.submit(move || drain(&mut numbers(&handle, MANY)));
        assert_each_number_once(results.unwrap().join().unwrap(), MANY);
    });
}

#[test]
fn nested_sets_do_not_starve() {
    fn leaves(pool: &PoolHandle, depth: u32) -> usize {
        if depth == 0 {
            return 1;
        }
        let branch = |_| {
            let handle = pool.clone();
            pool.submit(move || leaves(&handle, depth - 1)).unwrap()
        };
        let results = drain(&mut (0..3).map(branch).collect());
        results.into_iter().map(Result::unwrap).sum()
    }
    for threads in [1, 3] {
        watchdog(move || assert_eq!(leaves(&Pool::new(threads).unwrap(), 6), 729));
    }
}

#[test]
fn a_worker_runs_only_the_tasks_of_the_set_and_frees_their_room() {
    watchdog(|| {
        let pool = single(4).build().unwrap();
        let (handle, stranger) = (pool.handle(), Counter::new());
        let parent = pool.submit(move || {
            handle.execute(stranger.task()).unwrap();
            for _ in 0..5 {
                assert_each_number_once(drain(&mut numbers(&handle, 3)), 3);
            }
            stranger.get()
        });
        assert_eq!(parent.unwrap().join().unwrap(), 0);
        assert_has_all_its_room(&pool, 4);
    });
}

#[test]
fn a_worker_runs_its_own_pools_tasks_and_waits_for_those_of_another() {
    watchdog(|| {
        let ((other, gate), pool) = (blocked(1), Pool::new(1).unwrap());
        let (handle, other_handle) = (pool.handle(), other.handle());
        let parent = pool.submit(move || {
            let foreign = other_handle.submit(|| "foreign").unwrap();
            let mut set = JoinSet::from_iter([foreign, handle.submit(|| "own").unwrap()]);
            let first = set.join_next().map(outcome);
            gate.open();
            (first, drain(&mut set))
        });
        let results = parent.unwrap().join().unwrap();
        assert_eq!(results, (Some(Ok("own")), vec![Ok("foreign")]));
        eventually("the other pool ran its task", || {
            other.stats().completed == 2
        });
    });
}

on_every_runtime!(
    awaited_results_come_in_the_order_of_completion,
    a_dropped_wait_loses_no_result,
    many_awaited_handles_each_give_one_result,
);

async fn awaited_results_come_in_the_order_of_completion() {
    let pool = Pool::new(3).unwrap();
    let (mut set, gates) = gated::<3>(&pool);
    for index in [1, 2, 0] {
        let (next, ()) = zip(set.join_next_async(), async { gates[index].open() }).await;
        assert_eq!(next.map(outcome), Some(Ok(index)));
    }
    assert!(set.join_next_async().await.is_none());
}

async fn a_dropped_wait_loses_no_result() {
    let pool = Pool::new(1).unwrap();
    let (mut set, [gate]) = gated(&pool);
    let abandoned = begin(set.join_next_async()).await;
    gate.open();
    pool.wait_idle();
    drop(abandoned);
    assert_eq!(set.join_next_async().await.map(outcome), Some(Ok(0)));
}

async fn many_awaited_handles_each_give_one_result() {
    let pool = Pool::new(2).unwrap();
    let (mut set, mut results) = (numbers(&pool, MANY), Vec::new());
    while let Some(result) = set.join_next_async().await {
        results.push(outcome(result));
    }
    assert_each_number_once(results, MANY);
}
