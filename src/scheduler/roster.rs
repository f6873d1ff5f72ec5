//! Starting, retiring and joining threads.
//!
//! These are slow anyway, and take turns under one lock. A thread is counted in `ctl` only once it
//! exists, so nobody is told `Ok` on the strength of one that then fails to start.

use std::collections::BTreeMap;
use std::io;
use std::time::Duration;

use super::ctl::{Phase, Word};
use super::slots::Seat;
use super::{Scheduler, Worker};
use crate::observe::Hooks;
use crate::sync::atomic::Ordering::{Acquire, Relaxed, Release};
use crate::sync::atomic::{AtomicBool, AtomicUsize};
use crate::sync::thread::{self, JoinHandle};
use crate::sync::{Arc, Mutex, Parker, Tick, catch, drop_payload, panic_message};
use crate::task::Job;

type Run = Box<dyn FnOnce() + Send>;
pub(crate) type ThreadFactory =
    Box<dyn Fn(thread::Builder, Run) -> io::Result<JoinHandle<()>> + Send + Sync>;

#[derive(Default)]
pub(super) struct Roster {
    book: Mutex<Book>,
    /// Workers, and former ones whose `on_thread_stop` has not ended.
    present: AtomicUsize,
    largest: AtomicUsize,
    is_spawn_failing: AtomicBool,
    /// Threads that have left or soon will. Each leaving worker joins those that have finished: if
    /// it waited for one that waits in turn, threads could pile up faster than that chain ends.
    unjoined: Mutex<Vec<JoinHandle<()>>>,
}

#[derive(Default)]
struct Book {
    vacant: BTreeMap<usize, Seat>,
    started: u64,
}

impl Roster {
    pub(super) fn largest(&self) -> usize {
        self.largest.load(Relaxed)
    }

    pub(super) fn is_spawn_failing(&self) -> bool {
        self.is_spawn_failing.load(Relaxed)
    }

    pub(super) fn forget_spawn_failure(&self) {
        self.is_spawn_failing.store(false, Relaxed);
    }

    pub(super) fn is_empty(&self) -> bool {
        // Acquire: pairs with `depart`, so `on_terminated` sees what `on_thread_stop` did.
        // No model fails without this: the census that follows acquires as well.
        self.present.load(Acquire) == 0
    }

    fn trade_for_finished(&self, thread: JoinHandle<()>) -> Vec<JoinHandle<()>> {
        let unjoined = &mut *self.unjoined.lock();
        let finished;
        (finished, *unjoined) = unjoined.drain(..).partition(JoinHandle::is_finished);
        unjoined.push(thread);
        finished
    }
}

/// The count of workers that a new one must stay within.
#[derive(Clone, Copy)]
pub(super) enum Bound {
    Core,
    CoreOrOne,
    Max,
}

pub(super) enum NotStarted {
    /// The pool has closed, or reached the bound.
    NoPlace,
    Failed(io::Error),
}

/// What a new thread waits for. `None` dismisses it.
type Orders = Option<(Seat, JoinHandle<()>, Option<Job>)>;

#[derive(Default)]
struct Mailbox {
    orders: Mutex<Option<Orders>>,
    parker: Parker,
}

impl Mailbox {
    fn send(&self, orders: Orders) {
        *self.orders.lock() = Some(orders);
        self.parker.unpark();
    }

    fn receive(&self) -> Orders {
        loop {
            if let Some(orders) = self.orders.lock().take() {
                return orders;
            }
            self.parker.park(Tick::NEVER);
        }
    }
}

/// A thread that is counted, and waits to be told to go.
#[must_use]
pub(super) struct Launch {
    mailbox: Arc<Mailbox>,
    seat: Seat,
    thread: JoinHandle<()>,
    runs_user_code_first: bool,
}

