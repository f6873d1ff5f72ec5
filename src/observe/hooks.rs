//! The user's callbacks around tasks, threads and termination.

use std::fmt;
use std::time::Duration;

use super::Timing;
use crate::sync::{Mutex, Payload, Tick, contain, panic_message};

/// What the hooks can see of a task.
#[derive(Clone, Copy, Debug)]
pub struct TaskInfo<'a> {
    pub(crate) name: Option<&'a str>,
    pub(crate) priority: u8,
    pub(crate) queue_wait_nanos: u64,
}

impl<'a> TaskInfo<'a> {
    /// The [name](crate::TaskBuilder::name) it was given.
    pub fn name(&self) -> Option<&'a str> {
        self.name
    }

    /// Its [priority](crate::TaskBuilder::priority): 128 unless it was given one.
    pub fn priority(&self) -> u8 {
        self.priority
    }

    /// The time from the call that submitted it to its start, any wait for room included.
    pub fn queue_wait(&self) -> Duration {
        Duration::from_nanos(self.queue_wait_nanos)
    }
}

/// How a task's run went; see [`Builder::after_execute`](crate::Builder::after_execute).
#[derive(Clone, Copy)]
pub struct TaskReport<'a> {
    run_nanos: u64,
    panicked: bool,
    panic_message: Option<&'a str>,
}

impl<'a> TaskReport<'a> {
    /// How long the task ran, without the hooks.
    pub fn run_time(&self) -> Duration {
        Duration::from_nanos(self.run_nanos)
    }

    /// Whether it panicked.
    pub fn panicked(&self) -> bool {
        self.panicked
    }

    /// The panic's text, if it panicked with one.
    pub fn panic_message(&self) -> Option<&'a str> {
        self.panic_message
    }
}

impl fmt::Debug for TaskReport<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("TaskReport")
            .field("run_time", &self.run_time())
            .field("panicked", &self.panicked)
            .field("panic_message", &self.panic_message)
            .finish()
    }
}

type Event = Box<dyn Fn() + Send + Sync>;
type Before = Box<dyn Fn(&TaskInfo<'_>) + Send + Sync>;
type After = Box<dyn Fn(&TaskInfo<'_>, &TaskReport<'_>) + Send + Sync>;

/// Each list runs in the order it was given, and a panic in one hook stops no other.
#[derive(Default)]
pub(crate) struct Hooks {
    pub(crate) thread_start: Vec<Event>,
    pub(crate) thread_stop: Vec<Event>,
    pub(crate) terminated: Mutex<Vec<Box<dyn FnOnce() + Send>>>,
    pub(crate) before: Vec<Before>,
    pub(crate) after: Vec<After>,
    pub(crate) timing: bool,
}

impl Hooks {
    pub(crate) fn fire(event: &[Event]) {
        for hook in event {
            contain(hook);
        }
    }

    pub(crate) fn fire_terminated(&self) {
        let hooks = std::mem::take(&mut *self.terminated.lock());
        for hook in hooks {
            contain(hook);
        }
    }

    /// Whether tasks need a time of submission.
    pub(crate) fn watch_tasks(&self) -> bool {
        self.timing || !self.before.is_empty() || !self.after.is_empty()
    }

    /// Runs the hooks for a task picked up at `now`. Returns when its run time starts, if anything
    /// will ask for that.
    #[inline]
    pub(crate) fn before_task(&self, task: &TaskInfo<'_>, now: Tick) -> Option<Tick> {
        for hook in &self.before {
            contain(|| hook(task));
        }
        let is_timed = self.timing || !self.after.is_empty();
        is_timed.then(|| {
            if self.before.is_empty() {
                now
            } else {
                Tick::now()
            }
        })
    }

    #[inline]
    pub(crate) fn after_task(
        &self,
        task: &TaskInfo<'_>,
        started: Tick,
        panic: Option<&Payload>,
        timing: Option<&Timing>,
    ) {
        let report = TaskReport {
            run_nanos: Tick::now().nanos_since(started),
            panicked: panic.is_some(),
            panic_message: panic.and_then(panic_message),
        };
        if let Some(timing) = timing {
            timing.queue_wait.record(task.queue_wait_nanos);
            timing.run_time.record(report.run_nanos);
        }
        for hook in &self.after {
            contain(|| hook(task, &report));
        }
    }
}
