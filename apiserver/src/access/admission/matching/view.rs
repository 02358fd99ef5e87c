//! A request as a webhook or a policy sees it: an AdmissionRequest, in the version that its rule named.

use std::borrow::Cow;

use coracle_kinds::Resource;
use coracle_kinds::rules::cel::{AccessCheck, Inputs};
use coracle_registry::{ApiError, DeleteOptions, Operation, Request};
use coracle_schema::{Value, json};

use super::{Authorize, is_namespace};
use crate::base::values::text;

pub(in crate::access::admission) struct View<'a> {
    pub(in crate::access::admission) request: Request<'a>,
    pub(in crate::access::admission) version: &'a Resource,
    pub(in crate::access::admission) object: Cow<'a, Value>,
    pub(in crate::access::admission) old: Cow<'a, Value>,
    /// The AdmissionRequest, but for its uid and its objects.
    pub(in crate::access::admission) attributes: Value,
}

pub(in crate::access::admission) fn operation_name(operation: Operation) -> &'static str {
    match operation {
        Operation::Create => "CREATE",
        Operation::Update => "UPDATE",
        Operation::Delete => "DELETE",
        Operation::Connect => "CONNECT",
    }
}

/// A Namespace counts as being in itself.
pub(in crate::access::admission) fn namespace_of<'a>(request: &Request<'a>) -> &'a str {
    if is_namespace(request) { request.name } else { &request.call.namespace }
}

impl<'a> View<'a> {
    pub(in crate::access::admission) async fn of(
        request: &Request<'a>,
        version: &'a Resource,
        object: &'a Value,
    ) -> Result<Self, ApiError> {
        let (endpoint, call, own) = (request.endpoint, request.call, request.endpoint.resource());
        let old = request.old.unwrap_or(&Value::Null);
        let (seen, seen_old) =
            (endpoint.translate(object, own, version).await?, endpoint.translate(old, own, version).await?);
        let resource = |version: &Resource| json!({"group": version.group(), "version": version.version(), "resource": version.plural});
        let user = json!({
            "username": call.user.name, "uid": call.user.uid, "groups": call.user.groups, "extra": call.user.extra,
        });
        let mut attributes = without_empty(json!({
            "kind": kind_of(&seen, &seen_old),
            "resource": resource(version),
            "subResource": call.subresource,
            "requestKind": kind_of(object, old),
            "requestResource": resource(own),
            "requestSubResource": call.subresource,
            "name": request.name,
            "namespace": namespace_of(request),
            "operation": operation_name(request.operation),
            "dryRun": call.dry_run,
        }));
        attributes["userInfo"] = without_empty(user);
        attributes["options"] = options(request);
        Ok(View { request: *request, version, object: seen, old: seen_old, attributes })
    }

    /// What every expression sees. The caller may add `params` and `namespaceObject` anew.
    pub(in crate::access::admission) fn inputs<'i>(&'i self, authorize: Authorize<'i>) -> Inputs<'i> {
        let (request, resource) = (&self.request, self.request.endpoint.resource());
        let mut own = AccessCheck::default();
        own.group = resource.group().to_owned();
        own.resource.clone_from(&resource.plural);
        own.subresource.clone_from(&request.call.subresource);
        own.namespace = namespace_of(request).to_owned();
        own.name = request.name.to_owned();
        Inputs::default()
            .with("object", &self.object)
            .with("oldObject", &self.old)
            .with("request", &self.attributes)
            .with("namespaceObject", &Value::Null)
            .with_authorizer(own, authorize)
    }
}

fn kind_of(object: &Value, old: &Value) -> Value {
    let object = if object.is_null() { old } else { object };
    let api_version = text(&object["apiVersion"]);
    let (group, version) = api_version.split_once('/').unwrap_or(("", api_version));
    json!({"group": group, "version": version, "kind": object["kind"]})
}

/// A patch shows as the create or the update that it comes to.
fn options(request: &Request<'_>) -> Value {
    let call = request.call;
    let write = |kind: &str| {
        json!({
            "kind": kind,
            "fieldManager": call.names_manager.then_some(&call.field_manager),
            "fieldValidation": call.names_validation.then(|| format!("{:?}", call.field_validation)),
        })
    };
    let mut options = match (request.operation, request.delete_options) {
        (Operation::Create, _) => write("CreateOptions"),
        (Operation::Update, _) => write("UpdateOptions"),
        (Operation::Delete, Some(options)) => json!({
            "kind": "DeleteOptions",
            "gracePeriodSeconds": options.grace_period_seconds,
            "preconditions": without_empty(json!({"uid": options.uid, "resourceVersion": options.resource_version})),
            "orphanDependents": options.orphan_dependents,
            "propagationPolicy": options.propagation_policy,
            (DeleteOptions::IGNORE_READ_ERROR): options.ignore_read_error.then_some(true),
        }),
        _ => return Value::Null,
    };
    options["apiVersion"] = "meta.k8s.io/v1".into();
    options["dryRun"] = json!(call.dry_run.then_some(["All"]));
    without_empty(options)
}

/// Expressions tell an absent member from an empty one, so this leaves out what Go's `omitempty` does.
fn without_empty(mut object: Value) -> Value {
    if let Value::Object(members) = &mut object {
        members.retain(|_, member| match member {
            Value::Null => false,
            Value::String(text) => !text.is_empty(),
            Value::Array(items) => !items.is_empty(),
            Value::Object(members) => !members.is_empty(),
            _ => true,
        });
    }
    object
}
