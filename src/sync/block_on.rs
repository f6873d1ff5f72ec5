//! Blocking calls are their async twins, driven by this.

use std::pin::pin;
use std::task::{Context, Poll, Wake, Waker};

use super::{Arc, Parker, Tick, blocking};

impl Wake for Parker {
    fn wake(self: Arc<Self>) {
        self.unpark();
    }
}

/// Sleeps until the future is ready. Gives `None` if the deadline comes first.
pub(crate) fn block_on<F: Future>(deadline: Tick, future: F) -> Option<F::Output> {
    let parker = Arc::new(Parker::default());
    let waker = Waker::from(Arc::clone(&parker));
    let mut context = Context::from_waker(&waker);
    let mut future = pin!(future);
    loop {
        if let Poll::Ready(output) = future.as_mut().poll(&mut context) {
            return Some(output);
        }
        if deadline.has_passed() {
            return None;
        }
        blocking(|| parker.park(deadline));
    }
}
