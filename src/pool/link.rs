//! How handles share a pool.

use std::cell::Cell;
use std::ops::Deref;

use super::RejectionPolicy;
use super::context::Contexts;
use crate::scheduler::{Scheduler, Worker};
use crate::sync::{Arc, CachePadded, Weak, const_thread_local};

/// Workers hold only the scheduler, so this drops with the last handle.
pub(super) struct Shared {
    pub(super) scheduler: Arc<Scheduler>,
    pub(super) policy: RejectionPolicy,
    pub(super) contexts: Contexts,
    /// Tasks need no context and no time of submission.
    pub(super) is_plain: bool,
}

impl Drop for Shared {
    fn drop(&mut self) {
        self.scheduler.drain();
    }
}

/// Padded, so that counting references does not disturb those who follow it.
type Hop = CachePadded<Arc<Shared>>;

/// An `Arc<Shared>` with a reference count for each worker.
///
/// Tasks that submit tasks clone a handle for each. With one count for all, its cache line would
/// cost more than the rest of the task.
pub(super) struct Link(Arc<Hop>);

const_thread_local! {
    static OWN_HOP: Cell<Weak<Hop>> = Cell::new(Weak::new());
}

impl Link {
    pub(super) fn new(shared: Shared) -> Self {
        Self(Arc::new(Hop::new(Arc::new(shared))))
    }

    fn own_hop(&self, cached: &Cell<Weak<Hop>>) -> Arc<Hop> {
        let last = cached.take();
        if last.as_ptr() == Arc::as_ptr(&self.0) {
            cached.set(last);
            return Arc::clone(&self.0);
        }
        let hop = last.upgrade().filter(|hop| Arc::ptr_eq(hop, &self.0));
        let hop = hop.unwrap_or_else(|| Arc::new(Hop::clone(&self.0)));
        cached.set(Arc::downgrade(&hop));
        hop
    }
}

impl Clone for Link {
    fn clone(&self) -> Self {
        Self(Worker::current(&self.scheduler, |worker| match worker {
            Some(_) => OWN_HOP.with(|cached| self.own_hop(cached)),
            None => Arc::clone(&self.0),
        }))
    }
}

impl Deref for Link {
    type Target = Shared;

    #[inline]
    fn deref(&self) -> &Shared {
        &self.0
    }
}
