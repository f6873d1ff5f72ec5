//! `execute_async` and `submit_async` (Q5).

use std::thread;

use futures_lite::future::{block_on, poll_once, zip};
use millpond::{Pool, Queue, RejectedKind, RejectionPolicy};

use crate::runtimes::begin;
use crate::support::{Counter, Gate, Log, occupy, watchdog};
use crate::{assert_has_all_its_room, blocked, full, single};

on_every_runtime!(
    with_room_the_calls_are_ready_at_once,
    without_room_the_calls_wait_whatever_the_policy,
    a_stream_of_submissions_stays_within_the_capacity,
    waiters_are_served_in_arrival_order,
    a_newcomer_does_not_overtake_a_waiter,
    a_task_that_starts_makes_room_even_if_it_never_ends,
    raising_the_capacity_admits_waiters,
    a_dropped_waiter_never_runs_and_loses_no_room,
    shutdown_gives_waiters_their_tasks_back,
    a_waiting_task_keeps_its_name_and_priority,
);

async fn with_room_the_calls_are_ready_at_once() {
    let (pool, gate) = blocked(2);
    let ran = Counter::new();
    let executed = poll_once(pool.execute_async(ran.task())).await;
    executed.expect("there is room").unwrap();
    let submitted = poll_once(pool.submit_async(|| 7)).await;
    let task = submitted.expect("there is room").unwrap();
    assert_eq!(ran.get(), 0);
    gate.open();
    assert_eq!((task.await.unwrap(), ran.get()), (7, 1));
}

async fn without_room_the_calls_wait_whatever_the_policy() {
    let policies = [
        RejectionPolicy::Abort,
        RejectionPolicy::CallerRuns,
        RejectionPolicy::Discard,
        RejectionPolicy::DiscardOldest,
        RejectionPolicy::Block,
        RejectionPolicy::BlockFor(std::time::Duration::ZERO),
        RejectionPolicy::custom(|task, _| Err(task)),
    ];
    for policy in policies {
        let pool = single(1).name("mill").rejection(policy).build().unwrap();
        let gate = occupy(&pool, 1);
        pool.execute(|| ()).unwrap();
        let thread_name = || thread::current().name().unwrap().to_owned();
        let waiter = begin(pool.submit_async(thread_name)).await;
        gate.open();
        assert!(waiter.await.unwrap().await.unwrap().starts_with("mill-"));
        let stats = pool.stats();
        assert_eq!((stats.completed, stats.rejected), (3, 0));
    }
}

async fn a_stream_of_submissions_stays_within_the_capacity() {
    let queues = [
        (Queue::handoff(), 0),
        (Queue::bounded(2), 2),
        (Queue::priority(2), 2),
    ];
    for (queue, capacity) in queues {
        let pool = Pool::builder().threads(2).queue(queue).build().unwrap();
        let ran = Counter::new();
        let stream = || async {
            for _ in 0..50 {
                pool.execute_async(ran.task()).await.unwrap();
                assert!(pool.stats().queued <= capacity);
            }
        };
        zip(stream(), zip(stream(), stream())).await;
        drop(pool);
        assert_eq!(ran.get(), 150);
    }
}

async fn waiters_are_served_in_arrival_order() {
    for capacity in [0, 1] {
        let (pool, gate) = full(capacity);
        let log = Log::new();
        let first = begin(pool.execute_async(log.task(1))).await;
        let second = begin(pool.submit_async(log.task(2))).await;
        let third = begin(pool.execute_async(log.task(3))).await;
        gate.open();
        pool.wait_idle();
        // Polled last to first, so that only the pool can be keeping the order.
        let (third, (second, first)) = zip(third, zip(second, first)).await;
        first.and(second).and(third).unwrap();
        drop(pool);
        assert_eq!(log.events(), [1, 2, 3]);
    }
}

async fn a_newcomer_does_not_overtake_a_waiter() {
    let (pool, gate) = full(1);
    let log = Log::new();
    let waiter = begin(pool.execute_async(log.task("waiter"))).await;
    gate.open();
    pool.wait_idle();
    let (newcomer, waiter) = zip(pool.execute_async(log.task("newcomer")), waiter).await;
    newcomer.and(waiter).unwrap();
    drop(pool);
    assert_eq!(log.events(), ["waiter", "newcomer"]);
}

async fn a_task_that_starts_makes_room_even_if_it_never_ends() {
    let (pool, gate) = blocked(8);
    let endless = Gate::new();
    (0..8).for_each(|_| pool.execute(endless.task()).unwrap());
    let (admitted, ()) = zip(pool.execute_async(|| ()), async { gate.open() }).await;
    admitted.unwrap();
    endless.await_arrivals(1);
    assert_eq!(pool.stats().queued, 8);
}

