//! When to go to a shared queue, and how many tasks to take at once.
//!
//! A batch spreads the cost of a shared queue, but lets later tasks overtake its own. So it starts
//! at one, and grows only while the tasks from that queue prove short.

use std::cell::Cell;
use std::time::Duration;

use crate::sync::{Tick, real_or_model, spin_through};

/// An injector gives out no more than one block at a time.
pub(super) const LARGEST_BATCH: usize = real_or_model(63, 2);
const GROWTH: usize = 8;
const SHORT_TASK_NANOS: u64 = 5_000;
const GATHER_UP_TO: usize = real_or_model(256, 0);
/// The pauses between looks while tasks gather. They add up to a third of a wake-up.
const GATHER_GAPS_NANOS: [u64; 5] = [700, 1_500, 2_500, 3_000, 3_000];

/// One thread's experience of the tasks from `QUEUES` queues.
pub(crate) struct Pace<const QUEUES: usize> {
    limits: [Cell<u8>; QUEUES],
    /// Where the last batch came from, and when.
    last: Cell<Option<(usize, Tick)>>,
    ran: Cell<u64>,
    /// Tasks that the last look at the queues showed, and that this thread has not had since.
    in_sight: Cell<usize>,
    gather_misses: Cell<u8>,
    gathers_to_skip: Cell<u8>,
}

impl<const QUEUES: usize> Default for Pace<QUEUES> {
    fn default() -> Self {
        Self {
            limits: std::array::from_fn(|_| Cell::new(1)),
            last: Cell::new(None),
            ran: Cell::new(0),
            in_sight: Cell::new(0),
            gather_misses: Cell::new(0),
            gathers_to_skip: Cell::new(0),
        }
    }
}

impl<const QUEUES: usize> Pace<QUEUES> {
    #[inline]
    pub(crate) fn count_task(&self) {
        self.ran.set(self.ran.get() + 1);
    }

    /// Work that comes after a lull may be of another kind.
    pub(crate) fn reset(&self) {
        self.last.set(None);
        self.limits.iter().for_each(|limit| limit.set(1));
    }

    /// Call it before going to the queues. Returns false if they are empty.
    #[inline]
    pub(crate) fn look(&self, queued: impl Fn() -> usize) -> bool {
        if self.in_sight.get() == 0 {
            let seen = queued();
            let is_stream = (2..GATHER_UP_TO).contains(&seen);
            self.in_sight.set(if is_stream {
                self.gather(seen, queued)
            } else {
                seen
            });
        }
        self.in_sight.get() > 0
    }

    /// Lets tasks pile up for as long as they come in a flood, and returns how many there are.
    ///
    /// Each visit to a queue takes several cache lines from the producer, so a worker that follows on
    /// its heels slows it to a crawl. After a pile that stayed small, it does not try for a while.
    fn gather(&self, mut seen: usize, queued: impl Fn() -> usize) -> usize {
        if let Some(skips) = self.gathers_to_skip.get().checked_sub(1) {
            self.gathers_to_skip.set(skips);
            return seen;
        }
        for gap in GATHER_GAPS_NANOS {
            spin_through(Duration::from_nanos(gap));
            let before = std::mem::replace(&mut seen, queued());
            if seen <= before + 1 || seen >= GATHER_UP_TO {
                break;
            }
        }
        let misses = if seen < GATHER_UP_TO / 4 {
            (self.gather_misses.get() + 1).min(6)
        } else {
            0
        };
        self.gather_misses.set(misses);
        self.gathers_to_skip.set((1 << misses) / 2);
        seen
    }

    /// Call it with the number of tasks that the queues gave, even zero.
    #[inline]
    pub(crate) fn took(&self, tasks: usize) {
        let left = self.in_sight.get().saturating_sub(tasks);
        self.in_sight.set(if tasks == 0 { 0 } else { left });
    }

    /// The limit for a batch that is about to be taken from `queue`.
    #[inline]
    pub(crate) fn next_batch(&self, queue: usize) -> usize {
        let (now, ran) = (Tick::now(), self.ran.take());
        if let Some((source, then)) = self.last.replace(Some((queue, now))) {
            let limit = &self.limits[source];
            let grown = (usize::from(limit.get()) * GROWTH).min(LARGEST_BATCH) as u8;
            let were_short = now.nanos_since(then) < ran * SHORT_TASK_NANOS;
            limit.set(if were_short { grown } else { 1 });
        }
        self.limits[queue].get().into()
    }
}
