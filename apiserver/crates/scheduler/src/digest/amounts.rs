//! Amounts of resources, and what a pod asks for in all.

use coracle_runtime::conditions;
use coracle_schema::{Cursor, Text, Value};

use super::{entries, units};

/// Positions in [`Amounts::common`].
pub const CPU: usize = 0;
pub const MEMORY: usize = 1;
const COMMON: [&str; 3] = ["cpu", "memory", "ephemeral-storage"];
/// What a container that states no CPU or memory counts as when nodes are scored.
const NOMINAL: [i128; 2] = [100, 200 << 20];

/// CPU is in thousandths. The numbers are wide enough for any sum of quantities.
#[derive(Debug, Clone, Default, PartialEq, Eq, Hash)]
pub struct Amounts {
    pub common: [i128; 3],
    pub others: Vec<(Text, i128)>,
}

impl Amounts {
    pub fn read(list: &Value) -> Self {
        let mut amounts = Amounts::default();
        amounts.overwrite(list);
        amounts
    }

    fn overwrite(&mut self, list: &Value) {
        for (name, quantity) in entries(list) {
            *self.slot(name) = match name.as_str() {
                "cpu" => Cursor::untyped(quantity).quantity().map_or(0, |cpu| cpu.milli_value().into()),
                _ => units(quantity),
            };
        }
    }

    fn slot(&mut self, name: &Text) -> &mut i128 {
        if let Some(position) = COMMON.iter().position(|common| name == common) {
            return &mut self.common[position];
        }
        let position = self.others.iter().position(|(other, _)| other == name).unwrap_or_else(|| {
            self.others.push((name.clone(), 0));
            self.others.len() - 1
        });
        &mut self.others[position].1
    }

    pub fn other(&self, name: &str) -> i128 {
        self.others.iter().find(|(other, _)| other == name).map_or(0, |(_, amount)| *amount)
    }

    fn combine(&mut self, other: &Amounts, rule: fn(i128, i128) -> i128) {
        self.common.iter_mut().zip(other.common).for_each(|(own, other)| *own = rule(*own, other));
        for (name, amount) in &other.others {
            let own = self.slot(name);
            *own = rule(*own, *amount);
        }
        self.others.retain(|(_, amount)| *amount != 0);
    }

    pub fn add(&mut self, other: &Amounts) {
        self.combine(other, |own, other| own + other);
    }

    pub fn subtract(&mut self, other: &Amounts) {
        self.combine(other, |own, other| own - other);
    }

    fn raise(&mut self, other: &Amounts) {
        self.combine(other, i128::max);
    }

    /// What a pod holds of its node, and the CPU and memory that it counts as in scores.
    pub fn of_pod(pod: &Value) -> (Amounts, [i128; 2]) {
        let held = total(pod, [0, 0], true);
        let has_own = entries(&pod["spec"]["resources"]["requests"]).next().is_some();
        let nominal = [CPU, MEMORY].map(|it| if has_own && held.common[it] > 0 { 0 } else { NOMINAL[it] });
        let scored = total(pod, nominal, true).common;
        (held, [scored[CPU], scored[MEMORY]])
    }

    /// What a pod counts as while its own node is being chosen. kube-scheduler leaves pod-level requests out of that.
    pub fn of_newcomer(pod: &Value) -> [i128; 2] {
        let scored = total(pod, NOMINAL, false).common;
        [scored[CPU], scored[MEMORY]]
    }
}

