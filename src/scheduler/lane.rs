//! A shared first-in, first-out queue from which husks can be swept.

use std::iter::from_fn;

use crate::sync::atomic::AtomicUsize;
use crate::sync::atomic::Ordering::{Acquire, Relaxed, Release};
use crate::sync::{CachePadded, Deque, Injector, OnceLock, settle, thread};
use crate::task::Job;

const SWEEPING: usize = 1 << (usize::BITS - 1);

pub(super) struct Lane {
    back: Injector<Job>,
    /// The tasks that a sweep has passed. They are older than all in `back`.
    front: OnceLock<Box<Injector<Job>>>,
    /// How many threads are popping, and `SWEEPING`. A pop during a sweep would overtake the task
    /// in the sweeper's hand.
    poppers: CachePadded<AtomicUsize>,
}

impl Lane {
    pub(super) fn new() -> Self {
        Self {
            back: Injector::new(),
            front: OnceLock::new(),
            poppers: CachePadded::default(),
        }
    }

    #[inline]
    pub(super) fn push(&self, job: Job) {
        self.back.push(job);
    }

    #[inline]
    pub(super) fn is_empty(&self) -> bool {
        let is_empty = |front: &Injector<Job>| {
            // Acquire: pairs with the end of `sweep`.
            self.poppers.load(Acquire) & SWEEPING == 0 && front.is_empty()
        };
        self.back.is_empty() && self.front.get().is_none_or(|front| is_empty(front))
    }

    #[inline]
    pub(super) fn len(&self) -> usize {
        if self.is_empty() {
            return 0;
        }
        // During a sweep, the only task may be in the sweeper's hand.
        (self.back.len() + self.front.get().map_or(0, |front| front.len())).max(1)
    }

    #[inline]
    pub(super) fn pop(&self) -> Option<Job> {
        self.pop_with(|queue| settle(|| queue.steal()))
    }

    /// Pops one task, and moves up to `limit - 1` more into `batch`.
    #[inline]
    pub(super) fn pop_batch(&self, batch: &Deque<Job>, limit: usize) -> Option<Job> {
        self.pop_with(|queue| settle(|| queue.steal_batch_with_limit_and_pop(batch, limit)))
    }

    #[inline]
    fn pop_with(&self, pop: impl Fn(&Injector<Job>) -> Option<Job>) -> Option<Job> {
        // Acquire: pairs with the end of `sweep`.
        if self.poppers.fetch_add(1, Acquire) & SWEEPING != 0 {
            while self.poppers.load(Acquire) & SWEEPING != 0 {
                thread::yield_now();
            }
        }
        let job = self.front.get().and_then(|front| pop(front));
        let job = job.or_else(|| pop(&self.back));
        // Release: pairs with the start of `sweep`, which then sees this pop.
        self.poppers.fetch_sub(1, Release);
        job
    }

    /// Drops the husks and keeps the order of the rest, unless somebody is popping them anyway.
    pub(super) fn sweep(&self) {
        if self.is_empty() {
            return;
        }
        let front = self.front.get_or_init(|| Box::new(Injector::new()));
        // Acquire: pairs with the end of the last pop or sweep.
        if self
            .poppers
            .compare_exchange(0, SWEEPING, Acquire, Relaxed)
            .is_err()
        {
            return;
        }
        for queue in [&**front, &self.back] {
            let jobs = from_fn(|| settle(|| queue.steal())).take(queue.len());
            jobs.filter(|job| !job.is_husk())
                .for_each(|job| front.push(job));
        }
        // Release: pairs with each load of `poppers` that finds no sweep.
        self.poppers.fetch_sub(SWEEPING, Release);
    }
}
