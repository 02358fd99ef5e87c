//! The circumstances of one request: who asks, about what, and how.

use std::collections::BTreeMap;
use std::sync::Arc;
use std::time::{Duration, Instant};

use coracle_kinds::FieldErrors;
use coracle_kinds::User;
use coracle_schema::{Cursor, Value};
use parking_lot::Mutex;

/// More would not fit in a response's headers.
const MAX_WARNINGS: usize = 256;
const MAX_ANNOTATIONS: usize = 256;

/// What to do about unknown and repeated fields.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
pub enum FieldValidation {
    Ignore,
    #[default]
    Warn,
    Strict,
}

/// Clones share their warnings, annotations and charges.
#[derive(Debug, Clone, Default)]
pub struct Call {
    pub user: User,
    /// Empty for a cluster-scoped resource, and across all namespaces.
    pub namespace: String,
    /// Empty for a create, which takes the name from the object.
    pub name: String,
    pub subresource: String,
    pub dry_run: bool,

    /// Whether the request's verb is `patch`, which an apply's is too.
    pub is_patch: bool,
    /// Set by the registry, while it carries out an apply.
    pub is_apply: bool,
    pub field_manager: String,
    pub field_validation: FieldValidation,
    /// Whether the client chose those two. Admission is shown only what it did choose.
    pub names_manager: bool,
    pub names_validation: bool,
    pub charges: crate::Charges,
    pub warnings: Arc<Mutex<Vec<String>>>,
    /// For the audit log. `None` if the request is not recorded there.
    pub annotations: Option<Arc<Mutex<BTreeMap<String, String>>>>,
    /// How long admission webhooks have taken, and when the last of them answered.
    pub webhook_time: Arc<Mutex<(Duration, Option<Instant>)>>,
}

/// Whether the `dryRun` list of a request's options asks for one.
pub fn read_dry_run(values: &Value, errors: &mut FieldErrors) -> bool {
    let values = Cursor::untyped(values).at("dryRun");
    if values.strings().any(|value| value != "All") {
        errors.not_supported(&values, &["All"]);
    }
    !values.is_empty()
}

impl Call {
    /// A call by the server itself, under the name that the reference's own writes carry.
    pub fn system(namespace: &str, name: &str) -> Self {
        Call {
            user: User::new("system:apiserver", [crate::MASTERS]),
            namespace: namespace.to_owned(),
            name: name.to_owned(),
            field_manager: "kube-apiserver".to_owned(),
            ..Call::default()
        }
    }

    /// A call on another object that is part of serving this one.
    pub fn about(&self, namespace: &str, name: &str) -> Self {
        Call {
            user: self.user.clone(),
            dry_run: self.dry_run,

            field_manager: self.field_manager.clone(),
            ..Call::system(namespace, name)
        }
    }

    pub fn warn(&self, warning: String) {
        let mut warnings = self.warnings.lock();
        if warnings.len() < MAX_WARNINGS && !warnings.contains(&warning) {
            warnings.push(warning);
        }
    }

    /// Notes that a webhook, called at `began`, has answered. Time in which several ran counts once.
    pub fn waited_for_webhook(&self, began: Instant) {
        let ((total, until), now) = (&mut *self.webhook_time.lock(), Instant::now());
        *total += now.saturating_duration_since(until.replace(now).map_or(began, |last| last.max(began)));
    }

    /// Adds to the request's audit event. The first value for a key stands.
    pub fn annotate(&self, key: &str, value: &str) {
        let Some(mut annotations) = self.annotations.as_ref().map(|annotations| annotations.lock()) else { return };
        if annotations.len() < MAX_ANNOTATIONS {
            annotations.entry(key.to_owned()).or_insert_with(|| value.to_owned());
        }
    }

    /// Deals with a body's unknown and repeated fields. The error is the text that refuses it.
    pub fn check_fields(&self, problems: &[String]) -> Result<(), String> {
        match self.field_validation {
            FieldValidation::Strict if !problems.is_empty() => {
                return Err(format!("strict decoding error: {}", problems.join(", ")));
            }
            FieldValidation::Warn => problems.iter().for_each(|problem| self.warn(problem.clone())),
            _ => {}
        }
        Ok(())
    }
}
