//! A pool's settings.

use std::time::Duration;
use std::{fmt, io};

use super::context::Contexts;
use super::link::{Link, Shared};
use super::reporter::Reporter;
use super::{Pool, PoolHandle, RejectionPolicy};
use crate::config::{self, ConfigError, Growth, Limits, Queue};
use crate::observe::{Hooks, Stats, TaskInfo, TaskReport};
use crate::scheduler::{Plan, Scheduler, ThreadFactory};
use crate::sync::{Arc, thread};

/// The settings for a [`Pool`], from [`Pool::builder`].
///
/// ```
/// use millpond::{Pool, Queue, RejectionPolicy};
///
/// let pool = Pool::builder()
///     .name("email")
///     .core_threads(2)
///     .max_threads(4)
///     .queue(Queue::bounded(100))
///     .rejection(RejectionPolicy::CallerRuns)
///     .build()?;
/// # Ok::<(), millpond::ConfigError>(())
/// ```
///
/// Hooks, contexts and reports that are given twice both apply, in that order. None runs under a
/// lock of the pool's, so each may call back into it, and a panic in one costs no task or thread.
#[must_use = "it makes no pool until `build`"]
#[doc(alias = "Executors")]
pub struct Builder {
    name: String,
    core_threads: Option<usize>,
    max_threads: Option<usize>,
    keep_alive: Duration,
    core_timeout: bool,
    queue: Queue,
    growth: Option<Growth>,
    policy: RejectionPolicy,
    stack_size: Option<usize>,
    thread_factory: Option<ThreadFactory>,
    hooks: Hooks,
    contexts: Contexts,
    reporters: Vec<Reporter>,
}

impl Default for Builder {
    fn default() -> Self {
        Self {
            name: "millpond".into(),
            core_threads: None,
            max_threads: None,
            keep_alive: Duration::from_secs(60),
            core_timeout: false,
            queue: Queue::default(),
            growth: None,
            policy: RejectionPolicy::default(),
            stack_size: None,
            thread_factory: None,
            hooks: Hooks::default(),
            contexts: Contexts::default(),
            reporters: Vec::new(),
        }
    }
}

impl Builder {
    /// Names the pool; its threads are `<name>-1`, `<name>-2` and so on. The default is `millpond`.
    pub fn name(mut self, name: impl Into<String>) -> Self {
        self.name = name.into();
        self
    }

    /// Sets both core and max threads. The default is [`std::thread::available_parallelism`].
    pub fn threads(self, count: usize) -> Self {
        self.core_threads(count).max_threads(count)
    }

    /// Below this many threads, each submission starts one, even if another is idle. Given alone, it
    /// is the maximum too (but at least 1).
    #[doc(alias = "corePoolSize")]
    pub fn core_threads(mut self, count: usize) -> Self {
        self.core_threads = Some(count);
        self
    }

    /// The most threads at once, up to 32,767; [`growth`](Self::growth) says when they start. Given
    /// alone, it leaves core threads at the default, or at `count` if that is lower.
    #[doc(alias = "maximumPoolSize")]
    pub fn max_threads(mut self, count: usize) -> Self {
        self.max_threads = Some(count);
        self
    }

    /// How long a thread above core stays idle before it retires. The default is 60 seconds, and
    /// `Duration::MAX` is for ever.
    #[doc(alias = "keepAliveTime")]
    pub fn keep_alive(mut self, keep_alive: Duration) -> Self {
        self.keep_alive = keep_alive;
        self
    }

    /// Lets core threads retire too. The default is false.
    #[doc(alias = "allowCoreThreadTimeOut")]
    pub fn core_timeout(mut self, allowed: bool) -> Self {
        self.core_timeout = allowed;
        self
    }

    /// Where tasks wait. The default has room for 16,777,216.
    pub fn queue(mut self, queue: Queue) -> Self {
        self.queue = queue;
        self
    }

    /// When to grow from core to max threads. The default [depends on the queue](Growth).
    pub fn growth(mut self, growth: Growth) -> Self {
        self.growth = Some(growth);
        self
    }

    /// What to do when the pool is full. The default is [`Abort`](RejectionPolicy::Abort).
    #[doc(alias = "setRejectedExecutionHandler")]
    pub fn rejection(mut self, policy: RejectionPolicy) -> Self {
        self.policy = policy;
        self
    }

