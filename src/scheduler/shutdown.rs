//! Closing a pool, and telling those who wait how far it has come.

use std::cell::Cell;

use super::Scheduler;
use super::ctl::Phase;
use super::run::take;
use crate::config::RunState;
use crate::sync::atomic::Ordering::SeqCst;
use crate::sync::atomic::fence;
use crate::sync::{Tick, block_on, const_thread_local, scoped_thread_local, spin_until, thread};
use crate::task::Job;

const_thread_local! {
    /// The pool that will join this thread. It stays set while the thread's locals are destroyed.
    static OWNER: Cell<u64> = Cell::new(0);
}
scoped_thread_local! {
    /// The pools that cannot terminate until this thread returns from their user code.
    static HOLDING_UP: u64;
}

impl Scheduler {
    /// Call it after taking a task.
    #[inline]
    pub(super) fn announce_room(&self) {
        // PROGRESS: pairs with CENSUS.
        fence(SeqCst);
        if self.room_waiters.has_uncalled() {
            self.offer_room();
        }
    }

    /// Call it after anything that may have left the pool idle or without threads.
    pub(super) fn announce_rest(&self) {
        self.announce_room();
        let is_closed = self.ctl.load().phase() != Phase::Running;
        if (is_closed || self.idle_waiters.has_uncalled()) && self.census().is_idle() {
            self.idle_waiters.call_all();
            if is_closed {
                self.try_terminate();
            }
        }
    }

    /// Call it when the pool was seen closed, and then idle.
    fn try_terminate(&self) {
        if self.ctl.advance(Phase::Shutdown) {
            self.rouse_everyone();
        }
        // In this order: a closed pool with no worker gains none, but for one that is still present.
        let are_gone = self.ctl.load().workers() == 0 && self.roster.is_empty();
        // A worker's own hooks may have submitted since we saw it idle.
        // No model fails without this: it takes a drop, a start hook that submits, a
        // `shutdown_now` and this thread, all paused at once.
        let is_over = are_gone && self.census().is_idle();
        if is_over && self.ctl.advance(Phase::Tidying) {
            self.holding_up(|| self.plan.hooks.fire_terminated());
            self.ctl.advance(Phase::Terminated);
            self.end_waiters.call_all();
        }
    }

    fn holding_up<R>(&self, user_code: impl FnOnce() -> R) -> R {
        HOLDING_UP.lend(Some(&self.id), user_code)
    }

    fn rouse_everyone(&self) {
        self.unpark_all();
        self.room_waiters.call_all();
    }

    fn close(&self, phase: Phase) {
        if self.ctl.advance(phase) {
            self.rouse_everyone();
        }
        self.announce_rest();
    }

    /// Refuses outside submissions, and shuts down once no task is left.
    pub(crate) fn drain(&self) {
        self.close(Phase::Draining);
    }

    pub(crate) fn shutdown(&self) {
        self.close(Phase::Shutdown);
    }

    pub(crate) fn shutdown_now(&self) -> Vec<Job> {
        self.ctl.advance(Phase::Stop);
        let held_up = self
            .slots
            .iter()
            .filter_map(|slot| slot.held_up.lock().take());
        let mut taken: Vec<_> = held_up.map(|mut job| (job.claim(), job)).collect();
        while self.census().waiting() > 0 {
            let before = taken.len();
            taken.extend(
                self.pop_all()
                    .filter_map(|mut job| Some((take(&mut job, &self.outside)?, job))),
            );
            if taken.len() == before {
                // A task is on its way in or out.
                thread::yield_now();
            }
        }
        // Wakers are user code, so they run only now that no other drain waits for our counts.
        let returned = self.holding_up(|| {
            self.rouse_everyone();
            taken
                .into_iter()
                .filter_map(|(claim, job)| self.give_back(claim, job))
                .collect()
        });
        self.announce_rest();
        returned
    }

    pub(crate) fn state(&self) -> RunState {
        self.ctl.load().run_state()
    }

    pub(crate) fn adopt_this_thread(&self) {
        OWNER.with(|owner| owner.set(self.id));
    }

    /// Whether waiting for the pool on this thread would be waiting for itself.
    pub(crate) fn is_own_thread(&self) -> bool {
        OWNER.with(Cell::get) == self.id || HOLDING_UP.any(|&id| id == self.id)
    }

    pub(crate) fn wait_idle(&self) {
        let is_idle = || self.census().is_idle();
        if !spin_until(is_idle) {
            block_on(Tick::NEVER, self.idle_waiters.until(is_idle));
        }
    }

    pub(crate) async fn terminated(&self) {
        let is_over = || self.state() == RunState::Terminated;
        self.end_waiters.until(is_over).await;
    }

    pub(crate) fn wait_terminated(&self, deadline: Tick) -> bool {
        block_on(deadline, self.terminated()).is_some() && self.join_threads(deadline)
    }
}
