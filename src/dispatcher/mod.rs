//! One intake, many ordered lanes, on a pool.
//!
//! A lane that has items is *awake*: it has exactly one *turn*, a task that waits in the pool or
//! runs there. The sender that finds a lane at rest wakes it, and its turn puts it back to rest.
//! Both change one word of the [`lane`], so neither can miss the other.
//!
//! A lane is woken only with a pass from the [`gate`], and the pool stays open while any pass is
//! out. So an accepted item always has a turn coming, and no turn is ever refused.
//!
//! The one pair of fences, TAKE-WAIT, is in [`room`].

mod builder;
mod error;
mod gate;
mod handle;
mod hub;
mod lane;
mod owner;
mod room;
mod turn;

pub use builder::DispatcherBuilder;
pub use error::{SendError, SendErrorKind};
pub use handle::DispatcherHandle;
pub use lane::LaneStats;
pub use owner::Dispatcher;
