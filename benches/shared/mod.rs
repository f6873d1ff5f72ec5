//! What `cargo bench` and the side-by-side command have in common.

pub mod lanes;
pub mod marks;
pub mod pools;
pub mod workloads;
