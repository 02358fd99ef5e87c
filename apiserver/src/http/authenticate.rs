//! The filter that finds out who is asking.

use std::sync::Arc;

use coracle_kinds::User;
use coracle_registry::ApiError;
use coracle_runtime::metrics::{Histogram, Metrics};
use jiff::Timestamp;
use prometheus_client::metrics::MetricType;

use super::exchange::Exchange;

/// kube-apiserver's, from half an hour to a year.
const LIFE_BUCKETS: &[f64] = &[
    0.0,
    1800.0,
    3600.0,
    7200.0,
    21_600.0,
    43_200.0,
    86_400.0,
    172_800.0,
    345_600.0,
    604_800.0,
    2_592_000.0,
    7_776_000.0,
    15_552_000.0,
    31_104_000.0,
];

pub(super) fn certificate_lives(metrics: &Metrics) -> Arc<Histogram> {
    let lives = Arc::new(Histogram::new(LIFE_BUCKETS));
    let (name, shown) = ("apiserver_client_certificate_expiration_seconds", lives.clone());
    let help = "Time left to the client certificate of a request";
    metrics.list(name, help, MetricType::Histogram, Box::new(move |series| series.histogram(&[], &shown)));
    lives
}

pub(super) async fn user(exchange: &Exchange) -> Result<User, ApiError> {
    let Exchange { state, request, info, call, .. } = exchange;
    // One that is refused counts too, since it may be refused for having expired.
    if let Some(end) = exchange.peer.certificate_ends {
        state.certificate_lives.observe((end - Timestamp::now().as_second()) as f64);
    }
    let certificate = exchange.peer.certificate.as_ref();
    state.access.authenticator.authenticate(&state.registry, call, certificate, request.headers(), &info.path).await
}
