//! Counting admissions against the queue's capacity.
//!
//! A task is counted in one of two places. The *gate* is one shared counter, passed by CAS, and is
//! exact. While a large queue is mostly empty, the *doors* are open instead: each worker and each
//! group of outside threads counts on its own cache line, and checks the total only once per
//! `STRIDE` tasks. They close long before the queue fills, so every refusal comes from the gate.

use super::Scheduler;
use super::queue::SHARDS;
use crate::observe::{Count, Counter};
use crate::sync::atomic::AtomicU64;
use crate::sync::atomic::Ordering::{Acquire, Relaxed, Release};
use crate::sync::{CachePadded, Mutex, real_or_model};

/// Queues up to this size never open their doors.
const SMALL_QUEUE: u64 = real_or_model(65_536, 8) as u64;
const STRIDE: u64 = real_or_model(1_024, 2) as u64;

const OPEN: u64 = u64::MAX;
const CLOSING: u64 = u64::MAX - 1;

#[derive(Default)]
pub(super) struct Door {
    admitted: Counter,
    /// Admissions up to this one need no check.
    allowed: AtomicU64,
}

impl Door {
    pub(super) fn admitted(&self) -> u64 {
        self.admitted.get()
    }
}

#[derive(Default)]
pub(super) struct Capacity {
    gate: CachePadded<Gate>,
    /// `OPEN`, `CLOSING`, or no less than all that the closed doors have admitted.
    doors: AtomicU64,
    shared_doors: [CachePadded<Door>; SHARDS],
    /// Held to open or close the doors.
    hinge: Mutex<()>,
}

#[derive(Default)]
struct Gate {
    admitted: AtomicU64,
    /// No more than the tasks taken so far. It spares most submissions a census.
    taken: AtomicU64,
}

impl Capacity {
    pub(super) fn through_gate(&self) -> u64 {
        self.gate.admitted.load(Relaxed)
    }

    #[inline]
    pub(super) fn shared_door(&self, shard: usize) -> &Door {
        &self.shared_doors[shard]
    }

    pub(super) fn shared_doors(&self) -> impl Iterator<Item = &Door> {
        self.shared_doors.iter().map(|door| &**door)
    }

    #[inline]
    fn doors(&self) -> u64 {
        self.doors.load(Relaxed)
    }
}

/// What a task must find in order to be admitted.
#[derive(Clone, Copy)]
pub(super) struct Needs {
    /// Room in the queue, beyond this much that is kept for others.
    pub(super) room_beyond: Option<u64>,
    /// Fewer than this many tasks that have a thread or need one.
    pub(super) demand_below: Option<u64>,
}

/// Where a task was counted.
#[derive(Clone, Copy)]
pub(super) enum Counted {
    AtGate,
    /// With its number at that door.
    AtDoor(u64),
}

impl Scheduler {
    /// Counts a task if its needs are met, always with a read-modify-write. The caller must pass the
    /// ADMIT fence and then `confirm`.
    #[inline(always)]
    pub(super) fn count_in(&self, door: &Door, needs: Needs) -> Option<Counted> {
        if needs.demand_below.is_none() && self.capacity.doors() == OPEN {
            return Some(Counted::AtDoor(door.admitted.add(1, true)));
        }
        let gate = &self.capacity.gate.admitted;
        let pass = |count| self.gate_admits(count, needs).then_some(count + 1);
        gate.fetch_update(Relaxed, Relaxed, pass).ok()?;
        Some(Counted::AtGate)
    }

    /// Whether the door that counted a task was entitled to.
    #[inline]
    pub(super) fn confirm(&self, door: &Door, counted: Counted) -> bool {
        let Counted::AtDoor(number) = counted else {
            return true;
        };
        self.capacity.doors() == OPEN
            && (number <= door.allowed.load(Relaxed) || self.renew_allowance(door, number))
    }

    #[cold]
    fn renew_allowance(&self, door: &Door, number: u64) -> bool {
        let is_roomy = self.would_fill_under(2, self.census().waiting());
        if is_roomy {
            door.allowed.fetch_max(number + STRIDE - 1, Relaxed);
        } else {
            self.review_doors();
        }
        is_roomy
    }

    pub(super) fn count_out(&self, door: &Door, counted: Counted) {
        match counted {
            Counted::AtGate => self.capacity.gate.admitted.fetch_sub(1, Relaxed),
            Counted::AtDoor(_) => door.admitted.add(1_u64.wrapping_neg(), true),
        };
    }

    /// `count` was read before anything that this reads, so a refusal was true at that moment.
    #[inline(always)]
    fn gate_admits(&self, count: u64, needs: Needs) -> bool {
        needs
            .demand_below
            .is_none_or(|limit| self.demand_at(count) < limit)
            && needs.room_beyond.is_none_or(|kept| {
                let limit = self.settings.capacity().saturating_sub(kept);
                // Acquire: pairs with the store in `waiting_at`, so `stats` sees those takes too.
                // No model fails without this: the ADMIT fence that follows acquires as well.
                let taken = self.capacity.gate.taken.load(Acquire);
                let at_most = count.saturating_add(self.capacity.doors());
                (at_most < CLOSING && at_most.saturating_sub(taken) < limit)
                    || self.waiting_at(count) < limit
            })
    }

    fn demand_at(&self, count: u64) -> u64 {
        let census = self.census();
        let admitted = count + census.through_doors() + self.rare.direct.get();
        admitted.saturating_sub(census.total(Count::Released))
    }

    fn waiting_at(&self, count: u64) -> u64 {
        let census = self.census();
        let admitted = count + census.through_doors();
        let taken = census.total(Count::Taken);
        let cached = &self.capacity.gate.taken;
        if cached.load(Relaxed) < taken {
            // Release: pairs with the load in `gate_admits`.
            // No model fails without this: it takes two submitters, a worker and a reader of
            // `stats`, all paused at once.
            cached.store(taken, Release);
        }
        let waiting = admitted.saturating_sub(taken);
        if self.capacity.doors() != OPEN && self.would_fill_under(4, waiting) {
            self.review_doors();
        }
        waiting
    }

    /// Whether a large queue stays under `1 / parts` full if every door spends a whole allowance.
    fn would_fill_under(&self, parts: u64, waiting: u64) -> bool {
        let capacity = self.settings.capacity();
        let allowances = || (SHARDS + self.slots.len()) as u64 * STRIDE;
        capacity > SMALL_QUEUE && waiting + allowances() <= capacity / parts
    }

    /// Opens the doors below a quarter full, and closes them above half.
    #[cold]
    pub(super) fn review_doors(&self) {
        let _hinge = self.capacity.hinge.lock();
        let doors = &self.capacity.doors;
        let is_open = doors.load(Relaxed) == OPEN;
        let parts = if is_open { 2 } else { 4 };
        let is_roomy = self.would_fill_under(parts, self.census().waiting());
        if is_roomy {
            doors.store(OPEN, Relaxed);
        } else if is_open {
            doors.store(CLOSING, Relaxed);
            // A door that still sees `OPEN` after its ADMIT fence is in this sum.
            let admitted = self.census().through_doors();
            doors.store(admitted, Relaxed);
        }
    }
}
