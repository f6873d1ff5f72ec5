//! Sending to, watching and closing a dispatcher.

use std::fmt;
use std::hash::Hash;

use super::gate::Refuse;
use super::hub::{Hub, Route};
use super::lane::Lane;
use super::{LaneStats, SendError, key};
use crate::sync::Arc;

/// A shared reference to a [`Dispatcher`](crate::Dispatcher). It does not keep the dispatcher open.
pub struct DispatcherHandle<T> {
    pub(super) hub: Arc<Hub<T>>,
}

impl<T: Send + 'static> DispatcherHandle<T> {
    /// Sends to the next lane in turn, passing over full ones. If all are full, it waits for room
    /// in any.
    ///
    /// ```
    /// let lines = millpond::Dispatcher::builder()
    ///     .build(|lane| move |line: String| println!("lane {lane}: {line}"))?;
    /// lines.send("hello".to_owned())?;
    /// # Ok::<(), Box<dyn std::error::Error>>(())
    /// ```
    ///
    /// # Errors
    ///
    /// If the dispatcher is shut down, before or during the wait. Its own consumers never wait, as
    /// that could deadlock: they get [`Full`](crate::SendErrorKind::Full). The error holds the item.
    #[inline]
    pub fn send(&self, item: T) -> Result<(), SendError<T>> {
        self.hub.send(Route::AnyLane, item)
    }

    /// As [`send`](Self::send), but it never waits for room.
    ///
    /// # Errors
    ///
    /// If every lane is full, or the dispatcher is shut down. The error holds the item.
    #[inline]
    pub fn try_send(&self, item: T) -> Result<(), SendError<T>> {
        self.hub.offer(Route::AnyLane, item)
    }

    /// Sends to this lane, and waits for room if it is full.
    ///
    /// ```
    /// let events = millpond::Dispatcher::builder()
    ///     .build(|_lane| |(user, event): (u64, &str)| println!("{user}: {event}"))?;
    /// for event in ["signed in", "paid", "signed out"] {
    ///     events.send_to(events.lane_for(&7), (7, event))?; // handled in this order
    /// }
    /// # Ok::<(), Box<dyn std::error::Error>>(())
    /// ```
    ///
    /// # Errors
    ///
    /// As [`send`](Self::send).
    ///
    /// # Panics
    ///
    /// If `lane` is not below [`lanes`](Self::lanes).
    #[inline]
    #[track_caller]
    pub fn send_to(&self, lane: usize, item: T) -> Result<(), SendError<T>> {
        self.hub.send(self.route_to(lane), item)
    }

    /// As [`send_to`](Self::send_to), but it never waits for room.
    ///
    /// # Errors
    ///
    /// If the lane is full, or the dispatcher is shut down. The error holds the item.
    ///
    /// # Panics
    ///
    /// If `lane` is not below [`lanes`](Self::lanes).
    #[inline]
    #[track_caller]
    pub fn try_send_to(&self, lane: usize, item: T) -> Result<(), SendError<T>> {
        self.hub.offer(self.route_to(lane), item)
    }

    #[inline]
    #[track_caller]
    fn route_to(&self, lane: usize) -> Route {
        assert!(
            lane < self.lanes(),
            "lane {lane} is out of range: dispatcher {:?} has {} lanes",
            self.name(),
            self.lanes(),
        );
        Route::Lane(lane)
    }

    /// The lane for a key. Equal keys get the same lane, and so stay in order.
    ///
    /// Dispatchers with the same number of lanes agree, but another build of the program may not:
    /// do not store the answer.
    #[inline]
    pub fn lane_for<K: Hash + ?Sized>(&self, key: &K) -> usize {
        key::lane_of(key, self.lanes())
    }

    /// Each lane's numbers, by index. It takes no lock.
    pub fn stats(&self) -> Vec<LaneStats> {
        self.hub.lanes.iter().map(Lane::stats).collect()
    }

    /// Refuses every later send, a consumer's too, and wakes blocked senders with their items.
    ///
    /// Accepted items are still handled; then the consumers are dropped and the threads end. This
    /// call waits for none of that, but dropping the [`Dispatcher`](crate::Dispatcher) does.
    pub fn shutdown(&self) {
        self.hub.close(Refuse::Everyone);
    }
}

impl<T> DispatcherHandle<T> {
    /// The [name](crate::DispatcherBuilder::name) it was built with.
    pub fn name(&self) -> &str {
        self.hub.pool.name()
    }

    /// How many lanes there are.
    #[inline]
    pub fn lanes(&self) -> usize {
        self.hub.lanes.len()
    }

    /// Whether the dispatcher has been shut down or its drop has begun.
    pub fn is_shut_down(&self) -> bool {
        self.hub.is_closed()
    }
}

impl<T> Clone for DispatcherHandle<T> {
    fn clone(&self) -> Self {
        let hub = Arc::clone(&self.hub);
        Self { hub }
    }
}

impl<T> fmt::Debug for DispatcherHandle<T> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("DispatcherHandle")
            .field("name", &self.name())
            .field("lanes", &self.lanes())
            .field("is_shut_down", &self.is_shut_down())
            .finish_non_exhaustive()
    }
}
