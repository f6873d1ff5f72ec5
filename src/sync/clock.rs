//! Points in time that fit in one word.

use std::time::Duration;

use super::platform;

/// Nanoseconds on the monotonic clock. Sums saturate at `NEVER`, so `Duration::MAX` means forever.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) struct Tick(pub(crate) u64);

impl Tick {
    pub(crate) const NEVER: Self = Self(u64::MAX);

    #[inline]
    pub(crate) fn now() -> Self {
        Self(platform::now())
    }

    #[inline]
    pub(crate) fn plus(self, span: Duration) -> Self {
        let nanos = u64::try_from(span.as_nanos()).unwrap_or(u64::MAX);
        Self(self.0.saturating_add(nanos))
    }

    #[inline]
    pub(crate) fn nanos_since(self, earlier: Self) -> u64 {
        self.0.saturating_sub(earlier.0)
    }

    #[inline]
    pub(crate) fn since(self, earlier: Self) -> Duration {
        Duration::from_nanos(self.nanos_since(earlier))
    }

    /// Reads the clock only for a real deadline.
    #[inline]
    pub(crate) fn has_passed(self) -> bool {
        self != Self::NEVER && self <= Self::now()
    }
}
