//! A dispatcher's settings.

use std::marker::PhantomData;
use std::{fmt, io};

use super::hub::Hub;
use super::lane::Lane;
use super::{Dispatcher, DispatcherHandle};
use crate::config::{self, ConfigError, Growth, Queue};
use crate::pool::{Builder, Pool};
use crate::sync::thread;

/// Every lane is made at once, so a mistaken count must not get as far as the allocator.
const MOST_LANES: usize = 1 << 20;
const MOST_DEFAULT_THREADS: usize = 256;

/// The settings of a [`Dispatcher`], from [`Dispatcher::builder`].
#[must_use = "it makes no dispatcher until `build`"]
pub struct DispatcherBuilder<T> {
    pool: Builder,
    lanes: usize,
    lane_capacity: usize,
    threads: Option<usize>,
    item: PhantomData<fn(T)>,
}

impl<T> Default for DispatcherBuilder<T> {
    fn default() -> Self {
        Self {
            pool: Pool::builder(),
            lanes: config::parallelism(),
            lane_capacity: 1024,
            threads: None,
            item: PhantomData,
        }
    }
}

impl<T: Send + 'static> DispatcherBuilder<T> {
    /// Threads are named `<name>-<n>`. The default is `millpond`.
    pub fn name(mut self, name: impl Into<String>) -> Self {
        self.pool = self.pool.name(name);
        self
    }

    /// How many lanes: from 1 to 1,048,576. The default is the number of processors.
    pub fn lanes(mut self, count: usize) -> Self {
        self.lanes = count;
        self
    }

    /// How many items may wait in each lane, besides the one being handled: at least 1. The default
    /// is 1,024. However large it is, the lanes together set aside at most 512 KiB for items that
    /// have not come.
    pub fn lane_capacity(mut self, capacity: usize) -> Self {
        self.lane_capacity = capacity;
        self
    }

    /// The most threads, and so the most consumers that run at once: from 1 to 32,767. The default
    /// is one for each lane, up to 256.
    ///
    /// One thread starts at once and stays. The others start when a lane would have to wait, and
    /// retire after a minute idle. If one cannot start, the lanes share those that did.
    pub fn threads(mut self, count: usize) -> Self {
        self.threads = Some(count);
        self
    }

    /// As the pool's [`stack_size`](Builder::stack_size).
    pub fn stack_size(mut self, bytes: usize) -> Self {
        self.pool = self.pool.stack_size(bytes);
        self
    }

    /// As the pool's [`thread_factory`](Builder::thread_factory). It must not use the dispatcher.
    pub fn thread_factory<F>(mut self, factory: F) -> Self
    where
        F: Fn(thread::Builder, Box<dyn FnOnce() + Send>) -> io::Result<thread::JoinHandle<()>>,
        F: Send + Sync + 'static,
    {
        self.pool = self.pool.thread_factory(factory);
        self
    }

    /// Makes the dispatcher. `consumer_for` is called here, once for each lane's index in order, and
    /// returns the closure that will handle that lane's items.
    ///
    /// ```
    /// let dispatcher = millpond::Dispatcher::builder()
    ///     .name("audit")
    ///     .lanes(10)
    ///     .lane_capacity(100)
    ///     .build(|lane| {
    ///         let mut seen = 0;
    ///         move |entry: String| {
    ///             seen += 1;
    ///             println!("lane {lane}, entry {seen}: {entry}");
    ///         }
    ///     })?;
    /// # Ok::<(), millpond::ConfigError>(())
    /// ```
    ///
    /// # Errors
    ///
    /// If a setting is out of its range, the name holds a NUL, or the first thread cannot start.
    pub fn build<C>(
        self,
        mut consumer_for: impl FnMut(usize) -> C,
    ) -> Result<Dispatcher<T>, ConfigError>
    where
        C: FnMut(T) + Send + 'static,
    {
        self.check()?;
        let threads = self.thread_count();
        let pool = (self.pool.core_threads(1).max_threads(threads))
            .queue(Queue::unbounded())
            .growth(Growth::ThreadsFirst)
            .build()?;
        // With one thread for certain, no send has to fail for want of one.
        pool.prestart_core_threads().map_err(|error| {
            let rule = format!("the first thread could not start: {error}");
            ConfigError::new("threads", threads, rule)
        })?;
        let (lanes, capacity) = (self.lanes, self.lane_capacity);
        let new_lane = |index| Lane::new(lanes, capacity, Box::new(consumer_for(index)));
        let lanes = (0..lanes).map(new_lane).collect();
        let hub = Hub::new(pool.detach(), lanes);
        let handle = DispatcherHandle { hub };
        Ok(Dispatcher { handle })
    }

    fn check(&self) -> Result<(), ConfigError> {
        if !(1..=MOST_LANES).contains(&self.lanes) {
            let rule = format!("it must be at least 1 and at most {MOST_LANES}");
            return Err(ConfigError::new("lanes", self.lanes, rule));
        }
        if self.lane_capacity == 0 {
            let rule = "it must be at least 1";
            return Err(ConfigError::new("lane_capacity", self.lane_capacity, rule));
        }
        config::check_thread_count("threads", self.thread_count())
    }
}

impl<T> DispatcherBuilder<T> {
    fn thread_count(&self) -> usize {
        self.threads.unwrap_or(self.lanes.min(MOST_DEFAULT_THREADS))
    }
}

impl<T> fmt::Debug for DispatcherBuilder<T> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("DispatcherBuilder")
            .field("lanes", &self.lanes)
            .field("lane_capacity", &self.lane_capacity)
            .field("threads", &self.thread_count())
            .finish_non_exhaustive()
    }
}
