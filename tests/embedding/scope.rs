//! `scope`: tasks that borrow (X3).

use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::{Barrier, Mutex};
use std::{io, mem, thread};

use millpond::{Pool, PoolHandle, Queue, RejectionPolicy, Scope, Task};

use crate::support::{Counter, GLANCE, Gate, Log, OnDrop, assert_balanced, occupy, watchdog};
use crate::{assert_has_all_its_room, blocked, full, single};

/// Runs a scope whose tasks each bump a borrowed cell, calls `meanwhile` halfway through its body,
/// and checks that each task ran once.
#[track_caller]
fn run_scope(pool: &PoolHandle, meanwhile: impl FnOnce()) {
    let mut cells = [0; 64];
    let (early, late) = cells.split_at_mut(32);
    pool.scope(|s| {
        early.iter_mut().for_each(|cell| s.execute(|| *cell += 1));
        meanwhile();
        late.iter_mut().for_each(|cell| s.execute(|| *cell += 1));
    });
    assert_eq!(cells, [1; 64]);
}

/// The message of the panic that `scope` ends with.
fn panic_of(scope: impl FnOnce()) -> &'static str {
    let payload = catch_unwind(AssertUnwindSafe(scope)).expect_err("the scope panics");
    *payload.downcast().expect("the payload is the original")
}

#[test]
fn tasks_borrow_and_the_scope_returns_the_value_of_its_body() {
    watchdog(|| {
        let pool = Pool::new(3).unwrap();
        let input: Vec<u64> = (0..20_000).collect();
        let mut output = vec![0; input.len()];
        let answer = pool.scope(|s| {
            for (from, to) in input.iter().zip(&mut output) {
                s.execute(move || *to += from * 2);
            }
            "done"
        });
        assert_eq!(answer, "done");
        assert!(output.into_iter().eq(input.iter().map(|n| n * 2)));
        assert_eq!(pool.scope(|_| 7), 7);
    });
}

#[test]
fn a_pool_with_room_runs_scoped_tasks_side_by_side() {
    watchdog(|| {
        let (pool, meeting) = (Pool::new(3).unwrap(), Barrier::new(3));
        let leaders = Counter::new();
        let meet = || _ = meeting.wait().is_leader().then(leaders.task());
        for _ in 0..20 {
            pool.scope(|s| (0..3).for_each(|_| s.execute(meet)));
        }
        assert_eq!(leaders.get(), 20);
    });
}

#[test]
fn the_scope_waits_for_a_running_task_and_for_the_drop_of_its_captures() {
    watchdog(|| {
        let (pool, log, started) = (Pool::new(1).unwrap(), Log::new(), Counter::new());
        let record = log.task("dropped");
        let capture = OnDrop::new(move || (thread::sleep(GLANCE), record()).1);
        pool.scope(|s| {
            s.execute(|| {
                let _capture = capture;
                started.bump();
            });
            started.await_at_least(1);
        });
        assert_eq!(log.events(), ["dropped"]);
    });
}

#[test]
fn tasks_add_tasks_to_their_scope() {
    fn grow<'scope>(s: &'scope Scope<'scope, '_>, depth: u32, nodes: &'scope Counter) {
        nodes.bump();
        for _ in 0..2.min(depth * 2) {
            s.execute(move || grow(s, depth - 1, nodes));
        }
    }
    for threads in [1, 4] {
        watchdog(move || {
            let (pool, nodes) = (Pool::new(threads).unwrap(), Counter::new());
            pool.scope(|s| grow(s, 11, &nodes));
            assert_eq!(nodes.get(), 4095);
        });
    }
}

#[test]
fn scopes_nest() {
    fn sum(pool: &PoolHandle, numbers: &[u64]) -> u64 {
        if let [only] = numbers {
            return *only;
        }
        let (left, right) = numbers.split_at(numbers.len() / 2);
        let (mut left_sum, mut right_sum) = (0, 0);
        pool.scope(|s| {
            s.execute(|| left_sum = sum(pool, left));
            s.execute(|| right_sum = sum(pool, right));
        });
        left_sum + right_sum
    }
    let queues = [Queue::unbounded, Queue::handoff, || Queue::priority(2)];
    for (queue, threads) in queues
        .into_iter()
        .flat_map(|queue| [(queue, 1), (queue, 3)])
    {
        watchdog(move || {
            let pool = Pool::builder().threads(threads).queue(queue());
            let numbers: Vec<_> = (1..=300).collect();
            assert_eq!(sum(&pool.build().unwrap(), &numbers), 45_150);
        });
    }
}

