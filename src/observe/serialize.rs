//! How a `Histogram` is written out.

use serde::ser::{Serialize, SerializeStruct, Serializer};

use super::Histogram;

/// A summary: `count`, then `mean_seconds`, `p50_seconds`, `p90_seconds`, `p99_seconds`,
/// `p999_seconds` and `max_seconds`.
#[cfg_attr(docsrs, doc(cfg(feature = "serde")))]
impl Serialize for Histogram {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        let figures = [
            ("mean_seconds", self.mean()),
            ("p50_seconds", self.quantile(0.5)),
            ("p90_seconds", self.quantile(0.9)),
            ("p99_seconds", self.quantile(0.99)),
            ("p999_seconds", self.quantile(0.999)),
            ("max_seconds", self.max()),
        ];
        let mut summary = serializer.serialize_struct("Histogram", 1 + figures.len())?;
        summary.serialize_field("count", &self.count())?;
        for (name, figure) in figures {
            summary.serialize_field(name, &figure.as_secs_f64())?;
        }
        summary.end()
    }
}
