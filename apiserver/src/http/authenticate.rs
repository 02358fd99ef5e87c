//! The filter that finds out who is asking.

use coracle_kinds::User;
use coracle_registry::ApiError;

use super::exchange::Exchange;

pub(super) async fn user(exchange: &Exchange) -> Result<User, ApiError> {
    let Exchange { state, request, info, call, .. } = exchange;
    let certificate = exchange.peer.certificate.as_ref();
    state.access.authenticator.authenticate(&state.registry, call, certificate, request.headers(), &info.path).await
}
