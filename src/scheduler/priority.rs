//! A priority queue made of one lane per priority, each created when first used.

use std::iter::successors;

use super::lane::Lane;
use crate::sync::OnceLock;
use crate::sync::atomic::AtomicU64;
use crate::sync::atomic::Ordering::{Acquire, Relaxed, Release};
use crate::task::Job;

const LANES: usize = 1 << u8::BITS;
const LANES_PER_WORD: usize = 32;
const ONE_PUSH: u64 = 1 << LANES_PER_WORD;

pub(super) struct PriorityLanes {
    lanes: [OnceLock<Box<Lane>>; LANES],
    /// Below, a bit for each lane that may hold tasks. Above, a count of pushes, so that a thread
    /// that found a lane empty fails to clear its bit if a task has come since.
    occupied: [AtomicU64; LANES / LANES_PER_WORD],
}

impl PriorityLanes {
    pub(super) fn new() -> Self {
        Self {
            lanes: std::array::from_fn(|_| OnceLock::new()),
            occupied: Default::default(),
        }
    }

    fn lane(&self, priority: usize) -> &Lane {
        self.lanes[priority].get_or_init(|| Box::new(Lane::new()))
    }

    pub(super) fn push(&self, job: Job) {
        let priority = usize::from(job.label().priority);
        self.lane(priority).push(job);
        let bit = 1 << (priority % LANES_PER_WORD);
        let mark = |word: u64| Some((word | bit).wrapping_add(ONE_PUSH));
        // Release: pairs with `marked`, which then sees the task.
        let _ = self.occupied[priority / LANES_PER_WORD].fetch_update(Release, Relaxed, mark);
    }

    /// The oldest task of the highest priority.
    pub(super) fn pop_highest(&self) -> Option<Job> {
        self.pop(|| {
            self.marked().rev().find_map(|(base, word)| {
                Some((base + (word as u32).checked_ilog2()? as usize, word))
            })
        })
    }

    /// The oldest task of the lowest priority, unless that is above `ceiling`.
    pub(super) fn pop_lowest(&self, ceiling: u8) -> Option<Job> {
        self.pop(|| {
            let (base, word) = self.marked().find(|&(_, word)| word as u32 != 0)?;
            let priority = base + word.trailing_zeros() as usize;
            (priority <= ceiling.into()).then_some((priority, word))
        })
    }

    pub(super) fn len(&self) -> usize {
        let marked = self.marked().flat_map(|(base, word)| {
            let rest = successors(Some(word as u32), |bits| Some(bits & bits.wrapping_sub(1)));
            rest.take_while(|&bits| bits != 0)
                .map(move |bits| base + bits.trailing_zeros() as usize)
        });
        marked.map(|priority| self.lane(priority).len()).sum()
    }

    /// The lanes that exist, from this priority up.
    pub(super) fn from(&self, priority: usize) -> impl Iterator<Item = &Lane> {
        self.lanes[priority..]
            .iter()
            .filter_map(|lane| lane.get().map(Box::as_ref))
    }

    /// Each word of `occupied`, after the priority of its lowest bit.
    fn marked(&self) -> impl DoubleEndedIterator<Item = (usize, u64)> {
        // Acquire: pairs with `push`.
        let words = self.occupied.iter().map(|word| word.load(Acquire));
        words
            .enumerate()
            .map(|(index, word)| (index * LANES_PER_WORD, word))
    }

    /// `choose` gives a marked priority, and the word that it read.
    fn pop(&self, choose: impl Fn() -> Option<(usize, u64)>) -> Option<Job> {
        loop {
            let (priority, seen) = choose()?;
            let lane = self.lane(priority);
            if lane.is_empty() {
                let cleared = seen & !(1 << (priority % LANES_PER_WORD));
                let word = &self.occupied[priority / LANES_PER_WORD];
                let _ = word.compare_exchange(seen, cleared, Relaxed, Relaxed);
                continue;
            }
            // A task that outranks this one may have come before it, yet after the first look.
            if choose().is_some_and(|(again, _)| again == priority) {
                if let Some(job) = lane.pop() {
                    return Some(job);
                }
            }
        }
    }
}
