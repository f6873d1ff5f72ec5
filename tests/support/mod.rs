//! Helpers that the integration tests share.

// Each test binary uses its own part of this module.
#![allow(dead_code)]

pub mod threads;

use std::panic::resume_unwind;
use std::sync::atomic::{AtomicUsize, Ordering::SeqCst};
use std::sync::mpsc::{self, RecvTimeoutError};
use std::sync::{Arc, Barrier, Condvar, Mutex};
use std::thread;
use std::time::{Duration, Instant};

use millpond::{Builder, Pool, PoolHandle, Queue, RejectionPolicy, Stats};

/// How long a test waits for something that must happen. Only a failing test waits it out.
pub const PATIENCE: Duration = Duration::from_secs(30);

/// How long a test watches for something that must not happen. Load can hide a bug from such a
/// check, but cannot fail a correct pool.
pub const GLANCE: Duration = Duration::from_millis(30);

/// Runs `test` on a thread of its own, so that a hang becomes a failure.
#[track_caller]
pub fn watchdog(test: impl FnOnce() + Send + 'static) {
    // Longer than `PATIENCE`, so that a more precise wait inside the test reports first.
    watchdog_within(2 * PATIENCE, test);
}

/// A [`watchdog`] for a test that needs its own limit.
#[track_caller]
pub fn watchdog_within(limit: Duration, test: impl FnOnce() + Send + 'static) {
    watchdog_of_progress(limit, || 0, test);
}

/// A [`watchdog_within`] that gives the test another `limit` whenever `progress` has moved.
#[track_caller]
pub fn watchdog_of_progress(
    limit: Duration,
    progress: impl Fn() -> usize,
    test: impl FnOnce() + Send + 'static,
) {
    let mut seen = progress();
    let (alive, ended) = mpsc::channel::<()>();
    let name = thread::current().name().unwrap_or("test").to_owned();
    let runner = thread::Builder::new().name(name).spawn(move || {
        let _alive = alive;
        test();
    });
    let runner = runner.expect("the test's thread starts");
    while ended.recv_timeout(limit) == Err(RecvTimeoutError::Timeout) {
        let before = std::mem::replace(&mut seen, progress());
        assert!(seen != before, "the test still hangs after {limit:?}");
    }
    runner.join().unwrap_or_else(|panic| resume_unwind(panic));
}

/// Polls `condition` until it holds, and gives up with `false` after [`PATIENCE`].
#[must_use]
pub fn comes_true(mut condition: impl FnMut() -> bool) -> bool {
    let start = Instant::now();
    while !condition() {
        if start.elapsed() > PATIENCE {
            return false;
        }
        thread::sleep(Duration::from_micros(100));
    }
    true
}

/// Waits until `condition` holds, or fails naming `what`.
#[track_caller]
pub fn eventually(what: &str, condition: impl FnMut() -> bool) {
    assert!(comes_true(condition), "gave up waiting until {what}");
}

/// Fails, naming `what`, unless `condition` holds for a whole [`GLANCE`].
#[track_caller]
pub fn stays(what: &str, mut condition: impl FnMut() -> bool) {
    let start = Instant::now();
    while start.elapsed() < GLANCE {
        assert!(condition(), "it did not stay true that {what}");
        thread::sleep(Duration::from_millis(1));
    }
}

/// Checks the sum of C2, which holds while the pool is at rest.
#[track_caller]
pub fn assert_balanced(stats: &Stats) {
    let ran = stats.completed + stats.panicked;
    let never_ran = stats.cancelled + stats.expired + stats.evicted + stats.returned;
    let unfinished = (stats.queued + stats.active) as u64;
    assert_eq!(stats.accepted, ran + never_ran + unfinished, "{stats:?}");
}

/// Blocks threads until it is opened. Clones share the gate.
///
/// Dropping the original opens it, so a failing test does not then hang in its pool's drop, as
/// long as the gate is declared after the pool.
#[derive(Debug)]
pub struct Gate {
    shared: Arc<GateState>,
    original: bool,
}

#[derive(Debug, Default)]
struct GateState {
    open: Mutex<bool>,
    opened: Condvar,
    arrivals: AtomicUsize,
}

impl Gate {
    pub fn new() -> Self {
        Self {
            shared: Arc::default(),
            original: true,
        }
    }

    /// Blocks until the gate is open.
    pub fn wait(&self) {
        self.shared.arrivals.fetch_add(1, SeqCst);
        let open = self.shared.open.lock().unwrap();
        drop(self.shared.opened.wait_while(open, |open| !*open).unwrap());
    }

    /// A task that waits at this gate.
    pub fn task(&self) -> impl FnOnce() + Send + 'static + use<> {
        let gate = self.clone();
        move || gate.wait()
    }

    pub fn open(&self) {
        *self.shared.open.lock().unwrap() = true;
        self.shared.opened.notify_all();
    }

    /// How many calls of `wait` have begun.
    pub fn arrivals(&self) -> usize {
        self.shared.arrivals.load(SeqCst)
    }

    #[track_caller]
    pub fn await_arrivals(&self, count: usize) {
        let arrived = comes_true(|| self.arrivals() >= count);
        assert!(arrived, "{} of {count} reached the gate", self.arrivals());
    }
}

