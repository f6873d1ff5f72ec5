//! A scope's tasks, and the threads that run them.
//!
//! At most one *helper* waits in the pool's queue at a time. When it starts it becomes a *runner*,
//! and asks for the next helper if tasks remain. Tasks are added only by the body and by runners, so
//! once the body has returned, the scope is over when no runner is at work and no task is left.

use std::time::Duration;

use crate::scheduler::{Pace, Scheduler, Terms};
use crate::sync::atomic::AtomicU64;
use crate::sync::atomic::Ordering::{Acquire, Relaxed, Release, SeqCst};
use crate::sync::atomic::fence;
use crate::sync::{
    Arc, CachePadded, Deque, Injector, Mutex, Parker, Payload, Stealer, Tick, blocking,
    drop_payload, settle, spin_until,
};
use crate::task::{Closure, Job, JoinError, Label, Receiver};

/// A runner goes to the back of the pool's queue after this long, so that other tasks get a turn.
const TIME_SLICE: Duration = Duration::from_millis(2);

const OVER: u64 = 1;
const HELPER_WAITING: u64 = 1 << 1;
const OWNER_ASLEEP: u64 = 1 << 2;
/// The body has returned.
const FINISHING: u64 = 1 << 3;
const ONE_RUNNER: u64 = 1 << 4;
/// A runner that will take no more tasks.
const ONE_LEAVER: u64 = 1 << 20;
/// Runners that have ever started, so that the owner notices one that came and went.
const ONE_START: u64 = 1 << 36;

fn runners(state: u64) -> usize {
    (state % ONE_LEAVER / ONE_RUNNER) as usize
}

fn leavers(state: u64) -> usize {
    (state % ONE_START / ONE_LEAVER) as usize
}

pub(super) struct Crew {
    scheduler: Arc<Scheduler>,
    tasks: Injector<Job>,
    state: CachePadded<AtomicU64>,
    owner: Parker,
    /// Batches in use or spare, so that a blocked runner strands none of its tasks.
    batches: Mutex<Batches>,
    helper: Mutex<Option<Receiver<()>>>,
    /// No helper is asked for before this `Tick`.
    next_request: AtomicU64,
    first_panic: Mutex<Option<Payload>>,
}

#[derive(Default)]
struct Batches {
    all: Vec<Stealer<Job>>,
    spare: Vec<Deque<Job>>,
}

impl Crew {
    pub(super) fn new(scheduler: &Arc<Scheduler>) -> Arc<Self> {
        Arc::new(Self {
            scheduler: Arc::clone(scheduler),
            tasks: Injector::new(),
            state: CachePadded::default(),
            owner: Parker::default(),
            batches: Mutex::default(),
            helper: Mutex::default(),
            next_request: AtomicU64::new(0),
            first_panic: Mutex::default(),
        })
    }

    #[inline]
    pub(super) fn add(self: &Arc<Self>, job: Job) {
        self.tasks.push(job);
        self.announce_tasks();
    }

    #[inline]
    fn announce_tasks(self: &Arc<Self>) {
        // ADD: pairs with LOOK.
        fence(SeqCst);
        let state = self.state.load(Relaxed);
        if state & OWNER_ASLEEP != 0 {
            self.wake_owner();
        }
        if state & HELPER_WAITING == 0
            && runners(state) - leavers(state) < self.scheduler.max_threads()
        {
            self.ask_for_help();
        }
    }

    #[cold]
    fn wake_owner(&self) {
        self.state.fetch_and(!OWNER_ASLEEP, Relaxed);
        self.owner.unpark();
    }

    #[cold]
    fn ask_for_help(self: &Arc<Self>) {
        if !Tick(self.next_request.load(Relaxed)).has_passed()
            || self.state.fetch_or(HELPER_WAITING, Relaxed) & HELPER_WAITING != 0
        {
            return;
        }
        let crew = Arc::clone(self);
        let label = Label {
            is_helper: true,
            ..Label::BLANK
        };
        let closure = Closure::returning(move || crew.help());
        let (mut job, receiver) =
            Job::with_receiver(closure, Some(label), Tick::NEVER, self.scheduler.id());
        // Stored first: the helper may start, and ask for the next, before `offer` returns.
        let _started = self.helper.lock().replace(receiver);
        if self.scheduler.offer(&mut job, Terms::Behind).is_err() {
            // Asking a full or closed pool again for every task would cost more than the tasks.
            self.next_request
                .store(Tick::now().plus(TIME_SLICE).0, Relaxed);
            self.state.fetch_and(!HELPER_WAITING, Relaxed);
        }
    }

