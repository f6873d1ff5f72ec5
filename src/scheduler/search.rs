//! Where a worker looks for its next task.
//!
//! Normally nearest first: its own deques, the shared queues, then its peers. That alone would
//! starve the far places, so every `TURN` tasks it looks at one of those first.

use std::cell::Cell;
use std::time::Duration;

use super::Worker;
use super::slots::{Seat, Slot};
use crate::observe::Count;
use crate::sync::{Tick, settle};
use crate::task::Job;

const TURN: u32 = 61;
/// A peer that has not come back for a task in this long is taken to be blocked.
const PATROL_EVERY: Duration = Duration::from_millis(1);
const LARGEST_STEAL: usize = 32;

#[derive(Default)]
pub(super) struct Bearings {
    since_turn: Cell<u32>,
    turns: Cell<u32>,
    next_shard: Cell<usize>,
    /// Whether it has been to the shared queues since it last relieved a peer.
    has_refilled: Cell<bool>,
    next_patrol: Cell<Option<Tick>>,
    /// The peer being watched, and its heartbeat at the last patrol.
    watched: Cell<(usize, Option<u64>)>,
    /// How long the own deque was when its oldest task last had a turn.
    depth_served: Cell<usize>,
}

impl Worker {
    /// Looks everywhere but at the peers, unless one of them has its turn.
    #[inline]
    pub(super) fn find_near(&self) -> Option<Job> {
        let Seat {
            spawned,
            batch,
            lead,
            ..
        } = &self.seat;
        let since_turn = &self.bearings.since_turn;
        since_turn.set(since_turn.get() + 1);
        if since_turn.get() < TURN {
            // If a thief gets there first, the search that follows looks everywhere.
            if !spawned.is_empty() {
                return spawned.pop();
            }
            if !batch.is_empty() {
                return batch.pop();
            }
            if !lead.is_empty() {
                return lead.pop();
            }
        }
        self.find_further()
    }

    #[inline(never)]
    fn find_further(&self) -> Option<Job> {
        if self.bearings.since_turn.get() >= TURN {
            self.bearings.since_turn.set(0);
            if let Some(job) = self.take_turn().or_else(|| self.seat.spawned.pop()) {
                return Some(job);
            }
        }
        self.find_shared()
    }

    pub(super) fn find_anywhere(&self) -> Option<Job> {
        self.find_shared()
            .or_else(|| self.seat.spawned.pop())
            .or_else(|| {
                let mut peers = self.peers_from(self.seat.index);
                peers.find_map(|(_, peer)| self.steal_from(peer, 1))
            })
    }

    #[inline]
    fn find_shared(&self) -> Option<Job> {
        let Seat { batch, lead, .. } = &self.seat;
        batch.pop().or_else(|| lead.pop()).or_else(|| self.refill())
    }

    fn refill(&self) -> Option<Job> {
        let Seat { batch, lead, .. } = &self.seat;
        self.bearings.has_refilled.set(true);
        if !self.pace.look(|| self.scheduler.queues.len()) {
            return None;
        }
        let job = self.pop_shared();
        self.pace
            .took(usize::from(job.is_some()) + batch.len() + lead.len());
        job
    }

    fn pop_shared(&self) -> Option<Job> {
        // A lane has one lead. Beside other workers, filling it would only make them wait.
        let is_alone = self.seat.index == 0 && self.scheduler.settings.max() == 1;
        let lead = is_alone.then_some(&self.seat.lead);
        self.scheduler.queues.pop(lead, || self.pop_shard())
    }

    fn pop_shard(&self) -> Option<Job> {
        let shards = &self.scheduler.queues.shards;
        let first = self.bearings.next_shard.get();
        let indices = (first..shards.len()).chain(0..first);
        indices
            .filter(|&index| !shards[index].is_empty())
            .find_map(|index| {
                self.bearings.next_shard.set(index + 1);
                self.beat();
                shards[index].pop_batch(&self.seat.batch, self.pace.next_batch(index))
            })
    }

    fn beat(&self) {
        self.seat.slot.heartbeat.add(1, false);
    }

    /// Every other slot, starting after this one and going round.
    fn peers_from(&self, after: usize) -> impl Iterator<Item = (usize, &Slot)> {
        let slots = &self.scheduler.slots;
        let indices = (after + 1..slots.len()).chain(0..=after);
        let others = indices.filter(|&index| index != self.seat.index);
        others.map(|index| (index, slots.get(index)))
    }

    /// A batch holds short tasks, so half of it comes over. Spawned tasks come `spawned_limit` at a
    /// time: the oldest is the root of the most work.
    fn steal_from(&self, peer: &Slot, spawned_limit: usize) -> Option<Job> {
        let deques = [(&peer.batch, LARGEST_STEAL), (&peer.spawned, spawned_limit)];
        let mut deques = deques.into_iter().filter(|(deque, _)| !deque.is_empty());
        let job = deques.find_map(|(deque, limit)| {
            settle(|| deque.steal_batch_with_limit_and_pop(&self.seat.batch, limit))
        })?;
        self.tally().bump(Count::Steals);
        Some(job)
    }

    #[cold]
    fn take_turn(&self) -> Option<Job> {
        let bearings = &self.bearings;
        self.beat();
        let now = Tick::now();
        if bearings.next_patrol.get().is_none_or(|due| due <= now) {
            bearings.next_patrol.set(Some(now.plus(PATROL_EVERY)));
            bearings.depth_served.set(usize::MAX);
            // It goes behind the batch, so that the other places keep their turns.
            self.patrol()
                .into_iter()
                .for_each(|job| self.seat.batch.push(job));
        }
        bearings.turns.set(bearings.turns.get().wrapping_add(1));
        if bearings.turns.get() % 2 == 0 {
            self.own_oldest()
        } else {
            self.find_shared()
        }
    }

    /// Starting the oldest task of a tree opens a whole new branch. Doing so whenever the deque has
    /// grown would walk the tree breadth first, so then it waits for the next patrol.
    fn own_oldest(&self) -> Option<Job> {
        let depth = self.seat.spawned.len();
        if depth == 0 || depth > self.bearings.depth_served.get() {
            return None;
        }
        self.bearings.depth_served.set(depth);
        settle(|| self.seat.slot.spawned.steal())
    }

    /// Relieves the watched peer if it is blocked, and goes on to watch the next that has tasks.
    fn patrol(&self) -> Option<Job> {
        // The last lot must be done and the shared queues seen, or a peer could crowd them out.
        if !self.bearings.has_refilled.get() {
            return None;
        }
        let (index, heartbeat) = self.bearings.watched.get();
        let has_tasks = |peer: &Slot| !(peer.batch.is_empty() && peer.spawned.is_empty());
        let next = self.peers_from(index).find(|(_, peer)| has_tasks(peer));
        let next = next.map(|(index, peer)| (index, Some(peer.heartbeat.get())));
        self.bearings.watched.set(next.unwrap_or((index, None)));

        let watched = self.scheduler.slots.get(index);
        if heartbeat != Some(watched.heartbeat.get()) {
            return None;
        }
        self.bearings.has_refilled.set(false);
        self.steal_from(watched, LARGEST_STEAL)
    }
}
