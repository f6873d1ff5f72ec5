//! The one owner of a pool's threads.

use std::ops::Deref;

use super::{Builder, PoolHandle};
use crate::config::ConfigError;
use crate::sync::Tick;

/// A thread pool. It derefs to [`PoolHandle`], which has the calls for submitting and monitoring.
///
/// ```
/// let pool = millpond::Pool::new(4)?;
/// let answer = pool.submit(|| 6 * 7)?;
/// assert_eq!(answer.join()?, 42);
/// # Ok::<(), Box<dyn std::error::Error>>(())
/// ```
///
/// # Dropping
///
/// Dropping the pool refuses outside submissions, still accepts those from its own tasks, and waits
/// until no task and no thread is left. So returning from `main` loses nothing. Meanwhile
/// [`state`](PoolHandle::state) reads `Shutdown`, for tasks that would go on for ever. On one of the
/// pool's own threads, drop does not wait.
///
/// In async code, call [`shutdown`](PoolHandle::shutdown) and await
/// [`terminated`](PoolHandle::terminated) first, so that the drop does not block the runtime.
#[derive(Debug)]
#[doc(alias = "ThreadPoolExecutor", alias = "ThreadPool")]
#[must_use = "dropping a pool waits for its tasks and closes it"]
pub struct Pool {
    handle: PoolHandle,
    is_detached: bool,
}

impl Pool {
    /// A pool of this many threads, with the default for everything else.
    ///
    /// # Errors
    ///
    /// If `threads` is 0 or above 32,767.
    #[doc(alias = "newFixedThreadPool")]
    pub fn new(threads: usize) -> Result<Self, ConfigError> {
        Self::builder().threads(threads).build()
    }

    /// Starts from the default settings.
    pub fn builder() -> Builder {
        Builder::default()
    }

    pub(super) fn owning(handle: PoolHandle) -> Self {
        Self {
            handle,
            is_detached: false,
        }
    }

    /// A handle that can be cloned and moved into tasks and other threads.
    pub fn handle(&self) -> PoolHandle {
        self.handle.clone()
    }

    /// Gives up ownership without waiting.
    ///
    /// When its last handle drops, the pool finishes its tasks and ends its threads, and nothing
    /// waits for that: tasks are cut short if the process exits first.
    pub fn detach(mut self) -> PoolHandle {
        self.is_detached = true;
        self.handle()
    }
}

impl Deref for Pool {
    type Target = PoolHandle;

    #[inline]
    fn deref(&self) -> &PoolHandle {
        &self.handle
    }
}

impl Drop for Pool {
    fn drop(&mut self) {
        if self.is_detached {
            return;
        }
        let scheduler = self.handle.scheduler();
        scheduler.drain();
        if !scheduler.is_own_thread() {
            scheduler.wait_terminated(Tick::NEVER);
        }
    }
}
