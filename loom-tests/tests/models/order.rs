//! The lanes: priorities, the switch to and from exact order, and sweeping out husks.

use millpond_loom::model::{Signal, check, rest, unexplored, uninterrupted};
use millpond_loom::{Builder, JoinHandle, PoolHandle, Queue, RejectionPolicy, Task};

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
    check(1, || {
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
fn a_lane_that_is_still_marked_lets_no_task_overtake_a_higher_one() {
    check(1, || {
        let (pool, ran) = (
            warm(threads(1, 1).queue(Queue::priority(8))),
            Log::default(),
        );
        let (release, ending) = (Signal::default(), Signal::default());
        let (released, ends) = (release.clone(), ending.clone());
        let blocker = move || {
            released.wait();
            ends.give();
        };
        unexplored(|| pool.task().priority(254).execute(blocker).unwrap());
        unexplored(|| pool.task().priority(253).execute(|| ()).unwrap());
        release.give();
        ending.wait();
        execute(&pool, &ran, 255);
        execute(&pool, &ran, 254);
        finish(pool);
        assert_eq!(ran.take(), [255, 254]);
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

fn set_threads(pool: &PoolHandle, threads: usize) {
    pool.update_limits(|limits| (limits.core_threads, limits.max_threads) = (threads, threads))
        .unwrap();
}

#[test]
fn reading_ahead_overtakes_no_task_from_before_max_was_lowered() {
    check(1, || {
        let ((pool, release), ran) = (busy(threads(1, 2)), Log::default());
        unexplored(|| {
            pool.execute(ran.task(1)).unwrap();
            set_threads(&pool, 1);
            (2..=3).for_each(|n| pool.execute(ran.task(n)).unwrap());
        });
        release.give();
        pool.execute(ran.task(4)).unwrap();
        finish(pool);
        assert_eq!(ran.take(), [1, 2, 3, 4]);
    });
}

/// Two workers come for the last ordered task. The loser must not pop a later one in its place.
#[test]
fn a_worker_that_loses_the_last_ordered_task_keeps_a_threads_order() {
    check(1, || {
        let (pool, ran) = (cold(threads(2, 2)), Log::default());
        let workers = [occupy(&pool), occupy(&pool)];
        let (started, release) = (Signal::default(), Signal::default());
        let (starts, released) = (started.clone(), release.clone());
        let last = move || {
            starts.give();
            released.wait();
        };
        unexplored(|| {
            set_threads(&pool, 1);
            pool.execute(last).unwrap();
            set_threads(&pool, 2);
        });
        workers.iter().for_each(Signal::give);
        started.wait();
        uninterrupted(|| {
            pool.execute(ran.task(1)).unwrap();
            set_threads(&pool, 1);
            pool.execute(ran.task(2)).unwrap();
        });
        release_and_finish(pool, &release);
        assert_eq!(ran.take(), [1, 2]);
    });
}

/// Joins tasks inline, each of which leaves a husk. In a model every second one may start a sweep.
fn leave_husks(pool: &PoolHandle, count: usize) {
    (0..count).for_each(|_| pool.submit(|| ()).unwrap().join().unwrap());
}

/// Blocks both workers, and gives their signals. The first will pop. The second has run `prepare`,
/// and will join the task that it gave, sweep, and block.
fn sweep_against_a_pop(
    pool: &PoolHandle,
    blockers: &Blockers,
    prepare: impl FnOnce(&PoolHandle) -> JoinHandle<()> + Send + 'static,
) -> [Signal; 2] {
    let (popper, sweeper) = (occupy(pool), Signal::default());
    let (go, block) = (sweeper.clone(), blockers.task());
    let start = occupy_then(pool, move |pool| {
        let last = prepare(pool);
        go.wait();
        last.join().unwrap();
        block();
    });
    unexplored(|| start.give());
    [popper, sweeper]
}

fn ordered() -> Builder {
    threads(2, 2).rejection(RejectionPolicy::DiscardOldest)
}

/// The sweep moves task 1, while this thread submits `later` and a worker comes to pop.
fn a_first_sweep(builder: fn() -> Builder, later: Option<u8>) {
    check(1, move || {
        let (pool, ran, blockers) = (cold(builder()), Log::default(), Blockers::default());
        let task = ran.task(1);
        let [popper, sweeper] = sweep_against_a_pop(&pool, &blockers, |pool| {
            leave_husks(pool, 1);
            let last = pool.submit(|| ()).unwrap();
            pool.execute(task).unwrap();
            last
        });
        sweeper.give();
        later
            .into_iter()
            .for_each(|n| pool.execute(ran.task(n)).unwrap());
        popper.give();
        rest();
        assert!(ran.take().into_iter().eq([1].into_iter().chain(later)));
        blockers.assert_started(1);
        finish(pool);
    });
}

#[test]
fn a_pop_does_not_overtake_the_task_in_a_sweepers_hand() {
    a_first_sweep(ordered, Some(2));
}

#[test]
fn a_priority_lane_that_is_being_swept_is_not_taken_for_empty() {
    a_first_sweep(|| threads(2, 2).queue(Queue::priority(8)), None);
}

#[test]
fn a_second_sweep_against_a_pop_keeps_the_order() {
    check(1, || {
        let (pool, ran, blockers) = (cold(ordered()), Log::default(), Blockers::default());
        let (first, others) = (Blockers::default(), [1, 2].map(|n| ran.task(n)));
        let task = first.task();
        let signals = sweep_against_a_pop(&pool, &blockers, |pool| {
            pool.execute(task).unwrap();
            others
                .into_iter()
                .for_each(|task| pool.execute(task).unwrap());
            // The fourth husk and the eighth start a sweep.
            leave_husks(pool, 7);
            pool.submit(|| ()).unwrap()
        });
        signals.iter().for_each(Signal::give);
        first.assert_started(1);
        assert_eq!(ran.take(), [1, 2]);
        blockers.assert_started(1);
        finish(pool);
    });
}

#[test]
fn a_priority_lane_is_not_taken_for_empty_during_its_second_sweep() {
    check(1, || {
        let (pool, go) = (
            cold(threads(1, 1).queue(Queue::priority(8))),
            Signal::default(),
        );
        let (blockers, going) = (Blockers::default(), go.clone());
        let block = blockers.task();
        let start = occupy_then(&pool, move |pool| {
            pool.task().priority(255).execute(|| ()).unwrap();
            // The second husk starts a sweep, and so does the fourth.
            leave_husks(pool, 3);
            let last = pool.submit(|| ()).unwrap();
            going.wait();
            drop(last.join());
            block();
        });
        unexplored(|| start.give());
        go.give();
        let urgent = |task: Task| task.priority() == 255;
        assert!(pool.shutdown_now().into_iter().any(urgent));
        blockers.assert_started(1);
        finish(pool);
    });
}

#[test]
fn reading_ahead_against_another_popper_keeps_the_order() {
    check(1, || {
        let ((pool, release), ran) = (busy(threads(1, 1)), Log::default());
        unexplored(|| (1..=3).for_each(|n| pool.execute(ran.task(n)).unwrap()));
        release.give();
        let returned = pool.shutdown_now();
        finish(pool);
        let started = ran.take();
        returned.into_iter().for_each(Task::run);
        let returned = ran.take();
        assert!(started.is_sorted() && returned.is_sorted());
        assert_eq!(started.len() + returned.len(), 3);
    });
}
