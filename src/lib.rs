//! A work-stealing thread pool with the controls of Java's `ThreadPoolExecutor`.
//!
//! ```
//! use millpond::{Pool, Queue, RejectionPolicy};
//!
//! let pool = Pool::builder()
//!     .name("email")
//!     .core_threads(2)
//!     .max_threads(4)
//!     .queue(Queue::bounded(100))
//!     .rejection(RejectionPolicy::Block)
//!     .build()?;
//!
//! pool.execute(|| println!("sent"))?;
//! assert_eq!(pool.submit(|| 6 * 7)?.join()?, 42);
//! # Ok::<(), Box<dyn std::error::Error>>(())
//! ```
//!
//! | To | See |
//! |---|---|
//! | Size a pool, and choose its queue and what it does when full | [`Builder`], [`Queue`], [`RejectionPolicy`] |
//! | Submit tasks, from plain or async code | [`PoolHandle`], [`TaskBuilder`] |
//! | Wait for results, or cancel | [`JoinHandle`], [`JoinSet`], [`is_cancelled`] |
//! | Run tasks that borrow | [`PoolHandle::scope`] |
//! | Watch a pool | [`Stats`], [`Builder::timing`], [`Builder::report_every`], [`Builder::after_execute`] |
//! | Stop a pool | [Dropping it](Pool#dropping), [`PoolHandle::shutdown`], [`PoolHandle::shutdown_now`] |
//! | Handle items in order by key | [`Dispatcher`] |
//!
//! Searching for a Java name, such as `awaitTermination`, finds its counterpart. The crate's `docs`
//! folder holds a guide and the exact promises.
//!
//! # Features
//!
//! Both are off by default.
//!
//! - `metrics`: `Stats::publish` hands a snapshot to the `metrics` facade.
//! - `serde`: [`Stats`] and [`LaneStats`] can be written out, and [`Limits`] written and read.
#![deny(unsafe_code)]
#![warn(missing_docs, missing_debug_implementations, unreachable_pub)]
#![cfg_attr(docsrs, feature(doc_cfg))]
#![cfg_attr(
    millpond_loom,
    allow(
        clippy::absurd_extreme_comparisons,
        clippy::modulo_one,
        clippy::reversed_empty_ranges,
        reason = "the models shrink some constants to 0 or 1"
    )
)]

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

#[cfg(doctest)]
#[doc = include_str!("../README.md")]
#[doc = include_str!("../docs/guide.md")]
struct Manual;
