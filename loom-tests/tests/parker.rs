//! The shipped `Parker`, which the other models replace, over a stand-in futex and thread token.

#[path = "../../src/sync/platform/parker.rs"]
mod parker;
mod support;

use std::sync::Arc;

use millpond_loom::model::atomic::AtomicUsize;
use millpond_loom::model::atomic::Ordering::Relaxed;
use millpond_loom::model::{check, thread};

use parker::Parker;
use support::Plain;
use sync::Tick;

/// What the parker takes from the library.
mod sync {
    use std::sync::Mutex;
    use std::time::Duration;

    pub use millpond_loom::model::atomic;

    #[derive(Clone, Copy, PartialEq)]
    pub struct Tick(pub u64);

    impl Tick {
        pub const NEVER: Self = Self(u64::MAX);

        pub fn now() -> Self {
            Self(0)
        }

        pub fn since(self, earlier: Self) -> Duration {
            Duration::from_nanos(self.0 - earlier.0)
        }
    }

    /// Each access is a step at which loom may switch threads.
    #[derive(Default)]
    pub struct AtomicCell<T>(atomic::AtomicBool, Mutex<T>);

    impl<T: Default> AtomicCell<T> {
        fn swap(&self, value: T) -> T {
            self.0.swap(true, atomic::Ordering::AcqRel);
            std::mem::replace(&mut self.1.lock().unwrap(), value)
        }

        pub fn store(&self, value: T) {
            self.swap(value);
        }

        pub fn take(&self) -> T {
            self.swap(T::default())
        }
    }

    pub mod thread {
        use millpond_loom::model::Signal;

        #[derive(Clone, Default)]
        pub struct Thread(Signal);

        loom::thread_local!(static CURRENT: Thread = Thread::default());

        impl Thread {
            pub fn unpark(&self) {
                self.0.give();
            }
        }

        pub fn current() -> Thread {
            CURRENT.with(Thread::clone)
        }

        /// It never times out, so a lost wake-up is a deadlock.
        pub fn park_timeout(_: std::time::Duration) {
            current().0.wait();
        }
    }
}

/// For one word with one waiter.
mod futex {
    use std::cell::{Cell, RefCell};

    use millpond_loom::model::Signal;
    use millpond_loom::model::atomic::AtomicU32;
    use millpond_loom::model::atomic::Ordering::Relaxed;

    pub const AVAILABLE: bool = true;

    thread_local! {
        static SIGNAL: RefCell<Option<Signal>> = const { RefCell::new(None) };
        static WAITER: Cell<Option<Signal>> = const { Cell::new(None) };
    }

    /// Starts an execution.
    pub fn reset() {
        SIGNAL.set(Some(Signal::default()));
    }

    /// As in the kernel, testing the word and joining the queue are one step.
    pub fn wait(word: &AtomicU32, value: u32) {
        if word.compare_exchange(value, value, Relaxed, Relaxed) == Ok(value) {
            let signal = SIGNAL.with_borrow(Clone::clone).unwrap();
            WAITER.set(Some(signal.clone()));
            signal.wait();
        }
    }

    pub fn wake_one(word: &AtomicU32) {
        // Changes nothing, but lets loom switch threads here.
        word.fetch_or(0, Relaxed);
        WAITER.take().iter().for_each(Signal::give);
    }
}

/// Two wakers each count and unpark. The sleeper takes these deadlines in turn until it sees both.
fn two_wakers_against(deadlines: [Tick; 2]) {
    check(2, move || {
        futex::reset();
        let shared = Arc::new((Parker::default(), AtomicUsize::new(0)));
        for _ in 0..2 {
            let shared = Arc::clone(&shared);
            thread::spawn(move || {
                shared.1.fetch_add(1, Relaxed);
                shared.0.unpark();
            });
        }
        let mut deadlines = deadlines.into_iter().cycle();
        while shared.1.load(Relaxed) < 2 {
            shared.0.park(deadlines.next().unwrap());
        }
    });
}

#[test]
fn wakers_against_untimed_sleeps() {
    two_wakers_against([Tick::NEVER; 2]);
}

#[test]
fn wakers_against_timed_sleeps() {
    two_wakers_against([Tick(1); 2]);
}

#[test]
fn wakers_against_a_sleeper_that_changes_how_it_sleeps() {
    two_wakers_against([Tick(1), Tick::NEVER]);
}

#[test]
fn a_sleeper_sees_what_came_before_its_wake_up() {
    check(3, || {
        futex::reset();
        let (parker, data) = (Arc::new(Parker::default()), Plain::default());
        let (waker, write) = (Arc::clone(&parker), data.task());
        thread::spawn(move || {
            write();
            waker.unpark();
        });
        parker.park(Tick::NEVER);
        assert_eq!(data.get(), 1);
    });
}
