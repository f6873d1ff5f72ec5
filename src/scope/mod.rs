//! Tasks that borrow from the caller's stack.
//!
//! The borrowing closures never enter the pool. They stay in the scope's own [`Crew`], and the pool
//! gets only `'static` helper tasks that offer to drain it. So whatever the pool does with a
//! helper, no borrow can outlive the scope.
#![allow(unsafe_code)]

mod crew;

use std::fmt;
use std::marker::PhantomData;
use std::panic::resume_unwind;

use crate::PoolHandle;
use crate::sync::{Arc, catch};
use crate::task::Closure;
use crew::Crew;

/// Starts tasks that may borrow; see [`PoolHandle::scope`].
pub struct Scope<'scope, 'env: 'scope> {
    pool: &'scope PoolHandle,
    crew: Arc<Crew>,
    /// Invariant in both, as in `std::thread::Scope`, so that neither can shrink.
    lifetimes: PhantomData<(&'scope mut &'scope (), &'env mut &'env ())>,
}

impl PoolHandle {
    /// Runs tasks that borrow local data, and returns once all of them have ended.
    ///
    /// ```
    /// let pool = millpond::Pool::new(4)?;
    /// let mut numbers = [1, 2, 3, 4, 5, 6];
    /// pool.scope(|scope| {
    ///     for pair in numbers.chunks_mut(2) {
    ///         scope.execute(move || pair.reverse());
    ///     }
    /// });
    /// assert_eq!(numbers, [2, 1, 4, 3, 6, 5]);
    /// # Ok::<(), millpond::ConfigError>(())
    /// ```
    ///
    /// Workers help as they are free. After `body` returns, this thread runs whatever has not
    /// started, even if the pool is full or shut down. So the tasks may run one after another, and
    /// neither `body` nor a task may wait for another of them.
    ///
    /// The tasks pass through the hooks and the context. They take no room in the queue and never
    /// reach the policy; [`stats`](Self::stats) counts only the few helper tasks that run them.
    ///
    /// A task cannot borrow what ends with `body`:
    ///
    /// ```compile_fail,E0373
    /// # let pool = millpond::Pool::new(1).unwrap();
    /// pool.scope(|scope| {
    ///     let short_lived = 1;
    ///     scope.execute(|| println!("{short_lived}"));
    /// });
    /// ```
    ///
    /// Nor can the scope escape:
    ///
    /// ```compile_fail,E0521
    /// # let pool = millpond::Pool::new(1).unwrap();
    /// let mut escaped = None;
    /// pool.scope(|scope| escaped = Some(scope));
    /// ```
    ///
    /// # Panics
    ///
    /// With the first panic of `body` or a task, after every task has ended.
    pub fn scope<'env, F, R>(&self, body: F) -> R
    where
        F: for<'scope> FnOnce(&'scope Scope<'scope, 'env>) -> R,
    {
        let scope = Scope {
            pool: self,
            crew: Crew::new(self.scheduler()),
            lifetimes: PhantomData,
        };
        let result = catch(|| body(&scope)).map_err(|payload| scope.crew.note_panic(payload));
        match (scope.crew.finish(), result) {
            (None, Ok(value)) => value,
            (panic, result) => {
                drop(result);
                resume_unwind(panic.expect("the body's panic was noted"))
            }
        }
    }
}

impl<'scope> Scope<'scope, '_> {
    /// Adds a task to the scope. It never blocks, fails or runs the task. Tasks may call it too.
    #[inline]
    pub fn execute<F>(&'scope self, task: F)
    where
        F: FnOnce() + Send + 'scope,
    {
        // SAFETY: the closure goes only into the crew, and `scope` does not return or unwind before
        // `Crew::finish` has seen every closure there called. `'scope` lasts until then.
        let closure = unsafe { Closure::borrowing(move |_| task()) };
        self.crew.add(self.pool.prepare(closure, None));
    }
}

impl fmt::Debug for Scope<'_, '_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Scope")
            .field("pool", &self.pool.name())
            .finish_non_exhaustive()
    }
}
