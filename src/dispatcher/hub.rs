//! What senders and turns share: accepting an item, and closing.

use std::iter::successors;

use super::gate::{Gate, Refuse};
use super::lane::Lane;
use super::rota::Rota;
use super::{SendError, SendErrorKind};
use crate::pool::PoolHandle;
use crate::sync::atomic::AtomicUsize;
use crate::sync::atomic::Ordering::Relaxed;
use crate::sync::{Arc, CachePadded, WaitList};

/// Where an item may go.
#[derive(Clone, Copy)]
pub(super) enum Route {
    AnyLane,
    Lane(usize),
}

pub(super) struct Hub<T> {
    pub(super) pool: PoolHandle,
    pub(super) lanes: Box<[Lane<T>]>,
    /// Senders who wait for room in any lane.
    pub(super) room_waiters: WaitList,
    pub(super) rota: Rota,
    gate: CachePadded<Gate>,
    /// The round robin's next lane. Senders that race may start from the same one, which costs less
    /// than taking turns at this word.
    cursor: CachePadded<AtomicUsize>,
}

impl<T> Hub<T> {
    pub(super) fn is_closed(&self) -> bool {
        !self.gate.admits(|| false)
    }

    pub(super) fn is_consumer_thread(&self) -> bool {
        self.pool.scheduler().is_own_thread()
    }
}

impl<T: Send + 'static> Hub<T> {
    /// The pool must have an unbounded queue, and a thread that never retires.
    pub(super) fn new(pool: PoolHandle, lanes: Box<[Lane<T>]>) -> Arc<Self> {
        Arc::new(Self {
            rota: Rota::new(pool.scheduler().max_threads()),
            pool,
            lanes,
            room_waiters: WaitList::default(),
            gate: CachePadded::new(Gate::open()),
            cursor: CachePadded::default(),
        })
    }

    /// Accepts an item or gives it back, without waiting for room.
    #[inline]
    pub(super) fn offer(self: &Arc<Self>, route: Route, item: T) -> Result<(), SendError<T>> {
        let admitted = match route {
            _ if !self.gate.admits(|| self.is_consumer_thread()) => Err(SendErrorKind::ShutDown),
            Route::AnyLane => self.admit_anywhere(),
            Route::Lane(index) => self.admit(index),
        };
        match admitted {
            Ok(Admission { index, woke_lane }) => {
                self.lanes[index].push(item);
                if woke_lane {
                    self.get_help(self.rota.join(index));
                }
                Ok(())
            }
            Err(kind) => Err(SendError { kind, item }),
        }
    }

    #[inline]
    fn admit_anywhere(self: &Arc<Self>) -> Result<Admission, SendErrorKind> {
        let first = self.cursor.load(Relaxed);
        let mut index = first;
        loop {
            let next = self.lane_after(index);
            match self.admit(index) {
                Err(SendErrorKind::Full) if next != first => index = next,
                settled => {
                    self.cursor.store(next, Relaxed);
                    return settled;
                }
            }
        }
    }

    #[inline]
    fn lane_after(&self, index: usize) -> usize {
        if index + 1 < self.lanes.len() {
            index + 1
        } else {
            0
        }
    }

    /// The lanes that an item on this route would be offered to, in that order.
    pub(super) fn lanes_on(&self, route: Route) -> impl Iterator<Item = &Lane<T>> {
        let (first, count) = match route {
            Route::AnyLane => (self.cursor.load(Relaxed), self.lanes.len()),
            Route::Lane(index) => (index, 1),
        };
        let indices = successors(Some(first), |&index| Some(self.lane_after(index)));
        indices.take(count).map(|index| &self.lanes[index])
    }

    #[inline]
    fn admit(self: &Arc<Self>, index: usize) -> Result<Admission, SendErrorKind> {
        let lane = &self.lanes[index];
        loop {
            let vacancy = lane.vacancy().ok_or(SendErrorKind::Full)?;
            let woke_lane = vacancy.wakes_lane();
            if woke_lane && !self.gate.take_pass(|| self.is_consumer_thread()) {
                return Err(SendErrorKind::ShutDown);
            }
            if lane.claim(vacancy) {
                return Ok(Admission { index, woke_lane });
            }
            if woke_lane {
                self.return_pass();
            }
        }
    }

    pub(super) fn run_on_pool(&self, task: impl FnOnce() + Send + 'static) {
        // The pool is unbounded and keeps a thread. So it refuses only a spare that is called so
        // late that the dispatcher has ended without it.
        let _ = self.pool.try_execute_behind(task);
    }

    /// Whoever returns the last one ends the dispatcher.
    pub(super) fn return_pass(self: &Arc<Self>) {
        if self.gate.return_pass() {
            // Not left to the hub's own drop: consumers may hold handles to it.
            let hub = Arc::clone(self);
            self.run_on_pool(move || hub.lanes.iter().for_each(Lane::drop_consumer));
            self.pool.shutdown();
        }
    }

    pub(super) fn close(self: &Arc<Self>, refuse: Refuse) {
        if self.gate.close(refuse) {
            self.call_every_sender();
            self.return_pass();
        }
    }
}

/// Room that has been claimed. The lane's turn waits until the item is pushed.
struct Admission {
    index: usize,
    /// The sender holds a pass, and owes the lane a turn.
    woke_lane: bool,
}
