//! T4: a panic costs no other task, no thread and no handle.

use std::panic::{AssertUnwindSafe, catch_unwind, panic_any};
use std::thread;
use std::time::Duration;

use millpond::{JoinErrorKind, Pool, RejectionPolicy};

use crate::support::*;

/// A value that counts its drop and then panics.
fn bomb(drops: &Counter) -> OnDrop {
    let count = drops.task();
    OnDrop::new(move || {
        count();
        panic!("expected");
    })
}

/// A task that holds a bomb, and drops it if it runs.
fn carrying_bomb(drops: &Counter) -> impl FnOnce() + Send + use<> {
    let bomb = bomb(drops);
    move || drop(bomb)
}

/// Lets `fault` queue trouble on a one-thread pool with room for two, and checks that the same
/// thread goes on to run the next task, and that the counts add up.
fn survives(policy: RejectionPolicy, fault: impl FnOnce(&Pool)) -> millpond::Stats {
    let pool = bounded(1, 2, policy);
    let worker = on_worker(&pool, |_| thread::current().id());
    let gate = occupy(&pool, 1);
    fault(&pool);
    gate.open();
    pool.wait_idle();
    assert_eq!(on_worker(&pool, |_| thread::current().id()), worker);
    let _gate = occupy(&pool, 1);
    assert_eq!(fill(&pool), 2, "no room is lost");
    let stats = pool.stats();
    assert_balanced(&stats);
    stats
}

#[test]
fn a_panic_in_a_task_costs_nothing_else() {
    watchdog(|| {
        let stats = survives(RejectionPolicy::Abort, |pool| {
            pool.execute(|| panic!("expected")).unwrap();
            pool.submit(|| panic!("expected")).unwrap();
        });
        assert_eq!(stats.panicked, 2);
    });
}

#[test]
fn panics_among_batched_tasks_spare_their_neighbours() {
    watchdog(|| {
        let pool = Pool::new(2).unwrap();
        let gate = occupy(&pool, 2);
        let runs = Counter::new();
        for number in 0..3_000 {
            let run = runs.task();
            // Unwinding without the panic hook keeps the tasks short enough to be batched.
            pool.execute(move || {
                if number % 100 == 99 {
                    std::panic::resume_unwind(Box::new(()))
                } else {
                    run()
                }
            })
            .unwrap();
        }
        gate.open();
        pool.wait_idle();
        assert_eq!((runs.get(), pool.stats().panicked), (2_970, 30));
    });
}

#[test]
fn a_panic_in_a_custom_policy_costs_nothing_else() {
    watchdog(|| {
        let (calls, drops) = (Counter::new(), Counter::new());
        let call = calls.task();
        let policy = RejectionPolicy::custom(move |_, _| {
            call();
            panic!("expected");
        });
        survives(policy, |pool| {
            fill(pool);
            for _ in 0..2 {
                let capture = drops.on_drop();
                // The panic may reach the caller; if a handle does instead, it must resolve.
                if let Ok(Ok(handle)) =
                    catch_unwind(AssertUnwindSafe(|| pool.submit(move || drop(capture))))
                {
                    assert_eq!(handle.join().unwrap_err().kind(), JoinErrorKind::Discarded);
                }
            }
        });
        assert_eq!((calls.get(), drops.get()), (2, 2));
    });
}

#[test]
fn a_panic_in_the_closure_of_an_update_changes_nothing() {
    watchdog(|| {
        survives(RejectionPolicy::Abort, |pool| {
            let update = || {
                pool.update_limits(|limits| {
                    limits.queue_capacity = 9;
                    panic!("expected");
                })
            };
            catch_unwind(AssertUnwindSafe(update)).unwrap_err();
            pool.update_limits(|limits| assert_eq!(limits.queue_capacity, 2))
                .unwrap();
        });
    });
}

#[test]
fn a_capture_that_panics_as_its_task_ends_counts_as_the_tasks_panic() {
    watchdog(|| {
        let drops = Counter::new();
        let stats = survives(RejectionPolicy::Abort, |pool| {
            pool.execute(carrying_bomb(&drops)).unwrap();
            pool.submit(carrying_bomb(&drops)).unwrap();
        });
        assert_eq!((stats.panicked, drops.get()), (2, 2));
    });
}

