//! The threads, the queues, and the handshakes between them. It knows no rejection policy: it
//! answers "accepted", "full" or "closed".
//!
//! # The one handshake
//!
//! Nobody learns whether work is waiting by looking into the queues, which would miss a push in
//! flight or a batch in transit. A task is *counted* as admitted before it is pushed, and as taken
//! after it is popped. Whoever is about to sleep, retire, close the pool or wait for room first says
//! so, and then takes a [census](census) of those counts. Each of the three fences orders a write
//! before the reads that follow it, so of two threads that race, one sees the other:
//!
//! | Fence    | After writing                          | Before reading                        |
//! |----------|----------------------------------------|---------------------------------------|
//! | ADMIT    | an admission                           | `ctl`, the doors, the idle word       |
//! | PROGRESS | a task taken or settled, a thread gone | `ctl`, the lists of waiters           |
//! | CENSUS   | `ctl`, the doors, the idle word, a list of waiters | the counts               |
//!
//! The pairs are ADMIT-CENSUS and PROGRESS-CENSUS.

mod admission;
mod capacity;
mod census;
mod ctl;
mod husks;
mod idle;
mod lane;
mod pace;
mod priority;
mod queue;
mod room;
mod roster;
mod run;
mod search;
mod settings;
mod shutdown;
mod slots;
mod worker;

use capacity::Capacity;
use ctl::Ctl;
use idle::Idle;
use queue::Queues;
use roster::Roster;
use settings::Settings;
use slots::Slots;

pub(crate) use admission::{Cause, Terms};
pub(crate) use pace::Pace;
pub(crate) use roster::ThreadFactory;
pub(crate) use run::is_cancelled;
pub(crate) use worker::Worker;

use crate::config::{Growth, Limits};
use crate::observe::{Counter, Hooks, SpreadCounter, Tally};
use crate::sync::{CachePadded, Tick, WaitList, unique_id};

/// All that is fixed when a pool is built.
pub(crate) struct Plan {
    pub(crate) name: String,
    pub(crate) core_timeout: bool,
    pub(crate) growth: Growth,
    pub(crate) by_priority: bool,
    /// Tasks must leave in exact order, however many threads there are.
    pub(crate) is_ordered: bool,
    pub(crate) stack_size: Option<usize>,
    pub(crate) thread_factory: Option<ThreadFactory>,
    pub(crate) hooks: Hooks,
}

pub(crate) struct Scheduler {
    id: u64,
    plan: Plan,
    is_handoff: bool,
    watches_tasks: bool,
    ctl: Ctl,
    settings: Settings,
    capacity: Capacity,
    queues: Queues,
    slots: Slots,
    idle: CachePadded<Idle>,
    roster: Roster,
    /// The counts of threads that are not workers.
    outside: CachePadded<Tally>,
    /// Their admissions that were not withdrawn. Only `stats` reads it.
    accepted: SpreadCounter,
    rare: CachePadded<RareCounts>,
    room_waiters: CachePadded<WaitList>,
    idle_waiters: WaitList,
    end_waiters: WaitList,
}

/// Counts of what happens only when the pool grows or is full.
#[derive(Default)]
pub(crate) struct RareCounts {
    /// Tasks promised to a thread that is starting. They need a thread, but no room.
    direct: Counter,
    /// Those of them whose thread did start.
    launched: Counter,
    evicted: Counter,
    /// Evictions that met a task that had ended already, by how.
    evicted_cancelled: Counter,
    evicted_helpers: Counter,
    /// Husks left by threads that are not workers.
    husks_made: Counter,
    pub(crate) rejected: Counter,
    pub(crate) caller_ran: Counter,
}

impl Scheduler {
    pub(crate) fn new(plan: Plan, limits: Limits) -> Self {
        let scheduler = Self {
            id: unique_id(),
            is_handoff: limits.queue_capacity == 0,
            watches_tasks: plan.hooks.watch_tasks(),
            ctl: Ctl::default(),
            settings: Settings::new(limits),
            capacity: Capacity::default(),
            queues: Queues::new(&plan),
            slots: Slots::default(),
            idle: CachePadded::default(),
            roster: Roster::default(),
            outside: CachePadded::new(Tally::new(true)),
            accepted: SpreadCounter::default(),
            rare: CachePadded::default(),
            room_waiters: CachePadded::default(),
            idle_waiters: WaitList::default(),
            end_waiters: WaitList::default(),
            plan,
        };
        scheduler.review_doors();
        scheduler
    }

    pub(crate) fn id(&self) -> u64 {
        self.id
    }

    pub(crate) fn name(&self) -> &str {
        &self.plan.name
    }

    pub(crate) fn rare_counts(&self) -> &RareCounts {
        &self.rare
    }

    /// The time of submission for a new task. The clock is read only if something will ask.
    #[inline]
    pub(crate) fn stamp(&self) -> Tick {
        if self.watches_tasks {
            Tick::now()
        } else {
            Tick::NEVER
        }
    }
}
