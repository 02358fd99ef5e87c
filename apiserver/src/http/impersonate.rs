//! The filter that lets one user act as another.

use std::collections::BTreeMap;

use actix_web::http::header::HeaderMap;
use coracle_kinds::User;
use coracle_registry::ApiError;

use super::authorize;
use super::exchange::Exchange;
use crate::access::Impersonated;

/// The user that the `Impersonate-` headers name, if there are any.
pub(super) async fn user(exchange: &Exchange) -> Result<Option<Impersonated>, ApiError> {
    let headers = exchange.request.headers();
    if !headers.keys().any(|name| name.as_str().starts_with("impersonate-")) {
        return Ok(None);
    }
    let other = read(headers);
    if other == User::default() {
        return Ok(None);
    }
    if other.name.is_empty() {
        return Err(ApiError::bad_request("Impersonate- headers need an Impersonate-User header"));
    }
    let selected = authorize::selected_name(exchange);
    let (request, state) = (authorize::access_request(exchange, selected.as_deref()), &exchange.state);
    Box::pin(state.access.authorizer.impersonate(&request, other, state.registry.release())).await.map(Some)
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
