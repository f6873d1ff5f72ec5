//! The test's own account of every task, to hold the pool's against.
//!
//! Every access is relaxed, so that the bookkeeping lends the pool no ordering.

use std::sync::atomic::{AtomicU8, AtomicU64, AtomicUsize, Ordering::Relaxed};

use millpond::Stats;

/// Something that can happen to a task, at most once.
#[derive(Clone, Copy, Debug)]
pub enum Mark {
    Ran = 1,
    Dropped = 2,
    /// The pool's answers imply that the task runs.
    MustRun = 4,
    /// The pool's answers imply that it does not.
    MustNotRun = 8,
}

/// Something that the test counts.
#[derive(Clone, Copy)]
pub enum Event {
    /// A submission that got an answer.
    Call,
    Refusal,
    DroppedByCustomPolicy,
    ScopedTask,
    PlannedPanic,
    Deadline,
    CancelledHandle,
    /// A handle that was dropped with `cancel_on_drop`, so that its outcome is unknown.
    BlindCancel,
    Returned,
    ReturnedAndRun,
    BeforeHook,
    AfterHook,
    /// A failed check on a thread whose panics the pool would swallow.
    Fault,
}

pub struct Ledger {
    marks: Box<[AtomicU8]>,
    issued: AtomicUsize,
    events: [AtomicU64; Event::Fault as usize + 1],
}

impl Ledger {
    pub fn new(tasks: usize) -> Self {
        Self {
            marks: (0..tasks).map(|_| AtomicU8::default()).collect(),
            issued: AtomicUsize::default(),
            events: Default::default(),
        }
    }

    /// The number of a new task, while any are left.
    pub fn issue(&self) -> Option<usize> {
        Some(self.issued.fetch_add(1, Relaxed)).filter(|&id| id < self.marks.len())
    }

    pub fn issued(&self) -> usize {
        self.issued.load(Relaxed).min(self.marks.len())
    }

    pub fn mark(&self, id: usize, mark: Mark) {
        if self.marks[id].fetch_or(mark as u8, Relaxed) & mark as u8 != 0 {
            eprintln!("task {id}: {mark:?} twice");
            self.note(Event::Fault);
        }
    }

    pub fn has(&self, id: usize, mark: Mark) -> bool {
        self.marks[id].load(Relaxed) & mark as u8 != 0
    }

    pub fn note(&self, event: Event) {
        self.events[event as usize].fetch_add(1, Relaxed);
    }

    pub fn total(&self, event: Event) -> u64 {
        self.events[event as usize].load(Relaxed)
    }

    /// Checks T1 for each task, and returns how many ran.
    pub fn audit_tasks(&self) -> u64 {
        assert_eq!(self.total(Event::Fault), 0, "a check failed in a task");
        let ran = (0..self.issued()).filter(|&id| {
            assert!(self.has(id, Mark::Dropped), "task {id} was never dropped");
            let ran = self.has(id, Mark::Ran);
            let contrary = if ran { Mark::MustNotRun } else { Mark::MustRun };
            assert!(!self.has(id, contrary), "task {id} breaks {contrary:?}");
            ran
        });
        ran.count() as u64
    }

    /// Checks the final counters (C2), given that `ran` tasks ran.
    pub fn audit_counters(&self, stats: &Stats, ran: u64) {
        use Event::*;
        let within = |what: &str, value: u64, least: u64, slack: u64| {
            let expected = least..=least + slack;
            assert!(
                expected.contains(&value),
                "{what}: {value} is not in {expected:?}; {stats}"
            );
        };
        let (calls, scoped) = (self.total(Call), self.total(ScopedTask));
        let answered = stats.accepted + stats.rejected + stats.caller_ran;
        let most_helpers = if scoped == 0 { 0 } else { u64::MAX - calls };
        within("calls", answered, calls, most_helpers);

        // What was accepted without a call is the pool's helpers for scopes, and each completes.
        let helpers = answered - calls;
        let ran_in_pool = ran - scoped - self.total(ReturnedAndRun) + helpers;
        let counted = stats.completed + stats.panicked + stats.caller_ran;
        // A task that is stale when it falls to its caller never runs (X2), yet is `caller_ran` (C2).
        let stale = stats.caller_ran.min(self.total(Deadline));
        within("runs", counted, ran_in_pool, stale);

        let uncounted_panics = stats.caller_ran + self.total(ReturnedAndRun);
        within(
            "panics",
            self.total(PlannedPanic),
            stats.panicked,
            uncounted_panics,
        );
        let cancelled = self.total(CancelledHandle);
        within(
            "cancelled",
            stats.cancelled,
            cancelled,
            self.total(BlindCancel),
        );
        within("expired", stats.expired, 0, self.total(Deadline));
        within("returned", stats.returned, self.total(Returned), 0);
    }
}
