//! Q2: the order in which tasks leave the queue.

use std::cmp::Reverse;
use std::ops::Range;
use std::sync::Mutex;
use std::thread;
use std::time::Duration;

use millpond::{Growth, Pool, PoolHandle, Queue, RejectionPolicy};

use crate::limits::resize;
use crate::support::*;
use crate::{flood, join_many_inline, waiting_queues};

fn submit_numbered(pool: &PoolHandle, log: &Log<usize>, numbers: Range<usize>) {
    for number in numbers {
        pool.execute(log.task(number)).unwrap();
    }
}

/// Submits node `number` of a binary tree of `size` nodes, numbered level by level.
fn submit_tree(pool: &PoolHandle, log: &Log<usize>, number: usize, size: usize) {
    let (handle, log) = (pool.clone(), log.clone());
    let node = move || {
        log.push(number);
        for child in (2 * number + 1..size).take(2) {
            submit_tree(&handle, &log, child, size);
        }
    };
    pool.execute(node).unwrap();
}

#[track_caller]
fn assert_runs_in_order(log: &Log<usize>, count: usize) {
    eventually("every task has run", || log.events().len() == count);
    assert_eq!(log.events(), Vec::from_iter(0..count));
}

fn submit_slow(pool: &PoolHandle, log: &Log<usize>, numbers: Range<usize>) {
    for number in numbers {
        let record = log.task(number);
        pool.execute(move || {
            record();
            thread::sleep(Duration::from_millis(1));
        })
        .unwrap();
    }
}

/// Runs `count` slow tasks, and returns their numbers in the order they started.
fn run_slow_tasks(pool: &PoolHandle, count: usize) -> Vec<usize> {
    let log = Log::new();
    submit_slow(pool, &log, 0..count);
    pool.wait_idle();
    log.events()
}

/// Queues a flood, has `submit` queue 450 slow tasks, and checks the order of the last third. The
/// first ones may share batches with the flood.
fn assert_order_returns_after_a_flood(submit: impl FnOnce(&PoolHandle, &Log<usize>, Range<usize>)) {
    let pool = Pool::new(2).unwrap();
    let (gate, log) = (occupy(&pool, 2), Log::new());
    flood(&pool);
    submit(&pool, &log, 0..450);
    gate.open();
    pool.wait_idle();
    let mut started = log.events();
    started.retain(|&number| number >= 300);
    assert_left_in_order(&started, 2);
}

/// A task that has left the queue may be slow to say so, but each other thread holds at most one.
#[track_caller]
fn assert_left_in_order(started: &[usize], threads: usize) {
    for (position, number) in started.iter().enumerate() {
        let overtaken = started[position..]
            .iter()
            .filter(|later| *later < number)
            .count();
        assert!(
            overtaken < threads,
            "{number} overtook {overtaken} tasks in {started:?}"
        );
    }
}

#[test]
fn q2_discard_oldest_keeps_exact_order_on_many_threads() {
    watchdog(|| {
        let pool = bounded(3, 10_000, RejectionPolicy::DiscardOldest);
        flood(&pool);
        pool.wait_idle();
        let _others = occupy(&pool, 2);
        let (flat, tree) = (Log::new(), Log::new());
        submit_numbered(&pool, &flat, 0..2_000);
        assert_runs_in_order(&flat, 2_000);
        submit_tree(&pool, &tree, 0, 1_000);
        assert_runs_in_order(&tree, 1_000);
    });
}

#[test]
fn q2_one_thread_keeps_exact_order_for_tasks_that_tasks_submit() {
    watchdog(|| {
        for queue in waiting_queues(1_000) {
            let pool = Pool::builder().threads(1).queue(queue).build().unwrap();
            let log = Log::new();
            submit_tree(&pool, &log, 0, 1_000);
            assert_runs_in_order(&log, 1_000);
        }
    });
}

