//! Reads an autoscaler's metrics from the aggregated APIs that serve them.

use std::sync::Arc;

use coracle_cluster::kinds::group_of;
use coracle_cluster::{Client, Pod, kinds};
use coracle_controllers::{AggregatedApi, AggregatedApis, Place};
use coracle_kinds::amounts;
use coracle_kinds::selector::LabelSelector;
use coracle_schema::{Cursor, Text, Value};
use foldhash::HashMap;
use jiff::{SignedDuration, Timestamp};

const RESOURCE_API: &[&str] = &["metrics.k8s.io/v1beta1", "metrics.k8s.io/v1"];
const CUSTOM_API: &[&str] = &["custom.metrics.k8s.io/v1beta2", "custom.metrics.k8s.io/v1beta1"];
const EXTERNAL_API: &[&str] = &["external.metrics.k8s.io/v1beta1"];

/// One entry of `spec.metrics`.
pub(super) struct Metric<'a> {
    pub(super) kind: &'a str,
    /// The member that the type names, and its value.
    field: &'static str,
    pub(super) source: &'a Value,
}

/// Amounts are in thousandths.
pub(super) enum Reading {
    /// By the pod's name. With a target of utilization, also what each pod requests.
    PerPod {
        samples: HashMap<Text, Sample>,
        requests: Option<HashMap<Text, i64>>,
    },
    Total(i64),
}

pub(super) struct Sample {
    pub(super) amount: i64,
    /// When the time that it covers began.
    pub(super) since: Timestamp,
}

pub(super) struct Source<'a> {
    pub(super) client: &'a Client,
    pub(super) aggregator: &'a dyn AggregatedApis,
    pub(super) namespace: &'a str,
    /// That of the target's pods.
    pub(super) selector: &'a str,
}

fn text(value: &Value) -> &str {
    value.as_str().unwrap_or_default()
}

pub(super) fn thousandths(amount: &Value) -> Option<i64> {
    Cursor::untyped(amount).quantity().map(|amount| amount.milli_value())
}

impl<'a> Metric<'a> {
    pub(super) fn new(spec: &'a Value) -> Self {
        let kind = text(&spec["type"]);
        let field = match kind {
            "Resource" => "resource",
            "ContainerResource" => "containerResource",
            "Pods" => "pods",
            "Object" => "object",
            _ => "external",
        };
        Metric { kind, field, source: &spec[field] }
    }

    pub(super) fn name(&self) -> &str {
        self.source["name"].as_str().unwrap_or(text(&self.source["metric"]["name"]))
    }

    fn selector(&self) -> String {
        let selector = LabelSelector::from_object(&Cursor::untyped(&self.source["metric"]["selector"]));
        selector.map(|selector| selector.to_string()).unwrap_or_default()
    }

    pub(super) fn utilization(&self) -> Option<i64> {
        let target = &self.source["target"];
        target["averageUtilization"].as_i64().filter(|_| target["averageValue"].is_null())
    }

    pub(super) fn description(&self) -> String {
        let name = self.name();
        match (self.kind, self.utilization()) {
            ("Resource", Some(_)) => format!("{name} resource utilization (percentage of request)"),
            ("ContainerResource", Some(_)) => format!("{name} container resource utilization (percentage of request)"),
            ("Resource" | "ContainerResource", None) => format!("{name} resource"),
            ("Pods", _) => format!("pods metric {name}"),
            // With an average as its target, the stock controller calls an object's metric external.
            ("Object", _) if self.source["target"]["type"] == "Value" => {
                format!("{} metric {name}", text(&self.source["describedObject"]["kind"]))
            }
            _ => format!("external metric {name}({})", self.shown_selector()),
        }
    }

    fn shown_selector(&self) -> String {
        Some(self.selector()).filter(|it| !it.is_empty()).unwrap_or("nil".to_owned())
    }

