//! The headline's main workloads at other sizes.

use super::headline::{FLOOD, JOINED, SHORT, joined, tiny_tasks};
use super::{Row, WITHIN_A_TENTH};
use crate::shared::workloads::BATCH;
use crate::workloads::throughput::{carrying, floods, owning_string};

pub fn rows(workers: usize) -> Vec<Row> {
    let mut rows = Vec::new();
    for count in [1, 4, 16, 256] {
        let label = if count == 1 {
            "1 worker".into()
        } else {
            format!("{count} workers")
        };
        let tiny = tiny_tasks(count, SHORT, 1);
        rows.push(Row::new(
            format!("tiny-{count}w"),
            format!("100,000 tiny tasks, {label}"),
            tiny,
        ));
        let join = joined(count, JOINED, BATCH);
        rows.push(Row::new(
            format!("join-{count}w"),
            format!("Submit 1,000 and join, {label}"),
            join,
        ));
    }
    let strings = everyone!(workers, |pool| floods(pool, SHORT, owning_string));
    let kilobyte = everyone!(workers, |pool| floods(pool, SHORT, carrying::<127>));
    rows.extend([
        Row::new(
            "tiny-16p",
            "400,000 tiny tasks, 16 producers",
            tiny_tasks(workers, FLOOD, 16),
        ),
        Row::new(
            "tiny-10x",
            "4,000,000 tiny tasks",
            tiny_tasks(workers, 10 * FLOOD, 1),
        ),
        Row::new("string", "Closures that own a String", strings),
        Row::new("1-kb", "Closures of 1 kB", kilobyte),
    ]);
    rows.into_iter()
        .map(|row| row.ratio(WITHIN_A_TENTH))
        .collect()
}