#[test]
fn q2_one_thread_keeps_exact_order_across_submitters() {
    watchdog(|| {
        let pool = Pool::new(1).unwrap();
        let (log, next) = (Log::new(), Mutex::new(0));
        in_parallel(4, |_| {
            for _ in 0..1_000 {
                let mut number = next.lock().unwrap();
                pool.execute(log.task(*number)).unwrap();
                *number += 1;
            }
        });
        assert_runs_in_order(&log, 4_000);
    });
}

#[test]
fn q2_order_is_exact_once_max_is_lowered_to_one() {
    watchdog(|| {
        let pool = Pool::new(3).unwrap();
        flood(&pool);
        resize(&pool, 1, 1);
        eventually("one thread is left", || pool.stats().threads == 1);
        let (flat, tree) = (Log::new(), Log::new());
        submit_numbered(&pool, &flat, 0..2_000);
        submit_tree(&pool, &tree, 0, 1_000);
        assert_runs_in_order(&flat, 2_000);
        assert_runs_in_order(&tree, 1_000);
    });
}

#[test]
fn q2_tasks_submitted_under_one_thread_keep_their_order_after_max_is_raised() {
    watchdog(|| {
        let pool = Pool::new(1).unwrap();
        let _first = occupy(&pool, 1);
        let log = Log::new();
        submit_numbered(&pool, &log, 0..3_000);
        // The first thread stays blocked, so the second shows the order of leaving.
        resize(&pool, 2, 2);
        assert_runs_in_order(&log, 3_000);
    });
}

/// The one worker blocks in the first of a run of tasks, having read ahead. The others are numbered.
fn block_after_reading_ahead(pool: &PoolHandle, log: &Log<usize>, count: usize) -> Gate {
    let (before, blocked) = (occupy(pool, 1), Gate::new());
    pool.execute(blocked.task()).unwrap();
    submit_numbered(pool, log, 0..count);
    before.open();
    blocked.await_arrivals(1);
    blocked
}

#[test]
fn q2_a_second_thread_starts_with_the_tasks_that_the_first_has_read_ahead() {
    watchdog(|| {
        for count in [10, 3_000] {
            let (pool, log) = (Pool::new(1).unwrap(), Log::new());
            let _first = block_after_reading_ahead(&pool, &log, count);
            resize(&pool, 2, 2);
            submit_numbered(&pool, &log, count..count + 10);
            assert_runs_in_order(&log, count + 10);
        }
    });
}

#[test]
fn q2_a_thread_that_was_blocked_while_max_rose_and_fell_keeps_the_order() {
    watchdog(|| {
        let (pool, log) = (Pool::new(1).unwrap(), Log::new());
        let first = block_after_reading_ahead(&pool, &log, 10);
        resize(&pool, 2, 2);
        let second = occupy(&pool, 1);
        submit_numbered(&pool, &log, 10..11);
        resize(&pool, 1, 1);
        submit_numbered(&pool, &log, 11..12);
        second.open();
        eventually("one thread is left", || pool.stats().threads == 1);
        first.open();
        assert_runs_in_order(&log, 12);
    });
}

#[test]
fn q4_discard_oldest_evicts_a_task_that_was_read_ahead() {
    watchdog(|| {
        let (pool, log) = (bounded(1, 100, RejectionPolicy::DiscardOldest), Log::new());
        let gate = block_after_reading_ahead(&pool, &log, 99);
        submit_numbered(&pool, &log, 99..105);
        gate.open();
        pool.wait_idle();
        assert_eq!(log.events(), Vec::from_iter(5..105));
    });
}

#[test]
fn q2_slow_tasks_keep_their_order_across_a_change_of_max_to_or_from_one() {
    watchdog(|| {
        for (before, after) in [(2, 1), (1, 2)] {
            let pool = elastic(1, before)
                .growth(Growth::QueueFirst)
                .build()
                .unwrap();
            let (gate, log) = (occupy(&pool, 1), Log::new());
            submit_slow(&pool, &log, 0..10);
            resize(&pool, 1, after);
            submit_slow(&pool, &log, 10..20);
            gate.open();
            assert_runs_in_order(&log, 20);
        }
    });
}

