//! The plain values that configure and describe a pool.

#[cfg(feature = "serde")]
mod spelling;

use std::fmt;
use std::time::Duration;

/// The most threads that one pool can have.
pub(crate) const MOST_THREADS: usize = 32_767;

/// The processors that this process may use.
pub(crate) fn parallelism() -> usize {
    std::thread::available_parallelism().map_or(1, |count| count.get().min(MOST_THREADS))
}

/// Where accepted tasks wait for a thread.
///
/// The default has room for 16,777,216 tasks: ample for any burst, yet a runaway producer gets an
/// error before it takes the machine's memory. No queue allocates for room that it does not use.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[doc(alias = "BlockingQueue", alias = "workQueue")]
pub struct Queue {
    pub(crate) capacity: usize,
    pub(crate) by_priority: bool,
    pub(crate) default_growth: Growth,
}

impl Queue {
    /// Holds up to `capacity` tasks that have not started.
    #[doc(alias = "ArrayBlockingQueue")]
    pub const fn bounded(capacity: usize) -> Self {
        Self {
            capacity,
            by_priority: false,
            default_growth: Growth::QueueFirst,
        }
    }

    /// Holds as many tasks as memory does.
    #[doc(alias = "LinkedBlockingQueue")]
    pub const fn unbounded() -> Self {
        Self {
            default_growth: Growth::ThreadsFirst,
            ..Self::bounded(usize::MAX)
        }
    }

    /// Holds none: a task is accepted only if a thread can take it now. The same as `bounded(0)`.
    #[doc(alias = "SynchronousQueue")]
    pub const fn handoff() -> Self {
        Self::bounded(0)
    }

    /// Holds up to `capacity` tasks, and gives out the highest
    /// [priority](crate::TaskBuilder::priority) first, equal ones in submission order.
    #[doc(alias = "PriorityBlockingQueue")]
    pub const fn priority(capacity: usize) -> Self {
        Self {
            by_priority: true,
            ..Self::bounded(capacity)
        }
    }
}

impl Default for Queue {
    fn default() -> Self {
        Self {
            capacity: 1 << 24,
            ..Self::unbounded()
        }
    }
}

/// When a pool that has its core threads starts more.
///
/// The default is `QueueFirst` with a bounded, priority or hand-off queue, and `ThreadsFirst` with
/// the default or unbounded one, so that `max_threads` always matters.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum Growth {
    /// Only when the queue is full; the new thread runs the new task. This is Java's order.
    QueueFirst,
    /// Whenever the task would otherwise wait.
    ThreadsFirst,
}

/// Where a pool is in its life. States only advance.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
#[doc(alias = "isShutdown", alias = "isTerminating", alias = "isTerminated")]
#[cfg_attr(feature = "serde", derive(serde::Serialize))]
#[cfg_attr(feature = "serde", serde(rename_all = "lowercase"))]
pub enum RunState {
    /// Accepts tasks and runs them.
    Running,
    /// Refuses new tasks and runs the accepted ones.
    Shutdown,
    /// Refuses new tasks, has given back the waiting ones, and asks the running ones to stop.
    Stop,
    /// No task or worker is left, and `on_terminated` is running.
    Tidying,
    /// Finished.
    Terminated,
}

impl fmt::Display for RunState {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(match self {
            Self::Running => "running",
            Self::Shutdown => "shutdown",
            Self::Stop => "stop",
            Self::Tidying => "tidying",
            Self::Terminated => "terminated",
        })
    }
}

/// The settings that [`update_limits`](crate::PoolHandle::update_limits) can change.
///
/// With the `serde` feature they can be read from a file and written to one. All four keys must be
/// there, and an unknown one is an error. `queue_capacity` is a number or `"unbounded"`.
/// `keep_alive` has a unit, as in `"250ms"`, `"60s"` or `"1h 30m"`, or is `"forever"`. Units are
/// case-sensitive: `m` is minutes and `M` is months. How the values fit together is checked when
/// they are applied.
///
/// ```
/// # #[cfg(feature = "serde")] {
/// let file = r#"
///     core_threads = 2
///     max_threads = 8
///     queue_capacity = "unbounded"
///     keep_alive = "60s"
/// "#;
/// let loaded: millpond::Limits = toml::from_str(file)?;
///
/// let pool = millpond::Pool::new(1)?;
/// pool.update_limits(|limits| *limits = loaded)?;
/// assert_eq!(pool.limits().max_threads, 8);
/// # }
/// # Ok::<(), Box<dyn std::error::Error>>(())
/// ```
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[cfg_attr(feature = "serde", derive(serde::Serialize, serde::Deserialize))]
#[cfg_attr(feature = "serde", serde(deny_unknown_fields))]
#[non_exhaustive]
pub struct Limits {
    /// Below this many threads, each submission starts one.
    #[doc(alias = "getCorePoolSize")]
    pub core_threads: usize,
    /// The most threads at once: from 1 to 32,767, and at least `core_threads`.
    #[doc(alias = "getMaximumPoolSize")]
    pub max_threads: usize,
    /// The most tasks accepted but not started: 0 for hand-off, `usize::MAX` for unbounded.
    #[cfg_attr(feature = "serde", serde(with = "spelling::capacity"))]
    pub queue_capacity: usize,
    /// How long a thread that may retire stays idle first.
    #[doc(alias = "getKeepAliveTime")]
    #[cfg_attr(feature = "serde", serde(with = "spelling::keep_alive"))]
    pub keep_alive: Duration,
}

impl Limits {
    pub(crate) fn check(&self, core_timeout: bool) -> Result<(), ConfigError> {
        let (core, max) = (self.core_threads, self.max_threads);
        check_thread_count("max_threads", max)?;
        if core > max {
            let rule = format!("it must not be above max_threads, which is {max}");
            return Err(ConfigError::new("core_threads", core, rule));
        }
        if core_timeout && self.keep_alive.is_zero() {
            let rule = "it must be above zero when core_timeout is on";
            return Err(ConfigError::new("keep_alive", self.keep_alive, rule));
        }
        Ok(())
    }
}

pub(crate) fn check_thread_count(setting: &'static str, count: usize) -> Result<(), ConfigError> {
    if (1..=MOST_THREADS).contains(&count) {
        return Ok(());
    }
    let rule = format!("it must be at least 1 and at most {MOST_THREADS}");
    Err(ConfigError::new(setting, count, rule))
}

/// A setting that breaks a rule. Its message names the setting, the value and the rule.
#[derive(Clone, Debug, PartialEq, Eq)]
#[doc(alias = "IllegalArgumentException")]
pub struct ConfigError {
    setting: &'static str,
    value: String,
    rule: String,
}

impl ConfigError {
    pub(crate) fn new(
        setting: &'static str,
        value: impl fmt::Debug,
        rule: impl Into<String>,
    ) -> Self {
        Self {
            setting,
            value: format!("{value:?}"),
            rule: rule.into(),
        }
    }
}

impl fmt::Display for ConfigError {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{} is {}, but {}", self.setting, self.value, self.rule)
    }
}

impl std::error::Error for ConfigError {}
