//! Many handles, joined in the order their tasks end.

use std::collections::VecDeque;
use std::fmt;
use std::task::{Context, Wake, Waker};
use std::time::Duration;

use crate::scheduler::Worker;
use crate::sync::atomic::Ordering::SeqCst;
use crate::sync::atomic::fence;
use crate::sync::{Arc, Injector, Tick, WaitList, block_on, hang_back, settle, spin_until};
use crate::{JoinError, JoinHandle};

/// A policy that keeps a task may later queue it behind the very worker that waits for it.
const RETRY_ADRIFT: Duration = Duration::from_millis(20);

/// A set of [`JoinHandle`]s that gives their results in completion order, each at constant cost.
///
/// It keeps each result until it is asked for, so a long job should call
/// [`try_join_next`](Self::try_join_next) as it submits. To learn which task an error is from,
/// [name](crate::TaskBuilder::name) the tasks.
///
/// Dropping it drops the handles, so their tasks go on unless they are
/// [`cancel_on_drop`](JoinHandle::cancel_on_drop).
///
/// Each result as it comes (Java's `CompletionService`):
///
/// ```
/// # let pool = millpond::Pool::new(2)?;
/// let mut set = millpond::JoinSet::new();
/// for n in 1..=10 {
///     set.push(pool.submit(move || n * n)?);
/// }
/// let mut sum = 0;
/// while let Some(square) = set.join_next() {
///     sum += square?;
/// }
/// assert_eq!(sum, 385);
/// # Ok::<(), Box<dyn std::error::Error>>(())
/// ```
///
/// Every result, back in submission order (`invokeAll`):
///
/// ```
/// # let pool = millpond::Pool::new(2)?;
/// let words = ["mill", "pond", "race"].into_iter().enumerate();
/// let mut set: millpond::JoinSet<_> = words
///     .map(|(index, word)| pool.submit(move || (index, word.to_uppercase())))
///     .collect::<Result<_, _>>()?;
///
/// let mut all = std::iter::from_fn(|| set.join_next()).collect::<Result<Vec<_>, _>>()?;
/// all.sort();
/// assert_eq!(all[1].1, "POND");
/// # Ok::<(), Box<dyn std::error::Error>>(())
/// ```
///
/// The first success, and no more work after it (`invokeAny`):
///
/// ```
/// # let pool = millpond::Pool::new(2)?;
/// let mut set = millpond::JoinSet::new();
/// for text in ["x", "42", "y"] {
///     set.push(pool.submit(move || text.parse::<u32>())?);
/// }
/// let first = std::iter::from_fn(|| set.join_next()).find_map(|result| result.ok()?.ok());
/// set.cancel_all();
/// assert_eq!(first, Some(42));
/// # Ok::<(), Box<dyn std::error::Error>>(())
/// ```
#[doc(alias = "CompletionService", alias = "ExecutorCompletionService")]
#[doc(alias = "invokeAll", alias = "invokeAny")]
pub struct JoinSet<T> {
    entries: Vec<Entry<T>>,
    vacant: Vec<usize>,
    finished: Arc<Finished>,
    /// Entries that a worker of the pool `tried_in` has not yet tried to run itself.
    untried: VecDeque<usize>,
    tried_in: Option<u64>,
    /// One of those it tried was in no queue.
    has_adrift: bool,
}

struct Entry<T> {
    handle: Option<JoinHandle<T>>,
    /// Reports this entry's index, for each handle that it holds in turn.
    waker: Waker,
    is_untried: bool,
}

struct Finished {
    indices: Injector<usize>,
    joiner: WaitList,
}

struct Report {
    index: usize,
    finished: Arc<Finished>,
}

impl Wake for Report {
    fn wake(self: Arc<Self>) {
        self.finished.report(self.index);
    }
}

impl Finished {
    fn report(&self, index: usize) {
        self.indices.push(index);
        // REPORT: pairs with COLLECT.
        fence(SeqCst);
        if self.joiner.has_uncalled() {
            self.joiner.call_all();
        }
    }

    fn has_any(&self) -> bool {
        !self.indices.is_empty()
    }

    async fn until_any(&self) {
        let has_any = || {
            // COLLECT: pairs with REPORT.
            fence(SeqCst);
            self.has_any()
        };
        self.joiner.until(has_any).await;
    }
}

impl<T> JoinSet<T> {
    /// An empty set.
    pub fn new() -> Self {
        Self {
            entries: Vec::new(),
            vacant: Vec::new(),
            finished: Arc::new(Finished {
                indices: Injector::new(),
                joiner: WaitList::default(),
            }),
            untried: VecDeque::new(),
            tried_in: None,
            has_adrift: false,
        }
    }

