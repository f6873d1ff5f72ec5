//! A closure of any type in four words, with no allocation when it captures three or fewer.
#![allow(unsafe_code)]

use std::any::Any;
use std::marker::PhantomData;
use std::mem::{self, MaybeUninit};

use super::chunk::Chunked;
use crate::sync::contain;

/// Where a closure that returns a `T` puts it: an `Option<T>`, or nowhere.
pub(crate) type Output<'a> = Option<&'a mut dyn Any>;

type Words = MaybeUninit<[usize; 3]>;

/// Both functions move the closure out of the words, which must hold one of their type.
struct Functions {
    call: unsafe fn(*mut Words, Output<'_>),
    drop: Option<unsafe fn(*mut Words)>,
}

/// A closure that has been called or taken. It does nothing.
const SPENT: &Functions = &Functions {
    call: |_, _| {},
    drop: None,
};

struct FunctionsOf<F>(PhantomData<F>);

impl<F: FnOnce(Output<'_>)> FunctionsOf<F> {
    const TABLE: &'static Functions = &Functions {
        // SAFETY: the caller vouches that the words hold an `F`, and gives it up.
        call: |words, output| unsafe { words.cast::<F>().read()(output) },
        // SAFETY: as above.
        drop: Some(|words| unsafe { words.cast::<F>().drop_in_place() }),
    };
}

/// It is `Send` because only `Send` closures get in, and `Sync` because `&self` can do nothing.
pub(crate) struct Closure {
    functions: &'static Functions,
    words: Words,
}

impl Closure {
    pub(super) const SPENT: Self = Self {
        functions: SPENT,
        words: Words::uninit(),
    };

    #[inline]
    pub(crate) fn new(body: impl FnOnce(Output<'_>) + Send + 'static) -> Self {
        // SAFETY: it borrows nothing.
        unsafe { Self::borrowing(body) }
    }

    /// A closure for `execute`.
    #[inline]
    pub(crate) fn plain(body: impl FnOnce() + Send + 'static) -> Self {
        Self::new(move |_| body())
    }

    /// A closure for `submit`.
    #[inline]
    pub(crate) fn returning<T: 'static>(body: impl FnOnce() -> T + Send + 'static) -> Self {
        Self::new(move |output| {
            let value = body();
            if let Some(slot) = output.and_then(<dyn Any>::downcast_mut::<Option<T>>) {
                *slot = Some(value);
            }
        })
    }

    /// # Safety
    ///
    /// The closure must be called or dropped, if at all, while what `body` borrows is alive.
    #[inline]
    pub(crate) unsafe fn borrowing<F: FnOnce(Output<'_>) + Send>(body: F) -> Self {
        Self::in_place(body).unwrap_or_else(|body| {
            let chunked = Chunked::new(body);
            Self::in_place(move |output| chunked.into_inner()(output))
                .unwrap_or_else(|_| unreachable!("a `Chunked` is two words"))
        })
    }

    #[inline]
    fn in_place<F: FnOnce(Output<'_>) + Send>(body: F) -> Result<Self, F> {
        if size_of::<F>() > size_of::<Words>() || align_of::<F>() > align_of::<Words>() {
            return Err(body);
        }
        let mut words = Words::uninit();
        // SAFETY: an `F` fits, as checked above.
        unsafe { words.as_mut_ptr().cast::<F>().write(body) };
        let functions = FunctionsOf::<F>::TABLE;
        Ok(Self { functions, words })
    }

    /// Calls it and leaves it spent.
    #[inline]
    pub(crate) fn call(&mut self, output: Output<'_>) {
        let functions = mem::replace(&mut self.functions, SPENT);
        // SAFETY: the functions were made for what the words hold, and `SPENT` never reads them.
        unsafe { (functions.call)(&mut self.words, output) }
    }

    /// Moves it out and leaves it spent.
    pub(crate) fn take(&mut self) -> Self {
        mem::replace(self, Self::SPENT)
    }
}

impl Drop for Closure {
    #[inline]
    fn drop(&mut self) {
        if let Some(drop) = self.functions.drop {
            // SAFETY: the function was made for what the words hold, and they are not used again.
            contain(|| unsafe { drop(&mut self.words) });
        }
    }
}
