//! Spinning before a sleep, for as long as it keeps paying.
//!
//! Waking a thread costs some tens of microseconds, so a wait that ends sooner is cheaper to spin
//! through. A thread spins only if its last wait was about that short, so a trickle of work burns no
//! CPU.

use std::cell::Cell;
use std::time::Duration;

use super::{Tick, const_thread_local, platform, real_or_model, thread};

const SPIN_FOR: Duration = Duration::from_micros(real_or_model(40, 0) as u64);
/// Looks between pauses alone, before the first yield: enough for a reply from a distant core.
const EAGER_LOOKS: u32 = 96;
/// A yield that takes longer than this has run another thread.
const LONE_YIELD: Duration = Duration::from_nanos(1_500);
const HANG_BACK_PER_ANSWER: Duration = Duration::from_nanos(50);
const LONGEST_HANG_BACK: Duration = Duration::from_micros(3);

/// A little longer than a spin: no slower stream of tasks is worth spinning for.
const BRIEF_FOR_WORK: Duration = Duration::from_micros(60);
/// Longer than two wake-ups, or a caller and a worker would keep each other asleep.
const BRIEF_FOR_ANSWER: Duration = Duration::from_micros(120);

const_thread_local! {
    static WAS_BRIEF: Cell<bool> = Cell::new(true);
}
const_thread_local! {
    /// Whether another thread wanted this core at the last yield.
    static SHARES_CORE: Cell<bool> = Cell::new(false);
}
const_thread_local! {
    /// Results taken since this thread last submitted a task.
    static ANSWERS_IN_A_ROW: Cell<u32> = Cell::new(0);
}

/// Looks once, and then for a short while if that is likely to pay.
#[inline]
pub(crate) fn spin_until(mut done: impl FnMut() -> bool) -> bool {
    done() || keep_looking(EAGER_LOOKS, || done().then_some(())).is_some()
}

/// The same for a worker. If it shares its core, it yields at once: the other may be the producer.
#[inline]
pub(crate) fn spin_for_work<T>(mut look: impl FnMut() -> Option<T>) -> Option<T> {
    let is_alone = !SHARES_CORE.with(Cell::get);
    look().or_else(|| keep_looking(if is_alone { EAGER_LOOKS } else { 0 }, look))
}

fn keep_looking<T>(eager_looks: u32, mut look: impl FnMut() -> Option<T>) -> Option<T> {
    if SPIN_FOR.is_zero() || !WAS_BRIEF.with(Cell::get) {
        return None;
    }
    for _ in 0..eager_looks {
        platform::pause();
        if let Some(found) = look() {
            return Some(found);
        }
    }
    let mut now = Tick::now();
    let deadline = now.plus(SPIN_FOR);
    loop {
        // The thread that we wait for may need this core.
        thread::yield_now();
        let before = std::mem::replace(&mut now, Tick::now());
        SHARES_CORE.with(|shares| shares.set(now.since(before) > LONE_YIELD));
        let found = look();
        if found.is_some() || deadline <= now {
            return found;
        }
    }
}

/// Call it after a wait for work that no spin ended.
pub(crate) fn waited_for_work(time: Duration) {
    WAS_BRIEF.with(|was_brief| was_brief.set(time < BRIEF_FOR_WORK));
}

/// Runs any other blocking wait, and notes its length.
pub(crate) fn blocking(wait: impl FnOnce()) {
    let start = Tick::now();
    wait();
    WAS_BRIEF.with(|was_brief| was_brief.set(Tick::now().since(start) < BRIEF_FOR_ANSWER));
}

#[inline]
pub(crate) fn note_request() {
    ANSWERS_IN_A_ROW.with(|answers| answers.set(0));
}

#[inline]
pub(crate) fn note_answer() {
    ANSWERS_IN_A_ROW.with(|answers| answers.set(answers.get().saturating_add(1)));
}

/// Call it before waiting for a result. A thread that is joining many lets the worker get ahead,
/// since polling each result as it is written would double the worker's cost.
pub(crate) fn hang_back() {
    let answers = ANSWERS_IN_A_ROW.with(Cell::get);
    if answers > 0 && WAS_BRIEF.with(Cell::get) {
        spin_through((HANG_BACK_PER_ANSWER * answers).min(LONGEST_HANG_BACK));
    }
}

/// Touches no shared memory for a few microseconds at most.
pub(crate) fn spin_through(time: Duration) {
    let end = Tick::now().plus(time.min(SPIN_FOR));
    while !end.has_passed() {
        platform::pause();
    }
}
