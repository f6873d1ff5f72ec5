//! The Markdown tables.

use crate::outcome::{Failure, Outcome, Series};
use crate::rows::{MILLPOND, Target};

pub const HEADER: &str = "\
| Row | Workload | millpond (range) | Against | Result | Target | Other peers | Line trip, ns |
|---|---|--:|--:|--:|---|---|--:|";

pub fn line(outcome: &Outcome) -> String {
    let row = outcome.row;
    let ours = outcome.of(MILLPOND).map(|ours| match range(ours) {
        Some(range) => format!("{} {} ({range})", cost(ours), row.unit),
        None => cost(ours),
    });
    let peers = ranked_peers(outcome);
    // A ratio is against the best peer; an added cost is against them all together.
    let (result, (against, others)) = match row.target {
        Target::Adds { beyond, .. } => {
            let added = outcome
                .beyond(beyond)
                .map(|added| format!("{added:+.1} ns"));
            (added, peers.split_at(peers.len()))
        }
        _ => (
            outcome.ratio().map(times),
            peers.split_at(peers.len().min(1)),
        ),
    };
    let cells = [
        format!("`{}`", row.id),
        row.title.clone(),
        ours.unwrap_or_default(),
        against.join(" + "),
        result.unwrap_or_default(),
        target(outcome),
        others.join(", "),
        range(&outcome.line_trips).unwrap_or_default(),
    ];
    format!("| {} |", cells.join(" | "))
}

fn ranked_peers(outcome: &Outcome) -> Vec<String> {
    let mut peers: Vec<_> = outcome.peers().collect();
    let rank = |peer: &Series| peer.median().unwrap_or(f64::INFINITY);
    peers.sort_by(|a, b| rank(a).total_cmp(&rank(b)));
    peers
        .iter()
        .map(|peer| format!("{} {}", peer.name, cost(peer)))
        .collect()
}

fn target(outcome: &Outcome) -> String {
    let target = match outcome.row.target {
        Target::Ratio(least) => times(least),
        Target::Adds { at_most, .. } => format!("at most +{at_most} ns"),
        Target::None => String::new(),
    };
    match outcome.meets_target() {
        Some(true) => format!("{target}, met"),
        Some(false) => format!("{target}, **missed**"),
        None => target,
    }
}

fn cost(series: &Series) -> String {
    match series.failure {
        Some(Failure::TimedOut) => "timed out".into(),
        Some(Failure::Crashed) => "crashed".into(),
        None => series.median().map(number).unwrap_or_default(),
    }
}

fn range(series: &Series) -> Option<String> {
    series
        .range()
        .map(|(low, high)| format!("{}–{}", number(low), number(high)))
}

pub fn number(value: f64) -> String {
    format!("{value:.*}", usize::from(value < 99.95))
}

fn times(ratio: f64) -> String {
    format!("{}x", (ratio * 100.0).round() / 100.0)
}
