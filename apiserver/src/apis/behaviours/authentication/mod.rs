//! TokenReview and SelfSubjectReview, which say who someone is, and TokenRequest, which gives an account a token.

mod attestations;
mod token_request;

use async_trait::async_trait;
use coracle_kinds::User;
use coracle_registry::{ApiError, Behaviour, Call, Endpoint};
use coracle_schema::{Type, Value, json, managed, normalize, time};
use jiff::Timestamp;

pub(super) use self::token_request::TokenRequest;
use crate::access::{AccessHandle, Failure};

const API_VERSION: &str = "authentication.k8s.io/v1";

pub(super) struct SelfSubjectReview;

#[async_trait]
impl Behaviour for SelfSubjectReview {
    async fn act(&self, _: &Endpoint, call: &Call, _: Value) -> Result<Value, ApiError> {
        let metadata = json!({"creationTimestamp": time::format(Timestamp::now())});
        answer("SelfSubjectReview", json!({"metadata": metadata, "status": {"userInfo": user_info(&call.user)}}))
    }
}

pub(super) struct TokenReview(pub(super) AccessHandle);

#[async_trait]
impl Behaviour for TokenReview {
    fn receive(&self, call: &Call, review: &mut Value) -> Result<(), ApiError> {
        track("TokenReview", call, review)
    }

    async fn act(&self, endpoint: &Endpoint, call: &Call, mut review: Value) -> Result<Value, ApiError> {
        let token = review["spec"]["token"].as_str().unwrap_or_default();
        if token.is_empty() {
            return Err(ApiError::bad_request("token is required for TokenReview in authentication"));
        }
        let (registry, audiences) = (endpoint.registry(), audiences(&review));
        let access = self.0.get()?;
        let status = match access.authenticator.review(registry, call, token.trim().as_bytes(), &audiences).await {
            Ok((user, audiences)) => json!({"authenticated": true, "user": user_info(&user), "audiences": audiences}),
            Err(Failure::Unknown) => json!({"error": "invalid bearer token"}),
            Err(Failure::Refused(why)) => json!({"error": format!("[invalid bearer token, {why}]")}),
            Err(Failure::Unavailable(error)) => return Err(error),
        };
        review["status"] = status;
        answer("TokenReview", review)
    }
}

fn audiences(request: &Value) -> Vec<String> {
    let listed = request["spec"]["audiences"].as_array().into_iter().flatten();
    listed.filter_map(Value::as_str).map(str::to_owned).collect()
}

fn user_info(user: &User) -> Value {
    json!({"username": user.name, "uid": user.uid, "groups": user.groups, "extra": user.extra})
}

fn type_of(kind: &str) -> Result<&'static Type, ApiError> {
    Type::kind(API_VERSION, kind).ok_or_else(|| ApiError::internal(format_args!("no {kind} type")))
}

/// The reference records the manager of a request's fields, though it stores nothing.
fn track(kind: &str, call: &Call, request: &mut Value) -> Result<(), ApiError> {
    let write = managed::Write::new(type_of(kind)?, API_VERSION, &call.field_manager, Timestamp::now());
    write.subresource(&call.subresource).update(None, request);
    Ok(())
}

fn answer(kind: &str, mut object: Value) -> Result<Value, ApiError> {
    object["apiVersion"] = API_VERSION.into();
    object["kind"] = kind.into();
    normalize(&mut object, type_of(kind)?).map_err(ApiError::internal)?;
    Ok(object)
}
