//! Rights to a signer of certificates. It is no object, only a name that roles can refer to.

use coracle_kinds::User;
use coracle_registry::{AccessRequest, Authorizer, ResourceAttributes};

/// Whether the user has `verb` on the signer, or on all signers of its domain.
pub(crate) async fn permit(authorizer: &dyn Authorizer, user: &User, verb: &str, signer: &str) -> bool {
    let whole_domain = format!("{}/*", signer.split('/').next().unwrap_or_default());
    for name in [signer, &whole_domain] {
        let (group, version, resource) = ("certificates.k8s.io", "*", "signers");
        let about = ResourceAttributes { group, version, resource, name, ..Default::default() };
        if authorizer.decide(&AccessRequest::resource(user, verb, about)).await.allowed() {
            return true;
        }
    }
    false
}
