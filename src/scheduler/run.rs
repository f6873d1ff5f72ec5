//! Running a task, and counting how it ended.

use super::ctl::{Ctl, Phase};
use super::{Scheduler, Worker};
use crate::observe::{Count, Tally, TaskInfo, Timing};
use crate::sync::{Payload, Tick, scoped_thread_local};
use crate::task::{self, Claim, Job, JoinError, JoinErrorKind, Receiver};

scoped_thread_local! {
    /// The pool whose task this thread is running.
    static SERVING: Ctl;
}

pub(crate) fn is_cancelled() -> bool {
    let is_stopped = |ctl: &Ctl| ctl.load().phase() >= Phase::Stop;
    task::is_asked_to_stop() || SERVING.innermost(|ctl| ctl.is_some_and(is_stopped))
}

/// Claims a task that has just left a queue, and frees its room. A husk has none, and gives `None`.
#[inline]
pub(super) fn take(job: &mut Job, tally: &Tally) -> Option<Claim> {
    let claim = Some(job.claim()).filter(|&claim| claim != Claim::Husk)?;
    tally.bump(Count::Taken);
    Some(claim)
}

/// Counts a task's end, then tells its handle, then counts it as settled: so a joiner sees the
/// counts and a free thread, and `wait_idle` sees the handle resolved.
#[inline(always)]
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
        SERVING.lend(Some(&self.ctl), tasks)
    }

    /// Calls a claimed task between its hooks, unless it has expired.
    #[inline(always)]
    fn call(&self, job: &mut Job, timing: Option<&Timing>) -> Result<(), JoinError> {
        if job.label().deadline.has_passed() {
            drop(job.take_closure());
            return Err(JoinError::new(JoinErrorKind::Expired));
        }
        let is_watched = self.watches_tasks && !job.label().is_helper;
        let outcome = if is_watched {
            self.call_watched(job, timing)
        } else {
            job.call()
        };
        outcome.map_err(JoinError::panicked)
    }

    #[inline(never)]
    fn call_watched(&self, job: &mut Job, timing: Option<&Timing>) -> Result<(), Payload> {
        let now = Tick::now();
        let queue_wait_nanos = now.nanos_since(job.submitted());
        let hooks = &self.plan.hooks;
        let started = hooks.before_task(&describe(job, queue_wait_nanos), now);
        let outcome = job.call();
        if let Some(started) = started {
            let task = describe(job, queue_wait_nanos);
            hooks.after_task(&task, started, outcome.as_ref().err(), timing);
        }
        outcome
    }

    /// Runs a task that was never admitted on the calling thread, between its hooks.
    pub(crate) fn run_here(&self, job: &mut Job) {
        if job.claim() == Claim::Won {
            let outcome = self.serving(|| self.call(job, None));
            job.resolve(outcome);
        }
    }

    /// Lends `tasks` a way to run a scope's tasks, which have no handles, between their hooks.
    pub(crate) fn run_scoped<R>(
        &self,
        tasks: impl FnOnce(&dyn Fn(&mut Job) -> Result<(), JoinError>) -> R,
    ) -> R {
        Worker::current(self, |worker| {
            let timing = worker.and_then(|worker| worker.seat.slot.timing.as_ref());
            self.serving(|| tasks(&|job| self.call(job, timing)))
        })
    }

    /// Ends a task that `shutdown_now` took, and returns it if it is still the user's to run.
    pub(super) fn give_back(&self, claim: Claim, job: Job) -> Option<Job> {
        let end = match claim {
            Claim::Won if job.label().is_helper => Count::Completed,
            Claim::Won => Count::Returned,
            Claim::Cancelled | Claim::Husk => Count::Cancelled,
        };
        conclude(&self.outside, end, true, move || {
            (end == Count::Returned).then(move || job.give_back())
        })
    }

    /// Takes back a helper that has not started, and frees its room.
    pub(crate) fn retract(&self, helper: &Receiver<()>) {
        let Some(job) = Job::claim_through(helper, self.id) else {
            return;
        };
        self.outside.bump(Count::Taken);
        conclude(&self.outside, Count::Completed, true, || drop(job));
        self.announce_rest();
        Worker::current(self, |worker| self.clear_husks(worker));
    }
}

fn describe(job: &Job, queue_wait_nanos: u64) -> TaskInfo<'_> {
    let label = job.label();
    TaskInfo {
        name: label.name.as_deref(),
        priority: label.priority,
        queue_wait_nanos,
    }
}

impl Worker {
    #[inline(always)]
    pub(super) fn serve(&self, claim: Claim, job: &mut Job) {
        match claim {
            Claim::Won => self.run(job, true),
            Claim::Cancelled | Claim::Husk => conclude(self.tally(), Count::Cancelled, true, || ()),
        }
    }

    #[inline(always)]
    fn run(&self, job: &mut Job, holds_thread: bool) {
        let outcome = self.scheduler.call(job, self.seat.slot.timing.as_ref());
        let end = match &outcome {
            Ok(()) => Count::Completed,
            Err(error) if error.kind() == JoinErrorKind::Expired => Count::Expired,
            Err(_) => Count::Panicked,
        };
        conclude(self.tally(), end, holds_thread, || job.resolve(outcome));
    }

    /// Runs the awaited task like a function call, if it waits in this pool's queue.
    pub(crate) fn run_awaited<T>(&self, awaited: &Receiver<T>) -> bool {
        let Some(job) = &mut Job::claim_through(awaited, self.scheduler.id) else {
            return false;
        };
        self.tally().bump(Count::Taken);
        // It borrows its joiner's thread.
        self.tally().bump(Count::Released);
        self.scheduler.announce_room();
        self.scheduler.clear_husks(Some(self));
        self.scheduler.serving(|| self.run(job, false));
        true
    }
}
