//! The calls of std's bounded channel that never wait, as weak as the other queues.

use std::sync::Arc;
pub(crate) use std::sync::mpsc::{TryRecvError, TrySendError};

use super::deque::Injector;
use crate::sync::settle;

pub(crate) struct SyncSender<T> {
    items: Arc<Injector<T>>,
    slots: usize,
}

pub(crate) struct Receiver<T>(Arc<Injector<T>>);

pub(crate) fn sync_channel<T>(slots: usize) -> (SyncSender<T>, Receiver<T>) {
    let items = Arc::new(Injector::new());
    let receiver = Receiver(Arc::clone(&items));
    (SyncSender { items, slots }, receiver)
}

impl<T> SyncSender<T> {
    /// Senders that race may overfill it, which no caller can tell from a larger ring.
    pub(crate) fn try_send(&self, item: T) -> Result<(), TrySendError<T>> {
        if self.items.len() >= self.slots {
            return Err(TrySendError::Full(item));
        }
        self.items.push(item);
        Ok(())
    }
}

impl<T> Receiver<T> {
    pub(crate) fn try_recv(&self) -> Result<T, TryRecvError> {
        settle(|| self.0.steal()).ok_or(TryRecvError::Empty)
    }
}
