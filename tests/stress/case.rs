//! What one case consists of, and how cases are drawn.

use std::time::Duration;

use millpond::Growth;
use proptest::collection::vec;
use proptest::prelude::*;
use proptest::sample::select;

/// The size of the wide pools: far more threads than processors, so they are preempted anywhere.
pub const MANY_THREADS: usize = 64;

#[derive(Clone, Debug)]
pub struct Case {
    pub setup: Setup,
    /// Each submitting thread repeats its steps until the tasks run out or the pool closes.
    pub scripts: Vec<Vec<Step>>,
    pub tasks: usize,
    /// Scopes add tasks of the pool's own, so the counters are checked more tightly without them.
    pub scopes: bool,
    pub ending: Ending,
    /// The percentage of the tasks after which the pool ends. Without one, it comes to rest first.
    pub ends_at: Option<usize>,
}

#[derive(Clone, Copy, Debug)]
pub struct Setup {
    pub size: Size,
    pub queue: QueueKind,
    pub growth: Growth,
    pub policy: Policy,
    pub core_timeout: bool,
    /// Timing, a context, hooks and reports.
    pub observed: bool,
    /// Every third thread fails to start.
    pub flaky_threads: bool,
}

#[derive(Clone, Copy, Debug)]
pub struct Size {
    pub core: usize,
    pub max: usize,
    pub capacity: usize,
    pub keep_alive: Duration,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum QueueKind {
    Fifo,
    Priority,
    Handoff,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Policy {
    Abort,
    CallerRuns,
    Discard,
    DiscardOldest,
    Block,
    BlockBriefly,
    /// Refuses named tasks and drops the others.
    Custom,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Ending {
    Drop,
    Shutdown,
    ShutdownNow { run_returned: bool },
    ShutdownAgainstShutdownNow,
}

/// A burst of like tasks, then one other call.
#[derive(Clone, Copy, Debug)]
pub struct Step {
    pub count: usize,
    pub order: Order,
    pub then: Aside,
}

/// How a task is submitted, and what it does.
#[derive(Clone, Copy, Debug)]
pub struct Order {
    pub call: Call,
    /// `None` uses the `execute` form of the call.
    pub handle: Option<HandleUse>,
    pub label: Label,
    pub large: bool,
    pub work: Work,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Call {
    Plain,
    Try,
    /// `Try`, and `try_resubmit` after a refusal.
    TryTwice,
    Async,
    /// `Async`, dropped if it has to wait.
    Impatient,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum HandleUse {
    Join,
    Await,
    WaitTimeout,
    Drop,
    Cancel,
    CancelOnDrop,
    Set,
    AsyncSet,
    CancelledSet,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Label {
    None,
    Name,
    Priority(u8),
    Deadline { micros: u8 },
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Work {
    Nothing,
    Yield,
    Panic,
    /// Submits two children, `depth` levels down.
    Fork {
        depth: u8,
        handle: Option<HandleUse>,
    },
    /// Opens a scope with two children, `depth` levels down.
    Scope {
        depth: u8,
    },
}

#[derive(Clone, Copy, Debug)]
pub enum Aside {
    Nothing,
    Resize(Size),
    Prestart,
    WaitIdle,
    /// Long enough for workers to fall asleep, or to retire.
    Pause,
    Scope {
        tasks: usize,
    },
}

pub fn cases(most_tasks: usize) -> impl Strategy<Value = Case> {
    let endings = vec![
        Ending::Drop,
        Ending::Shutdown,
        Ending::ShutdownNow { run_returned: true },
        Ending::ShutdownNow {
            run_returned: false,
        },
        Ending::ShutdownAgainstShutdownNow,
    ];
    // Small cases meet many endings, and large ones fill deep queues.
    let tasks = prop_oneof![1..=50_usize, 1..=most_tasks];
    let ends_at = proptest::option::of(0..=100_usize);
    let scripts = vec(vec(steps(most_tasks / 50), 1..8), 1..=4);
    (
        setups(),
        scripts,
        tasks,
        any::<bool>(),
        select(endings),
        ends_at,
    )
        .prop_map(|(setup, scripts, tasks, scopes, ending, ends_at)| Case {
            setup,
            scripts,
            tasks,
            scopes,
            ending,
            ends_at,
        })
}

fn setups() -> impl Strategy<Value = Setup> {
    use Policy::*;
    use QueueKind::*;
    let queue = select(vec![Fifo, Fifo, Fifo, Priority, Handoff]);
    let growth = select(vec![Growth::QueueFirst, Growth::ThreadsFirst]);
    let policy = select(vec![
        Abort,
        CallerRuns,
        Discard,
        DiscardOldest,
        Block,
        BlockBriefly,
        Custom,
    ]);
    let switches = [0.3, 0.3, 0.15].map(proptest::bool::weighted);
    (sizes(), queue, growth, policy, switches)
        .prop_map(
            |(size, queue, growth, policy, [core_timeout, observed, flaky_threads])| Setup {
                size,
                queue,
                growth,
                policy,
                core_timeout,
                observed,
                flaky_threads,
            },
        )
        .prop_filter("a hand-off has no oldest task", |setup| {
            (setup.queue, setup.policy) != (Handoff, DiscardOldest)
        })
}

fn sizes() -> impl Strategy<Value = Size> {
    let max = select(vec![1, 1, 2, 2, 3, 4, 8, MANY_THREADS]);
    let core = select(vec![0, 1, 2, usize::MAX, usize::MAX]);
    let capacity = select(vec![1, 2, 7, 64, 1024, 70_000, usize::MAX]);
    let micros = select(vec![1, 100, 60_000_000]);
    (core, max, capacity, micros).prop_map(|(core, max, capacity, micros)| Size {
        core: core.min(max),
        max,
        capacity,
        keep_alive: Duration::from_micros(micros),
    })
}

fn steps(longest_burst: usize) -> impl Strategy<Value = Step> {
    let count = prop_oneof![1..=4_usize, 1..=longest_burst];
    let then = prop_oneof![
        12 => Just(Aside::Nothing),
        1 => sizes().prop_map(Aside::Resize),
        1 => select(vec![Aside::Prestart, Aside::WaitIdle, Aside::Pause]),
        1 => (0..40_usize).prop_map(|tasks| Aside::Scope { tasks }),
    ];
    (count, orders(), then).prop_map(|(count, order, then)| Step { count, order, then })
}

fn orders() -> impl Strategy<Value = Order> {
    use Call::*;
    use HandleUse::*;
    let call = select(vec![Plain, Plain, Plain, Try, TryTwice, Async, Impatient]);
    // A worker that waits in any other way could starve a correct pool.
    let on_a_worker = vec![Join, Drop, Cancel, CancelOnDrop, Set, CancelledSet];
    let anywhere = [&on_a_worker[..], &[Await, WaitTimeout, AsyncSet]].concat();
    let [on_a_worker, anywhere] =
        [on_a_worker, anywhere].map(|uses| proptest::option::of(select(uses)));
    let label = prop_oneof![
        5 => Just(Label::None),
        1 => Just(Label::Name),
        2 => any::<u8>().prop_map(Label::Priority),
        1 => any::<u8>().prop_map(|micros| Label::Deadline { micros }),
    ];
    let work = prop_oneof![
        8 => Just(Work::Nothing),
        2 => select(vec![Work::Yield, Work::Panic]),
        3 => (1..6_u8, on_a_worker).prop_map(|(depth, handle)| Work::Fork { depth, handle }),
        1 => (1..4_u8).prop_map(|depth| Work::Scope { depth }),
    ];
    let large = proptest::bool::weighted(0.25);
    (call, anywhere, label, large, work).prop_map(|(call, handle, label, large, work)| Order {
        call,
        handle,
        label,
        large,
        work,
    })
}