#[test]
fn a_capture_that_panics_when_evicted_does_not_cost_the_newcomer() {
    watchdog(|| {
        let (drops, runs) = (Counter::new(), Counter::new());
        survives(RejectionPolicy::DiscardOldest, |pool| {
            pool.execute(carrying_bomb(&drops)).unwrap();
            let victim = pool.submit(carrying_bomb(&drops)).unwrap();
            pool.execute(runs.task()).unwrap();
            pool.execute(runs.task()).unwrap();
            assert_eq!(victim.join().unwrap_err().kind(), JoinErrorKind::Discarded);
        });
        assert_eq!((drops.get(), runs.get()), (2, 2));
    });
}

#[test]
fn a_capture_that_panics_when_discarded_does_not_cost_the_handle() {
    watchdog(|| {
        let drops = Counter::new();
        survives(RejectionPolicy::Discard, |pool| {
            fill(pool);
            let handle = pool.submit(carrying_bomb(&drops)).unwrap();
            assert_eq!(handle.join().unwrap_err().kind(), JoinErrorKind::Discarded);
        });
        assert_eq!(drops.get(), 1);
    });
}

#[test]
fn a_capture_that_panics_when_cancelled_or_expired_does_not_cost_the_handle() {
    watchdog(|| {
        let drops = Counter::new();
        let mut expired = None;
        survives(RejectionPolicy::Abort, |pool| {
            expired = pool
                .task()
                .start_within(Duration::from_nanos(1))
                .submit(carrying_bomb(&drops))
                .ok();
            let cancelled = pool.submit(carrying_bomb(&drops)).unwrap();
            // The closure drops on this thread, so its panic may surface here.
            _ = catch_unwind(AssertUnwindSafe(|| cancelled.cancel()));
            assert_eq!(
                cancelled.join().unwrap_err().kind(),
                JoinErrorKind::Cancelled
            );
        });
        assert_eq!(
            expired.unwrap().join().unwrap_err().kind(),
            JoinErrorKind::Expired
        );
        assert_eq!(drops.get(), 2);
    });
}

#[test]
fn an_unwanted_result_that_panics_on_drop_costs_nothing_else() {
    watchdog(|| {
        let drops = Counter::new();
        survives(RejectionPolicy::Abort, |pool| {
            let result = bomb(&drops);
            drop(pool.submit(move || result).unwrap());
        });
        assert_eq!(drops.get(), 1);
    });
}

#[test]
fn a_result_that_panics_as_its_handle_drops_is_dropped_once() {
    watchdog(|| {
        let pool = Pool::new(1).unwrap();
        let drops = Counter::new();
        let result = bomb(&drops);
        let handle = pool.submit(move || result).unwrap();
        assert!(handle.wait_timeout(PATIENCE));
        _ = catch_unwind(AssertUnwindSafe(|| drop(handle)));
        assert_eq!(on_worker(&pool, |_| 7), 7);
        assert_eq!(drops.get(), 1);
    });
}

#[test]
fn a_payload_that_panics_on_drop_costs_nothing_else() {
    watchdog(|| {
        let drops = Counter::new();
        let stats = survives(RejectionPolicy::CallerRuns, |pool| {
            // Two for the worker, then two for the caller.
            for _ in 0..2 {
                let (first, second) = (bomb(&drops), bomb(&drops));
                pool.execute(move || panic_any(first)).unwrap();
                let handle = pool.submit(move || panic_any(second)).unwrap();
                _ = catch_unwind(AssertUnwindSafe(|| drop(handle)));
            }
        });
        assert_eq!((stats.panicked, stats.caller_ran, drops.get()), (2, 2, 4));
    });
}

#[test]
fn a_payload_whose_drop_throws_another_such_payload_costs_nothing_else() {
    watchdog(|| {
        struct Hydra;
        impl Drop for Hydra {
            fn drop(&mut self) {
                std::panic::resume_unwind(Box::new(Hydra));
            }
        }
        let stats = survives(RejectionPolicy::Abort, |pool| {
            pool.execute(|| panic_any(Hydra)).unwrap()
        });
        assert_eq!(stats.panicked, 1);
    });
}

#[test]
fn a_pool_dropped_by_a_panicking_owner_still_runs_its_tasks() {
    watchdog(|| {
        let runs = Counter::new();
        let counter = runs.clone();
        let owner = thread::spawn(move || {
            let pool = Pool::new(1).unwrap();
            let _gate = occupy(&pool, 1);
            pool.execute(counter.task()).unwrap();
            panic!("expected");
        });
        owner.join().unwrap_err();
        assert_eq!(runs.get(), 1);
    });
}
