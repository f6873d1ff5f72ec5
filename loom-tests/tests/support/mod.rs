//! What the models share.
#![allow(dead_code, reason = "each test binary uses a part")]

use std::collections::BTreeSet;
use std::fmt::Debug;
use std::pin::Pin;
use std::sync::atomic::AtomicUsize;
use std::sync::atomic::Ordering::Relaxed;
use std::sync::{Arc, Mutex};
use std::task::{Context, Poll, Wake, Waker};
use std::time::Duration;

use loom::cell::UnsafeCell;
use millpond_loom::model::{Signal, rest, thread, unexplored};
use millpond_loom::{Builder, Pool, PoolHandle, Queue, Rejected, RejectedKind, RunState};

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

/// Bumps its count when it is dropped.
pub struct BumpOnDrop(pub Plain);

impl Drop for BumpOnDrop {
    fn drop(&mut self) {
        self.0.bump();
    }
}

/// A record that loom cannot see, so that it orders nothing and adds no interleavings.
pub struct Log<T>(Arc<Mutex<Vec<T>>>);

impl<T> Default for Log<T> {
    fn default() -> Self {
        Self(Arc::default())
    }
}

impl<T> Clone for Log<T> {
    fn clone(&self) -> Self {
        Self(Arc::clone(&self.0))
    }
}

impl<T: Send + 'static> Log<T> {
    pub fn push(&self, entry: T) {
        self.0.lock().unwrap().push(entry);
    }

    pub fn take(&self) -> Vec<T> {
        std::mem::take(&mut self.0.lock().unwrap())
    }

    /// A task that logs `entry`.
    pub fn task(&self, entry: T) -> impl FnOnce() + Send + use<T> {
        let log = self.clone();
        move || log.push(entry)
    }
}

/// Makes tasks that keep their threads, so that each needs one of its own.
#[derive(Clone, Default)]
pub struct Blockers(Log<Signal>);

impl Blockers {
    pub fn task(&self) -> impl FnOnce() + Send + use<> {
        let started = self.0.clone();
        move || {
            let release = Signal::default();
            started.push(release.clone());
            release.wait();
        }
    }

    /// Lets the race end, checks how many have started, and lets those go.
    #[track_caller]
    pub fn assert_started(&self, expected: usize) {
        rest();
        let started = self.0.take();
        assert_eq!(started.len(), expected, "tasks that got a thread");
        unexplored(|| started.iter().for_each(Signal::give));
    }
}

/// A waker that counts its calls.
#[derive(Default)]
pub struct Wakes(AtomicUsize);

impl Wake for Wakes {
    fn wake(self: Arc<Self>) {
        self.0.fetch_add(1, Relaxed);
    }
}

impl Wakes {
    pub fn poll<F: Future + Unpin>(self: &Arc<Self>, future: &mut F) -> Poll<F::Output> {
        let waker = Waker::from(Arc::clone(self));
        Pin::new(future).poll(&mut Context::from_waker(&waker))
    }

    pub fn count(&self) -> usize {
        self.0.load(Relaxed)
    }
}

/// Whether a submission was accepted. If not, it must have been refused as `kind`.
#[track_caller]
pub fn accepted_unless<T>(kind: RejectedKind, answer: Result<T, Rejected>) -> bool {
    answer.map_err(|no| assert_eq!(no.kind(), kind)).is_ok()
}

pub const KEEP_ALIVE: Duration = Duration::from_secs(1);

/// Settings for a pool of `core` to `max` threads, whose queue never opens its doors.
pub fn threads(core: usize, max: usize) -> Builder {
    let builder = Pool::builder().core_threads(core).max_threads(max);
    builder.keep_alive(KEEP_ALIVE).queue(Queue::bounded(8))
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

/// A pool whose first thread is in a task that waits for the signal.
pub fn busy(builder: Builder) -> (Pool, Signal) {
    let pool = unexplored(|| cold(builder));
    let release = occupy(&pool);
    (pool, release)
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

/// Lets the race end, and then gives the signal and finishes.
#[track_caller]
pub fn release_and_finish(pool: Pool, release: &Signal) {
    rest();
    unexplored(|| release.give());
    finish(pool);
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
