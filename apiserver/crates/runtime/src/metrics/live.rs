//! Metrics that are worked out at each scrape. In between they keep no copy of their labels.

use std::fmt;

use prometheus_client::encoding::{EncodeMetric, MetricEncoder, NoLabelSet};
use prometheus_client::metrics::MetricType;
use prometheus_client::registry::Registry;

use super::{Histogram, Metrics};

type Source = Box<dyn Fn(&mut Series<'_>) -> fmt::Result + Send + Sync>;

struct Live(MetricType, Source);

/// Takes the series of one metric. Their labels go in the order of their names.
pub struct Series<'a>(MetricEncoder<'a>);

impl Series<'_> {
    pub fn counter(&mut self, labels: &[(&str, &str)], value: u64) -> fmt::Result {
        self.0.encode_family(&labels)?.encode_counter::<NoLabelSet, _, u64>(&value, None)
    }

    pub fn gauge(&mut self, labels: &[(&str, &str)], value: u64) -> fmt::Result {
        self.0.encode_family(&labels)?.encode_gauge(&value.cast_signed())
    }

    pub fn histogram(&mut self, labels: &[(&str, &str)], histogram: &Histogram) -> fmt::Result {
        histogram.encode(self.0.encode_family(&labels)?)
    }

    /// Leaves out one that has seen nothing.
    pub fn used_histogram(&mut self, labels: &[(&str, &str)], histogram: &Histogram) -> fmt::Result {
        if histogram.count() == 0 { Ok(()) } else { self.histogram(labels, histogram) }
    }
}

pub(super) fn register(registry: &mut Registry, name: &str, help: &str, kind: MetricType, source: Source) {
    registry.register(name, help, Live(kind, source));
}

impl Metrics {
    /// A gauge without labels.
    pub fn sample(&self, name: &str, help: &str, source: Box<dyn Fn() -> u64 + Send + Sync>) {
        self.list(name, help, MetricType::Gauge, Box::new(move |series| series.gauge(&[], source())));
    }

    /// A counter's name gains `_total`.
    pub fn list(&self, name: &str, help: &str, kind: MetricType, source: Source) {
        register(&mut self.registry.write(), name, help, kind, source);
    }
}

impl EncodeMetric for Live {
    fn encode(&self, encoder: MetricEncoder) -> fmt::Result {
        self.1(&mut Series(encoder))
    }

    fn metric_type(&self) -> MetricType {
        self.0
    }
}

impl fmt::Debug for Live {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        out.write_str("Live")
    }
}
