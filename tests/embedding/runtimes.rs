//! Runs one async test on several executors.

use std::panic::resume_unwind;
use std::pin::Pin;

use futures_lite::future::poll_once;
use tokio::runtime::Builder;

/// Turns each named `async fn` into a test per executor.
macro_rules! on_every_runtime {
    ($($test:ident),+ $(,)?) => {$(
        mod $test {
            use $crate::runtimes::{on_current_thread, on_multi_thread};
            use $crate::support::watchdog;

            #[test]
            fn tokio_current_thread() {
                watchdog(|| on_current_thread(super::$test()));
            }

            #[test]
            fn tokio_multi_thread() {
                watchdog(|| on_multi_thread(super::$test()));
            }

            #[test]
            fn plain_block_on() {
                watchdog(|| futures_lite::future::block_on(super::$test()));
            }
        }
    )+};
}

pub fn on_current_thread(test: impl Future<Output = ()>) {
    let runtime = Builder::new_current_thread().build().unwrap();
    runtime.block_on(test);
}

/// Spawns `test`, so that every future it awaits has to be `Send`.
pub fn on_multi_thread(test: impl Future<Output = ()> + Send + 'static) {
    let runtime = Builder::new_multi_thread().worker_threads(2).build();
    let runtime = runtime.unwrap();
    let ended = runtime.block_on(runtime.spawn(test));
    ended.unwrap_or_else(|error| resume_unwind(error.into_panic()));
}

/// Polls `future` once, checks that it has to wait, and gives it back.
pub async fn begin<F: Future>(future: F) -> Pin<Box<F>> {
    let mut future = Box::pin(future);
    let ready = poll_once(&mut future).await.is_some();
    assert!(!ready, "the future did not wait");
    future
}
