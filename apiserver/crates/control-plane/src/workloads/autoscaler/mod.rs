//! HorizontalPodAutoscaler: sizes a workload by its metrics.

mod behaviour;
mod metrics;
mod proposal;

use std::sync::Arc;

use coracle_cluster::{Client, Document, Event, Identity, Plan, Write, kinds};
use coracle_controllers::AggregatedApis;
use coracle_kinds::Feature;
use coracle_kinds::selector::LabelSelector;
use coracle_registry::ApiError;
use coracle_runtime::clock::Now;
use coracle_runtime::conditions;
use coracle_schema::{Text, Value};
use parking_lot::Mutex;

use self::behaviour::Past;
use self::metrics::{Metric, Source};
use self::proposal::Measure;
use super::scale::Scalable;
use crate::memory::Memory;
use crate::{Context, ControllerOptions};

const ABLE: &str = "AbleToScale";
const ACTIVE: &str = "ScalingActive";
const AT_ZERO: &str = "ScaledToZero";

struct Autoscaler {
    client: Client,
    aggregator: Arc<dyn AggregatedApis>,
    options: Arc<ControllerOptions>,
    past: Memory<Past>,
    /// By the autoscaler's key, the selector of its target's pods.
    selectors: Mutex<std::collections::BTreeMap<Text, LabelSelector>>,
}

/// One look at an autoscaler.
struct Look<'a> {
    stored: &'a Document,
    next: Value,
    plan: Plan,
    has_generations: bool,
    now: Now,
}

pub(crate) fn start(context: &Context) {
    let identity =
        Identity::controller("horizontalpodautoscaler", "horizontal-pod-autoscaler", "horizontal-pod-autoscaler");
    let worker = context.worker(identity);
    // Its own status must not bring an autoscaler back before its period is over.
    worker.on_change(&context.cluster.outlines(&kinds::AUTOSCALERS), |trigger, old, new| {
        if old.map(|it| (&it.uid, it.generation)) != new.map(|it| (&it.uid, it.generation)) {
            new.or(old).into_iter().for_each(|autoscaler| trigger.now(&autoscaler.key));
        }
    });
    let autoscaler = Arc::new(Autoscaler {
        client: worker.client.clone(),
        aggregator: context.aggregator.clone(),
        options: context.options.clone(),
        past: Memory::new(),
        selectors: Mutex::default(),
    });
    worker.start(move |_, key| autoscaler.clone().gather(key));
}

impl Look<'_> {
    fn set(&mut self, kind: &str, holds: bool, reason: &str, message: &str) {
        let mut condition = conditions::new(kind, holds, reason, message);
        condition["observedGeneration"] = self.has_generations.then_some(self.stored.generation).into();
        conditions::put_at(&mut self.next, condition, self.now.wall);
    }

    fn warn(&mut self, reason: &'static str, message: &str) {
        self.plan.event(Event::warning(self.stored, reason, message));
    }
}

impl Autoscaler {
    async fn gather(self: Arc<Self>, key: Text) -> Result<Plan, ApiError> {
        let cluster = self.client.cluster();
        let Some(stored) = cluster.get(&kinds::AUTOSCALERS, &key).await? else {
            self.past.forget(&key);
            self.selectors.lock().remove(&key);
            return Ok(Plan::default());
        };
        let has_generations = cluster.has(Feature::HPAGeneration);
        let mut look = Look {
            stored: &stored,
            next: stored.value.clone(),
            plan: Plan::default(),
            has_generations,
            now: cluster.now(),
        };
        self.reconcile(&mut look).await;
        if has_generations {
            look.next["status"]["observedGeneration"] = stored.generation.into();
        }
        look.plan.write_all(Write::status(&stored, look.next));
        look.plan.wake_after([self.options.autoscaler_sync_period]);
        Ok(look.plan)
    }

    /// What goes wrong here shows on the autoscaler, and is tried again in its next period.
    async fn reconcile(&self, look: &mut Look<'_>) {
        let (stored, client) = (look.stored, &self.client);
        let [api_version, kind, name] = ["apiVersion", "kind", "name"]
            .map(|it| stored.value["spec"]["scaleTargetRef"][it].as_str().unwrap_or_default());
        let found = async {
            let target = Scalable::find(client, &*self.aggregator, api_version, kind)?;
            Ok::<_, ApiError>((target.get(client, stored.namespace(), name).await?, target))
        };
        let (scale, target) = match found.await {
            Ok(found) => found,
            Err(ApiError { message, .. }) => {
                look.warn("FailedGetScale", &message);
                let message = format!("the HPA controller was unable to get the target's current scale: {message}");
                return look.set(ABLE, false, "FailedGetScale", &message);
            }
        };
        look.set(ABLE, true, "SucceededGetScale", "the HPA controller was able to get the target's current scale");
        let current = scale["spec"]["replicas"].as_i64().unwrap_or_default();
        (look.next["status"]["currentReplicas"], look.next["status"]["currentMetrics"]) = (current.into(), Value::Null);
        self.past.with(stored, |past| past.begin(current, look.now));
        let Some((desired, why)) = self.decide(look, &scale, current).await else { return };
        if desired != current {
            if let Err(ApiError { message, .. }) = target.put(client, scale, desired).await {
                look.warn("FailedRescale", &format!("New size: {desired}; reason: {why}; error: {message}"));
                let message = format!("the HPA controller was unable to update the target scale: {message}");
                return look.set(ABLE, false, "FailedUpdateScale", &message);
            }
            self.note_rescale(look, current, desired, &why);
        }
        look.next["status"]["desiredReplicas"] = desired.into();
    }

