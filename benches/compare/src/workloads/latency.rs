//! The time from submitting a task to its start.

use std::sync::atomic::{AtomicU64, Ordering::Relaxed};
use std::time::{Duration, Instant};
use std::{hint, thread};

use super::throughput::warm_up;
use crate::shared::marks::{self, wait_for};
use crate::shared::pools::Pool;

/// A pause that keeps to one call every `period`, catching up if it falls behind.
pub fn every(period: Duration) -> impl FnMut() {
    let mut due = None;
    move || {
        let due = due.get_or_insert_with(Instant::now);
        *due += period;
        thread::sleep(due.saturating_duration_since(Instant::now()));
    }
}

/// The median after a millisecond with no work, in microseconds.
pub fn after_idle(pool: &impl Pool) -> f64 {
    let pause = || thread::sleep(Duration::from_millis(1));
    start_delay(pool, 101, Duration::ZERO, pause, 0.5)
}

/// A quantile in microseconds, while tasks of 50 µs keep half of the usable cores busy.
pub fn at_half_load(pool: &impl Pool, workers: usize, quantile: f64) -> f64 {
    let work = Duration::from_micros(50);
    let cores = workers.min(crate::cores());
    start_delay(
        pool,
        2500 * cores,
        work,
        every(2 * work / cores as u32),
        quantile,
    )
}

fn start_delay(
    pool: &impl Pool,
    tasks: usize,
    work: Duration,
    mut pause: impl FnMut(),
    quantile: f64,
) -> f64 {
    warm_up(pool);
    let marks = marks::new(tasks);
    let delays: &[AtomicU64] = (0..tasks)
        .map(|_| AtomicU64::new(0))
        .collect::<Vec<_>>()
        .leak();
    let submit = |(mark, delay): (&'static marks::Mark, &'static AtomicU64)| {
        pause();
        let submitted = Instant::now();
        pool.execute(move || {
            let started = Instant::now();
            delay.store((started - submitted).as_nanos() as u64, Relaxed);
            while started.elapsed() < work {
                hint::spin_loop();
            }
            mark.set();
        })
    };
    let _tickets: Vec<_> = marks.iter().zip(delays).map(submit).collect();
    wait_for(marks);

    let mut delays: Vec<_> = delays.iter().map(|delay| delay.load(Relaxed)).collect();
    delays.sort_unstable();
    delays[(tasks as f64 * quantile) as usize] as f64 / 1e3
}
