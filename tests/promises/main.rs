//! The pool's promises, sentence by sentence. A test's name starts with the label of its promise.
//!
//! G4, and the parts of T4 and T6 that need something to go wrong, are in `tests/faults`.

#[path = "../support/mod.rs"]
mod support;

mod capacity;
mod config;
mod fairness;
mod growth;
mod joining;
mod limits;
mod order;
mod policies;
mod shutdown;
mod stats;
mod tasks;
mod traits;

use millpond::{Queue, RejectionPolicy};

/// One queue of each kind that can hold `capacity` tasks.
fn waiting_queues(capacity: usize) -> [Queue; 3] {
    [
        Queue::bounded(capacity),
        Queue::priority(capacity),
        Queue::unbounded(),
    ]
}

/// Every policy, with a custom one that keeps nothing and refuses nothing.
fn all_policies() -> [RejectionPolicy; 7] {
    [
        RejectionPolicy::Abort,
        RejectionPolicy::CallerRuns,
        RejectionPolicy::Discard,
        RejectionPolicy::DiscardOldest,
        RejectionPolicy::Block,
        RejectionPolicy::BlockFor(2 * support::PATIENCE),
        RejectionPolicy::custom(|_, _| Ok(())),
    ]
}

/// The two policies that wait for room.
fn blocking_policies() -> [RejectionPolicy; 2] {
    [
        RejectionPolicy::Block,
        RejectionPolicy::BlockFor(2 * support::PATIENCE),
    ]
}

/// Queues enough tiny tasks that the workers take them in batches.
fn flood(pool: &millpond::PoolHandle) {
    for _ in 0..5_000 {
        pool.execute(|| ()).unwrap();
    }
}

/// On a worker, joins enough tasks that the pool has to clear their remains out of its queues.
fn join_many_inline(pool: &millpond::PoolHandle) {
    for _ in 0..3_000 {
        pool.submit(|| ()).unwrap().join().unwrap();
    }
}
