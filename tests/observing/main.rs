//! Seeing inside the pool: hooks, contexts, timing, reports and the optional exporters.

#[path = "../support/mod.rs"]
mod support;

mod context;
mod hooks;
mod prometheus;
mod reports;
mod serialization;
mod thread_hooks;
mod timing;

use millpond::{Builder, Pool, Queue, RejectionPolicy, Stats};

use support::{eventually, occupy};

/// A pool that runs tasks on their caller while its only thread is occupied.
fn caller_runs() -> Builder {
    Pool::builder()
        .threads(1)
        .queue(Queue::handoff())
        .rejection(RejectionPolicy::CallerRuns)
}

/// A snapshot of a pool at work, in which the figures differ so that a mix-up shows.
///
/// Of 2 to 3 threads all are active, and 7 tasks wait in a queue of 7. Before that, 20 tasks
/// completed, 4 panicked, 5 were cancelled and 6 expired; afterwards 8 were rejected.
fn busy_snapshot(builder: Builder) -> Stats {
    let pool = builder.threads(1).queue(Queue::bounded(64));
    let pool = pool.build().unwrap();
    let gate = occupy(&pool, 1);
    (1..20).for_each(|_| pool.execute(|| ()).unwrap());
    (0..4).for_each(|_| pool.execute(|| panic!("planned")).unwrap());
    (0..5).for_each(|_| assert!(pool.submit(|| ()).unwrap().cancel()));
    for _ in 0..6 {
        let stale = pool.task().start_within(std::time::Duration::ZERO);
        stale.execute(|| ()).unwrap();
    }
    gate.open();
    pool.wait_idle();

    let first = occupy(&pool, 1);
    let resized = pool.update_limits(|limits| {
        (limits.core_threads, limits.max_threads) = (2, 3);
        limits.queue_capacity = 7;
    });
    resized.unwrap();
    let _second = occupy(&pool, 1);
    (0..7).for_each(|_| pool.execute(|| ()).unwrap());
    pool.execute(first.task()).unwrap();
    eventually("the third thread works", || first.arrivals() == 2);
    (0..8).for_each(|_| assert!(pool.execute(|| ()).is_err()));
    pool.stats()
}
