//! The dispatcher: promises D1 and D2, and C1 and C3 as they apply to it.

mod support;

use std::collections::HashSet;
use std::error::Error;
use std::io;
use std::panic::{AssertUnwindSafe, catch_unwind, panic_any};
use std::sync::{Arc, Mutex, OnceLock};
use std::thread::{self, JoinHandle};
use std::time::Duration;

use millpond::SendErrorKind::{Full, ShutDown};
use millpond::{
    Dispatcher, DispatcherBuilder, DispatcherHandle, LaneStats, SendError, SendErrorKind,
};
use support::{Counter, Gate, Log, OnDrop, eventually, stays, watchdog};

/// An item that tells its consumer what to do.
type Action = Box<dyn FnOnce() + Send>;
type Sent = Result<(), SendError<Action>>;

fn shaped<T: Send + 'static>(lanes: usize, capacity: usize) -> DispatcherBuilder<T> {
    Dispatcher::builder().lanes(lanes).lane_capacity(capacity)
}

fn acting(builder: DispatcherBuilder<Action>) -> Dispatcher<Action> {
    builder.build(|_| |action: Action| action()).unwrap()
}

fn nothing() -> Action {
    Box::new(|| ())
}

fn refusal<T>(sent: Result<(), SendError<T>>) -> Option<SendErrorKind> {
    sent.err().map(|error| error.kind())
}

/// Blocks a lane's consumer until the returned gate opens or drops.
#[must_use]
fn block(dispatcher: &DispatcherHandle<Action>, lane: usize) -> Gate {
    let gate = Gate::new();
    dispatcher.send_to(lane, Box::new(gate.task())).unwrap();
    gate.await_arrivals(1);
    gate
}

/// As `block`, and then fills the lane.
#[must_use]
fn jam(dispatcher: &DispatcherHandle<Action>, lane: usize) -> Gate {
    let gate = block(dispatcher, lane);
    while dispatcher.try_send_to(lane, nothing()).is_ok() {}
    gate
}

/// Starts a send on another thread, and checks that it waits.
fn blocked_sender(
    dispatcher: &Dispatcher<Action>,
    lane: Option<usize>,
    action: impl FnOnce() + Send + 'static,
) -> JoinHandle<Sent> {
    let handle = dispatcher.handle();
    let sender = thread::spawn(move || match lane {
        Some(lane) => handle.send_to(lane, Box::new(action)),
        None => handle.send(Box::new(action)),
    });
    stays("the sender waits", || !sender.is_finished());
    sender
}

fn per_lane<T: Send + 'static, N>(
    dispatcher: &DispatcherHandle<T>,
    field: impl Fn(&LaneStats) -> N,
) -> Vec<N> {
    dispatcher.stats().iter().map(field).collect()
}

/// Drops the dispatcher, and returns how many items each lane handled.
fn finish<T: Send + 'static>(dispatcher: Dispatcher<T>) -> Vec<u64> {
    let handle = dispatcher.handle();
    drop(dispatcher);
    per_lane(&handle, |lane| lane.handled)
}

#[test]
fn each_lane_keeps_every_senders_order() {
    const SENDERS: usize = 4;
    const ITEMS: usize = 6_000;
    watchdog(|| {
        for (lanes, capacity, threads) in [(3, 1, 3), (3, 16, 1), (6, 1024, 2), (3_000, 4, 2)] {
            let consumer = |lane| {
                let mut next = [lane; SENDERS];
                move |(sender, item): (usize, usize)| {
                    assert_eq!(item, next[sender]);
                    next[sender] += lanes;
                }
            };
            let builder = shaped(lanes, capacity).threads(threads);
            let dispatcher = builder.build(consumer).unwrap();
            thread::scope(|scope| {
                for sender in 0..SENDERS {
                    let dispatcher = &dispatcher;
                    let send = move |item| dispatcher.send_to(item % lanes, (sender, item));
                    scope.spawn(move || (0..ITEMS).try_for_each(send).unwrap());
                }
            });
            let share = (SENDERS * ITEMS / lanes) as u64;
            assert_eq!(finish(dispatcher), vec![share; lanes]);
        }
    });
}

