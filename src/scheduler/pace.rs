//! How many tasks to take at once.
//!
//! A batch spreads the cost of a shared queue, but lets later tasks overtake its own. So it starts
//! at one, and grows only while tasks prove short.

use std::cell::Cell;

use crate::sync::{Tick, real_or_model};

/// An injector gives out no more than one block at a time.
const LARGEST_BATCH: usize = real_or_model(63, 2);
const GROWTH: usize = 8;
const SHORT_TASK_NANOS: u64 = 5_000;

#[derive(Default)]
pub(crate) struct Pace {
    /// The last batch's limit, and when it was taken.
    last: Cell<Option<(usize, Tick)>>,
    ran: Cell<u64>,
}

impl Pace {
    #[inline]
    pub(crate) fn count_task(&self) {
        self.ran.set(self.ran.get() + 1);
    }

    /// Work that comes after a lull may be of another kind.
    pub(crate) fn reset(&self) {
        self.last.set(None);
    }

    /// The limit for a batch that is about to be taken.
    #[inline]
    pub(crate) fn next_batch(&self) -> usize {
        let (now, ran) = (Tick::now(), self.ran.take());
        let limit = match self.last.get() {
            Some((limit, then)) if now.nanos_since(then) < ran * SHORT_TASK_NANOS => {
                (limit * GROWTH).min(LARGEST_BATCH)
            }
            _ => 1,
        };
        self.last.set(Some((limit, now)));
        limit
    }
}
