//! The lanes that wait for a turn, and the threads that give turns.
//!
//! A *runner* is a task of the pool that gives lanes their turns until none waits. Any consumer may
//! block, so the rule is that **while a lane waits and a thread remains, a *spare* is on its way**
//! to become a runner. One word holds all that the rule speaks of, and whoever would break it with
//! a change calls the spare. So the pool sees one task for many turns, however many lanes wake.

use crate::sync::atomic::AtomicU64;
use crate::sync::atomic::Ordering::{Acquire, Relaxed, Release};
use crate::sync::{CachePadded, Injector, settle};

const SPARE: u64 = 1;
const ONE_RUNNER: u64 = 1 << 1;
const ONE_LANE: u64 = 1 << 32;

/// What the thread that asks for a lane has been so far.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Role {
    Runner,
    Spare,
}

/// Whether a change has counted a spare, which its maker must now start.
#[must_use]
#[derive(PartialEq)]
pub(super) enum Help {
    Call,
    Enough,
}

#[must_use]
pub(super) enum Next {
    /// It is a runner, and this lane has the turn.
    Run(usize, Help),
    /// It is the spare now, and must ask again soon.
    Linger,
    Leave,
}

pub(super) struct Rota {
    threads: u64,
    /// A lane is pushed before it is counted, and uncounted before it is popped.
    lanes: Injector<usize>,
    word: CachePadded<AtomicU64>,
}

impl Rota {
    pub(super) fn new(threads: usize) -> Self {
        Self {
            threads: threads as u64,
            lanes: Injector::new(),
            word: CachePadded::default(),
        }
    }

    #[inline]
    pub(super) fn waiting(&self) -> u64 {
        self.word.load(Relaxed) / ONE_LANE
    }

    /// Applies the rule to a word.
    fn staffed(&self, word: u64) -> (u64, Help) {
        let runners = word % ONE_LANE / ONE_RUNNER;
        if word >= ONE_LANE && word & SPARE == 0 && runners < self.threads {
            (word | SPARE, Help::Call)
        } else {
            (word, Help::Enough)
        }
    }

    /// Adds a lane that has just woken.
    pub(super) fn join(&self, lane: usize) -> Help {
        self.lanes.push(lane);
        let joined = |word| self.staffed(word + ONE_LANE);
        // Release: pairs with the update in `next`, which then finds the lane.
        let (Ok(before) | Err(before)) =
            (self.word).fetch_update(Release, Relaxed, |word| Some(joined(word).0));
        joined(before).1
    }

    /// Sends a runner's lane to the back, and gives it the one at the front.
    pub(super) fn trade(&self, lane: usize) -> usize {
        self.lanes.push(lane);
        self.pop()
    }

    pub(super) fn next(&self, role: Role) -> Next {
        let without_us = |word| match role {
            Role::Runner => word - ONE_RUNNER,
            Role::Spare => word - SPARE,
        };
        let running = |word| self.staffed(without_us(word) - ONE_LANE + ONE_RUNNER);
        let change = |word| match word {
            ONE_LANE.. => Some(running(word).0),
            _ if word & SPARE == 0 => Some(without_us(word) | SPARE),
            _ => Some(without_us(word)),
        };
        // Acquire: pairs with the update in `join`.
        let (Ok(before) | Err(before)) = self.word.fetch_update(Acquire, Relaxed, change);
        match before {
            ONE_LANE.. => Next::Run(self.pop(), running(before).1),
            _ if before & SPARE == 0 => Next::Linger,
            _ => Next::Leave,
        }
    }

    fn pop(&self) -> usize {
        settle(|| self.lanes.steal()).expect("every pop has a push before it")
    }
}
