//! Carries requests and responses between the types of the protocol libraries and those of actix.

use std::rc::Rc;

use actix_http::{HttpMessage, Payload};
use actix_web::HttpResponse;
use actix_web::body::BoxBody;
use actix_web::http::{Method, StatusCode, Uri, Version, header};
use coracle_registry::{ApiError, Reason};
use hyper::header::{HeaderName, HeaderValue};
use hyper::http::request::Parts;

use super::{MAX_HEADER_BYTES, Peer};
use crate::http::media::{Format, JSON};

/// What HTTP/2 counts for a header besides its name and value.
const HEADER_OVERHEAD: usize = 32;

/// Serves one request.
pub(super) async fn answer(peer: &Rc<Peer>, head: Parts, payload: Payload) -> hyper::Response<BoxBody> {
    peer.has_asked.set(true);
    let response = match request(peer, head, payload) {
        Ok(request) => (peer.application)(request).await,
        Err(code) => HttpResponse::build(code).content_type(JSON).body(refusal(code)),
    };
    let (head, body) = response.into_parts();
    let mut response = hyper::Response::new(body);
    *response.status_mut() = head.status().as_u16().try_into().unwrap_or_default();
    let headers = response.headers_mut();
    for (name, value) in head.headers() {
        if let (Ok(name), Ok(value)) = (HeaderName::try_from(name.as_str()), HeaderValue::try_from(value.as_bytes())) {
            // Only a backend's answer could have more than the map holds.
            let _ = headers.try_append(name, value);
        }
    }
    response
}

fn request(peer: &Rc<Peer>, given: Parts, payload: Payload) -> Result<actix_http::Request, StatusCode> {
    let sizes = given.headers.iter().map(|(name, value)| name.as_str().len() + value.len() + HEADER_OVERHEAD);
    if sizes.sum::<usize>() > MAX_HEADER_BYTES {
        return Err(StatusCode::REQUEST_HEADER_FIELDS_TOO_LARGE);
    }
    let mut request = actix_http::Request::with_payload(payload);
    let head = request.head_mut();
    head.method = Method::from_bytes(given.method.as_str().as_bytes()).or(Err(StatusCode::BAD_REQUEST))?;
    let target = given.uri.path_and_query().map_or("/", |target| target.as_str());
    head.uri = Uri::try_from(target).or(Err(StatusCode::BAD_REQUEST))?;
    head.version = match given.version {
        hyper::Version::HTTP_2 => Version::HTTP_2,
        hyper::Version::HTTP_11 => Version::HTTP_11,
        _ => Version::HTTP_10,
    };
    let authority = given.uri.authority().map(|authority| ("host", authority.as_str().as_bytes()));
    let headers = given.headers.iter().map(|(name, value)| (name.as_str(), value.as_bytes()));
    for (name, value) in authority.filter(|_| !given.headers.contains_key("host")).into_iter().chain(headers) {
        let name = header::HeaderName::try_from(name).or(Err(StatusCode::BAD_REQUEST))?;
        head.headers.append(name, header::HeaderValue::try_from(value).or(Err(StatusCode::BAD_REQUEST))?);
    }
    request.extensions_mut().insert(peer.clone());
    Ok(request)
}

/// The Status for a request that is refused before it is looked at.
pub(super) fn refusal(code: StatusCode) -> Vec<u8> {
    let message = match code {
        StatusCode::URI_TOO_LONG => "the URL is too long",
        StatusCode::REQUEST_HEADER_FIELDS_TOO_LARGE => "the headers are too many or too long",
        _ => "the request is not valid HTTP",
    };
    let reason = if code == StatusCode::BAD_REQUEST { Reason::BadRequest } else { Reason::Denied(code.as_u16()) };
    Format::default().finish(Format::default().status(&ApiError::new(reason, message)))
}
