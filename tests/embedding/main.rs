//! The pool inside a service: async calls, cancelling, sets of handles and scopes.

#[path = "../support/mod.rs"]
mod support;

#[macro_use]
mod runtimes;

mod awaiting;
mod cancelling;
mod deadlines;
mod join_set;
mod scope;
mod waiting_for_room;
mod wakers;

use millpond::{Builder, JoinError, JoinErrorKind, Pool, Queue};

use support::{Gate, occupy};

/// One thread, and room for `capacity` waiting tasks.
fn single(capacity: usize) -> Builder {
    Pool::builder().threads(1).queue(Queue::bounded(capacity))
}

/// A [`single`] pool whose thread is held by the gate.
fn blocked(capacity: usize) -> (Pool, Gate) {
    let pool = single(capacity).build().unwrap();
    let gate = occupy(&pool, 1);
    (pool, gate)
}

/// A [`blocked`] pool with no room left.
fn full(capacity: usize) -> (Pool, Gate) {
    let (pool, gate) = blocked(capacity);
    (0..capacity).for_each(|_| pool.execute(|| ()).unwrap());
    (pool, gate)
}

/// A result in a form that can be compared.
fn outcome<T>(result: Result<T, JoinError>) -> Result<T, JoinErrorKind> {
    result.map_err(|error| error.kind())
}

/// Checks that a one-thread pool takes exactly `capacity` waiting tasks once it is idle.
#[track_caller]
fn assert_has_all_its_room(pool: &Pool, capacity: usize) {
    pool.wait_idle();
    support::assert_balanced(&pool.stats());
    let _gate = occupy(pool, 1);
    let taken = (0..=capacity).filter(|_| pool.try_execute(|| ()).is_ok());
    assert_eq!(taken.count(), capacity);
}