async fn raising_the_capacity_admits_waiters() {
    let (pool, _gate) = full(1);
    let waiters = zip(pool.execute_async(|| ()), pool.execute_async(|| ()));
    let raise = async { pool.update_limits(|limits| limits.queue_capacity = 3) };
    let ((first, second), raised) = zip(waiters, raise).await;
    raised.unwrap();
    first.and(second).unwrap();
    assert_eq!(pool.stats().queued, 3);
}

async fn a_dropped_waiter_never_runs_and_loses_no_room() {
    let (pool, gate) = full(2);
    let (log, dropped) = (Log::new(), Counter::new());
    let submit = |n| {
        let (record, capture) = (log.task(n), dropped.on_drop());
        pool.execute_async(move || (record(), drop(capture)).0)
    };
    drop(submit(0));
    let front = begin(submit(1)).await;
    let kept = begin(submit(2)).await;
    let middle = begin(submit(3)).await;
    let also_kept = begin(submit(4)).await;
    let back = begin(submit(5)).await;
    drop((front, middle, back));
    assert_eq!(dropped.get(), 4);

    gate.open();
    kept.await.and(also_kept.await).unwrap();
    assert_has_all_its_room(&pool, 2);
    assert_eq!((log.events(), dropped.get()), (vec![2, 4], 6));
    assert_eq!(pool.stats().rejected, 1, "only the probe for room");
}

async fn shutdown_gives_waiters_their_tasks_back() {
    let endings: [fn(&Pool); 2] = [|pool| pool.shutdown(), |pool| drop(pool.shutdown_now())];
    for end in endings {
        let (pool, _gate) = full(1);
        let ran = Counter::new();
        let waiters = zip(
            pool.execute_async(ran.task()),
            pool.submit_async(ran.task()),
        );
        let ((executed, submitted), ()) = zip(waiters, async { end(&pool) }).await;
        let late = pool.execute_async(ran.task()).await;

        assert_eq!((ran.get(), pool.stats().rejected), (0, 3));
        for refused in [executed, submitted.map(drop), late].map(Result::unwrap_err) {
            assert_eq!(refused.kind(), RejectedKind::ShutDown);
            refused.into_task().run();
        }
        assert_eq!(ran.get(), 3);
    }
}

async fn a_waiting_task_keeps_its_name_and_priority() {
    let seen = Log::new();
    let log = seen.clone();
    let pool = single(0)
        .before_execute(move |task| log.push((task.name().map(str::to_owned), task.priority())))
        .build()
        .unwrap();
    let gate = occupy(&pool, 1);
    let waiter = begin(pool.task().name("late").priority(9).submit_async(|| 7)).await;
    gate.open();
    assert_eq!(waiter.await.unwrap().await.unwrap(), 7);
    assert_eq!(seen.events()[1], (Some("late".into()), 9));
}

#[test]
fn blocked_and_async_submitters_share_the_room_while_others_give_up() {
    watchdog(|| {
        let pool = single(1).rejection(RejectionPolicy::Block).build().unwrap();
        let (ran, accepted) = (Counter::new(), Counter::new());
        let submitters: [&(dyn Fn() -> bool + Sync); 4] = [
            &|| pool.execute(ran.task()).is_ok(),
            &|| block_on(pool.execute_async(ran.task())).is_ok(),
            &|| block_on(pool.submit_async(ran.task())).is_ok(),
            &|| block_on(poll_once(pool.execute_async(ran.task()))).is_some(),
        ];
        thread::scope(|s| {
            for submit in submitters {
                let accepted = accepted.task();
                s.spawn(move || (0..200).filter(|_| submit()).for_each(|_| accepted()));
            }
        });
        assert_has_all_its_room(&pool, 1);
        assert!(accepted.get() >= 600);
        assert_eq!(ran.get(), accepted.get());
    });
}

#[test]
fn a_worker_that_awaits_room_does_not_run_the_task() {
    watchdog(|| {
        let pool = single(1).rejection(RejectionPolicy::Block).build().unwrap();
        let (handle, ran) = (pool.handle(), Counter::new());
        let child = ran.task();
        let parent = pool.submit(move || {
            handle.execute(|| ()).unwrap();
            block_on(poll_once(handle.execute_async(child))).is_none()
        });
        assert!(parent.unwrap().join().unwrap(), "the submission waited");
        drop(pool);
        assert_eq!(ran.get(), 0);
    });
}
