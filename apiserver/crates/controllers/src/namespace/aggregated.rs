//! The part of a namespace that aggregated APIs hold.

use std::collections::BTreeMap;
use std::collections::BTreeSet;
use std::sync::Arc;

use coracle_discovery::ApiResource;
use coracle_schema::Value;
use futures_util::future::join_all;

use super::{ACCOUNT, Report};
use crate::{AggregatedApi, AggregatedApis, call_as};

/// The resources that can be swept, each in one version. Group versions whose discovery fails go into the report.
pub(super) fn discover(
    aggregator: &dyn AggregatedApis,
    report: &mut Report,
) -> Vec<(Arc<dyn AggregatedApi>, ApiResource)> {
    let (mut found, mut seen) = (Vec::new(), BTreeSet::new());
    for backend in aggregator.backends() {
        let Some(resources) = backend.current_resources() else {
            report.undiscovered(backend.api_version());
            continue;
        };
        for resource in
            resources.iter().filter(|each| each.namespaced && each.verbs.iter().any(|verb| verb == "delete"))
        {
            if seen.insert((backend.group().to_owned(), resource.plural.clone())) {
                found.push((backend.clone(), resource.clone()));
            }
        }
    }
    found
}

/// Whether objects stay.
pub(super) async fn sweep(
    resources: Vec<(Arc<dyn AggregatedApi>, ApiResource)>,
    namespace: &str,
    report: &mut Report,
) -> bool {
    let user = call_as(ACCOUNT, namespace, "").user;
    let outcomes =
        join_all(resources.iter().map(|(backend, resource)| backend.delete_all(&user, resource, namespace))).await;
    let mut any_left = false;
    for ((backend, resource), outcome) in resources.iter().zip(outcomes) {
        match outcome {
            Ok(left) if left.is_empty() => {}
            Ok(left) => {
                let mut finalizers = BTreeMap::new();
                let names = left.iter().flat_map(|metadata| metadata["finalizers"].items()).filter_map(Value::as_str);
                names.for_each(|name| *finalizers.entry(name.to_owned()).or_default() += 1);
                report.remains(&resource.plural, backend.group(), left.len(), &finalizers);
                any_left = true;
            }
            Err(error) => report.failed(&resource.plural, &error),
        }
    }
    any_left
}
