//! Running a task, and counting how it ended.

use super::ctl::{Ctl, Phase};
use super::{Scheduler, Worker};
use crate::observe::{Count, Tally, TaskInfo, Timing};
use crate::sync::{Tick, scoped_thread_local};
use crate::task::{self, Claim, Job, JoinError, JoinErrorKind, Receiver, Started};

scoped_thread_local! {
    /// The pool whose task this thread is running.
    static SERVING: Ctl;
}

pub(crate) fn is_cancelled() -> bool {
    let is_stopped = |ctl: &Ctl| ctl.load().phase() >= Phase::Stop;
    task::is_asked_to_stop()
        || SERVING.with(|pool| pool.innermost(|ctl| ctl.is_some_and(is_stopped)))
}

/// Counts a task's end, then tells its handle, then counts it as settled: so a joiner sees the
/// counts and a free thread, and `wait_idle` sees the handle resolved.
#[inline]
fn conclude<R>(tally: &Tally, end: Count, holds_thread: bool, resolve: impl FnOnce() -> R) -> R {
    tally.bump(end);
    if holds_thread {
        tally.bump(Count::Released);
    }
    let result = resolve();
    tally.bump(Count::Settled);
    result
}

impl Scheduler {
    pub(super) fn serving<R>(&self, tasks: impl FnOnce() -> R) -> R {
        SERVING.with(|pool| pool.lend(Some(&self.ctl), tasks))
    }

    /// Calls a task between its hooks, unless it has expired.
    #[inline]
    fn call(&self, task: &mut Started, timing: Option<&Timing>) -> Result<(), JoinError> {
        if task.job().label().deadline.has_passed() {
            drop(task.take_closure());
            return Err(JoinError::new(JoinErrorKind::Expired));
        }
        if !self.watches_tasks || task.job().label().is_helper {
            return task.call().map_err(JoinError::panicked);
        }
        let now = Tick::now();
        let queue_wait_nanos = now.nanos_since(task.job().submitted());
        let hooks = &self.plan.hooks;
        let started = hooks.before_task(&describe(task, queue_wait_nanos), now);
        let outcome = task.call();
        if let Some(started) = started {
            hooks.after_task(
                &describe(task, queue_wait_nanos),
                started,
                outcome.as_ref().err(),
                timing,
            );
        }
        outcome.map_err(JoinError::panicked)
    }

    /// Runs a task that was never admitted on the calling thread, between its hooks.
    pub(crate) fn run_here(&self, job: Job) {
        if let Claim::Won(mut task) = job.claim() {
            let outcome = self.serving(|| self.call(&mut task, None));
            task.resolve(outcome);
        }
    }

    /// Lends `tasks` a way to run a scope's tasks between their hooks.
    pub(crate) fn run_scoped<R>(
        &self,
        tasks: impl FnOnce(&dyn Fn(Job) -> Result<(), JoinError>) -> R,
    ) -> R {
        Worker::current(self, |worker| {
            let timing = worker.and_then(|worker| worker.seat.slot.timing.as_ref());
            self.serving(|| {
                tasks(&|job| match job.claim() {
                    Claim::Won(mut task) => self.call(&mut task, timing),
                    Claim::Cancelled | Claim::Husk => Ok(()),
                })
            })
        })
    }

    /// Ends a task that `shutdown_now` took, and returns it if it is still the user's to run.
    pub(super) fn give_back(&self, claim: Claim<Started>) -> Option<Job> {
        match claim {
            Claim::Won(task) if task.job().label().is_helper => {
                conclude(&self.outside, Count::Completed, true, || drop(task));
                None
            }
            Claim::Won(task) => conclude(&self.outside, Count::Returned, true, || {
                Some(task.give_back())
            }),
            Claim::Cancelled | Claim::Husk => {
                conclude(&self.outside, Count::Cancelled, true, || None)
            }
        }
    }

    /// Takes back a helper that has not started, and frees its room.
    pub(crate) fn retract(&self, helper: &Receiver<()>) {
        let Some(task) = Started::through_handle(helper, self.id) else {
            return;
        };
        self.outside.bump(Count::Taken);
        conclude(&self.outside, Count::Completed, true, || drop(task));
        self.announce_rest();
        Worker::current(self, |worker| self.clear_husks(worker));
    }
}

fn describe(task: &Started, queue_wait_nanos: u64) -> TaskInfo<'_> {
    let label = task.job().label();
    TaskInfo {
        name: label.name.as_deref(),
        priority: label.priority,
        queue_wait_nanos,
    }
}

impl Worker {
    /// Claims a task that has just left a queue, and frees its room, unless it is a husk.
    #[inline]
    pub(super) fn take(&self, job: Job) -> Option<Claim<Started>> {
        let claim = job.claim();
        if matches!(claim, Claim::Husk) {
            return None;
        }
        self.tally().bump(Count::Taken);
        Some(claim)
    }

    #[inline]
    pub(super) fn serve(&self, claim: Claim<Started>) {
        match claim {
            Claim::Won(task) => self.run(task, true),
            Claim::Cancelled | Claim::Husk => conclude(self.tally(), Count::Cancelled, true, || ()),
        }
    }

    #[inline]
    fn run(&self, mut task: Started, holds_thread: bool) {
        let outcome = self
            .scheduler
            .call(&mut task, self.seat.slot.timing.as_ref());
        let end = match &outcome {
            Ok(()) => Count::Completed,
            Err(error) if error.kind() == JoinErrorKind::Expired => Count::Expired,
            Err(_) => Count::Panicked,
        };
        conclude(self.tally(), end, holds_thread, || task.resolve(outcome));
    }

    /// Runs the awaited task like a function call, if it waits in this pool's queue.
    pub(crate) fn run_awaited<T>(&self, awaited: &Receiver<T>) -> bool {
        let Some(task) = Started::through_handle(awaited, self.scheduler.id) else {
            return false;
        };
        self.tally().bump(Count::Taken);
        // It borrows its joiner's thread.
        self.tally().bump(Count::Released);
        self.scheduler.announce_room();
        self.scheduler.clear_husks(Some(self));
        self.scheduler.serving(|| self.run(task, false));
        true
    }
}
