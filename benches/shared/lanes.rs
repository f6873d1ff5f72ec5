//! Small items moved through ordered lanes. An item is a mark, which its consumer sets.

use std::time::Duration;

use millpond::Dispatcher;

use super::marks::{Mark, Marks, timed, wait_for};
use super::pools::BOUND;

pub type Item = &'static Mark;

/// A dispatcher with its default threads, one for each lane.
pub fn dispatcher(lanes: usize) -> Dispatcher<Item> {
    let builder = Dispatcher::builder().lanes(lanes).lane_capacity(BOUND);
    builder
        .build(|_lane| |item: Item| item.set())
        .expect("the settings are valid")
}

/// One thread sends every item, each with one of 1,000 keys.
pub fn feed(marks: Marks, mut send: impl FnMut(u64, Item)) -> Duration {
    timed(|| {
        (0..1000)
            .cycle()
            .zip(marks)
            .for_each(|(key, item)| send(key, item));
        wait_for(marks);
    })
}

pub fn round_robin(dispatcher: &Dispatcher<Item>, marks: Marks) -> Duration {
    feed(marks, |_, item| assert!(dispatcher.send(item).is_ok()))
}

pub fn by_key(dispatcher: &Dispatcher<Item>, marks: Marks) -> Duration {
    feed(marks, |key, item| {
        assert!(dispatcher.send_to(dispatcher.lane_for(&key), item).is_ok())
    })
}
