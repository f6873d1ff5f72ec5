//! The calls that submit a task.

use super::{JoinHandle, PoolHandle, Rejected, Task, TaskBuilder};
use crate::scheduler::Terms;
use crate::task::{Closure, Job, Label};

impl PoolHandle {
    /// Runs `task` on the pool. If the pool is full, its [`RejectionPolicy`](crate::RejectionPolicy)
    /// decides.
    ///
    /// ```
    /// let pool = millpond::Pool::new(2)?;
    /// pool.execute(|| println!("sent"))?;
    /// # Ok::<(), Box<dyn std::error::Error>>(())
    /// ```
    ///
    /// # Errors
    ///
    /// If the pool is shut down, has no thread and cannot start one, or is full and the policy
    /// refuses. The error holds the task.
    #[inline]
    pub fn execute<F>(&self, task: F) -> Result<(), Rejected>
    where
        F: FnOnce() + Send + 'static,
    {
        self.task().execute(task)
    }

    /// As [`execute`](Self::execute), with a handle for the result.
    ///
    /// ```
    /// let pool = millpond::Pool::new(2)?;
    /// assert_eq!(pool.submit(|| 6 * 7)?.join()?, 42);
    /// # Ok::<(), Box<dyn std::error::Error>>(())
    /// ```
    ///
    /// # Errors
    ///
    /// As [`execute`](Self::execute).
    #[inline]
    pub fn submit<F, T>(&self, task: F) -> Result<JoinHandle<T>, Rejected>
    where
        F: FnOnce() -> T + Send + 'static,
        T: Send + 'static,
    {
        self.task().submit(task)
    }

    /// As [`execute`](Self::execute), but it skips the policy and never waits for room.
    ///
    /// ```
    /// use millpond::{Pool, Queue, RejectedKind};
    ///
    /// let pool = Pool::builder().threads(1).queue(Queue::handoff()).build()?;
    /// let (release, held) = std::sync::mpsc::channel::<()>();
    /// pool.execute(move || while held.recv().is_ok() {})?;
    ///
    /// assert_eq!(pool.try_execute(|| ()).unwrap_err().kind(), RejectedKind::Full);
    /// # drop(release);
    /// # Ok::<(), Box<dyn std::error::Error>>(())
    /// ```
    ///
    /// # Errors
    ///
    /// If the pool is full, is shut down, or has no thread and cannot start one.
    #[inline]
    pub fn try_execute<F>(&self, task: F) -> Result<(), Rejected>
    where
        F: FnOnce() + Send + 'static,
    {
        self.task().try_execute(task)
    }

    /// As [`submit`](Self::submit), but it skips the policy and never waits for room.
    ///
    /// # Errors
    ///
    /// As [`try_execute`](Self::try_execute).
    #[inline]
    pub fn try_submit<F, T>(&self, task: F) -> Result<JoinHandle<T>, Rejected>
    where
        F: FnOnce() -> T + Send + 'static,
        T: Send + 'static,
    {
        self.task().try_submit(task)
    }

    /// As [`execute`](Self::execute), but it skips the policy and waits for room without blocking
    /// the thread, on any runtime.
    ///
    /// Waiters are served in arrival order. Dropping the future drops the task, and costs the
    /// others nothing; but one that is kept and no longer polled holds one place. The task never
    /// runs on the caller.
    ///
    /// # Errors
    ///
    /// If the pool is shut down, before or during the wait, or has no thread and cannot start one.
    pub async fn execute_async<F>(&self, task: F) -> Result<(), Rejected>
    where
        F: FnOnce() + Send + 'static,
    {
        self.task().execute_async(task).await
    }

    /// As [`execute_async`](Self::execute_async), with a handle for the result.
    ///
    /// ```
    /// # futures_lite::future::block_on(async {
    /// let pool = millpond::Pool::new(2)?;
    /// let handle = pool.submit_async(|| 6 * 7).await?; // waits for room
    /// assert_eq!(handle.await?, 42); // waits for the result
    /// # Ok::<(), Box<dyn std::error::Error>>(()) }).unwrap();
    /// ```
    ///
    /// # Errors
    ///
    /// As [`execute_async`](Self::execute_async).
    pub async fn submit_async<F, T>(&self, task: F) -> Result<JoinHandle<T>, Rejected>
    where
        F: FnOnce() -> T + Send + 'static,
        T: Send + 'static,
    {
        self.task().submit_async(task).await
    }

    /// Gives a task a name, a priority or a deadline before submitting it.
    #[inline]
    pub fn task(&self) -> TaskBuilder<'_> {
        TaskBuilder::new(self)
    }

    /// Submits a task that this pool or another gave back, with its name, priority, deadline and
    /// handle. It skips the policy and never waits for room.
    ///
    /// ```
    /// let closed = millpond::Pool::new(1)?;
    /// let open = millpond::Pool::new(1)?;
    /// closed.shutdown();
    ///
    /// let refused = closed.execute(|| println!("second try")).unwrap_err();
    /// open.try_resubmit(refused.into_task())?;
    /// # Ok::<(), Box<dyn std::error::Error>>(())
    /// ```
    ///
    /// # Errors
    ///
    /// As [`try_execute`](Self::try_execute).
    pub fn try_resubmit(&self, task: Task) -> Result<(), Rejected> {
        let Task { job, offer } = task;
        let job = job.resubmitted_at(self.scheduler().stamp());
        self.try_offer(job, Terms::Plain)
            .map_err(|rejected| rejected.of_offer(offer))?;
        super::policy::note_resubmitted(self, offer);
        Ok(())
    }

    /// Submits a task behind the waiting ones, even from a worker, so that they get their turns.
    pub(crate) fn try_execute_behind(
        &self,
        task: impl FnOnce() + Send + 'static,
    ) -> Result<(), Rejected> {
        self.try_offer(self.prepare(Closure::plain(task), None), Terms::Behind)
    }

    /// Makes a job with no handle, in the submitter's context.
    #[inline(always)]
    pub(crate) fn prepare(&self, closure: Closure, label: Option<Label>) -> Job {
        if label.is_none() && self.shared.is_plain {
            return Job::bare(closure);
        }
        self.dress(closure, label)
    }

    fn dress(&self, closure: Closure, label: Option<Label>) -> Job {
        let closure = self.shared.contexts.wrap(closure);
        Job::new(closure, label, self.scheduler().stamp())
    }

    #[inline]
    pub(super) fn try_offer(&self, mut job: Job, terms: Terms) -> Result<(), Rejected> {
        let offered = self.scheduler().offer(&mut job, terms);
        offered.map_err(|cause| self.reject(cause, job))
    }

    pub(super) async fn offer_when_room(&self, mut job: Job) -> Result<(), Rejected> {
        let offered = self.scheduler().offer_when_room(&mut job).await;
        offered.map_err(|cause| self.reject(cause, job))
    }
}
