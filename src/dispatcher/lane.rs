//! One lane: its items, its counts and its consumer.
//!
//! An item is counted as admitted before it is pushed, and as taken after it is popped. The counts,
//! not the queue, say whether the lane is full and whether it may rest.

use super::fifo::{Fifo, Reader};
use super::timing::Spacing;
use crate::observe::Counter;
use crate::sync::atomic::AtomicU64;
use crate::sync::atomic::Ordering::{Acquire, Relaxed, Release};
use crate::sync::{AtomicCell, CachePadded, WaitList, contain};

const AWAKE: u64 = 1;
const ONE_ITEM: u64 = 1 << 1;

/// One lane's numbers. Under load, each field is read at its own moment.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
#[cfg_attr(feature = "serde", derive(serde::Serialize))]
#[non_exhaustive]
pub struct LaneStats {
    /// Items accepted and not yet given to the consumer.
    pub depth: usize,
    /// Items from which the consumer has returned.
    pub handled: u64,
    /// Items on which the consumer panicked. They do not count as handled.
    pub panicked: u64,
}

pub(super) type Consumer<T> = Box<dyn FnMut(T) + Send>;

/// What passes from each of a lane's turns to the next.
pub(super) struct Desk<T> {
    consumer: Consumer<T>,
    reader: Reader<T>,
    pub(super) spacing: Spacing,
}

pub(super) struct Lane<T> {
    capacity: u64,
    items: Fifo<T>,
    pub(super) room_waiters: WaitList,
    intake: CachePadded<Intake>,
    outlet: CachePadded<Outlet<T>>,
}

/// What senders write.
#[derive(Default)]
struct Intake {
    /// Items ever admitted, above the `AWAKE` bit.
    word: AtomicU64,
    /// A past value of `taken`, which spares senders the consumer's cache line.
    known_taken: AtomicU64,
}

/// What the lane's turn writes.
struct Outlet<T> {
    taken: Counter,
    handled: Counter,
    panicked: Counter,
    /// Empty during a turn, and once the dispatcher has ended.
    desk: AtomicCell<Option<Box<Desk<T>>>>,
}

/// Room for one item, as a sender saw it.
#[derive(Clone, Copy)]
pub(super) struct Vacancy(u64);

impl Vacancy {
    /// Whether filling it wakes the lane.
    #[inline]
    pub(super) fn wakes_lane(self) -> bool {
        self.0 & AWAKE == 0
    }
}

impl<T> Lane<T> {
    /// One of this many lanes.
    pub(super) fn new(lanes: usize, capacity: usize, consumer: Consumer<T>) -> Self {
        let (items, reader) = Fifo::new(lanes, capacity);
        Self {
            capacity: capacity as u64,
            items,
            room_waiters: WaitList::default(),
            intake: CachePadded::default(),
            outlet: CachePadded::new(Outlet {
                taken: Counter::default(),
                handled: Counter::default(),
                panicked: Counter::default(),
                desk: AtomicCell::new(Some(Box::new(Desk {
                    consumer,
                    reader,
                    spacing: Spacing::default(),
                }))),
            }),
        }
    }

    #[inline]
    pub(super) fn vacancy(&self) -> Option<Vacancy> {
        let word = self.intake.word.load(Relaxed);
        let has_room = |taken| (word / ONE_ITEM).saturating_sub(taken) < self.capacity;
        if !has_room(self.intake.known_taken.load(Relaxed)) {
            let taken = self.outlet.taken.get();
            if !has_room(taken) {
                return None;
            }
            self.intake.known_taken.store(taken, Relaxed);
        }
        Some(Vacancy(word))
    }

    /// Admits one item, unless the lane has changed since. The caller must then push it.
    #[inline]
    #[must_use]
    pub(super) fn claim(&self, Vacancy(seen): Vacancy) -> bool {
        let claimed = (seen + ONE_ITEM) | AWAKE;
        // Acquire: pairs with `try_rest`, so that the next turn finds the desk put back.
        let word = &self.intake.word;
        word.compare_exchange(seen, claimed, Acquire, Relaxed)
            .is_ok()
    }

    #[inline]
    pub(super) fn push(&self, item: T) {
        self.items.push(item);
    }

    /// May find nothing while an admitted item is on its way in.
    #[inline]
    pub(super) fn take(&self, desk: &mut Desk<T>) -> Option<T> {
        let item = self.items.pop(&mut desk.reader)?;
        self.outlet.taken.add(1, false);
        Some(item)
    }

    #[inline]
    pub(super) fn handle(&self, desk: &mut Desk<T>, item: T) {
        let count = match contain(|| (desk.consumer)(item)) {
            Some(()) => &self.outlet.handled,
            None => &self.outlet.panicked,
        };
        count.add(1, false);
    }

    /// Lends the desk to the lane's one turn.
    pub(super) fn at_desk<R>(&self, work: impl FnOnce(&mut Desk<T>) -> R) -> R {
        let desk = self.outlet.desk.take();
        let mut desk = desk.expect("a lane has one turn at a time");
        let result = work(&mut desk);
        self.outlet.desk.store(Some(desk));
        result
    }

    pub(super) fn drop_consumer(&self) {
        contain(|| drop(self.outlet.desk.take()));
    }

    /// Puts the lane to rest if every admitted item has been taken.
    #[must_use]
    pub(super) fn try_rest(&self) -> bool {
        let at_rest = self.outlet.taken.get() * ONE_ITEM;
        // Release: pairs with `claim`.
        let word = &self.intake.word;
        word.compare_exchange(at_rest | AWAKE, at_rest, Release, Relaxed)
            .is_ok()
    }

    #[inline]
    pub(super) fn depth(&self) -> usize {
        let admitted = self.intake.word.load(Relaxed) / ONE_ITEM;
        admitted.saturating_sub(self.outlet.taken.get()) as usize
    }

    pub(super) fn capacity(&self) -> usize {
        self.capacity as usize
    }

    pub(super) fn room(&self) -> usize {
        self.capacity().saturating_sub(self.depth())
    }

    pub(super) fn stats(&self) -> LaneStats {
        LaneStats {
            depth: self.depth(),
            handled: self.outlet.handled.get(),
            panicked: self.outlet.panicked.get(),
        }
    }
}
