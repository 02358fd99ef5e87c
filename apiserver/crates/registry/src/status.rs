//! Failures as clients see them: a `Status` with the reference's code, reason and details.

use std::fmt::{self, Display};

use coracle_kinds::{FieldErrors, Rejection, Resource};
use coracle_schema::{Value, json};
use coracle_storage::Error as StorageError;

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Reason {
    BadRequest,
    Unauthorized,
    Forbidden,
    NotFound,
    MethodNotAllowed,
    NotAcceptable,
    AlreadyExists,
    Conflict,
    Expired,
    RequestEntityTooLarge,
    UnsupportedMediaType,
    Invalid,
    TooManyRequests,
    InternalError,
    /// A 500 whose Status names no reason.
    Unknown,
    ServiceUnavailable,
    Timeout,
    /// A webhook's denial, or a code that Kubernetes has no reason for. It is none of the above, whatever it claims: no
    /// caller may take it for a lost race or a missing object.
    Denied(u16),
}

impl Reason {
    pub fn code(self) -> u16 {
        match self {
            Self::BadRequest => 400,
            Self::Unauthorized => 401,
            Self::Forbidden => 403,
            Self::NotFound => 404,
            Self::MethodNotAllowed => 405,
            Self::NotAcceptable => 406,
            Self::AlreadyExists | Self::Conflict => 409,
            Self::Expired => 410,
            Self::RequestEntityTooLarge => 413,
            Self::UnsupportedMediaType => 415,
            Self::Invalid => 422,
            Self::TooManyRequests => 429,
            Self::InternalError | Self::Unknown => 500,
            Self::ServiceUnavailable => 503,
            Self::Timeout => 504,
            Self::Denied(code) => code,
        }
    }
}

/// What a failure is about. `kind` holds a resource's plural, except where the reference gives a kind.
#[derive(Debug, Clone, Copy, Default)]
pub struct Subject<'a> {
    pub group: &'a str,
    pub kind: &'a str,
    pub name: &'a str,
}

impl<'a> Subject<'a> {
    pub fn resource(resource: &'a Resource, name: &'a str) -> Self {
        Subject { group: resource.group(), kind: &resource.plural, name }
    }

    pub fn kind(resource: &'a Resource, name: &'a str) -> Self {
        Subject { group: resource.group(), kind: &resource.kind, name }
    }

    /// `deployments.apps`, or `pods` in the core group.
    pub fn qualified(&self) -> String {
        if self.group.is_empty() { self.kind.to_owned() } else { format!("{}.{}", self.kind, self.group) }
    }

    pub fn details(&self) -> Value {
        let members = [("name", self.name), ("group", self.group), ("kind", self.kind)];
        members.into_iter().filter(|(_, value)| !value.is_empty()).collect()
    }
}

impl Display for Subject<'_> {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(out, "{} {:?}", self.qualified(), self.name)
    }
}

#[derive(Debug, Clone, thiserror::Error)]
#[error("{message}")]
pub struct ApiError {
    pub reason: Reason,
    pub message: String,
    details: Option<Box<Value>>,
    /// The token with which an expired list can go on.
    continue_token: Option<String>,
    /// The reason that a webhook gave.
    stated_reason: Option<Box<str>>,
}

impl ApiError {
    pub fn new(reason: Reason, message: impl Display) -> Self {
        ApiError { reason, message: message.to_string(), details: None, continue_token: None, stated_reason: None }
    }

    pub(crate) fn continue_token(&self) -> Option<&str> {
        self.continue_token.as_deref()
    }

    pub fn about(self, subject: Subject<'_>) -> Self {
        ApiError { details: Some(Box::new(subject.details())), ..self }
    }

    /// A failure of the route, not of an object: the reference sends empty details with these.
    pub fn generic(reason: Reason, message: impl Display) -> Self {
        Self::new(reason, message).about(Subject::default())
    }

    pub fn bad_request(message: impl Display) -> Self {
        Self::new(Reason::BadRequest, message)
    }

    pub fn no_route() -> Self {
        Self::generic(Reason::NotFound, "the server could not find the requested resource")
    }

    pub fn method_not_allowed() -> Self {
        Self::generic(Reason::MethodNotAllowed, "the server does not allow this method on the requested resource")
    }

    pub fn not_found(subject: Subject<'_>) -> Self {
        Self::new(Reason::NotFound, format_args!("{subject} not found")).about(subject)
    }

    pub fn already_exists(subject: Subject<'_>) -> Self {
        Self::new(Reason::AlreadyExists, format_args!("{subject} already exists")).about(subject)
    }

    pub fn conflict(subject: Subject<'_>, why: impl Display) -> Self {
        Self::new(Reason::Conflict, format_args!("Operation cannot be fulfilled on {subject}: {why}")).about(subject)
    }

    pub fn forbidden(subject: Subject<'_>, why: impl Display) -> Self {
        let message = match (subject.kind, subject.name) {
            ("", _) => format!("forbidden: {why}"),
            (_, "") => format!("{} is forbidden: {why}", subject.qualified()),
            _ => format!("{subject} is forbidden: {why}"),
        };
        Self::new(Reason::Forbidden, message).about(subject)
    }

    pub fn invalid(subject: Subject<'_>, errors: &FieldErrors) -> Self {
        let error = Self::new(Reason::Invalid, format_args!("{subject} is invalid: {errors}")).about(subject);
        errors.iter().fold(error, |error, cause| error.with_cause(cause.cause.reason(), &cause.message, &cause.field))
    }

