//! A clock that stands still until a model advances it, so that a time-out is an event like any other.

use std::cell::{Cell, RefCell};
use std::rc::Rc;
use std::time::Duration;

use loom::MAX_THREADS;

use super::atomic::Tripwire;
use super::world::{self, thread_number};
use crate::sync::Tick;

#[derive(Default)]
struct Clock {
    nanos: Cell<u64>,
    /// One for each thread, so that readings race with `advance` but not with each other.
    readers: [Tripwire; MAX_THREADS],
    alarms: [Cell<Option<Tick>>; MAX_THREADS],
}

std::thread_local!(static CLOCK: RefCell<Option<Rc<Clock>>> = const { RefCell::new(None) });

fn clock() -> Rc<Clock> {
    CLOCK.with_borrow(|clock| Rc::clone(clock.as_ref().expect("used outside `model::check`")))
}

/// Starts an execution.
pub(super) fn reset() {
    CLOCK.set(Some(Rc::default()));
}

pub(crate) fn now() -> u64 {
    let clock = clock();
    clock.readers[thread_number()].touch();
    clock.nanos.get()
}

/// Moves the clock on, and wakes the threads whose time-outs have come.
pub fn advance(span: Duration) {
    let clock = clock();
    clock.readers[1..].iter().for_each(Tripwire::touch);
    let now = Tick(clock.nanos.get()).plus(span);
    clock.nanos.set(now.0);
    for (thread, alarm) in clock.alarms.iter().enumerate() {
        if alarm.get().is_some_and(|due| due <= now) {
            world::wake(thread);
        }
    }
}

/// Sleeps until `world::wake` or the deadline.
pub(super) fn sleep_until(deadline: Tick) {
    let clock = clock();
    if deadline.since(Tick(clock.nanos.get())).is_zero() {
        // It may be spinning on a deadline that has passed.
        return world::yield_now();
    }
    let alarm = &clock.alarms[thread_number()];
    alarm.set(Some(deadline));
    world::sleep();
    alarm.set(None);
}
