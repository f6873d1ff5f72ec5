//! T5: joining on a worker.

use std::thread;

use futures_lite::future::{block_on, poll_once};
use millpond::{JoinErrorKind, Pool, PoolHandle, RejectionPolicy};

use crate::support::*;
use crate::waiting_queues;

/// Counts the nodes of a binary tree by submitting both halves and joining them, older first.
fn count_nodes(pool: &PoolHandle, depth: u32) -> u32 {
    if depth == 0 {
        return 1;
    }
    let halves = [pool.clone(), pool.clone()].map(|handle| {
        pool.submit(move || count_nodes(&handle, depth - 1))
            .unwrap()
    });
    1 + halves
        .into_iter()
        .map(|half| half.join().unwrap())
        .sum::<u32>()
}

fn descend(pool: &PoolHandle, depth: u32) -> u32 {
    if depth == 0 {
        return 0;
    }
    let handle = pool.clone();
    1 + pool
        .submit(move || descend(&handle, depth - 1))
        .unwrap()
        .join()
        .unwrap()
}

#[test]
fn t5_join_on_a_worker_runs_the_awaited_task_and_no_other() {
    watchdog(|| {
        for queue in waiting_queues(8) {
            let pool = Pool::builder().threads(1).queue(queue).build().unwrap();
            let order = Log::new();
            let log = order.clone();
            on_worker(&pool, move |pool| {
                pool.execute(log.task("older")).unwrap();
                let awaited = pool.submit(log.task("awaited")).unwrap();
                pool.execute(log.task("newer")).unwrap();
                awaited.join().unwrap();
                log.push("joined");
            });
            pool.wait_idle();
            assert_eq!(order.events(), ["awaited", "joined", "older", "newer"]);
            assert_eq!(pool.stats().completed, 4);
        }
    });
}

#[test]
fn t5_join_runs_a_task_that_an_outside_thread_submitted() {
    watchdog(|| {
        let pool = Pool::new(2).unwrap();
        let _other = occupy(&pool, 1);
        let (send, receive) = std::sync::mpsc::channel::<millpond::JoinHandle<_>>();
        let joiner = pool
            .submit(move || {
                (
                    thread::current().id(),
                    receive.recv().unwrap().join().unwrap(),
                )
            })
            .unwrap();
        send.send(pool.submit(|| thread::current().id()).unwrap())
            .unwrap();
        let (joined_on, ran_on) = joiner.join().unwrap();
        assert_eq!(joined_on, ran_on);
    });
}

#[test]
fn t5_joining_a_started_task_waits_and_runs_nothing_else() {
    watchdog(|| {
        let pool = Pool::new(2).unwrap();
        let (gate, bystander) = (Gate::new(), Counter::new());
        let started = pool.submit(gate.task()).unwrap();
        gate.await_arrivals(1);
        let (handle, task) = (pool.handle(), bystander.task());
        let joiner = pool.submit(move || {
            handle.execute(task).unwrap();
            started.join().unwrap();
        });
        eventually("the bystander is submitted", || pool.stats().accepted == 3);
        stays("the bystander waits", || bystander.get() == 0);
        gate.open();
        joiner.unwrap().join().unwrap();
        bystander.await_at_least(1);
    });
}

#[test]
fn t5_an_inline_join_frees_the_room_at_once() {
    watchdog(|| {
        for policy in [RejectionPolicy::Abort, RejectionPolicy::DiscardOldest] {
            let pool = bounded(1, 1, policy);
            on_worker(&pool, |pool| {
                // Every level needs the one slot while the levels above it still run.
                for _ in 0..20 {
                    assert_eq!(descend(pool, 10), 10);
                }
                assert_eq!(fill(pool), 1);
            });
            assert_eq!(pool.stats().evicted, 0);
        }
    });
}

#[test]
fn t5_a_panic_in_an_inline_join_is_the_joined_tasks_alone() {
    watchdog(|| {
        let pool = Pool::new(1).unwrap();
        let kind = on_worker(&pool, |pool| {
            pool.submit(|| panic!("expected"))
                .unwrap()
                .join()
                .unwrap_err()
                .kind()
        });
        assert_eq!(kind, JoinErrorKind::Panicked);
        let stats = pool.stats();
        assert_eq!((stats.completed, stats.panicked), (1, 1));
    });
}

#[test]
fn t5_nested_submit_and_join_cannot_starve() {
    watchdog(|| {
        for threads in [1, 2, 4] {
            for queue in waiting_queues(1_000) {
                let pool = Pool::builder()
                    .threads(threads)
                    .queue(queue)
                    .build()
                    .unwrap();
                assert_eq!(on_worker(&pool, |pool| count_nodes(pool, 10)), 2_047);
                pool.wait_idle();
                let stats = pool.stats();
                assert_eq!((stats.completed, stats.queued, stats.active), (2_047, 0, 0));
            }
        }
    });
}

#[test]
fn t5_joins_nest_as_deep_as_the_stack_allows() {
    watchdog(|| {
        let pool = Pool::builder()
            .threads(1)
            .stack_size(64 << 20)
            .build()
            .unwrap();
        assert_eq!(on_worker(&pool, |pool| descend(pool, 5_000)), 5_000);
    });
}

#[test]
fn t5_wait_timeout_and_await_never_run_the_task() {
    watchdog(|| {
        let pool = Pool::new(1).unwrap();
        let runs = Counter::new();
        on_worker(&pool, move |pool| {
            let mut child = pool.submit(runs.task()).unwrap();
            assert!(!child.wait_timeout(GLANCE));
            assert!(block_on(poll_once(&mut child)).is_none());
            assert_eq!(runs.get(), 0);
            child.join().unwrap();
            assert_eq!(runs.get(), 1);
        });
    });
}

#[test]
fn t5_only_a_worker_of_the_same_pool_runs_what_it_joins() {
    watchdog(|| {
        let (pool, other) = (Pool::new(1).unwrap(), Pool::new(1).unwrap());
        let gate = occupy(&pool, 1);
        let runs = Counter::new();
        let [first, second] = [(); 2].map(|()| pool.submit(runs.task()).unwrap());
        let outsider = thread::spawn(move || first.join().unwrap());
        let foreign_worker = other.submit(move || second.join().unwrap()).unwrap();
        stays("both tasks wait for their own pool", || runs.get() == 0);
        gate.open();
        outsider.join().unwrap();
        foreign_worker.join().unwrap();
        assert_eq!(runs.get(), 2);
    });
}
