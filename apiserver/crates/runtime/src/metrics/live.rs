//! A gauge that another part of the server works out at each scrape.

use std::fmt;

use prometheus_client::encoding::{EncodeMetric, MetricEncoder};
use prometheus_client::metrics::MetricType;

use super::Metrics;

type Source = Box<dyn Fn() -> u64 + Send + Sync>;

struct Live(Source);

impl Metrics {
    pub fn sample(&self, name: &str, help: &str, source: Source) {
        self.registry.write().register(name, help, Live(source));
    }
}

impl EncodeMetric for Live {
    fn encode(&self, mut encoder: MetricEncoder) -> fmt::Result {
        encoder.encode_gauge(&self.0().cast_signed())
    }

    fn metric_type(&self) -> MetricType {
        MetricType::Gauge
    }
}

impl fmt::Debug for Live {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        out.write_str("Live")
    }
}