    fn help(self: Arc<Self>) {
        let start = |state: u64| {
            let state = state & !HELPER_WAITING;
            // No model fails without this: a helper that starts too late would only find no task.
            (state & OVER == 0).then_some(state.wrapping_add(ONE_START + ONE_RUNNER))
        };
        if self.state.fetch_update(Relaxed, Relaxed, start).is_err() {
            return;
        }
        if self.has_tasks() {
            self.announce_tasks();
        }
        let slice_end = Tick::now().plus(TIME_SLICE);
        // While the body is adding tasks, staying costs less than coming back.
        let is_finishing = || self.state.load(Relaxed) & FINISHING != 0;
        let more_came =
            || spin_until(|| !self.tasks.is_empty() || is_finishing()) && !self.tasks.is_empty();
        while self.run_tasks(slice_end) && more_came() {}

        // It stops counting against the pool's threads first, so that a task added meanwhile gets a
        // helper from one side or the other. It keeps the scope open until that helper is in place.
        self.state.fetch_add(ONE_LEAVER, Relaxed);
        if self.has_tasks() {
            self.announce_tasks();
        }
        // Release: pairs with the load in `finish`, which then sees all that the tasks did.
        // No model fails without this: the LOOK fence above releases as well.
        self.state.fetch_sub(ONE_RUNNER + ONE_LEAVER, Release);
        self.owner.unpark();
    }

    fn has_tasks(&self) -> bool {
        // LOOK: pairs with ADD.
        fence(SeqCst);
        !self.tasks.is_empty()
            || self
                .batches
                .lock()
                .all
                .iter()
                .any(|batch| !batch.is_empty())
    }

    /// Runs tasks until it finds none, and returns true; or until a batch ends after `deadline`.
    fn run_tasks(self: &Arc<Self>, deadline: Tick) -> bool {
        let batch = self.borrow_batch();
        let pace = Pace::<1>::default();
        let found_none = self.scheduler.run_scoped(|run| {
            while !deadline.has_passed() {
                let Some(first) = self.refill(&batch, pace.next_batch(0)) else {
                    return true;
                };
                if !batch.is_empty() {
                    // Whoever looked while these were in transit has missed them.
                    self.announce_tasks();
                }
                for mut job in std::iter::once(first).chain(std::iter::from_fn(|| batch.pop())) {
                    pace.count_task();
                    if let Some(payload) = run(&mut job).err().and_then(JoinError::into_panic) {
                        self.note_panic(payload);
                    }
                }
            }
            false
        });
        self.batches.lock().spare.push(batch);
        found_none
    }

    fn borrow_batch(&self) -> Deque<Job> {
        let mut batches = self.batches.lock();
        batches.spare.pop().unwrap_or_else(|| {
            let batch = Deque::new_fifo();
            batches.all.push(batch.stealer());
            batch
        })
    }

    fn refill(&self, batch: &Deque<Job>, limit: usize) -> Option<Job> {
        settle(|| self.tasks.steal_batch_with_limit_and_pop(batch, limit)).or_else(|| {
            let batches = self.batches.lock();
            let mut others = batches.all.iter().filter(|other| !other.is_empty());
            others.find_map(|other| settle(|| other.steal()))
        })
    }

    pub(super) fn note_panic(&self, payload: Payload) {
        let mut first = self.first_panic.lock();
        if first.is_none() {
            *first = Some(payload);
        } else {
            drop(first);
            drop_payload(payload);
        }
    }

    /// Call it once the body has returned. Runs or waits for every task, and gives the first panic.
    pub(super) fn finish(self: &Arc<Self>) -> Option<Payload> {
        self.state.fetch_or(FINISHING, Relaxed);
        loop {
            // Acquire: pairs with a runner's leaving in `help`.
            // No model fails without this: the LOOK fence below acquires as well.
            let state = self.state.load(Acquire);
            if self.has_tasks() {
                self.run_tasks(Tick::NEVER);
            } else if runners(state) > 0 {
                self.wait_for_runners();
            } else if self
                .state
                .compare_exchange(state, state | OVER, Relaxed, Relaxed)
                .is_ok()
            {
                break;
            }
        }
        let helper = self.helper.lock().take();
        helper.inspect(|helper| self.scheduler.retract(helper));
        self.first_panic.lock().take()
    }

    /// Returns when they may all have left, or added a task.
    fn wait_for_runners(&self) {
        if spin_until(|| runners(self.state.load(Relaxed)) == 0 || !self.tasks.is_empty()) {
            return;
        }
        self.state.fetch_or(OWNER_ASLEEP, Relaxed);
        // A runner that has left meanwhile has ended this sleep in advance.
        if !self.has_tasks() {
            blocking(|| self.owner.park(Tick::NEVER));
        }
        self.state.fetch_and(!OWNER_ASLEEP, Relaxed);
    }
}
