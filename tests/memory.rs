//! What the pool allocates, counted by the global allocator.

mod support;

use std::alloc::{GlobalAlloc, Layout, System};
use std::hint::black_box;
use std::sync::atomic::{AtomicIsize, Ordering::Relaxed};
use std::sync::{Mutex, PoisonError};
use std::time::Duration;

use millpond::{Growth, Pool, PoolHandle, Queue, RejectedKind, RejectionPolicy};
use support::*;

const KIB: isize = 1 << 10;
const MIB: isize = 1 << 20;

static LIVE_BYTES: AtomicIsize = AtomicIsize::new(0);

struct Counting;

// SAFETY: every call goes to the system allocator unchanged.
unsafe impl GlobalAlloc for Counting {
    unsafe fn alloc(&self, layout: Layout) -> *mut u8 {
        LIVE_BYTES.fetch_add(layout.size() as isize, Relaxed);
        // SAFETY: the caller's promises about `layout` are the ones that `System` needs.
        unsafe { System.alloc(layout) }
    }

    unsafe fn dealloc(&self, pointer: *mut u8, layout: Layout) {
        LIVE_BYTES.fetch_sub(layout.size() as isize, Relaxed);
        // SAFETY: `pointer` came from `System`, through `alloc` above, with this layout.
        unsafe { System.dealloc(pointer, layout) }
    }
}

#[global_allocator]
static ALLOCATOR: Counting = Counting;

/// Runs `test` while no other does, since the count belongs to the whole process.
fn alone(test: impl FnOnce() + Send + 'static) {
    static TURN: Mutex<()> = Mutex::new(());
    let _turn = TURN.lock().unwrap_or_else(PoisonError::into_inner);
    watchdog_within(10 * PATIENCE, test);
}

/// The number of live bytes at some moment.
#[derive(Clone, Copy)]
struct Baseline(isize);

impl Baseline {
    fn now() -> Self {
        Self(LIVE_BYTES.load(Relaxed))
    }

    fn growth(self) -> isize {
        LIVE_BYTES.load(Relaxed) - self.0
    }

    #[track_caller]
    fn assert_within(self, limit: isize) {
        let growth = self.growth();
        assert!(growth <= limit, "grew by {growth} bytes, more than {limit}");
    }

    /// For memory that workers free after their last task has ended.
    #[track_caller]
    fn assert_returns_within(self, limit: isize) {
        _ = comes_true(|| self.growth() <= limit);
        self.assert_within(limit);
    }
}

fn submit_words<const WORDS: usize>(pool: &PoolHandle, count: usize) {
    for number in 0..count {
        let words = [number; WORDS];
        pool.execute(move || _ = black_box(words)).unwrap();
    }
}

#[test]
fn nothing_is_allocated_in_proportion_to_a_limit() {
    alone(|| {
        for queue in [Queue::bounded(1 << 30), Queue::priority(1 << 30)] {
            let baseline = Baseline::now();
            let pool = elastic(32_767, 32_767).queue(queue).build().unwrap();
            on_worker(&pool, |_| ());
            pool.update_limits(|limits| limits.queue_capacity = usize::MAX)
                .unwrap();
            // Less than two bytes for each thread allowed.
            baseline.assert_within(63 * KIB);
        }
    });
}

fn assert_a_million_tiny_tasks_take_48_bytes_each(pool: &PoolHandle) {
    const TASKS: usize = 1_000_000;
    let baseline = Baseline::now();
    submit_words::<2>(pool, TASKS);
    assert_eq!(pool.stats().queued, TASKS);
    assert!(
        baseline.growth() >= 16 * TASKS as isize,
        "the count misses the captures"
    );
    baseline.assert_within(48 * TASKS as isize);
}

#[test]
fn a_million_queued_tiny_tasks_take_at_most_48_bytes_each() {
    alone(|| {
        let pool = Pool::new(2).unwrap();
        let _gate = occupy(&pool, 2);
        assert_a_million_tiny_tasks_take_48_bytes_each(&pool);
    });
}

#[test]
fn a_million_tiny_tasks_queued_by_a_worker_take_at_most_48_bytes_each() {
    alone(|| {
        let pool = Pool::new(2).unwrap();
        let _other = occupy(&pool, 1);
        on_worker(&pool, assert_a_million_tiny_tasks_take_48_bytes_each);
    });
}

#[test]
#[cfg_attr(debug_assertions, ignore = "slow unoptimised: run it with --release")]
fn the_default_queue_refuses_the_16_777_217th_task_and_frees_its_memory_after_the_drain() {
    const CAPACITY: usize = 1 << 24;
    alone(|| {
        let pool = Pool::builder().build().unwrap();
        let gate = occupy(&pool, pool.limits().max_threads);
        let baseline = Baseline::now();
        let accepted = (0..=CAPACITY)
            .take_while(|_| pool.execute(|| ()).is_ok())
            .count();
        // Q1 allows a refusal within 1% of a capacity this large.
        assert!(
            (CAPACITY - CAPACITY / 100..=CAPACITY).contains(&accepted),
            "{accepted}"
        );
        assert_eq!(pool.execute(|| ()).unwrap_err().kind(), RejectedKind::Full);
        gate.open();
        pool.wait_idle();
        assert_eq!(pool.stats().completed, (accepted + gate.arrivals()) as u64);
        baseline.assert_returns_within(MIB);
    });
}

