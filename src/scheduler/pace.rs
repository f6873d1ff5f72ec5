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
const GAP_PER_TASK_NANOS: u64 = 100;
const LONGEST_GAP_NANOS: u64 = 8_000;

/// One thread's experience of the tasks from `QUEUES` queues.
pub(crate) struct Pace<const QUEUES: usize> {
    limits: [Cell<u8>; QUEUES],
    /// Where the last batch came from, and when.
    last: Cell<Option<(usize, Tick)>>,
    ran: Cell<u64>,
    /// Tasks that the last look at the queues showed, and that this thread has not had since.
    in_sight: Cell<usize>,
    next_look: Cell<Tick>,
}

impl<const QUEUES: usize> Default for Pace<QUEUES> {
    fn default() -> Self {
        Self {
            limits: std::array::from_fn(|_| Cell::new(1)),
            last: Cell::new(None),
            ran: Cell::new(0),
            in_sight: Cell::new(0),
            next_look: Cell::new(Tick(0)),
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
    ///
    /// Each look takes a cache line from the producer, so one who follows on its heels slows it to
    /// a crawl. The more tasks a look showed, the longer the wait for the next; after one, none.
    #[inline]
    pub(crate) fn look(&self, queued: impl FnOnce() -> usize) -> bool {
        if self.in_sight.get() > 0 {
            return true;
        }
        self.next_look.replace(Tick(0)).spin_to();
        let queued = queued();
        self.in_sight.set(queued);
        if queued > 1 {
            let gap = (queued as u64 * GAP_PER_TASK_NANOS).min(LONGEST_GAP_NANOS);
            self.next_look.set(Tick(Tick::now().0 + gap));
        }
        queued > 0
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
