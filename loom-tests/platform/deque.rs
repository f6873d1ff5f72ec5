//! crossbeam's queues at their weakest.
//!
//! There is no fence and nothing `SeqCst`, so a queue may look empty after a push. A batch leaves one
//! queue and enters the other in two steps, so for a while it is in neither.
#![allow(dead_code, reason = "it mirrors crossbeam")]

use std::collections::VecDeque;
use std::marker::PhantomData;
use std::sync::{Arc, Mutex, MutexGuard};

use super::atomic::AtomicUsize;
use super::atomic::Ordering::{Acquire, Relaxed, Release};

pub(crate) enum Steal<T> {
    Empty,
    Success(T),
    Retry,
}

/// A thread may take only as many items as the two counts, which it may read stale, show it.
struct Queue<T> {
    items: Mutex<VecDeque<T>>,
    pushed: AtomicUsize,
    taken: AtomicUsize,
}

impl<T> Queue<T> {
    fn new() -> Self {
        Self {
            items: Mutex::default(),
            pushed: AtomicUsize::new(0),
            taken: AtomicUsize::new(0),
        }
    }

    fn items(&self) -> MutexGuard<'_, VecDeque<T>> {
        self.items.lock().expect("no panic happens under this lock")
    }

    fn push(&self, items: impl ExactSizeIterator<Item = T>) {
        if items.len() > 0 {
            self.pushed.fetch_add(items.len(), Release);
            self.items().extend(items);
        }
    }

    /// How many have been taken, and how many are left.
    fn look(&self) -> (usize, usize) {
        let taken = self.taken.load(Acquire);
        (taken, self.pushed.load(Acquire) - taken)
    }

    fn len(&self) -> usize {
        self.look().1
    }

    /// Wins the right to remove `share(len)` items, which the caller must do in the same step.
    fn claim(&self, share: impl FnOnce(usize) -> usize) -> Steal<usize> {
        let (taken, len) = self.look();
        if len == 0 {
            return Steal::Empty;
        }
        let count = share(len);
        match (self.taken).compare_exchange(taken, taken + count, Release, Relaxed) {
            Ok(_) => Steal::Success(count),
            Err(_) => Steal::Retry,
        }
    }

    /// Gives the oldest item, and moves the rest of the share to `rest`.
    fn steal(&self, share: impl FnOnce(usize) -> usize, rest: Option<&Worker<T>>) -> Steal<T> {
        let count = match self.claim(share) {
            Steal::Success(count) => count,
            Steal::Empty => return Steal::Empty,
            Steal::Retry => return Steal::Retry,
        };
        let mut batch = Vec::from_iter(self.items().drain(..count)).into_iter();
        let first = batch.next().expect("a share is at least one");
        if let Some(rest) = rest {
            rest.queue.push(batch);
        }
        Steal::Success(first)
    }
}

pub(crate) struct Injector<T>(Queue<T>);

impl<T> Default for Injector<T> {
    fn default() -> Self {
        Self::new()
    }
}

impl<T> Injector<T> {
    pub(crate) fn new() -> Self {
        Self(Queue::new())
    }

    pub(crate) fn push(&self, item: T) {
        self.0.push([item].into_iter());
    }

    pub(crate) fn steal(&self) -> Steal<T> {
        self.0.steal(|_| 1, None)
    }

    /// Takes all that `limit` allows, as the real one does when its items span blocks.
    pub(crate) fn steal_batch_with_limit_and_pop(&self, to: &Worker<T>, limit: usize) -> Steal<T> {
        self.0.steal(|len| len.min(limit), Some(to))
    }

    pub(crate) fn len(&self) -> usize {
        self.0.len()
    }

    pub(crate) fn is_empty(&self) -> bool {
        self.len() == 0
    }
}

pub(crate) struct Worker<T> {
    queue: Arc<Queue<T>>,
    pop: fn(&mut VecDeque<T>) -> Option<T>,
    not_sync: PhantomData<std::cell::Cell<()>>,
}

impl<T> Worker<T> {
    fn new(pop: fn(&mut VecDeque<T>) -> Option<T>) -> Self {
        Self {
            queue: Arc::new(Queue::new()),
            pop,
            not_sync: PhantomData,
        }
    }

    pub(crate) fn new_fifo() -> Self {
        Self::new(VecDeque::pop_front)
    }

    pub(crate) fn new_lifo() -> Self {
        Self::new(VecDeque::pop_back)
    }

    pub(crate) fn stealer(&self) -> Stealer<T> {
        Stealer(Arc::clone(&self.queue))
    }

    pub(crate) fn push(&self, item: T) {
        self.queue.push([item].into_iter());
    }

    pub(crate) fn pop(&self) -> Option<T> {
        loop {
            match self.queue.claim(|_| 1) {
                Steal::Success(_) => return (self.pop)(&mut self.queue.items()),
                Steal::Empty => return None,
                Steal::Retry => {}
            }
        }
    }

    pub(crate) fn len(&self) -> usize {
        self.queue.len()
    }

    pub(crate) fn is_empty(&self) -> bool {
        self.len() == 0
    }
}

pub(crate) struct Stealer<T>(Arc<Queue<T>>);

impl<T> Clone for Stealer<T> {
    fn clone(&self) -> Self {
        Self(Arc::clone(&self.0))
    }
}

impl<T> Stealer<T> {
    pub(crate) fn steal(&self) -> Steal<T> {
        self.0.steal(|_| 1, None)
    }

    pub(crate) fn steal_batch_with_limit_and_pop(&self, to: &Worker<T>, limit: usize) -> Steal<T> {
        self.0.steal(|len| len.div_ceil(2).min(limit), Some(to))
    }

    pub(crate) fn len(&self) -> usize {
        self.0.len()
    }

    pub(crate) fn is_empty(&self) -> bool {
        self.len() == 0
    }
}