impl Launch {
    pub(super) fn go(self, mut first: Option<Job>) {
        if self.runs_user_code_first {
            *self.seat.slot.held_up.lock() = first.take();
        }
        self.mailbox.send(Some((self.seat, self.thread, first)));
    }
}

impl Scheduler {
    /// Starts a thread for the task that the caller is submitting.
    #[cold]
    pub(super) fn add_worker_for_task(
        self: &Arc<Self>,
        bound: Bound,
        from_worker: bool,
    ) -> Result<Launch, NotStarted> {
        let mut is_counted = false;
        // Counted before the thread is, so that nobody takes that thread for a free one.
        let launch = self.add_worker(
            bound,
            |word| word.accepts(from_worker),
            || {
                self.rare.direct.add(1, true);
                is_counted = true;
            },
        );
        if launch.is_err() && is_counted {
            self.rare.direct.add(1_u64.wrapping_neg(), true);
            self.announce_rest();
        }
        launch
    }

    /// Starts up to `most` threads with no first task, and returns how many.
    pub(super) fn add_idle_workers(self: &Arc<Self>, bound: Bound, most: u64) -> io::Result<usize> {
        let is_wanted = |word: Word| match word.phase() {
            Phase::Running | Phase::Draining => true,
            // With no worker left, termination may be under way.
            Phase::Shutdown => word.workers() > 0 && self.census().waiting() > 0,
            _ => false,
        };
        let mut started = 0;
        while (started as u64) < most {
            match self.add_worker(bound, is_wanted, || ()) {
                Ok(launch) => launch.go(None),
                Err(NotStarted::NoPlace) => break,
                Err(NotStarted::Failed(error)) => return Err(error),
            }
            started += 1;
        }
        Ok(started)
    }

    pub(crate) fn prestart_core_threads(self: &Arc<Self>) -> io::Result<usize> {
        // Bounded, as threads with a short keep-alive may retire as fast as they start.
        self.add_idle_workers(Bound::Core, self.settings.core_and_max().0 as u64)
    }

    fn add_worker(
        self: &Arc<Self>,
        bound: Bound,
        is_wanted: impl Fn(Word) -> bool,
        before_counting: impl FnOnce(),
    ) -> Result<Launch, NotStarted> {
        let has_place = |word: Word| {
            let (core, max) = self.settings.core_and_max();
            let bound = match bound {
                Bound::Core => core,
                Bound::CoreOrOne => core.max(1),
                Bound::Max => max,
            };
            word.workers() < bound && is_wanted(word)
        };
        let mut book = self.roster.book.lock();
        if !has_place(self.ctl.load()) {
            return Err(NotStarted::NoPlace);
        }
        let mailbox = Arc::new(Mailbox::default());
        let spawned = self.spawn(book.started + 1, Arc::clone(&mailbox));
        self.roster
            .is_spawn_failing
            .store(spawned.is_err(), Relaxed);
        let thread = spawned.map_err(|error| {
            // A factory may fail after it has started the thread.
            mailbox.send(None);
            NotStarted::Failed(error)
        })?;
        book.started += 1;

        let seat = match book.vacant.pop_first() {
            Some((_, seat)) => seat,
            None => self.slots.append(self.plan.hooks.timing),
        };
        before_counting();
        let Some(word) = self.ctl.add_worker(has_place) else {
            book.vacant.insert(seat.index, seat);
            mailbox.send(None);
            join(thread);
            return Err(NotStarted::NoPlace);
        };
        self.roster.present.fetch_add(1, Relaxed);
        self.roster.largest.fetch_max(word.workers(), Relaxed);
        if word.workers() == self.settings.core_and_max().0 + 1 {
            // Those who fell asleep with no time-out may be the ones to retire now.
            self.unpark_all();
        }
        Ok(Launch {
            mailbox,
            seat,
            thread,
            runs_user_code_first: self.plan.thread_factory.is_some()
                || !self.plan.hooks.thread_start.is_empty(),
        })
    }

