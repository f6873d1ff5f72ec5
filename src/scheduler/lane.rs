//! A shared first-in, first-out queue that can be swept of husks, and read ahead by one worker.
//!
//! Its tasks sit in up to three parts, from the oldest to the newest: `lead`, `front` and `back`.
//! Whoever moves tasks between them has the lane to itself meanwhile, since a pop would overtake the
//! tasks in its hand.

use std::iter::from_fn;

use super::pace::LARGEST_BATCH;
use crate::sync::atomic::AtomicU64;
use crate::sync::atomic::Ordering::{Acquire, Relaxed, Release};
use crate::sync::{CachePadded, Deque, Injector, OnceLock, Stealer, settle, thread};
use crate::task::Job;

/// Added at the start of a move and at its end, so the bit is set in between.
const MOVING: u64 = 1 << 32;

pub(super) struct Lane {
    back: Injector<Job>,
    /// Made before the first move.
    moved: OnceLock<Box<Moved>>,
    /// Below, how many threads are popping. Above, a count of `MOVING`.
    poppers: CachePadded<AtomicU64>,
}

#[derive(Default)]
struct Moved {
    /// The tasks that a sweep has passed.
    front: Injector<Job>,
    /// The tasks that were read ahead.
    lead: OnceLock<Stealer<Job>>,
}

impl Moved {
    fn len(&self) -> usize {
        self.front.len() + self.lead.get().map_or(0, Stealer::len)
    }

    fn steal_lead(&self) -> Option<Job> {
        let lead = self.lead.get().filter(|lead| !lead.is_empty())?;
        settle(|| lead.steal())
    }
}

impl Lane {
    pub(super) fn new() -> Self {
        Self {
            back: Injector::new(),
            moved: OnceLock::new(),
            poppers: CachePadded::default(),
        }
    }

    #[inline]
    pub(super) fn push(&self, job: Job) {
        self.back.push(job);
    }

    #[inline]
    pub(super) fn is_empty(&self) -> bool {
        let is_empty = |moved: &Moved| {
            // Acquire: pairs with the end of `move_tasks`.
            let before = self.poppers.load(Acquire);
            // A move that began meanwhile may have hidden a task. Seeing that task gone shows it.
            let is_unmoved = || self.poppers.load(Relaxed) / MOVING == before / MOVING;
            before & MOVING == 0 && moved.len() == 0 && is_unmoved()
        };
        self.back.is_empty() && self.moved.get().is_none_or(|moved| is_empty(moved))
    }

    #[inline]
    pub(super) fn len(&self) -> usize {
        if self.is_empty() {
            return 0;
        }
        // The only task may be in a mover's hand.
        (self.back.len() + self.moved.get().map_or(0, |moved| moved.len())).max(1)
    }

    #[inline]
    pub(super) fn pop(&self) -> Option<Job> {
        self.pop_with(steal)
    }

    /// Pops one task, and takes up to `limit - 1` more out of the lane, into `batch`.
    #[inline]
    pub(super) fn pop_batch(&self, batch: &Deque<Job>, limit: usize) -> Option<Job> {
        self.pop_with(|queue| steal_batch(queue, batch, limit))
    }

    /// As `pop`, unless `older` gives a task from elsewhere that came before this lane's.
    ///
    /// `older` can vouch only for tasks that were here before it looked. Each popper that is ahead
    /// may take one of those, so this one leaves them that many, and later ones do the same for it.
    /// A plain `pop` does not, so it may run beside this only once nothing older can come.
    #[inline]
    pub(super) fn pop_after(&self, older: impl Fn() -> Option<Job>) -> Option<Job> {
        // Poppers with no chance stay out, or they could keep standing ahead of each other.
        // No model fails without this: it takes an endless run of forced switches.
        if self.len() <= popper_count(self.poppers.load(Relaxed)) {
            return older();
        }
        self.as_popper(|ahead| {
            let has_one_to_spare = self.unread() > ahead;
            let pop = |queue: &Injector<Job>| has_one_to_spare.then(|| steal(queue))?;
            older().or_else(|| self.pop_oldest_part(pop))
        })
    }

