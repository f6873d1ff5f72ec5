//! Random pools under random calls from several threads, checked against T1, Q1 and C2.
//!
//! The seed fixes the cases, though not how their threads interleave. The long mode is
//!
//! ```text
//! cargo test --release --test stress -- --ignored --nocapture
//! ```
//!
//! `STRESS_SEED` picks other cases, and `STRESS_TASKS` sets how many tasks the long mode runs.

#[path = "../support/mod.rs"]
mod support;

mod case;
mod ledger;
mod trial;
mod workload;

use std::env;
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::mpsc;
use std::time::Instant;

use proptest::strategy::{Strategy, ValueTree};
use proptest::test_runner::{Config, RngSeed, TestRunner};

use case::{Case, MANY_THREADS};
use support::{PATIENCE, watchdog_of_progress};
use trial::{Summary, Trial};

const CASES_PER_REPORT: u64 = 1000;

fn setting(name: &str, default: u64) -> u64 {
    let Some(text) = env::var_os(name) else {
        return default;
    };
    let number = text.to_str().and_then(|t| t.replace('_', "").parse().ok());
    number.unwrap_or_else(|| panic!("{name} is {text:?}, but it must be a whole number"))
}

/// Runs one case. A race does not repeat on demand, so a case that fails or hangs is printed whole
/// instead of being shrunk.
fn run_watched(title: &str, case: &Case) -> Summary {
    let trial = Trial::new(case.clone());
    let (pool, (send, summary)) = (trial.handle(), mpsc::channel());
    let progress = trial.progress();
    let test = move || send.send(trial.run()).unwrap();
    let run = || watchdog_of_progress(2 * PATIENCE, progress, test);
    let passed = catch_unwind(AssertUnwindSafe(run)).is_ok();
    assert!(passed, "{title} failed at {}\n{case:?}", pool.stats());
    summary.recv().unwrap()
}

/// Runs cases of up to `case_size` tasks until `tasks` have run.
fn stress(tasks: u64, case_size: usize) {
    let seed = setting("STRESS_SEED", 1);
    let mut runner = TestRunner::new(Config {
        rng_seed: RngSeed::Fixed(seed),
        ..Config::default()
    });
    let (strategy, start) = (case::cases(case_size), Instant::now());
    let (mut cases, mut ran, mut wide_cases, mut ran_wide) = (0, 0, 0, 0);
    while ran < tasks {
        let case = strategy.new_tree(&mut runner).unwrap().current();
        cases += 1;
        let summary = run_watched(&format!("case {cases} of STRESS_SEED={seed}"), &case);
        ran += summary.ran;
        if summary.largest_threads >= MANY_THREADS {
            wide_cases += 1;
            ran_wide += summary.ran;
        }
        if ran >= tasks || cases % CASES_PER_REPORT == 0 {
            println!(
                "seed {seed}: {ran} tasks ran in {cases} cases and {:.1?}; \
                 {ran_wide} of them in the {wide_cases} cases that reached {MANY_THREADS} threads",
                start.elapsed()
            );
        }
    }
}

#[test]
fn random_pools_keep_their_promises() {
    stress(80_000, 1000);
}

#[test]
#[ignore = "takes minutes; run it in release mode"]
fn random_pools_keep_their_promises_for_long() {
    stress(setting("STRESS_TASKS", 100_000_000), 100_000);
}
