//! The workloads that only this command runs. The rest are in `shared::workloads`.

pub mod embedding;
pub mod features;
pub mod latency;
pub mod resources;
pub mod throughput;
