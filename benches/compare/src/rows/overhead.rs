//! What observing costs: millpond against itself.

use std::hint::black_box;
use std::thread;
use std::time::{Duration, Instant};

use millpond::{Builder, PoolHandle};

use super::headline::FLOOD;
use super::{Entrant, Row, Target};
use crate::shared::marks::{Mark, timed};
use crate::shared::pools::{millpond, millpond_with, with_empty_hooks};
use crate::workloads::latency::every;
use crate::workloads::throughput::{per_task, tiny_floods};

const PLAIN: &str = "plain";
const CLOCK_READS: &str = "clock-reads";

pub fn rows(workers: usize) -> Vec<Row> {
    let plain = || flooded(move || millpond(workers)).named(PLAIN);
    let observed = |id, title, reads: fn() -> f64, configure: fn(Builder) -> Builder| {
        let ours = flooded(move || millpond_with(workers, configure));
        let entrants = vec![ours, plain(), Entrant::new(CLOCK_READS, reads)];
        Row::new(id, title, entrants).target(Target::Adds {
            at_most: 20.0,
            beyond: &[PLAIN, CLOCK_READS],
        })
    };
    let polled = flooded(move || polled(millpond(workers)));
    vec![
        observed("hooks", "Empty hooks", clock_reads::<4>, with_empty_hooks),
        observed("timing", "`timing(true)`", clock_reads::<3>, |builder| {
            builder.timing(true)
        }),
        Row::new(
            "stats",
            "`stats()` every millisecond",
            vec![polled, plain()],
        )
        .ratio(0.95),
    ]
}

fn flooded(start: impl Fn() -> PoolHandle + 'static) -> Entrant {
    Entrant::pool(start, |pool| tiny_floods(pool, FLOOD, 1))
}

/// A task is timed at its submission, its start and its end, and again after `before_execute`.
fn clock_reads<const READS: usize>() -> f64 {
    let read = |mark: &Mark| {
        black_box([(); READS].map(|()| Instant::now()));
        mark.set();
    };
    per_task(FLOOD, |marks| timed(|| marks.iter().for_each(read)))
}

fn polled(pool: PoolHandle) -> PoolHandle {
    let watched = pool.clone();
    let mut pause = every(Duration::from_millis(1));
    thread::spawn(move || {
        loop {
            pause();
            black_box(watched.stats());
        }
    });
    pool
}
