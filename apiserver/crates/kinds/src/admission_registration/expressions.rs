//! What the CEL expressions of webhooks and policies can see, and what they must yield.

use std::collections::HashSet;

use coracle_schema::{Cursor, Value};

use crate::FieldErrors;
use crate::ratchet::Ratchet;
use crate::rules::cel::{self, Environment, Type};
use crate::rules::names;

const MAX_MATCH_CONDITIONS: usize = 64;
const VARIABLES: &str = "kubernetes.variables";

/// What every expression sees. The objects are untyped, since one policy can match many kinds.
const REQUEST: &str = "
    object: dyn
    oldObject: dyn
    request: kubernetes.AdmissionRequest
    namespaceObject: kubernetes.Namespace
    kubernetes.AdmissionRequest/kind requestKind: kubernetes.GroupVersionKind
    kubernetes.AdmissionRequest/resource requestResource: kubernetes.GroupVersionResource
    kubernetes.AdmissionRequest/subResource requestSubResource name namespace operation: string
    kubernetes.AdmissionRequest/userInfo: kubernetes.UserInfo
    kubernetes.AdmissionRequest/dryRun: bool
    kubernetes.AdmissionRequest/options: dyn
    kubernetes.GroupVersionKind/group version kind: string
    kubernetes.GroupVersionResource/group version resource: string
    kubernetes.UserInfo/username uid: string
    kubernetes.UserInfo/groups: list(string)
    kubernetes.UserInfo/extra: map(string, list(string))
    kubernetes.Namespace/metadata: kubernetes.NamespaceMetadata
    kubernetes.Namespace/spec: kubernetes.NamespaceSpec
    kubernetes.Namespace/status: kubernetes.NamespaceStatus
    kubernetes.NamespaceMetadata/name generateName namespace UID resourceVersion: string
    kubernetes.NamespaceMetadata/labels annotations: map(string, string)
    kubernetes.NamespaceMetadata/creationTimestamp deletionTimestamp: timestamp
    kubernetes.NamespaceMetadata/deletionGracePeriodSeconds generation: int
    kubernetes.NamespaceMetadata/finalizers: list(string)
    kubernetes.NamespaceSpec/finalizers: list(string)
    kubernetes.NamespaceStatus/phase: string
    kubernetes.NamespaceStatus/conditions: list(kubernetes.NamespaceCondition)
    kubernetes.NamespaceCondition/type status reason message: string
    kubernetes.NamespaceCondition/lastTransitionTime: timestamp
";

const AUTHORIZER: &str = "
    authorizer: kubernetes.authorization.Authorizer
    authorizer.requestResource: kubernetes.authorization.ResourceCheck
";

/// The environments of one configuration or policy. Match conditions are checked before it has any variables.
pub(super) struct Scope {
    decisions: Environment,
    /// Messages may not ask the authorizer.
    messages: Environment,
}

impl Scope {
    /// `old` is the stored object, on an update.
    pub(super) fn new(has_params: bool, old: Option<&Cursor<'_>>) -> Self {
        let fields = ["expression", "messageExpression", "valueExpression"];
        let stored = cel::stored_expressions(old.map_or(&Value::Null, Cursor::value), &fields);
        let messages = Environment::default().with_stored(stored).declare(REQUEST);
        let messages = messages.declare(if has_params { "params: dyn" } else { "" });
        Scope { decisions: messages.clone().declare(AUTHORIZER), messages }
    }

    pub(super) fn with_variables(mut self) -> Self {
        for environment in [&mut self.decisions, &mut self.messages] {
            environment.declare_object("variables", VARIABLES);
        }
        self
    }

    pub(super) fn with_patches(self) -> Self {
        Scope { decisions: self.decisions.with_patches(), ..self }
    }

    /// Checks a policy's variable and shows it to later expressions, even if it is broken.
    pub(super) fn define(&mut self, name: &str, expression: &Cursor<'_>, errors: &mut FieldErrors) {
        let ty = self.decisions.validate(expression, expression.str(), errors).map_or(Type::DYN, |ty| ty.as_data());
        for environment in [&mut self.decisions, &mut self.messages] {
            environment.declare_field(VARIABLES, name, ty.clone());
        }
    }

    /// Gives variables the type of a kind, in place of `dyn`.
    pub(super) fn declare_typed(&mut self, variables: &[&str], kind: &str, shape: &cel::shape::Shape) {
        self.decisions.declare_shaped(variables, kind, shape);
    }

    pub(super) fn problem(&self, text: &str) -> Option<String> {
        self.decisions.problem(text)
    }

    pub(super) fn validate_result(&self, field: &Cursor<'_>, text: &str, result: &str, errors: &mut FieldErrors) {
        validate(&self.decisions, field, text, &[result], errors);
    }

    pub(super) fn validate_annotation(&self, field: &Cursor<'_>, errors: &mut FieldErrors) {
        validate(&self.decisions, field, field.str(), &["string", "null_type"], errors);
    }

    pub(super) fn validate_message(&self, field: &Cursor<'_>, errors: &mut FieldErrors) {
        validate(&self.messages, field, field.str(), &["string"], errors);
    }
}

/// A result of type `dyn` is refused too: `object.spec.paused` has to be written `object.spec.paused == true`.
fn validate(environment: &Environment, field: &Cursor<'_>, text: &str, results: &[&str], errors: &mut FieldErrors) {
    if let Some(ty) = environment.validate(field, text, errors).filter(|ty| !ty.may_be(results)) {
        let wanted = match results {
            [only] => (*only).to_owned(),
            _ => format!("one of [{}]", results.join(" ")),
        };
        errors.invalid_value(field, text, format_args!("must evaluate to {wanted} but got {ty:#}"));
    }
}

pub(super) fn validate_match_conditions(conditions: &Cursor<'_>, scope: &Scope, errors: &mut FieldErrors) {
    errors.max_items(conditions, MAX_MATCH_CONDITIONS);
    let mut seen = HashSet::new();
    for condition in conditions.items() {
        let (name, expression) = (condition.get("name"), condition.get("expression"));
        match expression.str().trim() {
            "" => errors.required(&expression, ""),
            text => errors
                .ratchet(Ratchet::MatchConditions, |errors| scope.validate_result(&expression, text, "bool", errors)),
        }
        if errors.require(&name) {
            errors.check(&name, names::qualified_name);
            if !seen.insert(name.str()) {
                errors.duplicate(&name);
            }
        }
    }
}