    fn note_rescale(&self, look: &mut Look<'_>, from: i64, to: i64, why: &str) {
        self.past.with(look.stored, |past| past.note_change(to - from, look.now));
        look.set(
            ABLE,
            true,
            "SucceededRescale",
            &format!("the HPA controller was able to update the target scale to {to}"),
        );
        look.plan.event(Event::normal(look.stored, "SuccessfulRescale", format!("New size: {to}; reason: {why}")));
        look.next["status"]["lastScaleTime"] = look.now.text().into();
        match to {
            _ if !self.client.cluster().has(Feature::HPAScaleToZero) => conditions::remove(&mut look.next, AT_ZERO),
            0 => look.set(AT_ZERO, true, AT_ZERO, "the HPA controller scaled the workload to zero"),
            _ => look.set(AT_ZERO, false, "NotScaledToZero", "the HPA controller did not scale the workload to zero"),
        }
    }

    /// The size that the target should have, and why.
    async fn decide(&self, look: &mut Look<'_>, scale: &Value, current: i64) -> Option<(i64, String)> {
        let stored = look.stored;
        let (least, most) =
            (stored.get("spec.minReplicas").opt_int().unwrap_or(1), stored.get("spec.maxReplicas").int());
        // A target that somebody else has scaled to zero is meant to stay there.
        if current == 0 && !stored.holds(AT_ZERO) {
            look.set(
                ACTIVE,
                false,
                "ScalingDisabled",
                "scaling is disabled since the replica count of the target is zero",
            );
            return Some((0, String::new()));
        }
        if current > most {
            return Some((most, "Current number of replicas above Spec.MaxReplicas".to_owned()));
        }
        if current < least {
            return Some((least, "Current number of replicas below Spec.MinReplicas".to_owned()));
        }
        let (proposed, metric) = match self.propose(look, scale, current).await {
            Ok(proposal) => proposal,
            Err(why) => {
                look.warn("FailedComputeMetricsReplicas", &why);
                return None;
            }
        };
        look.set(
            ACTIVE,
            true,
            "ValidMetricFound",
            &format!("the HPA was able to successfully calculate a replica count from {metric}"),
        );
        let window = self.options.autoscaler_downscale_stabilization;
        let desired = self.past.with(stored, |past| past.temper(look, proposed, current, least..=most, window));
        Some((
            desired,
            if proposed > current { format!("{metric} above target") } else { "All metrics below target".to_owned() },
        ))
    }

    /// The largest size that any metric asks for, and that metric.
    async fn propose(&self, look: &mut Look<'_>, scale: &Value, current: i64) -> Result<(i64, String), String> {
        let stored = look.stored;
        let text = scale["status"]["selector"].as_str().unwrap_or_default();
        let Some(selector) = text.parse::<LabelSelector>().ok().filter(|selector| !selector.is_empty()) else {
            look.warn("SelectorRequired", "selector is required");
            look.set(ACTIVE, false, "InvalidSelector", "the HPA target's scale is missing a selector");
            return Err("selector is required".to_owned());
        };
        let pods = self.client.cluster().pods().filter(stored.namespace(), |pod| pod.labels.satisfy(&selector));
        let rivals = self.rivals(stored, selector, &pods);
        if rivals.len() > 1 {
            let message =
                format!("pods by selector {text} are controlled by more than one HPA (e.g. [{}])", rivals.join(" "));
            look.warn("AmbiguousSelector", &message);
            look.set(ACTIVE, false, "AmbiguousSelector", &message);
            return Err(message);
        }

        let source = Source {
            client: &self.client,
            aggregator: &*self.aggregator,
            namespace: stored.namespace(),
            selector: text,
        };
        let running = scale["status"]["replicas"].as_i64().unwrap_or_default();
        let measure = Measure::new(stored, &pods, [current, running], &self.options, look.now);
        let metrics: Vec<Metric<'_>> = stored.value["spec"]["metrics"].items().iter().map(Metric::new).collect();
        let (mut best, mut failures, mut statuses) = (None::<(i64, String)>, Vec::new(), Vec::new());
        for metric in &metrics {
            match source.read(metric, &pods).await.and_then(|reading| measure.size_for(metric, &reading)) {
                Ok((size, current)) => {
                    statuses.push(metric.status(current));
                    best = best.filter(|(largest, _)| *largest >= size).or_else(|| Some((size, metric.description())));
                }
                Err(why) => {
                    let why = metric.failure(why);
                    statuses.push(coracle_schema::json!({"type": ""}));
                    look.warn(metric.failure_reason(), &why);
                    failures.push((metric.failure_reason(), why));
                }
            }
        }
        look.next["status"]["currentMetrics"] = statuses.into();
        // The metric that cannot be read may be the one that needs the pods.
        match (best.filter(|(size, _)| failures.is_empty() || *size >= current), failures.first()) {
            (Some(best), _) => Ok(best),
            (None, Some((reason, why))) => {
                look.set(ACTIVE, false, reason, &format!("the HPA was unable to compute the replica count: {why}"));
                Err(format!(
                    "invalid metrics ({} invalid out of {}), first error is: {why}",
                    failures.len(),
                    metrics.len()
                ))
            }
            (None, None) => Err("there are no metrics".to_owned()),
        }
    }

    /// The autoscalers that have any of these pods, this one included.
    fn rivals(&self, own: &Document, selector: LabelSelector, pods: &[Arc<coracle_cluster::Pod>]) -> Vec<String> {
        let (mut selectors, prefix) = (self.selectors.lock(), own.neighbour(""));
        selectors.insert(own.key.clone(), selector);
        let neighbours = selectors.range(Text::from(prefix.as_str())..).take_while(|(key, _)| key.starts_with(&prefix));
        neighbours
            .filter(|(_, it)| pods.iter().any(|pod| pod.labels.satisfy(it)))
            .map(|(key, _)| key.to_string())
            .collect()
    }
}
