//! What a full pool does with one more task.

use std::cell::Cell;
use std::fmt;
use std::time::Duration;

use super::{PoolHandle, Rejected, Task};
use crate::scheduler::{Cause, Terms, Worker};
use crate::sync::{Arc, Tick, const_thread_local, contain, scoped_thread_local, unique_id};
use crate::task::Job;

/// Caller-run tasks nest this deep before one is queued past the capacity, to spare the stack.
const DEEPEST_CALLER_RUN: u32 = 128;

/// What [`execute`](PoolHandle::execute) and [`submit`](PoolHandle::submit) do when the queue is full
/// and no thread can be added.
///
/// After a shutdown they return [`ShutDown`](crate::RejectedKind::ShutDown), whatever the policy. The
/// `try_` and async calls never use it.
#[derive(Clone, Debug, Default)]
#[non_exhaustive]
#[doc(alias = "RejectedExecutionHandler")]
pub enum RejectionPolicy {
    /// Return [`Rejected`], with the task in it.
    #[default]
    #[doc(alias = "AbortPolicy")]
    Abort,
    /// Run the task on the submitting thread, between the hooks and with its panic caught. Such
    /// tasks nest 128 deep at most; a deeper one is queued past the capacity.
    #[doc(alias = "CallerRunsPolicy")]
    CallerRuns,
    /// Drop the task and return `Ok`. Its handle resolves as
    /// [`Discarded`](crate::JoinErrorKind::Discarded).
    #[doc(alias = "DiscardPolicy")]
    Discard,
    /// Drop the oldest waiting task to make room. On a priority queue that is the oldest of the
    /// lowest priority, or the newcomer if that is lower still. A hand-off queue has none to drop.
    #[doc(alias = "DiscardOldestPolicy")]
    DiscardOldest,
    /// Wait for room. On one of the pool's own workers, which could deadlock, act as `CallerRuns`.
    Block,
    /// As `Block`, but return [`Rejected`] after this long.
    BlockFor(Duration),
    /// See [`custom`](Self::custom).
    Custom(CustomPolicy),
}

type Decide = dyn Fn(Task, &PoolHandle) -> Result<(), Task> + Send + Sync;

/// The function inside [`RejectionPolicy::custom`].
#[derive(Clone)]
pub struct CustomPolicy(Arc<Decide>);

impl fmt::Debug for CustomPolicy {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("CustomPolicy").finish_non_exhaustive()
    }
}

impl RejectionPolicy {
    /// Calls `decide` on the submitting thread with the task that did not fit.
    ///
    /// It may run, keep, resubmit or drop the task and return `Ok`, or refuse it with `Err(task)`. Its
    /// own submissions to this pool skip the policy. If it panics, the task counts as dropped.
    ///
    /// ```
    /// use millpond::{Pool, Queue, RejectionPolicy};
    ///
    /// let overflow = Pool::new(1)?;
    /// let spill = overflow.handle();
    /// let pool = Pool::builder()
    ///     .queue(Queue::bounded(10))
    ///     .rejection(RejectionPolicy::custom(move |task, _pool| {
    ///         spill.try_resubmit(task).map_err(|refused| refused.into_task())
    ///     }))
    ///     .build()?;
    /// # Ok::<(), millpond::ConfigError>(())
    /// ```
    pub fn custom<F>(decide: F) -> Self
    where
        F: Fn(Task, &PoolHandle) -> Result<(), Task> + Send + Sync + 'static,
    {
        Self::Custom(CustomPolicy(Arc::new(decide)))
    }

    #[inline]
    fn terms(&self) -> Terms {
        match self {
            Self::Block | Self::BlockFor(_) => Terms::Polite,
            _ => Terms::Plain,
        }
    }
}

/// One call of a custom policy.
struct Decision {
    pool: u64,
    offer: u64,
    was_resubmitted: Cell<bool>,
}

scoped_thread_local! {
    static DECIDING: Decision;
}
const_thread_local! {
    static CALLER_RUN_DEPTH: Cell<u32> = Cell::new(0);
}

/// A task that its policy gets into the same pool after all does not count as rejected.
pub(super) fn note_resubmitted(pool: &PoolHandle, offer: u64) {
    let note = |decision: &Decision| {
        let is_its_task = decision.offer == offer && decision.pool == pool.scheduler().id();
        decision
            .was_resubmitted
            .set(decision.was_resubmitted.get() || is_its_task);
        is_its_task
    };
    DECIDING.any(note);
}

impl PoolHandle {
    #[inline]
    pub(super) fn offer(&self, mut job: Job) -> Result<(), Rejected> {
        match self.scheduler().offer(&mut job, self.shared.policy.terms()) {
            Ok(()) => Ok(()),
            Err(cause) => self
                .apply_policy(cause, &mut job)
                .map_err(|cause| self.reject(cause, job)),
        }
    }

    /// On an error, the job is still there.
    #[inline(never)]
    fn apply_policy(&self, cause: Cause, job: &mut Job) -> Result<(), Cause> {
        let Cause::Full = cause else {
            return Err(cause);
        };
        match &self.shared.policy {
            RejectionPolicy::Abort => Err(Cause::Full),
            RejectionPolicy::CallerRuns => self.run_on_caller(job),
            RejectionPolicy::Discard => self.discard(Cause::Full),
            RejectionPolicy::DiscardOldest => {
                let offered = self.scheduler().offer_evicting(job);
                offered.or_else(|cause| self.discard(cause))
            }
            RejectionPolicy::Block => self.block(job, Duration::MAX),
            RejectionPolicy::BlockFor(limit) => self.block(job, *limit),
            RejectionPolicy::Custom(policy) => self.ask(policy, job),
        }
    }

    /// The job drops with the call that made it.
    fn discard(&self, cause: Cause) -> Result<(), Cause> {
        let Cause::Full = cause else {
            return Err(cause);
        };
        self.count_rejected();
        Ok(())
    }

    fn block(&self, job: &mut Job, limit: Duration) -> Result<(), Cause> {
        let scheduler = self.scheduler();
        if Worker::current(scheduler, |worker| worker.is_some()) {
            self.run_on_caller(job)
        } else {
            scheduler.offer_blocking(job, Tick::now().plus(limit))
        }
    }

    fn run_on_caller(&self, job: &mut Job) -> Result<(), Cause> {
        let scheduler = self.scheduler();
        let depth = CALLER_RUN_DEPTH.with(Cell::get);
        if depth >= DEEPEST_CALLER_RUN {
            return scheduler.offer(job, Terms::PastCapacity);
        }
        scheduler.rare_counts().caller_ran.add(1, true);
        CALLER_RUN_DEPTH.with(|current| {
            current.set(depth + 1);
            scheduler.run_here(job);
            current.set(depth);
        });
        Ok(())
    }

    fn ask(&self, policy: &CustomPolicy, job: &mut Job) -> Result<(), Cause> {
        let pool = self.scheduler().id();
        if DECIDING.any(|decision| decision.pool == pool) {
            return Err(Cause::Full);
        }
        let offer = unique_id();
        let decision = Decision {
            pool,
            offer,
            was_resubmitted: Cell::new(false),
        };
        let task = Task {
            job: job.take(),
            offer,
        };
        let decide = || contain(|| (policy.0)(task, self));
        if let Some(Err(task)) = DECIDING.lend(Some(&decision), decide) {
            *job = task.job;
            return Err(Cause::Full);
        }
        if !decision.was_resubmitted.get() {
            self.count_rejected();
        }
        Ok(())
    }
}
