//! `report_every`, and the line that `Stats` prints.

use std::cell::RefCell;
use std::sync::{Arc, Mutex, OnceLock};
use std::time::{Duration, Instant};

use millpond::{Builder, Pool, PoolHandle, Queue, RunState, Stats};

use crate::busy_snapshot;
use crate::support::{Counter, Log, OnDrop, eventually, occupy, stays, watchdog};

const OFTEN: Duration = Duration::from_millis(2);
const HOURLY: Duration = Duration::from_secs(3600);

fn reporting(builder: Builder, period: Duration, reports: &Log<Stats>) -> Builder {
    let reports = reports.clone();
    builder.report_every(period, move |stats| reports.push(stats.clone()))
}

#[test]
fn reports_go_on_while_the_pool_is_saturated_and_while_it_drains() {
    watchdog(|| {
        let reports = Log::new();
        let pool = Pool::builder().threads(2).queue(Queue::bounded(1));
        let pool = reporting(pool, OFTEN, &reports).build().unwrap();
        let _gate = occupy(&pool, 2);
        pool.execute(|| ()).unwrap();
        let await_reports = |state| {
            eventually("three reports show a full pool", || {
                let full =
                    |s: &&Stats| (s.state, s.threads, s.active, s.queued) == (state, 2, 2, 1);
                reports.events().iter().filter(full).count() >= 3
            });
        };
        await_reports(RunState::Running);
        pool.shutdown();
        await_reports(RunState::Shutdown);
    });
}

#[test]
fn reports_come_no_faster_than_their_period_and_need_no_worker() {
    watchdog(|| {
        let (reports, start) = (Log::new(), Instant::now());
        let pool = reporting(Pool::builder(), OFTEN, &reports).build().unwrap();
        eventually("five reports come", || reports.events().len() >= 5);
        let count = reports.events().len() as u32;
        assert!(start.elapsed() >= OFTEN * count, "{count} reports");
        assert_eq!(pool.stats().largest_threads, 0);
    });
}

#[test]
fn reports_go_on_after_the_callback_panics() {
    watchdog(|| {
        let calls = Counter::new();
        let count = calls.task();
        let pool = Pool::builder().report_every(OFTEN, move |_| {
            count();
            panic!("planned");
        });
        let pool = pool.build().unwrap();
        calls.await_at_least(3);
        pool.shutdown();
        pool.wait_terminated();
    });
}

#[test]
fn a_long_period_does_not_delay_shutdown_and_gives_one_last_report() {
    let endings: [fn(Pool); 2] = [drop, |pool| {
        pool.shutdown();
        pool.detach().wait_terminated();
    }];
    watchdog(move || {
        for (end, period) in endings
            .iter()
            .flat_map(|end| [(end, HOURLY), (end, Duration::MAX)])
        {
            let reports = Log::new();
            let pool = reporting(Pool::builder(), period, &reports);
            let pool = pool.build().unwrap();
            (0..50).for_each(|_| pool.execute(|| ()).unwrap());
            end(pool);
            let [last] = &reports.events()[..] else {
                panic!("expected one report, not {:?}", reports.events());
            };
            assert_eq!((last.completed, last.queued, last.threads), (50, 0, 0));
            assert!(matches!(
                last.state,
                RunState::Tidying | RunState::Terminated
            ));
        }
    });
}

#[test]
fn the_reporter_is_joined_by_wait_terminated() {
    thread_local!(static AT_EXIT: RefCell<Option<OnDrop>> = const { RefCell::new(None) });
    watchdog(|| {
        let (reports, exited) = (Counter::new(), Counter::new());
        let (count, exits) = (reports.clone(), exited.clone());
        let pool = Pool::builder().report_every(OFTEN, move |_| {
            if count.bump() == 0 {
                AT_EXIT.set(Some(exits.on_drop()));
            }
        });
        let pool = pool.build().unwrap();
        reports.await_at_least(2);
        pool.shutdown();
        pool.wait_terminated();
        assert_eq!(exited.get(), 1);
        let total = reports.get();
        stays("no report follows the last", || reports.get() == total);
    });
}

