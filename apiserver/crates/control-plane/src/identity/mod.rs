//! The controllers that issue certificates and tokens, and clear old ones away.

pub(crate) mod account_tokens;
pub(crate) mod approval;
pub(crate) mod bootstrap_tokens;
mod kubelet_serving;
mod request;
pub(crate) mod request_expiry;
pub(crate) mod signing;
pub(crate) mod trust_bundle;
pub(crate) mod unused_tokens;

use std::sync::Arc;

use base64::Engine;
use base64::prelude::BASE64_STANDARD;
use coracle_cluster::{Trigger, Worker};
use coracle_schema::Value;

pub use self::kubelet_serving::{OwnMachine, approve_kubelet_serving_certificates};
pub use self::signing::Authority;
use crate::Context;

/// Turns claims, as JSON, into a service account's token.
pub type TokenSigner = Arc<dyn Fn(&[u8]) -> Result<String, coracle_registry::ApiError> + Send + Sync>;

/// The form of bytes in an object.
fn bytes(content: impl AsRef<[u8]>) -> Value {
    BASE64_STANDARD.encode(content).into()
}

/// Calls `react` now, and whenever the authorities that clients are to trust change.
fn on_root_ca(context: &Context, worker: &Worker, react: impl Fn(&Trigger) + Send + 'static) {
    let (mut root_ca, trigger) = (context.root_ca.clone(), worker.trigger.clone());
    context.runtime.spawn(async move {
        react(&trigger);
        while root_ca.changed().await.is_ok() {
            react(&trigger);
        }
    });
}
