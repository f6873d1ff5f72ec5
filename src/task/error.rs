//! Why a task gave no result.

use std::any::Any;
use std::fmt;

use crate::sync::{Mutex, Payload, drop_payload, panic_message};

/// What became of a task that gave no result.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum JoinErrorKind {
    /// It ran and panicked.
    Panicked,
    /// It was [cancelled](crate::JoinHandle::cancel) before it started.
    #[doc(alias = "CancellationException")]
    Cancelled,
    /// It did not [start in time](crate::TaskBuilder::start_within).
    Expired,
    /// A [rejection policy](crate::RejectionPolicy) dropped it.
    Discarded,
    /// [`shutdown_now`](crate::PoolHandle::shutdown_now) took it out of the queue.
    ShutDown,
}

/// The error from a [`JoinHandle`](crate::JoinHandle) whose task gave no result.
#[doc(alias = "ExecutionException")]
pub struct JoinError {
    kind: JoinErrorKind,
    /// The mutex only makes the error `Sync`.
    panic: Option<Box<Mutex<Payload>>>,
}

impl JoinError {
    pub(crate) fn new(kind: JoinErrorKind) -> Self {
        Self { kind, panic: None }
    }

    pub(crate) fn panicked(payload: Payload) -> Self {
        Self {
            kind: JoinErrorKind::Panicked,
            panic: Some(Box::new(Mutex::new(payload))),
        }
    }

    /// What became of the task.
    pub fn kind(&self) -> JoinErrorKind {
        self.kind
    }

    /// The panic's payload, ready for [`std::panic::resume_unwind`], if the task panicked.
    pub fn into_panic(mut self) -> Option<Box<dyn Any + Send>> {
        self.take_panic()
    }

    fn take_panic(&mut self) -> Option<Payload> {
        self.panic.take().map(|payload| payload.into_inner())
    }

    fn message(&self) -> Option<String> {
        panic_message(&self.panic.as_ref()?.lock()).map(str::to_owned)
    }
}

impl Drop for JoinError {
    fn drop(&mut self) {
        self.take_panic().into_iter().for_each(drop_payload);
    }
}

impl fmt::Debug for JoinError {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("JoinError")
            .field("kind", &self.kind)
            .field("panic_message", &self.message())
            .finish()
    }
}

impl fmt::Display for JoinError {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(match self.kind {
            JoinErrorKind::Panicked => "the task panicked",
            JoinErrorKind::Cancelled => "the task was cancelled before it started",
            JoinErrorKind::Expired => "the task expired before it started",
            JoinErrorKind::Discarded => "the task was discarded by the rejection policy",
            JoinErrorKind::ShutDown => "the pool was shut down before the task started",
        })?;
        // Quoted, so that a line break in it cannot forge a log line.
        self.message()
            .map_or(Ok(()), |message| write!(f, ": {message:?}"))
    }
}

impl std::error::Error for JoinError {}
