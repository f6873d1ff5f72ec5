//! `on_thread_start`, `on_thread_stop` and `on_terminated`.

use std::sync::OnceLock;
use std::thread;
use std::time::Duration;

use millpond::{Builder, Pool, PoolHandle, RejectedKind, RunState};

use crate::support::{Counter, GLANCE, Gate, Log, occupy, stays, watchdog};

/// Adds hooks that log `"start"`, `"stop"` and `"terminated"`.
fn logging(builder: Builder, log: &Log<&'static str>) -> Builder {
    let hook = |event| {
        let log = log.clone();
        move || log.push(event)
    };
    builder
        .on_thread_start(hook("start"))
        .on_thread_stop(hook("stop"))
        .on_terminated(hook("terminated"))
}

#[test]
fn each_thread_runs_its_own_start_and_stop_hook() {
    watchdog(|| {
        let (started, stopped) = (Log::new(), Log::new());
        let record = |log: &Log<String>| {
            let log = log.clone();
            move || log.push(thread::current().name().unwrap().to_owned())
        };
        let pool = Pool::builder()
            .name("mill")
            .threads(3)
            .on_thread_start(record(&started))
            .on_thread_stop(record(&stopped))
            .build()
            .unwrap();
        let gate = occupy(&pool, 3);
        let mut names = started.events();
        assert_eq!(stopped.events(), [""; 0]);
        gate.open();
        drop(pool);

        let mut stopped = stopped.events();
        names.sort();
        names.dedup();
        stopped.sort();
        assert_eq!(names.len(), 3);
        assert!(names.iter().all(|name| name.starts_with("mill-")));
        assert_eq!(stopped, names);
    });
}

#[test]
fn a_retiring_thread_runs_its_stop_hook_and_its_successor_starts_afresh() {
    watchdog(|| {
        let (log, stopped) = (Log::new(), Counter::new());
        let pool = logging(Pool::builder().threads(1), &log)
            .on_thread_stop(stopped.task())
            .keep_alive(Duration::from_millis(1))
            .core_timeout(true)
            .build()
            .unwrap();
        for round in 1..=2 {
            pool.execute(log.task("task")).unwrap();
            stopped.await_at_least(round);
        }
        drop(pool);
        let expected = "start task stop start task stop terminated";
        assert_eq!(log.events().join(" "), expected);
    });
}

#[test]
fn on_terminated_runs_once_and_last_however_the_pool_ends() {
    let endings: [fn(Pool); 4] = [
        drop,
        |pool| pool.shutdown(),
        |pool| drop(pool.shutdown_now()),
        |pool| {
            thread::scope(|s| {
                s.spawn(|| pool.shutdown());
                s.spawn(|| pool.shutdown_now());
            });
        },
    ];
    watchdog(move || {
        for (end, threads) in endings.iter().flat_map(|end| [(end, 0), (end, 3)]) {
            let log = Log::new();
            let pool = logging(Pool::builder().threads(3), &log).build().unwrap();
            drop(occupy(&pool, threads));
            let handle = pool.handle();
            end(pool);
            handle.shutdown();
            handle.wait_terminated();
            let (starts, stops) = (vec!["start"; threads], vec!["stop"; threads]);
            assert_eq!(log.events(), [starts, stops, vec!["terminated"]].concat());
        }
    });
}

#[test]
fn on_terminated_waits_for_the_stop_hook_of_a_thread_that_retired_earlier() {
    watchdog(|| {
        let (gate, terminated) = (Gate::new(), Counter::new());
        let in_hook = gate.clone();
        let pool = Pool::builder()
            .keep_alive(Duration::from_millis(1))
            .core_timeout(true)
            .on_thread_stop(move || in_hook.wait())
            .on_terminated(terminated.task());
        let (pool, gate) = (pool.build().unwrap(), gate);
        pool.execute(|| ()).unwrap();
        gate.await_arrivals(1);
        pool.shutdown();
        stays("on_terminated waits", || terminated.get() == 0);
        gate.open();
        pool.wait_terminated();
        assert_eq!(terminated.get(), 1);
    });
}

#[test]
fn terminated_is_not_seen_until_on_terminated_returns() {
    watchdog(|| {
        let gate = Gate::new();
        let in_hook = gate.clone();
        let pool = Pool::builder().on_terminated(move || in_hook.wait());
        let (pool, gate) = (pool.build().unwrap(), gate);
        // With a task still running, the hook falls to the worker and not to this thread.
        let task = occupy(&pool, 1);
        pool.shutdown();
        task.open();
        gate.await_arrivals(1);
        assert!(!pool.wait_terminated_timeout(GLANCE));
        assert_eq!(pool.state(), RunState::Tidying);
        gate.open();
        pool.wait_terminated();
        assert_eq!(pool.state(), RunState::Terminated);
    });
}

#[test]
fn panicking_thread_hooks_cost_no_task_and_no_hook_given_after_them() {
    watchdog(|| {
        let log = Log::new();
        let faulty = Pool::builder()
            .threads(1)
            .on_thread_start(|| panic!("start"))
            .on_thread_stop(|| panic!("stop"))
            .on_terminated(|| panic!("terminated"));
        let pool = logging(faulty, &log).build().unwrap();
        pool.submit(log.task("task")).unwrap().join().unwrap();
        pool.shutdown();
        pool.wait_terminated();
        assert_eq!(log.events(), ["start", "task", "stop", "terminated"]);
    });
}

#[test]
fn thread_hooks_given_twice_both_apply() {
    watchdog(|| {
        let log = Log::new();
        let pool = logging(logging(Pool::builder(), &log), &log);
        pool.build().unwrap().execute(log.task("task")).unwrap();
        let expected = "start start task stop stop terminated terminated";
        assert_eq!(log.events().join(" "), expected);
    });
}

#[test]
fn thread_hooks_may_call_back_into_the_pool() {
    static POOL: OnceLock<PoolHandle> = OnceLock::new();
    watchdog(|| {
        let answers = Log::new();
        let call_back = || {
            let answers = answers.clone();
            move || {
                let pool = POOL.get().unwrap();
                pool.prestart_core_threads().unwrap();
                let answer = pool.execute(|| ()).map_err(|refused| refused.kind());
                if answer.is_err() {
                    pool.shutdown_now();
                }
                answers.push((pool.stats().state, answer));
            }
        };
        let pool = Pool::builder()
            .threads(1)
            .on_thread_start(call_back())
            .on_thread_stop(call_back())
            .on_terminated(call_back())
            .build()
            .unwrap();
        POOL.set(pool.handle()).unwrap();
        pool.submit(|| ()).unwrap().join().unwrap();
        pool.shutdown();
        pool.wait_terminated();

        let refused = Err(RejectedKind::ShutDown);
        let expected = [
            (RunState::Running, Ok(())),
            (RunState::Stop, refused),
            (RunState::Tidying, refused),
        ];
        assert_eq!(answers.events(), expected);
    });
}