#[test]
fn order_holds_while_a_deep_backlog_comes_and_goes() {
    const ITEMS: usize = 60_000;
    watchdog(|| {
        let sent = Counter::new();
        let consumer = |_| {
            let (sent, mut next) = (sent.clone(), 0);
            move |item: usize| {
                assert_eq!(item, next);
                next += 1;
                if item % 10_000 == 0 {
                    sent.await_at_least(item + 3_000);
                }
            }
        };
        let dispatcher = shaped(1, 5_000).build(consumer).unwrap();
        for item in 0..ITEMS {
            if item % 10_000 == 5_000 {
                eventually("the backlog has gone", || dispatcher.stats()[0].depth == 0);
            }
            dispatcher.send(sent.bump()).unwrap();
        }
        assert_eq!(finish(dispatcher), [ITEMS as u64]);
    });
}

#[test]
fn a_lane_handles_one_item_at_a_time() {
    watchdog(|| {
        let dispatcher = acting(shaped(1, 8).threads(4));
        let gate = block(&dispatcher, 0);
        let ran = Counter::new();
        dispatcher.send(Box::new(ran.task())).unwrap();
        stays("the second item waits", || ran.get() == 0);
        gate.open();
        ran.await_at_least(1);
    });
}

#[test]
fn send_goes_round_robin() {
    watchdog(|| {
        let log = Log::new();
        let consumer = |lane| {
            let log = log.clone();
            move |item: usize| log.push((item, lane))
        };
        let dispatcher = shaped(3, 100).build(consumer).unwrap();
        (0..30).for_each(|item| dispatcher.send(item).unwrap());
        assert_eq!(finish(dispatcher), [10; 3]);
        assert!(log.events().iter().all(|&(item, lane)| lane == item % 3));
    });
}

#[test]
fn send_passes_over_a_full_lane_and_shares_its_load_evenly() {
    watchdog(|| {
        let dispatcher = acting(shaped(3, 10));
        let gate = jam(&dispatcher, 1);
        (0..20).for_each(|_| dispatcher.try_send(nothing()).unwrap());
        eventually("the other lanes handle ten each", || {
            per_lane(&dispatcher, |lane| lane.handled) == [10, 0, 10]
        });
        drop(gate);
    });
}

#[test]
fn capacity_is_exact_under_racing_senders() {
    watchdog(|| {
        let dispatcher = acting(shaped(2, 500));
        let _gates = [block(&dispatcher, 0), block(&dispatcher, 1)];
        let accepted = Counter::new();
        thread::scope(|scope| {
            for _ in 0..4 {
                scope.spawn(|| {
                    while dispatcher.try_send(nothing()).is_ok() {
                        accepted.bump();
                    }
                });
            }
        });
        assert_eq!(accepted.get(), 1_000);
        assert_eq!(per_lane(&dispatcher, |lane| lane.depth), [500, 500]);
    });
}

#[test]
fn the_try_calls_give_the_item_back() {
    watchdog(|| {
        let dispatcher = acting(shaped(1, 2));
        let _gate = jam(&dispatcher, 0);
        let ran = Counter::new();
        let refused = dispatcher.try_send(Box::new(ran.task())).unwrap_err();
        assert_eq!(refused.kind(), Full);
        let refused = dispatcher.try_send_to(0, refused.into_inner()).unwrap_err();
        assert_eq!(refused.kind(), Full);
        refused.into_inner()();
        assert_eq!(ran.get(), 1);
    });
}

