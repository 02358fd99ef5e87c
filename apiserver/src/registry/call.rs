//! The circumstances of one request: who asks, about what, and how.

use std::collections::BTreeMap;
use std::sync::Arc;

use coracle_kinds::FieldErrors;
use coracle_kinds::{Strategy, User};
use coracle_schema::{Cursor, Value};
use parking_lot::Mutex;

/// More would not fit in a response's headers.
const MAX_WARNINGS: usize = 256;
const MAX_ANNOTATIONS: usize = 256;

/// What to do about unknown and repeated fields.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
pub(crate) enum FieldValidation {
    Ignore,
    #[default]
    Warn,
    Strict,
}

/// Clones share their warnings, annotations and charges.
#[derive(Debug, Clone, Default)]
pub(crate) struct Call {
    pub(crate) user: User,
    /// Empty for a cluster-scoped resource, and across all namespaces.
    pub(crate) namespace: String,
    /// Empty for a create, which takes the name from the object.
    pub(crate) name: String,
    pub(crate) subresource: String,
    pub(crate) dry_run: bool,
    /// Set only by the server, for an object of its own that the rules of its kind would refuse from a client.
    pub(crate) unchecked: bool,
    /// Set for a write that only carries out a request which admission has already seen, such as an eviction.
    pub(crate) admitted: bool,
    /// Set by the registry, while it carries out an apply.
    pub(crate) is_apply: bool,
    pub(crate) field_manager: String,
    pub(crate) field_validation: FieldValidation,
    /// Whether the client chose those two. Admission is shown only what it did choose.
    pub(crate) names_manager: bool,
    pub(crate) names_validation: bool,
    pub(crate) charges: crate::admission::Charges,
    pub(crate) warnings: Arc<Mutex<Vec<String>>>,
    /// For the audit log. `None` if the request is not recorded there.
    pub(crate) annotations: Option<Arc<Mutex<BTreeMap<String, String>>>>,
}

/// Whether the `dryRun` list of a request's options asks for one.
pub(crate) fn read_dry_run(values: &Value, errors: &mut FieldErrors) -> bool {
    let values = Cursor::untyped(values).at("dryRun");
    if values.strings().any(|value| value != "All") {
        errors.not_supported(&values, &["All"]);
    }
    !values.is_empty()
}

impl Call {
    /// A call by the server itself, under the name that the reference's own writes carry.
    pub(crate) fn system(namespace: &str, name: &str) -> Self {
        Call {
            user: User::new("system:apiserver", [crate::auth::MASTERS]),
            namespace: namespace.to_owned(),
            name: name.to_owned(),
            field_manager: "kube-apiserver".to_owned(),
            ..Call::default()
        }
    }

    /// A call on another object that is part of serving this one.
    pub(crate) fn about(&self, namespace: &str, name: &str) -> Self {
        Call {
            user: self.user.clone(),
            dry_run: self.dry_run,
            admitted: true,
            field_manager: self.field_manager.clone(),
            ..Call::system(namespace, name)
        }
    }

    /// The strategy that validates this call's object.
    pub(super) fn rules<'a>(&self, strategy: &'a dyn Strategy) -> &'a dyn Strategy {
        struct NoRules;
        impl Strategy for NoRules {}
        if self.unchecked { &NoRules } else { strategy }
    }

    pub(crate) fn warn(&self, warning: String) {
        let mut warnings = self.warnings.lock();
        if warnings.len() < MAX_WARNINGS && !warnings.contains(&warning) {
            warnings.push(warning);
        }
    }

    /// Adds to the request's audit event. The first value for a key stands.
    pub(crate) fn annotate(&self, key: &str, value: &str) {
        let Some(mut annotations) = self.annotations.as_ref().map(|annotations| annotations.lock()) else { return };
        if annotations.len() < MAX_ANNOTATIONS {
            annotations.entry(key.to_owned()).or_insert_with(|| value.to_owned());
        }
    }

    /// Deals with a body's unknown and repeated fields. The error is the text that refuses it.
    pub(crate) fn check_fields(&self, problems: &[String]) -> Result<(), String> {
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
