//! What a task is made of: its closure, its label, and the cell that carries its result.
//!
//! Nearly all of the crate's `unsafe` is here, behind safe types.

mod cell;
mod chunk;
mod closure;
mod error;
mod job;
mod label;

pub(crate) use cell::{Claim, Receiver, is_asked_to_stop};
pub(crate) use closure::Closure;
pub use error::{JoinError, JoinErrorKind};
pub(crate) use job::Job;
pub(crate) use label::{Label, Subject};