#[test]
fn one_free_slot_admits_one_blocked_sender_though_the_consumer_then_blocks() {
    watchdog(|| {
        for lane in [Some(0), None] {
            let dispatcher = acting(shaped(1, 100));
            let (first, second) = (block(&dispatcher, 0), Gate::new());
            dispatcher.send(Box::new(second.task())).unwrap();
            while dispatcher.try_send(nothing()).is_ok() {}
            let senders = [(); 2].map(|()| blocked_sender(&dispatcher, lane, || ()));
            let done = || senders.iter().filter(|sender| sender.is_finished()).count();

            first.open();
            eventually("a sender gets the slot", || done() > 0);
            stays("the other waits", || done() == 1);
            second.open();
            for sender in senders {
                sender.join().unwrap().unwrap();
            }
            assert_eq!(finish(dispatcher), [103]);
        }
    });
}

#[test]
fn with_every_lane_full_send_waits_for_any() {
    watchdog(|| {
        for freed in 0..3 {
            let dispatcher = acting(shaped(3, 2));
            let gates = [0, 1, 2].map(|lane| jam(&dispatcher, lane));
            let ran = Counter::new();
            let sender = blocked_sender(&dispatcher, None, ran.task());
            gates[freed].open();
            sender.join().unwrap().unwrap();
            ran.await_at_least(1);
        }
    });
}

#[test]
fn senders_of_both_kinds_share_tiny_lanes() {
    watchdog(|| {
        let dispatcher = acting(shaped(2, 1));
        thread::scope(|scope| {
            for lane in [0, 1, 0, 1] {
                let dispatcher = &dispatcher;
                scope.spawn(|| (0..1_000).for_each(|_| dispatcher.send(nothing()).unwrap()));
                scope.spawn(move || {
                    (0..1_000).for_each(|_| dispatcher.send_to(lane, nothing()).unwrap());
                });
            }
        });
        assert_eq!(finish(dispatcher).iter().sum::<u64>(), 8_000);
    });
}

#[test]
fn shutdown_wakes_blocked_senders_with_their_items() {
    watchdog(|| {
        let dispatcher = acting(shaped(1, 3));
        let gate = jam(&dispatcher, 0);
        let ran = Counter::new();
        let senders = [Some(0), None].map(|lane| blocked_sender(&dispatcher, lane, ran.task()));

        dispatcher.shutdown();
        for sender in senders {
            let refused = sender.join().unwrap().unwrap_err();
            assert_eq!(refused.kind(), ShutDown);
            refused.into_inner()();
        }
        assert_eq!(ran.get(), 2);
        assert_eq!(refusal(dispatcher.try_send(nothing())), Some(ShutDown));
        gate.open();
        assert_eq!(finish(dispatcher), [4]);
    });
}

#[test]
fn drop_wakes_a_blocked_sender_and_waits_for_accepted_items() {
    watchdog(|| {
        let dispatcher = acting(shaped(1, 3));
        let gate = jam(&dispatcher, 0);
        let sender = blocked_sender(&dispatcher, None, || ());
        let dropper = thread::spawn(|| finish(dispatcher));

        assert_eq!(refusal(sender.join().unwrap()), Some(ShutDown));
        stays("drop waits", || !dropper.is_finished());
        gate.open();
        assert_eq!(dropper.join().unwrap(), [4]);
    });
}

#[test]
fn an_item_that_races_with_the_end_is_handled_or_given_back() {
    watchdog(|| {
        for round in 0..100 {
            let dispatcher = acting(shaped(3, 1 + round % 5).threads(2));
            let (accepted, ran) = (Counter::new(), Counter::new());
            let senders = [(); 2].map(|()| {
                let (handle, accepted, ran) = (dispatcher.handle(), accepted.clone(), ran.clone());
                thread::spawn(move || {
                    while handle.send(Box::new(ran.task())).is_ok() {
                        accepted.bump();
                    }
                })
            });
            accepted.await_at_least(round % 7);
            if round % 2 == 0 {
                dispatcher.shutdown();
            }
            drop(dispatcher);
            let ran_by_then = ran.get();
            senders.into_iter().for_each(|it| it.join().unwrap());
            assert_eq!(ran_by_then, accepted.get());
        }
    });
}