    /// The size of each worker's stack. The default is that of [`std::thread`].
    pub fn stack_size(mut self, bytes: usize) -> Self {
        self.stack_size = Some(bytes);
        self
    }

    /// Starts each worker's thread. The default is `thread.spawn(run)`.
    ///
    /// The factory gets a named, sized builder, and must call `run` on the thread that it returns.
    /// It runs under the pool's lock for starting threads, so it must not submit, prestart or update
    /// the limits. If it fails or panics, the pool goes on with the threads it has.
    ///
    /// ```
    /// let pool = millpond::Pool::builder()
    ///     .thread_factory(|thread, run| {
    ///         thread.spawn(|| {
    ///             // Pin the thread or set its priority here.
    ///             run();
    ///         })
    ///     })
    ///     .build()?;
    /// # Ok::<(), millpond::ConfigError>(())
    /// ```
    #[doc(alias = "ThreadFactory", alias = "setThreadFactory")]
    pub fn thread_factory<F>(mut self, factory: F) -> Self
    where
        F: Fn(thread::Builder, Box<dyn FnOnce() + Send>) -> io::Result<thread::JoinHandle<()>>,
        F: Send + Sync + 'static,
    {
        self.thread_factory = Some(Box::new(factory));
        self
    }

    /// Runs on each worker before its first task.
    pub fn on_thread_start(mut self, hook: impl Fn() + Send + Sync + 'static) -> Self {
        self.hooks.thread_start.push(Box::new(hook));
        self
    }

    /// Runs on each worker after its last task.
    pub fn on_thread_stop(mut self, hook: impl Fn() + Send + Sync + 'static) -> Self {
        self.hooks.thread_stop.push(Box::new(hook));
        self
    }

    /// Runs once, after the last [`on_thread_stop`](Self::on_thread_stop) and before
    /// [`Terminated`](crate::RunState::Terminated) is seen.
    #[doc(alias = "terminated")]
    pub fn on_terminated(self, hook: impl FnOnce() + Send + 'static) -> Self {
        self.hooks.terminated.lock().push(Box::new(hook));
        self
    }

    /// Runs before each task, on its thread. If it panics, the task still runs.
    #[doc(alias = "beforeExecute")]
    pub fn before_execute(mut self, hook: impl Fn(&TaskInfo<'_>) + Send + Sync + 'static) -> Self {
        self.hooks.before.push(Box::new(hook));
        self
    }

    /// Runs after each task, on its thread and before its handle resolves. It sees the panics of
    /// `submit` as well as those of `execute`.
    ///
    /// ```
    /// let pool = millpond::Pool::builder()
    ///     .after_execute(|task, report| {
    ///         if let Some(message) = report.panic_message() {
    ///             eprintln!("{:?} failed after {:?}: {message:?}", task.name(), report.run_time());
    ///         }
    ///     })
    ///     .build()?;
    /// # Ok::<(), millpond::ConfigError>(())
    /// ```
    #[doc(alias = "afterExecute")]
    pub fn after_execute<F>(mut self, hook: F) -> Self
    where
        F: Fn(&TaskInfo<'_>, &TaskReport<'_>) + Send + Sync + 'static,
    {
        self.hooks.after.push(Box::new(hook));
        self
    }

    /// Carries a context from the submitter to the task.
    ///
    /// `capture` runs on the submitting thread. `enter` gets its value just before the task, and what
    /// it returns is dropped just after, even on a panic. The hooks run outside it.
    ///
    /// ```
    /// let pool = millpond::Pool::builder()
    ///     .context(tracing::Span::current, |span| span.entered())
    ///     .build()?;
    /// # Ok::<(), millpond::ConfigError>(())
    /// ```
    #[doc(alias = "TaskDecorator")]
    pub fn context<Context: Send + 'static, Guard>(
        mut self,
        capture: impl Fn() -> Context + Send + Sync + 'static,
        enter: impl Fn(Context) -> Guard + Send + Sync + 'static,
    ) -> Self {
        self.contexts.add(capture, enter);
        self
    }

