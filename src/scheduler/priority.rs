//! A priority queue made of one lane per priority, each created when first used.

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
        // Release: pairs with the load in `pop_from`, which then sees the task.
        let _ = self.occupied[priority / LANES_PER_WORD].fetch_update(Release, Relaxed, mark);
    }

    /// The oldest task of the highest priority.
    pub(super) fn pop_highest(&self) -> Option<Job> {
        let highest = |bits: u32| bits.checked_ilog2();
        let mut words = (0..self.occupied.len()).rev();
        words.find_map(|word| self.pop_from(word, highest))
    }

    /// The oldest task of the lowest priority, unless that is above `ceiling`.
    pub(super) fn pop_lowest(&self, ceiling: u8) -> Option<Job> {
        let ceiling = usize::from(ceiling);
        (0..=ceiling / LANES_PER_WORD).find_map(|word| {
            let highest_bit = ceiling - word * LANES_PER_WORD;
            self.pop_from(word, |bits| {
                Some(bits.trailing_zeros()).filter(|&bit| bits != 0 && bit as usize <= highest_bit)
            })
        })
    }

    /// The lanes that exist, from this priority up.
    pub(super) fn from(&self, priority: usize) -> impl Iterator<Item = &Lane> {
        self.lanes[priority..]
            .iter()
            .filter_map(|lane| lane.get().map(Box::as_ref))
    }

    fn pop_from(&self, word: usize, choose: impl Fn(u32) -> Option<u32>) -> Option<Job> {
        let occupied = &self.occupied[word];
        loop {
            // Acquire: pairs with `push`.
            let seen = occupied.load(Acquire);
            let bit = choose(seen as u32)?;
            let lane = self.lane(word * LANES_PER_WORD + bit as usize);
            if let Some(job) = lane.pop() {
                return Some(job);
            }
            let _ = occupied.compare_exchange(seen, seen & !(1 << bit), Relaxed, Relaxed);
        }
    }
}
