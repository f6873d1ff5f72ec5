//! The primitives that loom checks.
