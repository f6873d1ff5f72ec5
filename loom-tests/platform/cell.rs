//! An `AtomicCell` for a value with one owner at a time: any two accesses must be ordered already.

use std::sync::Mutex;

use super::UnsafeCell;

pub(crate) struct AtomicCell<T>(Mutex<(T, UnsafeCell<()>)>);

impl<T> AtomicCell<T> {
    pub(crate) fn new(value: T) -> Self {
        Self(Mutex::new((value, UnsafeCell::new(()))))
    }

    fn swap(&self, value: T) -> T {
        let (current, accesses) = &mut *self.0.lock().expect("a panic exits");
        accesses.with_mut(|_| ());
        std::mem::replace(current, value)
    }

    pub(crate) fn store(&self, value: T) {
        self.swap(value);
    }

    pub(crate) fn take(&self) -> T
    where
        T: Default,
    {
        self.swap(T::default())
    }
}
