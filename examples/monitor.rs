//! Watches a pool grow from 2 threads to 5 under a burst, and shrink again once it is idle.
//! A hook times each task, and a periodic report shows the whole pool.
//!
//! ```text
//! cargo run --example monitor
//! ```

use std::thread;
use std::time::Duration;

use millpond::{Pool, Queue, RejectionPolicy};

const TICK: Duration = Duration::from_millis(50);

pub fn main() -> anyhow::Result<()> {
    let pool = Pool::builder()
        .core_threads(2)
        .max_threads(5)
        .keep_alive(2 * TICK)
        .queue(Queue::bounded(2))
        .rejection(RejectionPolicy::Block)
        .after_execute(|task, report| {
            let name = task.name().unwrap_or("unnamed");
            let (waited, ran) = (task.queue_wait(), report.run_time());
            println!("  {name} waited {waited:.0?} and ran for {ran:.0?}");
        })
        .report_every(TICK, |stats| {
            println!(
                "threads {:<5} active {}, queued {}, completed {}",
                "#".repeat(stats.threads),
                stats.active,
                stats.queued,
                stats.completed,
            );
        })
        .build()?;

    // Two jobs start the core threads and two fill the queue. Only then does the pool grow.
    for number in 1..=10 {
        let job = pool.task().name(format!("job-{number}"));
        job.execute(|| thread::sleep(4 * TICK))?;
    }
    pool.wait_idle();

    // Stay until the extra threads have retired, and a little longer for the report to show it.
    while pool.stats().threads > pool.limits().core_threads {
        thread::sleep(TICK);
    }
    thread::sleep(2 * TICK);

    let stats = pool.stats();
    let (most, now) = (stats.largest_threads, stats.threads);
    println!("grew to {most} threads and shrank to {now}");
    Ok(())
}
