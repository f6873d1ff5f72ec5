//! How many tasks to take at once.
//!
//! A batch spreads the cost of a shared queue, but lets later tasks overtake its own. So it starts
//! at one, and grows only while the tasks from that queue prove short.

use std::cell::Cell;

use crate::sync::{Tick, real_or_model};

/// An injector gives out no more than one block at a time.
const LARGEST_BATCH: usize = real_or_model(63, 2);
const GROWTH: usize = 8;
const SHORT_TASK_NANOS: u64 = 5_000;

/// One thread's experience of the tasks from `QUEUES` queues.
pub(crate) struct Pace<const QUEUES: usize> {
    limits: [Cell<u8>; QUEUES],
    /// Where the last batch came from, and when.
    last: Cell<Option<(usize, Tick)>>,
    ran: Cell<u64>,
}

impl<const QUEUES: usize> Default for Pace<QUEUES> {
    fn default() -> Self {
        Self {
            limits: std::array::from_fn(|_| Cell::new(1)),
            last: Cell::new(None),
            ran: Cell::new(0),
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
