//! The main comparison: default settings, every peer.

use millpond::RejectionPolicy::Block;
use threadpool::ThreadPool;

use super::{Entrant, Row, WITHIN_A_TENTH};
use crate::pools::{Affinity, Crossbeam, Executors, Rayon, Throttled, Tokio, WhenFull};
use crate::shared::pools::{BOUND, StdMpsc, millpond_bounded};
use crate::shared::workloads::{BATCH, submit_and_join, tree};
use crate::workloads::throughput::{bursts, carrying, computing, floods, per_task, tiny_floods};
use crate::workloads::{latency, resources};

/// The tasks in one round of a flood.
pub const FLOOD: usize = 400_000;
/// The tasks in one round of a workload that some pools take microseconds over.
pub const SHORT: usize = 100_000;
pub const TREE: usize = 500_000;
/// The tasks in one round of batches that are joined.
pub const JOINED: usize = 20 * BATCH;

pub fn tiny_tasks(workers: usize, tasks: usize, producers: usize) -> Vec<Entrant> {
    everyone!(workers, move |pool| tiny_floods(pool, tasks, producers))
}

pub fn joined(workers: usize, tasks: usize, batch: usize) -> Vec<Entrant> {
    everyone!(workers, move |pool| per_task(tasks, |marks| {
        submit_and_join(pool, marks, batch)
    }))
}

fn bounded(workers: usize, producers: usize) -> Vec<Entrant> {
    race![move |pool| tiny_floods(pool, SHORT, producers);
        millpond_bounded(workers, BOUND, Block),
        StdMpsc::bounded(workers, BOUND),
        Crossbeam::bounded(workers, BOUND, WhenFull::Block),
        Throttled::new(Rayon::new(workers)),
        Throttled::new(Tokio::new(workers)),
        Throttled::new(ThreadPool::new(workers)),
        Throttled::new(Executors::new(workers)),
        Throttled::new(Affinity::new(workers)),
    ]
}

pub fn rows(workers: usize) -> Vec<Row> {
    let large = everyone!(workers, |pool| floods(pool, FLOOD, carrying::<12>));
    let tree = everyone!(workers, |pool| per_task(TREE, |marks| tree(pool, marks)));
    let bursts = everyone!(workers, |pool| per_task(6400, |marks| bursts(
        pool, marks, 32
    )));
    let compute = everyone!(workers, |pool| floods(pool, SHORT, computing));
    let wake = everyone!(workers, latency::after_idle);
    let trickle = everyone!(workers, resources::cpu_in_a_trickle);
    let memory = everyone!(workers, move |pool| resources::bytes_per_queued_task(
        pool, workers
    ));
    let rows = [
        Row::new(
            "tiny",
            "400,000 tiny tasks, 1 producer",
            tiny_tasks(workers, FLOOD, 1),
        )
        .ratio(4.0),
        Row::new(
            "tiny-4p",
            "400,000 tiny tasks, 4 producers",
            tiny_tasks(workers, FLOOD, 4),
        )
        .ratio(2.0),
        Row::new("100-bytes", "Closures of about 100 bytes", large).ratio(2.0),
        Row::new(
            "bounded",
            "Blocking queue of 1,024, 1 producer",
            bounded(workers, 1),
        )
        .ratio(4.0),
        Row::new(
            "bounded-4p",
            "Blocking queue of 1,024, 4 producers",
            bounded(workers, 4),
        )
        .ratio(4.0),
        Row::new(
            "join",
            "Submit 1,000, join them all",
            joined(workers, JOINED, BATCH),
        )
        .ratio(3.0),
        Row::new("tree", "Binary tree of 500,000 tasks", tree).ratio(4.0),
        Row::new("bursts", "Bursts of 32, waiting for each", bursts).ratio(2.0),
        Row::new(
            "round-trip",
            "Submit and join one task",
            joined(workers, 1000, 1),
        )
        .ratio(2.0),
        Row::new("compute", "Tasks of about 1 µs", compute).ratio(1.1),
        Row::new("wake", "Time to start after 1 ms idle", wake)
            .unit("µs")
            .ratio(0.85),
        Row::new("trickle", "CPU per task at 2,000 a second", trickle)
            .unit("µs")
            .ratio(1.0),
        Row::new("memory", "Memory per queued task", memory)
            .unit("B")
            .ratio(1.3),
    ];
    // The targets above are for the system allocator.
    if cfg!(feature = "mimalloc") {
        rows.map(|row| row.ratio(WITHIN_A_TENTH)).into()
    } else {
        rows.into()
    }
}
