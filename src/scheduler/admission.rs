//! What becomes of a submitted task: a new thread, the queue, or a refusal.
//!
//! A submitter decides from one reading of `ctl`, counts the task, passes the ADMIT fence and reads
//! `ctl` again. If the pool closed, lost a worker or got new limits in between, it withdraws the
//! count and decides anew. Otherwise whoever does one of those things later will see the count. No
//! user code runs between counting a task and pushing it.

use std::io;

use super::capacity::{Door, Needs};
use super::queue::{NoVictim, own_shard};
use super::roster::{Bound, NotStarted};
use super::{Scheduler, Worker};
use crate::config::Growth;
use crate::observe::Count;
use crate::sync::{Arc, fence_after_rmw, thread, thread_number};
use crate::task::{Claim, Job};

/// How a submission treats the queue.
#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Terms {
    /// It takes any room there is.
    Plain,
    /// It leaves room for those who wait for it already.
    Polite,
    /// As `Plain`, but even from a worker it goes behind the tasks that are waiting.
    Behind,
    /// It needs no room.
    PastCapacity,
}

pub(crate) enum Cause {
    Full,
    Closed,
    SpawnFailed(io::Error),
}

/// The outcome of one reading of `ctl`.
#[derive(Clone, Copy)]
enum Verdict {
    /// The task is counted, and must be pushed.
    Queue,
    Grow(Bound),
    /// The pool changed meanwhile.
    Again,
    Full,
    Closed,
    /// There is none, and none may be started.
    NoThread,
}

impl Scheduler {
    /// Takes the task out of `job`, or leaves it there and says why. It does not wait for room.
    pub(crate) fn offer(self: &Arc<Self>, job: &mut Job, terms: Terms) -> Result<(), Cause> {
        Worker::current(self, |worker| match self.judge(worker, terms, true) {
            Verdict::Queue => {
                self.enqueue(job, worker, terms);
                Ok(())
            }
            verdict => self
                .follow(verdict, job, worker, terms)
                .inspect_err(|_| job.unmark()),
        })
    }

    /// The rest of `offer`, apart so that the common case stays small.
    #[inline(never)]
    fn follow(
        self: &Arc<Self>,
        mut verdict: Verdict,
        job: &mut Job,
        worker: Option<&Worker>,
        terms: Terms,
    ) -> Result<(), Cause> {
        // After one failure to start a thread, this submission tries no other.
        let mut spawn_error = None;
        loop {
            match verdict {
                Verdict::Queue => {
                    self.enqueue(job, worker, terms);
                    return Ok(());
                }
                Verdict::Grow(bound) => match self.add_worker_for_task(bound, worker.is_some()) {
                    Ok(launch) => {
                        job.unmark();
                        self.rare.launched.add(1, true);
                        self.count_accepted(worker);
                        launch.go(Some(job.take()));
                        return Ok(());
                    }
                    Err(NotStarted::Failed(error)) => spawn_error = Some(error),
                    Err(NotStarted::NoPlace) => {}
                },
                Verdict::Again => {}
                Verdict::Full => return Err(Cause::Full),
                Verdict::Closed => return Err(Cause::Closed),
                Verdict::NoThread => {
                    let error = spawn_error.expect("only a failure forbids a first thread");
                    return Err(Cause::SpawnFailed(error));
                }
            }
            verdict = self.judge(worker, terms, spawn_error.is_none());
        }
    }

    #[inline(always)]
    fn enqueue(&self, job: &mut Job, worker: Option<&Worker>, terms: Terms) {
        self.count_accepted(worker);
        self.push(job, worker.filter(|_| terms != Terms::Behind));
        self.notify();
    }

    #[inline]
    fn count_accepted(&self, worker: Option<&Worker>) {
        match worker {
            Some(worker) => worker.tally().bump(Count::Accepted),
            None => self.accepted.bump(thread_number()),
        }
    }

    #[inline]
    fn door_of<'a>(&'a self, worker: Option<&'a Worker>) -> &'a Door {
        match worker {
            Some(worker) => &worker.seat.slot.door,
            None => self.capacity.shared_door(own_shard()),
        }
    }

    #[inline(always)]
    fn judge(&self, worker: Option<&Worker>, terms: Terms, may_spawn: bool) -> Verdict {
        let seen = self.ctl.load();
        if !seen.accepts(worker.is_some()) {
            return Verdict::Closed;
        }
        let (core, max) = self.settings.core_and_max();
        let workers = seen.workers();
        if workers < core.max(1) && may_spawn {
            return Verdict::Grow(Bound::CoreOrOne);
        }
        if workers == 0 {
            return Verdict::NoThread;
        }
        let may_grow = workers < max && may_spawn;
        let door = self.door_of(worker);
        match self.count_in(door, self.needs(terms, workers.min(max), may_grow)) {
            Some(counted) => {
                // ADMIT: pairs with CENSUS.
                fence_after_rmw();
                if self.ctl.load().upholds(seen) && self.confirm(door, counted) {
                    return Verdict::Queue;
                }
                self.count_out(door, counted);
                self.announce_rest();
                Verdict::Again
            }
            None if may_grow => Verdict::Grow(Bound::Max),
            None if self.ctl.load() == seen => Verdict::Full,
            None => Verdict::Again,
        }
    }

    #[inline]
    fn needs(&self, terms: Terms, threads: usize, may_grow: bool) -> Needs {
        let kept = match terms {
            Terms::Polite => self.room_waiters.len(),
            _ => 0,
        };
        let is_bounded = terms != Terms::PastCapacity;
        let demand_below = if self.is_handoff && is_bounded {
            Some(threads.saturating_sub(kept))
        } else {
            (may_grow && self.plan.growth == Growth::ThreadsFirst).then_some(threads)
        };
        Needs {
            room_beyond: (is_bounded && !self.is_handoff).then_some(kept as u64),
            demand_below: demand_below.map(|threads| threads as u64),
        }
    }

    /// Accepts a task, if need be in place of the oldest. It is refused as `Full` only if its
    /// priority is below that of every waiting task.
    pub(crate) fn offer_evicting(self: &Arc<Self>, job: &mut Job) -> Result<(), Cause> {
        loop {
            match self.offer(job, Terms::Plain) {
                Err(Cause::Full) => {}
                settled => return settled,
            }
            let mut victim = match self.queues.pop_victim(job.label().priority) {
                Ok(victim) => victim,
                Err(NoVictim::AllOutrank) => return Err(Cause::Full),
                Err(NoVictim::Empty) => {
                    // The tasks that fill the queue are on their way in or out.
                    thread::yield_now();
                    continue;
                }
            };
            let count = match victim.claim() {
                Claim::Won if victim.label().is_helper => &self.rare.evicted_helpers,
                Claim::Won => &self.rare.evicted,
                Claim::Cancelled => &self.rare.evicted_cancelled,
                Claim::Husk => continue,
            };
            // The newcomer inherits the victim's admission. As the count of waiting tasks never
            // dips, no worker can have slept, retired or finished a shutdown on the strength of it.
            count.add(1, true);
            self.count_accepted(None);
            self.push(job, None);
            // Only now may its destructors run. Its handle resolves as `Discarded`.
            drop(victim);
            return Ok(());
        }
    }
}
