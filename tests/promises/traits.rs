//! The traits that users' code relies on. Most of these checks are made by the compiler.

use std::cell::Cell;
use std::error::Error;
use std::fmt::Debug;

use millpond::*;

use crate::support::{occupy, saturated, watchdog};

const fn shared<T: Send + Sync + Debug>() {}
const fn sent<T: Send + Debug>() {}
const fn cloned<T: Clone>() {}
const fn debugged<T: Debug>() {}
const fn error<T: Error + Send + Sync + 'static>() {}
const fn kind<T: Copy + Eq + Debug + Send + Sync>() {}
const fn future<T: Future + Unpin>() {}

/// A result that is `Send` and no more.
struct Opaque(#[expect(dead_code)] Cell<u8>);

const _: () = {
    shared::<Pool>();
    shared::<PoolHandle>();
    shared::<Stats>();
    shared::<Limits>();
    shared::<Histogram>();
    shared::<Queue>();
    shared::<Growth>();
    shared::<RejectionPolicy>();
    shared::<JoinHandle<u8>>();
    sent::<JoinHandle<Opaque>>();
    sent::<JoinSet<Opaque>>();
    sent::<Builder>();
    sent::<Task>();
    debugged::<TaskBuilder>();
    debugged::<TaskInfo>();
    debugged::<TaskReport>();
    cloned::<PoolHandle>();
    cloned::<Stats>();
    cloned::<Limits>();
    error::<ConfigError>();
    error::<Rejected>();
    error::<JoinError>();
    kind::<RejectedKind>();
    kind::<JoinErrorKind>();
    kind::<RunState>();
    future::<JoinHandle<std::marker::PhantomPinned>>();
};

fn through_anyhow<T, E: Error + Send + Sync + 'static>(result: Result<T, E>) -> anyhow::Error {
    (|| Ok(result?))().err().expect("the call fails")
}

#[test]
fn errors_pass_through_anyhow_and_keep_their_meaning() {
    watchdog(|| {
        assert!(through_anyhow(Pool::new(0)).is::<ConfigError>());

        let (pool, gate) = saturated(RejectionPolicy::Abort);
        let error = through_anyhow(pool.execute(|| ()));
        assert!(error.to_string().contains("full"), "{error}");
        assert_eq!(
            error.downcast::<Rejected>().unwrap().kind(),
            RejectedKind::Full
        );
        gate.open();
        pool.wait_idle();

        let error = through_anyhow(pool.submit(|| panic!("no ink")).unwrap().join());
        assert!(error.to_string().contains("no ink"), "{error}");
        assert_eq!(
            error.downcast::<JoinError>().unwrap().kind(),
            JoinErrorKind::Panicked
        );
    });
}

#[test]
fn a_join_error_names_its_task_on_one_line() {
    watchdog(|| {
        let pool = Pool::new(1).unwrap();
        let submit = |name| pool.task().name(name).submit(|| panic!("no ink")).unwrap();
        let error = submit("line\nbreak").join().unwrap_err();
        assert_eq!(
            error.to_string(),
            r#"task "line\nbreak" panicked: "no ink""#
        );
        assert_eq!(error.panic_message().as_deref(), Some("no ink"));

        let _gate = occupy(&pool, 1);
        let (cancelled, returned) = (submit("cancelled"), submit("returned"));
        let unnamed = pool.submit(|| ()).unwrap();
        cancelled.cancel();
        pool.shutdown_now();
        assert_eq!(cancelled.join().unwrap_err().name(), Some("cancelled"));
        assert_eq!(returned.join().unwrap_err().name(), Some("returned"));
        let error = unnamed.join().unwrap_err();
        assert_eq!((error.name(), error.panic_message()), (None, None));
    });
}

#[test]
fn a_task_and_its_result_need_only_be_send() {
    watchdog(|| {
        let pool = Pool::new(1).unwrap();
        let cell = Cell::new(7);
        assert_eq!(pool.submit(move || cell).unwrap().join().unwrap().get(), 7);
    });
}
