//! The dispatcher: waking a lane against its rest, the rota, the gate, and TAKE-WAIT.

use millpond_loom::model::{Signal, check, rest, thread, unexplored};
use millpond_loom::{Dispatcher, DispatcherHandle, SendErrorKind};

use crate::support::*;

/// An item that tells its consumer what to do.
type Action = Box<dyn FnOnce() + Send>;
type Answer = Result<(), SendErrorKind>;

/// A dispatcher whose first thread has gone to sleep.
fn idle(lanes: usize, capacity: usize, threads: usize) -> Dispatcher<Action> {
    let builder = Dispatcher::builder().lanes(lanes).lane_capacity(capacity);
    let builder = builder.threads(threads);
    unexplored(|| builder.build(|_| |action: Action| action()).unwrap())
}

/// Sends to this lane, or else to any.
fn send(
    dispatcher: &DispatcherHandle<Action>,
    lane: Option<usize>,
    action: impl FnOnce() + Send + 'static,
) -> Answer {
    let sent = match lane {
        Some(lane) => dispatcher.send_to(lane, Box::new(action)),
        None => dispatcher.send(Box::new(action)),
    };
    sent.map_err(|refused| refused.kind())
}

fn send_meanwhile(
    dispatcher: &Dispatcher<Action>,
    lane: Option<usize>,
    action: impl FnOnce() + Send + 'static,
) -> thread::JoinHandle<Answer> {
    let handle = dispatcher.handle();
    thread::spawn(move || send(&handle, lane, action))
}

/// Sends the lane an item that blocks its consumer until the signal, and goes on with `then`.
fn block_then(
    dispatcher: &Dispatcher<Action>,
    lane: usize,
    then: impl FnOnce() + Send + 'static,
) -> Signal {
    let release = Signal::default();
    let released = release.clone();
    let action = move || {
        released.wait();
        then();
    };
    unexplored(|| send(dispatcher, Some(lane), action).unwrap());
    release
}

fn block(dispatcher: &Dispatcher<Action>) -> Signal {
    block_then(dispatcher, 0, || ())
}

/// Lets the race end, and checks that this many items were handled before the drop can help.
#[track_caller]
fn assert_handled(dispatcher: Dispatcher<Action>, items: u64) {
    rest();
    unexplored(|| {
        let lanes = dispatcher.stats();
        assert!(lanes.iter().all(|lane| lane.depth == 0), "{lanes:?}");
        assert_eq!(lanes.iter().map(|lane| lane.handled).sum::<u64>(), items);
        drop(dispatcher);
    });
}

fn send_against_the_end_of_a_turn(lane: usize, threads: usize) {
    check(2, move || {
        let (dispatcher, ran) = (idle(2, 1, threads), Plain::default());
        block_then(&dispatcher, 0, ran.task()).give();
        send(&dispatcher, Some(lane), ran.task()).unwrap();
        assert_handled(dispatcher, 2);
        assert_eq!(ran.get(), 2);
    });
}

#[test]
fn send_against_its_lane_going_to_rest() {
    send_against_the_end_of_a_turn(0, 1);
}

#[test]
fn a_lane_that_wakes_on_another_thread_follows_on_from_its_last_turn() {
    send_against_the_end_of_a_turn(0, 2);
}

#[test]
fn a_lane_that_another_runner_wakes_follows_on_from_its_last_turn() {
    check(1, || {
        let (dispatcher, ran) = (idle(2, 1, 2), Plain::default());
        let (handle, task) = (dispatcher.handle(), ran.task());
        let first = block_then(&dispatcher, 0, ran.task());
        let second = block_then(&dispatcher, 1, move || {
            send(&handle, Some(0), task).unwrap()
        });
        first.give();
        second.give();
        assert_handled(dispatcher, 3);
        assert_eq!(ran.get(), 2);
    });
}

#[test]
fn the_last_of_two_runners_finds_both_consumers_put_back() {
    check(1, || {
        let dispatcher = idle(2, 1, 2);
        let releases = [0, 1].map(|lane| block_then(&dispatcher, lane, || ()));
        unexplored(|| dispatcher.shutdown());
        releases.iter().for_each(Signal::give);
        assert_handled(dispatcher, 2);
    });
}

#[test]
fn another_lane_waking_against_the_only_runner_leaving() {
    send_against_the_end_of_a_turn(1, 1);
}

/// A model's ring has one slot, so these items go by both ways.
#[test]
fn no_item_overtakes_another_between_the_ring_and_the_overflow() {
    check(1, || {
        let (dispatcher, ran) = (idle(1, 4, 1), Plain::default());
        block(&dispatcher).give();
        for place in 0..3 {
            let ran = ran.clone();
            let action = move || {
                assert_eq!(ran.get(), place);
                ran.bump();
            };
            send(&dispatcher, None, action).unwrap();
        }
        assert_handled(dispatcher, 4);
    });
}

