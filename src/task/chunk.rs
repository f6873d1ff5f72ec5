//! Memory for values that are made on one thread and may be dropped on another.
//!
//! A free on another thread is the dearest thing an allocator does. So each thread carves such
//! values out of its own chunk, and whoever drops a chunk's last value frees it: one `malloc` and
//! one `free` serve dozens of tasks. A value that lingers pins one chunk at most.
#![allow(unsafe_code)]

use std::alloc::{self, Layout};
use std::cell::Cell;
use std::marker::PhantomData;
use std::mem::ManuallyDrop;
use std::ops::{Deref, DerefMut};
use std::ptr::NonNull;

use crate::sync::atomic::AtomicUsize;
use crate::sync::atomic::Ordering::AcqRel;
use crate::sync::{UnsafeCell, const_thread_local};

/// The size of a chunk for small values, and for large ones. Each holds fifteen at least; what is
/// larger still, or aligned beyond a cache line, gets a chunk to itself.
const CHUNK_BYTES: [usize; 2] = [8 * 1024, 32 * 1024];
/// Values start one cache line in, away from the count that the droppers write.
const LINE: usize = 64;
/// What a thread holds on its own chunk: one share for every value that could fit, and one more.
const ALL_SHARES: usize = CHUNK_BYTES[1];

struct Header {
    shares: AtomicUsize,
    /// In a cell, so that the models check that the free comes after every use.
    layout: UnsafeCell<Layout>,
}

/// Some of a chunk's shares. The chunk is freed when the last are dropped.
struct Shares {
    chunk: NonNull<Header>,
    count: usize,
}

impl Shares {
    /// Allocates a chunk. `layout` must begin with room for a `Header`.
    fn allocate(layout: Layout, count: usize) -> Self {
        // SAFETY: the layout holds a header, so it is not empty.
        let memory = unsafe { alloc::alloc(layout) };
        let chunk =
            NonNull::new(memory.cast()).unwrap_or_else(|| alloc::handle_alloc_error(layout));
        let header = Header {
            shares: AtomicUsize::new(count),
            layout: UnsafeCell::new(layout),
        };
        // SAFETY: the memory is new, and large and aligned enough for a header.
        unsafe { chunk.write(header) };
        Self { chunk, count }
    }
}

impl Drop for Shares {
    #[inline]
    fn drop(&mut self) {
        // SAFETY: our shares keep the chunk alive until this subtraction.
        let Header { shares, layout } = unsafe { self.chunk.as_ref() };
        // Stands for our use of the chunk, which the models cannot see.
        layout.with(|_| ());
        // AcqRel: pairs with itself, so that every use of the chunk comes before the free.
        if shares.fetch_sub(self.count, AcqRel) == self.count {
            // SAFETY: those were the last shares, and this is the layout it was allocated with.
            unsafe {
                let layout = self.chunk.as_ref().layout.with_mut(|layout| *layout);
                alloc::dealloc(self.chunk.as_ptr().cast(), layout);
            }
        }
    }
}

/// The chunk that a thread is carving, with the shares it has not handed out.
struct Carver {
    shares: Shares,
    used: usize,
}

const_thread_local! {
    static CARVERS: [Cell<Option<Carver>>; 2] = [Cell::new(None), Cell::new(None)];
}

/// Finds room for a value: a chunk, one share of which is now the caller's, and an offset into it.
#[inline]
fn carve(value: Layout) -> (NonNull<Header>, usize) {
    let fits = |&bytes: &usize| value.size() < bytes / 16 && value.align() <= LINE;
    let carved = CHUNK_BYTES.iter().position(fits).and_then(|class| {
        // Fails while the thread is exiting.
        CARVERS
            .try_with(|carvers| carve_shared(&carvers[class], CHUNK_BYTES[class], value))
            .ok()
    });
    carved.unwrap_or_else(|| {
        let (layout, offset) = Layout::new::<Header>()
            .extend(value)
            .expect("a value that fits on the stack fits in a layout");
        (ManuallyDrop::new(Shares::allocate(layout, 1)).chunk, offset)
    })
}