    /// Says which metric could not be fetched.
    fn unavailable(&self, namespace: &str, why: &str) -> String {
        let (name, object) = (self.name(), &self.source["describedObject"]);
        let (kind, object) = (text(&object["kind"]), text(&object["name"]));
        match self.kind {
            "Resource" | "ContainerResource" => format!("unable to get metrics for resource {name}: {why}"),
            "Pods" => format!("unable to get metric {name}: {why}"),
            "Object" => format!("unable to get metric {name} on {kind} {namespace}/{object}: {why}"),
            _ => format!("unable to get external metric {namespace}/{name}/{}: {why}", self.shown_selector()),
        }
    }

    /// Why the metric gives no size, as its Event and the condition have it.
    pub(super) fn failure(&self, why: String) -> String {
        let figure = if self.utilization().is_some() { "utilization" } else { "usage" };
        match self.kind {
            "Resource" | "ContainerResource" => format!("failed to get {} {figure}: {why}", self.name()),
            _ => why,
        }
    }

    pub(super) fn failure_reason(&self) -> &'static str {
        match self.kind {
            "Resource" => "FailedGetResourceMetric",
            "ContainerResource" => "FailedGetContainerResourceMetric",
            "Pods" => "FailedGetPodsMetric",
            "Object" => "FailedGetObjectMetric",
            _ => "FailedGetExternalMetric",
        }
    }

    /// Its entry of `status.currentMetrics`.
    pub(super) fn status(&self, current: Value) -> Value {
        let mut status = self.source.clone();
        status.make_object().remove("target");
        let status = status.as_object().into_iter().flatten().map(|(name, value)| (name.as_str(), value.clone()));
        [("type", self.kind.into()), (self.field, status.chain([("current", current)]).collect::<Value>())]
            .into_iter()
            .collect()
    }
}

