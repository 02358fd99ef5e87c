//! Only its signer may answer a PodCertificateRequest. That is a rule of the kind, and no plugin that can be switched off.

use async_trait::async_trait;
use coracle_registry::{ApiError, Behaviour, Call, Endpoint, Transaction};
use coracle_schema::Value;

use super::trial::Trial;
use crate::access::signers;
use crate::base::values::text;

pub(super) struct PodCertificateRequest;

#[async_trait]
impl Behaviour for PodCertificateRequest {
    async fn begin(
        &self,
        endpoint: &Endpoint,
        call: &Call,
        object: &mut Value,
        old: Option<&Value>,
    ) -> Result<Option<Box<dyn Transaction>>, ApiError> {
        let Some(old) = old.filter(|_| call.subresource == "status") else { return Ok(None) };
        let (trial, signer) = (Trial::new(endpoint, call, object, Some(old))?, text(&old["spec"]["signerName"]));
        if trial.object["status"] == old["status"]
            || signers::permit(&*endpoint.registry().authorizer()?, &call.user, "sign", signer).await
        {
            return Ok(None);
        }
        let mut errors = trial.faults();
        if errors.is_empty() {
            let user = &call.user.name;
            errors.forbidden(
                "spec.signerName",
                format!(r#"User {user:?} is not permitted to "sign" for signer {signer:?}"#),
            );
        }
        Err(trial.refusal(errors))
    }
}
