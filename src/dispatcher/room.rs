//! Waiting for room in a lane.
//!
//! Each lane has a line of blocked senders, and one more line waits for any lane. A turn counts an
//! item as taken, passes the TAKE fence and looks at both lines; a sender joins a line, passes the
//! WAIT fence and looks at the counts. So one sees the other, even if the consumer then blocks.

use super::hub::{Hub, Route};
use super::lane::Lane;
use super::{SendError, SendErrorKind};
use crate::sync::atomic::Ordering::SeqCst;
use crate::sync::atomic::fence;
use crate::sync::{Arc, Tick, WaitList, block_on, spin_until};

/// A spinning sender looks at no more lanes than this, however many there are.
const LANES_WATCHED: usize = 16;

impl<T: Send + 'static> Hub<T> {
    /// Accepts an item, waiting for room unless that could be waiting for itself.
    #[inline]
    pub(super) fn send(self: &Arc<Self>, route: Route, item: T) -> Result<(), SendError<T>> {
        match self.offer(route, item) {
            Err(refused) if refused.kind == SendErrorKind::Full && !self.is_consumer_thread() => {
                self.offer_blocking(route, refused.item)
            }
            settled => settled,
        }
    }

    #[cold]
    fn offer_blocking(self: &Arc<Self>, route: Route, item: T) -> Result<(), SendError<T>> {
        let mut item = Some(item);
        let mut outcome = Ok(());
        let mut try_to_settle = || {
            match self.offer(route, item.take().expect("offered after it settled")) {
                Err(refused) if refused.kind == SendErrorKind::Full => item = Some(refused.item),
                settled => outcome = settled,
            }
            item.is_none()
        };

        // Coming back for each free slot would keep the lane's counts bouncing between cores.
        let has_share = |lane: &Lane<T>| lane.room() > lane.capacity() / 4;
        let is_worth_trying = || self.lanes_on(route).take(LANES_WATCHED).any(has_share);
        if spin_until(is_worth_trying) && try_to_settle() {
            return outcome;
        }

        let waiters = self.waiters_on(route);
        let settled = waiters.until(|| {
            // WAIT: pairs with TAKE.
            fence(SeqCst);
            try_to_settle()
        });
        block_on(Tick::NEVER, settled);
        // A call that came after we had found room was meant for the next in line.
        if waiters.has_uncalled() {
            let rooms = self.lanes_on(route).map(Lane::room);
            waiters.call(rooms.fold(0, usize::saturating_add));
        }
        outcome
    }

    fn waiters_on(&self, route: Route) -> &WaitList {
        match route {
            Route::AnyLane => &self.room_waiters,
            Route::Lane(index) => &self.lanes[index].room_waiters,
        }
    }

    /// Call it after taking an item.
    #[inline]
    pub(super) fn announce_room(&self, lane: &Lane<T>) {
        // TAKE: pairs with WAIT.
        fence(SeqCst);
        for waiters in [&lane.room_waiters, &self.room_waiters] {
            if waiters.has_uncalled() {
                waiters.call(lane.room());
            }
        }
    }

    /// Call it after closing the gate. Each line's lock shows that to whoever joins it later.
    pub(super) fn call_every_sender(&self) {
        self.room_waiters.call_all();
        for lane in &self.lanes {
            lane.room_waiters.call_all();
        }
    }
}
