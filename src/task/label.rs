//! What a submitter can say about a task.

use std::borrow::Cow;

use crate::sync::Tick;

#[derive(Clone, Debug)]
pub(crate) struct Label {
    pub(crate) name: Option<Cow<'static, str>>,
    pub(crate) priority: u8,
    /// The task expires unless it starts before this.
    pub(crate) deadline: Tick,
    /// The task only lends a thread to a scope. Hooks and `shutdown_now` do not show it.
    pub(crate) is_helper: bool,
}

impl Label {
    pub(crate) const BLANK: Self = Self {
        name: None,
        priority: 128,
        deadline: Tick::NEVER,
        is_helper: false,
    };
}
