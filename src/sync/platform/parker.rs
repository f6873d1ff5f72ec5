//! Puts one thread to sleep until another wakes it, with no mutex.

use super::futex;
use crate::sync::atomic::AtomicU32;
use crate::sync::atomic::Ordering::{AcqRel, Acquire, Relaxed, Release};
use crate::sync::thread::{self, Thread};
use crate::sync::{AtomicCell, Tick};

const AWAKE: u32 = 0;
const NOTIFIED: u32 = 1;
const ON_FUTEX: u32 = 2;
const ON_THREAD: u32 = 3;

/// A wake-up token. Untimed waits use the futex, timed ones the thread's own `park_timeout`.
#[derive(Default)]
pub(crate) struct Parker {
    state: AtomicU32,
    /// The sleeper, while the state is `ON_THREAD`.
    thread: AtomicCell<Option<Thread>>,
}

impl Parker {
    /// Sleeps until `unpark`, the deadline, or for no reason: callers check their own condition.
    pub(crate) fn park(&self, deadline: Tick) {
        let on_futex = deadline == Tick::NEVER && futex::AVAILABLE;
        if !on_futex {
            self.thread.store(Some(thread::current()));
        }
        let asleep = if on_futex { ON_FUTEX } else { ON_THREAD };
        // Release: pairs with the swap in `unpark`, which then finds `thread`.
        let fell_asleep = self.state.compare_exchange(AWAKE, asleep, Release, Relaxed);
        match fell_asleep {
            Ok(_) if on_futex => futex::wait(&self.state, ON_FUTEX),
            Ok(_) => thread::park_timeout(deadline.since(Tick::now())),
            Err(_) => {}
        }
        // Acquire: pairs with the swap in `unpark`.
        self.state.swap(AWAKE, Acquire);
    }

    /// Ends the current `park`, or else the next one.
    pub(crate) fn unpark(&self) {
        // AcqRel: pairs with both accesses in `park`.
        match self.state.swap(NOTIFIED, AcqRel) {
            ON_FUTEX => futex::wake_one(&self.state),
            // If it is gone, a slower waker took it and is about to unpark it.
            ON_THREAD => self.thread.take().iter().for_each(Thread::unpark),
            _ => {}
        }
    }
}
