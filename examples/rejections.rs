//! Offers 100 tasks to 5 threads with a queue of 10. A custom policy records each refused task
//! by name.
//!
//! ```text
//! cargo run --example rejections
//! ```

use std::sync::mpsc;
use std::thread;
use std::time::Duration;

use millpond::{Pool, Queue, RejectionPolicy};

pub fn main() -> anyhow::Result<()> {
    let (record, refused) = mpsc::channel();
    let pool = Pool::builder()
        .threads(5)
        .queue(Queue::bounded(10))
        .rejection(RejectionPolicy::custom(move |task, _pool| {
            // `Ok` says that the task is dealt with. `Err(task)` refuses it to the submitter.
            let name = task.name().unwrap_or("unnamed").to_owned();
            record.send(name).map_err(|_| task)
        }))
        .build()?;

    for number in 1..=100 {
        pool.task().name(format!("job-{number}")).execute(move || {
            thread::sleep(Duration::from_millis(50));
            println!("ran job-{number}");
        })?;
    }
    pool.wait_idle();

    for name in refused.try_iter() {
        println!("refused {name}");
    }
    let stats = pool.stats();
    println!("{} ran, {} refused", stats.completed, stats.rejected);
    Ok(())
}
