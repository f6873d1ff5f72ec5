//! `context`: what a task inherits from the code that submitted it.

use std::cell::Cell;
use std::sync::Once;

use futures_lite::future::block_on;
use millpond::{Builder, Pool, Queue};
use tracing::{Span, info_span};

use crate::caller_runs;
use crate::support::{Counter, Log, OnDrop, occupy, watchdog};

/// Builds a pool that carries `tracing` spans into its tasks.
fn traced(builder: Builder) -> Pool {
    static SUBSCRIBER: Once = Once::new();
    SUBSCRIBER.call_once(|| {
        tracing::subscriber::set_global_default(tracing_subscriber::registry()).unwrap();
    });
    let builder = builder.context(Span::current, |span| span.entered());
    builder.build().unwrap()
}

fn current_span() -> Option<&'static str> {
    Span::current().metadata().map(|span| span.name())
}

#[test]
fn every_way_to_submit_carries_the_span() {
    watchdog(|| {
        let (pool, seen) = (traced(Pool::builder().threads(2)), Log::new());
        let look = || {
            let seen = seen.clone();
            move || seen.push(current_span())
        };
        info_span!("request").in_scope(|| {
            pool.execute(look()).unwrap();
            pool.submit(look()).unwrap();
            pool.try_execute(look()).unwrap();
            pool.try_submit(look()).unwrap();
            block_on(pool.execute_async(look())).unwrap();
            block_on(pool.submit_async(look())).unwrap();
            pool.task().name("named").execute(look()).unwrap();
        });
        drop(pool);
        assert_eq!(seen.events(), [Some("request"); 7]);
    });
}

#[test]
fn each_task_has_its_own_span_and_none_lingers_even_after_a_panic() {
    watchdog(|| {
        let pool = traced(Pool::builder().threads(1));
        let gate = occupy(&pool, 1);
        let look = || pool.submit(current_span).unwrap();
        let first = info_span!("first").in_scope(look);
        let after_first = look();
        let failed = info_span!("failing").in_scope(|| {
            let fail = || panic!("in {:?}", current_span());
            pool.submit(fail).unwrap()
        });
        let after_failed = look();
        gate.open();

        assert_eq!(first.join().unwrap(), Some("first"));
        assert_eq!(after_first.join().unwrap(), None);
        let payload = failed.join().unwrap_err().into_panic().unwrap();
        let message = payload.downcast::<String>().unwrap();
        assert_eq!(*message, r#"in Some("failing")"#);
        assert_eq!(after_failed.join().unwrap(), None);
    });
}

#[test]
fn a_task_run_by_its_joiner_enters_its_own_span_and_restores_the_outer_one() {
    watchdog(|| {
        let pool = traced(Pool::builder().threads(1));
        let handle = pool.handle();
        let parent = move || {
            let own = info_span!("child").in_scope(|| handle.submit(current_span).unwrap());
            let inherited = handle.submit(current_span).unwrap();
            let children = [own, inherited].map(|child| child.join().unwrap());
            (children, current_span())
        };
        let parent = info_span!("parent").in_scope(|| pool.submit(parent).unwrap());
        let (children, afterwards) = parent.join().unwrap();
        assert_eq!(children, [Some("child"), Some("parent")]);
        assert_eq!(afterwards, Some("parent"));
    });
}

#[test]
fn a_caller_run_task_leaves_its_callers_span_as_it_was() {
    watchdog(|| {
        let pool = traced(caller_runs());
        let _gate = occupy(&pool, 1);
        info_span!("request").in_scope(|| {
            pool.execute(|| panic!("planned")).unwrap();
            let seen = pool.submit(current_span).unwrap().join().unwrap();
            assert_eq!([seen, current_span()], [Some("request"); 2]);
        });
        assert_eq!(current_span(), None);
        assert_eq!(pool.stats().caller_ran, 2);
    });
}

#[test]
fn scoped_tasks_carry_the_span_of_their_own_execute_call() {
    watchdog(|| {
        let pool = traced(Pool::builder().threads(2));
        let mut seen = [None; 2];
        let [first, second] = &mut seen;
        pool.scope(|s| {
            info_span!("first").in_scope(|| s.execute(|| *first = current_span()));
            info_span!("second").in_scope(|| s.execute(|| *second = current_span()));
        });
        assert_eq!(seen, [Some("first"), Some("second")]);
    });
}

#[test]
fn contexts_given_twice_both_apply() {
    thread_local!(static TENANT: Cell<u32> = const { Cell::new(0) });
    watchdog(|| {
        let pool = traced(Pool::builder().context(
            || TENANT.get(),
            |tenant| {
                let previous = TENANT.replace(tenant);
                OnDrop::new(move || TENANT.set(previous))
            },
        ));
        TENANT.set(42);
        let look = || (TENANT.get(), current_span());
        let task = info_span!("request").in_scope(|| pool.submit(look).unwrap());
        assert_eq!(task.join().unwrap(), (42, Some("request")));
    });
}

#[test]
fn contexts_are_left_in_the_reverse_order_of_entering() {
    watchdog(|| {
        let log = Log::new();
        let enter = |entering, leaving| {
            let log = log.clone();
            move |()| {
                log.push(entering);
                OnDrop::new(log.task(leaving))
            }
        };
        let pool = Pool::builder()
            .context(|| (), enter("(", ")"))
            .context(|| (), enter("[", "]"));
        pool.build().unwrap().execute(log.task("task")).unwrap();
        assert_eq!(log.events().concat(), "([task])");
    });
}

#[test]
fn the_context_of_a_task_that_never_runs_is_dropped_without_being_entered() {
    watchdog(|| {
        let (captured, dropped, entered) = (Counter::new(), Counter::new(), Counter::new());
        let (count_capture, drops, count_entry) =
            (captured.task(), dropped.clone(), entered.task());
        let capture = move || {
            count_capture();
            drops.on_drop()
        };
        let pool = Pool::builder()
            .threads(1)
            .queue(Queue::bounded(2))
            .context(capture, move |_| count_entry())
            .build()
            .unwrap();
        let gate = occupy(&pool, 1);
        assert!(pool.submit(|| ()).unwrap().cancel());
        pool.execute(|| ()).unwrap();
        pool.execute(|| ()).unwrap_err();
        assert_eq!(pool.shutdown_now().len(), 1);
        gate.open();
        drop(pool);
        assert_eq!(entered.get(), 1);
        assert!(captured.get() >= 3);
        assert_eq!(dropped.get(), captured.get());
    });
}

#[test]
fn a_panic_on_capturing_entering_or_leaving_costs_no_task_and_no_thread() {
    let builders = [
        Pool::builder().context(|| panic!("capture"), |()| ()),
        Pool::builder().context(|| (), |()| panic!("enter")),
        Pool::builder().context(|| (), |()| OnDrop::new(|| panic!("leave"))),
    ];
    watchdog(|| {
        for builder in builders {
            let started = Counter::new();
            let pool = builder.threads(1).on_thread_start(started.task());
            let pool = pool.build().unwrap();
            assert_eq!(pool.submit(|| 7).unwrap().join().unwrap(), 7);
            let failed = pool.submit(|| panic!("task")).unwrap().join();
            let payload = failed.unwrap_err().into_panic().unwrap();
            assert_eq!(payload.downcast_ref(), Some(&"task"));
            assert_eq!(started.get(), 1);
        }
    });
}
