//! The real primitives.

mod parker;
mod thread_number;

use std::sync::{MutexGuard, PoisonError, TryLockError};
use std::time::Instant;

pub(crate) use crossbeam_deque as deque;
pub(crate) use crossbeam_utils::atomic::AtomicCell;
pub(crate) use parker::Parker;
pub(crate) use std::hint::spin_loop as pause;
/// For `try_send` and `try_recv` on a bounded channel, which take no lock while nobody waits.
pub(crate) use std::sync::mpsc as ring;
pub(crate) use std::sync::{OnceLock, atomic};
pub(crate) use std::thread::{self, LocalKey};
pub(crate) use thread_number::{OWN_NUMBERS, thread_number};

/// Picks a constant's shipped value; the models take the second, which is small enough to explore.
pub(crate) const fn real_or_model(real: usize, _model: usize) -> usize {
    real
}

/// Declares a thread-local with a constant initial value.
macro_rules! const_thread_local {
    ($(#[$meta:meta])* static $name:ident: $kind:ty = $initial:expr;) => {
        std::thread_local!($(#[$meta])* static $name: $kind = const { $initial });
    };
}
pub(crate) use const_thread_local;

/// A `SeqCst` fence, for use right after an atomic read-modify-write. On x86 each of those is a full
/// barrier already, and a second would cost as much again.
#[inline(always)]
pub(crate) fn fence_after_rmw() {
    if cfg!(any(target_arch = "x86", target_arch = "x86_64")) {
        atomic::compiler_fence(atomic::Ordering::SeqCst);
    } else {
        atomic::fence(atomic::Ordering::SeqCst);
    }
}

/// Nanoseconds since the first call.
#[inline]
pub(crate) fn now() -> u64 {
    static START: OnceLock<Instant> = OnceLock::new();
    START.get_or_init(Instant::now).elapsed().as_nanos() as u64
}

/// A number above zero that no other call returns.
pub(crate) fn unique_id() -> u64 {
    static NEXT: atomic::AtomicU64 = atomic::AtomicU64::new(1);
    NEXT.fetch_add(1, atomic::Ordering::Relaxed)
}

/// A mutex without poisoning: no panic can leave the data behind one of ours half changed.
#[derive(Debug, Default)]
pub(crate) struct Mutex<T>(std::sync::Mutex<T>);

impl<T> Mutex<T> {
    pub(crate) fn new(value: T) -> Self {
        Self(std::sync::Mutex::new(value))
    }

    pub(crate) fn lock(&self) -> MutexGuard<'_, T> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner)
    }

    pub(crate) fn try_lock(&self) -> Option<MutexGuard<'_, T>> {
        match self.0.try_lock() {
            Ok(guard) => Some(guard),
            Err(TryLockError::Poisoned(poisoned)) => Some(poisoned.into_inner()),
            Err(TryLockError::WouldBlock) => None,
        }
    }

    pub(crate) fn into_inner(self) -> T {
        self.0.into_inner().unwrap_or_else(PoisonError::into_inner)
    }
}

/// `std::cell::UnsafeCell` in loom's shape, so that the models see every access.
pub(crate) struct UnsafeCell<T: ?Sized>(std::cell::UnsafeCell<T>);

impl<T> UnsafeCell<T> {
    pub(crate) fn new(value: T) -> Self {
        Self(std::cell::UnsafeCell::new(value))
    }
}

impl<T: ?Sized> UnsafeCell<T> {
    #[inline]
    pub(crate) fn with<R>(&self, access: impl FnOnce(*const T) -> R) -> R {
        access(self.0.get())
    }

    #[inline]
    pub(crate) fn with_mut<R>(&self, access: impl FnOnce(*mut T) -> R) -> R {
        access(self.0.get())
    }
}

#[cfg(any(
    target_os = "linux",
    target_os = "android",
    target_os = "freebsd",
    target_os = "macos",
    windows
))]
mod futex {
    pub(super) const AVAILABLE: bool = true;
    pub(super) use atomic_wait::{wait, wake_one};
}

#[cfg(not(any(
    target_os = "linux",
    target_os = "android",
    target_os = "freebsd",
    target_os = "macos",
    windows
)))]
mod futex {
    pub(super) const AVAILABLE: bool = false;
    pub(super) fn wait(_: &super::atomic::AtomicU32, _: u32) {}
    pub(super) fn wake_one(_: &super::atomic::AtomicU32) {}
}
