//! The pool's races, each explored by loom on the shipped source.

#[path = "../support/mod.rs"]
mod support;

mod shutdown;
