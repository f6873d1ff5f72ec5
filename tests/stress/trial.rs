//! One case from start to end: build the pool, load it, end it, and audit.

use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::Arc;
use std::time::Duration;
use std::{io, thread};

use millpond::{Pool, PoolHandle, Queue, RejectedKind, RejectionPolicy, RunState, Stats};

use crate::case::{Case, Ending, Policy, QueueKind, Setup};
use crate::ledger::{Event, Ledger};
use crate::support::{Counter, Gate, assert_balanced, eventually};
use crate::workload::Workload;

const SNAPSHOT_GAP: Duration = Duration::from_micros(100);

pub struct Summary {
    pub ran: u64,
    pub largest_threads: usize,
}

pub struct Trial {
    pool: Pool,
    workload: Arc<Workload>,
}

impl Trial {
    pub fn new(case: Case) -> Self {
        let ledger = Arc::new(Ledger::new(case.tasks));
        let pool = build(&case.setup, &ledger);
        let workload = Workload::new(case, pool.handle(), ledger);
        Self { pool, workload }
    }

    pub fn handle(&self) -> PoolHandle {
        self.pool.handle()
    }

    /// Tells how many tasks the case has made so far.
    pub fn progress(&self) -> impl Fn() -> usize + use<> {
        let ledger = Arc::clone(&self.workload.ledger);
        move || ledger.issued()
    }

    pub fn run(self) -> Summary {
        let Self { pool, workload } = self;
        let (case, handle, ledger) = (&workload.case, &workload.pool, &workload.ledger);

        let fillers = thread::scope(|s| {
            let workload = &workload;
            let play = |script| s.spawn(move || workload.play(script));
            let players: Vec<_> = case.scripts.iter().map(Vec::as_slice).map(play).collect();
            let enough = case.ends_at.map(|percent| case.tasks * percent / 100);
            let is_far_enough = || {
                let done = players.iter().all(|player| player.is_finished());
                done || enough.is_some_and(|enough| ledger.issued() >= enough)
            };
            // A case may take minutes on a busy machine, so only a standstill counts as a hang.
            while !is_far_enough() {
                let issued = ledger.issued();
                eventually("the case moves on", || {
                    thread::sleep(SNAPSHOT_GAP);
                    workload.check_snapshot();
                    is_far_enough() || ledger.issued() > issued
                });
            }
            let fillers = if enough.is_none() {
                check_at_rest(handle, ledger)
            } else {
                0
            };
            end(pool, case.ending, ledger);
            fillers
        });

        let stats = handle.stats();
        assert_eq!(stats.state, RunState::Terminated);
        assert_eq!((stats.threads, stats.active, stats.queued), (0, 0, 0));
        assert_balanced(&stats);
        let ran = ledger.audit_tasks();
        ledger.audit_counters(&stats, ran + fillers);
        audit_setup(&case.setup, &stats, ledger, ran + fillers);
        Summary {
            ran,
            largest_threads: stats.largest_threads,
        }
    }
}

fn build(setup: &Setup, ledger: &Arc<Ledger>) -> Pool {
    let noting = |event| {
        let ledger = Arc::clone(ledger);
        move || ledger.note(event)
    };
    let size = setup.size;
    let mut builder = Pool::builder()
        .core_threads(size.core)
        .max_threads(size.max)
        .keep_alive(size.keep_alive)
        .core_timeout(setup.core_timeout)
        .growth(setup.growth)
        .rejection(policy(setup.policy, noting(Event::DroppedByCustomPolicy)))
        .queue(match setup.queue {
            QueueKind::Fifo => Queue::bounded(size.capacity),
            QueueKind::Priority => Queue::priority(size.capacity),
            QueueKind::Handoff => Queue::handoff(),
        });
    if setup.observed {
        let (before, after) = (noting(Event::BeforeHook), noting(Event::AfterHook));
        builder = builder
            .timing(true)
            .context(|| Box::new(0_u8), drop)
            .before_execute(move |_| before())
            .after_execute(move |_, _| after())
            .report_every(Duration::from_millis(5), |_| ());
    }
    if setup.flaky_threads {
        let attempts = Counter::new();
        builder = builder.thread_factory(move |thread, run| match attempts.bump() % 3 {
            1 => Err(io::Error::other("planned")),
            _ => thread.spawn(run),
        });
    }
    builder.build().unwrap()
}

