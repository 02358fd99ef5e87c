//! What a claim on devices, or a template for one, needs besides the right to write it: its namespace's consent to
//! admin access, and a right for each part of the status that changes.

use std::collections::{BTreeMap, BTreeSet};

use async_trait::async_trait;
use coracle_kinds::{Feature, FieldErrors, User};
use coracle_registry::{
    AccessRequest, ApiError, Behaviour, Call, Endpoint, ResourceAttributes, Transaction, account, is_master,
};
use coracle_schema::{Cursor, Value};

use super::trial::Trial;
use crate::base::values::{items, text};

/// The key among a user's extras under which a pod's token names its node.
const NODE_NAME: &str = "authentication.kubernetes.io/node-name";

pub(super) struct DeviceClaim;

#[async_trait]
impl Behaviour for DeviceClaim {
    async fn begin(
        &self,
        endpoint: &Endpoint,
        call: &Call,
        object: &mut Value,
        old: Option<&Value>,
    ) -> Result<Option<Box<dyn Transaction>>, ApiError> {
        let (resource, strategy) = (endpoint.resource(), endpoint.strategy(call)?);
        let (trial, mut errors) = (Trial::new(endpoint, call, object, old)?, FieldErrors::default());
        let view = |object| Cursor::new(object, &resource.stored_ty);
        let gate = strategy.namespace_gate(&view(&trial.object), old.map(view).as_ref());
        if let Some(gate) = gate {
            let namespace = endpoint.registry().endpoint("v1", "namespaces")?.find("", &call.namespace).await?;
            gate.validate(&Cursor::untyped(&namespace.unwrap_or_default()), &mut errors);
        }
        if let Some(old) = old
            && resource.release.has(Feature::DRAResourceClaimGranularStatusAuthorization)
            && !is_master(&call.user)
        {
            authorize_status(endpoint, call, [&trial.object["status"], &old["status"]], &mut errors).await?;
        }
        if errors.is_empty() {
            return Ok(None);
        }
        // The refusal lists the object's other faults too.
        errors.append(trial.faults());
        Err(trial.refusal(errors))
    }
}

/// The scheduler and each driver write the same subresource. Rights to `binding` and `driver`, which are not served,
/// keep each to its own part.
async fn authorize_status(
    endpoint: &Endpoint,
    call: &Call,
    [new, old]: [&Value; 2],
    errors: &mut FieldErrors,
) -> Result<(), ApiError> {
    let verb = if call.is_patch { "patch" } else { "update" };
    let (group, version, resource) = ("resource.k8s.io", "v1", "resourceclaims");
    let claims = ResourceAttributes { group, version, resource, ..Default::default() };
    if ["allocation", "reservedFor"].iter().any(|field| new[field] != old[field]) {
        let about = ResourceAttributes { subresource: "binding", ..claims };
        if let Some(refusal) = refusal(endpoint, &call.user, &[verb.to_owned()], about).await? {
            let needs = format!(r#"resource="resourceclaims/binding", verb="{verb}" permission: {refusal}"#);
            errors.forbidden(
                "status.allocation",
                format!("changing status.allocation or status.reservedFor requires {needs}"),
            );
        }
    }
    let is_local = node_of_account(&call.user).is_some_and(|node| only_node(&new["allocation"]) == Some(node));
    let reaches = ["associated-node", "arbitrary-node"].into_iter().skip(usize::from(!is_local));
    let verbs: Vec<String> = reaches.map(|reach| format!("{reach}:{verb}")).collect();
    for name in drivers_with_changed_reports(new, old) {
        let about = ResourceAttributes { subresource: "driver", namespace: &call.namespace, name, ..claims };
        if let Some(refusal) = refusal(endpoint, &call.user, &verbs, about).await? {
            let needs =
                format!(r#"resource="resourceclaims/driver", verb="[{}]" permission: {refusal}"#, verbs.join(" "));
            errors.forbidden("status.devices", format!("changing status.devices requires {needs}"));
        }
    }
    Ok(())
}

/// The refusal of the first verb, unless any of them is allowed.
async fn refusal(
    endpoint: &Endpoint,
    user: &User,
    verbs: &[String],
    about: ResourceAttributes<'_>,
) -> Result<Option<ApiError>, ApiError> {
    let (authorizer, mut first) = (endpoint.registry().authorizer()?, None);
    for verb in verbs {
        let question = AccessRequest::resource(user, verb, about);
        let decision = authorizer.decide(&question).await;
        if decision.allowed() {
            return Ok(None);
        }
        first.get_or_insert_with(|| question.refusal(&decision));
    }
    Ok(first)
}

fn node_of_account(user: &User) -> Option<&str> {
    account::of_user(&user.name)?;
    match user.extra.get(NODE_NAME)?.as_slice() {
        [node] => Some(node),
        _ => None,
    }
}

/// The node of an allocation that the scheduler has tied to one by name.
fn only_node(allocation: &Value) -> Option<&str> {
    let [term] = allocation["nodeSelector"]["nodeSelectorTerms"].items() else { return None };
    let ([], [field]) = (term["matchExpressions"].items(), term["matchFields"].items()) else { return None };
    let [node] = field["values"].items() else { return None };
    (field["key"] == "metadata.name" && field["operator"] == "In").then(|| text(node))
}

/// A report that goes away together with its device is not the driver's doing.
fn drivers_with_changed_reports<'a>(new: &'a Value, old: &'a Value) -> BTreeSet<&'a str> {
    let id = |holder: &'a Value| ["driver", "pool", "device", "shareID"].map(|field| text(&holder[field]));
    let allocated: BTreeSet<_> = items(&new["allocation"]["devices"]["results"]).map(id).collect();
    let [now, before] = [new, old].map(|status| BTreeMap::from_iter(items(&status["devices"]).map(|it| (id(it), it))));
    let written = now.iter().filter(|(id, report)| before.get(*id) != Some(report)).map(|(id, _)| id);
    let removed = before.keys().filter(|id| !now.contains_key(*id) && allocated.contains(*id));
    written.chain(removed).map(|id| id[0]).collect()
}
