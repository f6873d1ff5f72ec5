//! A task in the user's hands.

use std::fmt;
use std::panic::resume_unwind;

use crate::task::{Claim, Job, JoinError};

/// A task that has not run: one that was refused, given to a custom policy, or returned by
/// [`shutdown_now`](crate::PoolHandle::shutdown_now).
///
/// [Run](Self::run) it, [resubmit](crate::PoolHandle::try_resubmit) it, or drop it. If it has a live
/// handle, dropping resolves that as [`Discarded`](crate::JoinErrorKind::Discarded).
#[doc(alias = "Runnable")]
pub struct Task {
    pub(super) job: Job,
    /// Which call of a custom policy was given it, or zero.
    pub(super) offer: u64,
}

impl Task {
    pub(super) fn new(job: Job) -> Self {
        Self { job, offer: 0 }
    }

    /// The [name](crate::TaskBuilder::name) it was given.
    pub fn name(&self) -> Option<&str> {
        self.job.label().name.as_deref()
    }

    /// Its [priority](crate::TaskBuilder::priority): 128 unless it was given one.
    pub fn priority(&self) -> u8 {
        self.job.label().priority
    }

    /// Runs it here, as a plain call with no hooks and no deadline, and resolves its handle if that
    /// is live. A task that its handle has cancelled does nothing.
    ///
    /// # Panics
    ///
    /// If the task panics and has no live handle to tell.
    pub fn run(self) {
        let mut task = self.job;
        if task.claim() != Claim::Won {
            return;
        }
        match task.call() {
            Err(payload) if !task.has_receiver() => resume_unwind(payload),
            outcome => task.resolve(outcome.map_err(JoinError::panicked)),
        }
    }
}

impl fmt::Debug for Task {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Task")
            .field("name", &self.name())
            .field("priority", &self.priority())
            .finish_non_exhaustive()
    }
}
