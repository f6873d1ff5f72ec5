//! Q4 and Q5: what a full pool does with one more task.

use std::cell::Cell;
use std::thread;
use std::time::{Duration, Instant};

use millpond::{JoinErrorKind, Pool, PoolHandle, Queue, RejectedKind, RejectionPolicy};

use crate::limits::set_capacity;
use crate::support::*;
use crate::{all_policies, blocking_policies};

type Submitter = thread::JoinHandle<Result<(), RejectedKind>>;

/// Starts threads that each submit a task that waits at `gate`, and sees that all of them block.
fn blocked_submitters(pool: &PoolHandle, count: usize, gate: &Gate) -> Vec<Submitter> {
    let submit = |_| {
        let (pool, task) = (pool.clone(), gate.task());
        thread::spawn(move || pool.execute(task).map_err(|rejected| rejected.kind()))
    };
    let submitters: Vec<Submitter> = (0..count).map(submit).collect();
    stays("the submitters wait", || returned(&submitters) == 0);
    submitters
}

fn returned(submitters: &[Submitter]) -> usize {
    submitters
        .iter()
        .filter(|submitter| submitter.is_finished())
        .count()
}

fn evicting_priority_pool(capacity: usize) -> Pool {
    let builder = Pool::builder().threads(1).queue(Queue::priority(capacity));
    builder
        .rejection(RejectionPolicy::DiscardOldest)
        .build()
        .unwrap()
}

/// Submits a chain of tasks, each from inside the one before, and logs how deep each is nested.
fn submit_chain(pool: &PoolHandle, length: usize, depths: &Log<usize>) {
    thread_local!(static DEPTH: Cell<usize> = const { Cell::new(0) });
    let (handle, depths) = (pool.clone(), depths.clone());
    let link = move || {
        DEPTH.set(DEPTH.get() + 1);
        depths.push(DEPTH.get());
        if length > 1 {
            submit_chain(&handle, length - 1, &depths);
        }
        DEPTH.set(DEPTH.get() - 1);
    };
    pool.execute(link).unwrap();
}

#[test]
fn the_try_calls_never_wait_and_skip_the_policy() {
    watchdog(|| {
        for policy in all_policies() {
            let (pool, _gate) = saturated(policy);
            let runs = Counter::new();
            let refusals = [
                pool.try_execute(runs.task()).unwrap_err(),
                pool.try_submit(runs.task()).unwrap_err(),
                pool.task()
                    .name("named")
                    .try_execute(runs.task())
                    .unwrap_err(),
                pool.task()
                    .priority(255)
                    .try_submit(runs.task())
                    .unwrap_err(),
            ];
            for rejected in refusals {
                assert_eq!(rejected.kind(), RejectedKind::Full);
                assert_eq!(
                    pool.try_resubmit(rejected.into_task()).unwrap_err().kind(),
                    RejectedKind::Full
                );
            }
            assert_eq!((runs.get(), pool.stats().evicted), (0, 0));
        }
    });
}

#[test]
fn a_custom_policy_refuses_by_giving_the_task_back() {
    watchdog(|| {
        let (pool, _gate) = saturated(RejectionPolicy::custom(|task, _| Err(task)));
        let rejected = pool.task().name("late").execute(|| ()).unwrap_err();
        assert_eq!(rejected.kind(), RejectedKind::Full);
        assert_eq!(rejected.into_task().name(), Some("late"));
    });
}

#[test]
fn q4_discard_oldest_evicts_the_oldest_waiting_task() {
    watchdog(|| {
        let pool = bounded(1, 3, RejectionPolicy::DiscardOldest);
        let gate = occupy(&pool, 1);
        let log = Log::new();
        for number in 0..10_u64 {
            pool.execute(log.task(number)).unwrap();
            assert_eq!(pool.stats().evicted, number.saturating_sub(2));
        }
        gate.open();
        pool.wait_idle();
        assert_eq!(log.events(), [7, 8, 9]);
    });
}

#[test]
fn q4_discard_oldest_evicts_one_task_even_above_a_lowered_capacity() {
    watchdog(|| {
        let pool = bounded(1, 10, RejectionPolicy::DiscardOldest);
        let _gate = occupy(&pool, 1);
        fill(&pool);
        set_capacity(&pool, 2);
        pool.execute(|| ()).unwrap();
        let stats = pool.stats();
        assert_eq!((stats.evicted, stats.queued), (1, 10));
    });
}

