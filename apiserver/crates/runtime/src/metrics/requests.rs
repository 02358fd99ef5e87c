//! How many requests each route has had, and how long they took.

use std::fmt;
use std::sync::Arc;
use std::time::Duration;

use coracle_schema::Text;
use foldhash::HashMap;
use parking_lot::{Mutex, RwLock};
use prometheus_client::metrics::MetricType;
use prometheus_client::registry::Registry;

use super::{Histogram, Series, live};

/// kube-apiserver's buckets, so that its dashboards work, and one below them, where most requests here fall.
static DURATION_BUCKETS: [f64; 24] = [
    0.001, 0.005, 0.025, 0.05, 0.1, 0.2, 0.4, 0.6, 0.8, 1.0, 1.25, 1.5, 2.0, 3.0, 4.0, 5.0, 6.0, 8.0, 10.0, 15.0, 20.0,
    30.0, 45.0, 60.0,
];
/// The service level indicator has those from 0.05 on.
const FIRST_INDICATOR_BUCKET: usize = 3;

/// What a request is counted under.
#[derive(Debug, Clone, Default, PartialEq, Eq, Hash)]
pub struct RequestLabels {
    pub verb: &'static str,
    pub group: Text,
    pub version: Text,
    pub resource: Text,
    pub subresource: Text,
    pub scope: &'static str,
    pub dry_run: bool,
}

impl RequestLabels {
    pub(super) fn of_route(&self) -> Vec<(&'static str, &str)> {
        vec![
            ("component", "apiserver"),
            ("group", &self.group),
            ("resource", &self.resource),
            ("scope", self.scope),
            ("subresource", &self.subresource),
            ("verb", self.verb),
            ("version", &self.version),
        ]
    }

    fn with_dry_run(&self) -> Vec<(&'static str, &str)> {
        let mut labels = self.of_route();
        labels.insert(1, ("dry_run", if self.dry_run { "All" } else { "" }));
        labels
    }
}

/// Clones share their counts.
#[derive(Clone, Default)]
pub(super) struct Requests(Arc<RwLock<HashMap<RequestLabels, Arc<Route>>>>);

struct Route {
    durations: Histogram,
    indicator: Histogram,
    by_code: Mutex<Vec<(u16, u64)>>,
}

type Lister = fn(&mut Series<'_>, &RequestLabels, &Route) -> fmt::Result;

const FAMILIES: [(&str, &str, MetricType, Lister); 3] = [
    ("apiserver_request", "Requests that have ended", MetricType::Counter, |series, request, route| {
        let by_code = route.by_code.lock().clone();
        by_code.into_iter().try_for_each(|(code, count)| {
            series.counter(&[vec![("code", code.to_string().as_str())], request.with_dry_run()].concat(), count)
        })
    }),
    (
        "apiserver_request_duration_seconds",
        "Time taken by requests",
        MetricType::Histogram,
        |series, request, route| series.histogram(&request.with_dry_run(), &route.durations),
    ),
    (
        "apiserver_request_sli_duration_seconds",
        "Time taken by requests, without their waits for a seat and for admission webhooks",
        MetricType::Histogram,
        |series, request, route| series.used_histogram(&request.of_route(), &route.indicator),
    ),
];

impl Requests {
    pub(super) fn new(registry: &mut Registry) -> Self {
        let requests = Requests::default();
        for (name, help, kind, list) in FAMILIES {
            let routes = requests.0.clone();
            let source = move |series: &mut Series<'_>| {
                // A copy, so that no request waits for a scrape.
                let all: Vec<_> = routes.read().iter().map(|(labels, route)| (labels.clone(), route.clone())).collect();
                all.iter().try_for_each(|(labels, route)| list(series, labels, route))
            };
            live::register(registry, name, help, kind, Box::new(source));
        }
        requests
    }

    pub(super) fn count(&self, request: &RequestLabels, code: u16, elapsed: Duration, waited: Duration) {
        let count = |route: &Route| {
            route.durations.observe(elapsed.as_secs_f64());
            if !request.dry_run && !matches!(request.verb, "WATCH" | "CONNECT") {
                route.indicator.observe(elapsed.saturating_sub(waited).as_secs_f64());
            }
            let mut by_code = route.by_code.lock();
            match by_code.iter_mut().find(|(known, _)| *known == code) {
                Some((_, count)) => *count += 1,
                None => by_code.push((code, 1)),
            }
        };
        if let Some(route) = self.0.read().get(request) {
            return count(route);
        }
        count(self.0.write().entry(request.clone()).or_insert_with(|| {
            Arc::new(Route {
                durations: Histogram::new(&DURATION_BUCKETS),
                indicator: Histogram::new(&DURATION_BUCKETS[FIRST_INDICATOR_BUCKET..]),
                by_code: Mutex::default(),
            })
        }));
    }
}
