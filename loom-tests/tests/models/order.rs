//! The lanes: priorities, the switch to and from exact order, and sweeping out husks.

use millpond_loom::model::{check, rest, unexplored};
use millpond_loom::{PoolHandle, Queue, RejectionPolicy};

use crate::support::*;

fn execute(pool: &PoolHandle, ran: &Log<u8>, priority: u8) {
    pool.task()
        .priority(priority)
        .execute(ran.task(priority))
        .unwrap();
}

#[test]
fn a_priority_lane_emptied_against_a_push() {
    check(2, || {
        let ((pool, release), ran) = (
            busy(threads(1, 1).queue(Queue::priority(8))),
            Log::default(),
        );
        unexplored(|| execute(&pool, &ran, 255));
        release.give();
        execute(&pool, &ran, 255);
        finish(pool);
        assert_eq!(ran.take(), [255, 255]);
    });
}

#[test]
fn a_lower_priority_never_overtakes_an_earlier_task() {
    check(2, || {
        let ((pool, release), ran) = (
            busy(threads(1, 1).queue(Queue::priority(8))),
            Log::default(),
        );
        release.give();
        execute(&pool, &ran, 255);
        execute(&pool, &ran, 200);
        finish(pool);
        assert_eq!(ran.take(), [255, 200]);
    });
}

#[test]
fn lowering_max_to_one_keeps_a_threads_order() {
    check(1, || {
        let ((pool, release), ran) = (busy(threads(1, 2)), Log::default());
        release.give();
        pool.execute(ran.task(1)).unwrap();
        pool.update_limits(|limits| limits.max_threads = 1).unwrap();
        pool.execute(ran.task(2)).unwrap();
        finish(pool);
        assert_eq!(ran.take(), [1, 2]);
    });
}

#[test]
fn raising_max_from_one_keeps_a_threads_order() {
    check(1, || {
        let ((pool, release), ran) = (busy(threads(1, 1)), Log::default());
        unexplored(|| {
            pool.execute(ran.task(1)).unwrap();
            pool.update_limits(|limits| limits.max_threads = 2).unwrap();
        });
        release.give();
        pool.execute(ran.task(2)).unwrap();
        pool.execute(ran.task(3)).unwrap();
        finish(pool);
        assert_eq!(ran.take(), [1, 2, 3]);
    });
}

/// Leaves husks in the ordered lane, enough for a sweep.
fn leave_husks(pool: &PoolHandle, count: usize) {
    (0..count).for_each(|_| pool.submit(|| ()).unwrap().join().unwrap());
}

#[test]
fn a_sweep_against_a_pop_keeps_the_order() {
    check(1, || {
        let pool = cold(threads(2, 2).rejection(RejectionPolicy::DiscardOldest));
        let (ran, blockers) = (Log::default(), Blockers::default());
        let popper = occupy(&pool);
        let (tasks, block) = ([1, 2].map(|n| ran.task(n)), blockers.task());
        let sweeper = millpond_loom::model::Signal::default();
        let go = sweeper.clone();
        let prepare = occupy_then(&pool, move |pool| {
            tasks
                .into_iter()
                .for_each(|task| pool.execute(task).unwrap());
            leave_husks(pool, 3);
            let last = pool.submit(|| ()).unwrap();
            go.wait();
            last.join().unwrap();
            block();
        });
        unexplored(|| prepare.give());
        sweeper.give();
        popper.give();
        rest();
        assert_eq!(ran.take(), [1, 2]);
        blockers.assert_started(1);
        finish(pool);
    });
}
