//! The only door to atomics, threads, locks, clocks and deques.
//!
//! The loom models compile this crate with another `platform`; everything else is the shipped code.

#[cfg_attr(millpond_loom, path = "../../loom-tests/platform/mod.rs")]
mod platform;

mod block_on;
mod clock;
mod contain;
mod patience;
mod scoped;
mod wait_list;

pub(crate) use block_on::block_on;
pub(crate) use clock::Tick;
pub(crate) use contain::{Payload, catch, contain, drop_payload, panic_message};
pub(crate) use crossbeam_utils::CachePadded;
pub(crate) use patience::{
    blocking, hang_back, note_answer, note_request, spin_for_work, spin_through, spin_until,
    waited_for_work,
};
pub(crate) use platform::deque::{Injector, Steal, Stealer, Worker as Deque};
#[cfg(millpond_loom)]
pub use platform::model;
pub(crate) use platform::{
    AtomicCell, Mutex, OWN_NUMBERS, OnceLock, Parker, UnsafeCell, atomic, const_thread_local,
    fence_after_rmw, real_or_model, ring, thread, thread_number, unique_id,
};
pub(crate) use scoped::{Scoped, Top, scoped_thread_local};
pub(crate) use std::sync::{Arc, Weak};
pub(crate) use wait_list::{Place, WaitList};

/// Repeats a steal that lost a race, so that `None` always means "empty".
#[inline]
pub(crate) fn settle<T>(mut steal: impl FnMut() -> Steal<T>) -> Option<T> {
    loop {
        match steal() {
            Steal::Success(item) => return Some(item),
            Steal::Empty => return None,
            Steal::Retry => platform::pause(),
        }
    }
}
