//! `before_execute` and `after_execute`.

use std::panic::panic_any;
use std::sync::OnceLock;
use std::thread;
use std::time::{Duration, Instant};

use millpond::{Builder, JoinErrorKind, Pool, PoolHandle, Queue};

use crate::caller_runs;
use crate::support::{Counter, GLANCE, Gate, Log, assert_balanced, occupy, stays, watchdog};

/// Adds hooks that log `"<tag>before <name>"` and `"<tag>after <name>"` for named tasks.
fn logging(builder: Builder, tag: &'static str, log: &Log<String>) -> Builder {
    let (before, after) = (log.clone(), log.clone());
    builder
        .before_execute(move |task| {
            if let Some(name) = task.name() {
                before.push(format!("{tag}before {name}"));
            }
        })
        .after_execute(move |task, _| {
            if let Some(name) = task.name() {
                after.push(format!("{tag}after {name}"));
            }
        })
}

#[test]
fn hooks_surround_executed_and_submitted_tasks() {
    watchdog(|| {
        let log = Log::new();
        let pool = logging(Pool::builder().threads(1), "", &log);
        let pool = pool.build().unwrap();
        pool.task().name("a").execute(log.task("a".into())).unwrap();
        let last = pool.task().name(String::from("b"));
        last.submit(log.task("b".into())).unwrap().join().unwrap();
        let expected = ["before a", "a", "after a", "before b", "b", "after b"];
        assert_eq!(log.events(), expected);
    });
}

#[test]
fn hooks_run_on_the_thread_of_their_task() {
    watchdog(|| {
        let threads = Log::new();
        let (before, after) = (threads.clone(), threads.clone());
        let pool = Pool::builder()
            .before_execute(move |_| before.push(thread::current().id()))
            .after_execute(move |_, _| after.push(thread::current().id()))
            .build()
            .unwrap();
        let worker = pool.submit(|| thread::current().id()).unwrap();
        let worker = worker.join().unwrap();
        assert_eq!(threads.events(), [worker, worker]);
    });
}

#[test]
fn hooks_see_the_name_and_priority_or_their_defaults() {
    for queue in [Queue::bounded(8), Queue::priority(8)] {
        watchdog(move || {
            let seen = Log::new();
            let log = seen.clone();
            let pool = Pool::builder()
                .queue(queue)
                .before_execute(move |task| {
                    log.push((task.name().map(str::to_owned), task.priority()));
                })
                .build()
                .unwrap();
            pool.submit(|| ()).unwrap().join().unwrap();
            let urgent = pool.task().name("urgent").priority(250).submit(|| ());
            urgent.unwrap().join().unwrap();
            assert_eq!(seen.events(), [(None, 128), (Some("urgent".into()), 250)]);
        });
    }
}

#[test]
fn hooks_tell_the_wait_from_the_run_without_timing_switched_on() {
    watchdog(|| {
        let times = Log::new();
        let log = times.clone();
        let pool = Pool::builder()
            .threads(1)
            .after_execute(move |task, report| log.push((task.queue_wait(), report.run_time())))
            .build()
            .unwrap();
        let gate = occupy(&pool, 1);
        let start = Instant::now();
        let task = pool.submit(|| thread::sleep(GLANCE / 3)).unwrap();
        thread::sleep(GLANCE);
        gate.open();
        task.join().unwrap();
        let elapsed = start.elapsed();

        let (wait, run) = times.events()[1];
        assert!(wait >= GLANCE, "waited {wait:?}");
        assert!(run >= GLANCE / 3, "ran {run:?}");
        assert!(wait + run <= elapsed, "{wait:?} + {run:?} in {elapsed:?}");
    });
}

