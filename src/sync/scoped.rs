//! Thread-locals that borrow from the stack.
//!
//! They have no destructor, so they still work while a thread's other locals are being destroyed.
#![allow(unsafe_code)]

use std::cell::Cell;
use std::ptr::NonNull;

use super::platform::LocalKey;

/// Declares a `Scoped<T>`.
macro_rules! scoped_thread_local {
    ($(#[$meta:meta])* static $name:ident: $kind:ty;) => {
        $(#[$meta])*
        const $name: $crate::sync::Scoped<$kind> = {
            $crate::sync::const_thread_local! {
                static TOP: $crate::sync::Top<$kind> = $crate::sync::Top::empty();
            }
            $crate::sync::Scoped(&TOP)
        };
    };
}
pub(crate) use scoped_thread_local;

/// Each thread's stack of references, each lent for the length of one call.
pub(crate) struct Scoped<T: 'static>(pub(crate) &'static LocalKey<Top<T>>);

pub(crate) struct Top<T>(Cell<Link<T>>);

type Link<T> = Option<NonNull<Frame<T>>>;

struct Frame<T> {
    value: NonNull<T>,
    below: Link<T>,
}

impl<T> Top<T> {
    pub(crate) const fn empty() -> Self {
        Self(Cell::new(None))
    }
}

impl<T> Scoped<T> {
    #[inline(always)]
    fn top(&self) -> Link<T> {
        self.0.with(|top| top.0.get())
    }

    #[inline(always)]
    fn set_top(&self, link: Link<T>) {
        self.0.with(|top| top.0.set(link));
    }

    /// Makes `value` the innermost one during `call`; `None` hides them all.
    #[inline(always)]
    pub(crate) fn lend<R>(&self, value: Option<&T>, call: impl FnOnce() -> R) -> R {
        struct Restore<'a, T: 'static>(&'a Scoped<T>, Link<T>);
        impl<T> Drop for Restore<'_, T> {
            #[inline(always)]
            fn drop(&mut self) {
                self.0.set_top(self.1);
            }
        }

        let below = self.top();
        let frame = value.map(NonNull::from).map(|value| Frame { value, below });
        let _restore = Restore(self, below);
        self.set_top(frame.as_ref().map(NonNull::from));
        call()
    }

    /// Shows the innermost value.
    #[inline(always)]
    pub(crate) fn innermost<R>(&self, look: impl FnOnce(Option<&T>) -> R) -> R {
        look(self.values().next())
    }

    /// Tests the values, from the innermost outwards.
    pub(crate) fn any(&self, test: impl FnMut(&T) -> bool) -> bool {
        self.values().any(test)
    }

    /// Private, because the references must not outlive the caller.
    #[inline(always)]
    fn values(&self) -> impl Iterator<Item = &T> {
        let mut next = self.top();
        std::iter::from_fn(move || {
            // SAFETY: a frame is linked only while its `lend` is on this thread's stack, and that
            // call borrows the value. Our two callers run inside it and let no reference escape.
            let (value, below) = unsafe {
                let frame = next?.as_ref();
                (frame.value.as_ref(), frame.below)
            };
            next = below;
            Some(value)
        })
    }
}
