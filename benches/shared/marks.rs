//! Proof that every task ran: each marks a cell of its own, so no counter is shared.

use std::sync::atomic::{AtomicBool, Ordering};
use std::thread;
use std::time::{Duration, Instant};

/// How often a waiter yields before it starts to sleep. Enough to see a short burst end promptly.
const YIELDS: u32 = 200;
/// A longer wait sleeps, which leaves the cores to the pool.
const NAP: Duration = Duration::from_micros(50);

/// One task's cell.
#[derive(Default)]
pub struct Mark(AtomicBool);

/// Leaked, so that a task holds its cell in one word and without a reference count.
pub type Marks = &'static [Mark];

impl Mark {
    pub fn set(&self) {
        self.0.store(true, Ordering::Release);
    }

    pub fn is_set(&self) -> bool {
        self.0.load(Ordering::Acquire)
    }
}

pub fn new(tasks: usize) -> Marks {
    (0..tasks)
        .map(|_| Mark::default())
        .collect::<Vec<_>>()
        .leak()
}

/// Returns once every cell is marked. This is how the end of the work is seen, for every pool.
pub fn wait_for(marks: &[Mark]) {
    let mut yields = 0;
    for mark in marks {
        while !mark.is_set() {
            if yields < YIELDS {
                yields += 1;
                thread::yield_now();
            } else {
                thread::sleep(NAP);
            }
        }
    }
}

/// Runs one round of a workload, checks that it left no cell unmarked, and clears the cells.
pub fn checked(marks: Marks, round: impl FnOnce(Marks) -> Duration) -> Duration {
    let elapsed = round(marks);
    for (task, mark) in marks.iter().enumerate() {
        assert!(mark.is_set(), "task {task} did not run");
        mark.0.store(false, Ordering::Relaxed);
    }
    elapsed
}

pub fn timed(work: impl FnOnce()) -> Duration {
    let start = Instant::now();
    work();
    start.elapsed()
}
