//! `cargo bench`: millpond beside a pool made of a std channel, and its features one at a time.

mod shared;

use std::time::Duration;

use criterion::measurement::WallTime;
use criterion::{
    BenchmarkGroup, Criterion, SamplingMode, Throughput, criterion_group, criterion_main,
};
use millpond::{Queue, RejectionPolicy};

use shared::lanes::{by_key, dispatcher, round_robin};
use shared::marks::{self, Marks, checked};
use shared::pools::{
    BOUND, Pool, StdMpsc, leak, millpond, millpond_bounded, millpond_with, with_empty_hooks,
};
use shared::workloads::{BATCH, flood, named, prioritised, scope, submit_and_join, tree};

const WORKERS: usize = 2;
/// The tasks in one iteration.
const TASKS: usize = 100_000;

type Group<'a> = BenchmarkGroup<'a, WallTime>;

fn group<'a>(criterion: &'a mut Criterion, name: &str) -> Group<'a> {
    let mut group = criterion.benchmark_group(name);
    group
        .throughput(Throughput::Elements(TASKS as u64))
        .sampling_mode(SamplingMode::Flat);
    group
}

fn bench(group: &mut Group, name: &str, round: impl Fn(Marks) -> Duration) {
    let marks = marks::new(TASKS);
    group.bench_function(name, |bencher| {
        bencher.iter_custom(|rounds| (0..rounds).map(|_| checked(marks, &round)).sum());
    });
}

type Round = Box<dyn Fn(Marks) -> Duration>;

fn workloads<P: Pool>(pool: P, bounded: P) -> [(&'static str, Round); 5] {
    let pool = leak(pool);
    [
        ("one producer", Box::new(|marks| flood(pool, marks, 1))),
        ("four producers", Box::new(|marks| flood(pool, marks, 4))),
        (
            "bounded with Block",
            Box::new(move |marks| flood(&bounded, marks, 1)),
        ),
        (
            "submit then join",
            Box::new(|marks| submit_and_join(pool, marks, BATCH)),
        ),
        ("tasks spawn tasks", Box::new(|marks| tree(pool, marks))),
    ]
}

/// Each pair runs back to back, so that a machine's changes of speed hit both alike.
fn beside_std(criterion: &mut Criterion) {
    let bounded = millpond_bounded(WORKERS, BOUND, RejectionPolicy::Block);
    let ours = workloads(millpond(WORKERS), bounded);
    let theirs = workloads(StdMpsc::new(WORKERS), StdMpsc::bounded(WORKERS, BOUND));
    for ((name, ours), (_, theirs)) in ours.into_iter().zip(theirs) {
        let group = &mut group(criterion, name);
        bench(group, "millpond", ours);
        bench(group, StdMpsc::NAME, theirs);
    }
}

fn features(criterion: &mut Criterion) {
    let group = &mut group(criterion, "features");
    let pool = millpond_with(WORKERS, with_empty_hooks);
    bench(group, "hooks", |marks| flood(&pool, marks, 1));
    let pool = millpond_with(WORKERS, |builder| builder.timing(true));
    bench(group, "timing", |marks| flood(&pool, marks, 1));
    let pool = millpond_with(WORKERS, |builder| builder.queue(Queue::priority(TASKS)));
    bench(group, "priority", |marks| prioritised(&pool, marks));
    let pool = millpond(WORKERS);
    bench(group, "named", |marks| named(&pool, marks));
    bench(group, "scope", |marks| scope(&pool, marks));
    let lanes = dispatcher(WORKERS);
    bench(group, "dispatcher, round robin", |marks| {
        round_robin(&lanes, marks)
    });
    bench(group, "dispatcher, by key", |marks| by_key(&lanes, marks));
}

criterion_group! {
    name = benches;
    config = Criterion::default()
        .sample_size(10)
        .warm_up_time(Duration::from_millis(300))
        .measurement_time(Duration::from_millis(1500));
    targets = beside_std, features
}
criterion_main!(benches);
