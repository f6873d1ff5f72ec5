//! Waiting for a task's result, or giving up on it.

use std::fmt;
use std::pin::Pin;
use std::task::{Context, Poll};
use std::time::Duration;

use crate::scheduler::{self, Worker};
use crate::sync::{Tick, block_on, hang_back, note_answer, note_request, spin_until};
use crate::task::{JoinError, Receiver};

/// The result of a submitted task: [`join`](Self::join) it, or `.await` it on any runtime.
///
/// Every handle resolves, whatever becomes of its task. By then [`stats`](crate::PoolHandle::stats)
/// counts a task that ran, `after_execute` has run, and its thread is free. Dropping a handle lets
/// the task run, unless it is [`cancel_on_drop`](Self::cancel_on_drop).
///
/// # Panics
///
/// If it is polled or joined again after it has given its result.
#[doc(alias = "Future", alias = "FutureTask")]
pub struct JoinHandle<T> {
    pub(crate) receiver: Receiver<T>,
    cancels_on_drop: bool,
}

impl<T> JoinHandle<T> {
    #[inline]
    pub(super) fn new(receiver: Receiver<T>) -> Self {
        note_request();
        Self {
            receiver,
            cancels_on_drop: false,
        }
    }

    /// Waits for the result.
    ///
    /// On a worker of the same pool, it runs the awaited task itself if that has not started, and
    /// never any other. So nested submit and join cannot starve, even on one thread:
    ///
    /// ```
    /// let pool = millpond::Pool::new(1)?;
    /// let inner = pool.handle();
    /// let outer = pool.submit(move || inner.submit(|| 21).unwrap().join().unwrap() * 2)?;
    /// assert_eq!(outer.join()?, 42);
    /// # Ok::<(), Box<dyn std::error::Error>>(())
    /// ```
    ///
    /// # Errors
    ///
    /// If the task panicked or never ran; the error's [`kind`](JoinError::kind) says which.
    #[inline]
    #[doc(alias = "get")]
    pub fn join(mut self) -> Result<T, JoinError> {
        if !self.is_finished() {
            self.wait();
        }
        note_answer();
        self.receiver.take()
    }

    fn wait(&mut self) {
        let receiver = &self.receiver;
        Worker::of_any_pool(|worker| {
            let Some(worker) = worker else { return };
            if receiver.is_adrift() {
                // A policy that keeps the task may queue it behind this very worker.
                block_on(
                    Tick::NEVER,
                    receiver.watch(|receiver| !receiver.is_adrift()),
                );
            }
            worker.run_awaited(receiver);
        });
        if !receiver.is_done() {
            hang_back();
        }
        if !spin_until(|| receiver.is_done()) {
            block_on(
                Tick::NEVER,
                std::future::poll_fn(|context| self.poll_done(context)),
            );
        }
    }

    #[inline]
    pub(crate) fn poll_done(&mut self, context: &Context<'_>) -> Poll<()> {
        while !self.receiver.is_done() {
            if self.receiver.register(context.waker()) {
                return Poll::Pending;
            }
        }
        Poll::Ready(())
    }

    /// Waits up to `timeout` for the result, and returns whether it is ready. It never runs the task.
    ///
    /// ```
    /// let pool = millpond::Pool::new(1)?;
    /// let handle = pool.submit(|| 42)?;
    /// if handle.wait_timeout(std::time::Duration::from_secs(5)) {
    ///     assert_eq!(handle.join()?, 42);
    /// }
    /// # Ok::<(), Box<dyn std::error::Error>>(())
    /// ```
    pub fn wait_timeout(&self, timeout: Duration) -> bool {
        if self.is_finished() || timeout.is_zero() {
            return self.is_finished();
        }
        let deadline = Tick::now().plus(timeout);
        spin_until(|| self.is_finished())
            || block_on(deadline, self.receiver.watch(Receiver::is_done)).is_some()
    }

    /// Whether [`join`](Self::join) would return at once.
    #[doc(alias = "isDone")]
    pub fn is_finished(&self) -> bool {
        self.receiver.is_done()
    }

    /// Gives up on the task, and returns true if that kept it from starting.
    ///
    /// Before the start, this drops the closure and resolves the handle as
    /// [`Cancelled`](crate::JoinErrorKind::Cancelled); the task counts as queued until a worker
    /// reaches it. Later it returns false, and the running task sees [`is_cancelled`].
    ///
    /// ```
    /// let pool = millpond::Pool::new(1)?;
    /// let running = pool.submit(|| while !millpond::is_cancelled() { std::thread::yield_now() })?;
    /// let waiting = pool.submit(|| unreachable!())?;
    ///
    /// assert!(waiting.cancel());
    /// running.cancel();
    /// # let _: Result<(), _> = waiting.join();
    /// # Ok::<(), Box<dyn std::error::Error>>(())
    /// ```
    pub fn cancel(&self) -> bool {
        self.receiver.cancel()
    }

    /// Makes dropping the handle [`cancel`](Self::cancel) the task, as when a client leaves and its
    /// request's future is dropped.
    #[must_use = "dropping it cancels the task"]
    pub fn cancel_on_drop(mut self) -> Self {
        self.cancels_on_drop = true;
        self
    }
}

impl<T> Future for JoinHandle<T> {
    type Output = Result<T, JoinError>;

    #[inline]
    fn poll(mut self: Pin<&mut Self>, context: &mut Context<'_>) -> Poll<Self::Output> {
        self.poll_done(context).map(|()| self.receiver.take())
    }
}

impl<T> Drop for JoinHandle<T> {
    #[inline]
    fn drop(&mut self) {
        if self.cancels_on_drop {
            self.cancel();
        }
    }
}

impl<T> fmt::Debug for JoinHandle<T> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("JoinHandle")
            .field("is_finished", &self.is_finished())
            .finish_non_exhaustive()
    }
}

/// Whether the task that calls this has been asked to stop, by [`JoinHandle::cancel`] or by
/// [`shutdown_now`](crate::PoolHandle::shutdown_now). Outside a task it is false.
///
/// Nothing interrupts a running task, so a long one should check now and then.
#[doc(alias = "interrupted", alias = "isInterrupted", alias = "isCancelled")]
pub fn is_cancelled() -> bool {
    scheduler::is_cancelled()
}
