//! Where an admitted task is put.
//!
//! A worker's own tasks go to its deque, and an outside thread's to that thread's *shard* of the
//! intake, so that producers do not share a cache line. Where order is promised, all go to the
//! *ordered* lane instead, and leave it one at a time.
//!
//! `update_limits` can switch between the two. Once the ordered lane holds a task, newer ones follow
//! it there until it is empty, and workers empty the shards first; so no task overtakes an older
//! one from the same thread, unless that has left in a batch already.

use std::iter::from_fn;

use super::lane::Lane;
use super::priority::PriorityLanes;
use super::{Plan, Scheduler, Worker};
use crate::sync::{Deque, real_or_model, settle, thread_number};
use crate::task::Job;

pub(super) const SHARDS: usize = real_or_model(8, 1);
/// A deque grows by doubling and a shard by small blocks, so a wide fan-out spills over.
const DEEPEST_DEQUE: usize = 4_096;

#[inline]
pub(super) fn own_shard() -> usize {
    thread_number() % SHARDS
}

pub(super) struct Queues {
    /// None in a pool that is always ordered.
    pub(super) shards: Box<[Lane]>,
    ordered: Lane,
    /// Stands in for the ordered lane.
    priority: Option<Box<PriorityLanes>>,
}

pub(super) enum NoVictim {
    Empty,
    AllOutrank,
}

impl Queues {
    pub(super) fn new(plan: &Plan) -> Self {
        let shards = if plan.is_ordered { 0 } else { SHARDS };
        Self {
            shards: (0..shards).map(|_| Lane::new()).collect(),
            ordered: Lane::new(),
            priority: plan.by_priority.then(|| Box::new(PriorityLanes::new())),
        }
    }

    /// Reads no more than a cached line while the ordered lane is out of use.
    #[inline]
    fn may_have_ordered(&self) -> bool {
        self.shards.is_empty() || !self.ordered.is_empty()
    }

    #[inline]
    fn pop_ordered(&self) -> Option<Job> {
        match &self.priority {
            Some(lanes) => lanes.pop_highest(),
            None => self.ordered.pop(),
        }
    }

    /// Pops with `pop_shard`, or else from the ordered lane. Given a `lead`, it may read ahead.
    #[inline]
    pub(super) fn pop(
        &self,
        lead: Option<&Deque<Job>>,
        pop_shard: impl Fn() -> Option<Job>,
    ) -> Option<Job> {
        if !self.may_have_ordered() {
            return pop_shard();
        }
        // A priority pool's stays empty, so it reads nothing ahead that a newcomer might outrank.
        let lead = lead.filter(|_| self.ordered.len() > 1);
        let job = lead.and_then(|lead| self.ordered.pop_ahead(lead, &pop_shard));
        job.or_else(|| match *self.shards {
            [] => self.pop_ordered(),
            _ => self.ordered.pop_after(pop_shard),
        })
    }

    /// How many tasks and husks the shared lanes hold, give or take those in flight.
    pub(super) fn len(&self) -> usize {
        match &self.priority {
            Some(lanes) => lanes.len(),
            None => self.lanes().map(Lane::len).sum(),
        }
    }

    pub(super) fn lanes(&self) -> impl Iterator<Item = &Lane> {
        let by_priority = self.priority.iter().flat_map(|lanes| lanes.from(0));
        self.shards.iter().chain([&self.ordered]).chain(by_priority)
    }

    /// The task that a newcomer of this priority may push out of an always ordered pool.
    pub(super) fn pop_victim(&self, priority: u8) -> Result<Job, NoVictim> {
        let Some(lanes) = &self.priority else {
            return self.pop_ordered().ok_or(NoVictim::Empty);
        };
        lanes.pop_lowest(priority).ok_or_else(|| {
            if lanes
                .from(usize::from(priority) + 1)
                .any(|lane| !lane.is_empty())
            {
                NoVictim::AllOutrank
            } else {
                NoVictim::Empty
            }
        })
    }
}

impl Scheduler {
    #[inline(always)]
    pub(super) fn push(&self, job: &mut Job, worker: Option<&Worker>) {
        job.mark_queued(self.id);
        let queues = &self.queues;
        if let Some(lanes) = &queues.priority {
            lanes.push(job.take());
        } else if self.settings.max() == 1 || queues.may_have_ordered() {
            queues.ordered.push(job.take());
        } else if let Some(worker) =
            worker.filter(|worker| worker.seat.spawned.len() < DEEPEST_DEQUE)
        {
            worker.seat.spawned.push(job.take());
        } else {
            queues.shards[own_shard()].push(job.take());
        }
    }

    /// Empties every queue once, the older tasks first as far as that is known.
    pub(super) fn pop_all(&self) -> impl Iterator<Item = Job> {
        let deques = self
            .slots
            .iter()
            .flat_map(|slot| [&slot.batch, &slot.spawned]);
        let shards = self.queues.shards.iter();
        (deques.flat_map(|deque| from_fn(|| settle(|| deque.steal()))))
            .chain(shards.flat_map(|shard| from_fn(|| shard.pop())))
            .chain(from_fn(|| self.queues.pop_ordered()))
    }
}
