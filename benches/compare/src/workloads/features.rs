//! millpond's features, and what a user of another pool writes to get the same.

use std::cell::Cell;
use std::hint::black_box;
use std::time::{Duration, Instant};

use millpond::{Builder, JoinSet, PoolHandle};

use super::resources::while_blocked;
use super::throughput::per_task;
use crate::pools::Tokio;
use crate::shared::marks::{self, Mark, Marks, timed, wait_for};
use crate::shared::pools::{BOUND, Pool, Task, block_on, leak};
use crate::shared::workloads::{BATCH, flood_with, numbered, tiny};

/// A task that may be discarded: it marks its cell when it ends, whether it ran or not.
pub fn discardable(mark: &'static Mark) -> impl Task {
    struct MarkOnDrop(&'static Mark);
    impl Drop for MarkOnDrop {
        fn drop(&mut self) {
            self.0.set();
        }
    }
    let guard = MarkOnDrop(mark);
    move || drop(guard)
}

pub fn named_by_hand(mark: &'static Mark) -> impl Task {
    let name = black_box("resize");
    move || {
        black_box(name);
        mark.set();
    }
}

/// Far enough away that no task expires.
const DEADLINE: Duration = Duration::from_secs(3600);

pub fn with_deadlines(pool: &PoolHandle, marks: Marks) -> Duration {
    flood_with(marks, 1, |mark| {
        pool.task()
            .start_within(DEADLINE)
            .execute(tiny(mark))
            .expect("the queue has room");
    })
}

pub fn deadline_by_hand(mark: &'static Mark) -> impl Task {
    let deadline = Instant::now() + DEADLINE;
    move || {
        if Instant::now() < deadline {
            mark.set();
        }
    }
}

thread_local! {
    /// The context that follows a task.
    static REQUEST_ID: Cell<u64> = const { Cell::new(0) };
}

/// Restores the request that was current before.
struct Entered(u64);

impl Drop for Entered {
    fn drop(&mut self) {
        REQUEST_ID.set(self.0);
    }
}

fn enter(request: u64) -> Entered {
    Entered(REQUEST_ID.replace(request))
}

pub fn with_context(builder: Builder) -> Builder {
    builder.context(|| REQUEST_ID.get(), enter)
}

/// Marks its cell only if the submitter's context has reached it.
pub fn needing_context(mark: &'static Mark) -> impl Task {
    REQUEST_ID.set(7);
    move || {
        assert_eq!(REQUEST_ID.get(), 7, "the context was lost");
        mark.set();
    }
}

pub fn context_by_hand(mark: &'static Mark) -> impl Task {
    let task = needing_context(mark);
    let request = REQUEST_ID.get();
    move || {
        let _entered = enter(request);
        task();
    }
}

/// Calls `gather` on each batch. It returns the sum of the results, taken in completion order.
fn gather_batches(marks: Marks, mut gather: impl FnMut(Marks) -> usize) -> Duration {
    timed(|| {
        for batch in marks.chunks(BATCH) {
            assert_eq!(gather(batch), (0..batch.len()).sum());
        }
    })
}

pub fn join_set(pool: &PoolHandle, marks: Marks) -> Duration {
    let mut set = JoinSet::new();
    gather_batches(marks, |batch| {
        for cell in batch.iter().enumerate() {
            set.push(pool.submit(numbered(cell)).expect("the queue has room"));
        }
        std::iter::from_fn(|| set.join_next()).flatten().sum()
    })
}

pub fn tokio_join_set(pool: &Tokio, marks: Marks) -> Duration {
    let mut set = tokio::task::JoinSet::new();
    gather_batches(marks, |batch| {
        for cell in batch.iter().enumerate() {
            set.spawn_blocking_on(numbered(cell), &pool.0);
        }
        std::iter::from_fn(|| block_on(set.join_next()))
            .flatten()
            .sum()
    })
}

pub fn results_channel(pool: &impl Pool, marks: Marks) -> Duration {
    let (sender, receiver) = crossbeam_channel::unbounded();
    let sender = leak(sender);
    gather_batches(marks, |batch| {
        let tasks = batch.iter().enumerate().map(numbered);
        let submit = |task| pool.execute(sending(task, sender));
        let tickets: Vec<_> = tasks.map(submit).collect();
        receiver.iter().take(tickets.len()).sum()
    })
}

fn sending(
    task: impl Task<usize>,
    results: &'static crossbeam_channel::Sender<usize>,
) -> impl Task {
    move || results.send(task()).expect("the receiver waits")
}

/// Nanoseconds for a refusal by a pool whose workers are busy and whose queue is full.
/// `offer` tries to submit a tiny task and says whether it was accepted.
pub fn refusal(pool: &impl Pool, workers: usize, offer: impl Fn(&'static Mark) -> bool) -> f64 {
    let queued = marks::new(BOUND);
    let cost = while_blocked(pool, workers, || {
        assert!(queued.iter().all(&offer), "the queue was full too soon");
        // Here a mark stands for a refusal.
        let refuse = |marks: Marks| marks.iter().filter(|mark| !offer(mark)).for_each(Mark::set);
        per_task(100_000, |marks| timed(|| refuse(marks)))
    });
    wait_for(queued);
    cost
}
