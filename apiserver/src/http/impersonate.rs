//! The filter that lets one user act as another. Each part of the new identity is a right of its own.

use std::collections::BTreeMap;

use actix_web::http::header::HeaderMap;
use coracle_kinds::User;
use coracle_registry::{AccessRequest, ApiError, ResourceAttributes, account};

use super::exchange::Exchange;
use crate::access::{ANONYMOUS, UNAUTHENTICATED, with_implied_group};

/// The group of the rights to take a uid or an extra value.
const AUTHENTICATION: &str = "authentication.k8s.io";

/// The user that the `Impersonate-` headers name, if there are any.
pub(super) async fn user(exchange: &Exchange) -> Result<Option<User>, ApiError> {
    let headers = exchange.request.headers();
    if !headers.keys().any(|name| name.as_str().starts_with("impersonate-")) {
        return Ok(None);
    }
    let mut other = read(headers);
    if other == User::default() {
        return Ok(None);
    }
    if other.name.is_empty() {
        return Err(ApiError::bad_request("Impersonate- headers need an Impersonate-User header"));
    }
    for right in rights(&other) {
        let access_request = AccessRequest::resource(&exchange.call.user, "impersonate", right);
        let decision = Box::pin(exchange.state.access.authorizer.decide(&access_request)).await;
        if !decision.allowed() {
            return Err(access_request.refusal(&decision));
        }
    }
    if let Some((namespace, _)) = account::of_user(&other.name).filter(|_| other.groups.is_empty()) {
        other.groups = account::groups(namespace).into();
    }
    if other.name == ANONYMOUS && !other.groups.iter().any(|group| group == UNAUTHENTICATED) {
        other.groups.push(UNAUTHENTICATED.to_owned());
    }
    Ok(Some(with_implied_group(other)))
}

fn read(headers: &HeaderMap) -> User {
    let values = |name: &str| headers.get_all(name).map(|value| String::from_utf8_lossy(value.as_bytes()).into_owned());
    let mut extra = BTreeMap::<String, Vec<String>>::new();
    for header in headers.keys() {
        if let Some(key) = header.as_str().strip_prefix("impersonate-extra-") {
            let key = percent_encoding::percent_decode_str(key).decode_utf8_lossy().into_owned();
            extra.entry(key).or_default().extend(values(header.as_str()));
        }
    }
    let mut user = User::new(values("impersonate-user").next().unwrap_or_default(), values("impersonate-group"));
    user.uid = values("impersonate-uid").next().unwrap_or_default();
    user.extra = extra;
    user
}

fn rights(other: &User) -> Vec<ResourceAttributes<'_>> {
    let core = |resource, name| ResourceAttributes { resource, name, ..Default::default() };
    let detail = |resource, name| ResourceAttributes { group: AUTHENTICATION, version: "v1", ..core(resource, name) };
    let mut rights = vec![match account::of_user(&other.name) {
        Some((namespace, name)) => ResourceAttributes { namespace, ..core("serviceaccounts", name) },
        None => core("users", &other.name),
    }];
    for group in &other.groups {
        rights.push(core("groups", group));
    }
    for (key, values) in &other.extra {
        for value in values {
            rights.push(ResourceAttributes { subresource: key, ..detail("userextras", value) });
        }
    }
    if !other.uid.is_empty() {
        rights.push(detail("uids", &other.uid));
    }
    rights
}
