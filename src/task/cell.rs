//! The one allocation behind `submit`: the closure on its way out, the result on its way back.
//!
//! Starting, cancelling and joining inline all race for the `CLAIMED` bit. One word decides who may
//! touch each field:
//!
//! | Field                       | Belongs to                                                     |
//! |-----------------------------|----------------------------------------------------------------|
//! | `closure`                   | the claimer                                                    |
//! | `value`, `error`            | the claimer until `DONE`, then the receiver                    |
//! | `waker`                     | the receiver while `WAKER` is clear; the claimer if `WAKER` is |
//! |                             | set when it sets `DONE`                                        |
//! | all of them                 | whoever gives up the last reference                            |
#![allow(unsafe_code)]

use std::any::Any;
use std::marker::PhantomData;
use std::mem::ManuallyDrop;
use std::ops::Deref;
use std::ptr::NonNull;
use std::task::Waker;

use super::chunk::{self, Share};
use super::{Closure, JoinError, JoinErrorKind, Label};
use crate::sync::atomic::AtomicU64;
use crate::sync::atomic::Ordering::{AcqRel, Acquire, Relaxed, Release};
use crate::sync::{OnceLock, Tick, UnsafeCell, WaitList, contain, scoped_thread_local};

/// References: the handle's, the queue's, and that of a claim made through the handle.
const RECEIVER: u16 = 1 << 0;
const PROMISE: u16 = 1 << 1;
const INTRUDER: u16 = 1 << 2;
const REFERENCES: u64 = (RECEIVER | PROMISE | INTRUDER) as u64;
/// Somebody has won the closure and will set `DONE`.
const CLAIMED: u64 = 1 << 3;
/// The winner was a joiner, who also freed the task's room. What is left in the queue is a husk.
const HUSK: u64 = 1 << 4;
/// The value or the error is ready.
const DONE: u64 = 1 << 5;
/// `waker` holds one that waits for `DONE`.
const WAKER: u64 = 1 << 6;
/// `watchers` may hold threads that wait for `DONE`, or for the task to enter a queue.
const WATCHED: u64 = 1 << 7;
/// `cancel` came too late to stop the task from starting.
const ASKED_TO_STOP: u64 = 1 << 8;
/// The bits from here up hold the id of the pool that queued the task, or zero.
const POOL_SHIFT: u32 = 9;

pub(crate) struct Cell<V: ?Sized = dyn Any + Send> {
    state: AtomicU64,
    closure: UnsafeCell<Closure>,
    pub(super) submitted: AtomicU64,
    pub(super) label: Option<Box<Label>>,
    waker: UnsafeCell<Option<Waker>>,
    /// For waits through `&self`, of which there can be several.
    watchers: OnceLock<Box<WaitList>>,
    share: ManuallyDrop<Share>,
    error: UnsafeCell<Option<JoinError>>,
    /// An `Option<T>`.
    value: UnsafeCell<V>,
}

scoped_thread_local! {
    /// The state word of the task that this thread is running.
    static RUNNING: AtomicU64;
}

/// Whether the running task's handle has asked it to stop.
pub(crate) fn is_asked_to_stop() -> bool {
    let is_asked = |state: &AtomicU64| state.load(Relaxed) & ASKED_TO_STOP != 0;
    RUNNING.innermost(|state| state.is_some_and(is_asked))
}

/// Calls a closure that has no handle, and so must not see the `cancel` of a task around it.
#[inline]
pub(super) fn call_without_handle(closure: &mut Closure) {
    RUNNING.lend(None, || closure.call(None));
}

