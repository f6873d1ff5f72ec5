//! Model threads, in the shape of `std::thread`.
#![allow(missing_docs, reason = "the names and meanings are std's")]

use std::sync::{Arc, Mutex};
use std::{fmt, io};

use super::atomic::AtomicBool;
use super::atomic::Ordering::{Relaxed, Release};
use super::{Parker, world};
use crate::sync::Tick;

/// In words. Loom's default is too small for an unoptimised pool, or for printing a backtrace.
const STACK: usize = 0x1_0000;

#[derive(Debug, Default)]
pub struct Builder(());

impl Builder {
    pub fn new() -> Self {
        Self(())
    }

    pub fn name(self, _: String) -> Self {
        self
    }

    pub fn stack_size(self, _: usize) -> Self {
        self
    }

    pub fn spawn<T: Send + 'static>(
        self,
        body: impl FnOnce() -> T + Send + 'static,
    ) -> io::Result<JoinHandle<T>> {
        Ok(spawn(body))
    }
}

struct End<T> {
    result: Mutex<Option<T>>,
    is_finished: AtomicBool,
    joiner: Parker,
}

pub struct JoinHandle<T>(Arc<End<T>>);

pub fn spawn<T: Send + 'static>(body: impl FnOnce() -> T + Send + 'static) -> JoinHandle<T> {
    let end = Arc::new(End {
        result: Mutex::new(None),
        is_finished: AtomicBool::new(false),
        joiner: Parker::default(),
    });
    let handle = JoinHandle(Arc::clone(&end));
    let body = world::enrol(move || {
        let result = body();
        *end.result.lock().expect("no panic happens under it") = Some(result);
        end.is_finished.store(true, Release);
        end.joiner.unpark();
    });
    let builder = loom::thread::Builder::new().stack_size(STACK);
    builder.spawn(body).expect("loom's spawn cannot fail");
    handle
}

impl<T> JoinHandle<T> {
    pub fn join(self) -> std::thread::Result<T> {
        self.0.joiner.park(Tick::NEVER);
        let mut result = self.0.result.lock().expect("no panic happens under it");
        Ok(result.take().expect("only its end unparks the joiner"))
    }

    pub fn is_finished(&self) -> bool {
        self.0.is_finished.load(Relaxed)
    }
}

impl<T> fmt::Debug for JoinHandle<T> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("JoinHandle").finish_non_exhaustive()
    }
}

pub fn yield_now() {
    world::yield_now();
}
