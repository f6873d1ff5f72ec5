//! A line of blocked threads and pending futures, in arrival order.
//!
//! Only waiters and those who wake them take its lock, and no waker is cloned, woken or dropped
//! under it.

use std::collections::BTreeMap;
use std::future::poll_fn;
use std::task::{Poll, Waker};

use super::atomic::AtomicUsize;
use super::atomic::Ordering::Relaxed;
use super::{Mutex, contain};

#[derive(Default)]
pub(crate) struct WaitList {
    line: Mutex<Line>,
    /// Everyone who holds a place, called or not. Written under the lock.
    present: AtomicUsize,
    /// Those not yet called. Written under the lock.
    uncalled: AtomicUsize,
}

#[derive(Default)]
struct Line {
    next_ticket: u64,
    uncalled: BTreeMap<u64, Waker>,
}

impl WaitList {
    #[inline]
    pub(crate) fn len(&self) -> usize {
        self.present.load(Relaxed)
    }

    /// Takes no lock, so to trust a `false` the caller and the waiter each need a fence.
    #[inline]
    pub(crate) fn has_uncalled(&self) -> bool {
        self.uncalled.load(Relaxed) > 0
    }

    /// Calls waiters from the front until `wanted` of those present have been called.
    pub(crate) fn call(&self, wanted: usize) {
        let wakers: Vec<Waker> = self.edit(|line| {
            let called = self.len() - line.uncalled.len();
            std::iter::from_fn(|| line.uncalled.pop_first())
                .map(|(_, waker)| waker)
                .take(wanted.saturating_sub(called))
                .collect()
        });
        for waker in wakers {
            contain(|| waker.wake());
        }
    }

    pub(crate) fn call_all(&self) {
        self.call(usize::MAX);
    }

    /// A place that joins the line when it first registers.
    pub(crate) fn place(&self) -> Place<'_> {
        let ticket = None;
        Place { list: self, ticket }
    }

    /// Waits for a condition that is checked after joining the line, so that no call is missed.
    pub(crate) async fn until(&self, mut done: impl FnMut() -> bool) {
        let mut place = self.place();
        poll_fn(|context| {
            place.register(context.waker());
            if done() {
                Poll::Ready(())
            } else {
                Poll::Pending
            }
        })
        .await;
    }

    fn edit<R>(&self, change: impl FnOnce(&mut Line) -> R) -> R {
        let mut line = self.line.lock();
        let result = change(&mut line);
        self.uncalled.store(line.uncalled.len(), Relaxed);
        result
    }
}

/// One waiter's position, kept across calls and given up on drop.
pub(crate) struct Place<'a> {
    list: &'a WaitList,
    ticket: Option<u64>,
}

impl Place<'_> {
    pub(crate) fn has_joined(&self) -> bool {
        self.ticket.is_some()
    }

    /// Whether it has been called since it last registered.
    pub(crate) fn is_called(&self) -> bool {
        self.ticket
            .is_some_and(|ticket| !self.list.line.lock().uncalled.contains_key(&ticket))
    }

    /// Waits to be called, in its first position if it had one.
    pub(crate) fn register(&mut self, waker: &Waker) {
        let waker = waker.clone();
        let _replaced = self.list.edit(|line| {
            let ticket = *self.ticket.get_or_insert_with(|| {
                self.list.present.store(self.list.len() + 1, Relaxed);
                line.next_ticket += 1;
                line.next_ticket
            });
            line.uncalled.insert(ticket, waker)
        });
    }

    pub(crate) fn leave(&mut self) {
        if let Some(ticket) = self.ticket.take() {
            let _unused = self.list.edit(|line| {
                self.list.present.store(self.list.len() - 1, Relaxed);
                line.uncalled.remove(&ticket)
            });
        }
    }
}

impl Drop for Place<'_> {
    fn drop(&mut self) {
        self.leave();
    }
}