#[test]
fn after_execute_reports_panics_and_their_messages() {
    watchdog(|| {
        let reports = Log::new();
        let log = reports.clone();
        let pool = Pool::builder()
            .threads(1)
            .after_execute(move |_, report| {
                log.push((report.panicked(), report.panic_message().map(str::to_owned)));
            })
            .build()
            .unwrap();
        let tasks: [fn(); 4] = [
            || (),
            || panic!("a literal"),
            || panic_any(String::from("an owned string")),
            || panic_any(7_u8),
        ];
        let expected = [
            (false, None),
            (true, Some("a literal".to_owned())),
            (true, Some("an owned string".to_owned())),
            (true, None),
        ];
        for task in tasks {
            pool.execute(task).unwrap();
        }
        let [.., last] = tasks.map(|task| pool.submit(task).unwrap().join());
        assert_eq!(reports.events(), [expected.clone(), expected].concat());

        // Showing the panic to the hook does not take it from the handle.
        let payload = last.unwrap_err().into_panic().unwrap();
        assert_eq!(payload.downcast_ref(), Some(&7_u8));
    });
}

#[test]
fn a_handle_resolves_only_after_its_after_execute() {
    watchdog(|| {
        let gate = Gate::new();
        let in_hook = gate.clone();
        let pool = Pool::builder().after_execute(move |_, _| in_hook.wait());
        let (pool, gate) = (pool.build().unwrap(), gate);
        let task = pool.submit(|| 7).unwrap();
        gate.await_arrivals(1);
        stays("the handle waits for the hook", || !task.is_finished());
        gate.open();
        assert_eq!(task.join().unwrap(), 7);
    });
}

#[test]
fn a_joined_task_is_counted_and_its_thread_is_free_with_hooks_set() {
    watchdog(|| {
        let ended = Counter::new();
        let count = ended.task();
        let pool = Pool::builder()
            .threads(1)
            .queue(Queue::handoff())
            .timing(true)
            .after_execute(move |_, _| count())
            .build()
            .unwrap();
        for round in 1..=300 {
            pool.submit(|| ()).unwrap().join().unwrap();
            let stats = pool.stats();
            assert_eq!(ended.get() as u64, round);
            assert_eq!((stats.completed, stats.active), (round, 0));
            assert_eq!(stats.run_time.unwrap().count(), round);
        }
    });
}

#[test]
fn panicking_hooks_cost_no_task_no_thread_and_no_other_hook() {
    watchdog(|| {
        let (log, started) = (Log::new(), Counter::new());
        let faulty = Pool::builder()
            .threads(1)
            .on_thread_start(started.task())
            .before_execute(|_| panic!("before"))
            .after_execute(|_, _| panic!("after"));
        let pool = logging(faulty, "", &log).build().unwrap();

        let fine = pool.task().name("fine").submit(|| 7).unwrap();
        assert_eq!(fine.join().unwrap(), 7);
        let failed = pool.task().name("bad").submit(|| panic!("task")).unwrap();
        let payload = failed.join().unwrap_err().into_panic().unwrap();
        assert_eq!(payload.downcast_ref(), Some(&"task"));

        let expected = ["before fine", "after fine", "before bad", "after bad"];
        assert_eq!(log.events(), expected);
        let stats = pool.stats();
        assert_eq!((stats.completed, stats.panicked, started.get()), (1, 1, 1));
    });
}

#[test]
fn hooks_given_twice_both_apply() {
    watchdog(|| {
        let log = Log::new();
        let pool = logging(logging(Pool::builder(), "1 ", &log), "2 ", &log);
        let pool = pool.build().unwrap();
        let task = pool.task().name("x").submit(log.task("x".into()));
        task.unwrap().join().unwrap();

        let mut events = log.events();
        assert_eq!(events[..3], ["1 before x", "2 before x", "x"]);
        events[3..].sort();
        assert_eq!(events[3..], ["1 after x", "2 after x"]);
    });
}

