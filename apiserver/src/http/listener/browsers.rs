//! The headers that only browsers read: strict transport security, and cross-origin resource sharing.

use std::rc::Rc;

use actix_http::{HttpMessage, Request};
use actix_web::HttpResponse;
use actix_web::http::Method;
use actix_web::http::header::{self, HeaderValue};
use futures_util::FutureExt;
use regex_automata::meta::Regex;
use regex_automata::util::syntax;

use crate::base::StartError;
use crate::http::transport::Application;

const SHARING: [(header::HeaderName, &str); 4] = [
    (header::ACCESS_CONTROL_ALLOW_METHODS, "POST, GET, OPTIONS, PUT, DELETE, PATCH"),
    (
        header::ACCESS_CONTROL_ALLOW_HEADERS,
        "Content-Type, Content-Length, Accept-Encoding, X-CSRF-Token, Authorization, X-Requested-With, If-Modified-Since",
    ),
    (header::ACCESS_CONTROL_EXPOSE_HEADERS, "Date"),
    (header::ACCESS_CONTROL_ALLOW_CREDENTIALS, "true"),
];

#[derive(Clone, Default)]
pub(super) struct Browsers {
    transport_security: Option<HeaderValue>,
    origins: Vec<Regex>,
}

fn transport_security(directives: &[String]) -> Result<Option<HeaderValue>, StartError> {
    let is_known = |directive: &String| match directive.strip_prefix("max-age=") {
        Some(seconds) => seconds.parse::<u64>().is_ok(),
        None => ["includeSubDomains", "preload"].contains(&directive.as_str()),
    };
    if let Some(other) = directives.iter().find(|directive| !is_known(directive)) {
        let problem = format!("{other:?} is not a directive; give max-age=SECONDS, includeSubDomains or preload");
        return Err(StartError::Flag { flag: "strict-transport-security-directives", problem });
    }
    Ok(directives.join("; ").try_into().ok().filter(|_| !directives.is_empty()))
}

fn origin(pattern: &String) -> Result<Regex, StartError> {
    let bad = |fault: &str| StartError::Flag {
        flag: "cors-allowed-origins",
        problem: format!(r"{pattern:?} {fault}; give one such as ^https://example\.com$"),
    };
    // Origins are ASCII, and so are the classes of Go's expressions.
    let compiled = Regex::builder().syntax(syntax::Config::new().unicode(false).utf8(false)).build(pattern);
    let compiled = compiled.map_err(|_| bad("is not a regular expression"))?;
    // Otherwise anybody could register a longer name that matches.
    let is_pinned = (pattern.contains('^') || pattern.contains("//")) && pattern.contains(['$', ':']);
    is_pinned.then_some(compiled).ok_or_else(|| bad("does not pin both ends of the host"))
}

impl Browsers {
    pub(super) fn new(directives: &[String], origins: &[String]) -> Result<Self, StartError> {
        let origins = origins.iter().map(origin).collect::<Result<_, _>>()?;
        Ok(Browsers { transport_security: transport_security(directives)?, origins })
    }

    fn allowed_origin(&self, request: &Request) -> Option<HeaderValue> {
        let origin = request.headers().get(header::ORIGIN)?;
        self.origins.iter().any(|allowed| allowed.is_match(origin.as_bytes())).then(|| origin.clone())
    }

    /// It comes before authentication, since a browser's preflight request has no credentials.
    pub(super) fn wrap(self, application: Application) -> Application {
        if self.transport_security.is_none() && self.origins.is_empty() {
            return application;
        }
        Rc::new(move |request| {
            let (origin, transport_security) = (self.allowed_origin(&request), self.transport_security.clone());
            let answer = match origin.is_some() && request.method() == Method::OPTIONS {
                true => std::future::ready(HttpResponse::NoContent().finish()).boxed_local(),
                false => application(request),
            };
            answer.map(|response| with_headers(response, origin, transport_security)).boxed_local()
        })
    }
}

fn with_headers(
    mut response: HttpResponse,
    origin: Option<HeaderValue>,
    transport_security: Option<HeaderValue>,
) -> HttpResponse {
    let headers = response.headers_mut();
    if let Some(directives) = transport_security {
        headers.insert(header::STRICT_TRANSPORT_SECURITY, directives);
    }
    if let Some(origin) = origin {
        headers.insert(header::ACCESS_CONTROL_ALLOW_ORIGIN, origin);
        SHARING.into_iter().for_each(|(name, value)| drop(headers.insert(name, HeaderValue::from_static(value))));
    }
    response
}
