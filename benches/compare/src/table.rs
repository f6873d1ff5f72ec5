//! The Markdown tables.

use crate::outcome::{Failure, Outcome, Series};
use crate::rows::{MILLPOND, Target};

pub const HEADER: &str = "\
| Row | Workload | millpond (range) | Best peer | Result | Target | Other peers |
|---|---|--:|--:|--:|---|---|";

pub fn line(outcome: &Outcome) -> String {
    let row = outcome.row;
    let ours = outcome.of(MILLPOND).map(|ours| match ours.range() {
        Some((low, high)) => format!(
            "{} {} ({}–{})",
            cost(ours),
            row.unit,
            number(low),
            number(high)
        ),
        None => cost(ours),
    });

    let mut peers: Vec<_> = outcome.peers().collect();
    let rank = |peer: &Series| peer.median().unwrap_or(f64::INFINITY);
    peers.sort_by(|a, b| rank(a).total_cmp(&rank(b)));
    let mut peers: Vec<_> = peers
        .iter()
        .map(|peer| format!("{} {}", peer.name, cost(peer)))
        .collect();

    let (best, result, target) = match row.target {
        Target::Adds { at_most, beyond } => {
            let added = outcome
                .beyond(beyond)
                .map(|added| format!("{added:+.1} ns"));
            (
                take_all(&mut peers, " + "),
                added,
                format!("at most +{at_most} ns"),
            )
        }
        Target::Ratio(least) => (
            take_first(&mut peers),
            outcome.ratio().map(times),
            times(least),
        ),
        Target::None => (
            take_first(&mut peers),
            outcome.ratio().map(times),
            String::new(),
        ),
    };
    let target = match outcome.meets_target() {
        Some(true) => format!("{target}, met"),
        Some(false) => format!("{target}, **missed**"),
        None => target,
    };
    let (ours, result, others) = (
        ours.unwrap_or_default(),
        result.unwrap_or_default(),
        peers.join(", "),
    );
    format!(
        "| `{}` | {} | {ours} | {best} | {result} | {target} | {others} |",
        row.id, row.title
    )
}

fn take_first(peers: &mut Vec<String>) -> String {
    peers.drain(..peers.len().min(1)).collect()
}

fn take_all(peers: &mut Vec<String>, separator: &str) -> String {
    std::mem::take(peers).join(separator)
}

fn cost(series: &Series) -> String {
    match series.failure {
        Some(Failure::TimedOut) => "timed out".into(),
        Some(Failure::Crashed) => "crashed".into(),
        None => series.median().map(number).unwrap_or_default(),
    }
}

pub fn number(value: f64) -> String {
    format!("{value:.*}", usize::from(value < 99.95))
}

pub fn times(ratio: f64) -> String {
    format!("{}x", (ratio * 100.0).round() / 100.0)
}
