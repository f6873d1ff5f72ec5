//! What one execution knows about its threads: which can run, and how long each has spun.

use std::cell::{Cell, RefCell};
use std::rc::Rc;
use std::sync::atomic::Ordering::{Acquire, Release};

use loom::MAX_THREADS;
use loom::sync::atomic::AtomicBool;
use loom::thread::Thread;

use super::atomic::Tripwire;

/// Yields after which a thread no longer lets loom choose who runs next. Two spinners could
/// otherwise hand over to each other for ever, and starve the thread that both wait for.
const FREE_YIELDS: u32 = 1;
/// Retries that a thread may make before it must let another run.
const FREE_PAUSES: u32 = 4;

struct World {
    threads: [Record; MAX_THREADS],
    spawned: Cell<usize>,
    /// Threads that are neither asleep nor finished.
    awake: Cell<usize>,
    /// The thread that waits for all the others to sleep or finish.
    observer: Cell<Option<usize>>,
    last_id: Cell<u64>,
    fences: Tripwire,
}

#[derive(Default)]
struct Record {
    asleep: Cell<Option<Thread>>,
    /// Released before each sleep, and acquired only by the observer.
    history: AtomicBool,
    yields: Cell<u32>,
    pauses: Cell<u32>,
}

std::thread_local! {
    static WORLD: RefCell<Option<Rc<World>>> = const { RefCell::new(None) };
    /// The number of the model thread that is running.
    static RUNNING: Cell<usize> = const { Cell::new(0) };
    /// Whether the model wants its races explored just now, and whether loom is doing so.
    static WANTS_EXPLORING: Cell<bool> = const { Cell::new(true) };
    static IS_EXPLORING: Cell<bool> = const { Cell::new(true) };
}

fn world() -> Rc<World> {
    WORLD.with_borrow(|world| Rc::clone(world.as_ref().expect("used outside `model::check`")))
}

/// Starts an execution.
pub(super) fn reset() {
    WORLD.set(Some(Rc::new(World {
        threads: Default::default(),
        spawned: Cell::new(0),
        awake: Cell::new(0),
        observer: Cell::new(None),
        last_id: Cell::new(0),
        fences: Tripwire::default(),
    })));
    WANTS_EXPLORING.set(true);
    IS_EXPLORING.set(true);
}

fn increment<T: Copy + From<u8> + std::ops::Add<Output = T>>(count: &Cell<T>) -> T {
    count.set(count.get() + T::from(1));
    count.get()
}

pub(crate) fn unique_id() -> u64 {
    increment(&world().last_id)
}

pub(crate) fn thread_number() -> usize {
    RUNNING.get()
}

/// Counts a thread that is about to be spawned, and wraps its body.
pub(super) fn enrol<T>(body: impl FnOnce() -> T) -> impl FnOnce() -> T {
    let number = increment(&world().spawned);
    assert!(number < MAX_THREADS, "a model has four threads at most");
    increment(&world().awake);
    move || {
        RUNNING.set(number);
        let result = body();
        publish_history();
        world().leave();
        result
    }
}

impl World {
    fn leave(&self) {
        self.awake.set(self.awake.get() - 1);
        if self.awake.get() == 0 {
            self.observer.take().into_iter().for_each(wake);
        }
    }
}

fn explore(is_on: bool) {
    match (IS_EXPLORING.replace(is_on), is_on) {
        (false, true) => loom::explore(),
        (true, false) => loom::stop_exploring(),
        _ => {}
    }
}

/// Wraps each loom operation that may switch threads. It ends the lull that a long spin began.
pub(super) fn step<T>(operation: impl FnOnce() -> T) -> T {
    let me = thread_number();
    explore(WANTS_EXPLORING.get());
    let result = operation();
    RUNNING.set(me);
    result
}

pub(super) fn set_exploring(is_on: bool) {
    WANTS_EXPLORING.set(is_on);
}

pub(super) fn approach_fence() {
    world().fences.touch();
}

/// Call it before the operation that decides on a `sleep`.
pub(super) fn publish_history() {
    let history = &world().threads[thread_number()].history;
    step(|| history.store(true, Release));
}

/// Blocks until `wake`.
pub(super) fn sleep() {
    let world = world();
    let asleep = &world.threads[thread_number()].asleep;
    asleep.set(Some(loom::thread::current()));
    world.leave();
    step(loom::thread::park);
}

/// Does nothing to a thread that is not in `sleep`, where loom's `unpark` would break into a lock.
pub(super) fn wake(number: usize) {
    let world = world();
    if let Some(thread) = world.threads[number].asleep.take() {
        increment(&world.awake);
        thread.unpark();
    }
}

/// Waits until every other thread sleeps or has finished, and sees all that they did.
pub(super) fn rest() {
    let world = world();
    if world.awake.get() > 1 {
        assert!(world.observer.replace(Some(thread_number())).is_none());
        sleep();
    }
    for record in &world.threads[1..=world.spawned.get()] {
        step(|| record.history.swap(false, Acquire));
    }
}

pub(super) fn yield_now() {
    let world = world();
    let is_free = increment(&world.threads[thread_number()].yields) <= FREE_YIELDS;
    step(|| {
        // Left to itself, loom picks the thread that has yielded least.
        explore(is_free && WANTS_EXPLORING.get());
        loom::thread::yield_now();
    });
}

pub(crate) fn pause() {
    if increment(&world().threads[thread_number()].pauses) > FREE_PAUSES {
        yield_now();
    }
}
