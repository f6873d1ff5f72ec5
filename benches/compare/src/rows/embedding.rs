//! Async callers, scopes and the dispatcher.

use super::headline::{JOINED, SHORT};
use super::{Entrant, MILLPOND, Row, lanes};
use crate::pools::{Rayon, Tokio};
use crate::shared::marks::timed;
use crate::shared::pools::{Pool, millpond};
use crate::shared::workloads::{numbered, scope};
use crate::workloads::embedding::{awaited, fill_rayon_scope};
use crate::workloads::throughput::per_task;

pub fn rows(workers: usize) -> Vec<Row> {
    let mut rows = vec![from_tokio(workers), scopes(workers)];
    rows.extend(lanes::rows());
    rows
}

fn from_tokio(workers: usize) -> Row {
    let ours = Entrant::new(MILLPOND, move || {
        let (runtime, pool) = (Tokio::runtime(workers), millpond(workers));
        let submit = |cell| pool.submit(numbered(cell)).expect("the queue has room");
        per_task(JOINED, |marks| awaited(&runtime, marks, submit))
    });
    let theirs = Entrant::new(Tokio::NAME, move || {
        let runtime = Tokio::runtime(workers);
        let submit = |cell| tokio::task::spawn_blocking(numbered(cell));
        per_task(JOINED, |marks| awaited(&runtime, marks, submit))
    });
    Row::new(
        "await",
        "1,000 tasks awaited from tokio",
        vec![ours, theirs],
    )
    .ratio(2.0)
}

fn scopes(workers: usize) -> Row {
    let ours = Entrant::pool(
        move || millpond(workers),
        |pool| per_task(SHORT, |marks| scope(pool, marks)),
    );
    let rayon = move || Rayon::new(workers);
    let on_worker = Entrant::pool(rayon, |Rayon(pool)| {
        per_task(SHORT, |marks| {
            timed(|| pool.scope(|scope| fill_rayon_scope(scope, marks)))
        })
    });
    let in_place = Entrant::pool(rayon, |Rayon(pool)| {
        per_task(SHORT, |marks| {
            timed(|| pool.in_place_scope(|scope| fill_rayon_scope(scope, marks)))
        })
    });
    let entrants = vec![ours, on_worker, in_place.named("rayon-in-place")];
    Row::new("scope", "A scope of 100,000 tiny tasks", entrants).ratio(2.0)
}
