//! The processor time and the memory that a pool uses.

use std::sync::RwLock;
use std::thread;
use std::time::Duration;

use cpu_time::{ProcessTime, ThreadTime};

use super::latency::every;
use super::throughput::warm_up;
use crate::shared::marks::{self, wait_for};
use crate::shared::pools::{Pool, leak};
use crate::shared::workloads::tiny;

/// Long enough for any pool to stop looking for the warm-up's work.
const SETTLE: Duration = Duration::from_millis(20);

/// Microseconds of the whole process, the producer included, for a task at 2,000 a second.
pub fn cpu_in_a_trickle(pool: &impl Pool) -> f64 {
    warm_up(pool);
    thread::sleep(SETTLE);
    let marks = marks::new(250);
    let mut pause = every(Duration::from_micros(500));
    let start = ProcessTime::now();
    let paced = marks.iter().inspect(|_| pause());
    let _tickets: Vec<_> = paced.map(|mark| pool.execute(tiny(mark))).collect();
    pause();
    wait_for(marks);
    start.elapsed().as_secs_f64() * 1e6 / marks.len() as f64
}

/// Microseconds that the pool's threads use in a second with no work.
pub fn cpu_when_idle(pool: &impl Pool) -> f64 {
    const IDLE: Duration = Duration::from_millis(100);
    warm_up(pool);
    thread::sleep(SETTLE);
    // This thread's interval encloses the process's, so none of its own time is left over.
    let (own, process) = (ThreadTime::now(), ProcessTime::now());
    thread::sleep(IDLE);
    let used = process.elapsed().saturating_sub(own.elapsed());
    used.div_duration_f64(IDLE) * 1e6
}

/// The growth of resident memory for each of a million waiting tiny tasks.
pub fn bytes_per_queued_task(pool: &impl Pool, workers: usize) -> f64 {
    let resident = || {
        memory_stats::memory_stats()
            .expect("the OS reports memory")
            .physical_mem
    };
    warm_up(pool);
    let marks = marks::new(1_000_000);
    let (growth, _tickets) = while_blocked(pool, workers, || {
        let before = resident();
        let tickets: Vec<_> = marks.iter().map(|mark| pool.execute(tiny(mark))).collect();
        assert!(
            !marks.iter().any(marks::Mark::is_set),
            "a task left the queue"
        );
        (resident() - before, tickets)
    });
    wait_for(marks);
    growth as f64 / marks.len() as f64
}

/// Calls `measure` while every worker is held inside a task.
pub fn while_blocked<T>(pool: &impl Pool, workers: usize, measure: impl FnOnce() -> T) -> T {
    let gate = leak(RwLock::new(()));
    let _closed = gate.write();
    // One at a time, so that no worker takes a second blocker in a batch.
    for started in marks::new(workers).chunks(1) {
        std::mem::forget(pool.execute(|| {
            started[0].set();
            drop(gate.read());
        }));
        wait_for(started);
    }
    measure()
}