impl Source<'_> {
    async fn fetch(&self, metric: &Metric<'_>, place: Place) -> Result<Vec<Value>, String> {
        let (versions, noun) = match metric.kind {
            "Resource" | "ContainerResource" => (RESOURCE_API, "resource"),
            "Pods" | "Object" => (CUSTOM_API, "custom"),
            _ => (EXTERNAL_API, "external"),
        };
        let unavailable = |why: String| metric.unavailable(self.namespace, &why);
        let backend: Option<Arc<dyn AggregatedApi>> =
            versions.iter().find_map(|version| self.aggregator.backend(version));
        let failed = |why: &str| unavailable(format!("unable to fetch metrics from {noun} metrics API: {why}"));
        let backend = backend.ok_or_else(|| failed(&format!("no APIService serves {}", group_of(versions[0]))))?;
        let list = backend.get(self.client.user(), &place).await.map_err(|error| failed(&error.message))?;
        let items = Some(list["items"].items().to_vec()).filter(|items| !items.is_empty());
        items.ok_or_else(|| unavailable(format!("no metrics returned from {noun} metrics API")))
    }

    pub(super) async fn read(&self, metric: &Metric<'_>, pods: &[Arc<Pod>]) -> Result<Reading, String> {
        let (namespace, name, own_selector) = (self.namespace, metric.name(), metric.selector());
        let total = |items: Vec<Value>| {
            items.iter().filter_map(|item| thousandths(&item["value"])).fold(0, i64::saturating_add)
        };
        match metric.kind {
            "Resource" | "ContainerResource" => {
                let place = Place::namespaced(namespace, &["pods"]).with("labelSelector", self.selector);
                let samples = self.fetch(metric, place).await?.iter().filter_map(|item| usage(metric, item)).collect();
                let requests =
                    if metric.utilization().is_some() { Some(self.requests(metric, pods).await?) } else { None };
                Ok(Reading::PerPod { samples, requests })
            }
            "Pods" => {
                let place = Place::namespaced(namespace, &["pods", "*", name]).with("labelSelector", self.selector);
                let items = self.fetch(metric, place.with("metricLabelSelector", &own_selector)).await?;
                let sample = |item: &Value| {
                    Some((
                        text(&item["describedObject"]["name"]).into(),
                        Sample { amount: thousandths(&item["value"])?, since: Timestamp::MAX },
                    ))
                };
                Ok(Reading::PerPod { samples: items.iter().filter_map(sample).collect(), requests: None })
            }
            "Object" => {
                let object = &metric.source["describedObject"];
                let resource = self.resource_of(text(&object["apiVersion"]), text(&object["kind"]))?;
                let segments = if resource == "namespaces" {
                    vec!["metrics", name]
                } else {
                    vec![&resource, text(&object["name"]), name]
                };
                let place = Place::namespaced(namespace, &segments).with("metricLabelSelector", &own_selector);
                self.fetch(metric, place).await.map(total).map(Reading::Total)
            }
            _ => {
                let place = Place::namespaced(namespace, &[name]).with("labelSelector", &own_selector);
                self.fetch(metric, place).await.map(total).map(Reading::Total)
            }
        }
    }

    /// Such as `ingresses.networking.k8s.io`.
    fn resource_of(&self, api_version: &str, kind: &str) -> Result<String, String> {
        let (group, mut served) = (group_of(api_version), self.client.cluster().registry().endpoints());
        let endpoint = served.find(|endpoint| endpoint.resource().group() == group && endpoint.resource().kind == kind);
        endpoint
            .map(|it| it.subject("").qualified())
            .ok_or_else(|| format!("no matches for kind {kind:?} in group {group:?}"))
    }

    async fn requests(&self, metric: &Metric<'_>, pods: &[Arc<Pod>]) -> Result<HashMap<Text, i64>, String> {
        let (mut requests, resource, only) = (HashMap::default(), metric.name(), metric.source["container"].as_str());
        for pod in pods {
            let Some(pod) = self.client.cluster().get(&kinds::PODS, &pod.key).await.map_err(|error| error.message)?
            else {
                continue;
            };
            let requested =
                |holder: &Cursor<'_>| holder.get(amounts::REQUESTS).key(resource).quantity().map(|it| it.milli_value());
            let sidecars =
                pod.get("spec.initContainers").items().filter(|it| it.get("restartPolicy").str() == "Always");
            let containers = pod.get("spec.containers").items().chain(sidecars);
            let each = containers.filter(|it| only.is_none_or(|name| name == it.get("name").str())).map(|it| {
                requested(&it).ok_or_else(|| {
                    format!(
                        "missing request for {resource} in container {} of Pod {}",
                        it.get("name").str(),
                        pod.name()
                    )
                })
            });
            let request = match requested(&pod.get("spec")).filter(|_| only.is_none()) {
                Some(whole) => whole,
                None => each.collect::<Result<Vec<i64>, String>>()?.into_iter().fold(0, i64::saturating_add),
            };
            requests.insert(pod.name().into(), request);
        }
        Ok(requests)
    }
}

/// A pod of which any container lacks the figure has none.
fn usage(metric: &Metric<'_>, pod: &Value) -> Option<(Text, Sample)> {
    let is_wanted =
        |container: &&Value| metric.source["container"].as_str().is_none_or(|name| container["name"] == name);
    let amounts = pod["containers"]
        .items()
        .iter()
        .filter(is_wanted)
        .map(|container| thousandths(&container["usage"][metric.name()]));
    let amount = amounts.collect::<Option<Vec<i64>>>()?.into_iter().reduce(i64::saturating_add)?;
    let window = coracle_schema::duration::parse(text(&pod["window"])).unwrap_or(SignedDuration::ZERO);
    let since =
        Cursor::untyped(&pod["timestamp"]).time().and_then(|end| end.checked_sub(window).ok()).unwrap_or_default();
    Some((text(&pod["metadata"]["name"]).into(), Sample { amount, since }))
}
