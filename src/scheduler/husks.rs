//! Clearing away what inline joins leave in the queues.
//!
//! A husk holds no room and is dropped by whoever pops it. But a task that submits and joins in a
//! loop may keep every worker from popping for as long as it likes, so it tidies up itself.

use std::iter::from_fn;

use super::lane::Lane;
use super::{Scheduler, Worker};
use crate::sync::{Deque, real_or_model};
use crate::task::Job;

/// Husks that a thread may leave before it looks whether they are piling up.
const HUSKS_TOLERATED: u64 = real_or_model(256, 2) as u64;

impl Scheduler {
    /// Call it after claiming a task through its handle.
    pub(super) fn clear_husks(&self, worker: Option<&Worker>) {
        let spawned = worker.map(|worker| &worker.seat.spawned);
        // In plain recursion the husk is on top.
        if spawned.is_some_and(pop_husk) {
            return;
        }
        let made = match worker {
            Some(worker) => worker.husks_made.add(1, false),
            None => self.rare.husks_made.add(1, true),
        };
        if made % HUSKS_TOLERATED != 0 {
            return;
        }
        let held = self.queues.len() + spawned.map_or(0, Deque::len);
        // A sweep costs a step per task, so the husks must be many enough to pay for it.
        if held as u64 >= 2 * self.census().waiting() + HUSKS_TOLERATED / 2 {
            self.queues.lanes().for_each(Lane::sweep);
            spawned.into_iter().for_each(sweep);
        }
    }
}

fn pop_husk(spawned: &Deque<Job>) -> bool {
    match spawned.pop() {
        Some(job) if job.is_husk() => return true,
        Some(job) => spawned.push(job),
        None => {}
    }
    false
}

fn sweep(spawned: &Deque<Job>) {
    let live: Vec<Job> = from_fn(|| spawned.pop())
        .filter(|job| !job.is_husk())
        .collect();
    live.into_iter().rev().for_each(|job| spawned.push(job));
}