#[test]
fn a_reporter_does_not_keep_a_detached_pool_alive() {
    watchdog(|| {
        let (reports, terminated) = (Log::new(), Counter::new());
        let pool = reporting(Pool::builder(), HOURLY, &reports).on_terminated(terminated.task());
        pool.build().unwrap().detach().execute(|| ()).unwrap();
        terminated.await_at_least(1);
        eventually("the last report comes", || reports.events().len() == 1);
        assert_eq!(reports.events()[0].completed, 1);
    });
}

#[test]
fn reports_given_twice_keep_their_own_periods() {
    watchdog(|| {
        let (rare, frequent) = (Log::new(), Log::new());
        let pool = reporting(reporting(Pool::builder(), HOURLY, &rare), OFTEN, &frequent);
        let pool = pool.build().unwrap();
        eventually("three reports come", || frequent.events().len() >= 3);
        assert_eq!(rare.events().len(), 0);
        drop(pool);
        assert_eq!(rare.events().len(), 1);
    });
}

#[test]
fn a_report_may_resize_the_pool_and_shut_it_down() {
    static POOL: OnceLock<PoolHandle> = OnceLock::new();
    watchdog(|| {
        let pool = Pool::builder().threads(1).report_every(OFTEN, |stats| {
            let Some(pool) = POOL.get() else { return };
            if stats.queued > 0 {
                let grown = pool.update_limits(|l| (l.core_threads, l.max_threads) = (2, 2));
                grown.unwrap();
            } else if stats.completed > 0 {
                pool.shutdown();
            }
        });
        let pool = pool.build().unwrap();
        let gate = occupy(&pool, 1);
        POOL.set(pool.handle()).unwrap();
        assert_eq!(pool.submit(|| 7).unwrap().join().unwrap(), 7);
        gate.open();
        pool.wait_terminated();
        assert_eq!(pool.stats().largest_threads, 2);
    });
}

#[test]
fn a_report_may_drop_the_pool() {
    watchdog(|| {
        let owner = Arc::new(Mutex::new(None::<Pool>));
        let shared = Arc::clone(&owner);
        let dropped = Counter::new();
        let count = dropped.task();
        let pool = Pool::builder().report_every(OFTEN, move |_| {
            let pool = shared.lock().unwrap().take();
            if let Some(pool) = pool {
                drop(pool);
                count();
            }
        });
        let pool = pool.build().unwrap();
        let handle = pool.handle();
        *owner.lock().unwrap() = Some(pool);
        handle.wait_terminated();
        assert_eq!(dropped.get(), 1);
    });
}

#[test]
fn stats_print_as_one_line_of_named_figures() {
    watchdog(|| {
        let mut stats = busy_snapshot(Pool::builder());
        stats.steals = 0;
        let expected = "state=running threads=3/3 largest=3 active=3 queued=7/7 \
            accepted=45 completed=20 rejected=8 panicked=4 cancelled=5 expired=6";
        assert_eq!(stats.to_string(), expected);

        stats.limits.queue_capacity = usize::MAX;
        assert_eq!(stats.to_string(), expected.replace("7/7", "7"));
    });
}

#[test]
fn the_line_ends_with_percentiles_when_timing_is_on() {
    watchdog(|| {
        let stats = busy_snapshot(Pool::builder().timing(true));
        let line = stats.to_string();
        let (waits, runs) = (stats.queue_wait.unwrap(), stats.run_time.unwrap());
        let ending = format!(
            " wait_p50={:.1?} wait_p99={:.1?} run_p50={:.1?} run_p99={:.1?}",
            waits.quantile(0.5),
            waits.quantile(0.99),
            runs.quantile(0.5),
            runs.quantile(0.99),
        );
        assert!(line.ends_with(&ending) && !line.contains('\n'), "{line}");
    });
}
