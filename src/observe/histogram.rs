//! Durations, counted in buckets that are never more than 1/32 wide.

use std::fmt;
use std::time::Duration;

use crate::sync::atomic::AtomicU64;
use crate::sync::atomic::Ordering::Relaxed;

/// Each doubling is cut into `1 << PRECISION` buckets.
const PRECISION: u32 = 5;
const BUCKETS: usize = bucket_of(u64::MAX) + 1;
/// The sum is kept in two parts, split at this bit: a busy pool's waits overflow one word in hours.
const SUM_SPLIT: u32 = 20;

const fn bucket_of(nanos: u64) -> usize {
    let shift = (nanos | 1 << PRECISION).ilog2() - PRECISION;
    ((shift as usize) << PRECISION) + (nanos >> shift) as usize
}

fn top_of(bucket: usize) -> u64 {
    let shift = (bucket >> PRECISION).saturating_sub(1);
    let leading = (bucket - (shift << PRECISION)) as u64;
    leading << shift | ((1 << shift) - 1)
}

/// A live histogram with one writer at a time.
pub(crate) struct Recorder {
    buckets: Box<[AtomicU64]>,
    sum_high: AtomicU64,
    sum_low: AtomicU64,
    max: AtomicU64,
}

impl Default for Recorder {
    fn default() -> Self {
        Self {
            buckets: (0..BUCKETS).map(|_| AtomicU64::default()).collect(),
            sum_high: AtomicU64::default(),
            sum_low: AtomicU64::default(),
            max: AtomicU64::default(),
        }
    }
}

impl Recorder {
    #[inline]
    pub(crate) fn record(&self, nanos: u64) {
        let add =
            |cell: &AtomicU64, amount| cell.store(cell.load(Relaxed).wrapping_add(amount), Relaxed);
        self.max.store(self.max.load(Relaxed).max(nanos), Relaxed);
        add(&self.sum_high, nanos >> SUM_SPLIT);
        add(&self.sum_low, nanos % (1 << SUM_SPLIT));
        add(&self.buckets[bucket_of(nanos)], 1);
    }
}

/// One worker's two histograms.
#[derive(Default)]
pub(crate) struct Timing {
    pub(crate) queue_wait: Recorder,
    pub(crate) run_time: Recorder,
}

/// How a set of durations is spread; see [`Builder::timing`](crate::Builder::timing).
///
/// The count and the mean are exact. A quantile is never below the true one, and at most 3.2% above.
/// With nothing recorded, every figure is zero.
#[derive(Clone, PartialEq, Eq)]
pub struct Histogram {
    buckets: Box<[u64]>,
    sum: u128,
    max: u64,
}

impl Histogram {
    pub(crate) fn merge<'a>(recorders: impl Iterator<Item = &'a Recorder>) -> Self {
        let mut merged = Self {
            buckets: vec![0; BUCKETS].into(),
            sum: 0,
            max: 0,
        };
        for recorder in recorders {
            let max = recorder.max.load(Relaxed);
            let used = &recorder.buckets[..=bucket_of(max)];
            for (total, bucket) in merged.buckets.iter_mut().zip(used) {
                *total += bucket.load(Relaxed);
            }
            merged.sum += u128::from(recorder.sum_high.load(Relaxed)) << SUM_SPLIT;
            merged.sum += u128::from(recorder.sum_low.load(Relaxed));
            merged.max = merged.max.max(max);
        }
        merged
    }

    /// How many durations were recorded.
    pub fn count(&self) -> u64 {
        self.buckets.iter().sum()
    }

    /// Their average.
    pub fn mean(&self) -> Duration {
        let mean = self.sum.checked_div(self.count().into()).unwrap_or(0);
        Duration::from_nanos(mean.min(self.max.into()) as u64)
    }

    /// The longest. It is exact, except after [`since`](Self::since), where it is a quantile.
    pub fn max(&self) -> Duration {
        Duration::from_nanos(self.max)
    }

    /// The duration that this share of the others does not exceed: `0.99` for the 99th percentile.
    ///
    /// # Panics
    ///
    /// If `share` is not between 0 and 1.
    pub fn quantile(&self, share: f64) -> Duration {
        assert!(
            (0.0..=1.0).contains(&share),
            "a quantile is between 0 and 1 (0.99 for the 99th percentile), but this one is {share}"
        );
        let rank = ((self.count() as f64 * share).ceil() as u64).max(1);
        let mut seen = 0;
        let bucket = self.buckets.iter().position(|count| {
            seen += count;
            seen >= rank
        });
        Duration::from_nanos(bucket.map_or(self.max, |bucket| top_of(bucket).min(self.max)))
    }

    /// The durations recorded after `earlier`, an older snapshot of the same histogram.
    #[must_use]
    pub fn since(&self, earlier: &Self) -> Self {
        let pairs = self.buckets.iter().zip(&earlier.buckets);
        let buckets: Box<[u64]> = pairs.map(|(now, then)| now.saturating_sub(*then)).collect();
        let highest = buckets.iter().rposition(|&count| count > 0);
        Self {
            sum: self.sum.saturating_sub(earlier.sum),
            max: highest.map_or(0, |bucket| top_of(bucket).min(self.max)),
            buckets,
        }
    }
}

impl fmt::Debug for Histogram {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Histogram")
            .field("count", &self.count())
            .field("mean", &self.mean())
            .field("p50", &self.quantile(0.5))
            .field("p99", &self.quantile(0.99))
            .field("max", &self.max())
            .finish()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn buckets_tile_every_duration_and_stay_narrow() {
        let mut bottom = 0_u64;
        for bucket in 0..BUCKETS {
            let top = top_of(bucket);
            assert_eq!((bucket_of(bottom), bucket_of(top)), (bucket, bucket));
            assert!(top - bottom <= bottom / 32, "{bottom}..={top}");
            bottom = top.wrapping_add(1);
        }
        assert_eq!(top_of(BUCKETS - 1), u64::MAX);
    }

    #[test]
    fn the_mean_survives_a_sum_beyond_one_word() {
        let recorder = Recorder::default();
        let long = u64::MAX / 2;
        (0..10).for_each(|_| recorder.record(long));
        let merged = Histogram::merge([&recorder].into_iter());
        assert_eq!(merged.mean(), Duration::from_nanos(long));
    }
}
