//! Priority: a pod's priority comes from its PriorityClass, and at most one class is the default.

use async_trait::async_trait;
use coracle_registry::{ApiError, Object, Request, Source, meta};
use coracle_schema::Value;

use crate::access::admission::Plugin;

const CLASSES: Source = ("scheduling.k8s.io/v1", "priorityclasses");

pub(crate) struct Priority;

#[async_trait]
impl Plugin for Priority {
    fn handles(&self, request: &Request<'_>) -> bool {
        request.writes() && matches!(request.target(), ("pods" | "priorityclasses.scheduling.k8s.io", ""))
    }

    async fn mutate(&self, request: &Request<'_>, pod: &mut Value) -> Result<(), ApiError> {
        if request.target().0 != "pods" {
            return Ok(());
        }
        if let Some(old) = request.old {
            // A client that replaces the pod need not repeat what it never sent.
            for field in ["spec.priority", "spec.preemptionPolicy"] {
                if !request.read(pod).get(field).exists() {
                    request.editor(pod).copy(field, &request.read(old));
                }
            }
            return Ok(());
        }
        let class = match pod["spec"]["priorityClassName"].as_str().unwrap_or_default() {
            "" => default_class(request)
                .await?
                .unwrap_or_else(|| Value::from_iter([("preemptionPolicy", "PreemptLowerPriority")])),
            name => match request.find(CLASSES, name).await? {
                Some(class) => class,
                None => return Err(request.forbid(pod, format_args!("no PriorityClass with name {name} was found"))),
            },
        };
        let (value, policy) = (class["value"].as_i64().unwrap_or(0), class["preemptionPolicy"].as_str().unwrap_or(""));
        let refusal = |what: &str, given: &str, computed: &str| {
            let why = format!(
                "the {what} ({given}) must not be provided in pod spec; priority admission controller computed \
                 {computed} from the given PriorityClass name"
            );
            Err(request.forbid(pod, why))
        };
        if let Some(given) = pod["spec"]["priority"].as_i64().filter(|given| *given != value) {
            return refusal("integer value of priority", &given.to_string(), &value.to_string());
        }
        if let Some(given) = pod["spec"]["preemptionPolicy"].as_str().filter(|given| *given != policy) {
            return refusal("string value of PreemptionPolicy", given, policy);
        }
        let mut pod = request.editor(pod);
        if let Some(name) = class["metadata"]["name"].as_str() {
            pod.set("spec.priorityClassName", name);
        }
        pod.set("spec.priority", value);
        pod.set("spec.preemptionPolicy", policy);
        Ok(())
    }

    async fn validate(&self, request: &Request<'_>, class: &Value) -> Result<(), ApiError> {
        if class["globalDefault"] != true {
            return Ok(());
        }
        let Some(other) = default_class(request).await? else { return Ok(()) };
        let name = meta(&other, "name");
        if request.old.is_some() && name == request.name {
            return Ok(());
        }
        let why = format!("PriorityClass {name} is already marked as default. Only one default can exist");
        Err(request.forbid(class, why))
    }
}

/// Racing writes can leave several defaults. The lowest counts.
async fn default_class(request: &Request<'_>) -> Result<Option<Value>, ApiError> {
    let endpoint = request.source(CLASSES)?;
    // The system's classes, which every cluster has, cannot be defaults and need no parsing.
    let entries = request.entries(&endpoint).await?.into_iter().filter(|entry| !entry.key().starts_with("system-"));
    let classes: Vec<Value> = entries.map(|entry| endpoint.value(&Object::Stored(entry))).collect::<Result<_, _>>()?;
    let defaults = classes.into_iter().filter(|class| class["globalDefault"] == true);
    Ok(defaults.min_by_key(|class| class["value"].as_i64().unwrap_or(0)))
}