#[test]
fn q2_inline_joins_do_not_disturb_the_order_of_the_waiting_tasks() {
    watchdog(|| {
        for raises_max in [false, true] {
            let pool = Pool::new(1).unwrap();
            let log = Log::new();
            let record = log.clone();
            on_worker(&pool, move |pool| {
                submit_numbered(pool, &record, 0..100);
                join_many_inline(pool);
                submit_numbered(pool, &record, 100..200);
                if raises_max {
                    resize(pool, 2, 2);
                    assert_runs_in_order(&record, 200);
                }
            });
            assert_runs_in_order(&log, 200);
        }
    });
}

#[test]
fn q2_inline_joins_do_not_disturb_priorities() {
    watchdog(|| {
        let pool = Pool::builder()
            .threads(1)
            .queue(Queue::priority(10))
            .build()
            .unwrap();
        let log = Log::new();
        let record = log.clone();
        on_worker(&pool, move |pool| {
            pool.task().priority(1).execute(record.task(3)).unwrap();
            pool.execute(record.task(1)).unwrap();
            join_many_inline(pool);
            pool.execute(record.task(2)).unwrap();
            pool.task().priority(200).execute(record.task(0)).unwrap();
        });
        assert_runs_in_order(&log, 4);
    });
}

#[test]
fn q2_order_holds_for_the_one_thread_spells_of_a_changing_max() {
    watchdog(|| {
        fn alternate(pool: &PoolHandle, log: &Log<usize>) {
            for spell in 0..20 {
                resize(pool, 1, 4);
                for _ in 0..150 {
                    pool.execute(|| ()).unwrap();
                }
                resize(pool, 1, 1);
                submit_numbered(pool, log, spell * 100..(spell + 1) * 100);
            }
            resize(pool, 1, 4);
        }
        // The queue never fills, so one thread runs everything whatever max is.
        let pool = elastic(1, 4).growth(Growth::QueueFirst).build().unwrap();
        let [flowing, held, from_worker] = [(); 3].map(|()| Log::new());

        alternate(&pool, &flowing);
        assert_runs_in_order(&flowing, 2_000);

        let gate = occupy(&pool, 1);
        alternate(&pool, &held);
        gate.open();
        assert_runs_in_order(&held, 2_000);

        let log = from_worker.clone();
        on_worker(&pool, move |pool| alternate(pool, &log));
        assert_runs_in_order(&from_worker, 2_000);
    });
}

#[test]
fn q2_a_priority_queue_gives_the_highest_first_and_equals_in_order() {
    watchdog(|| {
        for threads in [1, 3] {
            let pool = Pool::builder()
                .threads(threads)
                .queue(Queue::priority(1_024))
                .build()
                .unwrap();
            let _others = occupy(&pool, threads - 1);
            // Every priority, four times over, in a scattered order.
            let mut tasks: Vec<(u8, usize)> = (0..1_024)
                .map(|number| ((number * 37) as u8, number))
                .collect();
            let log = Log::new();
            let (submitted, record) = (tasks.clone(), log.clone());
            on_worker(&pool, move |pool| {
                let submit = |tasks: &[(u8, usize)]| {
                    for &task in tasks {
                        pool.task()
                            .priority(task.0)
                            .execute(record.task(task))
                            .unwrap();
                    }
                };
                submit(&submitted[..512]);
                in_parallel(1, |_| submit(&submitted[512..]));
            });
            eventually("every task has run", || log.events().len() == tasks.len());
            tasks.sort_by_key(|&(priority, _)| Reverse(priority));
            assert_eq!(log.events(), tasks);
        }
    });
}