#[test]
fn a_consumer_never_waits_for_room() {
    watchdog(|| {
        let dispatcher = acting(shaped(2, 1));
        let gate = jam(&dispatcher, 1);
        let (handle, log) = (dispatcher.handle(), Log::new());
        let seen = log.clone();
        let send_four = move || {
            seen.push(refusal(handle.send_to(0, nothing())));
            seen.push(refusal(handle.send_to(0, nothing())));
            seen.push(refusal(handle.send_to(1, nothing())));
            seen.push(refusal(handle.send(nothing())));
        };
        dispatcher.send_to(0, Box::new(send_four)).unwrap();
        eventually("all four return", || log.events().len() == 4);
        assert_eq!(log.events(), [None, Some(Full), Some(Full), Some(Full)]);
        drop(gate);
    });
}

#[test]
fn a_consumer_does_wait_for_another_dispatcher() {
    watchdog(|| {
        let (last, first) = (acting(shaped(1, 1)), acting(shaped(1, 1)));
        let gate = jam(&last, 0);
        let (next, passed_on) = (last.handle(), Counter::new());
        let count = passed_on.task();
        let pass_on = move || next.send(Box::new(count)).unwrap();
        first.send(Box::new(pass_on)).unwrap();
        stays("it waits", || first.stats()[0].panicked == 0);
        gate.open();
        passed_on.await_at_least(1);
    });
}

#[test]
fn drop_accepts_what_consumers_send_meanwhile() {
    fn branch(handle: DispatcherHandle<Action>, depth: u32) -> Action {
        Box::new(move || {
            eventually("the drop has begun", || handle.is_shut_down());
            for _ in 0..if depth > 0 { 2 } else { 0 } {
                handle.send(branch(handle.clone(), depth - 1)).unwrap();
            }
        })
    }
    watchdog(|| {
        let dispatcher = acting(shaped(4, 1024));
        dispatcher.send(branch(dispatcher.handle(), 9)).unwrap();
        assert!(!dispatcher.is_shut_down());
        assert_eq!(finish(dispatcher).iter().sum::<u64>(), 1_023);
    });
}

#[test]
fn shutdown_refuses_consumers_too() {
    watchdog(|| {
        let dispatcher = acting(shaped(2, 4));
        let gate = block(&dispatcher, 0);
        let (handle, log) = (dispatcher.handle(), Log::new());
        let seen = log.clone();
        let send = move || (0..2).for_each(|to| seen.push(refusal(handle.send_to(to, nothing()))));
        dispatcher.send_to(0, Box::new(send)).unwrap();
        dispatcher.shutdown();
        gate.open();
        drop(dispatcher);
        assert_eq!(log.events(), [Some(ShutDown); 2]);
    });
}

/// Each consumer owns a value from `keepsake`.
fn keeping(lanes: usize, keepsake: impl Fn() -> OnDrop) -> Dispatcher<Action> {
    let consumer = |_| {
        let keepsake = keepsake();
        move |action: Action| {
            let _owned = &keepsake;
            action();
        }
    };
    shaped(lanes, 8).build(consumer).unwrap()
}

#[test]
fn drop_on_a_consumers_thread_does_not_wait_and_loses_nothing() {
    watchdog(|| {
        let (dropped, ran) = (Counter::new(), Counter::new());
        let dispatcher = keeping(2, || dropped.on_drop());
        let (handle, gate) = (dispatcher.handle(), block(&dispatcher, 0));
        handle.send_to(0, Box::new(|| drop(dispatcher))).unwrap();
        handle.send_to(0, Box::new(ran.task())).unwrap();
        gate.open();
        dropped.await_at_least(2);
        assert_eq!(ran.get(), 1);
        assert_eq!(refusal(handle.send(nothing())), Some(ShutDown));
    });
}

