//! Sums over every thread's counts.
//!
//! They cost a read per worker, so they are taken only when the queue looks empty or full.

use super::Scheduler;
use super::capacity::Door;
use crate::observe::{Count, Histogram, Stats};
use crate::sync::atomic::Ordering::SeqCst;
use crate::sync::atomic::fence;

/// Proof that the CENSUS fence has been passed.
///
/// Each figure reads the later step of a task's life before the earlier one, so it may count a
/// task that has just moved on, but never misses one.
#[derive(Clone, Copy)]
pub(super) struct Census<'a>(&'a Scheduler);

impl Census<'_> {
    /// Tasks admitted and not yet taken, wherever they are.
    pub(super) fn waiting(self) -> u64 {
        let taken = self.total(Count::Taken);
        self.admitted().saturating_sub(taken)
    }

    /// Tasks that have a thread or need one.
    pub(super) fn demand(self) -> u64 {
        self.not_yet(Count::Released)
    }

    pub(super) fn is_idle(self) -> bool {
        self.not_yet(Count::Settled) == 0
    }

    fn not_yet(self, step: Count) -> u64 {
        let past = self.total(step);
        (self.admitted() + self.0.rare.direct.get()).saturating_sub(past)
    }

    fn admitted(self) -> u64 {
        self.0.capacity.through_gate() + self.through_doors()
    }

    pub(super) fn through_doors(self) -> u64 {
        self.0.doors().map(Door::admitted).sum()
    }

    pub(super) fn total(self, count: Count) -> u64 {
        self.0.total(count)
    }
}

impl Scheduler {
    pub(super) fn census(&self) -> Census<'_> {
        // CENSUS: pairs with ADMIT and with PROGRESS.
        fence(SeqCst);
        Census(self)
    }

    fn total(&self, count: Count) -> u64 {
        let workers: u64 = self.slots.iter().map(|slot| slot.tally.get(count)).sum();
        workers + self.outside.get(count)
    }

    fn doors(&self) -> impl Iterator<Item = &Door> {
        let own = self.slots.iter().map(|slot| &*slot.door);
        self.capacity.shared_doors().chain(own)
    }

    /// Reads the earlier step of a task's life first, so that `queued` and `active` never show more
    /// than there was.
    pub(crate) fn stats(&self) -> Stats {
        let word = self.ctl.load();
        let accepted = || self.total(Count::Accepted) + self.accepted.get();
        let accepted_first = accepted();
        let largest_threads = self.ctl.load().workers().max(self.roster.largest());
        // An eviction ends a task without taking it: the newcomer inherits its room.
        let evicted = self.rare.evicted.get();
        let evicted_cancelled = self.rare.evicted_cancelled.get();
        let evicted_helpers = self.rare.evicted_helpers.get();
        let begun = self.total(Count::Taken) + self.rare.launched.get();
        let [completed, panicked, cancelled, expired, returned] = [
            Count::Completed,
            Count::Panicked,
            Count::Cancelled,
            Count::Expired,
            Count::Returned,
        ]
        .map(|count| self.total(count));

        let gone = begun + evicted + evicted_cancelled + evicted_helpers;
        let waiting = accepted_first.saturating_sub(gone) as usize;
        let ended = completed + panicked + cancelled + expired + returned;
        let running = begun.saturating_sub(ended) as usize;
        // A task being handed off has its thread already. The present count of threads would not
        // show that: a worker may leave `ctl` and then stay for the task, or leave it to a drain.
        let demand = accepted_first.saturating_sub(self.total(Count::Released)) as usize;
        let queued = if self.is_handoff {
            demand.saturating_sub(largest_threads).min(waiting)
        } else {
            waiting
        };
        let timings = self.slots.iter().filter_map(|slot| slot.timing.as_ref());
        let is_timed = self.plan.hooks.timing;
        Stats {
            state: word.run_state(),
            limits: self.limits(),
            threads: word.workers(),
            largest_threads,
            active: running + waiting - queued,
            queued,
            queue_wait: is_timed.then(|| Histogram::merge(timings.clone().map(|t| &t.queue_wait))),
            run_time: is_timed.then(|| Histogram::merge(timings.map(|t| &t.run_time))),
            accepted: accepted(),
            completed: completed + evicted_helpers,
            panicked,
            cancelled: cancelled + evicted_cancelled,
            expired,
            evicted,
            returned,
            rejected: self.rare.rejected.get(),
            caller_ran: self.rare.caller_ran.get(),
            steals: self.total(Count::Steals),
        }
    }
}
