//! Waiting for room in the queue.
//!
//! Waiters stand in one line. As many are called from its front as there is room for, and newcomers
//! leave that room alone. So they are served in order, yet one that is slow to come holds up only
//! its own place. No room is ever set aside, so none can be lost with a dropped future.

use std::future::poll_fn;
use std::task::{Poll, Waker};

use super::{Cause, Scheduler, Terms, Worker};
use crate::sync::{Arc, Place, Tick, block_on, spin_until};
use crate::task::Job;

struct Waiter<'a> {
    scheduler: &'a Arc<Scheduler>,
    place: Place<'a>,
}

impl Waiter<'_> {
    fn poll(&mut self, job: &mut Job, waker: &Waker) -> Poll<Result<(), Cause>> {
        let scheduler = self.scheduler;
        let is_closed = || {
            let from_worker = Worker::current(scheduler, |worker| worker.is_some());
            !scheduler.ctl.load().accepts(from_worker)
        };
        loop {
            let terms = if self.place.is_called() || is_closed() {
                Some(Terms::Plain)
            } else {
                (!self.place.has_joined()).then_some(Terms::Polite)
            };
            if let Some(terms) = terms {
                match scheduler.offer(job, terms) {
                    Err(Cause::Full) => {}
                    settled => return Poll::Ready(settled),
                }
            }
            self.place.register(waker);
            // Room that came, or a shutdown that began, before we stood in line.
            scheduler.offer_room();
            if !is_closed() {
                return Poll::Pending;
            }
        }
    }
}

impl Drop for Waiter<'_> {
    fn drop(&mut self) {
        if self.place.has_joined() {
            self.place.leave();
            // If it was called, the call passes on.
            self.scheduler.offer_room();
        }
    }
}

impl Scheduler {
    /// Accepts the task once there is room. It stays in `job` if the future is dropped first.
    pub(crate) async fn offer_when_room(self: &Arc<Self>, job: &mut Job) -> Result<(), Cause> {
        let mut waiter = Waiter {
            scheduler: self,
            place: self.room_waiters.place(),
        };
        poll_fn(|context| waiter.poll(job, context.waker())).await
    }

    /// Blocks until there is room for a task that was just refused, or until the deadline.
    pub(crate) fn offer_blocking(
        self: &Arc<Self>,
        job: &mut Job,
        deadline: Tick,
    ) -> Result<(), Cause> {
        // Coming back for each free slot would keep the workers' counts bouncing between cores.
        let share = (self.settings.capacity() / 4).max(1);
        let is_worth_trying = || self.room_waiters.has_uncalled() || self.room() >= share;
        if spin_until(is_worth_trying) {
            match self.offer(job, Terms::Polite) {
                Err(Cause::Full) => {}
                settled => return settled,
            }
        }
        block_on(deadline, self.offer_when_room(job)).unwrap_or(Err(Cause::Full))
    }

    /// How many tasks would be accepted now.
    fn room(&self) -> u64 {
        let census = self.census();
        let (workers, max) = (self.ctl.load().workers(), self.settings.max());
        let in_queue = if self.is_handoff {
            (workers.min(max) as u64).saturating_sub(census.demand())
        } else {
            self.settings.capacity().saturating_sub(census.waiting())
        };
        // Calling a waiter to a thread that cannot start would be a spin, unless it is refused.
        let new_threads = if workers > 0 && self.roster.is_spawn_failing() {
            0
        } else {
            max.saturating_sub(workers)
        };
        in_queue.saturating_add(new_threads as u64)
    }

    /// Calls as many waiters as there is room for.
    #[cold]
    pub(super) fn offer_room(&self) {
        let room = self.room();
        if room > 0 && self.room_waiters.has_uncalled() {
            self.room_waiters
                .call(room.try_into().unwrap_or(usize::MAX));
        }
    }
}