#[test]
fn drop_drops_every_consumer_even_if_they_hold_handles_or_panic() {
    watchdog(|| {
        let (own_handle, log) = (Arc::new(OnceLock::new()), Log::new());
        let dispatcher = keeping(3, || {
            let (own_handle, log) = (Arc::clone(&own_handle), log.clone());
            OnDrop::new(move || {
                let handle: &DispatcherHandle<Action> = own_handle.get().unwrap();
                log.push(refusal(handle.send(nothing())));
                panic!("a consumer's drop");
            })
        });
        own_handle.set(dispatcher.handle()).unwrap();
        dispatcher.send(nothing()).unwrap();
        drop(dispatcher);
        assert_eq!(log.events(), [Some(ShutDown); 3]);
    });
}

#[test]
fn shutdown_alone_drops_the_consumers_after_the_last_item() {
    watchdog(|| {
        let dropped = Counter::new();
        let dispatcher = keeping(2, || dropped.on_drop());
        let gate = block(&dispatcher, 0);
        dispatcher.shutdown();
        stays("the consumers live", || dropped.get() == 0);
        gate.open();
        dropped.await_at_least(2);
    });
}

#[test]
fn a_panic_costs_only_its_own_item() {
    watchdog(|| {
        let log = Log::new();
        let consumer = |_| {
            let (log, mut calls) = (log.clone(), 0);
            move |(action, _dropped_after): (Action, Option<OnDrop>)| {
                calls += 1;
                action();
                log.push(calls);
            }
        };
        let dispatcher = shaped(1, 8).build(consumer).unwrap();
        let bomb = || OnDrop::new(|| panic!("a drop"));
        let items: [(Action, _); 4] = [
            (Box::new(|| panic!("a consumer")), None),
            (Box::new(move || panic_any(bomb())), None),
            (nothing(), Some(bomb())),
            (nothing(), None),
        ];
        items
            .into_iter()
            .for_each(|it| dispatcher.send(it).unwrap());
        let handle = dispatcher.handle();
        drop(dispatcher);
        assert_eq!(log.events(), [3, 4]);
        let counts = per_lane(&handle, |lane| (lane.depth, lane.handled, lane.panicked));
        assert_eq!(counts, [(0, 1, 3)]);
    });
}

#[test]
fn other_lanes_go_on_while_a_thread_remains() {
    watchdog(|| {
        let dispatcher = acting(shaped(50, 4).threads(3));
        let _gates = [block(&dispatcher, 0), block(&dispatcher, 1)];
        let ran = Counter::new();
        for item in 0..480 {
            let lane = 2 + item % 48;
            dispatcher.send_to(lane, Box::new(ran.task())).unwrap();
        }
        ran.await_at_least(480);

        let _last_thread = block(&dispatcher, 2);
        dispatcher.send_to(3, Box::new(ran.task())).unwrap();
        stays("no fourth thread starts", || ran.get() == 480);
    });
}

#[test]
fn by_default_every_lane_can_have_a_named_thread() {
    watchdog(|| {
        let dispatcher = acting(shaped(12, 1).name("audit"));
        let (gate, names) = (Gate::new(), Log::new());
        for _ in 0..12 {
            let (gate, names) = (gate.clone(), names.clone());
            let meet = move || {
                names.push(thread::current().name().unwrap().to_owned());
                gate.wait();
            };
            dispatcher.send(Box::new(meet)).unwrap();
        }
        gate.await_arrivals(12);
        let expected: HashSet<_> = (1..=12).map(|n| format!("audit-{n}")).collect();
        assert_eq!(HashSet::from_iter(names.events()), expected);
    });
}

