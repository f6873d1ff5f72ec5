//! Clearing away what inline joins leave in the queues.
//!
//! A husk holds no room and is dropped by whoever pops it. But a task that submits and joins in a
//! loop may keep its worker from popping for as long as it likes, so that worker tidies up itself.

use std::cell::Cell;
use std::iter::from_fn;

use super::Worker;
use crate::sync::real_or_model;
use crate::task::Job;

/// Husks that a worker may leave in a queue before it sweeps them out.
const HUSKS_TOLERATED: usize = real_or_model(1_024, 2);

#[derive(Default)]
pub(super) struct Husks {
    made: Cell<usize>,
    /// The live tasks that the last sweep passed.
    survivors: Cell<usize>,
}

impl Worker {
    /// Call it after claiming a task through its handle, which leaves a husk in some queue.
    pub(super) fn clear_husks(&self) {
        let spawned = &self.seat.spawned;
        // In plain recursion it is on top.
        match spawned.pop() {
            Some(job) if job.is_husk() => return,
            Some(job) => spawned.push(job),
            None => {}
        }
        let Husks { made, survivors } = &self.husks;
        made.set(made.get() + 1);
        // Sweeping costs a step per survivor, so that many husks must pay for it.
        if made.get() >= HUSKS_TOLERATED + survivors.get() {
            made.set(0);
            survivors.set(self.sweep());
        }
    }

    /// Drops the husks that only this worker would reach, and returns how many tasks it passed.
    fn sweep(&self) -> usize {
        let Self {
            seat, scheduler, ..
        } = self;
        let is_live = |job: &Job| !job.is_husk();
        let spawned: Vec<Job> = from_fn(|| seat.spawned.pop()).filter(is_live).collect();
        spawned
            .into_iter()
            .rev()
            .for_each(|job| seat.spawned.push(job));

        // A lone worker keeps the order of the ordered lane by moving it behind its batch.
        if scheduler.settings.max() == 1 && scheduler.queues.are_shards_idle() {
            let older = from_fn(|| seat.batch.pop());
            let newer =
                from_fn(|| scheduler.queues.pop_ordered()).take(scheduler.queues.ordered_len());
            let waiting: Vec<Job> = older.chain(newer).filter(is_live).collect();
            waiting.into_iter().for_each(|job| seat.batch.push(job));
        }
        seat.spawned.len() + seat.batch.len()
    }
}
