//! A wake-up token that orders only `unpark` before the `park` that it ends.

use std::sync::Mutex;

use super::atomic::AtomicBool;
use super::atomic::Ordering::{Acquire, Release};
use super::{clock, world};
use crate::sync::Tick;

#[derive(Debug, Default)]
pub(crate) struct Parker {
    token: AtomicBool,
    sleeper: Mutex<Option<usize>>,
}

impl Parker {
    pub(crate) fn park(&self, deadline: Tick) {
        world::publish_history();
        if self.token.swap(false, Acquire) {
            // A thread that keeps waking itself is spinning.
            return world::pause();
        }
        let other = self.replace_sleeper(Some(world::thread_number()));
        assert!(other.is_none(), "two threads sleep on one parker");
        clock::sleep_until(deadline);
        self.replace_sleeper(None);
        self.token.swap(false, Acquire);
    }

    pub(crate) fn unpark(&self) {
        self.token.swap(true, Release);
        self.replace_sleeper(None).into_iter().for_each(world::wake);
    }

    fn replace_sleeper(&self, sleeper: Option<usize>) -> Option<usize> {
        let mut place = self.sleeper.lock().expect("no panic happens under it");
        std::mem::replace(&mut place, sleeper)
    }
}