#[test]
fn q4_racing_submitters_evict_one_task_each() {
    watchdog(|| {
        let pool = bounded(1, 4, RejectionPolicy::DiscardOldest);
        let _gate = occupy(&pool, 1);
        fill(&pool);
        in_parallel(4, |_| (0..1_000).for_each(|_| pool.execute(|| ()).unwrap()));
        let stats = pool.stats();
        assert_eq!((stats.evicted, stats.queued), (4_000, 4));
    });
}

#[test]
fn q4_a_task_that_its_joiner_ran_is_not_the_one_evicted() {
    watchdog(|| {
        let pool = bounded(1, 1, RejectionPolicy::DiscardOldest);
        let log = Log::new();
        let record = log.clone();
        on_worker(&pool, move |pool| {
            pool.submit(record.task("joined")).unwrap().join().unwrap();
            pool.execute(record.task("evicted")).unwrap();
            pool.execute(record.task("newest")).unwrap();
        });
        pool.wait_idle();
        assert_eq!(log.events(), ["joined", "newest"]);
        assert_balanced(&pool.stats());
    });
}

#[test]
fn q4_the_oldest_is_still_evicted_first_after_many_inline_joins() {
    watchdog(|| {
        let pool = bounded(1, 3, RejectionPolicy::DiscardOldest);
        let log = Log::new();
        let record = log.clone();
        on_worker(&pool, move |pool| {
            pool.execute(record.task(0)).unwrap();
            crate::join_many_inline(pool);
            for number in 1..4 {
                pool.execute(record.task(number)).unwrap();
            }
        });
        pool.wait_idle();
        assert_eq!(log.events(), [1, 2, 3]);
    });
}

#[test]
fn q4_a_priority_queue_evicts_the_oldest_of_the_lowest_priority() {
    watchdog(|| {
        let pool = evicting_priority_pool(3);
        let gate = occupy(&pool, 1);
        let log = Log::new();
        for (name, priority) in [
            ("high", 200),
            ("low 1", 5),
            ("low 2", 5),
            ("low 3", 5),
            ("middle", 90),
        ] {
            pool.task()
                .priority(priority)
                .execute(log.task(name))
                .unwrap();
        }
        gate.open();
        pool.wait_idle();
        assert_eq!(log.events(), ["high", "middle", "low 3"]);
    });
}

#[test]
fn q4_a_priority_queue_drops_a_newcomer_that_is_lower_still() {
    watchdog(|| {
        let pool = evicting_priority_pool(1);
        let gate = occupy(&pool, 1);
        let [waiting, newcomer] =
            [5, 4].map(|priority| pool.task().priority(priority).submit(|| ()).unwrap());
        assert_eq!(
            newcomer.join().unwrap_err().kind(),
            JoinErrorKind::Discarded
        );
        gate.open();
        waiting.join().unwrap();
        let stats = pool.stats();
        assert_eq!((stats.rejected, stats.evicted), (1, 0));
    });
}

#[test]
fn q4_discard_oldest_with_hand_off_is_a_config_error() {
    for queue in [Queue::handoff(), Queue::bounded(0)] {
        let builder = Pool::builder()
            .queue(queue)
            .rejection(RejectionPolicy::DiscardOldest);
        let error = builder.build().unwrap_err().to_string();
        assert!(error.contains("DiscardOldest"), "{error}");
    }
}

#[test]
fn q5_one_freed_slot_reaches_a_blocked_submitter_even_if_no_further_task_ends() {
    watchdog(|| {
        for capacity in [0, 1, 1_024] {
            for policy in blocking_policies() {
                let pool = bounded(2, capacity, policy);
                let workers = [occupy(&pool, 1), occupy(&pool, 1)];
                let forever = Gate::new();
                while pool.try_execute(forever.task()).is_ok() {}
                let submitters = blocked_submitters(&pool, 3, &forever);
                for (earlier, worker) in workers.iter().enumerate() {
                    worker.open();
                    eventually("one more submitter returns", || {
                        returned(&submitters) > earlier
                    });
                }
                stays("the last submitter waits", || returned(&submitters) == 2);
                forever.open();
                for submitter in submitters {
                    submitter.join().unwrap().unwrap();
                }
            }
        }
    });
}

#[test]
fn q5_room_freed_by_an_inline_join_reaches_a_blocked_submitter() {
    watchdog(|| {
        let pool = bounded(1, 1, RejectionPolicy::Block);
        on_worker(&pool, |pool| {
            let (gate, accepted) = (Gate::new(), pool.clone());
            let child = pool.submit(move || {
                eventually("the submitter gets in", || accepted.stats().accepted == 3)
            });
            let _submitters = blocked_submitters(pool, 1, &gate);
            child.unwrap().join().unwrap();
        });
    });
}

