//! The pool's races, each explored by loom on the shipped source.
//!
//! The first argument of `check` is the model's bound on preemptions.

#[path = "../support/mod.rs"]
mod support;

mod capacity;
mod dispatcher;
mod growth;
mod limits;
mod order;
mod results;
mod room;
mod scope;
mod shutdown;
mod sleep;
mod stand_ins;
