//! A task as the queues hold it: four words, whatever it carries.

use super::cell::{self, Promise};
use super::chunk::Chunked;
use super::{Claim, Closure, JoinError, JoinErrorKind, Label, Receiver};
use crate::sync::atomic::Ordering::Relaxed;
use crate::sync::{Payload, Tick, catch};

/// Dropping a task before it has ended resolves its handle as `Discarded`.
///
/// The hot paths lend it instead of moving it: each copy costs about as much as an atomic write.
pub(crate) struct Job(Form);

enum Form {
    Bare(Closure),
    // Nested, because `Closure` has room for only one other variant's tag.
    Dressed(Dressed),
}

enum Dressed {
    Labelled(Chunked<Labelled>),
    Promised(Promise),
}

struct Labelled {
    closure: Closure,
    label: Label,
    submitted: Tick,
}

const _: () = assert!(size_of::<Job>() == size_of::<Closure>());

static BLANK: Label = Label::BLANK;

impl Job {
    #[inline]
    pub(crate) fn bare(closure: Closure) -> Self {
        Self(Form::Bare(closure))
    }

    /// Moves it out, and leaves a task that does nothing.
    #[inline]
    pub(crate) fn take(&mut self) -> Self {
        std::mem::replace(self, Self::bare(Closure::SPENT))
    }

    /// A task with no handle. `submitted` is `NEVER` where nobody will ask.
    #[inline]
    pub(crate) fn new(closure: Closure, label: Option<Label>, submitted: Tick) -> Self {
        if label.is_none() && submitted == Tick::NEVER {
            return Self::bare(closure);
        }
        let labelled = Chunked::new(Labelled {
            closure,
            label: label.unwrap_or(Label::BLANK),
            submitted,
        });
        Self(Form::Dressed(Dressed::Labelled(labelled)))
    }

    /// A task with a handle, to be offered to `pool` before the handle is used. The closure must
    /// be `Closure::returning::<T>`, or wrap one.
    #[inline]
    pub(crate) fn with_receiver<T: Send + 'static>(
        closure: Closure,
        label: Option<Label>,
        submitted: Tick,
        pool: u64,
    ) -> (Self, Receiver<T>) {
        let (promise, receiver) = cell::new(closure, label, submitted, pool);
        (Self::promised(promise), receiver)
    }

    fn promised(promise: Promise) -> Self {
        Self(Form::Dressed(Dressed::Promised(promise)))
    }

    #[inline]
    fn promise(&self) -> Option<&Promise> {
        match &self.0 {
            Form::Dressed(Dressed::Promised(promise)) => Some(promise),
            _ => None,
        }
    }

    #[inline]
    fn promise_mut(&mut self) -> Option<&mut Promise> {
        match &mut self.0 {
            Form::Dressed(Dressed::Promised(promise)) => Some(promise),
            _ => None,
        }
    }

    #[inline]
    pub(crate) fn label(&self) -> &Label {
        match &self.0 {
            Form::Bare(_) => &BLANK,
            Form::Dressed(Dressed::Labelled(labelled)) => &labelled.label,
            Form::Dressed(Dressed::Promised(promise)) => {
                promise.cell().label.as_deref().unwrap_or(&BLANK)
            }
        }
    }

    #[inline]
    pub(crate) fn submitted(&self) -> Tick {
        match &self.0 {
            Form::Bare(_) => Tick::NEVER,
            Form::Dressed(Dressed::Labelled(labelled)) => labelled.submitted,
            Form::Dressed(Dressed::Promised(promise)) => {
                Tick(promise.cell().submitted.load(Relaxed))
            }
        }
    }

    pub(crate) fn resubmitted_at(mut self, submitted: Tick) -> Self {
        match &mut self.0 {
            Form::Bare(closure) => return Self::new(closure.take(), None, submitted),
            Form::Dressed(Dressed::Labelled(labelled)) => labelled.submitted = submitted,
            Form::Dressed(Dressed::Promised(promise)) => {
                promise.cell().submitted.store(submitted.0, Relaxed);
            }
        }
        self
    }

    /// Call it between admission and the push. A job is queued once in its life.
    #[inline]
    pub(crate) fn mark_queued(&self, pool: u64) {
        if let Some(promise) = self.promise() {
            promise.mark_queued(pool);
        }
    }

    /// Call it when an offer ends in anything but a push.
    pub(crate) fn unmark(&self) {
        self.promise().into_iter().for_each(Promise::unmark);
    }

    pub(crate) fn has_receiver(&self) -> bool {
        self.promise().is_some_and(Promise::has_receiver)
    }

    pub(crate) fn is_husk(&self) -> bool {
        self.promise().is_some_and(Promise::is_husk)
    }

    /// Races the handle for the right to run the task, which all the calls below need. Runs no user
    /// code.
    #[inline]
    pub(crate) fn claim(&mut self) -> Claim {
        self.promise_mut().map_or(Claim::Won, Promise::claim)
    }

    /// Claims a task from under `pool`'s queue, leaving a husk. The caller must free its room.
    pub(crate) fn claim_through<T>(receiver: &Receiver<T>, pool: u64) -> Option<Self> {
        receiver.claim_queued_in(pool).map(Self::promised)
    }

    /// Runs the closure. The handle learns nothing until `resolve`.
    #[inline]
    pub(crate) fn call(&mut self) -> Result<(), Payload> {
        catch(|| match &mut self.0 {
            Form::Bare(closure) => cell::call_without_handle(closure),
            Form::Dressed(Dressed::Labelled(labelled)) => {
                cell::call_without_handle(&mut labelled.closure);
            }
            Form::Dressed(Dressed::Promised(promise)) => promise.call(),
        })
    }

    pub(crate) fn take_closure(&mut self) -> Closure {
        match &mut self.0 {
            Form::Bare(closure) => closure.take(),
            Form::Dressed(Dressed::Labelled(labelled)) => labelled.closure.take(),
            Form::Dressed(Dressed::Promised(promise)) => promise.take_closure(),
        }
    }

    /// Tells the handle, if there is one, and drops whatever is left of a task that has ended.
    #[inline(always)]
    pub(crate) fn resolve(&mut self, outcome: Result<(), JoinError>) {
        if let Form::Dressed(dressed) = &mut self.0 {
            if let Dressed::Promised(promise) = dressed {
                promise.resolve(outcome);
            }
            *self = Self::bare(Closure::SPENT);
        }
    }

    /// Resolves the handle as `ShutDown`, and keeps the task for whoever still wants to run it.
    pub(crate) fn give_back(mut self) -> Self {
        if self.promise().is_none() {
            return self;
        }
        let label = self.label().clone();
        let job = Self::new(self.take_closure(), Some(label), Tick::NEVER);
        self.resolve(Err(JoinError::new(JoinErrorKind::ShutDown)));
        job
    }
}
