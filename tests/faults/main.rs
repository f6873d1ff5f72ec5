//! The pool when the system or the user's code misbehaves. Faults that are found by counting
//! bytes are in `tests/memory.rs`.

#[path = "../support/mod.rs"]
mod support;

mod closures;
mod destructors;
mod panics;
mod parking;
mod spawning;
mod two_pools;