    /// Adds a handle, from any pool. If its task has ended already, it counts as ending now.
    pub fn push(&mut self, mut handle: JoinHandle<T>) {
        let index = self.vacant.pop().unwrap_or_else(|| {
            let (index, finished) = (self.entries.len(), Arc::clone(&self.finished));
            self.entries.push(Entry {
                handle: None,
                waker: Arc::new(Report { index, finished }).into(),
                is_untried: false,
            });
            index
        });
        let entry = &mut self.entries[index];
        if handle
            .poll_done(&Context::from_waker(&entry.waker))
            .is_ready()
        {
            self.finished.indices.push(index);
        }
        entry.handle = Some(handle);
        if self.tried_in.is_some() {
            self.list_as_untried(index);
        }
    }

    /// How many results are still to be given.
    pub fn len(&self) -> usize {
        self.entries.len() - self.vacant.len()
    }

    /// Whether no result is left to give.
    pub fn is_empty(&self) -> bool {
        self.len() == 0
    }

    /// Waits for the next task to end, and gives its result. `None` means that the set is empty.
    ///
    /// On a worker it runs the set's own unstarted tasks from that pool, as [`JoinHandle::join`]
    /// does, so it cannot starve.
    #[doc(alias = "take")]
    pub fn join_next(&mut self) -> Option<Result<T, JoinError>> {
        while !self.is_empty() {
            if let Some(result) = self.try_join_next() {
                return Some(result);
            }
            let has_run_one =
                Worker::of_any_pool(|worker| worker.is_some_and(|worker| self.run_one(worker)));
            if has_run_one {
                continue;
            }
            hang_back();
            if !spin_until(|| self.finished.has_any()) {
                let deadline = if self.has_adrift {
                    Tick::now().plus(RETRY_ADRIFT)
                } else {
                    Tick::NEVER
                };
                if block_on(deadline, self.finished.until_any()).is_none() {
                    (self.tried_in, self.has_adrift) = (None, false);
                }
            }
        }
        None
    }

    /// As [`join_next`](Self::join_next), without blocking the thread. It never runs a task, and
    /// dropping the future loses no result.
    pub async fn join_next_async(&mut self) -> Option<Result<T, JoinError>> {
        while !self.is_empty() {
            if let Some(result) = self.try_join_next() {
                return Some(result);
            }
            self.finished.until_any().await;
        }
        None
    }

    /// Gives a result if one is ready, without waiting.
    #[doc(alias = "poll")]
    pub fn try_join_next(&mut self) -> Option<Result<T, JoinError>> {
        let index = settle(|| self.finished.indices.steal())?;
        self.vacant.push(index);
        self.entries[index].handle.take().map(JoinHandle::join)
    }

    /// [Cancels](JoinHandle::cancel) every task. Each still gives its result or its error.
    pub fn cancel_all(&self) {
        for handle in self
            .entries
            .iter()
            .filter_map(|entry| entry.handle.as_ref())
        {
            handle.cancel();
        }
    }

    fn list_as_untried(&mut self, index: usize) {
        if !std::mem::replace(&mut self.entries[index].is_untried, true) {
            self.untried.push_back(index);
        }
    }

    fn run_one(&mut self, worker: &Worker) -> bool {
        if self.tried_in.replace(worker.pool_id()) != Some(worker.pool_id()) {
            (0..self.entries.len()).for_each(|index| self.list_as_untried(index));
        }
        while let Some(index) = self.untried.pop_front() {
            let entry = &mut self.entries[index];
            entry.is_untried = false;
            let Some(handle) = &entry.handle else {
                continue;
            };
            self.has_adrift |= handle.receiver.is_adrift();
            if worker.run_awaited(&handle.receiver) {
                return true;
            }
        }
        false
    }
}

impl<T> Default for JoinSet<T> {
    fn default() -> Self {
        Self::new()
    }
}

impl<T> Extend<JoinHandle<T>> for JoinSet<T> {
    fn extend<I: IntoIterator<Item = JoinHandle<T>>>(&mut self, handles: I) {
        handles.into_iter().for_each(|handle| self.push(handle));
    }
}

impl<T> FromIterator<JoinHandle<T>> for JoinSet<T> {
    fn from_iter<I: IntoIterator<Item = JoinHandle<T>>>(handles: I) -> Self {
        let mut set = Self::new();
        set.extend(handles);
        set
    }
}

impl<T> fmt::Debug for JoinSet<T> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("JoinSet")
            .field("len", &self.len())
            .finish_non_exhaustive()
    }
}