#[test]
fn every_worker_can_open_a_scope_at_once() {
    for threads in [1, 3] {
        watchdog(move || {
            let (pool, gate) = (Pool::new(threads).unwrap(), Gate::new());
            let open_scope = |_| {
                let (handle, pass) = (pool.handle(), gate.task());
                pool.submit(move || (pass(), run_scope(&handle, || ())).1)
            };
            let scopes: Vec<_> = (0..threads).map(open_scope).collect();
            gate.await_arrivals(threads);
            gate.open();
            for scope in scopes {
                scope.unwrap().join().unwrap();
            }
        });
    }
}

#[test]
fn the_scopes_thread_runs_its_tasks_after_the_body_and_no_others() {
    watchdog(|| {
        let (pool, _gate) = blocked(8);
        let (log, here) = (Log::new(), thread::current().id());
        pool.execute(log.task(("stranger", here))).unwrap();
        pool.scope(|s| {
            s.execute(|| log.push(("task", thread::current().id())));
            log.push(("body", here));
        });
        assert_eq!(log.events(), [("body", here), ("task", here)]);
    });
}

#[test]
fn a_full_pool_never_shows_scoped_tasks_to_its_policy() {
    static KEPT: Mutex<Vec<Task>> = Mutex::new(Vec::new());
    let policies: [fn() -> RejectionPolicy; 7] = [
        || RejectionPolicy::Abort,
        || RejectionPolicy::Block,
        || RejectionPolicy::CallerRuns,
        || RejectionPolicy::Discard,
        || RejectionPolicy::DiscardOldest,
        || RejectionPolicy::custom(|task, _| (KEPT.lock().unwrap().push(task), Ok(())).1),
        || RejectionPolicy::custom(|task, _| (mem::forget(task), Ok(())).1),
    ];
    for policy in policies {
        watchdog(move || {
            let pool = single(1).rejection(policy()).build().unwrap();
            let _gate = occupy(&pool, 1);
            pool.execute(|| ()).unwrap();
            run_scope(&pool, || ());
            let stats = pool.stats();
            assert_eq!((stats.rejected, stats.caller_ran, stats.evicted), (0, 0, 0));
            assert!(KEPT.lock().unwrap().is_empty());
        });
    }
}

#[test]
fn execute_does_not_run_the_task_even_when_the_pool_is_full() {
    watchdog(|| {
        let (pool, _gate) = full(1);
        let (lock, ran) = (Mutex::new(()), Counter::new());
        pool.scope(|s| {
            let _held = lock.lock().unwrap();
            (0..100).for_each(|_| s.execute(|| drop((lock.lock(), ran.bump()))));
            assert_eq!(ran.get(), 0);
        });
        assert_eq!(ran.get(), 100);
    });
}

#[test]
fn eviction_costs_no_scoped_task() {
    for queue in [Queue::bounded(2), Queue::priority(2)] {
        watchdog(move || {
            let pool = single(0)
                .queue(queue)
                .rejection(RejectionPolicy::DiscardOldest);
            let pool = pool.build().unwrap();
            let gate = occupy(&pool, 1);
            let flood = || (0..10).for_each(|_| pool.task().priority(255).execute(|| ()).unwrap());
            run_scope(&pool, flood);
            gate.open();
            assert_has_all_its_room(&pool, 2);
        });
    }
}

#[test]
fn shutdown_now_neither_returns_nor_drops_scoped_tasks() {
    watchdog(|| {
        let (pool, gate) = blocked(8);
        pool.task().name("plain").execute(|| ()).unwrap();
        run_scope(&pool, || {
            let returned = pool.shutdown_now();
            let names: Vec<_> = returned.iter().map(Task::name).collect();
            assert_eq!(names, [Some("plain")]);
        });
        gate.open();
        pool.wait_terminated();
        let stats = pool.stats();
        assert_eq!((stats.returned, stats.rejected), (1, 0));
        assert_balanced(&stats);
    });
}