/// How many of a busy lane's items go ahead of another lane's one, on the only thread.
fn items_ahead_of_a_rival(backlog: usize, each_takes: Duration) -> usize {
    let dispatcher = acting(shaped(2, backlog).threads(1));
    let (gate, ran, ahead) = (block(&dispatcher, 0), Counter::new(), Log::new());
    for _ in 0..backlog {
        let count = ran.task();
        let work = move || {
            thread::sleep(each_takes);
            count();
        };
        dispatcher.send_to(0, Box::new(work)).unwrap();
    }
    let seen = ahead.clone();
    let rival = move || seen.push(ran.get());
    dispatcher.send_to(1, Box::new(rival)).unwrap();
    gate.open();
    drop(dispatcher);
    ahead.events()[0]
}

#[test]
fn a_busy_lane_gives_way_whether_its_items_are_fast_or_slow() {
    watchdog(|| {
        assert!(items_ahead_of_a_rival(2_000, Duration::ZERO) <= 256);
        assert!(items_ahead_of_a_rival(20, Duration::from_millis(1)) <= 2);
    });
}

#[test]
fn ten_thousand_lanes_get_turns_on_four_threads_beside_endless_ones() {
    const LANES: usize = 10_000;
    const ENDLESS: usize = 8;
    fn endless(handle: DispatcherHandle<Action>, lane: usize) -> Action {
        Box::new(move || {
            // Half of them are slow.
            thread::sleep(Duration::from_millis(lane as u64 % 2));
            let _until_shut_down = handle.send_to(lane, endless(handle.clone(), lane));
        })
    }
    watchdog(|| {
        let dispatcher = acting(shaped(LANES, 4).threads(4));
        let (ran, threads) = (Counter::new(), Arc::new(Mutex::new(HashSet::new())));
        for lane in 0..ENDLESS {
            let first = endless(dispatcher.handle(), lane);
            dispatcher.send_to(lane, first).unwrap();
        }
        for lane in (ENDLESS..LANES).chain(ENDLESS..LANES) {
            let (ran, threads) = (ran.clone(), Arc::clone(&threads));
            let note = move || {
                threads.lock().unwrap().insert(thread::current().id());
                ran.bump();
            };
            dispatcher.send_to(lane, Box::new(note)).unwrap();
        }
        let all_ran = support::comes_true(|| ran.get() == 2 * (LANES - ENDLESS));
        dispatcher.shutdown();
        assert!(all_ran, "only {} items ran", ran.get());
        assert!(threads.lock().unwrap().len() <= 4);
        assert_eq!(finish(dispatcher)[ENDLESS..], [2; LANES - ENDLESS]);
    });
}

/// Starts this many threads, and no more.
fn starting_only(threads: usize) -> DispatcherBuilder<Action> {
    let attempts = Counter::new();
    shaped(8, 4).thread_factory(move |thread, run| {
        if attempts.bump() < threads {
            thread.spawn(run)
        } else {
            Err(io::Error::other("no more threads"))
        }
    })
}

#[test]
fn lanes_share_the_threads_that_could_start() {
    watchdog(|| {
        let dispatcher = acting(starting_only(1));
        let gate = block(&dispatcher, 0);
        (0..32).for_each(|_| dispatcher.send(nothing()).unwrap());
        gate.open();
        assert_eq!(finish(dispatcher), [5, 4, 4, 4, 4, 4, 4, 4]);
    });
}

