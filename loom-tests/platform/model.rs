//! What a model may use, besides the library's public calls.
//!
//! A model has four threads at most, its own and the pool's included. Take threads and atomics from
//! here and never straight from loom.

use std::cell::Cell;
use std::collections::BTreeSet;
use std::io::Write;
use std::sync::{Arc, Mutex, Once};
use std::time::Instant;

pub use super::clock::advance;
use super::{Parker, clock, world};
pub use super::{atomic, thread};
use crate::sync::Tick;

/// An execution with more steps than this is taken to spin for ever.
const MOST_STEPS: usize = 20_000;

std::thread_local!(static EXECUTIONS: Cell<u64> = const { Cell::new(0) });

/// Runs `model` in every interleaving with up to `preemptions` forced switches, or with
/// `LOOM_MAX_PREEMPTIONS` if that is more. Returns each value that it gave.
///
/// A deadlock, a data race or any panic ends the process. The pool would swallow a panic in a task,
/// and loom cannot unwind through a pool's drop. To make a task panic on purpose, use
/// `std::panic::resume_unwind`.
pub fn check<T: Ord + Send + 'static>(
    preemptions: usize,
    model: impl Fn() -> T + Send + Sync + 'static,
) -> BTreeSet<T> {
    exit_on_panic();
    let mut builder = loom::model::Builder::new();
    let bound = preemptions.max(builder.preemption_bound.unwrap_or(0));
    builder.preemption_bound = Some(bound);
    builder.max_branches = MOST_STEPS;
    // Either would end the search early, and pass.
    (builder.max_duration, builder.max_permutations) = (None, None);

    let shared = Arc::new((model, Mutex::new(BTreeSet::new())));
    let (started, for_loom) = (Instant::now(), Arc::clone(&shared));
    builder.check(move || {
        EXECUTIONS.set(EXECUTIONS.get() + 1);
        world::reset();
        clock::reset();
        let shared = Arc::clone(&for_loom);
        // Loom's first thread has a small stack, of a fixed size.
        thread::spawn(move || {
            let outcome = shared.0();
            shared.1.lock().expect("a panic exits").insert(outcome);
        });
    });
    let (executions, time) = (EXECUTIONS.take(), started.elapsed());
    println!("bound {bound}: {executions} executions in {time:.2?}");
    std::mem::take(&mut shared.1.lock().expect("a panic exits"))
}

fn exit_on_panic() {
    static HOOK: Once = Once::new();
    HOOK.call_once(|| {
        let usual = std::panic::take_hook();
        std::panic::set_hook(Box::new(move |panic| {
            let execution = EXECUTIONS.get();
            if execution == 0 {
                return usual(panic);
            }
            let test = std::thread::current();
            let model = test.name().unwrap_or("?");
            let trace = std::backtrace::Backtrace::capture();
            // Not `eprintln!`, whose captured output would be lost.
            let _ = writeln!(
                std::io::stderr(),
                "\nmodel {model} FAILED in execution {execution}: {panic}\n{trace}"
            );
            std::process::exit(101);
        }));
    });
}

/// Waits until every other thread sleeps or has finished, and sees all that they did.
///
/// Nothing can happen after that without a new call, so whatever is left undone has been lost.
pub fn rest() {
    world::rest();
}

/// Runs `steps` in one interleaving only. The others stay where the race had taken them.
pub fn uninterrupted<T>(steps: impl FnOnce() -> T) -> T {
    world::set_exploring(false);
    let result = steps();
    world::set_exploring(true);
    result
}

/// As `uninterrupted`, and then rests. For what comes before and after the race.
pub fn unexplored<T>(steps: impl FnOnce() -> T) -> T {
    uninterrupted(|| {
        let result = steps();
        rest();
        result
    })
}

/// Sleeps until the future is ready.
pub fn block_on<F: Future>(future: F) -> F::Output {
    crate::sync::block_on(Tick::NEVER, future).expect("it has no deadline")
}

/// Lets one thread wait for another. Clones are the same signal.
#[derive(Clone, Debug, Default)]
pub struct Signal(Arc<Parker>);

impl Signal {
    /// Ends the current `wait`, or else the next one.
    pub fn give(&self) {
        self.0.unpark();
    }

    /// Sleeps until `give`, and sees what came before it.
    pub fn wait(&self) {
        self.0.park(Tick::NEVER);
    }
}