fn policy(policy: Policy, on_drop: impl Fn() + Send + Sync + 'static) -> RejectionPolicy {
    match policy {
        Policy::Abort => RejectionPolicy::Abort,
        Policy::CallerRuns => RejectionPolicy::CallerRuns,
        Policy::Discard => RejectionPolicy::Discard,
        Policy::DiscardOldest => RejectionPolicy::DiscardOldest,
        Policy::Block => RejectionPolicy::Block,
        Policy::BlockBriefly => RejectionPolicy::BlockFor(Duration::from_micros(50)),
        Policy::Custom => RejectionPolicy::custom(move |task, _| {
            if task.name().is_some() {
                return Err(task);
            }
            on_drop();
            Ok(())
        }),
    }
}

/// Checks that the idle pool's counters add up (C2), and that it has neither lost nor gained room
/// (Q1): it takes one blocking task per thread and per place, and no more. Returns how many it took.
fn check_at_rest(pool: &PoolHandle, ledger: &Ledger) -> u64 {
    pool.wait_idle();
    let stats = pool.stats();
    assert_balanced(&stats);
    assert_eq!((stats.active, stats.queued), (0, 0));

    let limits = stats.limits;
    if limits.queue_capacity > 64 {
        return 0;
    }
    eventually("surplus threads retire", || {
        pool.stats().threads <= limits.max_threads
    });
    let gate = Gate::new();
    let offer = || {
        ledger.note(Event::Call);
        pool.try_execute(gate.task()).map_err(|refusal| {
            ledger.note(Event::Refusal);
            refusal.kind()
        })
    };
    let places = limits.max_threads + limits.queue_capacity;
    for _ in 0..places {
        eventually("the pool fills to its limits", || offer().is_ok());
    }
    assert_eq!(offer(), Err(RejectedKind::Full));
    gate.open();
    pool.wait_idle();
    places as u64
}

fn end(pool: Pool, ending: Ending, ledger: &Ledger) {
    let shutdown_now = |run_returned| {
        for task in pool.shutdown_now() {
            ledger.note(Event::Returned);
            if run_returned {
                ledger.note(Event::ReturnedAndRun);
                // A plain call passes on the task's planned panic.
                let _ = catch_unwind(AssertUnwindSafe(|| task.run()));
            }
        }
    };
    match ending {
        Ending::Drop => return drop(pool),
        Ending::Shutdown => pool.shutdown(),
        Ending::ShutdownNow { run_returned } => shutdown_now(run_returned),
        Ending::ShutdownAgainstShutdownNow => thread::scope(|s| {
            s.spawn(|| shutdown_now(false));
            s.spawn(|| pool.shutdown());
            shutdown_now(false);
        }),
    }
    futures_lite::future::block_on(pool.terminated());
    pool.wait_terminated();
}

/// Checks the figures that depend on the policy and the hooks.
fn audit_setup(setup: &Setup, stats: &Stats, ledger: &Ledger, ran: u64) {
    let turned_away = ledger.total(Event::Refusal) + ledger.total(Event::DroppedByCustomPolicy);
    let drops_newcomers = setup.policy == Policy::Discard
        || (setup.policy, setup.queue) == (Policy::DiscardOldest, QueueKind::Priority);
    if drops_newcomers {
        assert!(stats.rejected >= turned_away, "{turned_away}: {stats}");
    } else {
        assert_eq!(stats.rejected, turned_away, "{stats}");
    }
    assert!(
        stats.evicted == 0 || setup.policy == Policy::DiscardOldest,
        "{stats}"
    );

    if setup.observed {
        let hooked = ran - ledger.total(Event::ReturnedAndRun);
        let hooks = [Event::BeforeHook, Event::AfterHook].map(|hook| ledger.total(hook));
        assert_eq!(hooks, [hooked; 2], "{stats}");
    }
}