/// Makes a cell for a closure that returns a `T`.
///
/// It is born marked as queued in `pool`, which saves most tasks an atomic write. Nobody may join
/// it before it is, or else has been unmarked.
#[inline]
pub(super) fn new<T: Send + 'static>(
    closure: Closure,
    label: Option<Label>,
    submitted: Tick,
    pool: u64,
) -> (Promise, Receiver<T>) {
    let (cell, share) = chunk::reserve::<Cell<Option<T>>>();
    let contents = Cell {
        state: AtomicU64::new(pool << POOL_SHIFT | u64::from(RECEIVER | PROMISE)),
        closure: UnsafeCell::new(closure),
        submitted: AtomicU64::new(submitted.0),
        label: label.map(Box::new),
        waker: UnsafeCell::new(None),
        watchers: OnceLock::new(),
        share: ManuallyDrop::new(share),
        error: UnsafeCell::new(None),
        value: UnsafeCell::new(None),
    };
    // SAFETY: the room is ours, and is sized and aligned for it.
    unsafe { cell.write(contents) };
    let cell: NonNull<Cell> = cell;
    let reference = |bit| Reference { cell, bit };
    let receiver = Receiver {
        cell: reference(RECEIVER),
        is_spent: false,
        value: PhantomData,
    };
    (Promise::new(reference(PROMISE), Stage::Waiting), receiver)
}

impl Cell {
    fn call_watchers(&self, state: u64) {
        if state & WATCHED != 0 {
            self.watchers.get_or_init(Box::default).call_all();
        }
    }
}

/// One of the reference bits, owned. Packed, so that a `Promise` and its tags fit in three words.
#[repr(C, packed(2))]
struct Reference {
    cell: NonNull<Cell>,
    bit: u16,
}

// SAFETY: the closure and the value are `Send`, and the state word gives each field that can change
// to one thread at a time.
unsafe impl Send for Reference {}
// SAFETY: as above; `&self` reaches those fields only by winning `CLAIMED`.
unsafe impl Sync for Reference {}

impl Deref for Reference {
    type Target = Cell;

    #[inline]
    fn deref(&self) -> &Cell {
        // SAFETY: the cell lives while our bit is set.
        unsafe { { self.cell }.as_ref() }
    }
}

impl Drop for Reference {
    #[inline]
    fn drop(&mut self) {
        let bit = u64::from(self.bit);
        // Acquire and AcqRel: pair with the subtraction, so that every use comes before the free.
        // Only the receiver makes new references, so one that is alone stays alone.
        if self.state.load(Acquire) & REFERENCES == bit
            || self.state.fetch_sub(bit, AcqRel) & REFERENCES == bit
        {
            // SAFETY: that was the last reference.
            unsafe { free(self.cell) };
        }
    }
}

/// # Safety
///
/// Nobody may use the cell again.
#[inline]
unsafe fn free(cell: NonNull<Cell>) {
    let cell = cell.as_ptr();
    // SAFETY: the cell is ours alone, and its share is given up only after it has been dropped.
    unsafe {
        // An access, so that the models check that.
        (*cell).value.with_mut(|_| ());
        let _share = ManuallyDrop::take(&mut (*cell).share);
        contain(|| cell.drop_in_place());
    }
}

/// What the holder of a queued task finds when it wants to start it.
#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Claim {
    Won,
    /// Its handle cancelled it. It still holds its room.
    Cancelled,
    /// Its joiner ran it, and freed its room.
    Husk,
}

#[derive(Clone, Copy, PartialEq)]
enum Stage {
    Waiting,
    Claimed,
    Over,
}

/// The task's side of a cell. Dropped early, it resolves the handle as `Discarded`.
pub(crate) struct Promise {
    cell: Reference,
    stage: Stage,
}

impl Promise {
    fn new(cell: Reference, stage: Stage) -> Self {
        Self { cell, stage }
    }

    pub(super) fn cell(&self) -> &Cell {
        &self.cell
    }

    /// Lets a joiner on one of this pool's workers claim the task.
    #[inline]
    pub(super) fn mark_queued(&self, pool: u64) {
        if self.cell.state.load(Relaxed) >> POOL_SHIFT != 0 {
            return;
        }
        // Release: pairs with `claim_queued_in`, which then sees the admission.
        let state = self.cell.state.fetch_add(pool << POOL_SHIFT, Release);
        self.cell.call_watchers(state);
    }

    pub(super) fn unmark(&self) {
        if self.cell.state.load(Relaxed) >> POOL_SHIFT != 0 {
            self.cell.state.fetch_and((1 << POOL_SHIFT) - 1, Relaxed);
        }
    }