    /// Refuses a request's options, such as `ListOptions`, if they have errors.
    pub fn check_options(kind: &str, errors: &FieldErrors) -> Result<(), Self> {
        let subject = Subject { group: "meta.k8s.io", kind, name: "" };
        if errors.is_empty() { Ok(()) } else { Err(Self::invalid(subject, errors)) }
    }

    pub fn rejected(resource: &Resource, name: &str, rejection: Rejection) -> Self {
        match rejection {
            Rejection::Invalid(errors) => Self::invalid(Subject::kind(resource, name), &errors),
            Rejection::TooLarge(why) => Self::too_large(why),
            other => Self::bad_request(other),
        }
    }

    /// Passes on the code, reason and details of a webhook's normalized Status, which may be null.
    pub fn denied(status: &Value, message: String) -> Self {
        let code = match status["code"].as_i64().unwrap_or_default() {
            ..400 => 400,
            code @ 400..1000 => code as u16,
            _ => 500,
        };
        ApiError {
            details: status.get("details").cloned().map(Box::new),
            stated_reason: status["reason"].as_str().map(Box::from),
            ..Self::new(Reason::Denied(code), message)
        }
    }

    pub fn too_large(why: impl Display) -> Self {
        Self::new(Reason::RequestEntityTooLarge, format_args!("Request entity too large: {why}"))
    }

    pub fn timeout(why: impl Display) -> Self {
        Self::generic(Reason::Timeout, format_args!("Timeout: {why}"))
    }

    pub fn internal(cause: impl Display) -> Self {
        let cause = cause.to_string();
        Self::new(Reason::InternalError, format_args!("Internal error occurred: {cause}")).with_cause("", &cause, "")
    }

    pub fn with_cause(mut self, reason: &str, message: &str, field: &str) -> Self {
        let members = [("reason", reason), ("message", message), ("field", field)];
        let cause: Value = members.into_iter().filter(|(_, value)| !value.is_empty()).collect();
        match &mut self.details.get_or_insert_default()["causes"] {
            Value::Array(causes) => causes.push(cause),
            absent => *absent = json!([cause]),
        }
        self
    }

    pub fn has_cause(&self, reason: &str) -> bool {
        self.details.iter().flat_map(|details| details["causes"].items()).any(|cause| cause["reason"] == reason)
    }

    pub fn with_retry_after(mut self, seconds: u32) -> Self {
        self.details.get_or_insert_default()["retryAfterSeconds"] = seconds.into();
        self
    }

    pub fn retry_after(&self) -> Option<u64> {
        self.details.as_ref()?["retryAfterSeconds"].as_u64()
    }

    pub fn to_status(&self) -> Value {
        let mut status = json!({
            "kind": "Status",
            "apiVersion": "v1",
            "metadata": {},
            "status": "Failure",
            "message": self.message,
            "code": self.reason.code(),
        });
        match (self.reason, &self.stated_reason) {
            (_, Some(stated)) => status["reason"] = (**stated).into(),
            (Reason::Unknown | Reason::Denied(_), None) => {}
            (reason, None) => status["reason"] = format!("{reason:?}").into(),
        }
        if let Some(details) = &self.details {
            status["details"] = (**details).clone();
        }
        if let Some(token) = &self.continue_token {
            status["metadata"]["continue"] = token.as_str().into();
        }
        status
    }
}

/// A `Status` that reports success.
pub fn success() -> Value {
    json!({"kind": "Status", "apiVersion": "v1", "metadata": {}, "status": "Success"})
}

impl From<StorageError> for ApiError {
    fn from(error: StorageError) -> Self {
        match error {
            StorageError::Expired { requested, floor } => {
                Self::new(Reason::Expired, format_args!("too old resource version: {requested} ({floor})"))
            }
            StorageError::ContinueExpired { fresh } => {
                let message = "The provided continue parameter is too old to display a consistent list result. \
                    Start a new list without it, or go on with the token in this response: the remaining items \
                    will then show changes made since the first page.";
                ApiError { continue_token: Some(fresh.to_string()), ..Self::new(Reason::Expired, message) }
            }
            StorageError::TooLarge { requested, present } => {
                Self::timeout(format_args!("Too large resource version: {requested}, current: {present}"))
                    .with_cause("ResourceVersionTooLarge", "Too large resource version", "")
                    .with_retry_after(1)
            }
            StorageError::Closed => {
                Self::new(Reason::ServiceUnavailable, "the server is shutting down").with_retry_after(1)
            }
            // Neither has `Retry-After`, on which client-go would repeat a request that may have done some of its work.
            error @ StorageError::Unavailable(_) => Self::new(Reason::ServiceUnavailable, error),
            error @ StorageError::OutcomeUnknown(_) => Self::timeout(error),
            error @ (StorageError::Oversized { .. } | StorageError::OversizedForEtcd { .. }) => Self::too_large(error),
            other => Self::internal(other),
        }
    }
}

/// An object that has gone meanwhile needs nothing more.
pub fn unless_gone<T>(outcome: Result<T, ApiError>) -> Result<(), ApiError> {
    match outcome {
        Err(error) if error.reason != Reason::NotFound => Err(error),
        _ => Ok(()),
    }
}