#[test]
fn a_bad_setting_is_an_error_that_names_it() {
    let cases = [
        (shaped(0, 1), "lanes is 0, but it must be at least 1"),
        (shaped(1 << 30, 1), "lanes is 1073741824, but"),
        (
            shaped(1, 0),
            "lane_capacity is 0, but it must be at least 1",
        ),
        (shaped(1, 1).threads(0), "threads is 0, but"),
        (shaped(1, 1).threads(32_768), "threads is 32768, but"),
        (shaped(1, 1).name("a\0b"), r#"name is "a\0b", but"#),
        (
            starting_only(0),
            "threads is 8, but the first thread could not start: no more threads",
        ),
    ];
    for (builder, expected) in cases {
        let built = builder.build(|_| -> fn(Action) { panic!("a consumer was made") });
        let message = built.unwrap_err().to_string();
        assert!(message.starts_with(expected), "{message}");
    }
}

#[test]
fn nothing_is_allocated_for_unused_capacity() {
    watchdog(|| {
        let dispatcher = acting(shaped(100, usize::MAX));
        (0..100).for_each(|_| dispatcher.send(nothing()).unwrap());
        assert_eq!(finish(dispatcher), [1; 100]);
    });
}

#[test]
#[cfg(target_os = "linux")]
fn an_idle_dispatchers_threads_stay_asleep() {
    watchdog(|| {
        let dispatcher = acting(shaped(3, 4));
        let (gate, statuses) = (Gate::new(), Log::new());
        for _ in 0..3 {
            let (gate, statuses) = (gate.clone(), statuses.clone());
            let meet = move || {
                statuses.push(std::fs::canonicalize("/proc/thread-self/status").unwrap());
                gate.wait();
            };
            dispatcher.send(Box::new(meet)).unwrap();
        }
        gate.await_arrivals(3);
        gate.open();
        let activity = || {
            let read = |path| std::fs::read_to_string(path).unwrap();
            let text: String = statuses.events().into_iter().map(read).collect();
            let is_activity = |line: &&str| line.starts_with("State") || line.contains("ctxt");
            String::from_iter(text.lines().filter(is_activity))
        };
        eventually("no thread runs for a while", || {
            let before = activity();
            thread::sleep(support::GLANCE);
            before.matches("sleeping").count() == 3 && activity() == before
        });
    });
}

#[test]
fn a_lane_out_of_range_is_a_panic_that_names_it() {
    let dispatcher = acting(shaped(3, 1).name("audit"));
    for send in [DispatcherHandle::send_to, DispatcherHandle::try_send_to] {
        let panic = catch_unwind(AssertUnwindSafe(|| send(&dispatcher, 3, nothing())));
        assert_eq!(
            *panic.unwrap_err().downcast::<String>().unwrap(),
            r#"lane 3 is out of range: dispatcher "audit" has 3 lanes"#
        );
    }
}

#[test]
fn equal_keys_get_the_same_lane_however_they_are_held() {
    let dispatcher = acting(shaped(1_000, 1));
    let handle = dispatcher.handle();
    let by_handle = thread::spawn(move || handle.lane_for(&String::from("north")));
    assert_eq!(dispatcher.lane_for("north"), by_handle.join().unwrap());
    let bytes = vec![1_u8, 2, 3];
    assert_eq!(dispatcher.lane_for(&bytes[..]), dispatcher.lane_for(&bytes));
}

#[test]
fn small_and_evenly_spaced_integers_spread_over_the_lanes() {
    for lanes in [2, 10, 16] {
        let dispatcher = acting(shaped(lanes, 1));
        for step in [1, 10, 16, 1 << 32] {
            let mut keys = vec![0; lanes];
            (0..500 * lanes as u64).for_each(|key| keys[dispatcher.lane_for(&(key * step))] += 1);
            let is_even = keys.iter().all(|count| (400..600).contains(count));
            assert!(is_even, "keys {step} apart: {keys:?}");
        }
    }
}

#[test]
fn everything_is_debug_and_an_error_is_an_error_whatever_the_item() {
    struct Opaque;
    let builder = Dispatcher::<Opaque>::builder().name("audit");
    assert!(format!("{builder:?}").contains("lane_capacity: 1024"));
    let dispatcher = builder.build(|_| drop).unwrap();
    assert!(format!("{dispatcher:?}").contains("audit"));
    let processors = thread::available_parallelism().unwrap().get();
    assert_eq!(dispatcher.lanes(), processors);

    dispatcher.shutdown();
    let error: Box<dyn Error + Send + Sync> = dispatcher.send(Opaque).unwrap_err().into();
    assert!(error.to_string().ends_with("the dispatcher is shut down"));
    assert_eq!(format!("{error:?}"), "SendError { kind: ShutDown, .. }");
}