    #[inline]
    fn pop_with(&self, pop: impl Fn(&Injector<Job>) -> Option<Job>) -> Option<Job> {
        self.as_popper(|_| self.pop_oldest_part(pop))
    }

    /// Keeps movers out, and tells `pop` how many poppers came earlier and have not left.
    #[inline]
    fn as_popper(&self, pop: impl FnOnce(usize) -> Option<Job>) -> Option<Job> {
        let ahead = popper_count(self.poppers.fetch_add(1, Relaxed));
        // Acquire: pairs with the end of `move_tasks`, and of each pop that is not counted ahead.
        while self.poppers.load(Acquire) & MOVING != 0 {
            thread::yield_now();
        }
        let job = pop(ahead);
        // Release: pairs with the start of `move_tasks` and of later pops, which then see this one.
        self.poppers.fetch_sub(1, Release);
        job
    }

    #[inline]
    fn pop_oldest_part(&self, pop: impl Fn(&Injector<Job>) -> Option<Job>) -> Option<Job> {
        let moved = self.moved.get();
        let job = moved.and_then(|moved| moved.steal_lead().or_else(|| pop(&moved.front)));
        job.or_else(|| pop(&self.back))
    }

    /// The tasks that have not been read ahead.
    #[inline]
    fn unread(&self) -> usize {
        self.back.len() + self.moved.get().map_or(0, |moved| moved.front.len())
    }

    /// As `pop_after`, and reads a batch ahead into `lead`, unless another thread is popping. Those
    /// tasks stay part of the lane, so `lead` must be empty, and the same deque every time. Its owner
    /// may pop it directly.
    pub(super) fn pop_ahead(
        &self,
        lead: &Deque<Job>,
        older: impl Fn() -> Option<Job>,
    ) -> Option<Job> {
        self.move_tasks(|moved| {
            moved.lead.get_or_init(|| lead.stealer());
            let limit = self.unread().min(LARGEST_BATCH);
            let mut parts = [&moved.front, &self.back].into_iter().filter(|_| limit > 0);
            older().or_else(|| parts.find_map(|queue| steal_batch(queue, lead, limit)))
        })?
    }

    /// Drops the husks and keeps the order of the rest, unless somebody is popping them anyway.
    pub(super) fn sweep(&self) {
        if self.is_empty() {
            return;
        }
        self.move_tasks(|Moved { front, .. }| {
            for queue in [front, &self.back] {
                let jobs = from_fn(|| steal(queue)).take(queue.len());
                jobs.filter(|job| !job.is_husk())
                    .for_each(|job| front.push(job));
            }
        });
    }

    /// Does nothing if another thread is popping or moving.
    fn move_tasks<R>(&self, moves: impl FnOnce(&Moved) -> R) -> Option<R> {
        let moved = self.moved.get_or_init(Box::default);
        let start = |word: u64| (word % (2 * MOVING) == 0).then_some(word + MOVING);
        // Acquire: pairs with the end of the last pop or move.
        self.poppers.fetch_update(Acquire, Relaxed, start).ok()?;
        let result = moves(moved);
        // Release: pairs with each load of `poppers` that finds no move.
        self.poppers.fetch_add(MOVING, Release);
        Some(result)
    }
}

#[inline]
fn popper_count(word: u64) -> usize {
    (word % MOVING) as usize
}

#[inline]
fn steal(queue: &Injector<Job>) -> Option<Job> {
    settle(|| queue.steal())
}

#[inline]
fn steal_batch(queue: &Injector<Job>, batch: &Deque<Job>, limit: usize) -> Option<Job> {
    settle(|| queue.steal_batch_with_limit_and_pop(batch, limit))
}