#[test]
fn q2_an_urgent_task_overtakes_a_flood_in_progress() {
    watchdog(|| {
        let pool = Pool::builder()
            .threads(2)
            .queue(Queue::priority(10_000))
            .build()
            .unwrap();
        let (_other, start) = (occupy(&pool, 1), occupy(&pool, 1));
        let (midway, log) = (Gate::new(), Log::new());
        flood(&pool);
        pool.execute(midway.task()).unwrap();
        submit_numbered(&pool, &log, 1..100);
        start.open();
        midway.await_arrivals(1);
        pool.task().priority(129).execute(log.task(0)).unwrap();
        midway.open();
        assert_runs_in_order(&log, 100);
    });
}

#[test]
fn q2_a_low_priority_never_overtakes_an_earlier_high_one() {
    watchdog(|| {
        let pool = Pool::builder()
            .threads(1)
            .queue(Queue::priority(2))
            .build()
            .unwrap();
        let turns = Counter::new();
        // Each pair arrives while the worker is looking through the priorities.
        for _ in 0..10_000 {
            let [high, low] = [255, 0].map(|priority| {
                let turns = turns.clone();
                pool.task()
                    .priority(priority)
                    .submit(move || turns.bump())
                    .unwrap()
            });
            assert!(high.join().unwrap() < low.join().unwrap());
        }
    });
}

#[test]
fn q2_the_default_priority_is_128() {
    watchdog(|| {
        let pool = Pool::builder()
            .threads(1)
            .queue(Queue::priority(10))
            .build()
            .unwrap();
        let gate = occupy(&pool, 1);
        let log = Log::new();
        pool.task().priority(127).execute(log.task(5)).unwrap();
        pool.task().priority(128).execute(log.task(1)).unwrap();
        pool.execute(log.task(2)).unwrap();
        pool.task().name("named").execute(log.task(3)).unwrap();
        pool.task().priority(128).execute(log.task(4)).unwrap();
        pool.task().priority(129).execute(log.task(0)).unwrap();
        gate.open();
        assert_runs_in_order(&log, 6);
    });
}

#[test]
fn q2_slow_tasks_leave_in_the_order_of_their_submitter() {
    watchdog(|| {
        for threads in [2, 4] {
            assert_left_in_order(&run_slow_tasks(&Pool::new(threads).unwrap(), 100), threads);
        }
    });
}

#[test]
fn q2_slow_tasks_leave_in_order_after_a_flood_has_drained() {
    watchdog(|| {
        let pool = Pool::new(2).unwrap();
        for _ in 0..3 {
            let gate = occupy(&pool, 2);
            flood(&pool);
            gate.open();
            pool.wait_idle();
            assert_left_in_order(&run_slow_tasks(&pool, 60), 2);
        }
    });
}

#[test]
fn q2_slow_tasks_right_behind_a_flood_return_to_order() {
    watchdog(|| assert_order_returns_after_a_flood(submit_slow));
}

#[test]
fn q2_slow_tasks_beside_the_flood_of_another_thread_return_to_order() {
    watchdog(|| {
        assert_order_returns_after_a_flood(|pool, log, numbers| {
            in_parallel(1, |_| submit_slow(pool, log, numbers.clone()));
        });
    });
}

#[test]
fn q2_a_task_given_to_a_new_thread_or_run_by_its_caller_skips_the_queue() {
    watchdog(|| {
        let pool = elastic(1, 2)
            .queue(Queue::bounded(1))
            .rejection(RejectionPolicy::CallerRuns)
            .build()
            .unwrap();
        let gate = occupy(&pool, 1);
        let log = Log::new();
        pool.execute(log.task(2)).unwrap();
        let (record, wait) = (log.task(0), gate.task());
        pool.execute(move || {
            record();
            wait();
        })
        .unwrap();
        gate.await_arrivals(2);
        pool.execute(log.task(1)).unwrap();
        gate.open();
        assert_runs_in_order(&log, 3);
    });
}