    pub(super) fn is_husk(&self) -> bool {
        self.cell.state.load(Relaxed) & HUSK != 0
    }

    pub(super) fn has_receiver(&self) -> bool {
        self.cell.state.load(Relaxed) & u64::from(RECEIVER) != 0
    }

    #[inline]
    pub(super) fn claim(&mut self) -> Claim {
        if self.stage == Stage::Claimed {
            return Claim::Won;
        }
        // Relaxed: the closure came with the promise, and nobody writes it before a claim.
        if self.cell.state.fetch_or(CLAIMED, Relaxed) & CLAIMED == 0 {
            self.stage = Stage::Claimed;
            return Claim::Won;
        }
        self.stage = Stage::Over;
        if self.is_husk() {
            Claim::Husk
        } else {
            Claim::Cancelled
        }
    }

    #[inline]
    fn with_closure<R>(&mut self, access: impl FnOnce(&mut Closure, &Cell) -> R) -> R {
        assert!(self.stage == Stage::Claimed);
        let cell = &*self.cell;
        // SAFETY: we are the claimer.
        cell.closure
            .with_mut(|closure| access(unsafe { &mut *closure }, cell))
    }

    /// Runs the claimed closure and stores its value, without publishing it.
    #[inline]
    pub(super) fn call(&mut self) {
        self.with_closure(|closure, cell| {
            cell.value.with_mut(|value| {
                // SAFETY: we are the claimer, and have not set `DONE`.
                let value: &mut dyn Any = unsafe { &mut *value };
                RUNNING.lend(Some(&cell.state), || closure.call(Some(value)));
            });
        });
    }

    pub(super) fn take_closure(&mut self) -> Closure {
        self.with_closure(|closure, _| closure.take())
    }

    /// Publishes the value that `call` stored, or an error in its place.
    #[inline]
    pub(super) fn resolve(&mut self, outcome: Result<(), JoinError>) {
        assert!(self.stage == Stage::Claimed);
        self.stage = Stage::Over;
        let cell = &*self.cell;
        if let Err(error) = outcome {
            let error = error.labelled(cell.label.as_deref());
            // SAFETY: we are the claimer, and have not set `DONE`.
            cell.error.with_mut(|slot| unsafe { *slot = Some(error) });
        }
        // AcqRel: publishes the outcome to `is_done`; sees the waker from `register`.
        let state = cell.state.fetch_add(DONE, AcqRel);
        if state & WAKER != 0 {
            // SAFETY: `WAKER` was set when we set `DONE`.
            let waker = cell.waker.with_mut(|slot| unsafe { (*slot).take() });
            contain(|| waker.map(Waker::wake));
        }
        cell.call_watchers(state);
    }

    /// Drops the claimed closure, and tells the handle why.
    fn abandon(&mut self, why: JoinErrorKind) {
        drop(self.take_closure());
        self.resolve(Err(JoinError::new(why)));
    }
}

impl Drop for Promise {
    #[inline]
    fn drop(&mut self) {
        if self.stage == Stage::Waiting {
            self.claim();
        }
        if self.stage == Stage::Claimed {
            self.abandon(JoinErrorKind::Discarded);
        }
    }
}

/// The handle's side of a cell.
pub(crate) struct Receiver<T> {
    cell: Reference,
    is_spent: bool,
    /// Invariant, since `take` casts to it.
    value: PhantomData<fn(T) -> T>,
}

impl<T> Receiver<T> {
    #[inline]
    pub(crate) fn is_done(&self) -> bool {
        // Acquire: pairs with `resolve`.
        self.cell.state.load(Acquire) & DONE != 0
    }

    /// Claims the task through its handle, setting `marks`, if the state passes `test`.
    fn intrude(&self, marks: u64, test: impl Fn(u64) -> bool) -> Option<Promise> {
        let claim = |state| {
            (state & CLAIMED == 0 && test(state))
                .then_some(state | CLAIMED | marks | u64::from(INTRUDER))
        };
        // Acquire: pairs with `mark_queued`.
        // No model fails without this: the claimer's PROGRESS fence acquires as well, so only a
        // census that falls just before that fence could tell.
        self.cell.state.fetch_update(Acquire, Relaxed, claim).ok()?;
        let cell = Reference {
            cell: self.cell.cell,
            bit: INTRUDER,
        };
        Some(Promise::new(cell, Stage::Claimed))
    }

