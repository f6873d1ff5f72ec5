//! Loom's atomics, with three of its gaps closed.
//!
//! Loom tries a write before an earlier access only if that was the atomic's *last* one. So when a
//! thread loads and then writes, as every CAS loop does, its race with other threads' loads is
//! never explored. Here each reader leaves a tripwire, which the next writer touches.
//!
//! Loom also lets a plain store slip in between another thread's read-modify-write and the value
//! that it read, which no machine does. Here a store is a swap.
//!
//! And it never switches threads just before a fence, so whoever sees a write and then passes a fence
//! also sees all that came before the writer's *next* fence. Here fences race with each other.
#![allow(missing_docs, reason = "the names and meanings are std's")]

pub use std::sync::atomic::Ordering;
use std::sync::{Arc, Mutex, MutexGuard};

use loom::MAX_THREADS;

use super::world::{self, thread_number};

/// Makes loom try both orders of two threads' touches, and orders no memory.
#[derive(Debug, Default)]
pub(super) struct Tripwire(loom::sync::Condvar);

impl Tripwire {
    pub(super) fn touch(&self) {
        world::step(|| self.0.notify_one());
    }
}

pub fn fence(order: Ordering) {
    world::approach_fence();
    loom::sync::atomic::fence(order);
}

#[derive(Clone, Debug, Default)]
struct Accesses {
    /// For each thread that has read since the last write.
    readers: [Option<Arc<Tripwire>>; MAX_THREADS],
    last: Option<usize>,
}

#[derive(Debug, Default)]
struct Trace(Mutex<Accesses>);

impl Trace {
    fn accesses(&self) -> MutexGuard<'_, Accesses> {
        self.0.lock().expect("no panic happens under this lock")
    }

    fn read<T>(&self, load: impl FnOnce() -> T) -> T {
        let me = thread_number();
        let wire = self.accesses().readers[me].clone().unwrap_or_default();
        wire.touch();
        let value = world::step(load);
        let mut accesses = self.accesses();
        accesses.readers[me] = Some(wire);
        accesses.last = Some(me);
        value
    }

    fn write<T>(&self, write: impl FnOnce() -> T) -> T {
        let me = thread_number();
        let Accesses { readers, last } = self.accesses().clone();
        for (reader, wire) in readers.iter().enumerate() {
            if reader != me && Some(reader) != last {
                wire.iter().for_each(|wire| wire.touch());
            }
        }
        let value = world::step(write);
        *self.accesses() = Accesses {
            last: Some(me),
            ..Accesses::default()
        };
        value
    }
}

macro_rules! atomic {
    ($name:ident: $kind:ty; $($update:ident)*) => {
        #[derive(Debug, Default)]
        pub struct $name(loom::sync::atomic::$name, Trace);

        impl $name {
            pub fn new(value: $kind) -> Self {
                Self(loom::sync::atomic::$name::new(value), Trace::default())
            }

            pub fn load(&self, order: Ordering) -> $kind {
                self.1.read(|| self.0.load(order))
            }

            pub fn store(&self, value: $kind, order: Ordering) {
                self.swap(value, order);
            }

            pub fn compare_exchange(
                &self,
                old: $kind,
                new: $kind,
                success: Ordering,
                failure: Ordering,
            ) -> Result<$kind, $kind> {
                self.1.write(|| self.0.compare_exchange(old, new, success, failure))
            }

            pub fn compare_exchange_weak(
                &self,
                old: $kind,
                new: $kind,
                success: Ordering,
                failure: Ordering,
            ) -> Result<$kind, $kind> {
                self.compare_exchange(old, new, success, failure)
            }

            pub fn fetch_update(
                &self,
                success: Ordering,
                failure: Ordering,
                mut change: impl FnMut($kind) -> Option<$kind>,
            ) -> Result<$kind, $kind> {
                let mut seen = self.load(failure);
                while let Some(new) = change(seen) {
                    match self.compare_exchange(seen, new, success, failure) {
                        Ok(old) => return Ok(old),
                        Err(newer) => seen = newer,
                    }
                }
                Err(seen)
            }

            $(pub fn $update(&self, value: $kind, order: Ordering) -> $kind {
                self.1.write(|| self.0.$update(value, order))
            })*
        }
    };
}

macro_rules! integers {
    ($($name:ident: $kind:ty),*) => {$(
        atomic!($name: $kind; swap fetch_and fetch_or fetch_xor fetch_add fetch_sub fetch_max fetch_min);
    )*};
}

atomic!(AtomicBool: bool; swap fetch_and fetch_or);
integers!(AtomicU8: u8, AtomicU32: u32, AtomicU64: u64, AtomicUsize: usize);
