//! Who may still send, and when the last item is done.

use crate::sync::atomic::AtomicUsize;
use crate::sync::atomic::Ordering::{AcqRel, Relaxed};

const CLOSED_TO_OUTSIDERS: usize = 1;
const CLOSED_TO_CONSUMERS: usize = 1 << 1;
const ONE_PASS: usize = 1 << 2;

/// Whom a closed gate refuses.
#[derive(Clone, Copy)]
pub(super) enum Refuse {
    Outsiders,
    Everyone,
}

/// Counts passes: one for each lane that is awake or being woken, and one for the open gate itself.
/// The count reaches zero once, and stays there.
pub(super) struct Gate(AtomicUsize);

fn admits(word: usize, is_consumer: impl Fn() -> bool) -> bool {
    word & CLOSED_TO_OUTSIDERS == 0
        || (word & CLOSED_TO_CONSUMERS == 0 && word >= ONE_PASS && is_consumer())
}

impl Gate {
    pub(super) fn open() -> Self {
        Self(AtomicUsize::new(ONE_PASS))
    }

    #[inline]
    pub(super) fn admits(&self, is_consumer: impl Fn() -> bool) -> bool {
        admits(self.0.load(Relaxed), is_consumer)
    }

    #[must_use]
    pub(super) fn take_pass(&self, is_consumer: impl Fn() -> bool) -> bool {
        let take = |word| admits(word, &is_consumer).then_some(word + ONE_PASS);
        self.0.fetch_update(Relaxed, Relaxed, take).is_ok()
    }

    /// Returns whether it was the last.
    #[must_use]
    pub(super) fn return_pass(&self) -> bool {
        // AcqRel: pairs with itself, so that the last to return one finds every consumer put back.
        // No model fails without the Acquire: the last one passes the ADMIT fence, which acquires too.
        self.0.fetch_sub(ONE_PASS, AcqRel) < 2 * ONE_PASS
    }

    /// Returns whether it was open, in which case the caller now holds the gate's own pass.
    #[must_use]
    pub(super) fn close(&self, refuse: Refuse) -> bool {
        let bits = match refuse {
            Refuse::Outsiders => CLOSED_TO_OUTSIDERS,
            Refuse::Everyone => CLOSED_TO_OUTSIDERS | CLOSED_TO_CONSUMERS,
        };
        self.0.fetch_or(bits, Relaxed) & CLOSED_TO_OUTSIDERS == 0
    }
}
