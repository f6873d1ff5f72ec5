//! Thread-locals that borrow from the stack.
//!
//! They have no destructor, so they still work while a thread's other locals are being destroyed.
#![allow(unsafe_code)]

use std::cell::Cell;
use std::ptr::NonNull;

/// Declares a thread-local `Scoped<T>`.
macro_rules! scoped_thread_local {
    ($(#[$meta:meta])* static $name:ident: $kind:ty;) => {
        $crate::sync::const_thread_local! {
            $(#[$meta])* static $name: $crate::sync::Scoped<$kind> = $crate::sync::Scoped::new();
        }
    };
}
pub(crate) use scoped_thread_local;

/// A stack of references, each lent for the length of one call.
pub(crate) struct Scoped<T: ?Sized> {
    top: Cell<Option<NonNull<Frame<T>>>>,
}

struct Frame<T: ?Sized> {
    value: NonNull<T>,
    below: Option<NonNull<Frame<T>>>,
}

impl<T: ?Sized> Scoped<T> {
    pub(crate) const fn new() -> Self {
        let top = Cell::new(None);
        Self { top }
    }

    /// Makes `value` the innermost one during `call`; `None` hides them all.
    #[inline]
    pub(crate) fn lend<R>(&self, value: Option<&T>, call: impl FnOnce() -> R) -> R {
        struct Restore<'a, T: ?Sized>(&'a Scoped<T>, Option<NonNull<Frame<T>>>);
        impl<T: ?Sized> Drop for Restore<'_, T> {
            fn drop(&mut self) {
                self.0.top.set(self.1);
            }
        }

        let below = self.top.get();
        let frame = value.map(NonNull::from).map(|value| Frame { value, below });
        let _restore = Restore(self, below);
        self.top.set(frame.as_ref().map(NonNull::from));
        call()
    }

    /// Shows the innermost value.
    #[inline]
    pub(crate) fn innermost<R>(&self, look: impl FnOnce(Option<&T>) -> R) -> R {
        look(self.values().next())
    }

    /// Tests the values, from the innermost outwards.
    pub(crate) fn any(&self, test: impl FnMut(&T) -> bool) -> bool {
        self.values().any(test)
    }

    /// Private, because the references must not outlive the caller.
    #[inline]
    fn values(&self) -> impl Iterator<Item = &T> {
        let mut next = self.top.get();
        std::iter::from_fn(move || {
            // SAFETY: a frame is linked only while its `lend` is on this thread's stack (`Cell`
            // keeps `self` on one thread), and that call borrows the value. Our two callers run
            // inside it and let no reference escape.
            let (value, below) = unsafe {
                let frame = next?.as_ref();
                (frame.value.as_ref(), frame.below)
            };
            next = below;
            Some(value)
        })
    }
}
