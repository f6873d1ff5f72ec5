//! What a submitter can say about a task.

use std::borrow::Cow;
use std::fmt;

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

/// How a message speaks of the task with this name. It is quoted, so that it cannot forge a log line.
pub(crate) struct Subject<'a>(pub(crate) Option<&'a str>);

impl fmt::Display for Subject<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self.0 {
            Some(name) => write!(f, "task {name:?}"),
            None => f.write_str("the task"),
        }
    }
}
