//! Applies one object as a client would: through admission, and into the audit log.

use std::sync::Arc;

use coracle_kinds::rules::names::path_segment_name;
use coracle_kinds::{User, Verb};
use coracle_registry::{ApiError, Audit, Call, Change, Endpoint, FieldValidation, MASTERS, Reason, Registry};
use coracle_schema::{Type, Value, json, normalize};

use super::objects::{Fault, Manifest};

const USER: &str = "system:coracle:manifests";
const FIELD_MANAGER: &str = "coracle-manifests";

pub(super) struct Writer {
    pub(super) registry: Arc<Registry>,
    pub(super) audit: Option<Arc<dyn Audit>>,
}

impl Writer {
    pub(super) async fn apply(&self, manifest: &Manifest) -> Result<(), Fault> {
        let (api_version, kind) = (manifest.api_version(), manifest.kind());
        let Some(endpoint) = self.registry.endpoint_in(api_version, Some(kind)) else {
            let problem = format!("{api_version} has no such kind here; check both, or add the kind's definition");
            return Err(manifest.fault("kind", &problem));
        };
        let resource = endpoint.resource();
        if !resource.verbs.contains(&Verb::Patch) {
            return Err(manifest.fault("kind", "objects of this kind cannot be applied"));
        }
        let namespace = if resource.namespaced { manifest.namespace() } else { "" };
        for (field, name) in [("metadata.name", manifest.name()), ("metadata.namespace", namespace)] {
            if let Some(problem) = path_segment_name(name, false).first() {
                return Err(manifest.fault(field, &format!("{field} {problem}")));
            }
        }
        let call = Call {
            user: User::new(USER, [MASTERS, "system:authenticated"]),
            is_patch: true,
            field_manager: FIELD_MANAGER.to_owned(),
            names_manager: true,
            field_validation: FieldValidation::Strict,
            names_validation: true,
            ..Call::system(namespace, manifest.name())
        };
        let warnings = call.warnings.clone();
        self.write(&endpoint, call, manifest).await.map_err(|error| explain(manifest, &resource.ty, &error))?;
        for warning in resource.deprecation.iter().chain(&*warnings.lock()) {
            tracing::warn!(kind, namespace, name = manifest.name(), warning, "a manifest was applied with a warning");
        }
        Ok(())
    }

    async fn write(&self, endpoint: &Endpoint, mut call: Call, manifest: &Manifest) -> Result<(), ApiError> {
        // Nobody is there to settle a conflict, and the file is what the operator wants.
        let change = Change::Apply { config: manifest.value.clone(), force: true, repeated: Vec::new() };
        let Some(trail) = self.audit.as_deref().and_then(|audit| endpoint.audit_trail(audit, "patch", &mut call))
        else {
            return endpoint.update(&call, &change).await.map(drop);
        };
        trail.begin().await?;
        let outcome = endpoint.update(&call, &change).await;
        let answer = outcome.as_ref().map(|it| (if it.created { 201 } else { 200 }, endpoint.value(&it.object).ok()));
        trail.end(Some(manifest.value.clone()), answer).await;
        outcome.map(drop)
    }
}

fn explain(manifest: &Manifest, ty: &Type, error: &ApiError) -> Fault {
    let status = error.to_status();
    // A field that does not fit the schema is named only in the message.
    let quoted = error.message.find(" .").map(|at| &error.message[at + 1..]);
    let field = match status["details"]["causes"][0]["field"].as_str().or(quoted) {
        Some(named) => named.to_owned(),
        None if error.reason == Reason::BadRequest => unreadable_part(&manifest.value, &|it| it, ty),
        None => String::new(),
    };
    let message = match manifest.kind() {
        // The rest would put the value into the log.
        "Secret" => error.message.split(", got ").next().unwrap_or_default(),
        _ => &error.message,
    };
    manifest.fault(&field, message)
}

/// The path to a bad quantity, bad base64 or the like, which the error does not give. Each part of `value` is tried
/// alone, in the object that `surround` builds around it.
fn unreadable_part(value: &Value, surround: &dyn Fn(Value) -> Value, ty: &Type) -> String {
    let members = value.as_object().into_iter().flatten().map(|(key, part)| (format!(".{key}"), Some(key), part));
    let items = value.items().iter().enumerate().map(|(index, part)| (format!("[{index}]"), None, part));
    for (step, key, part) in members.chain(items) {
        let alone = |part: Value| surround(key.map_or_else(|| json!([part]), |key| json!({key.as_str(): part})));
        if normalize(&mut alone(part.clone()), ty).is_err() {
            return step + &unreadable_part(part, &alone, ty);
        }
    }
    String::new()
}
