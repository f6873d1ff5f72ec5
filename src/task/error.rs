//! Why a task gave no result.

use std::any::Any;
use std::borrow::Cow;
use std::fmt;

use super::{Label, Subject};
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
    /// Boxed, since every result cell has room for an error.
    details: Option<Box<Details>>,
}

#[derive(Default)]
struct Details {
    name: Option<Cow<'static, str>>,
    /// The mutex only makes the error `Sync`.
    panic: Option<Mutex<Payload>>,
}

impl JoinError {
    pub(crate) fn new(kind: JoinErrorKind) -> Self {
        Self {
            kind,
            details: None,
        }
    }

    pub(crate) fn panicked(payload: Payload) -> Self {
        let mut error = Self::new(JoinErrorKind::Panicked);
        error.details.get_or_insert_default().panic = Some(Mutex::new(payload));
        error
    }

    #[cold]
    pub(super) fn labelled(mut self, label: Option<&Label>) -> Self {
        if let Some(name) = label.and_then(|label| label.name.clone()) {
            self.details.get_or_insert_default().name = Some(name);
        }
        self
    }

    /// What became of the task.
    pub fn kind(&self) -> JoinErrorKind {
        self.kind
    }

    /// The task's [name](crate::TaskBuilder::name), which tells a [`JoinSet`](crate::JoinSet)'s
    /// errors apart.
    pub fn name(&self) -> Option<&str> {
        self.details.as_ref()?.name.as_deref()
    }

    /// The panic's text, if the task panicked with one.
    pub fn panic_message(&self) -> Option<String> {
        let payload = self.details.as_ref()?.panic.as_ref()?;
        panic_message(&payload.lock()).map(str::to_owned)
    }

    /// The panic's payload, ready for [`std::panic::resume_unwind`], if the task panicked.
    pub fn into_panic(mut self) -> Option<Box<dyn Any + Send>> {
        self.take_panic()
    }

    fn take_panic(&mut self) -> Option<Payload> {
        self.details.as_mut()?.panic.take().map(Mutex::into_inner)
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
            .field("name", &self.name())
            .field("panic_message", &self.panic_message())
            .finish()
    }
}

impl fmt::Display for JoinError {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{} ", Subject(self.name()))?;
        f.write_str(match self.kind {
            JoinErrorKind::Panicked => "panicked",
            JoinErrorKind::Cancelled => "was cancelled before it started",
            JoinErrorKind::Expired => "expired before it started",
            JoinErrorKind::Discarded => "was discarded by the rejection policy",
            JoinErrorKind::ShutDown => "had not started when the pool was shut down",
        })?;
        // Quoted, so that a line break in it cannot forge a log line.
        self.panic_message()
            .map_or(Ok(()), |message| write!(f, ": {message:?}"))
    }
}

impl std::error::Error for JoinError {}
