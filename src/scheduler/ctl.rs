//! The run state and the worker count, in one word.
//!
//! ```text
//! Running ──drop──▶ Draining ──idle──▶ Shutdown ──idle, no thread──▶ Tidying ──hook──▶ Terminated
//!    └───────────────────┴─shutdown()──▶──┤                             ▲
//!    └───────────────────┴────────────────┴─shutdown_now()──▶ Stop ─────┘
//! ```
//!
//! Phases only advance. The count changes only under the roster's lock, but always by CAS, since
//! the phase may change at any time.

use crate::config::{MOST_THREADS, RunState};
use crate::sync::atomic::AtomicU32;
use crate::sync::atomic::Ordering::{AcqRel, Acquire, Relaxed};

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Phase {
    Running,
    /// The owner is gone. Only the pool's own tasks may still submit.
    Draining,
    Shutdown,
    Stop,
    Tidying,
    Terminated,
}

const WORKERS: u32 = MOST_THREADS as u32;
const ONE_EPOCH: u32 = WORKERS + 1;
const PHASE_SHIFT: u32 = 29;
const BELOW_PHASE: u32 = (1 << PHASE_SHIFT) - 1;

/// Three bits of phase, fourteen of epoch, fifteen of workers.
///
/// The epoch moves when a worker leaves or the limits change: the two events, besides a new phase,
/// that can make a submitter's decision to queue a wrong one.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) struct Word(u32);

impl Word {
    #[inline]
    pub(super) fn phase(self) -> Phase {
        match self.0 >> PHASE_SHIFT {
            0 => Phase::Running,
            1 => Phase::Draining,
            2 => Phase::Shutdown,
            3 => Phase::Stop,
            4 => Phase::Tidying,
            _ => Phase::Terminated,
        }
    }

    #[inline]
    pub(super) fn workers(self) -> usize {
        (self.0 & WORKERS) as usize
    }

    pub(super) fn run_state(self) -> RunState {
        match self.phase() {
            Phase::Running => RunState::Running,
            Phase::Draining | Phase::Shutdown => RunState::Shutdown,
            Phase::Stop => RunState::Stop,
            Phase::Tidying => RunState::Tidying,
            Phase::Terminated => RunState::Terminated,
        }
    }

    #[inline]
    pub(super) fn accepts(self, from_worker: bool) -> bool {
        self.phase() == Phase::Running || (from_worker && self.phase() == Phase::Draining)
    }

    /// Whether nothing but new workers came between `earlier` and this.
    #[inline]
    pub(super) fn upholds(self, earlier: Self) -> bool {
        self.0 & !WORKERS == earlier.0 & !WORKERS && self.0 >= earlier.0
    }

    fn in_phase(self, phase: Phase) -> Self {
        Self((phase as u32) << PHASE_SHIFT | self.0 & BELOW_PHASE)
    }

    fn next_epoch(self) -> Self {
        Self(self.0.wrapping_add(ONE_EPOCH)).in_phase(self.phase())
    }
}

#[derive(Default)]
pub(super) struct Ctl(AtomicU32);

impl Ctl {
    #[inline]
    pub(super) fn load(&self) -> Word {
        // Acquire: pairs with `update`, to see the limits, slots and counts written before it.
        Word(self.0.load(Acquire))
    }

    /// Returns the new word. `change` may read other state, so only the answer that was stored counts.
    fn update(&self, change: impl Fn(Word) -> Option<Word>) -> Option<Word> {
        let mut after = None;
        // AcqRel: pairs with `load`, and with itself.
        let _ = self.0.fetch_update(AcqRel, Relaxed, |word| {
            after = change(Word(word));
            after.map(|word| word.0)
        });
        after
    }

    /// Moves forward to `phase`. Of threads that race to do so, one is told true.
    pub(super) fn advance(&self, phase: Phase) -> bool {
        self.update(|word| (word.phase() < phase).then(|| word.in_phase(phase)))
            .is_some()
    }

    /// Claims a place for one more worker, if the word passes `test`.
    #[must_use]
    pub(super) fn add_worker(&self, test: impl Fn(Word) -> bool) -> Option<Word> {
        self.update(|word| test(word).then_some(Word(word.0 + 1)))
    }

    /// Gives up a worker's place, if the word passes `test`.
    #[must_use]
    pub(super) fn remove_worker(&self, test: impl Fn(Word) -> bool) -> Option<Word> {
        self.update(|word| test(word).then(|| Word(word.0 - 1).next_epoch()))
    }

    /// Makes submitters that read the old limits decide again.
    pub(super) fn limits_changed(&self) {
        self.update(|word| Some(word.next_epoch()));
    }
}
