//! When a lane's turn ends, and when its next one is worth starting.

use std::time::Duration;

use crate::sync::{Tick, real_or_model};

const MOST_ITEMS: usize = real_or_model(128, 1);
const TIME_SLICE: Duration = Duration::from_micros(500);

/// How much of a turn has been used while other lanes waited for a thread.
#[derive(Default)]
pub(super) struct Slice {
    items: usize,
    end: Option<Tick>,
}

impl Slice {
    /// Counts an item, and returns whether the turn is over.
    #[inline]
    pub(super) fn spend(&mut self) -> bool {
        self.items += 1;
        // A clock read costs more than a small item, so they thin out while items prove quick.
        self.items >= MOST_ITEMS || (self.items.is_power_of_two() && self.has_run_out())
    }

    fn has_run_out(&mut self) -> bool {
        let now = Tick::now();
        *self.end.get_or_insert(now.plus(TIME_SLICE)) <= now
    }
}

/// A turn of this many items has spread its cost thinly enough.
const ENOUGH_ITEMS: usize = 128;
const FIRST_GAP: Duration = Duration::from_micros(2);
/// Less than a sender spins for room, and than it takes to wake a thread.
const LONGEST_GAP: Duration = Duration::from_micros(real_or_model(16, 0) as u64);
/// About the least that a send costs.
const FASTEST_SEND: Duration = Duration::from_nanos(20);

/// Spaces out the turns of a lane whose consumer outruns a stream of items.
///
/// Each turn takes the lane's cache lines from its sender, which costs the sender as much as a dozen
/// items. So the gap between turns grows while they find only a few. A lone item closes it again.
#[derive(Default)]
pub(super) struct Spacing {
    gap: Duration,
    next_turn: Option<Tick>,
}

impl Spacing {
    pub(super) fn is_due(&self) -> bool {
        self.next_turn.is_none_or(Tick::has_passed)
    }

    /// Call it when a turn starts with this many items.
    pub(super) fn note_turn(&mut self, items: usize, capacity: usize) {
        self.gap = if items < 2 || items > capacity / 2 {
            Duration::ZERO
        } else if items > ENOUGH_ITEMS.min(capacity / 4) {
            self.gap
        } else {
            let to_fill = FASTEST_SEND * capacity.try_into().unwrap_or(u32::MAX);
            (2 * self.gap).max(FIRST_GAP.min(to_fill)).min(LONGEST_GAP)
        };
        self.next_turn = (!self.gap.is_zero()).then(|| Tick::now().plus(self.gap));
    }
}
