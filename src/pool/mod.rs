//! The public face of the scheduler: building a pool, submitting to it, and joining its tasks.

mod builder;
mod context;
mod handle;
mod join_handle;
mod link;
mod owner;
mod policy;
mod rejected;
mod reporter;
mod submit;
mod task;
mod task_builder;

pub use builder::Builder;
pub use handle::PoolHandle;
pub use join_handle::{JoinHandle, is_cancelled};
pub use owner::Pool;
pub use policy::{CustomPolicy, RejectionPolicy};
pub use rejected::{Rejected, RejectedKind};
pub use task::Task;
pub use task_builder::TaskBuilder;