#[test]
fn a_scope_works_during_and_after_termination() {
    watchdog(|| {
        let pool = Pool::new(2).unwrap();
        run_scope(&pool, || pool.shutdown());
        pool.wait_terminated();
        run_scope(&pool, || ());
        assert_eq!((pool.stats().rejected, pool.stats().threads), (0, 0));
    });
}

#[test]
fn a_scope_works_when_no_thread_can_start() {
    watchdog(|| {
        let pool = Pool::builder().thread_factory(|_, _| Err(io::Error::other("no threads")));
        let pool = pool.build().unwrap();
        run_scope(&pool, || ());
        assert_eq!(pool.stats().rejected, 0);
    });
}

#[test]
fn scopes_survive_a_racing_shutdown_now() {
    watchdog(|| {
        for _ in 0..50 {
            let pool = Pool::new(2).unwrap();
            thread::scope(|threads| {
                let stop = || assert_eq!(pool.shutdown_now().len(), 0);
                run_scope(&pool, || drop(threads.spawn(stop)));
            });
            pool.wait_terminated();
            assert_balanced(&pool.stats());
        }
    });
}

#[test]
fn a_scope_leaves_no_room_occupied() {
    watchdog(|| {
        let (pool, gate) = blocked(2);
        (0..10).for_each(|_| run_scope(&pool, || ()));
        assert_eq!(pool.stats().queued, 0);
        (0..2).for_each(|_| pool.try_execute(|| ()).unwrap());
        gate.open();
        (0..50).for_each(|_| run_scope(&pool, || ()));
        assert_has_all_its_room(&pool, 2);
    });
}

#[test]
fn a_tasks_panic_is_resumed_after_every_other_task_has_run() {
    watchdog(|| {
        let (started, ran) = (Counter::new(), Counter::new());
        let pool = Pool::builder().threads(1).on_thread_start(started.task());
        let pool = pool.build().unwrap();
        let message = panic_of(|| {
            pool.scope(|s| {
                s.execute(|| panic!("planned"));
                (0..100).for_each(|_| s.execute(ran.task()));
            });
        });
        assert_eq!((message, ran.get()), ("planned", 100));
        assert_eq!(pool.submit(|| 7).unwrap().join().unwrap(), 7);
        assert_eq!(started.get(), 1);
    });
}

#[test]
fn the_first_of_several_panics_is_resumed_even_if_a_later_payload_panics_on_drop() {
    watchdog(|| {
        // With the worker held, the scope's thread runs the tasks one after another.
        let (pool, _gate) = blocked(1);
        let message = panic_of(|| {
            pool.scope(|s| {
                s.execute(|| {
                    s.execute(|| panic!("second"));
                    s.execute(|| std::panic::panic_any(OnDrop::new(|| panic!("payload"))));
                    panic!("first");
                });
            });
        });
        assert_eq!(message, "first");
    });
}

#[test]
fn a_panicking_body_still_waits_for_its_tasks() {
    watchdog(|| {
        let (pool, started, ended) = (Pool::new(1).unwrap(), Counter::new(), Counter::new());
        let slow = || {
            started.bump();
            thread::sleep(GLANCE / 3);
            ended.bump();
        };
        let message = panic_of(|| {
            pool.scope(|s| {
                (0..3).for_each(|_| s.execute(slow));
                started.await_at_least(1);
                panic!("body");
            })
        });
        assert_eq!((message, ended.get()), ("body", 3));
    });
}

#[test]
fn a_panic_travels_out_through_nested_scopes_to_the_handle() {
    watchdog(|| {
        let pool = Pool::new(2).unwrap();
        let handle = pool.handle();
        let task = pool.submit(move || {
            let inner = || handle.scope(|s| s.execute(|| panic!("deep")));
            handle.scope(|s| s.execute(inner));
        });
        let payload = task.unwrap().join().unwrap_err().into_panic().unwrap();
        assert_eq!(payload.downcast_ref(), Some(&"deep"));
    });
}