    fn spawn(self: &Arc<Self>, number: u64, mailbox: Arc<Mailbox>) -> io::Result<JoinHandle<()>> {
        let mut builder = thread::Builder::new().name(format!("{}-{number}", self.plan.name));
        if let Some(bytes) = self.plan.stack_size {
            builder = builder.stack_size(bytes);
        }
        let scheduler = Arc::clone(self);
        let run: Run = Box::new(move || {
            if let Some((seat, thread, first)) = mailbox.receive() {
                scheduler.adopt_this_thread();
                let seat = Worker::work(&scheduler, seat, first);
                scheduler.depart(seat, thread);
            }
        });
        let spawned = catch(|| match &self.plan.thread_factory {
            Some(factory) => factory(builder, run),
            None => builder.spawn(run),
        });
        spawned.unwrap_or_else(|payload| {
            let message = panic_message(&payload).unwrap_or_default();
            let error = io::Error::other(format!("the thread factory panicked: {message:?}"));
            drop_payload(payload);
            Err(error)
        })
    }

    /// Whether a worker that has been idle for its keep-alive may retire.
    pub(super) fn may_expire(&self, word: Word) -> bool {
        self.plan.core_timeout || word.workers() > self.settings.core_and_max().0
    }

    /// Takes a searcher out of both counts, if it should go and no task needs it.
    pub(super) fn try_retire(&self, has_expired: bool) -> bool {
        let should_go = |word: Word| {
            word.phase() >= Phase::Shutdown
                || word.workers() > self.settings.max()
                || (has_expired && self.may_expire(word))
        };
        if !should_go(self.ctl.load()) {
            return false;
        }
        // The lock may be held through a slow thread start, and a searcher keeps others asleep.
        self.stop_searching();
        let has_retired = self.retire(should_go);
        if !has_retired {
            self.start_searching();
        }
        has_retired
    }

    fn retire(&self, should_go: impl Fn(Word) -> bool) -> bool {
        let _book = self.roster.book.lock();
        let Some(word) = self.ctl.remove_worker(should_go) else {
            return false;
        };
        // A submitter that still counted on this worker is in the census.
        let is_needed = word.phase() < Phase::Stop
            && word.workers() < self.settings.max()
            && self.census().waiting() > 0;
        !(is_needed && self.ctl.add_worker(|_| true).is_some())
    }

    fn depart(&self, seat: Seat, thread: JoinHandle<()>) {
        self.roster.book.lock().vacant.insert(seat.index, seat);
        Hooks::fire(&self.plan.hooks.thread_stop);
        let finished = self.roster.trade_for_finished(thread);
        // Release: pairs with `Roster::is_empty`.
        self.roster.present.fetch_sub(1, Release);
        self.announce_rest();
        finished.into_iter().for_each(join);
    }

    /// Has `wait_terminated` join one more thread, which must end once the pool has terminated.
    pub(crate) fn join_later(&self, thread: JoinHandle<()>) {
        self.roster.unjoined.lock().push(thread);
    }

    /// Joins the threads of a terminated pool. Only its waiters still take this lock.
    pub(super) fn join_threads(&self, deadline: Tick) -> bool {
        // A join has no time-out, so wait until none would block.
        while deadline != Tick::NEVER && !self.have_threads_finished() {
            if deadline.has_passed() {
                return false;
            }
            Parker::default().park(Tick::now().plus(Duration::from_micros(100)));
        }
        self.roster.unjoined.lock().drain(..).for_each(join);
        true
    }

    fn have_threads_finished(&self) -> bool {
        let unjoined = self.roster.unjoined.try_lock();
        unjoined.is_some_and(|threads| threads.iter().all(JoinHandle::is_finished))
    }
}

/// Only a factory's own code can have panicked, and the panic hook has reported that.
fn join(thread: JoinHandle<()>) {
    thread.join().unwrap_or_else(drop_payload);
}
