//! One intake, many ordered lanes, on a pool.
//!
//! A lane that has items is *awake*: it is in the [`rota`], or one [`runner`] is giving it a *turn*.
//! The sender that finds a lane at rest wakes it, and a runner that finds it empty puts it back to
//! rest. Both change one word of the [`lane`], so neither can miss the other.
//!
//! A lane is woken only with a pass from the [`gate`], and the pool stays open while any pass is
//! out. So an accepted item always has a turn coming.
//!
//! The one pair of fences, TAKE-WAIT, is in [`room`].

mod builder;
mod error;
mod fifo;
mod gate;
mod handle;
mod hub;
mod key;
mod lane;
mod owner;
mod room;
mod rota;
mod runner;
mod timing;

pub use builder::DispatcherBuilder;
pub use error::{SendError, SendErrorKind};
pub use handle::DispatcherHandle;
pub use lane::LaneStats;
pub use owner::Dispatcher;
