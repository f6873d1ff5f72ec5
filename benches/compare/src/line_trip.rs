//! How long a cache line takes to go to another core and back.
//!
//! Every pool's cost depends on it, and a virtual machine's host can change it severalfold from
//! one second to the next by moving the cores. A row that saw a wide range mixes two machines.

use std::sync::atomic::{AtomicU32, Ordering::Relaxed};
use std::thread;

use crossbeam_utils::CachePadded;

use crate::shared::marks::timed;

const BATCHES: u32 = 10;
const TRIPS: u32 = 200;
/// Far more than a trip takes, unless the other thread is not running.
const SPINS: u32 = 10_000;

/// Nanoseconds for a trip between the first and the last core, in the fastest of a few batches.
/// None on a single core.
pub fn measure() -> Option<f64> {
    let [first, .., last] = core_affinity::get_core_ids()?[..] else {
        return None;
    };
    let ball = CachePadded::new(AtomicU32::new(0));
    let hit = |turn: u32| {
        while !(0..SPINS).any(|_| ball.load(Relaxed) == turn) {
            thread::yield_now();
        }
        ball.store(turn + 1, Relaxed);
    };
    let play = |core, side: u32| {
        core_affinity::set_for_current(core);
        let batch =
            |n| timed(|| (n * TRIPS..(n + 1) * TRIPS).for_each(|trip| hit(2 * trip + side)));
        (0..BATCHES).map(batch).min()
    };
    // Neither player is this thread, whose pinning the samples would inherit.
    let fastest = thread::scope(|scope| {
        scope.spawn(|| play(first, 0));
        scope
            .spawn(|| play(last, 1))
            .join()
            .expect("a player does not panic")
    })?;
    Some(fastest.as_nanos() as f64 / f64::from(TRIPS))
}
