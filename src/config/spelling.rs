//! How the fields of `Limits` are spelled in a file.
//!
//! "No limit" is a word, because TOML and many readers of JSON cannot hold the number behind it.

/// A whole number, or `"unbounded"`.
pub(super) mod capacity {
    use std::fmt;

    use serde::de::{Deserializer, Error, Unexpected, Visitor};
    use serde::{Deserialize, Serialize, Serializer};

    const UNBOUNDED: &str = "unbounded";

    pub(crate) fn serialize<S: Serializer>(capacity: &usize, to: S) -> Result<S::Ok, S::Error> {
        if *capacity == usize::MAX && to.is_human_readable() {
            return to.serialize_str(UNBOUNDED);
        }
        capacity.serialize(to)
    }

    pub(crate) fn deserialize<'de, D: Deserializer<'de>>(from: D) -> Result<usize, D::Error> {
        // Binary formats may not record whether a number or a word follows.
        if from.is_human_readable() {
            return from.deserialize_any(Capacity);
        }
        usize::deserialize(from)
    }

    struct Capacity;

    impl Visitor<'_> for Capacity {
        type Value = usize;

        fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
            write!(f, "a queue_capacity of 0 or more tasks, or {UNBOUNDED:?}")
        }

        fn visit_u64<E: Error>(self, count: u64) -> Result<usize, E> {
            usize::try_from(count).map_err(|_| E::invalid_value(Unexpected::Unsigned(count), &self))
        }

        fn visit_i64<E: Error>(self, count: i64) -> Result<usize, E> {
            usize::try_from(count).map_err(|_| E::invalid_value(Unexpected::Signed(count), &self))
        }

        fn visit_str<E: Error>(self, word: &str) -> Result<usize, E> {
            match word {
                UNBOUNDED => Ok(usize::MAX),
                _ => Err(E::invalid_value(Unexpected::Str(word), &self)),
            }
        }
    }
}

/// A duration with its unit, or `"forever"`.
pub(super) mod keep_alive {
    use std::fmt;
    use std::panic::catch_unwind;
    use std::time::Duration;

    use humantime::DurationError::NumberOverflow;
    use humantime::{format_duration, parse_duration};
    use serde::Serializer;
    use serde::de::{Deserializer, Error, Expected, Visitor};

    const FOREVER: &str = "forever";

    pub(crate) fn serialize<S: Serializer>(time: &Duration, to: S) -> Result<S::Ok, S::Error> {
        match *time {
            Duration::MAX => to.serialize_str(FOREVER),
            finite => to.collect_str(&format_duration(finite)),
        }
    }

    pub(crate) fn deserialize<'de, D: Deserializer<'de>>(from: D) -> Result<Duration, D::Error> {
        from.deserialize_str(KeepAlive)
    }

    struct KeepAlive;

    impl Visitor<'_> for KeepAlive {
        type Value = Duration;

        fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
            write!(f, r#"a keep_alive such as "60s", "1m 30s" or {FOREVER:?}"#)
        }

        fn visit_str<E: Error>(self, text: &str) -> Result<Duration, E> {
            if text == FOREVER {
                return Ok(Duration::MAX);
            }
            // humantime panics on a sum that is exactly one nanosecond too long for a `Duration`.
            let parsed = catch_unwind(|| parse_duration(text)).unwrap_or(Err(NumberOverflow));
            parsed.map_err(|cause| {
                let expected: &dyn Expected = &self;
                E::custom(format_args!("{text:?} is not {expected}: {cause}"))
            })
        }
    }
}
