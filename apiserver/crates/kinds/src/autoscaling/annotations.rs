//! The annotations in which a v1 autoscaler carries its v2 fields, so that an old client's update loses nothing.
//!
//! Each holds JSON in a layout of its own. One table per layout drives both directions, and gives the order of
//! members, which shows because the JSON is compared as text.

use coracle_schema::{Cursor, Editor, Type, Value, json, normalize};

use super::metrics::SOURCES;

const ANNOTATIONS: &str = "metadata.annotations";

pub(super) struct Annotation {
    key: &'static str,
    /// The v2 field that it stands for.
    pub path: &'static str,
    form: Form,
}

#[derive(Clone, Copy)]
enum Form {
    /// A value that is left out when unset.
    Optional,
    /// A value that is written as this JSON when unset.
    Always(&'static str),
    Selector,
    Struct(&'static [Member]),
    /// A struct that is left out when unset.
    OptionalStruct(&'static [Member]),
    List(&'static [Member]),
}

/// The name in the annotation, the path in v2, and the form.
struct Member(&'static str, &'static str, Form);

const TEXT: Form = Form::Always(r#""""#);
const AMOUNT: Form = Form::Always(r#""0""#);
const NULLABLE: Form = Form::Always("null");
const TYPE: Member = Member("type", "type", TEXT);
const NAME: Member = Member("name", "name", TEXT);
const CONTAINER: Member = Member("container", "container", TEXT);
const METRIC_NAME: Member = Member("metricName", "metric.name", TEXT);
const SELECTOR: Member = Member("selector", "metric.selector", Form::Selector);
const METRIC_SELECTOR: Member = Member("metricSelector", "metric.selector", Form::Selector);
const DESCRIBED: Member = Member(
    "target",
    "describedObject",
    Form::Struct(&[Member("kind", "kind", TEXT), NAME, Member("apiVersion", "apiVersion", Form::Optional)]),
);
const SELECTOR_MEMBERS: &[Member] = &[
    Member("matchLabels", "matchLabels", Form::Optional),
    Member(
        "matchExpressions",
        "matchExpressions",
        Form::List(&[
            Member("key", "key", TEXT),
            Member("operator", "operator", TEXT),
            Member("values", "values", Form::Optional),
        ]),
    ),
];

const fn source(name: &'static str, members: &'static [Member]) -> Member {
    Member(name, name, Form::OptionalStruct(members))
}

const TARGET_UTILIZATION: Member = Member("targetAverageUtilization", "target.averageUtilization", Form::Optional);
const TARGET_AVERAGE: Member = Member("targetAverageValue", "target.averageValue", Form::Optional);
#[rustfmt::skip]
pub(super) const METRICS: Annotation = Annotation {
    key: "autoscaling.alpha.kubernetes.io/metrics",
    path: "spec.metrics",
    form: Form::List(&[
        TYPE,
        source("object", &[
            DESCRIBED, METRIC_NAME, Member("targetValue", "target.value", AMOUNT), SELECTOR,
            Member("averageValue", "target.averageValue", Form::Optional),
        ]),
        source("pods", &[METRIC_NAME, Member("targetAverageValue", "target.averageValue", AMOUNT), SELECTOR]),
        source("resource", &[NAME, TARGET_UTILIZATION, TARGET_AVERAGE]),
        source("containerResource", &[NAME, TARGET_UTILIZATION, TARGET_AVERAGE, CONTAINER]),
        source("external", &[
            METRIC_NAME, METRIC_SELECTOR, Member("targetValue", "target.value", Form::Optional), TARGET_AVERAGE,
        ]),
    ]),
};

const CURRENT_UTILIZATION: Member = Member("currentAverageUtilization", "current.averageUtilization", Form::Optional);
const CURRENT_AVERAGE: Member = Member("currentAverageValue", "current.averageValue", AMOUNT);
const CURRENT_VALUE: Member = Member("currentValue", "current.value", AMOUNT);
#[rustfmt::skip]
pub(super) const CURRENT_METRICS: Annotation = Annotation {
    key: "autoscaling.alpha.kubernetes.io/current-metrics",
    path: "status.currentMetrics",
    form: Form::List(&[
        TYPE,
        source("object", &[
            DESCRIBED, METRIC_NAME, CURRENT_VALUE, SELECTOR,
            Member("averageValue", "current.averageValue", Form::Optional),
        ]),
        source("pods", &[METRIC_NAME, CURRENT_AVERAGE, SELECTOR]),
        source("resource", &[NAME, CURRENT_UTILIZATION, CURRENT_AVERAGE]),
        source("containerResource", &[NAME, CURRENT_UTILIZATION, CURRENT_AVERAGE, CONTAINER]),
        source("external", &[
            METRIC_NAME, METRIC_SELECTOR, CURRENT_VALUE,
            Member("currentAverageValue", "current.averageValue", Form::Optional),
        ]),
    ]),
};

pub(super) const CONDITIONS: Annotation = Annotation {
    key: "autoscaling.alpha.kubernetes.io/conditions",
    path: "status.conditions",
    form: Form::List(&[
        TYPE,
        Member("status", "status", TEXT),
        Member("lastTransitionTime", "lastTransitionTime", NULLABLE),
        Member("reason", "reason", Form::Optional),
        Member("message", "message", Form::Optional),
        Member("observedGeneration", "observedGeneration", Form::Optional),
    ]),
};

const POLICY: &[Member] = &[
    Member("Type", "type", TEXT),
    Member("Value", "value", Form::Always("0")),
    Member("PeriodSeconds", "periodSeconds", Form::Always("0")),
];
const RULES: Form = Form::OptionalStruct(&[
    Member("StabilizationWindowSeconds", "stabilizationWindowSeconds", NULLABLE),
    Member("SelectPolicy", "selectPolicy", NULLABLE),
    Member("Policies", "policies", Form::List(POLICY)),
    Member("Tolerance", "tolerance", NULLABLE),
]);
pub(super) const BEHAVIOR: Annotation = Annotation {
    key: "autoscaling.alpha.kubernetes.io/behavior",
    path: "spec.behavior",
    form: Form::OptionalStruct(&[Member("ScaleUp", "scaleUp", RULES), Member("ScaleDown", "scaleDown", RULES)]),
};

pub(super) fn remove_all(object: &mut Editor<'_>) {
    let tolerances = ["up", "down"].map(|way| format!("autoscaling.alpha.kubernetes.io/scale-{way}-tolerance"));
    let keys = [METRICS, CURRENT_METRICS, CONDITIONS, BEHAVIOR].map(|annotation| annotation.key);
    for key in keys.into_iter().chain(tolerances.iter().map(String::as_str)) {
        object.remove_key(ANNOTATIONS, key);
    }
}

impl Annotation {
    /// Moves the field into the annotation.
    pub(super) fn pack(&self, object: &mut Editor<'_>) {
        if let Some(text) = object.remove(self.path).and_then(|value| self.form.write(&Cursor::untyped(&value))) {
            // Go escapes these characters, which can only be inside strings.
            let text = text.replace('<', r"\u003c").replace('>', r"\u003e").replace('&', r"\u0026");
            object.insert(ANNOTATIONS, self.key, text);
        }
    }

    /// Moves the annotation into the field. Like the reference, it drops one that is not JSON of the right form.
    pub(super) fn unpack(&self, object: &mut Editor<'_>) {
        let text = object.remove_key(ANNOTATIONS, self.key);
        if let Some(value) = text.and_then(|text| self.parse(text.as_str()?)) {
            object.set(self.path, value);
        }
    }

    fn parse(&self, text: &str) -> Option<Value> {
        let mut value = self.form.read(&serde_json::from_str(text).ok()?)?;
        if self.path == METRICS.path {
            value.as_array_mut().into_iter().flatten().for_each(infer_target_types);
        }
        let autoscaler = Type::kind("autoscaling/v2", "HorizontalPodAutoscaler")?;
        normalize(&mut value, Cursor::new(&Value::Null, autoscaler).get(self.path).ty()).ok()?;
        (!value.is_null() && value != json!({})).then_some(value)
    }
}

/// The annotation has no member for a target's type.
fn infer_target_types(metric: &mut Value) {
    for (_, member) in SOURCES {
        let Some(source) = metric.get_mut(member).filter(|source| source.is_object()) else { continue };
        let has = |field: &str| !source["target"][field].is_null();
        source["target"]["type"] = match member {
            "object" if !has("averageValue") => "Value",
            "external" if has("value") => "Value",
            _ if has("averageUtilization") => "Utilization",
            _ => "AverageValue",
        }
        .into();
    }
}

impl Form {
    /// The JSON for a v2 value, or `None` to leave the member out.
    fn write(self, value: &Cursor<'_>) -> Option<String> {
        match self {
            Form::Optional | Form::List(_) if value.is_empty() => None,
            Form::Selector | Form::OptionalStruct(_) if !value.exists() => None,
            Form::Always(unset) if !value.exists() => Some(unset.to_owned()),
            Form::Optional | Form::Always(_) => Some(value.value().to_string()),
            Form::Selector => Form::Struct(SELECTOR_MEMBERS).write(value),
            Form::Struct(members) | Form::OptionalStruct(members) => {
                let written = members
                    .iter()
                    .filter_map(|Member(name, path, form)| Some(format!("{name:?}:{}", form.write(&value.get(path))?)));
                Some(format!("{{{}}}", written.collect::<Vec<_>>().join(",")))
            }
            Form::List(members) => {
                let items: Vec<String> = value.items().filter_map(|item| Form::Struct(members).write(&item)).collect();
                Some(format!("[{}]", items.join(",")))
            }
        }
    }

    /// The v2 value for some JSON, or `None` if that has the wrong shape. Names match in any case, as they do in Go.
    fn read(self, value: &Value) -> Option<Value> {
        match (self, value) {
            (Form::Always(unset), Value::Null) => serde_json::from_str(unset).ok(),
            (_, Value::Null) | (Form::Optional | Form::Always(_) | Form::Selector, _) => Some(value.clone()),
            (Form::Struct(members) | Form::OptionalStruct(members), Value::Object(given)) => {
                let mut read = json!({});
                for Member(name, path, form) in members {
                    let found = given.iter().find(|(key, _)| key.eq_ignore_ascii_case(name));
                    let member = form.read(found.map_or(&Value::Null, |(_, member)| member))?;
                    Editor::new(&mut read, &Type::Any).set(path, member);
                }
                Some(read)
            }
            (Form::List(members), Value::Array(items)) => {
                items.iter().map(|item| Form::Struct(members).read(item)).collect()
            }
            _ => None,
        }
    }
}
