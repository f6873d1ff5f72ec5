//! The pools that millpond is measured against.

mod channel;
mod mutex;
mod published;
mod throttled;

pub use channel::{Crossbeam, WhenFull};
pub use mutex::MutexPool;
pub use published::{Affinity, Executors, Rayon, Tokio};
pub use throttled::Throttled;
