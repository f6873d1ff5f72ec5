//! Sharing, watching, resizing and closing a pool.

use std::time::Duration;
use std::{fmt, io};

use super::Task;
use super::link::Link;
use crate::config::{ConfigError, Limits, RunState};
use crate::observe::Stats;
use crate::scheduler::Scheduler;
use crate::sync::{Arc, Tick};

/// A shared reference to a [`Pool`](crate::Pool), with all the calls for using it.
///
/// A handle does not keep an owned pool open: once that is dropped, submissions are refused.
#[doc(alias = "ExecutorService", alias = "Executor")]
#[derive(Clone)]
pub struct PoolHandle {
    pub(super) shared: Link,
}

impl PoolHandle {
    #[inline]
    pub(crate) fn scheduler(&self) -> &Arc<Scheduler> {
        &self.shared.scheduler
    }

    /// The pool's [name](crate::Builder::name).
    pub fn name(&self) -> &str {
        self.scheduler().name()
    }

    /// Starts the core threads now, instead of with the first tasks. Returns how many it started.
    ///
    /// # Errors
    ///
    /// If a thread cannot start. Those that did start stay.
    #[doc(alias = "prestartAllCoreThreads")]
    pub fn prestart_core_threads(&self) -> io::Result<usize> {
        self.scheduler().prestart_core_threads()
    }

    /// The limits in force.
    pub fn limits(&self) -> Limits {
        self.scheduler().limits()
    }