/// While a resize is under way, a pod holds the most of what it asks for, was granted and has.
fn total(pod: &Value, unstated: [i128; 2], with_pod_level: bool) -> Amounts {
    let (spec, status) = (&pod["spec"], &pod["status"]);
    let is_refused = conditions::find(pod, "PodResizePending")["reason"] == "Infeasible";
    let reported = |container: &Value| {
        let mut statuses = ["containerStatuses", "initContainerStatuses"].iter().flat_map(|it| status[it].items());
        statuses.find(|status| status["name"] == container["name"]).unwrap_or_default()
    };
    let mut total = Amounts::default();
    let last = if status["containerStatuses"].is_null() && !is_refused { 0 } else { 2 };
    for stage in usize::from(is_refused)..=last {
        total.raise(&peak(spec, |container| {
            let known = stages(container, reported(container));
            let mut amounts = Amounts { common: [unstated[CPU], unstated[MEMORY], 0], others: Vec::new() };
            amounts.overwrite(known[..=stage].iter().rfind(|list| !list.is_null()).copied().unwrap_or_default());
            amounts
        }));
    }
    let own = stages(spec, status);
    let mut own_total = Amounts::default();
    let skipped = usize::from(is_refused && !own[2].is_null());
    own.iter().skip(skipped).for_each(|list| own_total.raise(&Amounts::read(list)));
    entries(own[0]).filter(|_| with_pod_level).for_each(|(name, _)| *total.slot(name) = *own_total.slot(name));
    total.add(&Amounts::read(&spec["overhead"]));
    total
}

/// The requests of a pod or a container: as asked for, as granted by the kubelet, and as in force.
fn stages<'a>(spec: &'a Value, status: &'a Value) -> [&'a Value; 3] {
    [&spec["resources"]["requests"], &status["allocatedResources"], &status["resources"]["requests"]]
}

/// The most that the containers need at once. An init container runs beside the sidecars before it.
fn peak(spec: &Value, requests: impl Fn(&Value) -> Amounts) -> Amounts {
    let (mut running, mut peak) = (Amounts::default(), Amounts::default());
    for container in spec["initContainers"].items() {
        let mut now = requests(container);
        now.add(&running);
        peak.raise(&now);
        if container["restartPolicy"] == "Always" {
            running = now;
        }
    }
    spec["containers"].items().iter().for_each(|container| running.add(&requests(container)));
    peak.raise(&running);
    peak
}

#[cfg(test)]
mod tests {
    use coracle_schema::json;

    use super::*;

    #[test]
    fn a_pod_holds_its_peak() {
        let cpu = |amount: &str| json!({"name": "a", "resources": {"requests": {"cpu": amount}}});
        let mut sidecar = cpu("1");
        sidecar["restartPolicy"] = "Always".into();
        let has_three = json!([{"name": "a", "resources": {"requests": {"cpu": "3"}}}]);
        let refused = json!([{"type": "PodResizePending", "reason": "Infeasible"}]);
        let cases = [
            (json!({"containers": [cpu("1"), cpu("500m")]}), json!({}), 1500),
            (
                json!({"containers": [cpu("1")], "initContainers": [cpu("2")], "overhead": {"cpu": "1"}}),
                json!({}),
                3000,
            ),
            (json!({"containers": [cpu("1")], "initContainers": [sidecar, cpu("2")]}), json!({}), 3000),
            (json!({"containers": [cpu("1")], "initContainers": [cpu("2"), sidecar]}), json!({}), 2000),
            (json!({"containers": [cpu("1")], "resources": {"requests": {"cpu": "4"}}}), json!({}), 4000),
            (json!({"containers": [cpu("1")]}), json!({"containerStatuses": has_three}), 3000),
            (json!({"containers": [cpu("9")]}), json!({"containerStatuses": has_three}), 9000),
        ];
        for (spec, status, expected) in cases {
            assert_eq!(Amounts::of_pod(&json!({"spec": spec, "status": status})).0.common[CPU], expected, "{spec:?}");
        }
        let mut status = json!({"containerStatuses": has_three, "conditions": refused});
        status["containerStatuses"][0]["allocatedResources"] = json!({"cpu": "3"});
        let pod = json!({"spec": {"containers": [cpu("9")]}, "status": status});
        assert_eq!(Amounts::of_pod(&pod).1, [3000, NOMINAL[MEMORY]]);
    }
}