#[test]
fn q5_block_for_gives_up_as_full_after_its_time() {
    watchdog(|| {
        for limit in [Duration::ZERO, GLANCE] {
            let (pool, gate) = saturated(RejectionPolicy::BlockFor(limit));
            let start = Instant::now();
            assert_eq!(pool.execute(|| ()).unwrap_err().kind(), RejectedKind::Full);
            assert!(start.elapsed() >= limit);
            gate.open();
            pool.wait_idle();
            let _gate = occupy(&pool, 1);
            assert_eq!(fill(&pool), 1, "giving up costs no room");
        }
    });
}

#[test]
fn q5_every_kind_of_shutdown_wakes_blocked_submitters() {
    watchdog(|| {
        let closers: [fn(Pool); 3] = [
            |pool| pool.detach().shutdown(),
            |pool| drop(pool.detach().shutdown_now()),
            |pool| drop(thread::spawn(move || drop(pool))),
        ];
        for close in closers {
            for policy in blocking_policies() {
                let (pool, gate) = saturated(policy);
                let submitters = blocked_submitters(&pool, 3, &gate);
                close(pool);
                eventually("every submitter returns", || returned(&submitters) == 3);
                for submitter in submitters {
                    assert_eq!(submitter.join().unwrap(), Err(RejectedKind::ShutDown));
                }
            }
        }
    });
}

#[test]
fn q5_on_the_pools_own_worker_blocking_policies_run_the_task_there() {
    watchdog(|| {
        for policy in blocking_policies() {
            let pool = bounded(1, 1, policy);
            on_worker(&pool, |pool| {
                fill(pool);
                let child = pool.submit(|| thread::current().id()).unwrap();
                assert!(child.is_finished());
                assert_eq!(child.join().unwrap(), thread::current().id());
            });
            assert_eq!(pool.stats().caller_ran, 1);
        }
    });
}

#[test]
fn q5_caller_run_tasks_pass_through_the_hooks_and_have_their_panics_caught() {
    watchdog(|| {
        let log = Log::new();
        let (before, after) = (log.clone(), log.clone());
        let caller = thread::current().id();
        let pool = Pool::builder()
            .threads(1)
            .queue(Queue::handoff())
            .rejection(RejectionPolicy::CallerRuns)
            .before_execute(move |_| before.push(("before", thread::current().id() == caller)))
            .after_execute(move |_, report| {
                let event = if report.panicked() {
                    "panicked"
                } else {
                    "after"
                };
                after.push((event, thread::current().id() == caller));
            })
            .build()
            .unwrap();
        let _gate = occupy(&pool, 1);
        assert_eq!(pool.submit(|| 7).unwrap().join().unwrap(), 7);
        pool.execute(|| panic!("expected")).unwrap();
        let handle = pool.submit(|| panic!("expected")).unwrap();
        assert_eq!(handle.join().unwrap_err().kind(), JoinErrorKind::Panicked);
        let on_caller = [
            "before", "after", "before", "panicked", "before", "panicked",
        ]
        .map(|event| (event, true));
        assert_eq!(log.events()[1..], on_caller);
    });
}

#[test]
fn q5_the_129th_nested_caller_run_is_queued_past_the_capacity() {
    watchdog(|| {
        for capacity in [0, 1] {
            let pool = bounded(1, capacity, RejectionPolicy::CallerRuns);
            let gate = occupy(&pool, 1);
            fill(&pool);
            let depths = Log::new();
            submit_chain(&pool, 129, &depths);
            assert_eq!(depths.events(), Vec::from_iter(1..=128));
            assert_balanced(&pool.stats());
            assert_eq!(pool.stats().queued, capacity + 1);
            gate.open();
            pool.wait_idle();
            assert_eq!(depths.events().len(), 129);
            assert_balanced(&pool.stats());
        }
    });
}

#[test]
fn q5_a_long_chain_on_a_full_pool_is_never_refused_and_keeps_the_stack_short() {
    watchdog(|| {
        for policy in blocking_policies()
            .into_iter()
            .chain([RejectionPolicy::CallerRuns])
        {
            let pool = bounded(1, 0, policy);
            let depths = Log::new();
            submit_chain(&pool, 2_000, &depths);
            pool.wait_idle();
            let depths = depths.events();
            assert_eq!(depths.len(), 2_000);
            // One task that the worker took, and 128 caller-runs inside it.
            assert_eq!(depths.iter().max(), Some(&129));
            assert_eq!(pool.stats().rejected, 0);
        }
    });
}
