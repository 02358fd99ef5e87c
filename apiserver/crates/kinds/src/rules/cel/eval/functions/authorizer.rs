//! `authorizer.group("apps").resource("deployments").check("get").allowed()`: builds the question for the server.

use std::sync::Arc;

use super::super::meter::Meter;
use super::super::value::{Outcome, Value};
use super::super::{Error, failed};
use crate::rules::names;

/// What an expression asks the authorizer. Parts that it leaves out are empty.
#[derive(Debug, Clone, Default, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub struct AccessCheck {
    /// The namespace and name of the service account that is asked about, instead of the requesting user.
    pub service_account: Option<(String, String)>,
    pub verb: String,
    /// Set if the question is about a path, and not a resource.
    pub path: Option<String>,
    pub group: String,
    pub resource: String,
    pub subresource: String,
    pub namespace: String,
    pub name: String,
    pub field_selector: String,
    pub label_selector: String,
}

#[derive(Debug, Clone, Default)]
#[non_exhaustive]
pub struct Decision {
    pub allowed: bool,
    pub reason: String,
    /// Why the authorizer could not decide.
    pub error: Option<String>,
}

impl Decision {
    pub fn new(allowed: bool, reason: impl Into<String>) -> Decision {
        Decision { allowed, reason: reason.into(), error: None }
    }
}

/// How far a question has been built.
#[derive(Clone, Copy, PartialEq)]
pub(in super::super) enum Stage {
    Authorizer,
    Path,
    Group,
    Resource,
}

impl Stage {
    pub(in super::super) fn type_name(self) -> &'static str {
        match self {
            Stage::Authorizer => "kubernetes.authorization.Authorizer",
            Stage::Path => "kubernetes.authorization.PathCheck",
            Stage::Group => "kubernetes.authorization.GroupCheck",
            Stage::Resource => "kubernetes.authorization.ResourceCheck",
        }
    }
}

pub(in super::super) fn root<'a>() -> Value<'a> {
    Value::Access(Stage::Authorizer, Arc::default())
}

pub(in super::super) fn resource_check<'a>(check: AccessCheck) -> Value<'a> {
    Value::Access(Stage::Resource, Arc::new(check))
}

pub(in super::super) fn check<'a>(
    stage: Stage,
    check: &AccessCheck,
    verb: &str,
    authorize: impl Fn(&AccessCheck) -> Decision,
) -> Outcome<'a> {
    if !matches!(stage, Stage::Path | Stage::Resource) {
        return Err(Error::NoOverload);
    }
    Ok(Value::Decision(Arc::new(authorize(&AccessCheck { verb: verb.to_owned(), ..check.clone() }))))
}

pub(super) fn call<'a>(name: &str, operands: &[Value<'a>], meter: &mut Meter) -> Outcome<'a> {
    match (name, operands) {
        ("allowed", [Value::Decision(decision)]) => Ok(Value::Bool(decision.allowed)),
        ("reason", [Value::Decision(decision)]) => Ok(Value::text(decision.reason.as_str())),
        ("errored", [Value::Decision(decision)]) => Ok(Value::Bool(decision.error.is_some())),
        ("error", [Value::Decision(decision)]) => Ok(Value::text(decision.error.as_deref().unwrap_or_default())),
        ("serviceAccount", [Value::Access(Stage::Authorizer, _), Value::Str(namespace), Value::Str(name)]) => {
            meter.bytes(namespace.len() + name.len())?;
            if !names::dns_subdomain(name).is_empty() {
                return Err(failed("Invalid service account name"));
            }
            if !names::dns_label(namespace).is_empty() {
                return Err(failed("Invalid service account namespace"));
            }
            let service_account = Some((str::to_owned(namespace), str::to_owned(name)));
            Ok(Value::Access(Stage::Authorizer, Arc::new(AccessCheck { service_account, ..AccessCheck::default() })))
        }
        (_, [Value::Access(stage, check), Value::Str(text)]) => {
            narrow(name, *stage, AccessCheck::clone(check), text, meter)
        }
        _ => Err(Error::NoOverload),
    }
}

fn narrow<'a>(name: &str, stage: Stage, mut check: AccessCheck, text: &str, meter: &mut Meter) -> Outcome<'a> {
    let copied = [&check.group, &check.resource, &check.subresource, &check.namespace, &check.name];
    meter.bytes(size_of::<AccessCheck>() + text.len() + copied.iter().map(|part| part.len()).sum::<usize>())?;
    meter.bytes(check.field_selector.len() + check.label_selector.len())?;
    let (next, part) = match (stage, name) {
        (Stage::Authorizer, "path") | (Stage::Group, "resource") if text.trim().is_empty() => {
            return Err(failed(format_args!("{name} must not be empty")));
        }
        (Stage::Authorizer, "path") => (Stage::Path, check.path.get_or_insert_default()),
        (Stage::Authorizer, "group") => (Stage::Group, &mut check.group),
        (Stage::Group, "resource") => (Stage::Resource, &mut check.resource),
        (Stage::Resource, "subresource") => (stage, &mut check.subresource),
        (Stage::Resource, "namespace") => (stage, &mut check.namespace),
        (Stage::Resource, "name") => (stage, &mut check.name),
        (Stage::Resource, "fieldSelector") => (stage, &mut check.field_selector),
        (Stage::Resource, "labelSelector") => (stage, &mut check.label_selector),
        _ => return Err(Error::NoOverload),
    };
    text.clone_into(part);
    Ok(Value::Access(next, Arc::new(check)))
}
