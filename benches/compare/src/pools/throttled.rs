//! A bound for pools that have none.

use tokio::sync::Semaphore;

use crate::shared::pools::{BOUND, Pool, Task, block_on, leak};

/// A semaphore in front of a pool. A task holds its permit until it starts.
#[derive(Clone)]
pub struct Throttled<P> {
    pool: P,
    room: &'static Semaphore,
}

impl<P> Throttled<P> {
    pub fn new(pool: P) -> Self {
        Self {
            pool,
            room: leak(Semaphore::new(BOUND)),
        }
    }
}

impl<P: Pool> Pool for Throttled<P> {
    const NAME: &str = P::NAME;

    fn execute(&self, task: impl Task) -> impl Send {
        let permit = self
            .room
            .try_acquire()
            .or_else(|_| block_on(self.room.acquire()));
        let permit = permit.expect("the semaphore stays open");
        self.pool.execute(move || {
            drop(permit);
            task();
        })
    }
}
