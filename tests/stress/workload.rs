//! The calls that a case makes, from outside the pool and from its tasks.

use std::panic::resume_unwind;
use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering::SeqCst};
use std::time::Duration;
use std::{hint, thread};

use futures_lite::future::{block_on, poll_once};
use millpond::{JoinError, JoinErrorKind, JoinHandle, JoinSet};
use millpond::{PoolHandle, Rejected, RejectedKind, RunState};

use crate::case::{
    Aside, Call, Case, Ending, HandleUse, Label, MANY_THREADS, Order, Policy, QueueKind, Size,
    Step, Work,
};
use crate::ledger::{Event, Ledger, Mark};

/// What every thread and task of a case shares.
pub struct Workload {
    pub case: Case,
    pub pool: PoolHandle,
    pub ledger: Arc<Ledger>,
    /// The highest limits so far. Lowering a limit drops nothing, so only these bound a snapshot.
    highest_max: AtomicUsize,
    highest_capacity: AtomicUsize,
}

/// What a task captures. It is small enough for the pool to store without an allocation.
struct Probe {
    workload: Arc<Workload>,
    id: usize,
    work: Work,
}

impl Drop for Probe {
    fn drop(&mut self) {
        self.workload.ledger.mark(self.id, Mark::Dropped);
    }
}

impl Probe {
    fn run(self) -> usize {
        let workload = &self.workload;
        workload.ledger.mark(self.id, Mark::Ran);
        match self.work {
            Work::Nothing => {}
            Work::Yield => thread::yield_now(),
            Work::Panic => {
                workload.ledger.note(Event::PlannedPanic);
                // This skips the panic hook, and so prints nothing.
                resume_unwind(Box::new(self.id));
            }
            Work::Fork { depth: 0, .. } | Work::Scope { depth: 0 } => {}
            Work::Fork { depth, handle } => workload.checked(|| {
                let work = Work::Fork {
                    depth: depth - 1,
                    handle,
                };
                workload.burst(
                    2,
                    Order {
                        call: Call::Plain,
                        handle,
                        label: Label::None,
                        large: false,
                        work,
                    },
                );
            }),
            Work::Scope { depth } => {
                workload.checked(|| workload.scope(2, Work::Scope { depth: depth - 1 }));
            }
        }
        self.id
    }
}

impl Workload {
    pub fn new(case: Case, pool: PoolHandle, ledger: Arc<Ledger>) -> Arc<Self> {
        let limits = pool.limits();
        Arc::new(Self {
            case,
            pool,
            ledger,
            highest_max: limits.max_threads.into(),
            highest_capacity: limits.queue_capacity.into(),
        })
    }

    pub fn play(self: &Arc<Self>, script: &[Step]) {
        for step in script.iter().cycle() {
            // Read first, so that one whole step meets the closed pool.
            let closed = self.pool.state() != RunState::Running;
            self.burst(step.count, step.order);
            self.check_snapshot();
            self.aside(step.then);
            if closed || self.ledger.issued() == self.case.tasks {
                return;
            }
        }
    }

    /// Checks what must hold of a snapshot at any moment (Q1, C2).
    pub fn check_snapshot(&self) {
        let stats = self.pool.stats();
        let max = self.highest_max.load(SeqCst);
        let capacity = self.highest_capacity.load(SeqCst);
        assert!(stats.queued <= capacity, "capacity {capacity}: {stats}");
        assert!(stats.threads.max(stats.largest_threads) <= max, "{stats}");
        // An underflow would be vast. Scopes bring helper tasks, waiting or on a thread.
        let tasks = 2 * self.ledger.issued() + max;
        assert!(stats.queued.max(stats.active) <= tasks, "{stats}");
    }

    /// Runs `checks` inside a task, where the pool would hide their failure.
    fn checked(&self, checks: impl FnOnce()) {
        if std::panic::catch_unwind(std::panic::AssertUnwindSafe(checks)).is_err() {
            self.ledger.note(Event::Fault);
        }
    }

    fn probe(self: &Arc<Self>, work: Work) -> Option<Probe> {
        let id = self.ledger.issue()?;
        let workload = Arc::clone(self);
        Some(Probe { workload, id, work })
    }

