//! The thread behind `report_every`. It is no worker, so a saturated pool still reports.

use std::time::Duration;

use crate::config::ConfigError;
use crate::observe::Stats;
use crate::scheduler::Scheduler;
use crate::sync::{Arc, Tick, block_on, contain, thread};

pub(super) struct Reporter {
    pub(super) period: Duration,
    pub(super) report: Box<dyn FnMut(&Stats) + Send>,
}

impl Reporter {
    pub(super) fn check(&self) -> Result<(), ConfigError> {
        if self.period.is_zero() {
            let rule = "the period must be above zero";
            return Err(ConfigError::new("report_every", self.period, rule));
        }
        Ok(())
    }

    pub(super) fn start(self, scheduler: &Arc<Scheduler>) -> Result<(), ConfigError> {
        let period = self.period;
        let watched = Arc::clone(scheduler);
        let builder = thread::Builder::new().name(format!("{}-report", scheduler.name()));
        let thread = builder.spawn(move || self.run(&watched)).map_err(|error| {
            ConfigError::new(
                "report_every",
                period,
                format!("its thread could not start: {error}"),
            )
        })?;
        scheduler.join_later(thread);
        Ok(())
    }

    fn run(mut self, scheduler: &Scheduler) {
        scheduler.adopt_this_thread();
        let mut due = Tick::now().plus(self.period);
        loop {
            let is_last = block_on(due, scheduler.terminated()).is_some();
            contain(|| (self.report)(&scheduler.stats()));
            if is_last {
                return;
            }
            // A steady beat, but with no burst to make up for a slow callback.
            due = due.plus(self.period);
            if due.has_passed() {
                due = Tick::now().plus(self.period);
            }
        }
    }
}
