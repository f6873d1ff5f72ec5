//! One face for every pool, and the two pools that both benchmarks measure.

use std::pin::pin;
use std::sync::{Arc, Mutex, mpsc};
use std::task::{Context, Poll, Waker};
use std::thread;

use crossbeam_utils::Backoff;
use millpond::{Builder, PoolHandle, Queue, RejectionPolicy};

/// The room in every bounded queue.
pub const BOUND: usize = 1024;

pub trait Task<T = ()>: FnOnce() -> T + Send + 'static {}
impl<T, F: FnOnce() -> T + Send + 'static> Task<T> for F {}

pub type Job = Box<dyn FnOnce() + Send>;

pub trait Pool: Clone + Send + Sync + 'static {
    const NAME: &str;

    /// Queues a task. Keep the ticket until the task has run: one peer cancels it otherwise.
    /// For all the others a ticket is `()`.
    fn execute(&self, task: impl Task) -> impl Send;

    /// Queues a task and returns the call that joins it. A pool without handles of its own sends
    /// the result through a one-shot channel.
    fn submit(&self, task: impl Task<usize>) -> impl FnOnce() -> usize {
        let (sender, receiver) = tokio::sync::oneshot::channel();
        self.execute(move || sender.send(task()).expect("the joiner waits"));
        || block_on(receiver).expect("the task ran")
    }
}

/// Waits as a crossbeam channel does: spins and yields briefly, then sleeps. Sleeping at once
/// would charge a peer for a thread's wake-up on each join.
pub fn block_on<T>(future: impl Future<Output = T>) -> T {
    let mut future = pin!(future);
    let backoff = Backoff::new();
    while !backoff.is_completed() {
        match future
            .as_mut()
            .poll(&mut Context::from_waker(Waker::noop()))
        {
            Poll::Ready(output) => return output,
            Poll::Pending => backoff.snooze(),
        }
    }
    futures_lite::future::block_on(future)
}

impl Pool for PoolHandle {
    const NAME: &str = "millpond";

    fn execute(&self, task: impl Task) -> impl Send {
        PoolHandle::execute(self, task).expect("the pool accepts the task");
    }

    fn submit(&self, task: impl Task<usize>) -> impl FnOnce() -> usize {
        let handle = PoolHandle::submit(self, task).expect("the pool accepts the task");
        || handle.join().expect("the task ran")
    }
}

/// millpond with default settings.
pub fn millpond(workers: usize) -> PoolHandle {
    millpond_with(workers, |builder| builder)
}

pub fn millpond_with(workers: usize, configure: impl FnOnce(Builder) -> Builder) -> PoolHandle {
    let builder = configure(millpond::Pool::builder().threads(workers));
    builder.build().expect("the settings are valid").detach()
}

pub fn millpond_bounded(workers: usize, room: usize, policy: RejectionPolicy) -> PoolHandle {
    millpond_with(workers, |builder| {
        builder.queue(Queue::bounded(room)).rejection(policy)
    })
}

pub fn with_empty_hooks(builder: Builder) -> Builder {
    builder.before_execute(|_| {}).after_execute(|_, _| {})
}

/// The pool that people write first: a std channel whose receiver the workers share.
#[derive(Clone)]
pub enum StdMpsc {
    Unbounded(mpsc::Sender<Job>),
    Bounded(mpsc::SyncSender<Job>),
}

impl StdMpsc {
    pub fn new(workers: usize) -> Self {
        Self::Unbounded(Self::serve(workers, mpsc::channel()))
    }

    pub fn bounded(workers: usize, room: usize) -> Self {
        Self::Bounded(Self::serve(workers, mpsc::sync_channel(room)))
    }

    fn serve<S>(workers: usize, (sender, receiver): (S, mpsc::Receiver<Job>)) -> S {
        let receiver = Arc::new(Mutex::new(receiver));
        for _ in 0..workers {
            let receiver = Arc::clone(&receiver);
            // The lock is released before the job runs.
            let next = move || receiver.lock().expect("no worker panics").recv().ok();
            thread::spawn(|| std::iter::from_fn(next).for_each(|job| job()));
        }
        sender
    }
}

impl Pool for StdMpsc {
    const NAME: &str = "std-mpsc";

    fn execute(&self, task: impl Task) -> impl Send {
        match self {
            Self::Unbounded(sender) => sender.send(Box::new(task)),
            Self::Bounded(sender) => sender.send(Box::new(task)),
        }
        .expect("the workers live");
    }
}

pub fn leak<T>(value: T) -> &'static T {
    Box::leak(Box::new(value))
}
