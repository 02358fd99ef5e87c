//! PodTolerationRestriction: a namespace's pods get its tolerations, and may have none beyond its whitelist.

use async_trait::async_trait;
use coracle_kinds::rules::tolerations;
use coracle_kinds::{FieldErrors, qos_class};
use coracle_registry::{ApiError, Operation, Request};
use coracle_schema::{Cursor, Type, Value, json, normalize, unknown_fields};

use super::pod_spec::namespace_annotations;
use super::tolerations::{implies, without_redundant};
use crate::access::admission::Plugin;
use crate::base::StartError;
use crate::base::config_file::{ConfigFile, Spanned};

const DEFAULTS: &str = "scheduler.alpha.kubernetes.io/defaultTolerations";
const WHITELIST: &str = "scheduler.alpha.kubernetes.io/tolerationsWhitelist";

/// Each list is for the namespaces that lack its annotation.
#[derive(Default)]
pub(crate) struct PodTolerationRestriction {
    defaults: Vec<Value>,
    whitelist: Vec<Value>,
}

fn list_type() -> &'static Type {
    let field = Type::named("api.core.v1.PodSpec").and_then(|spec| spec.field("tolerations"));
    &field.expect("the type table has it").ty
}

fn from_file(file: &ConfigFile, name: &str, given: Option<Spanned<Value>>) -> Result<Vec<Value>, StartError> {
    let Some(given) = given else { return Ok(Vec::new()) };
    let (mut list, mut errors) = (given.value.clone(), FieldErrors::default());
    if let Some(unknown) = unknown_fields(&list, list_type()).first() {
        return Err(file.problem_at(&given, format_args!("unknown field {name}{unknown}")));
    }
    normalize(&mut list, list_type()).map_err(|error| file.problem_at(&given, error))?;
    tolerations::validate(&Cursor::new(&list, list_type()).at(name), &mut errors);
    if errors.is_empty() { Ok(list.items().to_vec()) } else { Err(file.problem_at(&given, errors)) }
}

/// `None` if the namespace lacks the annotation.
async fn of_namespace(request: &Request<'_>, pod: &Value, key: &str) -> Result<Option<Vec<Value>>, ApiError> {
    let list = match namespace_annotations(request).await?[key].as_str() {
        None => return Ok(None),
        Some("") => Ok(Value::Null),
        Some(text) => tolerations::from_annotation(text, list_type()),
    };
    let list = list.map_err(|why| request.forbid(pod, format_args!("its namespace's {key}: {why}")))?;
    Ok(Some(list.items().to_vec()))
}

fn is_best_effort(request: &Request<'_>, pod: &Value) -> bool {
    let (pod, release) = (request.read(pod), request.endpoint.registry().release());
    let stated = pod.get("status.qosClass").opt_str().filter(|class| !class.is_empty());
    stated.unwrap_or_else(|| qos_class(&pod.get("spec"), release)) == "BestEffort"
}

impl PodTolerationRestriction {
    pub(super) fn read(
        file: &ConfigFile,
        defaults: Option<Spanned<Value>>,
        whitelist: Option<Spanned<Value>>,
    ) -> Result<Self, StartError> {
        Ok(Self {
            defaults: from_file(file, "default", defaults)?,
            whitelist: from_file(file, "whitelist", whitelist)?,
        })
    }
}

#[async_trait]
impl Plugin for PodTolerationRestriction {
    fn handles(&self, request: &Request<'_>) -> bool {
        request.writes() && request.target() == ("pods", "")
    }

    async fn mutate(&self, request: &Request<'_>, pod: &mut Value) -> Result<(), ApiError> {
        let mut added = match request.operation {
            Operation::Create => of_namespace(request, pod, DEFAULTS).await?.unwrap_or_else(|| self.defaults.clone()),
            _ => Vec::new(),
        };
        if !is_best_effort(request, pod) {
            added.push(
                json!({"key": "node.kubernetes.io/memory-pressure", "operator": "Exists", "effect": "NoSchedule"}),
            );
        }
        if !added.is_empty() {
            let merged = without_redundant(&Vec::from_iter(pod["spec"]["tolerations"].items().iter().chain(&added)));
            request.editor(pod).set("spec.tolerations", merged);
        }
        self.validate(request, pod).await
    }

    async fn validate(&self, request: &Request<'_>, pod: &Value) -> Result<(), ApiError> {
        let own = pod["spec"]["tolerations"].items();
        if own.is_empty() {
            return Ok(());
        }
        let annotated = of_namespace(request, pod, WHITELIST).await?;
        let (scope, allowed) = annotated.as_ref().map_or(("cluster", &self.whitelist), |list| ("namespace", list));
        if allowed.is_empty() || own.iter().all(|own| allowed.iter().any(|allowed| implies(allowed, own))) {
            return Ok(());
        }
        let what = "pod tolerations (possibly merged with namespace default tolerations)";
        Err(request.forbid(pod, format_args!("{what} conflict with its {scope} whitelist")))
    }
}
