//! A policy's messages can show its params to anyone, so whoever points it at them must be able to read them.
//!
//! This is a rule of the kinds and no part of the plugins: it holds while they are switched off, too.

use async_trait::async_trait;
use coracle_kinds::{FieldErrors, User};
use coracle_registry::{
    AccessRequest, ApiError, Behaviour, Call, Endpoint, MASTERS, ResourceAttributes, Transaction, meta,
};
use coracle_schema::Value;

use super::binding::ParamKind;
use super::{MUTATING, VALIDATING};
use crate::access::admission::matching::API_VERSION;
use crate::base::values::text;

pub(crate) struct ParamAccess;

#[async_trait]
impl Behaviour for ParamAccess {
    async fn begin(
        &self,
        endpoint: &Endpoint,
        call: &Call,
        object: &mut Value,
        old: Option<&Value>,
    ) -> Result<Option<Box<dyn Transaction>>, ApiError> {
        let is_policy = [MUTATING.policies, VALIDATING.policies].contains(&&*endpoint.resource().plural);
        let (spec, field) = (&object["spec"], if is_policy { "paramKind" } else { "paramRef" });
        let unchanged = |old: &Value| [field, "policyName"].iter().all(|field| old["spec"][field] == spec[field]);
        if spec[field].is_null()
            || old.is_some_and(unchanged)
            || !call.subresource.is_empty()
            || call.user.groups.iter().any(|group| group == MASTERS)
        {
            return Ok(None);
        }
        let objection =
            if is_policy { to_policy(endpoint, call, object).await? } else { to_binding(endpoint, call, spec).await? };
        let Some(why) = objection else { return Ok(None) };
        let mut errors = FieldErrors::default();
        errors.forbidden(format!("spec.{field}").as_str(), why);
        Err(ApiError::rejected(endpoint.resource(), meta(object, "name"), errors.into()))
    }
}

async fn to_policy(endpoint: &Endpoint, call: &Call, policy: &Value) -> Result<Option<String>, ApiError> {
    let Some(kind) = ParamKind::of_policy(policy) else { return Ok(None) };
    Ok((!may_get(endpoint, call, Some(&kind), "*", "*").await?).then(|| {
        format!(
            r#"user {} must have "get" permission on all objects of the referenced paramKind (kind={}, apiVersion={})"#,
            describe(&call.user),
            kind.kind,
            kind.api_version
        )
    }))
}

async fn to_binding(endpoint: &Endpoint, call: &Call, spec: &Value) -> Result<Option<String>, ApiError> {
    let (name, reference) = (text(&spec["policyName"]), &spec["paramRef"]);
    let names = if endpoint.resource().plural == MUTATING.bindings { MUTATING } else { VALIDATING };
    let policy = endpoint.registry().endpoint(API_VERSION, names.policies)?.find("", name).await?;
    let kind = policy.as_ref().and_then(ParamKind::of_policy);
    if may_get(endpoint, call, kind.as_ref(), text(&reference["namespace"]), text(&reference["name"])).await? {
        return Ok(None);
    }
    let lacks = format!(r#"user {} does not have "get" permission"#, describe(&call.user));
    let unknown = match (policy, kind) {
        (None, _) => format!("get policy {name}"),
        (_, Some(kind)) if kind.resolve(endpoint.registry()).is_err() => {
            format!("resolve paramKind &ParamKind{{APIVersion:{},Kind:{},}}", kind.api_version, kind.kind)
        }
        _ => return Ok(Some(format!("{lacks} on the object referenced by paramRef"))),
    };
    Ok(Some(format!(
        "unable to {unknown} to determine minimum required permissions and {lacks} for all groups, versions and resources"
    )))
}

/// What is not known about the params yet could turn out to be anything, so it is asked about as `*`.
async fn may_get(
    endpoint: &Endpoint,
    call: &Call,
    kind: Option<&ParamKind>,
    namespace: &str,
    name: &str,
) -> Result<bool, ApiError> {
    let (group, version) = kind.map_or(("*", "*"), ParamKind::group_version);
    let source = kind.and_then(|kind| kind.resolve(endpoint.registry()).ok());
    let resource = source.as_ref().map_or("*", |source| &source.resource().plural);
    let attributes = ResourceAttributes { group, version, resource, namespace, name, ..ResourceAttributes::default() };
    let authorizer = endpoint.registry().authorizer()?;
    Ok(authorizer.decide(&AccessRequest::resource(&call.user, "get", attributes)).await.allowed())
}

/// As the reference prints a user.
fn describe(user: &User) -> String {
    let extra: Vec<String> = user.extra.iter().map(|(key, values)| format!("{key}:[{}]", values.join(" "))).collect();
    format!("&{{{} {} [{}] map[{}]}}", user.name, user.uid, user.groups.join(" "), extra.join(" "))
}
