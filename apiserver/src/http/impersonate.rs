//! The filter that lets one user act as another.

use coracle_kinds::User;

use super::exchange::Exchange;
use crate::auth::{Question, ResourceAttributes, with_implied_group};
use crate::status::ApiError;

/// The user that the `Impersonate-` headers name, if there are any.
pub(super) async fn user(exchange: &Exchange) -> Result<Option<User>, ApiError> {
    let headers = exchange.request.headers();
    if !headers.keys().any(|name| name.as_str().starts_with("impersonate-")) {
        return Ok(None);
    }
    let values = |name: &str| -> Vec<String> {
        headers.get_all(name).map(|value| String::from_utf8_lossy(value.as_bytes()).into_owned()).collect()
    };
    let name = values("impersonate-user").into_iter().next().filter(|name| !name.is_empty());
    let name = name.ok_or_else(|| ApiError::bad_request("Impersonate- headers need an Impersonate-User header"))?;
    let attributes = ResourceAttributes { resource: "users", name: &name, ..Default::default() };
    let question = Question::resource(&exchange.call.user, "impersonate", attributes);
    let decision = exchange.state.access.authorizer.decide(&question).await;
    if !decision.allowed() {
        return Err(question.refusal(&decision));
    }
    let mut other = User::new(name, values("impersonate-group"));
    other.uid = values("impersonate-uid").into_iter().next().unwrap_or_default();
    for header in headers.keys() {
        if let Some(key) = header.as_str().strip_prefix("impersonate-extra-") {
            let key = percent_encoding::percent_decode_str(key).decode_utf8_lossy().into_owned();
            other.extra.insert(key, values(header.as_str()));
        }
    }
    Ok(Some(with_implied_group(other)))
}