#[test]
fn a_waiting_lane_gets_a_thread_when_the_one_before_it_blocks() {
    check(1, || {
        let (dispatcher, release) = (idle(2, 1, 2), Signal::default());
        let released = release.clone();
        send(&dispatcher, Some(0), move || released.wait()).unwrap();
        send(&dispatcher, Some(1), move || release.give()).unwrap();
        assert_handled(dispatcher, 2);
    });
}

#[test]
fn two_senders_wake_one_lane_with_one_slot() {
    let reached = check(1, || {
        let (dispatcher, ran) = (idle(2, 1, 1), Plain::default());
        let release = block(&dispatcher);
        let (handle, task) = (dispatcher.handle(), ran.task());
        let rival = thread::spawn(move || handle.try_send_to(1, Box::new(task)).is_ok());
        let won = dispatcher.try_send_to(1, Box::new(ran.task())).is_ok();
        let outcome = (won, rival.join().unwrap());
        unexplored(|| release.give());
        assert_handled(dispatcher, 2);
        outcome
    });
    assert_reached(reached, [(true, false), (false, true)]);
}

/// `race` is given the idle dispatcher, and starts whatever else should race.
fn send_against_the_end(race: fn(&Dispatcher<Action>)) {
    let reached = check(1, move || {
        let (dispatcher, ran) = (idle(1, 1, 1), Plain::default());
        race(&dispatcher);
        let sender = send_meanwhile(&dispatcher, None, ran.task());
        dispatcher.shutdown();
        let answer = sender.join().unwrap();
        assert_ne!(answer, Err(SendErrorKind::Full));
        rest();
        // The consumer has been dropped by now, and a turn without it would have panicked.
        let outcome = (answer.is_ok(), ran.get());
        unexplored(|| drop(dispatcher));
        outcome
    });
    assert_reached(reached, [(true, 1), (false, 0)]);
}

#[test]
fn send_against_shutdown_on_a_resting_lane() {
    send_against_the_end(|_| ());
}

#[test]
fn send_against_shutdown_and_the_last_turn() {
    send_against_the_end(|dispatcher| block(dispatcher).give());
}

#[test]
fn a_consumers_send_against_the_drop() {
    check(1, || {
        let (dispatcher, ran) = (idle(2, 1, 1), Plain::default());
        let (handle, task) = (dispatcher.handle(), ran.task());
        block_then(&dispatcher, 0, move || {
            send(&handle, Some(1), task).unwrap()
        })
        .give();
        drop(dispatcher);
        assert_eq!(ran.get(), 1);
    });
}

/// The consumer blocks again in the item that it takes, so only that take can wake the sender.
fn blocked_sender_against_a_take(lane: Option<usize>) {
    check(2, move || {
        let dispatcher = idle(1, 1, 1);
        let (first, second) = (block(&dispatcher), block(&dispatcher));
        first.give();
        send(&dispatcher, lane, || ()).unwrap();
        unexplored(|| second.give());
        assert_handled(dispatcher, 3);
    });
}

#[test]
fn a_sender_blocked_on_its_lane_against_a_take() {
    blocked_sender_against_a_take(Some(0));
}

#[test]
fn a_sender_blocked_on_any_lane_against_a_take() {
    blocked_sender_against_a_take(None);
}

#[test]
fn a_call_that_a_sender_no_longer_needs_passes_to_the_next() {
    check(1, || {
        let dispatcher = idle(1, 1, 1);
        let first = block(&dispatcher);
        let senders = unexplored(|| {
            send(&dispatcher, None, || ()).unwrap();
            [(); 2].map(|()| send_meanwhile(&dispatcher, None, || ()))
        });
        first.give();
        for sender in senders {
            sender.join().unwrap().unwrap();
        }
        assert_handled(dispatcher, 4);
    });
}

#[test]
fn a_blocked_sender_against_shutdown() {
    for lane in [Some(0), None] {
        check(2, move || {
            let dispatcher = idle(1, 1, 1);
            let release = block(&dispatcher);
            unexplored(|| send(&dispatcher, lane, || ()).unwrap());
            let sender = send_meanwhile(&dispatcher, lane, || ());
            dispatcher.shutdown();
            assert_eq!(sender.join().unwrap(), Err(SendErrorKind::ShutDown));
            unexplored(|| release.give());
            assert_handled(dispatcher, 2);
        });
    }
}
