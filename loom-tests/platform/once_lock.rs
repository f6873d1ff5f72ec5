//! A `OnceLock` that orders only its filling before the reads that find it full.

use std::sync::atomic::AtomicU8;

use super::atomic::AtomicBool;
use super::atomic::Ordering::{Acquire, Relaxed, Release};
use super::thread_number;

pub(crate) struct OnceLock<T> {
    value: std::sync::OnceLock<T>,
    is_full: AtomicBool,
    /// A bit for each thread that has found it full, and so can learn nothing from another load.
    seen_by: AtomicU8,
}

impl<T> Default for OnceLock<T> {
    fn default() -> Self {
        Self::new()
    }
}

impl<T> OnceLock<T> {
    pub(crate) fn new() -> Self {
        Self {
            value: std::sync::OnceLock::new(),
            is_full: AtomicBool::new(false),
            seen_by: AtomicU8::new(0),
        }
    }

    pub(crate) fn get(&self) -> Option<&T> {
        let me = 1 << thread_number();
        if self.seen_by.load(Relaxed) & me == 0 && !self.is_full.load(Acquire) {
            return None;
        }
        self.seen_by.fetch_or(me, Relaxed);
        self.value.get()
    }

    /// Unlike std's, threads that race each call `make`, and the losers drop what they made.
    pub(crate) fn get_or_init(&self, make: impl FnOnce() -> T) -> &T {
        self.get().unwrap_or_else(|| {
            let value = make();
            let _ = self.is_full.compare_exchange(false, true, Release, Acquire);
            self.value.get_or_init(|| value)
        })
    }
}
