//! A lane's time on a thread.

use std::time::Duration;

use super::hub::Hub;
use super::lane::{Consumer, Lane};
use crate::sync::atomic::Ordering::Relaxed;
use crate::sync::{Arc, Tick, real_or_model, thread};

/// While another lane waits for a thread, a turn ends after this many items or this long.
const MOST_ITEMS: usize = real_or_model(128, 1);
const TIME_SLICE: Duration = Duration::from_micros(500);

/// How much of a turn has been used while other lanes waited.
#[derive(Default)]
struct Slice {
    items: usize,
    end: Option<Tick>,
}

impl Slice {
    /// Counts an item, and returns whether the turn is over.
    #[inline]
    fn spend(&mut self) -> bool {
        self.items += 1;
        // A clock read costs more than a small item, so they thin out while items prove quick.
        self.items >= MOST_ITEMS || (self.items.is_power_of_two() && self.has_run_out())
    }

    fn has_run_out(&mut self) -> bool {
        let now = Tick::now();
        *self.end.get_or_insert(now.plus(TIME_SLICE)) <= now
    }
}

impl<T: Send + 'static> Hub<T> {
    /// The turn inherits the caller's pass.
    pub(super) fn queue_turn(self: Arc<Self>, index: usize) {
        self.waiting_turns.fetch_add(1, Relaxed);
        let hub = Arc::clone(&self);
        self.run_on_pool(move || hub.take_turn(index));
    }

    #[inline]
    fn are_others_waiting(&self) -> bool {
        self.waiting_turns.load(Relaxed) > 0
    }

    fn take_turn(self: Arc<Self>, index: usize) {
        self.waiting_turns.fetch_sub(1, Relaxed);
        let lane = &self.lanes[index];
        loop {
            lane.with_consumer(|consumer| self.handle_items(lane, consumer));
            if lane.try_rest() {
                return self.return_pass();
            }
            if self.are_others_waiting() {
                return self.queue_turn(index);
            }
            // An item is on its way in, and its sender may need this core.
            thread::yield_now();
        }
    }

    /// Returns when it finds no item, or the turn is over.
    fn handle_items(&self, lane: &Lane<T>, consumer: &mut Consumer<T>) {
        let mut slice = Slice::default();
        while let Some(item) = lane.take() {
            self.announce_room(lane);
            lane.handle(consumer, item);
            if self.are_others_waiting() && slice.spend() {
                return;
            }
        }
    }
}
