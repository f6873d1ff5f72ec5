//! One round of each workload: a task for every mark, timed until the last has run.

use std::mem;
use std::sync::Barrier;
use std::thread;
use std::time::{Duration, Instant};

use millpond::PoolHandle;

use super::marks::{Mark, Marks, timed, wait_for};
use super::pools::{Pool, Task, leak};

/// How many tasks are submitted before they are joined.
pub const BATCH: usize = 1000;

/// Captures one word and marks its cell.
pub fn tiny(mark: &'static Mark) -> impl Task {
    move || mark.set()
}

/// A tiny task with a result: its index.
pub fn numbered((index, mark): (usize, &'static Mark)) -> impl Task<usize> {
    move || {
        mark.set();
        index
    }
}

/// Outside threads each call `submit` for their share of the marks, as fast as they can.
pub fn flood_with<Ticket: Send>(
    marks: Marks,
    producers: usize,
    submit: impl Fn(&'static Mark) -> Ticket + Sync,
) -> Duration {
    let shares = marks.chunks(marks.len().div_ceil(producers));
    let ready = Barrier::new(shares.len());
    let produce = |share: Marks| {
        ready.wait();
        (
            Instant::now(),
            share.iter().map(&submit).collect::<Vec<_>>(),
        )
    };
    let (starts, tickets): (Vec<_>, Vec<_>) = thread::scope(|scope| {
        let threads: Vec<_> = shares.map(|share| scope.spawn(|| produce(share))).collect();
        threads
            .into_iter()
            .map(|thread| thread.join().expect("a producer panicked"))
            .unzip()
    });
    wait_for(marks);
    drop(tickets);
    starts.iter().min().expect("there is a producer").elapsed()
}

pub fn flood(pool: &impl Pool, marks: Marks, producers: usize) -> Duration {
    flood_with(marks, producers, |mark| pool.execute(tiny(mark)))
}

/// Submits `batch` tasks, joins them in order, and repeats.
pub fn submit_and_join(pool: &impl Pool, marks: Marks, batch: usize) -> Duration {
    let mut joins = Vec::with_capacity(batch);
    timed(|| {
        for marks in marks.chunks(batch) {
            joins.extend(
                marks
                    .iter()
                    .enumerate()
                    .map(|cell| pool.submit(numbered(cell))),
            );
            for (index, join) in joins.drain(..).enumerate() {
                assert_eq!(join(), index);
            }
        }
    })
}

/// Marks a node of a binary tree laid out as a heap, and gives its children.
pub fn visit(marks: Marks, node: usize) -> impl Iterator<Item = usize> {
    marks[node].set();
    2 * node + 1..marks.len().min(2 * node + 3)
}

/// A binary tree of tasks that spawn tasks. They reach the pool through a plain reference.
pub fn tree<P: Pool>(pool: &'static P, marks: Marks) -> Duration {
    fn spawn<P: Pool>(tree: &'static (&P, Marks), node: usize) {
        let task = move || visit(tree.1, node).for_each(|child| spawn(tree, child));
        // A parent ends before its children, so nobody is left to hold their tickets.
        mem::forget(tree.0.execute(task));
    }
    timed(|| {
        spawn(leak((pool, marks)), 0);
        wait_for(marks);
    })
}

/// One scope that holds every task.
pub fn scope(pool: &PoolHandle, marks: Marks) -> Duration {
    timed(|| pool.scope(|scope| marks.iter().for_each(|mark| scope.execute(tiny(mark)))))
}

/// A priority from 0 to 7 that differs between neighbouring tasks.
pub fn priority_of(mark: &Mark) -> u8 {
    (std::ptr::from_ref(mark).addr() / size_of::<Mark>() % 8) as u8
}

pub fn prioritised(pool: &PoolHandle, marks: Marks) -> Duration {
    flood_with(marks, 1, |mark| {
        let task = pool.task().priority(priority_of(mark));
        task.execute(tiny(mark)).expect("the queue has room");
    })
}

pub fn named(pool: &PoolHandle, marks: Marks) -> Duration {
    flood_with(marks, 1, |mark| {
        pool.task()
            .name("resize")
            .execute(tiny(mark))
            .expect("the queue has room");
    })
}