    /// Keeps histograms of queue wait and run time in [`Stats`], for the tasks that workers run. It
    /// costs three clock reads a task and 30 kB a thread. The default is false.
    ///
    /// ```
    /// let pool = millpond::Pool::builder().timing(true).build()?;
    /// pool.submit(|| ())?.join()?;
    /// if let Some(waits) = pool.stats().queue_wait {
    ///     println!("p99 wait: {:?}", waits.quantile(0.99));
    /// }
    /// # Ok::<(), Box<dyn std::error::Error>>(())
    /// ```
    pub fn timing(mut self, enabled: bool) -> Self {
        self.hooks.timing = enabled;
        self
    }

    /// Calls `report` with a snapshot once per `period`, and a last time at termination.
    ///
    /// It has a thread of its own, so it goes on while the pool is saturated, and after a panic.
    ///
    /// ```
    /// let pool = millpond::Pool::builder()
    ///     .report_every(std::time::Duration::from_secs(10), |stats| eprintln!("{stats}"))
    ///     .build()?;
    /// # Ok::<(), millpond::ConfigError>(())
    /// ```
    pub fn report_every(
        mut self,
        period: Duration,
        report: impl FnMut(&Stats) + Send + 'static,
    ) -> Self {
        let report = Box::new(report);
        self.reporters.push(Reporter { period, report });
        self
    }

    /// Makes the pool. Its workers start with the first tasks.
    ///
    /// # Errors
    ///
    /// If there are no threads, core is above max, max is above 32,767, keep-alive is zero with
    /// `core_timeout`, a report period is zero, the name holds a NUL, or the policy is
    /// `DiscardOldest` with a hand-off queue; or if a reporter's thread cannot start.
    pub fn build(self) -> Result<Pool, ConfigError> {
        let limits = self.limits();
        self.check(limits)?;
        let evicts = matches!(self.policy, RejectionPolicy::DiscardOldest);
        let is_plain = self.contexts.is_empty() && !self.hooks.watch_tasks();
        let plan = Plan {
            name: self.name,
            core_timeout: self.core_timeout,
            growth: self.growth.unwrap_or(self.queue.default_growth),
            by_priority: self.queue.by_priority,
            is_ordered: self.queue.by_priority || evicts,
            stack_size: self.stack_size,
            thread_factory: self.thread_factory,
            hooks: self.hooks,
        };
        let shared = Link::new(Shared {
            scheduler: Arc::new(Scheduler::new(plan, limits)),
            policy: self.policy,
            contexts: self.contexts,
            is_plain,
        });
        let pool = Pool::owning(PoolHandle { shared });
        for reporter in self.reporters {
            reporter.start(pool.scheduler())?;
        }
        Ok(pool)
    }

    fn limits(&self) -> Limits {
        let (core_threads, max_threads) = match (self.core_threads, self.max_threads) {
            (Some(core), Some(max)) => (core, max),
            (Some(core), None) => (core, core.max(1)),
            (None, max) => {
                let default = config::parallelism();
                (default.min(max.unwrap_or(default)), max.unwrap_or(default))
            }
        };
        Limits {
            core_threads,
            max_threads,
            queue_capacity: self.queue.capacity,
            keep_alive: self.keep_alive,
        }
    }

    fn check(&self, limits: Limits) -> Result<(), ConfigError> {
        if self.max_threads.is_none() {
            // Blame the setting that was given, not the one that follows from it.
            config::check_thread_count("core_threads", limits.max_threads)?;
        }
        limits.check(self.core_timeout)?;
        if self.name.contains('\0') {
            let rule = "a thread's name cannot hold a NUL";
            return Err(ConfigError::new("name", &self.name, rule));
        }
        if limits.queue_capacity == 0 && matches!(self.policy, RejectionPolicy::DiscardOldest) {
            let rule = "a hand-off queue (capacity 0) holds no task to discard";
            return Err(ConfigError::new("rejection", &self.policy, rule));
        }
        self.reporters.iter().try_for_each(Reporter::check)
    }
}

impl fmt::Debug for Builder {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Builder")
            .field("name", &self.name)
            .field("limits", &self.limits())
            .field("core_timeout", &self.core_timeout)
            .field("queue", &self.queue)
            .field("growth", &self.growth)
            .field("rejection", &self.policy)
            .finish_non_exhaustive()
    }
}
