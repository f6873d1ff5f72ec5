//! The error that gives a task back.

use std::error::Error;
use std::{fmt, io};

use super::{PoolHandle, Task};
use crate::scheduler::Cause;
use crate::task::{Job, Subject};

/// Why a task was refused.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum RejectedKind {
    /// The queue has no room, and no thread can be added.
    Full,
    /// The pool has been shut down or dropped.
    ShutDown,
    /// The pool has no thread and could not start one. The error's `source` says why.
    SpawnFailed,
}

/// A refused submission. The task has not run, and [`into_task`](Self::into_task) gives it back.
#[derive(Debug)]
#[doc(alias = "RejectedExecutionException")]
pub struct Rejected {
    kind: RejectedKind,
    source: Option<io::Error>,
    task: Task,
}

impl Rejected {
    /// Why the task was refused.
    pub fn kind(&self) -> RejectedKind {
        self.kind
    }

    /// The task, to run, resubmit or drop.
    pub fn into_task(self) -> Task {
        self.task
    }

    pub(super) fn of_offer(mut self, offer: u64) -> Self {
        self.task.offer = offer;
        self
    }
}

impl PoolHandle {
    /// Counts a refusal, and makes its error.
    pub(super) fn reject(&self, cause: Cause, job: Job) -> Rejected {
        self.count_rejected();
        let (kind, source) = match cause {
            Cause::Full => (RejectedKind::Full, None),
            Cause::Closed => (RejectedKind::ShutDown, None),
            Cause::SpawnFailed(error) => (RejectedKind::SpawnFailed, Some(error)),
        };
        let task = Task::new(job);
        Rejected { kind, source, task }
    }

    pub(super) fn count_rejected(&self) {
        self.scheduler().rare_counts().rejected.add(1, true);
    }
}

impl fmt::Display for Rejected {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{} was rejected: ", Subject(self.task.name()))?;
        f.write_str(match self.kind {
            RejectedKind::Full => "the pool is full",
            RejectedKind::ShutDown => "the pool is shut down or dropped",
            RejectedKind::SpawnFailed => "the pool has no thread and could not start one",
        })
    }
}

impl Error for Rejected {
    fn source(&self) -> Option<&(dyn Error + 'static)> {
        self.source.as_ref().map(|error| error as _)
    }
}
