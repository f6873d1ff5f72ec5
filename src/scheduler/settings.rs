//! The limits in force, and changing them.

use std::time::Duration;

use super::Scheduler;
use super::roster::Bound;
use crate::config::{ConfigError, Growth, Limits};
use crate::sync::atomic::Ordering::Relaxed;
use crate::sync::atomic::{AtomicU32, AtomicU64, AtomicUsize};
use crate::sync::{Arc, Mutex, Tick};

/// Submitters and workers read the atomic copies, and never take the lock.
pub(super) struct Settings {
    whole: Mutex<Limits>,
    /// Core above, max below: one word, so that nobody sees core above max.
    threads: AtomicU32,
    capacity: AtomicUsize,
    keep_alive_nanos: AtomicU64,
}

impl Settings {
    pub(super) fn new(limits: Limits) -> Self {
        let settings = Self {
            whole: Mutex::new(limits),
            threads: AtomicU32::default(),
            capacity: AtomicUsize::default(),
            keep_alive_nanos: AtomicU64::default(),
        };
        settings.copy(limits);
        settings
    }

    fn copy(&self, limits: Limits) {
        let threads = limits.core_threads << 16 | limits.max_threads;
        self.threads.store(threads as u32, Relaxed);
        self.capacity.store(limits.queue_capacity, Relaxed);
        self.keep_alive_nanos
            .store(Tick(0).plus(limits.keep_alive).0, Relaxed);
    }

    fn replace(&self, expected: Limits, limits: Limits) -> bool {
        let mut whole = self.whole.lock();
        let is_current = *whole == expected;
        if is_current {
            *whole = limits;
            self.copy(limits);
        }
        is_current
    }

    #[inline]
    pub(super) fn core_and_max(&self) -> (usize, usize) {
        let threads = self.threads.load(Relaxed) as usize;
        (threads >> 16, threads & 0xffff)
    }

    #[inline]
    pub(super) fn max(&self) -> usize {
        self.core_and_max().1
    }

    #[inline]
    pub(super) fn capacity(&self) -> u64 {
        self.capacity.load(Relaxed) as u64
    }

    pub(super) fn keep_alive(&self) -> Duration {
        Duration::from_nanos(self.keep_alive_nanos.load(Relaxed))
    }
}

impl Scheduler {
    pub(crate) fn limits(&self) -> Limits {
        *self.settings.whole.lock()
    }

    pub(crate) fn max_threads(&self) -> usize {
        self.settings.max()
    }

    pub(crate) fn update_limits(
        self: &Arc<Self>,
        change: &mut dyn FnMut(&mut Limits),
    ) -> Result<(), ConfigError> {
        loop {
            let old = self.limits();
            let mut new = old;
            change(&mut new);
            new.check(self.plan.core_timeout)?;
            if (new.queue_capacity == 0) != self.is_handoff {
                let rule = format!(
                    "it cannot change to or from 0 (hand-off), and it was {}",
                    old.queue_capacity
                );
                return Err(ConfigError::new("queue_capacity", new.queue_capacity, rule));
            }
            if self.settings.replace(old, new) {
                self.apply_limits();
                return Ok(());
            }
        }
    }

    fn apply_limits(self: &Arc<Self>) {
        self.review_doors();
        self.roster.forget_spawn_failure();
        self.ctl.limits_changed();
        // Sleepers may be surplus now, or have another keep-alive.
        self.unpark_all();
        let bound = match self.plan.growth {
            Growth::QueueFirst => Bound::Core,
            Growth::ThreadsFirst => Bound::Max,
        };
        // If a thread cannot start, the waiting tasks are left to those that live.
        let _ = self.add_idle_workers(bound, self.census().waiting());
        self.offer_room();
    }
}
