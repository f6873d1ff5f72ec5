//! The error that gives an item back.

use std::error::Error;
use std::fmt;

/// Why an item was refused.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum SendErrorKind {
    /// No lane that the item may go to has room, and the call does not wait.
    Full,
    /// The dispatcher has been shut down or dropped.
    ShutDown,
}

/// A refused send. No consumer has seen the item, and [`into_inner`](Self::into_inner) gives it back.
#[derive(Clone, PartialEq, Eq)]
pub struct SendError<T> {
    pub(super) kind: SendErrorKind,
    pub(super) item: T,
}

impl<T> SendError<T> {
    /// Why the item was refused.
    pub fn kind(&self) -> SendErrorKind {
        self.kind
    }

    /// The item.
    pub fn into_inner(self) -> T {
        self.item
    }
}

impl<T> fmt::Debug for SendError<T> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("SendError")
            .field("kind", &self.kind)
            .finish_non_exhaustive()
    }
}

impl<T> fmt::Display for SendError<T> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(match self.kind {
            SendErrorKind::Full => "the item was refused: every lane it may go to is full",
            SendErrorKind::ShutDown => "the item was refused: the dispatcher is shut down",
        })
    }
}

impl<T> Error for SendError<T> {}