#[test]
fn a_burst_submitted_by_a_worker_is_freed_after_the_drain() {
    alone(|| {
        let pool = elastic(1, 2).growth(Growth::QueueFirst).build().unwrap();
        let baseline = Baseline::now();
        on_worker(&pool, |pool| submit_words::<1>(pool, 200_000));
        pool.wait_idle();
        baseline.assert_returns_within(MIB);
    });
}

#[test]
fn large_closures_are_freed_after_the_drain() {
    alone(|| {
        let pool = Pool::new(2).unwrap();
        let gate = occupy(&pool, 2);
        let baseline = Baseline::now();
        submit_words::<13>(&pool, 50_000);
        submit_words::<1_000>(&pool, 1_000);
        gate.open();
        pool.wait_idle();
        baseline.assert_returns_within(MIB);
    });
}

#[test]
fn thousands_of_threads_start_and_retire_in_flat_memory() {
    alone(|| {
        let started = Counter::new();
        let builder = elastic(0, 16).keep_alive(Duration::from_micros(1));
        let pool = builder.on_thread_start(started.task()).build().unwrap();
        let churn_until = |threads: usize| {
            while started.get() < threads {
                let gate = Gate::new();
                for _ in 0..16 {
                    let (handle, wait) = (pool.handle(), gate.task());
                    // Submitting makes each thread set up whatever it keeps for that.
                    pool.execute(move || {
                        wait();
                        submit_words::<13>(&handle, 1);
                    })
                    .unwrap();
                }
                gate.await_arrivals(16);
                gate.open();
                eventually("every thread retires", || pool.stats().threads == 0);
            }
        };
        churn_until(300);
        let baseline = Baseline::now();
        churn_until(2_300);
        // Less than the name and handle of each thread would take.
        baseline.assert_returns_within(128 * KIB);
    });
}

#[test]
fn dropped_pools_leave_nothing_behind() {
    alone(|| {
        let use_pools = |count: usize| {
            for _ in 0..count {
                let pool = Pool::new(2).unwrap();
                on_worker(&pool, |pool| submit_words::<13>(pool, 10));
            }
        };
        use_pools(50);
        let baseline = Baseline::now();
        use_pools(300);
        baseline.assert_returns_within(128 * KIB);
    });
}

#[test]
fn inline_joins_do_not_pile_up_in_a_workers_deque() {
    fn tree(pool: &PoolHandle, depth: u32, joins_older_first: bool, baseline: Baseline) -> isize {
        if depth == 0 {
            return baseline.growth();
        }
        let mut halves = [pool.clone(), pool.clone()].map(|handle| {
            pool.submit(move || tree(&handle, depth - 1, joins_older_first, baseline))
                .unwrap()
        });
        if !joins_older_first {
            halves.reverse();
        }
        halves
            .map(|half| half.join().unwrap())
            .into_iter()
            .max()
            .unwrap()
    }
    alone(|| {
        for joins_older_first in [false, true] {
            let pool = Pool::new(2).unwrap();
            let _other = occupy(&pool, 1);
            let peak = on_worker(&pool, move |pool| {
                tree(pool, 15, joins_older_first, Baseline::now())
            });
            // Less than four bytes for each of the 65,534 joins.
            assert!(peak < 255 * KIB, "grew by {peak} bytes");
        }
    });
}

fn assert_joins_in_a_loop_take_flat_memory(pool: Pool) {
    on_worker(&pool, |pool| {
        let baseline = Baseline::now();
        for _ in 0..30_000 {
            pool.submit(|| ()).unwrap().join().unwrap();
        }
        baseline.assert_within(256 * KIB);
    });
}

#[test]
fn inline_joins_do_not_pile_up_in_a_one_thread_pool() {
    alone(|| assert_joins_in_a_loop_take_flat_memory(Pool::new(1).unwrap()));
}

#[test]
fn inline_joins_do_not_pile_up_in_an_evicting_or_priority_queue() {
    alone(|| {
        assert_joins_in_a_loop_take_flat_memory(bounded(1, 4, RejectionPolicy::DiscardOldest));
        let priority = Pool::builder().threads(1).queue(Queue::priority(4));
        assert_joins_in_a_loop_take_flat_memory(priority.build().unwrap());
    });
}

#[test]
fn evicted_and_refused_tasks_hold_no_memory() {
    alone(|| {
        for policy in [
            RejectionPolicy::DiscardOldest,
            RejectionPolicy::Discard,
            RejectionPolicy::CallerRuns,
        ] {
            let (pool, _gate) = saturated(policy);
            let baseline = Baseline::now();
            submit_words::<13>(&pool, 20_000);
            baseline.assert_within(256 * KIB);
        }
    });
}

#[test]
fn a_handle_that_is_kept_pins_one_small_chunk_at_most() {
    alone(|| {
        let pool = Pool::new(2).unwrap();
        let baseline = Baseline::now();
        let handles = (0..50_000).map(|_| pool.submit(|| ()).unwrap());
        let kept: Vec<_> = handles.step_by(1_000).collect();
        pool.wait_idle();
        baseline.assert_within((kept.len() as isize * 8 + 128) * KIB);
    });
}