    fn aside(self: &Arc<Self>, aside: Aside) {
        match aside {
            Aside::Nothing => {}
            Aside::Resize(size) => self.resize(size),
            Aside::Prestart => {
                let started = self.pool.prestart_core_threads();
                assert!(started.is_ok() || self.case.setup.flaky_threads);
            }
            Aside::WaitIdle => self.pool.wait_idle(),
            Aside::Pause => thread::sleep(Duration::from_micros(100)),
            Aside::Scope { tasks } => self.scope(tasks, Work::Nothing),
        }
    }

    fn resize(&self, size: Size) {
        let handoff = self.case.setup.queue == QueueKind::Handoff;
        let capacity = if handoff { 0 } else { size.capacity };
        self.highest_max.fetch_max(size.max, SeqCst);
        // Lowering the maximum can retire the threads that handed-off tasks were meant for.
        let may_wait = if handoff { MANY_THREADS } else { capacity };
        self.highest_capacity.fetch_max(may_wait, SeqCst);
        let resized = self.pool.update_limits(|limits| {
            (limits.core_threads, limits.max_threads) = (size.core, size.max);
            (limits.queue_capacity, limits.keep_alive) = (capacity, size.keep_alive);
        });
        resized.unwrap();
    }

    fn scope(self: &Arc<Self>, tasks: usize, work: Work) {
        if !self.case.scopes {
            return;
        }
        let probes: Vec<_> = (0..tasks).map_while(|_| self.probe(work)).collect();
        let mut borrowed = vec![false; probes.len()];
        self.pool.scope(|s| {
            for (probe, done) in probes.into_iter().zip(&mut borrowed) {
                self.ledger.note(Event::ScopedTask);
                s.execute(move || {
                    probe.run();
                    *done = true;
                });
            }
        });
        assert!(!borrowed.contains(&false), "a scope ended before its tasks");
    }

    fn burst(self: &Arc<Self>, count: usize, order: Order) {
        let submit = |probe: Probe| {
            let id = probe.id;
            let handle = if order.large {
                let ballast = [id; 16];
                self.submit(id, order, move || {
                    let whole = hint::black_box(ballast) == [probe.id; 16];
                    probe
                        .workload
                        .checked(|| assert!(whole, "a capture changed"));
                    probe.run()
                })
            } else {
                self.submit(id, order, move || probe.run())
            };
            Some((id, handle?))
        };
        let probes = (0..count).map_while(|_| self.probe(order.work));
        let handles: Vec<_> = probes.filter_map(submit).collect();
        if let Some(handle_use) = order.handle {
            self.use_handles(handles, handle_use);
        }
    }

    fn submit(
        &self,
        id: usize,
        order: Order,
        task: impl FnOnce() -> usize + Send + 'static,
    ) -> Option<JoinHandle<usize>> {
        // `PoolHandle` and `TaskBuilder` have the same calls, but no trait in common.
        macro_rules! call_on {
            ($target:expr) => {
                if order.handle.is_some() {
                    match order.call {
                        Call::Plain => Some($target.submit(task)),
                        Call::Try | Call::TryTwice => Some($target.try_submit(task)),
                        Call::Async => Some(block_on($target.submit_async(task))),
                        Call::Impatient => block_on(poll_once($target.submit_async(task))),
                    }
                    .map(|answer| answer.map(Some))
                } else {
                    let task = move || _ = task();
                    match order.call {
                        Call::Plain => Some($target.execute(task)),
                        Call::Try | Call::TryTwice => Some($target.try_execute(task)),
                        Call::Async => Some(block_on($target.execute_async(task))),
                        Call::Impatient => block_on(poll_once($target.execute_async(task))),
                    }
                    .map(|answer| answer.map(|()| None))
                }
            };
        }
        let answer = match order.label {
            Label::None => call_on!(self.pool),
            Label::Name => call_on!(self.pool.task().name("named")),
            Label::Priority(priority) => call_on!(self.pool.task().priority(priority)),
            Label::Deadline { micros } => {
                self.ledger.note(Event::Deadline);
                call_on!(
                    self.pool
                        .task()
                        .start_within(Duration::from_micros(micros.into()))
                )
            }
        };
        let Some(answer) = answer else {
            self.ledger.mark(id, Mark::MustNotRun);
            return None;
        };
        self.ledger.note(Event::Call);
        answer.unwrap_or_else(|refusal| {
            self.refused(id, order.call, refusal);
            None
        })
    }

