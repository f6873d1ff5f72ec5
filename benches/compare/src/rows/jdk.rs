//! Two headline workloads beside the JDK's `ForkJoinPool`.

use super::headline::{FLOOD, JOINED, joined, tiny_tasks};
use super::{Entrant, MILLPOND, Row, Sampler};
use crate::shared::workloads::BATCH;

const PROGRAM: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/ForkJoin.java");

pub fn rows(workers: usize) -> Vec<Row> {
    let beside_jdk = |mut entrants: Vec<Entrant>, workload: &str, numbers: [usize; 3]| {
        entrants.retain(|entrant| entrant.name == MILLPOND);
        let mut arguments = vec![PROGRAM.to_owned(), workload.to_owned()];
        arguments.extend(numbers.map(|number| number.to_string()));
        entrants.push(Entrant {
            name: "ForkJoinPool",
            sampler: Sampler::Java(arguments),
        });
        entrants
    };
    let flood = beside_jdk(tiny_tasks(workers, FLOOD, 4), "flood", [workers, FLOOD, 4]);
    let join = beside_jdk(
        joined(workers, JOINED, BATCH),
        "join",
        [workers, JOINED, BATCH],
    );
    vec![
        Row::new("jdk-tiny-4p", "400,000 tiny tasks, 4 producers", flood).ratio(1.0),
        Row::new("jdk-join", "Submit 1,000, join them all", join).ratio(1.0),
    ]
}
