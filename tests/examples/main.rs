//! Runs each example as a process, and checks it from outside.
//!
//! Cargo does not build the examples for `cargo test --test examples`, and a nested `cargo build`
//! would miss flags such as `-Zbuild-std`. So their sources are compiled into this binary, which
//! starts itself again as the example under test. It is therefore never stale, and always has the
//! profile, target and sanitizer of the test run. That takes a `main` of our own, hence the lists
//! of trials in place of `#[test]`.

/// The named functions as tests. One that is left out gets a dead-code warning.
macro_rules! trials {
    ($($(#[$condition:meta])* $test:ident),* $(,)?) => {
        pub fn trials() -> Vec<libtest_mimic::Trial> {
            let module = module_path!().trim_start_matches("examples::");
            vec![$(
                $(#[$condition])*
                libtest_mimic::Trial::test(format!("{module}::{}", stringify!($test)), || {
                    $test();
                    Ok(())
                })
            ),*]
        }
    };
}

mod checksum;
#[cfg(unix)]
mod checksum_unix;
mod launch;
mod server;
mod service;
mod small;

use std::process::ExitCode;

fn main() -> ExitCode {
    if let Some(status) = launch::run_requested_example() {
        return status;
    }
    let trials = [
        small::trials(),
        checksum::trials(),
        #[cfg(unix)]
        checksum_unix::trials(),
        service::trials(),
    ];
    let trials = trials.into_iter().flatten().collect();
    libtest_mimic::run(&libtest_mimic::Arguments::from_args(), trials).exit_code()
}
