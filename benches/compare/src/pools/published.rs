//! Pools from crates.io, each set up as its documentation advises.

use std::sync::Arc;

use executors::Executor;
use executors::crossbeam_workstealing_pool::{self as stealing, ThreadPool};
use executors::parker::{DynParker, SmallThreadData, StaticParker};
use tokio::runtime;

use crate::shared::pools::{Pool, Task, block_on, leak};

#[derive(Clone)]
pub struct Rayon(pub Arc<rayon::ThreadPool>);

impl Rayon {
    pub fn new(workers: usize) -> Self {
        let builder = rayon::ThreadPoolBuilder::new().num_threads(workers);
        Self(Arc::new(builder.build().expect("rayon starts")))
    }
}

impl Pool for Rayon {
    const NAME: &str = "rayon";

    fn execute(&self, task: impl Task) -> impl Send {
        self.0.spawn(task);
    }
}

/// tokio's blocking pool. The runtime has no async workers to compete with it.
#[derive(Clone)]
pub struct Tokio(pub runtime::Handle);

impl Tokio {
    pub fn new(workers: usize) -> Self {
        Self(leak(Self::runtime(workers)).handle().clone())
    }

    pub fn runtime(workers: usize) -> runtime::Runtime {
        let mut builder = runtime::Builder::new_current_thread();
        builder
            .max_blocking_threads(workers)
            .build()
            .expect("tokio starts")
    }
}

impl Pool for Tokio {
    const NAME: &str = "tokio";

    fn execute(&self, task: impl Task) -> impl Send {
        self.0.spawn_blocking(task);
    }

    fn submit(&self, task: impl Task<usize>) -> impl FnOnce() -> usize {
        let handle = self.0.spawn_blocking(task);
        || block_on(handle).expect("the task ran")
    }
}

impl Pool for threadpool::ThreadPool {
    const NAME: &str = "threadpool";

    fn execute(&self, task: impl Task) -> impl Send {
        threadpool::ThreadPool::execute(self, task);
    }
}

/// The work-stealing pool of `executors`, with its fastest parker where that is large enough.
#[derive(Clone)]
pub enum Executors {
    Small(ThreadPool<StaticParker<SmallThreadData>>),
    Large(ThreadPool<DynParker>),
}

impl Executors {
    pub fn new(workers: usize) -> Self {
        if workers <= SmallThreadData::MAX_THREADS {
            Self::Small(stealing::small_pool(workers))
        } else {
            Self::Large(stealing::pool_with_auto_parker(workers))
        }
    }
}

impl Pool for Executors {
    const NAME: &str = "executors";

    fn execute(&self, task: impl Task) -> impl Send {
        match self {
            Self::Small(pool) => pool.execute(task),
            Self::Large(pool) => pool.execute(task),
        }
    }
}

#[derive(Clone)]
pub struct Affinity(Arc<affinitypool::Threadpool>);

impl Affinity {
    pub fn new(workers: usize) -> Self {
        Self(Arc::new(affinitypool::Threadpool::new(workers)))
    }
}

impl Pool for Affinity {
    const NAME: &str = "affinitypool";

    /// The ticket is the task's future, whose drop would cancel it.
    fn execute(&self, task: impl Task) -> impl Send {
        self.0.spawn(task)
    }

    fn submit(&self, task: impl Task<usize>) -> impl FnOnce() -> usize {
        let future = self.0.spawn(task);
        || block_on(future)
    }
}
