//! Each feature beside the nearest thing that another pool's user has.

use millpond::{Queue, RejectionPolicy};
use threadpool::ThreadPool;

use super::Row;
use super::headline::{FLOOD, JOINED, SHORT, TREE};
use crate::pools::{Crossbeam, Executors, MutexPool, Rayon, Tokio, WhenFull};
use crate::shared::pools::{BOUND, StdMpsc, millpond, millpond_bounded, millpond_with};
use crate::shared::workloads::{flood_with, named, prioritised, priority_of, tiny};
use crate::workloads::features::{
    context_by_hand, deadline_by_hand, discardable, join_set, named_by_hand, needing_context,
    refusal, results_channel, tokio_join_set, with_context, with_deadlines,
};
use crate::workloads::throughput::{floods, per_task, sleeping, tiny_floods, tree_of_clones};
use crate::workloads::{latency, resources};

/// The peers that are fastest at plain tasks, for features that their users add by hand.
macro_rules! fast_peers {
    ($workers:expr, $measure:expr) => {
        race![$measure; Crossbeam::new($workers), Rayon::new($workers), Executors::new($workers)]
    };
}

pub fn rows(workers: usize) -> Vec<Row> {
    [sizing, queues, task_options, behaviour]
        .iter()
        .flat_map(|rows| rows(workers))
        .collect()
}

fn sizing(workers: usize) -> Vec<Row> {
    let up_to = |max| millpond_with(max, |builder| builder.core_threads(1));
    let elastic =
        race![|pool| tiny_floods(pool, SHORT, 1); up_to(4 * workers), Tokio::new(4 * workers)];
    let sleepers = race![|pool| floods(pool, 10_000, sleeping);
        up_to(256),
        Tokio::new(256),
        Crossbeam::new(256),
        ThreadPool::new(256),
    ];
    vec![
        Row::new(
            "elastic",
            format!("Elastic pool of up to {} threads", 4 * workers),
            elastic,
        ),
        Row::new(
            "sleepers",
            "10,000 tasks that sleep 1 ms, up to 256 threads",
            sleepers,
        ),
    ]
}

fn queues(workers: usize) -> Vec<Row> {
    let priority = race![|pool| per_task(FLOOD, |marks| prioritised(pool, marks));
        millpond_with(workers, |builder| builder.queue(Queue::priority(FLOOD))),
    ];
    let locked_priority = race![
        |pool| per_task(FLOOD, |marks| flood_with(marks, 1, |mark| pool.execute_at(priority_of(mark), tiny(mark))));
        MutexPool::new(workers, FLOOD),
    ];
    let handoff = race![|pool| tiny_floods(pool, 5000, 1);
        millpond_bounded(workers, 0, RejectionPolicy::Block),
        StdMpsc::bounded(workers, 0),
        Crossbeam::bounded(workers, 0, WhenFull::Block),
    ];
    let caller_runs = race![|pool| tiny_floods(pool, FLOOD, 1);
        millpond_bounded(workers, BOUND, RejectionPolicy::CallerRuns),
        Crossbeam::bounded(workers, BOUND, WhenFull::CallerRuns),
    ];
    let discard_oldest = race![|pool| floods(pool, FLOOD, discardable);
        millpond_bounded(workers, BOUND, RejectionPolicy::DiscardOldest),
        Crossbeam::bounded(workers, BOUND, WhenFull::DiscardOldest),
        MutexPool::new(workers, BOUND),
    ];
    let refuse = race![move |pool| refusal(pool, workers, |mark| pool.try_execute(tiny(mark)).is_ok());
        millpond_bounded(workers, BOUND, RejectionPolicy::Abort),
    ];
    let channel_refuse = race![move |pool| refusal(pool, workers, |mark| pool.try_execute(tiny(mark)));
        Crossbeam::bounded(workers, BOUND, WhenFull::Block),
    ];
    vec![
        Row::new("priority", "Priority queue, 8 priorities", priority).against(locked_priority),
        Row::new("hand-off", "Hand-off with Block", handoff),
        Row::new("caller-runs", "CallerRuns, queue of 1,024", caller_runs),
        Row::new(
            "discard-oldest",
            "DiscardOldest, queue of 1,024",
            discard_oldest,
        ),
        Row::new("refuse", "Refusing when full", refuse).against(channel_refuse),
    ]
}

fn task_options(workers: usize) -> Vec<Row> {
    let names = race![|pool| per_task(FLOOD, |marks| named(pool, marks)); millpond(workers)];
    let deadlines =
        race![|pool| per_task(FLOOD, |marks| with_deadlines(pool, marks)); millpond(workers)];
    let context =
        race![|pool| floods(pool, FLOOD, needing_context); millpond_with(workers, with_context)];
    let sets = race![|pool| per_task(JOINED, |marks| join_set(pool, marks)); millpond(workers)];
    vec![
        Row::new("named", "Named tasks", names)
            .against(fast_peers!(workers, |pool| floods(pool, FLOOD, named_by_hand))),
        Row::new("deadlines", "Tasks with a deadline", deadlines)
            .against(fast_peers!(workers, |pool| floods(pool, FLOOD, deadline_by_hand))),
        Row::new("context", "A context carried to each task", context)
            .against(fast_peers!(workers, |pool| floods(pool, FLOOD, context_by_hand))),
        Row::new("join-set", "1,000 results in completion order", sets)
            .against(race![|pool| per_task(JOINED, |marks| tokio_join_set(pool, marks)); Tokio::new(workers)])
            .against(fast_peers!(workers, |pool| per_task(JOINED, |marks| results_channel(pool, marks)))),
    ]
}

fn behaviour(workers: usize) -> Vec<Row> {
    let tail = |quantile| {
        everyone!(workers, move |pool| latency::at_half_load(
            pool, workers, quantile
        ))
    };
    let clones = everyone!(workers, |pool| per_task(TREE, |marks| tree_of_clones(
        pool, marks
    )));
    let idle = everyone!(workers, resources::cpu_when_idle);
    vec![
        Row::new("p99", "Time to start at half load, p99", tail(0.99))
            .unit("µs")
            .ratio(1.0),
        Row::new("p99.9", "Time to start at half load, p99.9", tail(0.999))
            .unit("µs")
            .ratio(1.0),
        Row::new(
            "tree-clones",
            "Binary tree, a cloned handle per task",
            clones,
        ),
        Row::new("idle", "CPU in a second with no work", idle).unit("µs"),
    ]
}
