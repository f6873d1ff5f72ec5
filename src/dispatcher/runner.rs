//! A runner's work: giving lanes their turns.

use super::hub::Hub;
use super::lane::{Desk, Lane};
use super::rota::{Help, Next, Role};
use super::timing::Slice;
use crate::sync::{Arc, spin_until, thread};

enum Turn {
    /// It was not due, or its next item was still on the way in.
    TooSoon,
    /// It found several items, so more are likely. Staying awake spares their sender a wake-up.
    Stream,
    Lull,
}

impl<T: Send + 'static> Hub<T> {
    pub(super) fn get_help(self: &Arc<Self>, help: Help) {
        if help == Help::Call {
            let hub = Arc::clone(self);
            self.run_on_pool(move || hub.give_turns());
        }
    }

    fn give_turns(self: Arc<Self>) {
        let mut role = Role::Spare;
        loop {
            role = match self.rota.next(role) {
                Next::Run(index, help) => {
                    self.get_help(help);
                    self.run_until_a_lane_rests(index);
                    self.return_pass();
                    Role::Runner
                }
                Next::Linger => {
                    spin_until(|| self.rota.waiting() > 0);
                    Role::Spare
                }
                Next::Leave => return,
            };
        }
    }

    fn run_until_a_lane_rests(&self, mut index: usize) {
        let mut fruitless = 0;
        loop {
            let lane = &self.lanes[index];
            match lane.at_desk(|desk| self.take_turn(lane, desk)) {
                Turn::Lull if lane.try_rest() => return,
                Turn::Lull | Turn::Stream => fruitless = 0,
                Turn::TooSoon => fruitless += 1,
            }
            let waiting = self.rota.waiting();
            if fruitless > waiting {
                // Every lane waits for its sender, who may need this core.
                thread::yield_now();
                fruitless = 0;
            }
            if waiting > 0 {
                index = self.rota.trade(index);
            }
        }
    }

    /// Handles the items that are there now, or as many as is fair to the lanes that wait.
    fn take_turn(&self, lane: &Lane<T>, desk: &mut Desk<T>) -> Turn {
        if !desk.spacing.is_due() {
            return Turn::TooSoon;
        }
        let items = lane.depth();
        desk.spacing.note_turn(items, lane.capacity());
        let mut slice = Slice::default();
        for done in 0..items {
            if done > 0 && self.rota.waiting() > 0 && slice.spend() {
                break;
            }
            let Some(item) = lane.take(desk) else {
                return Turn::TooSoon;
            };
            self.announce_room(lane);
            lane.handle(desk, item);
        }
        if items > 1 { Turn::Stream } else { Turn::Lull }
    }
}
