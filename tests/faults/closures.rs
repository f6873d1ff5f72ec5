//! Closures and results of every size and alignment, on every way out of the pool.

use std::hint::black_box;
use std::sync::atomic::{AtomicUsize, Ordering::SeqCst};

use millpond::{Pool, PoolHandle, RejectionPolicy, Task};

use crate::support::*;

/// The cargo of a closure. It reports to statics, so that the closure holds nothing else.
struct Cargo<Align, const BYTES: usize> {
    _align: [Align; 0],
    bytes: [u8; BYTES],
}

static RUNS: AtomicUsize = AtomicUsize::new(0);
static INTACT_DROPS: AtomicUsize = AtomicUsize::new(0);

#[repr(align(16))]
struct Align16;
#[repr(align(128))]
struct Align128;
#[repr(align(4096))]
struct Align4096;

impl<Align: Send + 'static, const BYTES: usize> Cargo<Align, BYTES> {
    fn task() -> impl FnOnce() -> Self + Send {
        let cargo = Self {
            _align: [],
            bytes: Self::PATTERN,
        };
        move || {
            RUNS.fetch_add(1, SeqCst);
            cargo
        }
    }

    fn plain_task() -> impl FnOnce() + Send {
        let task = Self::task();
        let plain = move || drop(task());
        assert_eq!(size_of_val(&plain), size_of::<Self>());
        plain
    }

    /// Submits two tasks: one with a handle, which is dropped, and one without.
    fn submit_pair(pool: &PoolHandle) {
        _ = pool.execute(Self::plain_task());
        _ = pool.submit(Self::task());
    }

    fn travels_intact() {
        let expect = |way: &str, runs: usize, drops: usize| {
            let seen = (RUNS.swap(0, SeqCst), INTACT_DROPS.swap(0, SeqCst));
            assert_eq!(
                seen,
                (runs, drops),
                "{way}: {}",
                std::any::type_name::<Self>()
            );
        };

        let pool = Pool::new(2).unwrap();
        (0..100).for_each(|_| Self::submit_pair(&pool));
        on_worker(&pool, |pool| (0..100).for_each(|_| Self::submit_pair(pool)));
        drop(pool);
        expect("run", 400, 400);

        let pool = bounded(1, 4, RejectionPolicy::DiscardOldest);
        let joined = |pool: &PoolHandle| {
            drop(
                pool.task()
                    .name("named")
                    .submit(Self::task())
                    .unwrap()
                    .join()
                    .unwrap(),
            )
        };
        joined(&pool);
        on_worker(&pool, joined);
        expect("joined", 2, 2);

        let _gate = occupy(&pool, 1);
        (0..3).for_each(|_| Self::submit_pair(&pool));
        expect("evicted", 0, 2);

        let mut returned = pool.shutdown_now();
        returned.drain(..2).for_each(Task::run);
        drop(returned);
        expect("returned", 2, 4);

        Self::submit_pair(&pool);
        pool.execute(Self::plain_task())
            .unwrap_err()
            .into_task()
            .run();
        expect("refused", 1, 3);
    }
}

impl<Align, const BYTES: usize> Cargo<Align, BYTES> {
    const PATTERN: [u8; BYTES] = {
        let (mut bytes, mut index) = ([0; BYTES], 0);
        while index < BYTES {
            bytes[index] = (index % 251) as u8 + 1;
            index += 1;
        }
        bytes
    };
}

impl<Align, const BYTES: usize> Drop for Cargo<Align, BYTES> {
    fn drop(&mut self) {
        // Without `black_box` the compiler may assume the alignment that is being checked.
        let aligned = black_box(&raw const *self).is_aligned();
        if aligned && self.bytes == Self::PATTERN {
            INTACT_DROPS.fetch_add(1, SeqCst);
        }
    }
}

// One test, because all cargo shares the two counters.
#[test]
fn closures_of_any_size_and_alignment_arrive_intact_and_drop_once() {
    watchdog(|| {
        Cargo::<u8, 0>::travels_intact();
        Cargo::<u8, 1>::travels_intact();
        Cargo::<usize, 24>::travels_intact();
        Cargo::<u8, 25>::travels_intact();
        Cargo::<usize, 104>::travels_intact();
        Cargo::<u8, 1_025>::travels_intact();
        Cargo::<u8, 20_000>::travels_intact();
        Cargo::<Align16, 16>::travels_intact();
        Cargo::<Align128, 0>::travels_intact();
        Cargo::<Align128, 100>::travels_intact();
        Cargo::<Align4096, 5_000>::travels_intact();
    });
}

#[test]
fn closures_of_mixed_sizes_outlive_the_thread_and_the_pool_that_stored_them() {
    watchdog(|| {
        fn submit<const WORDS: usize>(pool: &PoolHandle, number: usize, log: &Log<usize>) {
            let (words, log) = ([number; WORDS], log.clone());
            pool.execute(move || log.push(words.iter().sum::<usize>() / WORDS))
                .unwrap();
        }
        let pool = Pool::new(1).unwrap();
        let gate = occupy(&pool, 1);
        let log = Log::new();
        in_parallel(1, |_| {
            for number in 0..1_000 {
                [submit::<1>, submit::<3>, submit::<13>, submit::<200>][number % 4](
                    &pool, number, &log,
                );
            }
        });
        let returned = pool.shutdown_now();
        drop((gate, pool));
        returned.into_iter().for_each(Task::run);
        let mut numbers = log.events();
        numbers.sort_unstable();
        assert_eq!(numbers, Vec::from_iter(0..1_000));
    });
}
