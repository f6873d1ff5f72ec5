//! Closing a pool: the phases of `ctl`, and ADMIT-CENSUS between a submitter and a closer.

use millpond_loom::model::check;
use millpond_loom::{Builder, Pool, RejectedKind};

use crate::support::*;

fn one_thread() -> Builder {
    Pool::builder().threads(1)
}

fn submit_against_shutdown(start: fn(Builder) -> Pool) {
    let reached = check(1, move || {
        let (pool, ran) = (start(one_thread()), Plain::default());
        let task = ran.task();
        let submitter = meanwhile(&pool, |pool| pool.execute(task).map_err(|no| no.kind()));
        pool.shutdown();
        pool.wait_terminated();
        let ran_by_the_end = ran.get();
        let answer = submitter.join().unwrap();
        assert!(matches!(answer, Ok(()) | Err(RejectedKind::ShutDown)));
        finish(pool);
        assert_eq!(ran.get(), ran_by_the_end);
        (answer.is_ok(), ran_by_the_end)
    });
    assert_reached(reached, [(true, 1), (false, 0)]);
}

#[test]
fn submit_against_shutdown_with_no_worker() {
    submit_against_shutdown(cold);
}

#[test]
fn submit_against_shutdown_with_a_worker() {
    submit_against_shutdown(warm);
}
