//! The reviews of `authorization.k8s.io`: questions that are posted, answered and not stored.

use std::sync::Arc;

use async_trait::async_trait;
use coracle_kinds::selector::{FieldSelector, LabelSelector};
use coracle_kinds::{FieldErrors, Resource, User};
use coracle_registry::{
    About, AccessRequest, ApiError, Behaviour, Behaviours, Call, Endpoint, ResourceAttributes, Rule, Subject, Verdict,
};
use coracle_schema::{Cursor, Value, json, managed};

use super::{AuthorizerChain, Rights, as_one};
use crate::access::AccessHandle;
use crate::base::values::text;

/// Whatever a client says about these is dropped.
const SYSTEM_METADATA: [&str; 5] =
    ["uid", "creationTimestamp", "deletionTimestamp", "deletionGracePeriodSeconds", "selfLink"];

struct Reviewer(Review, AccessHandle);

enum Review {
    /// About the user that the spec describes.
    Access,
    OwnAccess,
    OwnRules,
}

pub(super) fn add_to(behaviours: &mut Behaviours, access: &AccessHandle) {
    let reviewer = |review| Arc::new(Reviewer(review, access.clone()));
    behaviours.add("subjectaccessreviews.authorization.k8s.io", reviewer(Review::Access));
    behaviours.add("localsubjectaccessreviews.authorization.k8s.io", reviewer(Review::Access));
    behaviours.add("selfsubjectaccessreviews.authorization.k8s.io", reviewer(Review::OwnAccess));
    behaviours.add("selfsubjectrulesreviews.authorization.k8s.io", reviewer(Review::OwnRules));
}

#[async_trait]
impl Behaviour for Reviewer {
    async fn act(&self, endpoint: &Endpoint, call: &Call, mut review: Value) -> Result<Value, ApiError> {
        let (resource, access) = (endpoint.resource(), self.1.get()?);
        let user = match self.0 {
            Review::Access => user_of(&review["spec"]),
            Review::OwnAccess => call.user.clone(),
            Review::OwnRules => {
                let status = list_rules(&access.authorizer, &call.user, text(&review["spec"]["namespace"])).await?;
                let (api_version, kind) = (&resource.api_version, &resource.kind);
                return Ok(
                    json!({"apiVersion": api_version, "kind": kind, "metadata": {}, "spec": {}, "status": status}),
                );
            }
        };
        accept(resource, call, &mut review)?;
        review["status"] = answer(&access.authorizer, &user, &review["spec"]).await;
        Ok(review)
    }
}

fn accept(resource: &Resource, call: &Call, review: &mut Value) -> Result<(), ApiError> {
    if let Some(metadata) = review["metadata"].as_object_mut() {
        metadata.retain(|field, _| !SYSTEM_METADATA.contains(&field.as_str()));
    }
    let mut errors = FieldErrors::under(resource.release);
    resource.strategy.validate(&Cursor::new(review, &resource.ty), &mut errors);
    if !errors.is_empty() {
        // The reference names no kind here.
        return Err(ApiError::invalid(Subject { group: resource.group(), ..Subject::default() }, &errors));
    }
    let writer = managed::Write::new(&resource.ty, &resource.api_version, &call.field_manager, jiff::Timestamp::now());
    writer.update(None, review);
    Ok(())
}

fn user_of(spec: &Value) -> User {
    let spec = Cursor::untyped(spec);
    let mut user = User::new(spec.get("user").str(), spec.get("groups").strings());
    user.uid = spec.get("uid").str().to_owned();
    let extra = spec.get("extra").entries();
    user.extra = extra.map(|(key, values)| (key.to_owned(), values.strings().map(str::to_owned).collect())).collect();
    user
}

async fn answer(authorizer: &AuthorizerChain, user: &User, spec: &Value) -> Value {
    let (resource, path) = (&spec["resourceAttributes"], &spec["nonResourceAttributes"]);
    let mut problems = Vec::new();
    let field_selector = selector(resource, "fieldSelector", &mut problems);
    let label_selector = selector(resource, "labelSelector", &mut problems);
    let access_request = if resource.is_null() {
        AccessRequest { user, verb: text(&path["verb"]), about: About::Path(text(&path["path"])) }
    } else {
        let about = ResourceAttributes {
            group: text(&resource["group"]),
            version: Some(text(&resource["version"])).filter(|version| !version.is_empty()).unwrap_or("*"),
            resource: text(&resource["resource"]),
            subresource: text(&resource["subresource"]),
            namespace: text(&resource["namespace"]),
            name: text(&resource["name"]),
            field_selector: &field_selector,
            label_selector: &label_selector,
        };
        AccessRequest::resource(user, text(&resource["verb"]), about)
    };
    let decision = authorizer.decide(&access_request).await;
    let mut status = json!({"allowed": decision.allowed()});
    if decision.verdict == Verdict::Deny {
        status["denied"] = true.into();
    }
    let errors: Vec<_> = Some(decision.error).filter(|error| !error.is_empty()).into_iter().chain(problems).collect();
    for (field, value) in [("reason", decision.reason), ("evaluationError", errors.join("; "))] {
        if !value.is_empty() {
            status[field] = value.into();
        }
    }
    status
}

/// A selector as it would be in a URL. What cannot be understood is left out, which only widens the question.
fn selector(attributes: &Value, field: &str, problems: &mut Vec<String>) -> String {
    let (raw, of_fields) = (text(&attributes[field]["rawSelector"]), field == "fieldSelector");
    let terms: Vec<Option<String>> = match attributes[field]["requirements"].as_array() {
        Some(all) if raw.is_empty() => all.iter().map(if of_fields { field_term } else { label_term }).collect(),
        _ if of_fields => vec![raw.parse::<FieldSelector>().ok().map(|_| raw.to_owned())],
        _ => vec![raw.parse::<LabelSelector>().ok().map(|_| raw.to_owned())],
    };
    let understood: Vec<&str> = terms.iter().flatten().map(String::as_str).collect();
    if understood.len() < terms.len() {
        let extent = if understood.is_empty() { "" } else { "partially " };
        problems.push(format!("spec.resourceAttributes.{field} {extent}ignored due to parse error"));
    }
    understood.join(",")
}

fn field_term(requirement: &Value) -> Option<String> {
    let operator = match text(&requirement["operator"]) {
        "In" => "=",
        "NotIn" => "!=",
        _ => return None,
    };
    let key = Some(text(&requirement["key"])).filter(|key| !key.contains(['\\', ',', '=', '!']))?;
    let [value] = requirement["values"].items() else { return None };
    Some(format!("{key}{operator}{}", text(value).replace('\\', r"\\").replace(',', r"\,").replace('=', r"\=")))
}

fn label_term(requirement: &Value) -> Option<String> {
    let selector = json!({"matchExpressions": [requirement]});
    LabelSelector::from_object(&Cursor::untyped(&selector)).ok().map(|selector| selector.to_string())
}

async fn list_rules(authorizer: &AuthorizerChain, user: &User, namespace: &str) -> Result<Value, ApiError> {
    if namespace.is_empty() {
        return Err(ApiError::bad_request("no namespace on request"));
    }
    let Rights { rules, incomplete, errors } = authorizer.rights(user, namespace).await;
    let (paths, resources): (Vec<_>, Vec<_>) = rules.into_iter().partition(Rule::is_for_paths);
    let mut status = json!({"resourceRules": resources, "nonResourceRules": paths, "incomplete": incomplete});
    if !errors.is_empty() {
        status["evaluationError"] = as_one(errors).into();
    }
    Ok(status)
}
