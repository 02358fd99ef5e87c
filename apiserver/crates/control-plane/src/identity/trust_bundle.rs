//! Publishes the authorities of the API server's certificate as a ClusterTrustBundle.

use std::sync::Arc;

use coracle_cluster::{Cluster, Identity, Plan, Write, kinds};
use coracle_controllers::RootCa;
use coracle_kinds::Feature;
use coracle_registry::ApiError;
use coracle_schema::json;

use crate::Context;

const SIGNER: &str = "kubernetes.io/kube-apiserver-serving";
const ACCOUNT: &str = "kube-apiserver-serving-clustertrustbundle-publisher";

pub(crate) fn start(context: &Context) {
    if !context.cluster.has(Feature::ClusterTrustBundle) {
        return;
    }
    let (worker, root_ca) =
        (context.worker(Identity::controller("ca_clustertrustbundle", ACCOUNT, ACCOUNT)), context.root_ca.clone());
    super::on_root_ca(context, &worker, |trigger| trigger.now(SIGNER));
    worker.on_either(&context.cluster.outlines(&kinds::TRUST_BUNDLES), |trigger, _| trigger.now(SIGNER));
    worker.start(move |cluster, _| gather(cluster, root_ca.borrow().clone()));
}

async fn gather(cluster: Cluster, root_ca: Arc<dyn RootCa>) -> Result<Plan, ApiError> {
    let name =
        format!("{}:{}", SIGNER.replace('/', ":"), hex::encode(&openssl::sha::sha256(root_ca.pem().as_bytes())[..12]));
    let mut bundles = cluster.list(&kinds::TRUST_BUNDLES, "").await?;
    bundles.retain(|bundle| bundle.get("spec.signerName").str() == SIGNER);
    let (present, outdated): (Vec<_>, Vec<_>) = bundles.iter().partition(|bundle| bundle.name() == name);
    let mut next = present.first().map_or_else(|| json!({"metadata": {"name": name}}), |bundle| bundle.value.clone());
    next["spec"] = json!({"signerName": SIGNER, "trustBundle": root_ca.pem()});
    let mut plan = Plan::of(match present.first() {
        Some(bundle) => Write::replace(bundle, next),
        None => Some(Write::create(&kinds::TRUST_BUNDLES, next)),
    });
    plan.write_all(outdated.iter().map(|bundle| Write::delete(bundle)));
    Ok(plan)
}
