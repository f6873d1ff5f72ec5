//! The primitives that loom checks, in place of `src/sync/platform/`.
//!
//! Each gives no more ordering than the real one, so that none hides a missing fence.
//!
//! Loom runs all of a model's threads on one real thread, and switches only at the start of one of
//! its own operations. So `std` types here are bookkeeping that loom cannot see, and an update of
//! one is a single step with the loom operation before it.

pub mod atomic;
mod cell;
mod clock;
pub(crate) mod deque;
pub mod model;
mod once_lock;
mod parker;
pub(crate) mod ring;
pub mod thread;
mod world;

pub(crate) use cell::AtomicCell;
pub(crate) use clock::now;
pub(crate) use loom::cell::UnsafeCell;
pub(crate) use once_lock::OnceLock;
pub(crate) use parker::Parker;
pub(crate) use world::{pause, thread_number, unique_id};

/// Picks a constant's value for the models.
pub(crate) const fn real_or_model(_real: usize, model: usize) -> usize {
    model
}

macro_rules! const_thread_local {
    ($(#[$meta:meta])* static $name:ident: $kind:ty = $initial:expr;) => {
        loom::thread_local!($(#[$meta])* static $name: $kind = $initial);
    };
}
pub(crate) use const_thread_local;
pub(crate) use loom::thread::LocalKey;

/// Threads of both kinds: the first has its number to itself.
pub(crate) const OWN_NUMBERS: usize = 1;

pub(crate) fn fence_after_rmw() {
    atomic::fence(atomic::Ordering::SeqCst);
}

#[derive(Debug, Default)]
pub(crate) struct Mutex<T>(loom::sync::Mutex<T>);

#[allow(dead_code, reason = "it mirrors the real one")]
impl<T> Mutex<T> {
    pub(crate) fn new(value: T) -> Self {
        Self(loom::sync::Mutex::new(value))
    }

    pub(crate) fn lock(&self) -> loom::sync::MutexGuard<'_, T> {
        world::step(|| self.0.lock()).expect("no panic happens under a lock")
    }

    pub(crate) fn try_lock(&self) -> Option<loom::sync::MutexGuard<'_, T>> {
        world::step(|| self.0.try_lock()).ok()
    }

    pub(crate) fn into_inner(self) -> T {
        self.0.into_inner().expect("no panic happens under a lock")
    }
}
