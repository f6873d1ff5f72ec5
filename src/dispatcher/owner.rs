//! The one owner of a dispatcher's threads and consumers.

use std::fmt;
use std::ops::Deref;

use super::gate::Refuse;
use super::{DispatcherBuilder, DispatcherHandle};
use crate::sync::Tick;

/// One intake that feeds many bounded lanes, each with a consumer of its own. It derefs to
/// [`DispatcherHandle`], which has the calls for sending and monitoring.
///
/// A lane handles one item at a time, in arrival order, so its consumer can keep state without a
/// lock. Lanes share the threads of a pool and may far outnumber them: a busy lane lets the others
/// have turns, and a blocked one holds only its own thread. A panic costs only its own item, and the
/// same consumer gets the next.
///
/// ```
/// use std::collections::HashMap;
///
/// let orders = millpond::Dispatcher::builder().lanes(4).build(|_lane| {
///     let mut totals = HashMap::new();
///     move |(user, cents): (&str, u64)| *totals.entry(user).or_insert(0) += cents
/// })?;
///
/// for (user, cents) in [("north", 250), ("south", 990), ("north", 120)] {
///     orders.send_to(orders.lane_for(user), (user, cents))?;
/// }
/// # Ok::<(), Box<dyn std::error::Error>>(())
/// ```
///
/// # Dropping
///
/// Dropping the dispatcher refuses outside sends, still accepts those from its own consumers, and
/// waits until every accepted item is handled, every consumer dropped and every thread joined.
/// Meanwhile [`is_shut_down`](DispatcherHandle::is_shut_down) is true, for consumers that would
/// send on for ever. On a consumer's own thread, drop does not wait, and the rest still happens.
#[must_use = "dropping a dispatcher waits for its items and closes it"]
pub struct Dispatcher<T: Send + 'static> {
    pub(super) handle: DispatcherHandle<T>,
}

impl<T: Send + 'static> Dispatcher<T> {
    /// Starts from the default settings.
    pub fn builder() -> DispatcherBuilder<T> {
        DispatcherBuilder::default()
    }

    /// A handle that can be cloned and moved into consumers and other threads.
    pub fn handle(&self) -> DispatcherHandle<T> {
        self.handle.clone()
    }
}

impl<T: Send + 'static> Deref for Dispatcher<T> {
    type Target = DispatcherHandle<T>;

    #[inline]
    fn deref(&self) -> &DispatcherHandle<T> {
        &self.handle
    }
}

impl<T: Send + 'static> Drop for Dispatcher<T> {
    fn drop(&mut self) {
        let hub = &self.handle.hub;
        hub.close(Refuse::Outsiders);
        if !hub.is_consumer_thread() {
            hub.pool.scheduler().wait_terminated(Tick::NEVER);
        }
    }
}

impl<T: Send + 'static> fmt::Debug for Dispatcher<T> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_tuple("Dispatcher").field(&self.handle).finish()
    }
}