#[inline]
fn carve_shared(
    current: &Cell<Option<Carver>>,
    bytes: usize,
    value: Layout,
) -> (NonNull<Header>, usize) {
    // Even an empty value takes a byte, so that the shares cannot run out.
    let size = value.size().max(1);
    let start = |carver: &Carver| carver.used.next_multiple_of(value.align());
    let mut carver = current
        .take()
        .filter(|carver| start(carver) + size <= bytes)
        .unwrap_or_else(|| fresh_carver(bytes));
    let found = (carver.shares.chunk, start(&carver));
    carver.used = found.1 + size;
    carver.shares.count -= 1;
    current.set(Some(carver));
    found
}

#[cold]
fn fresh_carver(bytes: usize) -> Carver {
    let layout = Layout::from_size_align(bytes, LINE).expect("both are powers of two");
    Carver {
        shares: Shares::allocate(layout, ALL_SHARES),
        used: size_of::<Header>().next_multiple_of(LINE),
    }
}

/// One value's claim on its chunk.
pub(super) struct Share(NonNull<Header>);

impl Drop for Share {
    #[inline]
    fn drop(&mut self) {
        drop(Shares {
            chunk: self.0,
            count: 1,
        });
    }
}

/// Finds room for a `T`, which is the caller's alone until the share is dropped.
#[inline]
pub(super) fn reserve<T>() -> (NonNull<T>, Share) {
    let (chunk, offset) = carve(Layout::new::<T>());
    // SAFETY: `carve` gives an offset within the chunk.
    (unsafe { chunk.byte_add(offset) }.cast(), Share(chunk))
}

/// An owned `T` in a chunk.
pub(crate) struct Chunked<T> {
    value: NonNull<T>,
    share: ManuallyDrop<Share>,
    owns: PhantomData<T>,
}

// SAFETY: it owns its `T` as a `Box` does, and the chunk's count is atomic.
unsafe impl<T: Send> Send for Chunked<T> {}
// SAFETY: as above.
unsafe impl<T: Sync> Sync for Chunked<T> {}

impl<T> Chunked<T> {
    #[inline]
    pub(crate) fn new(value: T) -> Self {
        let (slot, share) = reserve::<T>();
        // SAFETY: the room is ours, and is sized and aligned for a `T`.
        unsafe { slot.write(value) };
        Self {
            value: slot,
            share: ManuallyDrop::new(share),
            owns: PhantomData,
        }
    }

    /// Moves the value out, so that a long task pins nothing while it runs.
    #[inline]
    pub(crate) fn into_inner(self) -> T {
        // SAFETY: `ManuallyDrop` makes this the only call.
        unsafe { ManuallyDrop::new(self).take() }
    }

    /// # Safety
    ///
    /// `self` must not be used or dropped afterwards.
    #[inline]
    unsafe fn take(&mut self) -> T {
        // SAFETY: this is the only call.
        let _share = unsafe { ManuallyDrop::take(&mut self.share) };
        // SAFETY: the value is there until now, and our share keeps its memory alive.
        unsafe { self.value.read() }
    }
}

impl<T> Drop for Chunked<T> {
    fn drop(&mut self) {
        // SAFETY: nothing uses `self` after its drop.
        drop(unsafe { self.take() });
    }
}

impl<T> Deref for Chunked<T> {
    type Target = T;

    fn deref(&self) -> &T {
        // SAFETY: we own the value.
        unsafe { self.value.as_ref() }
    }
}

impl<T> DerefMut for Chunked<T> {
    fn deref_mut(&mut self) -> &mut T {
        // SAFETY: we own the value, and `self` is borrowed exclusively.
        unsafe { self.value.as_mut() }
    }
}
