//! The size that one metric asks for.

use std::ops::RangeInclusive;
use std::sync::Arc;

use coracle_cluster::{Document, Phase, Pod};
use coracle_runtime::clock::Now;
use coracle_schema::{Text, Value, json};
use foldhash::HashMap;
use jiff::Timestamp;

use super::metrics::{Metric, Reading, Sample, thousandths};
use coracle_controllers::ControllerOptions;

pub(super) struct Measure<'a> {
    pods: &'a [Arc<Pod>],
    /// The target's `spec.replicas` and `status.replicas`.
    current: i64,
    running: i64,
    /// The ratios of a metric to its target that call for no change.
    tolerated: RangeInclusive<f64>,
    options: &'a ControllerOptions,
    now: Timestamp,
}

/// What some pods use, and what they would at the target.
#[derive(Default, Clone, Copy)]
struct Load {
    used: f64,
    meant: f64,
    pods: i64,
}

impl Load {
    fn add(&mut self, used: f64, meant: f64) {
        *self = Load { used: self.used + used, meant: self.meant + meant, pods: self.pods + 1 };
    }
}

fn amount(thousandths: i64) -> String {
    format!("{thousandths}m")
}

fn whole_pods(size: f64) -> i64 {
    (size.ceil() as i32).into()
}

impl<'a> Measure<'a> {
    pub(super) fn new(
        autoscaler: &Document,
        pods: &'a [Arc<Pod>],
        [current, running]: [i64; 2],
        options: &'a ControllerOptions,
        now: Now,
    ) -> Self {
        let [down, up] = ["scaleDown", "scaleUp"].map(|way| {
            let own = autoscaler.get("spec.behavior").get(way).get("tolerance").quantity();
            own.map_or(options.autoscaler_tolerance, |tolerance| tolerance.approximate())
        });
        Measure { pods, current, running, tolerated: 1.0 - down..=1.0 + up, options, now: now.wall }
    }

    /// Also gives the metric's present value, as the status has it.
    pub(super) fn size_for(&self, metric: &Metric<'_>, reading: &Reading) -> Result<(i64, Value), String> {
        let target =
            |field: &str| thousandths(&metric.source["target"][field]).filter(|target| *target > 0).map(|it| it as f64);
        let unless_tolerated =
            |ratio: f64, size: f64| if self.tolerated.contains(&ratio) { self.current } else { whole_pods(size) };
        match (reading, target("averageValue"), target("value")) {
            (Reading::PerPod { samples, requests }, average, _) => {
                self.size_by_pods(metric, samples, requests.as_ref(), average)
            }
            (Reading::Total(total), Some(each), _) => {
                let (size, pods) = (*total as f64 / each, self.running.max(1) as f64);
                let size = if self.running == 0 { whole_pods(size) } else { unless_tolerated(size / pods, size) };
                Ok((size, json!({"averageValue": amount((*total as f64 / pods).ceil() as i64)})))
            }
            (Reading::Total(total), None, Some(whole)) => {
                let (ratio, ready) =
                    (*total as f64 / whole, self.pods.iter().filter(|pod| pod.phase == Phase::Running && pod.is_ready));
                if self.current > 0 && self.pods.is_empty() {
                    return Err("no pods returned by selector while calculating replica count".to_owned());
                }
                let size = if self.current == 0 {
                    whole_pods(ratio)
                } else {
                    unless_tolerated(ratio, ratio * ready.count() as f64)
                };
                Ok((size, json!({"value": amount(*total)})))
            }
            _ => Err("neither a value target nor an average value target was set".to_owned()),
        }
    }

    /// A pod that is starting uses more CPU than it will.
    fn is_warming_up(&self, pod: &Pod, sample: &Sample) -> bool {
        let Some((started, changed)) = pod.started.zip(pod.readiness_changed) else { return true };
        let is_within = |period, time: Timestamp| started.checked_add(period).is_ok_and(|end| time < end);
        match is_within(self.options.autoscaler_cpu_initialization_period, self.now) {
            true => !pod.is_ready || sample.since < changed,
            false => !pod.is_ready && is_within(self.options.autoscaler_initial_readiness_delay, changed),
        }
    }

    fn size_by_pods(
        &self,
        metric: &Metric<'_>,
        samples: &HashMap<Text, Sample>,
        requests: Option<&HashMap<Text, i64>>,
        average: Option<f64>,
    ) -> Result<(i64, Value), String> {
        let percent = metric.utilization().unwrap_or(100) as f64;
        // What the pod asks for, or with a target that is an amount, that amount.
        let base = |pod: &Pod| {
            requests.map_or(average.unwrap_or_default(), |it| it.get(pod.name()).copied().unwrap_or_default() as f64)
        };
        let (mut load, mut unready, mut missing) = (Load::default(), Vec::new(), Vec::new());
        for pod in self.pods.iter().filter(|pod| !pod.is_deleted() && pod.phase != Phase::Failed) {
            match samples.get(pod.name()) {
                _ if pod.phase == Phase::Pending => unready.push(base(pod)),
                None => missing.push(base(pod)),
                Some(sample) if metric.kind != "Pods" && metric.name() == "cpu" && self.is_warming_up(pod, sample) => {
                    unready.push(base(pod))
                }
                Some(sample) => load.add(sample.amount as f64, base(pod)),
            }
        }
        if load.pods == 0 || load.meant <= 0.0 {
            return Err("did not receive metrics for targeted pods (pods might be unready)".to_owned());
        }
        // Utilization is taken in whole percent, as it is shown.
        let utilization = |load: Load| {
            if requests.is_some() { (load.used * 100.0 / load.meant).floor() } else { load.used * 100.0 / load.meant }
        };
        let mut shown = json!({"averageValue": amount(load.used as i64 / load.pods)});
        shown["averageUtilization"] = requests.map(|_| utilization(load) as i32).into();

        // Pods without figures are assumed to be whatever speaks against the change.
        let first = utilization(load) / percent;
        if first < 1.0 {
            missing.iter().for_each(|base| load.add(base * percent.max(100.0) / 100.0, *base));
        } else if first > 1.0 {
            missing.iter().chain(&unready).for_each(|base| load.add(0.0, *base));
        }
        let ratio = utilization(load) / percent;
        let size = whole_pods(ratio * load.pods as f64);
        let is_doubtful = (ratio < 1.0) != (first < 1.0)
            || (ratio < 1.0 && size > self.current)
            || (ratio > 1.0 && size < self.current);
        Ok((if self.tolerated.contains(&ratio) || is_doubtful { self.current } else { size }, shown))
    }
}