#[test]
fn hooks_may_call_back_into_the_pool() {
    static POOL: OnceLock<PoolHandle> = OnceLock::new();
    fn call_back(name: Option<&str>, follow_ups: &Counter) {
        let pool = POOL.get().unwrap();
        if name == Some("root") && pool.stats().active > 0 {
            let longer = Duration::from_secs(5);
            pool.update_limits(|limits| limits.keep_alive += longer)
                .unwrap();
            let follow_up = pool.submit(follow_ups.task()).unwrap();
            follow_up.join().unwrap();
        }
    }

    watchdog(|| {
        let follow_ups = Counter::new();
        let (before, after) = (follow_ups.clone(), follow_ups.clone());
        let pool = Pool::builder()
            .threads(1)
            .before_execute(move |task| call_back(task.name(), &before))
            .after_execute(move |task, _| call_back(task.name(), &after))
            .build()
            .unwrap();
        POOL.set(pool.handle()).unwrap();
        pool.task().name("root").execute(|| ()).unwrap();
        pool.wait_idle();
        assert_eq!(follow_ups.get(), 2);
        assert_eq!(pool.limits().keep_alive, Duration::from_secs(70));
        assert_balanced(&pool.stats());
    });
}

#[test]
fn caller_run_tasks_pass_through_the_hooks_and_have_their_panics_caught() {
    watchdog(|| {
        let log = Log::new();
        let pool = logging(caller_runs(), "", &log).build().unwrap();
        let _gate = occupy(&pool, 1);
        pool.task().name("a").execute(log.task("a".into())).unwrap();
        pool.task().name("b").execute(|| panic!("b")).unwrap();
        let failed = pool.task().name("c").submit(|| panic!("c")).unwrap();

        assert_eq!(failed.join().unwrap_err().kind(), JoinErrorKind::Panicked);
        let expected = "before a, a, after a, before b, after b, before c, after c";
        assert_eq!(log.events().join(", "), expected);
        let stats = pool.stats();
        assert_eq!((stats.caller_ran, stats.accepted), (3, 1));
        assert_eq!((stats.completed, stats.panicked), (0, 0));
    });
}

#[test]
fn a_task_run_by_its_joiner_passes_through_the_hooks_once() {
    watchdog(|| {
        let log = Log::new();
        let pool = logging(Pool::builder().threads(1), "", &log);
        let pool = pool.build().unwrap();
        let (handle, body) = (pool.handle(), log.task("inner".into()));
        let outer = move || handle.task().name("inner").submit(body).unwrap().join();
        let outer = pool.task().name("outer").submit(outer).unwrap();
        outer.join().unwrap().unwrap();
        drop(pool);
        let expected = "before outer, before inner, inner, after inner, after outer";
        assert_eq!(log.events().join(", "), expected);
    });
}

#[test]
fn hooks_do_not_see_tasks_that_the_pool_never_runs() {
    watchdog(|| {
        let (log, ran) = (Log::new(), Counter::new());
        let pool = Pool::builder().threads(1).queue(Queue::bounded(2));
        let pool = logging(pool, "", &log).build().unwrap();
        let gate = occupy(&pool, 1);
        let cancelled = pool.task().name("cancelled").submit(ran.task());
        assert!(cancelled.unwrap().cancel());
        let expired = pool.task().name("expired").start_within(Duration::ZERO);
        expired.execute(ran.task()).unwrap();
        let refused = pool.task().name("refused").execute(ran.task());
        refused.unwrap_err().into_task().run();
        gate.open();
        drop(pool);
        assert_eq!(ran.get(), 1);
        assert_eq!(log.events(), [""; 0]);
    });
}

#[test]
fn hooks_see_each_scoped_task_and_nothing_else() {
    watchdog(|| {
        let (before, after) = (Counter::new(), Counter::new());
        let (count_before, count_after) = (before.task(), after.task());
        let pool = Pool::builder()
            .threads(2)
            .before_execute(move |_| count_before())
            .after_execute(move |_, _| count_after())
            .build()
            .unwrap();
        pool.scope(|s| (0..100).for_each(|_| s.execute(|| ())));
        assert_eq!((before.get(), after.get()), (100, 100));
        drop(pool);
        assert_eq!((before.get(), after.get()), (100, 100));
    });
}
