//! Carrying the submitter's context, such as a tracing span, to the thread that runs the task.

use std::ops::Deref;
use std::panic::resume_unwind;

use crate::sync::{Arc, catch, contain};
use crate::task::Closure;

type Wrap = Box<dyn Fn(Closure) -> Closure + Send + Sync>;

#[derive(Default)]
pub(super) struct Contexts(Vec<Wrap>);

impl Contexts {
    pub(super) fn add<Context, Enter, Guard>(
        &mut self,
        capture: impl Fn() -> Context + Send + Sync + 'static,
        enter: Enter,
    ) where
        Context: Send + 'static,
        Enter: Fn(Context) -> Guard + Send + Sync + 'static,
    {
        // Most capture nothing. Leaking those costs nothing, and saves a shared count per task.
        self.0.push(
            if size_of::<Enter>() == 0 && !std::mem::needs_drop::<Enter>() {
                wrapper(capture, &*Box::leak(Box::new(enter)))
            } else {
                wrapper(capture, Arc::new(enter))
            },
        );
    }

    pub(super) fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    /// The context that was given first is entered first.
    #[inline]
    pub(super) fn wrap(&self, closure: Closure) -> Closure {
        if self.is_empty() {
            return closure;
        }
        self.0.iter().rfold(closure, |closure, wrap| wrap(closure))
    }
}

/// A panic in `capture`, `enter` or the guard costs the task only its context.
fn wrapper<Context: Send + 'static, Guard>(
    capture: impl Fn() -> Context + Send + Sync + 'static,
    enter: impl Deref<Target: Fn(Context) -> Guard> + Clone + Send + Sync + 'static,
) -> Wrap {
    Box::new(move |mut closure| {
        let Some(context) = contain(&capture) else {
            return closure;
        };
        let enter = enter.clone();
        Closure::new(move |output| {
            let guard = contain(|| enter(context));
            // Caught, since a guard that panicked during the unwinding would abort the process.
            let outcome = catch(|| closure.call(output));
            contain(|| drop(guard));
            outcome.unwrap_or_else(|payload| resume_unwind(payload));
        })
    })
}
