//! What a pool shows of itself: hooks, counters, histograms and snapshots.

mod counters;
mod histogram;
mod hooks;
#[cfg(feature = "metrics")]
mod metrics;
#[cfg(feature = "serde")]
mod serialize;
mod stats;

pub(crate) use counters::{Count, Counter, SpreadCounter, Tally};
pub use histogram::Histogram;
pub(crate) use histogram::Timing;
pub(crate) use hooks::Hooks;
pub use hooks::{TaskInfo, TaskReport};
pub use stats::Stats;
