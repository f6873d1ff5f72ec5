//! What the models share.
#![allow(dead_code, reason = "each test binary uses a part")]

use std::collections::BTreeSet;
use std::fmt::Debug;
use std::sync::Arc;

use loom::cell::UnsafeCell;
use millpond_loom::model::{Signal, rest, thread, unexplored};
use millpond_loom::{Builder, Pool, PoolHandle, RunState};

/// A count in plain memory: loom fails the model if two uses of it are not ordered.
#[derive(Clone, Default)]
pub struct Plain(Arc<Racy>);

#[derive(Default)]
struct Racy(UnsafeCell<usize>);

// SAFETY: a model's threads share one real thread, and loom checks each access.
unsafe impl Sync for Racy {}

impl Plain {
    pub fn get(&self) -> usize {
        // SAFETY: as above.
        self.0.0.with(|count| unsafe { *count })
    }

    pub fn bump(&self) {
        // SAFETY: as above.
        self.0.0.with_mut(|count| unsafe { *count += 1 });
    }

    /// A task that bumps it.
    pub fn task(&self) -> impl Fn() + Send + Sync + use<> {
        let count = self.clone();
        move || count.bump()
    }
}

/// Fails unless the model reached exactly these outcomes, so that it cannot pass by missing its race.
#[track_caller]
pub fn assert_reached<T: Ord + Debug>(reached: BTreeSet<T>, expected: impl IntoIterator<Item = T>) {
    assert_eq!(reached, BTreeSet::from_iter(expected));
}

/// A pool with no thread yet.
pub fn cold(builder: Builder) -> Pool {
    builder.build().unwrap()
}

/// A pool whose core threads have started and gone to sleep.
pub fn warm(builder: Builder) -> Pool {
    unexplored(|| {
        let pool = cold(builder);
        pool.prestart_core_threads().unwrap();
        pool
    })
}

/// Blocks a worker in a task until the signal is given.
pub fn occupy(pool: &PoolHandle) -> Signal {
    occupy_then(pool, |_| ())
}

/// As `occupy`, and the task goes on with `then`.
pub fn occupy_then(pool: &PoolHandle, then: impl FnOnce(&PoolHandle) + Send + 'static) -> Signal {
    let release = Signal::default();
    let (released, handle) = (release.clone(), pool.clone());
    let task = move || {
        released.wait();
        then(&handle);
    };
    unexplored(|| pool.try_execute(task).unwrap());
    release
}

/// Makes a call on another thread.
pub fn meanwhile<T: Send + 'static>(
    pool: &PoolHandle,
    call: impl FnOnce(&PoolHandle) -> T + Send + 'static,
) -> thread::JoinHandle<T> {
    let pool = pool.clone();
    thread::spawn(move || call(&pool))
}

/// Lets the race end. Then checks that no task is left and the counts add up, before the pool's drop
/// can wake a worker that overslept.
#[track_caller]
pub fn finish(pool: Pool) {
    rest();
    unexplored(|| {
        let stats = pool.stats();
        assert_eq!((stats.queued, stats.active), (0, 0), "{stats:?}");
        let ended = stats.completed + stats.panicked + stats.cancelled + stats.expired;
        assert_eq!(stats.accepted, ended + stats.evicted + stats.returned);
        assert!(matches!(
            stats.state,
            RunState::Running | RunState::Terminated
        ));
        drop(pool);
    });
}
