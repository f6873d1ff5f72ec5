//! A snapshot of a pool's numbers.

use std::fmt;

use super::Histogram;
use crate::config::{Limits, RunState};

/// A snapshot of a pool, from [`PoolHandle::stats`](crate::PoolHandle::stats). It prints as one line.
///
/// While tasks flow, the figures are read one after another and may disagree by a few. At rest,
/// `accepted = completed + panicked + cancelled + expired + evicted + returned + queued + active`.
#[derive(Clone, Debug, PartialEq, Eq)]
#[cfg_attr(feature = "serde", derive(serde::Serialize))]
#[non_exhaustive]
pub struct Stats {
    /// Where the pool is in its life.
    pub state: RunState,
    /// The limits in force.
    pub limits: Limits,
    /// Worker threads now.
    #[doc(alias = "getPoolSize")]
    pub threads: usize,
    /// The most worker threads there have been at once.
    #[doc(alias = "getLargestPoolSize")]
    pub largest_threads: usize,
    /// Tasks running now. One that its joiner runs counts too, so this can exceed `threads`.
    #[doc(alias = "getActiveCount")]
    pub active: usize,
    /// Tasks accepted but not started.
    #[doc(alias = "getQueue")]
    pub queued: usize,
    /// Tasks accepted.
    #[doc(alias = "getTaskCount")]
    pub accepted: u64,
    /// Tasks that ran and returned.
    #[doc(alias = "getCompletedTaskCount")]
    pub completed: u64,
    /// Tasks that ran and panicked.
    pub panicked: u64,
    /// Tasks cancelled before their start, counted when they leave the queue.
    pub cancelled: u64,
    /// Tasks that missed their [`start_within`](crate::TaskBuilder::start_within).
    pub expired: u64,
    /// Tasks that [`DiscardOldest`](crate::RejectionPolicy::DiscardOldest) pushed out.
    pub evicted: u64,
    /// Tasks that [`shutdown_now`](crate::PoolHandle::shutdown_now) gave back.
    pub returned: u64,
    /// Calls that returned [`Rejected`](crate::Rejected), or whose task a policy dropped or kept.
    pub rejected: u64,
    /// Tasks that their submitter ran because the pool was full. They count nowhere else, even
    /// if they panic or have expired.
    pub caller_ran: u64,
    /// Times that a worker took tasks from another.
    #[doc(alias = "getStealCount")]
    pub steals: u64,
    /// Times from submission to start, with [`timing`](crate::Builder::timing) on.
    pub queue_wait: Option<Histogram>,
    /// Times from start to end, with [`timing`](crate::Builder::timing) on.
    pub run_time: Option<Histogram>,
}

impl Stats {
    /// What happened after `earlier`, an older snapshot of the same pool.
    ///
    /// The counters and histograms cover that interval alone, since lifetime percentiles hide
    /// today's trouble. The state, the limits and the `usize` levels are those of `self`.
    ///
    /// ```
    /// let pool = millpond::Pool::builder().timing(true).build()?;
    /// pool.submit(|| ())?.join()?;
    /// let earlier = pool.stats();
    /// pool.submit(|| ())?.join()?;
    ///
    /// let interval = pool.stats().since(&earlier);
    /// assert_eq!(interval.completed, 1);
    /// assert_eq!(interval.run_time.map(|times| times.count()), Some(1));
    /// # Ok::<(), Box<dyn std::error::Error>>(())
    /// ```
    #[must_use]
    pub fn since(&self, earlier: &Self) -> Self {
        let counter = |of: fn(&Self) -> u64| of(self).saturating_sub(of(earlier));
        let histogram = |of: fn(&Self) -> Option<&Histogram>| {
            let now = of(self)?;
            Some(of(earlier).map_or_else(|| now.clone(), |then| now.since(then)))
        };
        Self {
            accepted: counter(|stats| stats.accepted),
            completed: counter(|stats| stats.completed),
            panicked: counter(|stats| stats.panicked),
            cancelled: counter(|stats| stats.cancelled),
            expired: counter(|stats| stats.expired),
            evicted: counter(|stats| stats.evicted),
            returned: counter(|stats| stats.returned),
            rejected: counter(|stats| stats.rejected),
            caller_ran: counter(|stats| stats.caller_ran),
            steals: counter(|stats| stats.steals),
            queue_wait: histogram(|stats| stats.queue_wait.as_ref()),
            run_time: histogram(|stats| stats.run_time.as_ref()),
            ..*self
        }
    }
}

/// One line of `key=value` pairs. The rarer counters appear once they are above zero.
impl fmt::Display for Stats {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(
            f,
            "state={} threads={}/{} largest={} active={} queued={}",
            self.state,
            self.threads,
            self.limits.max_threads,
            self.largest_threads,
            self.active,
            self.queued,
        )?;
        if self.limits.queue_capacity != usize::MAX {
            write!(f, "/{}", self.limits.queue_capacity)?;
        }
        write!(
            f,
            " accepted={} completed={} rejected={}",
            self.accepted, self.completed, self.rejected
        )?;
        let rarer = [
            ("panicked", self.panicked),
            ("cancelled", self.cancelled),
            ("expired", self.expired),
            ("evicted", self.evicted),
            ("returned", self.returned),
            ("caller_ran", self.caller_ran),
            ("steals", self.steals),
        ];
        for (name, count) in rarer.into_iter().filter(|&(_, count)| count > 0) {
            write!(f, " {name}={count}")?;
        }
        for (name, times) in [("wait", &self.queue_wait), ("run", &self.run_time)] {
            if let Some(times) = times {
                let (median, tail) = (times.quantile(0.5), times.quantile(0.99));
                write!(f, " {name}_p50={median:.1?} {name}_p99={tail:.1?}")?;
            }
        }
        Ok(())
    }
}
