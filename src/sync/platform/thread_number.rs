//! Small numbers for threads, so that each can have counters that no other writes.

use std::cell::Cell;
use std::sync::atomic::Ordering::{Acquire, Relaxed, Release};
use std::sync::atomic::{AtomicU64, AtomicUsize};

/// A number below this belongs to one thread at a time, and passes on when that thread exits.
pub(crate) const OWN_NUMBERS: usize = u64::BITS as usize;

static LEASED: AtomicU64 = AtomicU64::new(0);

thread_local! {
    static NUMBER: Cell<Option<usize>> = const { Cell::new(None) };
    static LEASE: Lease = const { Lease };
}

struct Lease;

impl Drop for Lease {
    fn drop(&mut self) {
        if let Some(number) = NUMBER.get().filter(|&number| number < OWN_NUMBERS) {
            NUMBER.set(Some(number + OWN_NUMBERS));
            // Release: pairs with `assign`, so that the next owner sees this one's counts.
            LEASED.fetch_and(!(1 << number), Release);
        }
    }
}

/// The calling thread's number. Modulo `OWN_NUMBERS`, it never changes.
#[inline]
pub(crate) fn thread_number() -> usize {
    NUMBER.get().unwrap_or_else(assign)
}

#[cold]
fn assign() -> usize {
    static NEXT_SHARED: AtomicUsize = AtomicUsize::new(0);
    let take_lowest = |leased: u64| Some(leased | leased.checked_add(1)?);
    // Acquire: pairs with the drop of `Lease`.
    let lease = |_: &Lease| LEASED.fetch_update(Acquire, Relaxed, take_lowest).ok();
    let number = match LEASE.try_with(lease) {
        Ok(Some(leased)) => leased.trailing_ones() as usize,
        _ => OWN_NUMBERS + NEXT_SHARED.fetch_add(1, Relaxed) % OWN_NUMBERS,
    };
    NUMBER.set(Some(number));
    number
}
