//! Spinning before a sleep, for as long as it keeps paying.
//!
//! Waking a thread costs some tens of microseconds, so a wait that ends sooner is cheaper to spin
//! through. A thread whose spins come to nothing skips ever more of them, so a trickle of work
//! burns no CPU.

use std::cell::Cell;
use std::time::Duration;

use super::{Tick, const_thread_local, platform, real_or_model, thread};

const SPIN_FOR: Duration = Duration::from_micros(real_or_model(20, 0) as u64);
/// Looks between pauses alone, before the first yield: enough for a reply from another core.
const EAGER_LOOKS: u32 = 16;
const MOST_MISSES: u8 = 8;

/// One thread's memory of how its spins went.
#[derive(Clone, Copy, Default)]
pub(crate) struct Patience {
    misses: u8,
    skips_left: u8,
}

impl Patience {
    /// Looks at least once, and again for a short while if that has been worth it.
    #[inline]
    pub(crate) fn spin<T>(memory: &Cell<Self>, mut look: impl FnMut() -> Option<T>) -> Option<T> {
        if let Some(found) = look() {
            return Some(found);
        }
        if SPIN_FOR.is_zero() {
            return None;
        }
        let Self { misses, skips_left } = memory.get();
        if let Some(skips_left) = skips_left.checked_sub(1) {
            memory.set(Self { misses, skips_left });
            return None;
        }
        let found = keep_looking(look);
        memory.set(match found {
            Some(_) => Self::default(),
            None => Self {
                misses: (misses + 1).min(MOST_MISSES),
                skips_left: ((1_u32 << misses) / 2) as u8,
            },
        });
        found
    }
}

fn keep_looking<T>(mut look: impl FnMut() -> Option<T>) -> Option<T> {
    for _ in 0..EAGER_LOOKS {
        platform::pause();
        if let Some(found) = look() {
            return Some(found);
        }
    }
    let deadline = Tick::now().plus(SPIN_FOR);
    loop {
        // The thread that we wait for may need this core.
        thread::yield_now();
        let found = look();
        if found.is_some() || deadline.has_passed() {
            return found;
        }
    }
}

/// Spins on a condition with the calling thread's own patience.
#[inline]
pub(crate) fn spin_until(mut done: impl FnMut() -> bool) -> bool {
    const_thread_local! {
        static MEMORY: Cell<Patience> = Cell::new(Patience { misses: 0, skips_left: 0 });
    }
    MEMORY.with(|memory| Patience::spin(memory, || done().then_some(())).is_some())
}
