//! `serviceaccounts/token`: checks a request for a token, and finds what the token is to be bound to.

use async_trait::async_trait;
use coracle_kinds::rules::names::path_segment_name;
use coracle_kinds::{Feature, FieldErrors};
use coracle_registry::{ApiError, Behaviour, Call, Endpoint, Subject, meta};
use coracle_schema::{Cursor, Value, json, time};
use jiff::Timestamp;

use super::{answer, attestations, audiences, track, type_of};
use crate::access::{AccessHandle, Binding, Reference};

const KIND: &str = "TokenRequest";
const DEFAULT_SECONDS: i64 = 3600;

pub(crate) struct TokenRequest(pub(crate) AccessHandle);

fn subject(name: &str) -> Subject<'_> {
    Subject { group: "authentication.k8s.io", kind: KIND, name }
}

#[async_trait]
impl Behaviour for TokenRequest {
    fn receive(&self, call: &Call, request: &mut Value) -> Result<(), ApiError> {
        let name = meta(request, "name");
        if !name.is_empty() && name != call.name {
            let mut errors = FieldErrors::default();
            errors.invalid_value("metadata.name", name, "must match the service account name if specified");
            return Err(ApiError::invalid(subject(&call.name), &errors));
        }
        request["metadata"]["name"] = call.name.as_str().into();
        if request["spec"]["expirationSeconds"].is_null() {
            request["spec"]["expirationSeconds"] = DEFAULT_SECONDS.into();
        }
        track(KIND, call, request)
    }

    fn fill_in(&self, _: &Endpoint, request: &mut Value) -> Result<(), ApiError> {
        if audiences(request).is_empty() {
            request["spec"]["audiences"] = json!(self.0.get()?.authenticator.service_accounts.audiences);
        }
        Ok(())
    }

    async fn act(&self, accounts: &Endpoint, call: &Call, mut request: Value) -> Result<Value, ApiError> {
        let Call { namespace, name, .. } = call;
        let account = reference(&existing(accounts, "serviceaccounts", namespace, name).await?);
        let expected = meta(&request, "uid");
        if !expected.is_empty() && expected != account.uid {
            let found = &account.uid;
            let why = format!(
                "the UID in the token request ({expected}) does not match the UID of the service account ({found})"
            );
            if accounts.registry().release().has(Feature::TokenRequestServiceAccountUIDValidation) {
                return Err(ApiError::conflict(subject(name), why));
            }
            call.annotate("authentication.k8s.io/token-request-uid-mismatch", &why);
        }
        let asked = validate(&request)?;
        if expected.is_empty() {
            request["metadata"]["uid"] = account.uid.as_str().into();
        }
        let mut binding = Binding { namespace: namespace.clone(), serviceaccount: account, ..Binding::default() };
        let target = &request["spec"]["boundObjectRef"];
        if !target.is_null() {
            bind(accounts, target, &mut binding).await?;
        }

        let access = self.0.get()?;
        let (issuer, now) = (&access.authenticator.service_accounts, Timestamp::now());
        let (token, seconds) = issuer.issue(call, binding, audiences(&request), now, asked)?;
        let end = Timestamp::from_second(now.as_second() + seconds).map_err(ApiError::internal)?;
        request["metadata"]["creationTimestamp"] = time::format(now).into();
        request["spec"]["expirationSeconds"] = seconds.into();
        request["status"] = json!({"token": token, "expirationTimestamp": time::format(end)});
        answer(KIND, request)
    }
}

/// Gives the token's lifetime in seconds.
fn validate(request: &Value) -> Result<i64, ApiError> {
    let (spec, mut errors) = (Cursor::new(request, type_of(KIND)?).get("spec"), FieldErrors::default());
    let lifetime = spec.get("expirationSeconds");
    let seconds = lifetime.opt_int().unwrap_or(DEFAULT_SECONDS);
    match seconds {
        ..600 => errors.invalid(&lifetime, "may not specify a duration less than 10 minutes"),
        600..=0x1_0000_0000 => {}
        _ => errors.invalid(&lifetime, "may not specify a duration larger than 2^32 seconds"),
    }
    attestations::validate(&spec, &mut errors);
    if errors.is_empty() { Ok(seconds) } else { Err(ApiError::invalid(subject(""), &errors)) }
}

fn reference(object: &Value) -> Reference {
    Reference { name: meta(object, "name").to_owned(), uid: meta(object, "uid").to_owned() }
}

async fn existing(any: &Endpoint, plural: &str, namespace: &str, name: &str) -> Result<Value, ApiError> {
    let problems = path_segment_name(name, false).join(";");
    if name.is_empty() {
        return Err(ApiError::bad_request("Name parameter required."));
    } else if !problems.is_empty() {
        return Err(ApiError::bad_request(format_args!("Name parameter invalid: {name:?}: {problems}")));
    }
    let endpoint = any.registry().endpoint("v1", plural)?;
    endpoint.find(namespace, name).await?.ok_or_else(|| ApiError::not_found(endpoint.subject(name)))
}

async fn bind(any: &Endpoint, target: &Value, binding: &mut Binding) -> Result<(), ApiError> {
    let [api_version, kind, name, uid] =
        ["apiVersion", "kind", "name", "uid"].map(|field| target[field].as_str().unwrap_or_default());
    let (group, version) = api_version.split_once('/').unwrap_or(("", api_version));
    let (plural, slot) = match (group, kind) {
        ("", "Pod") => ("pods", &mut binding.pod),
        ("", "Secret") => ("secrets", &mut binding.secret),
        ("", "Node") => ("nodes", &mut binding.node),
        _ => {
            let gate = " (feature gate APIServerWebhookAuthenticationToken is disabled)";
            let why = if attestations::is_webhook(target) { gate } else { "" };
            return Err(ApiError::bad_request(format_args!(
                "cannot bind token to object of type {group}/{version}, Kind={kind}{why}"
            )));
        }
    };
    let object = existing(any, plural, &binding.namespace, name).await?;
    *slot = Some(reference(&object));
    if kind == "Pod" {
        let account = &binding.serviceaccount.name;
        if object["spec"]["serviceAccountName"] != **account {
            return Err(ApiError::bad_request(format_args!(
                "cannot bind token for serviceaccount {account:?} to pod running with different serviceaccount name."
            )));
        }
        if let Some(name) = object["spec"]["nodeName"].as_str().filter(|name| !name.is_empty()) {
            let node = any.registry().endpoint("v1", "nodes")?.find("", name).await?;
            binding.node =
                Some(node.as_ref().map_or(Reference { name: name.to_owned(), uid: String::new() }, reference));
        }
    }
    if !uid.is_empty() && uid != meta(&object, "uid") {
        let why = format!(
            "the UID in the bound object reference ({uid}) does not match the UID in record. The object might have \
             been deleted and then recreated"
        );
        return Err(ApiError::conflict(Subject { group: "", kind, name }, why));
    }
    Ok(())
}
