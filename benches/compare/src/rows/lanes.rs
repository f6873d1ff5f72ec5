//! The dispatcher beside the two ways in which people build one from channels.

use std::hash::BuildHasher;
use std::sync::mpsc;
use std::thread;

use foldhash::fast::FixedState;

use super::headline::SHORT;
use super::{Entrant, MILLPOND, Row};
use crate::shared::lanes::{Item, by_key, dispatcher, feed, round_robin};
use crate::shared::marks::Mark;
use crate::shared::pools::BOUND;
use crate::workloads::throughput::per_task;

#[derive(Clone, Copy)]
enum Routing {
    RoundRobin,
    ByKey,
}

pub fn rows() -> Vec<Row> {
    let mut rows = Vec::new();
    for lanes in [2, 10] {
        for (routing, id, title) in [
            (Routing::RoundRobin, "robin", "round robin"),
            (Routing::ByKey, "key", "by key"),
        ] {
            let row = |peer: &'static str, measure: fn(usize, Routing) -> f64| {
                let entrants = vec![
                    Entrant::new(MILLPOND, move || dispatched(lanes, routing)),
                    Entrant::new(peer, move || measure(lanes, routing)),
                ];
                Row::new(
                    format!("{id}-{lanes}-{peer}"),
                    format!("Dispatcher, {lanes} lanes, {title}"),
                    entrants,
                )
            };
            rows.push(row("forwarder", forwarded).ratio(2.0));
            rows.push(row("crossbeam", sent_straight).ratio(1.0));
        }
    }
    rows
}

fn dispatched(lanes: usize, routing: Routing) -> f64 {
    let dispatcher = dispatcher(lanes);
    per_task(SHORT, |marks| match routing {
        Routing::RoundRobin => round_robin(&dispatcher, marks),
        Routing::ByKey => by_key(&dispatcher, marks),
    })
}

/// An intake thread forwards each item from one std channel to its lane's.
fn forwarded(lanes: usize, routing: Routing) -> f64 {
    let senders = consumers(lanes, || mpsc::sync_channel(BOUND));
    let (intake, arrivals) = mpsc::sync_channel(BOUND);
    let mut route = router(lanes, routing);
    thread::spawn(move || {
        for (key, item) in arrivals {
            senders[route(key)].send(item).expect("the consumer lives");
        }
    });
    per_task(SHORT, |marks| {
        feed(marks, |key, item| {
            intake.send((key, item)).expect("the intake lives")
        })
    })
}

/// The producer sends straight to one crossbeam channel for each lane.
fn sent_straight(lanes: usize, routing: Routing) -> f64 {
    let senders = consumers(lanes, || crossbeam_channel::bounded(BOUND));
    let mut route = router(lanes, routing);
    per_task(SHORT, |marks| {
        feed(marks, |key, item| {
            senders[route(key)].send(item).expect("the consumer lives")
        })
    })
}

/// Starts a thread for each lane, and returns the senders.
fn consumers<S, R>(lanes: usize, channel: impl Fn() -> (S, R)) -> Vec<S>
where
    R: IntoIterator<Item = Item> + Send + 'static,
{
    let start = |(sender, receiver): (S, R)| {
        thread::spawn(|| receiver.into_iter().for_each(Mark::set));
        sender
    };
    std::iter::repeat_with(channel)
        .take(lanes)
        .map(start)
        .collect()
}

/// Picks lanes as cheaply as a careful user would: a fast hash, and no division.
fn router(lanes: usize, routing: Routing) -> impl FnMut(u64) -> usize {
    let mut turns = (0..lanes).cycle();
    move |key| match routing {
        Routing::RoundRobin => turns.next().expect("there is a lane"),
        Routing::ByKey => {
            (((FixedState::default().hash_one(key) >> 32) * lanes as u64) >> 32) as usize
        }
    }
}
