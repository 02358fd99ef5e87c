//! Where a request carries a bearer token.

use std::borrow::Cow;

use actix_web::http::header::{AUTHORIZATION, HeaderMap, SEC_WEBSOCKET_PROTOCOL, UPGRADE};
use base64::prelude::{BASE64_URL_SAFE_NO_PAD, Engine};

/// A browser cannot set headers on a WebSocket, so it offers its token as a subprotocol.
const TOKEN_PROTOCOL: &[u8] = b"base64url.bearer.authorization.k8s.io.";

pub(super) fn token(headers: &HeaderMap) -> Result<Option<Cow<'_, [u8]>>, &'static str> {
    match headers.get(AUTHORIZATION).and_then(|value| in_authorization(value.as_bytes())) {
        Some(token) => Ok(Some(token.into())),
        None => Ok(in_subprotocol(headers)?.map(Cow::from)),
    }
}

fn in_authorization(value: &[u8]) -> Option<&[u8]> {
    let mut words = value.trim_ascii().split(|&byte| byte == b' ');
    words.next().filter(|scheme| scheme.eq_ignore_ascii_case(b"bearer"))?;
    words.next().filter(|token| !token.is_empty())
}

fn in_subprotocol(headers: &HeaderMap) -> Result<Option<Vec<u8>>, &'static str> {
    if !headers.get(UPGRADE).is_some_and(|protocol| protocol.as_bytes().eq_ignore_ascii_case(b"websocket")) {
        return Ok(None);
    }
    let lists = headers.get_all(SEC_WEBSOCKET_PROTOCOL);
    let offered = lists.flat_map(|list| list.as_bytes().split(|&byte| byte == b',')).map(<[u8]>::trim_ascii);
    let (tokens, others): (Vec<_>, Vec<_>) = offered.partition(|protocol| protocol.starts_with(TOKEN_PROTOCOL));
    match tokens[..] {
        [] => Ok(None),
        // The answer must name one of the offers, and must not repeat the token.
        [_] if others.is_empty() => Err("a token is the only WebSocket subprotocol"),
        [protocol] => BASE64_URL_SAFE_NO_PAD
            .decode(&protocol[TOKEN_PROTOCOL.len()..])
            .map(|token| Some(token).filter(|token| !token.is_empty()))
            .map_err(|_| "the token in the WebSocket subprotocol is not unpadded base64url"),
        _ => Err("several WebSocket subprotocols are tokens"),
    }
}
