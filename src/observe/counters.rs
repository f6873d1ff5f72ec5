//! Counters that cost their usual writer a plain store.

use crate::sync::atomic::AtomicU64;
use crate::sync::atomic::Ordering::{Acquire, Relaxed, Release};
use crate::sync::{CachePadded, OWN_NUMBERS};

/// Whoever reads a count sees all that its writer did before counting.
#[derive(Default)]
pub(crate) struct Counter(AtomicU64);

impl Counter {
    #[inline]
    pub(crate) fn get(&self) -> u64 {
        // Acquire: pairs with both writes in `add`.
        self.0.load(Acquire)
    }

    /// Adds, wrapping, and returns the sum. `is_shared` says that other threads write it too.
    #[inline]
    pub(crate) fn add(&self, amount: u64, is_shared: bool) -> u64 {
        if is_shared {
            // Release: pairs with `get`.
            return self.0.fetch_add(amount, Release).wrapping_add(amount);
        }
        let sum = self.0.load(Relaxed).wrapping_add(amount);
        // Release: pairs with `get`.
        self.0.store(sum, Release);
        sum
    }
}

/// A count that any thread may add to, most of them on a cache line of their own.
pub(crate) struct SpreadCounter(Box<[CachePadded<Counter>]>);

impl Default for SpreadCounter {
    fn default() -> Self {
        Self((0..=OWN_NUMBERS).map(|_| CachePadded::default()).collect())
    }
}

impl SpreadCounter {
    /// `thread` is the caller's `thread_number`.
    #[inline]
    pub(crate) fn bump(&self, thread: usize) {
        let shared = self.0.len() - 1;
        self.0[thread.min(shared)].add(1, thread >= shared);
    }

    pub(crate) fn get(&self) -> u64 {
        self.0.iter().map(|part| part.get()).sum()
    }
}

/// The steps in an admitted task's life, in their order, and the ways it can end.
#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Count {
    /// This worker submitted it, and its admission was not withdrawn.
    Accepted,
    /// It left the queue, so its room is free.
    Taken,
    Completed,
    Panicked,
    Cancelled,
    Expired,
    Returned,
    /// It needs no thread of its own any more.
    Released,
    /// Its handle is resolved and all that it owned is dropped.
    Settled,
    Steals,
}

/// One thread's counts, or those of all threads that are not workers.
pub(crate) struct Tally {
    counters: [Counter; Count::Steals as usize + 1],
    is_shared: bool,
}

impl Tally {
    pub(crate) fn new(is_shared: bool) -> Self {
        Self {
            counters: Default::default(),
            is_shared,
        }
    }

    #[inline]
    pub(crate) fn bump(&self, count: Count) {
        self.counters[count as usize].add(1, self.is_shared);
    }

    #[inline]
    pub(crate) fn get(&self, count: Count) -> u64 {
        self.counters[count as usize].get()
    }
}