    fn refused(&self, id: usize, call: Call, refusal: Rejected) {
        self.ledger.note(Event::Refusal);
        assert!(!self.ledger.has(id, Mark::Dropped), "the task comes back");
        let setup = &self.case.setup;
        let allowed = match (refusal.kind(), call) {
            (RejectedKind::ShutDown, _) => self.pool.state() != RunState::Running,
            (RejectedKind::SpawnFailed, _) => setup.flaky_threads,
            (_, Call::Try | Call::TryTwice) => true,
            (_, Call::Async | Call::Impatient) => false,
            (_, Call::Plain) => matches!(
                setup.policy,
                Policy::Abort | Policy::BlockBriefly | Policy::Custom
            ),
        };
        assert!(allowed, "{call:?} was refused as {:?}", refusal.kind());

        if call != Call::TryTwice {
            return self.ledger.mark(id, Mark::MustNotRun);
        }
        self.ledger.note(Event::Call);
        if let Err(again) = self.pool.try_resubmit(refusal.into_task()) {
            self.refused(id, Call::Try, again);
        }
    }

    fn use_handles(&self, handles: Vec<(usize, JoinHandle<usize>)>, handle_use: HandleUse) {
        if let HandleUse::Set | HandleUse::AsyncSet | HandleUse::CancelledSet = handle_use {
            return self.drain_as_set(
                handles.into_iter().map(|(_, handle)| handle).collect(),
                handle_use,
            );
        }
        for (id, handle) in handles {
            match handle_use {
                HandleUse::Drop => {}
                HandleUse::CancelOnDrop => {
                    self.ledger.note(Event::BlindCancel);
                    drop(handle.cancel_on_drop());
                }
                HandleUse::Await => self.resolved(Some(id), block_on(handle)),
                HandleUse::WaitTimeout => {
                    while !handle.wait_timeout(Duration::from_micros(20)) {}
                    assert!(handle.is_finished());
                    self.resolved(Some(id), handle.join());
                }
                _ => {
                    let won = handle_use == HandleUse::Cancel && handle.cancel();
                    let result = handle.join();
                    let kind = result.as_ref().err().map(JoinError::kind);
                    assert_eq!(kind == Some(JoinErrorKind::Cancelled), won);
                    self.resolved(Some(id), result);
                }
            }
        }
    }

    fn drain_as_set(&self, mut set: JoinSet<usize>, handle_use: HandleUse) {
        if handle_use == HandleUse::CancelledSet {
            set.cancel_all();
        }
        for _ in 0..set.len() {
            let result = match handle_use {
                HandleUse::AsyncSet => block_on(set.join_next_async()),
                _ => set.join_next(),
            };
            self.resolved(None, result.expect("each handle gives a result"));
        }
        assert!(set.join_next().is_none());
    }

    /// Holds a handle's result against its task. A set does not tell which task an error is about.
    fn resolved(&self, id: Option<usize>, result: Result<usize, JoinError>) {
        let kind = match result {
            Ok(reported) => return self.reported_to_have_run(id, reported),
            Err(error) if error.kind() == JoinErrorKind::Panicked => {
                let reported = error.into_panic().unwrap().downcast().unwrap();
                return self.reported_to_have_run(id, *reported);
            }
            Err(error) => error.kind(),
        };
        if kind == JoinErrorKind::Cancelled {
            self.ledger.note(Event::CancelledHandle);
        }
        let run_returned = self.case.ending == Ending::ShutdownNow { run_returned: true };
        let runs_anyway = kind == JoinErrorKind::ShutDown && run_returned;
        if let Some(id) = id {
            let verdict = if runs_anyway {
                Mark::MustRun
            } else {
                Mark::MustNotRun
            };
            self.ledger.mark(id, verdict);
        }
    }

    fn reported_to_have_run(&self, id: Option<usize>, reported: usize) {
        assert_eq!(id.unwrap_or(reported), reported, "another task's result");
        assert!(
            self.ledger.has(reported, Mark::Dropped),
            "a result came early"
        );
        self.ledger.mark(reported, Mark::MustRun);
    }
}
