//! Where a lane's items wait, for many senders and one reader.
//!
//! A small *ring* costs a sender least, but is allocated whole. What does not fit goes to the
//! *overflow*, which grows and shrinks. Once that holds an item, newer ones follow it there until it
//! is empty, and the reader empties the ring first; so no item overtakes an older one.

use crate::sync::ring::{Receiver, SyncSender, TrySendError, sync_channel};
use crate::sync::{Deque, Injector, OnceLock, real_or_model, settle};

/// All the rings of one dispatcher fit in this, whatever its limits.
const RING_BYTES: usize = 512 << 10;
const LARGEST_RING: usize = real_or_model(1024, 1);
/// Lanes too many or items too large for this get no ring.
const SMALLEST_SHARE: usize = 32;

pub(super) struct Fifo<T> {
    ring: Option<SyncSender<T>>,
    overflow: OnceLock<Box<Injector<T>>>,
}

pub(super) struct Reader<T> {
    ring: Option<Receiver<T>>,
    /// Taken from the overflow, and older than all that is left behind.
    batch: Option<Deque<T>>,
}

impl<T> Fifo<T> {
    /// The queue for one of this many lanes.
    pub(super) fn new(lanes: usize, capacity: usize) -> (Self, Reader<T>) {
        let share = RING_BYTES / lanes / size_of::<(usize, T)>();
        let slots = share.min(capacity).min(LARGEST_RING);
        let ends = (share >= SMALLEST_SHARE).then(|| sync_channel(slots));
        let (sender, receiver) = ends.unzip();
        let fifo = Self {
            ring: sender,
            overflow: OnceLock::new(),
        };
        let reader = Reader {
            ring: receiver,
            batch: None,
        };
        (fifo, reader)
    }

    #[inline]
    pub(super) fn push(&self, item: T) {
        let is_overflowing = self.overflow.get().is_some_and(|items| !items.is_empty());
        match &self.ring {
            Some(ring) if !is_overflowing => match ring.try_send(item) {
                Ok(()) => {}
                Err(TrySendError::Full(item) | TrySendError::Disconnected(item)) => {
                    self.spill(item);
                }
            },
            _ => self.spill(item),
        }
    }

    fn spill(&self, item: T) {
        let overflow = self.overflow.get_or_init(|| Box::new(Injector::new()));
        overflow.push(item);
    }

    #[inline]
    pub(super) fn pop(&self, reader: &mut Reader<T>) -> Option<T> {
        (reader.batch.as_ref().and_then(Deque::pop))
            .or_else(|| reader.pop_ring())
            .or_else(|| self.pop_overflow(reader))
    }

    fn pop_overflow(&self, reader: &mut Reader<T>) -> Option<T> {
        let overflow = self.overflow.get()?;
        // Asked first: whatever was put in the ring before these items is then in sight.
        let seen = overflow.len();
        reader.pop_ring().or_else(|| match seen {
            0 => None,
            1 => settle(|| overflow.steal()),
            _ => {
                let batch = reader.batch.get_or_insert_with(Deque::new_fifo);
                settle(|| overflow.steal_batch_with_limit_and_pop(batch, seen))
            }
        })
    }
}

impl<T> Reader<T> {
    #[inline]
    fn pop_ring(&self) -> Option<T> {
        self.ring.as_ref()?.try_recv().ok()
    }
}
