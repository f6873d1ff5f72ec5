//! Keeps a panic in user code from travelling further.

use std::any::Any;
use std::panic::{AssertUnwindSafe, catch_unwind};

/// What a panic carries.
pub(crate) type Payload = Box<dyn Any + Send>;

/// Runs user code and hands back its panic.
#[inline]
pub(crate) fn catch<R>(user_code: impl FnOnce() -> R) -> Result<R, Payload> {
    catch_unwind(AssertUnwindSafe(user_code))
}

/// Runs user code whose panic nobody waits for. The process's panic hook has reported it already.
#[inline]
pub(crate) fn contain<R>(user_code: impl FnOnce() -> R) -> Option<R> {
    catch(user_code).map_err(drop_payload).ok()
}

/// Drops a payload, whose own drop may panic with another.
#[cold]
pub(crate) fn drop_payload(mut payload: Payload) {
    const ATTEMPTS: usize = 4;
    for _ in 0..ATTEMPTS {
        match catch(move || drop(payload)) {
            Ok(()) => return,
            Err(next) => payload = next,
        }
    }
    // It rethrows for ever.
    std::mem::forget(payload);
}

/// The text of a `panic!`, if the payload is one.
pub(crate) fn panic_message(payload: &Payload) -> Option<&str> {
    let literal = payload.downcast_ref::<&str>().copied();
    literal.or_else(|| payload.downcast_ref::<String>().map(String::as_str))
}