    /// Takes the task out from under `pool`'s queue. The caller must free its room.
    pub(super) fn claim_queued_in(&self, pool: u64) -> Option<Promise> {
        self.intrude(HUSK, |state| state >> POOL_SHIFT == pool)
    }

    /// Stops the task from starting, or else asks it to stop.
    pub(crate) fn cancel(&self) -> bool {
        let Some(mut promise) = self.intrude(0, |_| true) else {
            self.cell.state.fetch_or(ASKED_TO_STOP, Relaxed);
            return false;
        };
        promise.abandon(JoinErrorKind::Cancelled);
        true
    }

    /// Whether the task is in no queue and unclaimed: a policy keeps it, or a new thread has it.
    pub(crate) fn is_adrift(&self) -> bool {
        let state = self.cell.state.load(Relaxed);
        state >> POOL_SHIFT == 0 && state & CLAIMED == 0
    }

    /// Waits for `done`, which is tested again when the task enters a queue and when it resolves.
    pub(crate) async fn watch(&self, done: impl Fn(&Self) -> bool) {
        let watchers = self.cell.watchers.get_or_init(Box::default);
        // Either `resolve` and `mark_queued` see the bit and take the list's lock, or `done`, which
        // runs after joining the list, sees them.
        self.cell.state.fetch_or(WATCHED, Relaxed);
        watchers.until(|| done(self)).await;
    }

    /// Sets the waker for `DONE`. Returns false if that has come already.
    pub(crate) fn register(&mut self, waker: &Waker) -> bool {
        self.replace_waker(Some(waker.clone()))
    }

    fn replace_waker(&mut self, waker: Option<Waker>) -> bool {
        let cell = &*self.cell;
        let unless_done =
            |change: fn(u64) -> u64| move |state| (state & DONE == 0).then(|| change(state));
        // Relaxed: until `DONE`, only the receiver has touched the slot.
        let take_slot = unless_done(|state| state & !WAKER);
        let is_lent = cell.state.load(Relaxed) & WAKER != 0;
        if is_lent
            && cell
                .state
                .fetch_update(Relaxed, Relaxed, take_slot)
                .is_err()
        {
            return false;
        }
        let is_waiting = waker.is_some();
        // SAFETY: `WAKER` is clear, and `&mut self` makes us the only receiver.
        let _replaced = cell.waker.with_mut(|slot| unsafe { slot.replace(waker) });
        // Release: pairs with `resolve`.
        let give_slot = unless_done(|state| state | WAKER);
        is_waiting && cell.state.fetch_update(Release, Relaxed, give_slot).is_ok()
    }

    /// Takes the outcome. Panics unless it is ready, and has not been taken.
    #[inline]
    pub(crate) fn take(&mut self) -> Result<T, JoinError> {
        assert!(
            !self.is_spent,
            "this JoinHandle has given its result already"
        );
        assert!(self.is_done());
        self.is_spent = true;
        // SAFETY: `DONE` is set, and `&mut self` makes us the only receiver.
        if let Some(error) = self.cell.error.with_mut(|slot| unsafe { (*slot).take() }) {
            return Err(error);
        }
        // SAFETY: as above; and `new` put an `Option<T>` there.
        let value = self
            .cell
            .value
            .with_mut(|slot| unsafe { (*slot.cast::<Option<T>>()).take() });
        Ok(value.expect("a task that gave no error stored its value"))
    }
}

impl<T> Drop for Receiver<T> {
    #[inline]
    fn drop(&mut self) {
        if self.is_spent {
            return;
        }
        // A waker left behind would keep its future's memory for as long as the task waits.
        if self.cell.state.load(Relaxed) & WAKER != 0 {
            self.replace_waker(None);
        }
        // An outcome that is ready is dropped here and now, whoever frees the cell.
        if self.is_done() {
            contain(|| drop(self.take()));
        }
    }
}