    /// Changes the limits in one step, under any load. If another update gets in first, `change` is
    /// called again.
    ///
    /// Raising core starts threads for waiting tasks, as does raising max under
    /// [`ThreadsFirst`](crate::Growth::ThreadsFirst). Lowering max takes effect as each surplus
    /// thread ends its task. Lowering the capacity drops nothing; raising it wakes blocked submitters.
    ///
    /// ```
    /// let pool = millpond::Pool::new(2)?;
    /// pool.update_limits(|limits| {
    ///     limits.core_threads = 8;
    ///     limits.max_threads = 16;
    /// })?;
    /// assert_eq!(pool.limits().max_threads, 16);
    /// # Ok::<(), millpond::ConfigError>(())
    /// ```
    ///
    /// # Errors
    ///
    /// If the new limits break a rule of [`build`](crate::Builder::build), or change the capacity to
    /// or from 0. Nothing changes then.
    #[doc(
        alias = "setCorePoolSize",
        alias = "setMaximumPoolSize",
        alias = "setKeepAliveTime"
    )]
    pub fn update_limits(&self, mut change: impl FnMut(&mut Limits)) -> Result<(), ConfigError> {
        self.scheduler().update_limits(&mut change)
    }

    /// A snapshot of the pool's numbers. It takes no lock that a submitter or worker needs.
    ///
    /// ```
    /// let pool = millpond::Pool::new(2)?;
    /// pool.submit(|| ())?.join()?;
    /// assert_eq!(pool.stats().completed, 1);
    /// println!("{}", pool.stats());
    /// # Ok::<(), Box<dyn std::error::Error>>(())
    /// ```
    pub fn stats(&self) -> Stats {
        self.scheduler().stats()
    }

    /// Where the pool is in its life.
    pub fn state(&self) -> RunState {
        self.scheduler().state()
    }

    /// Waits until no task is queued or running. The pool stays open.
    ///
    /// ```
    /// let pool = millpond::Pool::new(2)?;
    /// for _ in 0..100 {
    ///     pool.execute(|| ())?;
    /// }
    /// pool.wait_idle();
    /// assert_eq!(pool.stats().completed, 100);
    /// # Ok::<(), Box<dyn std::error::Error>>(())
    /// ```
    ///
    /// # Panics
    ///
    /// On one of the pool's own threads, where it would wait for itself.
    #[track_caller]
    #[doc(alias = "awaitQuiescence")]
    pub fn wait_idle(&self) {
        self.refuse_own_thread("wait_idle");
        self.scheduler().wait_idle();
    }

    /// Refuses every later submission, even from the pool's own tasks, and lets the accepted ones
    /// run. It does not wait.
    ///
    /// ```
    /// let pool = millpond::Pool::new(2)?;
    /// let accepted = pool.submit(|| "still runs")?;
    /// pool.shutdown();
    /// assert!(pool.execute(|| ()).is_err());
    /// pool.wait_terminated();
    /// assert_eq!(accepted.join()?, "still runs");
    /// # Ok::<(), Box<dyn std::error::Error>>(())
    /// ```
    pub fn shutdown(&self) {
        self.scheduler().shutdown();
    }

    /// Refuses every later submission, and returns the tasks that have not started.
    ///
    /// Their handles resolve at once as [`ShutDown`](crate::JoinErrorKind::ShutDown); a returned
    /// task can still be [run](Task::run), and its result is dropped. Running tasks see
    /// [`is_cancelled`](crate::is_cancelled), and resolve as usual. It does not wait for them. A
    /// task that was given a thread of its own counts as running, unless a thread factory or
    /// `on_thread_start` still holds it up.
    ///
    /// ```
    /// let pool = millpond::Pool::new(1)?;
    /// pool.execute(|| while !millpond::is_cancelled() { std::thread::yield_now() })?;
    /// pool.task().name("waiting").execute(|| ())?;
    ///
    /// let unstarted = pool.shutdown_now();
    /// assert_eq!(unstarted[0].name(), Some("waiting"));
    /// # Ok::<(), Box<dyn std::error::Error>>(())
    /// ```
    #[doc(alias = "shutdownNow")]
    pub fn shutdown_now(&self) -> Vec<Task> {
        let jobs = self.scheduler().shutdown_now();
        jobs.into_iter().map(Task::new).collect()
    }

    /// Waits until the pool has been shut down or dropped, has terminated, and every one of its
    /// threads has been joined.
    ///
    /// # Panics
    ///
    /// On one of the pool's own threads, where it would wait for itself.
    #[track_caller]
    pub fn wait_terminated(&self) {
        self.refuse_own_thread("wait_terminated");
        self.scheduler().wait_terminated(Tick::NEVER);
    }

    /// As [`wait_terminated`](Self::wait_terminated), but returns false if `timeout` passes first.
    /// Only a slow thread-local destructor on one of the pool's threads can make it overrun.
    ///
    /// # Panics
    ///
    /// On one of the pool's own threads, where it would wait for itself.
    #[track_caller]
    #[doc(alias = "awaitTermination")]
    pub fn wait_terminated_timeout(&self, timeout: Duration) -> bool {
        self.refuse_own_thread("wait_terminated_timeout");
        self.scheduler().wait_terminated(Tick::now().plus(timeout))
    }

    /// Resolves once the state is [`Terminated`](RunState::Terminated), on any runtime. It joins no
    /// thread, since that would block.
    ///
    /// ```
    /// # futures_lite::future::block_on(async {
    /// let pool = millpond::Pool::new(2)?;
    /// pool.shutdown();
    /// pool.terminated().await;
    /// assert_eq!(pool.state(), millpond::RunState::Terminated);
    /// # Ok::<(), millpond::ConfigError>(()) }).unwrap();
    /// ```
    pub async fn terminated(&self) {
        self.scheduler().terminated().await;
    }

    #[track_caller]
    fn refuse_own_thread(&self, call: &str) {
        assert!(
            !self.scheduler().is_own_thread(),
            "{call} was called on one of the pool's own threads (pool {:?}), where it would deadlock \
             waiting for itself",
            self.name(),
        );
    }
}

impl fmt::Debug for PoolHandle {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("PoolHandle")
            .field("name", &self.name())
            .field("state", &self.state())
            .field("limits", &self.limits())
            .field("policy", &self.shared.policy)
            .finish_non_exhaustive()
    }
}
