//! A mutex and a condition variable: how people build what no published pool offers.

use std::collections::VecDeque;
use std::sync::{Arc, Condvar, Mutex, MutexGuard};
use std::thread;

use crate::shared::pools::{Job, Pool, Task};

/// One queue for each priority in use, which is faster than a heap.
#[derive(Default)]
struct State {
    queues: [VecDeque<Job>; 8],
    sleepers: usize,
}

#[derive(Default)]
struct Shared {
    state: Mutex<State>,
    work: Condvar,
}

impl Shared {
    fn lock(&self) -> MutexGuard<'_, State> {
        self.state.lock().expect("nothing panics under the lock")
    }

    fn take(&self) -> Job {
        let mut state = self.lock();
        loop {
            if let Some(job) = state.queues.iter_mut().rev().find_map(VecDeque::pop_front) {
                return job;
            }
            state.sleepers += 1;
            state = self
                .work
                .wait(state)
                .expect("nothing panics under the lock");
            state.sleepers -= 1;
        }
    }
}

/// Discards the oldest task of a priority that has `room` tasks waiting.
#[derive(Clone)]
pub struct MutexPool {
    shared: Arc<Shared>,
    room: usize,
}

impl MutexPool {
    pub fn new(workers: usize, room: usize) -> Self {
        let shared = Arc::<Shared>::default();
        for _ in 0..workers {
            let shared = Arc::clone(&shared);
            thread::spawn(move || {
                loop {
                    shared.take()();
                }
            });
        }
        Self { shared, room }
    }

    pub fn execute_at(&self, priority: u8, task: impl Task) {
        let job = Box::new(task);
        let mut state = self.shared.lock();
        let queue = &mut state.queues[usize::from(priority)];
        let _evicted = (queue.len() == self.room).then(|| queue.pop_front());
        queue.push_back(job);
        let wake = state.sleepers > 0;
        drop(state);
        if wake {
            self.shared.work.notify_one();
        }
    }
}

impl Pool for MutexPool {
    const NAME: &str = "mutex";

    fn execute(&self, task: impl Task) -> impl Send {
        self.execute_at(7, task);
    }
}
