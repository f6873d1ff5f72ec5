//! The worker set: an append-only table that anyone can read without a lock.
//!
//! A slot outlives its thread and serves the next one, so its counts and any tasks left in its
//! deques are never lost, and the table is only as long as the most threads there have been.

use super::capacity::Door;
use crate::observe::{Counter, Tally, Timing};
use crate::sync::atomic::Ordering::{Acquire, Relaxed, Release};
use crate::sync::atomic::{AtomicBool, AtomicUsize};
use crate::sync::{Arc, CachePadded, Deque, Mutex, OnceLock, Parker, Stealer};
use crate::task::Job;

/// What other threads may see of a worker.
pub(super) struct Slot {
    pub(super) spawned: Stealer<Job>,
    pub(super) batch: Stealer<Job>,
    pub(super) timing: Option<Timing>,
    pub(super) is_asleep: AtomicBool,
    pub(super) parker: Parker,
    /// The first task, while its thread runs the user's start-up code, which may take any time.
    pub(super) held_up: Mutex<Option<Job>>,
    /// Moves while the worker keeps coming back for tasks.
    pub(super) heartbeat: CachePadded<Counter>,
    pub(super) door: CachePadded<Door>,
    pub(super) tally: CachePadded<Tally>,
}

/// What only the slot's current thread may use.
pub(super) struct Seat {
    pub(super) index: usize,
    pub(super) slot: Arc<Slot>,
    /// Tasks that this worker submitted. Newest first keeps a tree of tasks small and warm.
    pub(super) spawned: Deque<Job>,
    /// Tasks that it took in bulk, oldest first.
    pub(super) batch: Deque<Job>,
    /// Tasks of the ordered lane that it has read ahead. Only the first seat does.
    pub(super) lead: Deque<Job>,
}

type Segment = Box<[OnceLock<Arc<Slot>>]>;

/// Segment `n` holds `1 << n` slots. Together they hold far more than a pool has threads.
#[derive(Default)]
pub(super) struct Slots {
    segments: [OnceLock<Segment>; 20],
    len: AtomicUsize,
}

impl Slots {
    #[inline]
    pub(super) fn len(&self) -> usize {
        // Acquire: pairs with `append`.
        self.len.load(Acquire)
    }

    fn locate(index: usize) -> (usize, usize) {
        let segment = (index + 1).ilog2();
        (segment as usize, index + 1 - (1 << segment))
    }

    /// `index` must be below a `len` that this thread has seen.
    #[inline]
    pub(super) fn get(&self, index: usize) -> &Slot {
        let (segment, offset) = Self::locate(index);
        let slot = self.segments[segment]
            .get()
            .and_then(|slots| slots[offset].get());
        slot.expect("slots below the length are filled")
    }

    #[inline]
    pub(super) fn iter(&self) -> impl Iterator<Item = &Slot> + Clone {
        (0..self.len()).map(|index| self.get(index))
    }

    /// Only the holder of the roster's lock may call this.
    pub(super) fn append(&self, is_timed: bool) -> Seat {
        let (spawned, batch) = (Deque::new_lifo(), Deque::new_fifo());
        let slot = Arc::new(Slot {
            spawned: spawned.stealer(),
            batch: batch.stealer(),
            timing: is_timed.then(Timing::default),
            is_asleep: AtomicBool::new(false),
            parker: Parker::default(),
            held_up: Mutex::default(),
            heartbeat: CachePadded::default(),
            door: CachePadded::default(),
            tally: CachePadded::new(Tally::new(false)),
        });
        let index = self.len.load(Relaxed);
        let (segment, offset) = Self::locate(index);
        let empty_segment = || (0..1 << segment).map(|_| OnceLock::new()).collect();
        self.segments[segment].get_or_init(empty_segment)[offset].get_or_init(|| Arc::clone(&slot));
        // Release: pairs with `len`.
        self.len.store(index + 1, Release);
        Seat {
            index,
            slot,
            spawned,
            batch,
            lead: Deque::new_fifo(),
        }
    }
}
