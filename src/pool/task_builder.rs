//! Submitting a task with a name, a priority or a deadline.

use std::borrow::Cow;
use std::time::Duration;

use super::{JoinHandle, PoolHandle, Rejected};
use crate::scheduler::Terms;
use crate::sync::Tick;
use crate::task::{Closure, Job, Label};

/// One task's settings, from [`PoolHandle::task`].
///
/// ```
/// use std::time::Duration;
///
/// let pool = millpond::Pool::builder().queue(millpond::Queue::priority(100)).build()?;
/// let reply = pool
///     .task()
///     .name("password reset")
///     .priority(200)
///     .start_within(Duration::from_secs(30))
///     .submit(|| "sent")?;
/// assert_eq!(reply.join()?, "sent");
/// # Ok::<(), Box<dyn std::error::Error>>(())
/// ```
#[derive(Clone, Debug)]
#[must_use = "it submits nothing until it is given a task"]
pub struct TaskBuilder<'a> {
    pool: &'a PoolHandle,
    label: Option<Label>,
    start_within: Option<Duration>,
}

impl<'a> TaskBuilder<'a> {
    #[inline]
    pub(super) fn new(pool: &'a PoolHandle) -> Self {
        Self {
            pool,
            label: None,
            start_within: None,
        }
    }

    /// Names the task, for the hooks and for whoever gets it back.
    #[inline]
    pub fn name(mut self, name: impl Into<Cow<'static, str>>) -> Self {
        self.label.get_or_insert(Label::BLANK).name = Some(name.into());
        self
    }

    /// Sets its rank in a [priority queue](crate::Queue::priority): higher goes first, and the
    /// default is 128. Other queues only show it to the hooks.
    #[inline]
    pub fn priority(mut self, priority: u8) -> Self {
        self.label.get_or_insert(Label::BLANK).priority = priority;
        self
    }

    /// Drops the task unrun if it has not started this long after it was submitted, any wait for
    /// room included. Its handle resolves as [`Expired`](crate::JoinErrorKind::Expired) when a
    /// worker reaches it.
    #[inline]
    pub fn start_within(mut self, limit: Duration) -> Self {
        self.start_within = Some(limit);
        self
    }

    /// See [`PoolHandle::execute`].
    ///
    /// # Errors
    ///
    /// As there.
    #[inline]
    pub fn execute<F>(self, task: F) -> Result<(), Rejected>
    where
        F: FnOnce() + Send + 'static,
    {
        self.pool.offer(self.job(task))
    }

    /// See [`PoolHandle::submit`].
    ///
    /// # Errors
    ///
    /// As there.
    #[inline]
    pub fn submit<F, T>(self, task: F) -> Result<JoinHandle<T>, Rejected>
    where
        F: FnOnce() -> T + Send + 'static,
        T: Send + 'static,
    {
        let (pool, (job, handle)) = (self.pool, self.job_with_handle(task));
        pool.offer(job).map(|()| handle)
    }

    /// See [`PoolHandle::try_execute`].
    ///
    /// # Errors
    ///
    /// As there.
    #[inline]
    pub fn try_execute<F>(self, task: F) -> Result<(), Rejected>
    where
        F: FnOnce() + Send + 'static,
    {
        self.pool.try_offer(self.job(task), Terms::Plain)
    }

    /// See [`PoolHandle::try_submit`].
    ///
    /// # Errors
    ///
    /// As there.
    #[inline]
    pub fn try_submit<F, T>(self, task: F) -> Result<JoinHandle<T>, Rejected>
    where
        F: FnOnce() -> T + Send + 'static,
        T: Send + 'static,
    {
        let (pool, (job, handle)) = (self.pool, self.job_with_handle(task));
        pool.try_offer(job, Terms::Plain).map(|()| handle)
    }

    /// See [`PoolHandle::execute_async`].
    ///
    /// # Errors
    ///
    /// As there.
    pub async fn execute_async<F>(self, task: F) -> Result<(), Rejected>
    where
        F: FnOnce() + Send + 'static,
    {
        self.pool.offer_when_room(self.job(task)).await
    }

    /// See [`PoolHandle::submit_async`].
    ///
    /// # Errors
    ///
    /// As there.
    pub async fn submit_async<F, T>(self, task: F) -> Result<JoinHandle<T>, Rejected>
    where
        F: FnOnce() -> T + Send + 'static,
        T: Send + 'static,
    {
        let (pool, (job, handle)) = (self.pool, self.job_with_handle(task));
        pool.offer_when_room(job).await.map(|()| handle)
    }

    #[inline]
    fn into_label(mut self) -> Option<Label> {
        if let Some(limit) = self.start_within {
            self.label.get_or_insert(Label::BLANK).deadline = Tick::now().plus(limit);
        }
        self.label
    }

    #[inline]
    fn job(self, task: impl FnOnce() + Send + 'static) -> Job {
        self.pool.prepare(Closure::plain(task), self.into_label())
    }

    #[inline]
    fn job_with_handle<T: Send + 'static>(
        self,
        task: impl FnOnce() -> T + Send + 'static,
    ) -> (Job, JoinHandle<T>) {
        let closure = self.pool.shared.contexts.wrap(Closure::returning(task));
        let (submitted, pool) = (self.pool.scheduler().stamp(), self.pool.scheduler().id());
        let (job, receiver) = Job::with_receiver(closure, self.into_label(), submitted, pool);
        (job, JoinHandle::new(receiver))
    }
}
