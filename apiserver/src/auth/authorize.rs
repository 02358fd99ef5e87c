//! Closed by default: `system:masters` may do anything, and everyone else may only read the version and health.

use actix_web::http::header::HeaderMap;
use coracle_kinds::User;

use super::MASTERS;
use super::authenticate::with_implied_group;
use crate::http::{RequestInfo, Target};
use crate::status::{ApiError, Subject};

const PUBLIC_PATHS: [&str; 5] = ["/version", "/version/", "/healthz", "/livez", "/readyz"];

fn is_master(user: &User) -> bool {
    user.groups.iter().any(|group| group == MASTERS)
}

pub(crate) fn authorize(user: &User, info: &RequestInfo) -> Result<(), ApiError> {
    let RequestInfo { verb, path, target } = info;
    match target {
        _ if is_master(user) => Ok(()),
        Some(target) => Err(refusal(user, verb, target)),
        None if *verb == "get" && PUBLIC_PATHS.contains(&path.as_str()) => Ok(()),
        None => Err(ApiError::forbidden(
            Subject::default(),
            format_args!("User {:?} cannot {verb} path {path:?}", user.name),
        )),
    }
}

/// The user that the `Impersonate-` headers name, or else `user`.
pub(crate) fn impersonate(user: User, headers: &HeaderMap) -> Result<User, ApiError> {
    if !headers.keys().any(|name| name.as_str().starts_with("impersonate-")) {
        return Ok(user);
    }
    let values = |name: &str| -> Vec<String> {
        headers.get_all(name).map(|value| String::from_utf8_lossy(value.as_bytes()).into_owned()).collect()
    };
    let name = values("impersonate-user").into_iter().next().filter(|name| !name.is_empty());
    let name = name.ok_or_else(|| ApiError::bad_request("Impersonate- headers need an Impersonate-User header"))?;
    if !is_master(&user) {
        return Err(refusal(&user, "impersonate", &Target { plural: "users".to_owned(), name, ..Target::default() }));
    }
    let mut other = User::new(name, values("impersonate-group"));
    other.uid = values("impersonate-uid").into_iter().next().unwrap_or_default();
    for header in headers.keys() {
        if let Some(key) = header.as_str().strip_prefix("impersonate-extra-") {
            let key = percent_encoding::percent_decode_str(key).decode_utf8_lossy().into_owned();
            other.extra.insert(key, values(header.as_str()));
        }
    }
    Ok(with_implied_group(other))
}

fn refusal(user: &User, verb: &str, target: &Target) -> ApiError {
    let Target { group, plural, namespace, name, subresource, .. } = target;
    let resource = if subresource.is_empty() { plural.clone() } else { format!("{plural}/{subresource}") };
    let scope = if namespace.is_empty() {
        "at the cluster scope".to_owned()
    } else {
        format!("in the namespace {namespace:?}")
    };
    let why = format!("User {:?} cannot {verb} resource {resource:?} in API group {group:?} {scope}", user.name);
    ApiError::forbidden(Subject { group, kind: plural, name }, why)
}
