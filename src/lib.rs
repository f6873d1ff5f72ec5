//! A work-stealing thread pool with the controls of Java's `ThreadPoolExecutor`.
#![deny(unsafe_code)]
#![warn(missing_docs, missing_debug_implementations, unreachable_pub)]
#![cfg_attr(docsrs, feature(doc_cfg))]

mod config;
mod dispatcher;
mod join_set;
mod observe;
mod pool;
mod scheduler;
mod scope;
mod sync;
mod task;

pub use config::{ConfigError, Growth, Limits, Queue, RunState};
pub use dispatcher::{
    Dispatcher, DispatcherBuilder, DispatcherHandle, LaneStats, SendError, SendErrorKind,
};
pub use join_set::JoinSet;
pub use observe::{Histogram, Stats, TaskInfo, TaskReport};
pub use pool::{
    Builder, CustomPolicy, JoinHandle, Pool, PoolHandle, Rejected, RejectedKind, RejectionPolicy,
    Task, TaskBuilder, is_cancelled,
};
pub use scope::Scope;
#[cfg(millpond_loom)]
pub use sync::model;
pub use task::{JoinError, JoinErrorKind};
