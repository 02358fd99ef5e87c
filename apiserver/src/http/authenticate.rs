//! The filter that finds out who is asking.

use actix_web::http::header;
use coracle_kinds::User;

use super::exchange::Exchange;
use crate::auth::ClientCertificate;
use crate::status::ApiError;

pub(super) async fn user(exchange: &Exchange) -> Result<User, ApiError> {
    let certificate = exchange.request.conn_data::<ClientCertificate>();
    exchange.state.access.authenticator.authenticate(certificate, exchange.header(header::AUTHORIZATION).as_bytes())
}
