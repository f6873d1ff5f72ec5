//! Tasks of other shapes, and other ways to submit them.

use std::hint::black_box;
use std::mem;
use std::sync::OnceLock;
use std::thread;
use std::time::Duration;

use crate::shared::marks::{self, Mark, Marks, checked, timed, wait_for};
use crate::shared::pools::{Pool, Task, leak};
use crate::shared::workloads::{flood, flood_with, tiny, visit};

/// How long `per_task` goes on measuring. Set once, from the command line.
pub static SAMPLE_TIME: OnceLock<Duration> = OnceLock::new();

const WARM_UP: Duration = Duration::from_millis(20);

/// Nanoseconds a task, over whole rounds of `tasks`, after a warm-up with short rounds.
pub fn per_task(tasks: usize, mut round: impl FnMut(Marks) -> Duration) -> f64 {
    let mut repeat = |marks: Marks, at_least: Duration| {
        let (mut elapsed, mut done) = (Duration::ZERO, 0);
        while elapsed < at_least {
            elapsed += checked(marks, &mut round);
            done += marks.len();
        }
        elapsed.as_nanos() as f64 / done as f64
    };
    let marks = marks::new(tasks);
    repeat(&marks[..tasks.div_ceil(20)], WARM_UP);
    repeat(marks, *SAMPLE_TIME.get().expect("the options were read"))
}

pub fn tiny_floods(pool: &impl Pool, tasks: usize, producers: usize) -> f64 {
    per_task(tasks, |marks| flood(pool, marks, producers))
}

/// Nanoseconds a task while one producer floods the pool with tasks made by `make`.
pub fn floods<T: Task>(
    pool: &impl Pool,
    tasks: usize,
    make: impl Fn(&'static Mark) -> T + Sync,
) -> f64 {
    per_task(tasks, |marks| {
        flood_with(marks, 1, |mark| pool.execute(make(mark)))
    })
}

/// A closure of `WORDS` words beside its cell.
pub fn carrying<const WORDS: usize>(mark: &'static Mark) -> impl Task {
    let payload = black_box([1_u64; WORDS]);
    move || {
        black_box(&payload);
        mark.set();
    }
}

/// The producer allocates the text and the worker frees it.
pub fn owning_string(mark: &'static Mark) -> impl Task {
    let text = String::from(black_box("GET /orders/1234 HTTP/1.1"));
    move || {
        drop(black_box(text));
        mark.set();
    }
}

/// A fixed chain of arithmetic, 3,750 cycles long: about a microsecond.
pub fn computing(mark: &'static Mark) -> impl Task {
    move || {
        let step = |x: u64, _| (x ^ (x >> 29)).wrapping_mul(0x9e37_79b9_7f4a_7c15);
        black_box((0..750).fold(black_box(1), step));
        mark.set();
    }
}

pub fn sleeping(mark: &'static Mark) -> impl Task {
    move || {
        thread::sleep(Duration::from_millis(1));
        mark.set();
    }
}

/// Submits `burst` tiny tasks, waits for their marks, and repeats.
pub fn bursts(pool: &impl Pool, marks: Marks, burst: usize) -> Duration {
    let mut tickets = Vec::with_capacity(burst);
    timed(|| {
        for marks in marks.chunks(burst) {
            tickets.extend(marks.iter().map(|mark| pool.execute(tiny(mark))));
            wait_for(marks);
            tickets.clear();
        }
    })
}

/// The binary tree, where each task owns a clone of the pool's handle.
pub fn tree_of_clones(pool: &impl Pool, marks: Marks) -> Duration {
    fn spawn(pool: &impl Pool, marks: &'static Marks, node: usize) {
        let clone = pool.clone();
        let task = move || visit(marks, node).for_each(|child| spawn(&clone, marks, child));
        mem::forget(pool.execute(task));
    }
    timed(|| {
        spawn(pool, leak(marks), 0);
        wait_for(marks);
    })
}

/// Starts the pool's threads and touches its code, for workloads that have no rounds.
pub fn warm_up(pool: &impl Pool) {
    bursts(pool, marks::new(2000), 100);
}
