//! Watches a pool grow from 2 threads to 5 while its jobs are stuck, and shrink again afterwards.
//! A hook times each task, and a periodic report shows the whole pool.
//!
//! ```text
//! cargo run --example monitor
//! ```

use std::sync::{RwLock, mpsc};
use std::thread;
use std::time::Duration;

use millpond::{Pool, Queue};

const TICK: Duration = Duration::from_millis(50);
static DATABASE: RwLock<()> = RwLock::new(());

pub fn main() -> anyhow::Result<()> {
    let (size, reported_sizes) = mpsc::channel();
    let pool = Pool::builder()
        .core_threads(2)
        .max_threads(5)
        .keep_alive(2 * TICK)
        .queue(Queue::bounded(2))
        .after_execute(|task, report| {
            let name = task.name().unwrap_or("unnamed");
            let (waited, ran) = (task.queue_wait(), report.run_time());
            println!("  {name} waited {waited:.0?} and ran for {ran:.0?}");
        })
        .report_every(TICK, move |stats| {
            println!("{:<5} {stats}", "#".repeat(stats.threads));
            let _ = size.send(stats.threads);
        })
        .build()?;
    let wait_for_report_of = |threads| reported_sizes.iter().find(|&size| size == threads);

    // Two jobs start the core threads and two fill the queue. Only then does the pool grow.
    let outage = DATABASE.write();
    for number in 1..=7 {
        pool.task().name(format!("job-{number}")).execute(query)?;
        thread::sleep(TICK);
    }
    wait_for_report_of(5);

    // Once the backlog is gone, the three extra threads outstay their keep-alive and retire.
    drop(outage);
    wait_for_report_of(2);
    Ok(())
}

fn query() {
    let _connection = DATABASE.read();
    thread::sleep(TICK);
}
