//! Sends mail on a named pool of 2 to 4 threads, and collects each result through its handle.
//!
//! ```text
//! cargo run --example email
//! ```

use std::thread;
use std::time::Duration;

use anyhow::{Result, ensure};
use millpond::Pool;

const RECIPIENTS: [&str; 6] = [
    "billing@example.com",
    "sales@example.com",
    "support.example.com",
    "press@example.org",
    "jobs@example.org",
    "legal@example.net",
];

pub fn main() -> Result<()> {
    let pool = Pool::builder()
        .name("email")
        .core_threads(2)
        .max_threads(4)
        .build()?;

    // Submit everything before waiting for anything, so that the sends overlap.
    let mut handles = Vec::new();
    for address in RECIPIENTS {
        handles.push((address, pool.submit(move || send(address))?));
    }

    for (address, handle) in handles {
        // `join` fails only if the task panicked or never ran. Inside is the task's own result.
        match handle.join()? {
            Ok(receipt) => println!("{address}: {receipt}"),
            Err(error) => println!("{address}: not sent: {error}"),
        }
    }
    Ok(())
}

/// Stands in for a slow exchange with a mail server.
fn send(address: &str) -> Result<String> {
    ensure!(address.contains('@'), "the address has no @");
    thread::sleep(Duration::from_millis(50));
    Ok(format!(
        "sent by {}",
        thread::current().name().unwrap_or("?")
    ))
}
