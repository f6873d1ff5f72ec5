//! The platform itself: it must reach the outcomes that the models rely on it to reach.

use std::sync::Arc;

use millpond_loom::model::atomic::AtomicUsize;
use millpond_loom::model::atomic::Ordering::Relaxed;
use millpond_loom::model::{check, thread};

use crate::support::*;

#[test]
fn either_of_two_updates_may_come_first() {
    let reached = check(1, || {
        let word = Arc::new(AtomicUsize::new(0));
        let shared = Arc::clone(&word);
        thread::spawn(move || shared.fetch_update(Relaxed, Relaxed, |word| Some(word + 1)));
        word.fetch_update(Relaxed, Relaxed, |word| Some(word + 1))
    });
    assert_reached(reached, [Ok(0), Ok(1)]);
}

/// Loom alone never runs the update before the load.
#[test]
fn a_load_races_with_a_later_load_and_write() {
    for is_followed_by_a_write in [false, true] {
        let reached = check(1, move || {
            let word = Arc::new(AtomicUsize::new(0));
            let shared = Arc::clone(&word);
            thread::spawn(move || shared.fetch_update(Relaxed, Relaxed, |word| Some(word | 1)));
            let seen = word.load(Relaxed);
            if is_followed_by_a_write {
                word.fetch_or(2, Relaxed);
            }
            seen
        });
        assert_reached(reached, [0, 1]);
    }
}
