//! A worker's life: run, search, sleep, retire.

use super::ctl::Phase;
use super::queue::SHARDS;
use super::run::take;
use super::search::Bearings;
use super::slots::Seat;
use super::{Pace, Scheduler};
use crate::observe::{Counter, Hooks, Tally};
use crate::sync::{Arc, Tick, scoped_thread_local, spin_for_work, thread, waited_for_work};
use crate::task::{Claim, Job};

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
}

impl Worker {
    /// Shows the worker that this thread is, of whichever pool.
    #[inline]
    pub(crate) fn of_any_pool<R>(look: impl FnOnce(Option<&Self>) -> R) -> R {
        CURRENT.innermost(look)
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
        };
        CURRENT.lend(Some(&worker), || {
            scheduler.serving(|| worker.run_tasks(first))
        });
        worker.seat
    }

    fn run_tasks(&self, first: Option<Job>) {
        Hooks::fire(&self.scheduler.plan.hooks.thread_start);
        let first = first.or_else(|| self.seat.slot.held_up.lock().take());
        if let Some(mut job) = first {
            self.serve(job.claim(), &mut job);
        }
        loop {
            self.serve_near();
            let Some((claim, mut job)) = self.search() else {
                return;
            };
            self.serve_taken(claim, &mut job);
        }
    }

    /// Runs tasks for as long as it has no need to search.
    fn serve_near(&self) {
        while self.may_work() {
            let Some(job) = &mut self.find_near() else {
                return;
            };
            if let Some(claim) = take(job, self.tally()) {
                self.serve_taken(claim, job);
            }
        }
    }

    #[inline(always)]
    fn serve_taken(&self, claim: Claim, job: &mut Job) {
        // Not before the search has stopped, since it may run wakers.
        self.scheduler.announce_room();
        self.pace.count_task();
        self.serve(claim, job);
    }

    /// False if the pool has stopped, or has too many threads.
    #[inline]
    fn may_work(&self) -> bool {
        let word = self.scheduler.ctl.load();
        word.phase() < Phase::Stop && word.workers() <= self.scheduler.settings.max()
    }

    fn take_any(&self) -> Option<(Claim, Job)> {
        while self.may_work() {
            let mut job = self.find_anywhere()?;
            if let Some(claim) = take(&mut job, self.tally()) {
                return Some((claim, job));
            }
        }
        None
    }

    /// Returns `None` once this worker has retired.
    #[inline(never)]
    fn search(&self) -> Option<(Claim, Job)> {
        let scheduler = &*self.scheduler;
        scheduler.announce_rest();
        scheduler.start_searching();
        self.pace.reset();
        let idle_since = Tick::now();
        let found = self
            .spin_for_task()
            .or_else(|| self.sleep_until_task(idle_since))?;
        scheduler.stop_searching();
        Some(found)
    }

    fn spin_for_task(&self) -> Option<(Claim, Job)> {
        let may_spin = self.scheduler.searchers() <= MOST_SPINNERS;
        may_spin
            .then(|| spin_for_work(|| self.take_any()))
            .flatten()
    }

    fn sleep_until_task(&self, idle_since: Tick) -> Option<(Claim, Job)> {
        let scheduler = &*self.scheduler;
        let mut last_woken = idle_since;
        loop {
            let expiry = idle_since.plus(scheduler.settings.keep_alive());
            if scheduler.try_retire(expiry.has_passed()) {
                return None;
            }
            let word = scheduler.ctl.load();
            let deadline = if scheduler.may_expire(word) {
                expiry
            } else {
                Tick::NEVER
            };
            let has_slept =
                word.phase() < Phase::Shutdown && scheduler.sleep(&self.seat.slot, deadline);
            let now = Tick::now();
            waited_for_work(now.since(std::mem::replace(&mut last_woken, now)));
            // If another took the task it was woken for, the next may be close behind.
            let found = self
                .take_any()
                .or_else(|| has_slept.then(|| self.spin_for_task())?);
            if found.is_some() {
                return found;
            }
            if !has_slept {
                // A task is on its way in or out, and its thread may need this core.
                thread::yield_now();
            }
        }
    }
}