impl Clone for Gate {
    fn clone(&self) -> Self {
        Self {
            shared: Arc::clone(&self.shared),
            original: false,
        }
    }
}

impl Drop for Gate {
    fn drop(&mut self) {
        if self.original {
            self.open();
        }
    }
}

/// Blocks `threads` threads of `pool`, with one task each, until the returned gate opens or drops.
#[track_caller]
#[must_use]
pub fn occupy(pool: &PoolHandle, threads: usize) -> Gate {
    let gate = Gate::new();
    for started in 1..=threads {
        pool.execute(gate.task()).expect("the pool has a thread");
        gate.await_arrivals(started);
    }
    gate
}

/// A pool of `threads` threads with room for `capacity` waiting tasks.
pub fn bounded(threads: usize, capacity: usize, policy: RejectionPolicy) -> Pool {
    let builder = Pool::builder().threads(threads).rejection(policy);
    builder.queue(Queue::bounded(capacity)).build().unwrap()
}

/// The start of a pool that grows from `core` to `max` threads.
pub fn elastic(core: usize, max: usize) -> Builder {
    Pool::builder().core_threads(core).max_threads(max)
}

/// A pool with no room: one thread waits at the gate, and one empty task is queued.
///
/// Bind it as `let (pool, gate)`, which drops the gate first.
pub fn saturated(policy: RejectionPolicy) -> (Pool, Gate) {
    let pool = bounded(1, 1, policy);
    let gate = occupy(&pool, 1);
    pool.execute(|| ()).unwrap();
    (pool, gate)
}

/// Submits empty tasks until the pool is full, and returns how many it accepted.
pub fn fill(pool: &PoolHandle) -> usize {
    // Bounded, so that a pool that never refuses fails the test before it exhausts the memory.
    let accepted = (0..1 << 20).position(|_| pool.try_execute(|| ()).is_err());
    accepted.expect("the pool refuses a task in the end")
}

/// Runs `work` as a task of `pool`, and returns its result or resumes its panic.
pub fn on_worker<T: Send + 'static>(
    pool: &PoolHandle,
    work: impl FnOnce(&PoolHandle) -> T + Send + 'static,
) -> T {
    let handle = pool.clone();
    let result = pool.submit(move || work(&handle)).unwrap().join();
    result.unwrap_or_else(|error| resume_unwind(error.into_panic().expect("the task ran")))
}

/// Runs `work(index)` on `count` threads that start together, and returns their results.
pub fn in_parallel<T: Send>(count: usize, work: impl Fn(usize) -> T + Sync) -> Vec<T> {
    let start = Barrier::new(count);
    let run = |index| {
        start.wait();
        work(index)
    };
    thread::scope(|scope| {
        let threads: Vec<_> = (0..count).map(|i| scope.spawn(move || run(i))).collect();
        let results = threads.into_iter().map(|thread| thread.join());
        results
            .map(|result| result.unwrap_or_else(|panic| resume_unwind(panic)))
            .collect()
    })
}

/// A shared count of runs or drops. Clones share the count.
#[derive(Clone, Debug, Default)]
pub struct Counter(Arc<AtomicUsize>);

impl Counter {
    pub fn new() -> Self {
        Self::default()
    }

    /// Adds one, and returns the count before.
    pub fn bump(&self) -> usize {
        self.0.fetch_add(1, SeqCst)
    }

    pub fn get(&self) -> usize {
        self.0.load(SeqCst)
    }

    /// A task or hook that adds one each time it is called.
    pub fn task(&self) -> impl Fn() + Send + Sync + 'static + use<> {
        let counter = self.clone();
        move || {
            counter.bump();
        }
    }

    /// A value that adds one when it is dropped.
    pub fn on_drop(&self) -> OnDrop {
        OnDrop::new(self.task())
    }

    #[track_caller]
    pub fn await_at_least(&self, count: usize) {
        let reached = comes_true(|| self.get() >= count);
        assert!(reached, "the count is {}, not {count}", self.get());
    }
}

/// Calls a closure when dropped.
pub struct OnDrop(Option<Box<dyn FnOnce() + Send>>);

impl OnDrop {
    pub fn new(action: impl FnOnce() + Send + 'static) -> Self {
        Self(Some(Box::new(action)))
    }
}

impl Drop for OnDrop {
    fn drop(&mut self) {
        if let Some(action) = self.0.take() {
            action();
        }
    }
}

/// Events in the order they happened. Clones share the list.
#[derive(Clone, Debug)]
pub struct Log<T>(Arc<Mutex<Vec<T>>>);

impl<T: Clone + Send + 'static> Log<T> {
    pub fn new() -> Self {
        Self(Arc::default())
    }

    pub fn push(&self, event: T) {
        self.0.lock().unwrap().push(event);
    }

    /// A task that records `event`.
    pub fn task(&self, event: T) -> impl FnOnce() + Send + 'static + use<T> {
        let log = self.clone();
        move || log.push(event)
    }

    pub fn events(&self) -> Vec<T> {
        self.0.lock().unwrap().clone()
    }
}
