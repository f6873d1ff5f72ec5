//! Applies 10,000 deposits on 10 lanes of 100. Each account's deposits share a lane, so they
//! stay in order and its balance needs no lock.
//!
//! ```text
//! cargo run --example dispatch
//! ```

use std::collections::HashMap;

use millpond::Dispatcher;

const ACCOUNTS: u32 = 20;

#[derive(Debug)]
enum Request {
    Deposit { account: u32, amount: u64 },
    Close { account: u32 },
}

pub fn main() -> anyhow::Result<()> {
    let bank = Dispatcher::builder()
        .name("bank")
        .lanes(10)
        .lane_capacity(100)
        .build(|lane| {
            // Called once for each lane: the consumer owns these balances.
            let mut balances = HashMap::new();
            move |request| match request {
                Request::Deposit { account, amount } => {
                    *balances.entry(account).or_insert(0) += amount;
                }
                Request::Close { account } => {
                    let balance = balances.remove(&account).unwrap_or(0);
                    println!("lane {lane}: account {account} closed with {balance}");
                }
            }
        })?;

    // `send_to` waits while the lane is full, so nothing is lost.
    for amount in 1..=500 {
        for account in 0..ACCOUNTS {
            let deposit = Request::Deposit { account, amount };
            bank.send_to(bank.lane_for(&account), deposit)?;
        }
    }
    for account in 0..ACCOUNTS {
        bank.send_to(bank.lane_for(&account), Request::Close { account })?;
    }

    // Dropping the dispatcher waits until every accepted request has been handled.
    drop(bank);
    println!("all accounts are closed");
    Ok(())
}
