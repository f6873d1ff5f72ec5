//! A worker's life: run, search, sleep, retire.

use std::cell::Cell;

use super::ctl::Phase;
use super::queue::SHARDS;
use super::search::Bearings;
use super::slots::Seat;
use super::{Pace, Scheduler};
use crate::observe::{Counter, Hooks, Tally};
use crate::sync::{Arc, Patience, Tick, scoped_thread_local, thread};
use crate::task::{Claim, Job, Started};

/// More would only take the cores that producers need.
const MOST_SPINNERS: u32 = 2;

scoped_thread_local! {
    static CURRENT: Worker;
}

pub(crate) struct Worker {
    pub(super) scheduler: Arc<Scheduler>,
    pub(super) seat: Seat,
    pub(super) pace: Pace<SHARDS>,
    pub(super) bearings: Bearings,
    pub(super) husks_made: Counter,
    patience: Cell<Patience>,
}

impl Worker {
    /// Shows the worker that this thread is, of whichever pool.
    #[inline]
    pub(crate) fn of_any_pool<R>(look: impl FnOnce(Option<&Self>) -> R) -> R {
        CURRENT.with(|current| current.innermost(look))
    }

    /// Shows the worker that this thread is, if it is one of `scheduler`'s.
    #[inline]
    pub(crate) fn current<R>(scheduler: &Scheduler, look: impl FnOnce(Option<&Self>) -> R) -> R {
        Self::of_any_pool(|worker| {
            look(worker.filter(|worker| std::ptr::eq(&*worker.scheduler, scheduler)))
        })
    }

    pub(crate) fn pool_id(&self) -> u64 {
        self.scheduler.id
    }

    #[inline]
    pub(super) fn tally(&self) -> &Tally {
        &self.seat.slot.tally
    }

    /// Works until it retires, and gives the seat back.
    pub(super) fn work(scheduler: &Arc<Scheduler>, seat: Seat, first: Option<Job>) -> Seat {
        let worker = Self {
            scheduler: Arc::clone(scheduler),
            seat,
            pace: Pace::default(),
            bearings: Bearings::default(),
            husks_made: Counter::default(),
            patience: Cell::default(),
        };
        CURRENT.with(|current| {
            current.lend(Some(&worker), || {
                scheduler.serving(|| worker.run_tasks(first))
            })
        });
        worker.seat
    }

    fn run_tasks(&self, first: Option<Job>) {
        Hooks::fire(&self.scheduler.plan.hooks.thread_start);
        if let Some(job) = first {
            self.serve(job.claim());
        }
        while let Some(claim) = self.next(Self::find_near).or_else(|| self.search()) {
            // Only now, since it may run wakers: a searcher must not linger in user code.
            self.scheduler.announce_room();
            self.pace.count_task();
            self.serve(claim);
        }
    }

    /// The next task that `find` turns up, unless the pool has stopped or has too many threads.
    #[inline]
    fn next(&self, find: impl Fn(&Self) -> Option<Job>) -> Option<Claim<Started>> {
        loop {
            let word = self.scheduler.ctl.load();
            if word.phase() >= Phase::Stop || word.workers() > self.scheduler.settings.max() {
                return None;
            }
            if let Some(task) = self.take(find(self)?) {
                return Some(task);
            }
        }
    }

    /// Returns `None` once this worker has retired.
    #[inline(never)]
    fn search(&self) -> Option<Claim<Started>> {
        let scheduler = &*self.scheduler;
        scheduler.announce_rest();
        scheduler.start_searching();
        self.pace.reset();
        let look = || self.next(Self::find_anywhere);
        let mut found = None;
        if scheduler.searchers() <= MOST_SPINNERS {
            found = Patience::spin(&self.patience, look);
        }
        let mut idle_since = None;
        while found.is_none() {
            let expiry = idle_since
                .get_or_insert_with(Tick::now)
                .plus(scheduler.settings.keep_alive());
            if scheduler.try_retire(expiry.has_passed()) {
                return None;
            }
            let word = scheduler.ctl.load();
            let deadline = if scheduler.may_expire(word) {
                expiry
            } else {
                Tick::NEVER
            };
            if word.phase() >= Phase::Shutdown || !scheduler.sleep(&self.seat.slot, deadline) {
                found = look();
                if found.is_none() {
                    // A task is on its way in or out, and its thread may need this core.
                    thread::yield_now();
                }
            } else {
                found = look();
            }
        }
        scheduler.stop_searching();
        found
    }
}
