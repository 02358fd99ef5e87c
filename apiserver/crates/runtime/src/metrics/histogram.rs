//! A histogram that takes eight bytes for a bucket, and no lock. There are thousands, and every request visits several.

use std::fmt;
use std::sync::atomic::AtomicU64;
use std::sync::atomic::Ordering::Relaxed;

use prometheus_client::encoding::{MetricEncoder, NoLabelSet};
use prometheus_client::metrics::counter::Atomic;

pub struct Histogram {
    bounds: &'static [f64],
    /// One for each bound, and one for what is above them all.
    counts: Box<[AtomicU64]>,
    /// The bits of an `f64`.
    sum: AtomicU64,
}

impl Histogram {
    pub fn new(bounds: &'static [f64]) -> Self {
        Histogram { bounds, counts: (0..=bounds.len()).map(|_| AtomicU64::new(0)).collect(), sum: AtomicU64::new(0) }
    }

    pub fn observe(&self, value: f64) {
        self.counts[self.bounds.iter().take_while(|bound| **bound < value).count()].fetch_add(1, Relaxed);
        if value != 0.0 {
            Atomic::<f64>::inc_by(&self.sum, value);
        }
    }

    pub(super) fn count(&self) -> u64 {
        self.counts.iter().map(|count| count.load(Relaxed)).sum()
    }

    pub(super) fn encode(&self, mut encoder: MetricEncoder) -> fmt::Result {
        let bounds = self.bounds.iter().copied().chain([f64::INFINITY]);
        let buckets: Vec<_> = bounds.zip(self.counts.iter().map(|count| count.load(Relaxed))).collect();
        let (sum, count) = (f64::from_bits(self.sum.load(Relaxed)), buckets.iter().map(|(_, count)| count).sum());
        encoder.encode_histogram::<NoLabelSet>(sum, count, &buckets, None)
    }
}
