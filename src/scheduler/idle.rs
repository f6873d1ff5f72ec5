//! Sleeping and waking.
//!
//! A worker is running, searching or sleeping. The rule is that **while a task waits and a worker
//! sleeps, somebody is searching**. A submitter that sees sleepers and no searcher wakes one. The
//! last searcher to stop, for whatever reason, takes a census: if tasks wait, it searches on or wakes
//! another. ADMIT-CENSUS ensures that one of the two sees the other.

use super::Scheduler;
use super::slots::Slot;
use crate::sync::Tick;
use crate::sync::atomic::AtomicU32;
use crate::sync::atomic::Ordering::{Acquire, Relaxed, Release};

const SEARCHER: u32 = 1;
const SLEEPER: u32 = 1 << 16;

/// Sleepers above, searchers below. A waker counts a searcher on behalf of the one it will wake.
#[derive(Default)]
pub(super) struct Idle(AtomicU32);

fn searchers(word: u32) -> u32 {
    word % SLEEPER
}

fn needs_waking(word: u32) -> bool {
    word >= SLEEPER && searchers(word) == 0
}

impl Scheduler {
    /// Call it after the ADMIT fence and the push.
    #[inline]
    pub(super) fn notify(&self) {
        if needs_waking(self.idle.0.load(Relaxed)) {
            self.wake_one();
        }
    }

    /// Wakes the lowest slot, so that a trickle of work lets the higher ones expire.
    #[cold]
    fn wake_one(&self) {
        let add_searcher = |word| needs_waking(word).then_some(word + SEARCHER);
        // Release: the swap pairs with the one in `sleep`, which may then uncount our searcher.
        // No model fails without this: it orders two updates of the idle word, and loom never
        // reorders those.
        let rouse =
            |slot: &&Slot| slot.is_asleep.load(Relaxed) && slot.is_asleep.swap(false, Release);
        // Acquire: pairs with the first update in `sleep`, to see that sleeper's slot and flag.
        // No model fails without this: a missed flag costs only a retry, after a census.
        while self
            .idle
            .0
            .fetch_update(Acquire, Relaxed, add_searcher)
            .is_ok()
        {
            if let Some(slot) = self.slots.iter().find(rouse) {
                slot.parker.unpark();
                return;
            }
            if !self.uncount_searcher() {
                return;
            }
        }
    }

    /// Returns whether another must be woken.
    #[must_use]
    #[inline]
    fn uncount_searcher(&self) -> bool {
        let word = self.idle.0.fetch_sub(SEARCHER, Relaxed) - SEARCHER;
        needs_waking(word) && self.census().waiting() > 0
    }

    #[inline]
    pub(super) fn start_searching(&self) {
        self.idle.0.fetch_add(SEARCHER, Relaxed);
    }

    pub(super) fn searchers(&self) -> u32 {
        searchers(self.idle.0.load(Relaxed))
    }

    /// Call it after counting the task that was found as taken, or it would wake a worker for that.
    #[inline]
    pub(super) fn stop_searching(&self) {
        if self.uncount_searcher() {
            self.wake_one();
        }
    }

    /// Turns a searcher into a sleeper and back. Returns false if it had to stay awake.
    pub(super) fn sleep(&self, slot: &Slot, deadline: Tick) -> bool {
        slot.is_asleep.store(true, Relaxed);
        // Release: pairs with the update in `wake_one`.
        let word = self.idle.0.fetch_add(SLEEPER - SEARCHER, Release);
        let may_sleep = searchers(word) > 1 || self.census().waiting() == 0;
        if may_sleep {
            slot.parker.park(deadline);
        }
        self.idle.0.fetch_sub(SLEEPER - SEARCHER, Relaxed);
        // A time-out and a waker race for the flag, so a worker that retires swallows no wake-up.
        // Acquire: pairs with the swap in `wake_one`.
        // No model fails without the Acquire: see the Release there.
        if !slot.is_asleep.swap(false, Acquire) {
            // The waker has counted us too.
            self.idle.0.fetch_sub(SEARCHER, Relaxed);
        }
        may_sleep
    }

    /// Makes every worker look at `ctl` and the limits again, now or in place of its next sleep.
    pub(super) fn unpark_all(&self) {
        self.slots.iter().for_each(|slot| slot.parker.unpark());
    }
}
