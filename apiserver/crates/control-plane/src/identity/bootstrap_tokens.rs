//! Signs the public `cluster-info` with each bootstrap token, so that a joining node can trust it, and deletes tokens
//! that have expired.

use base64::Engine;
use base64::prelude::BASE64_URL_SAFE_NO_PAD;
use coracle_cluster::{Cluster, Document, Identity, Plan, Write, kinds};
use coracle_registry::ApiError;
use coracle_runtime::clock::Now;
use coracle_schema::{json, time};
use openssl::error::ErrorStack;
use openssl::hash::MessageDigest;
use openssl::pkey::PKey;
use openssl::sign::Signer;

use crate::Context;

const CLUSTER_INFO: &str = "kube-public/cluster-info";
const SIGNATURE: &str = "jws-kubeconfig-";

pub(crate) fn start_cleaning(context: &Context) {
    context.for_each(
        Identity::controller("token_cleaner", "token-cleaner", "token-cleaner"),
        &kinds::SECRETS,
        |secret, now| {
            let mut plan = Plan::default();
            if is_token(secret) && !secret.is_deleted() && has_expired(secret, &mut plan, now) {
                plan.write(Write::delete(secret).pinned());
            }
            plan
        },
    );
}

pub(crate) fn start_signing(context: &Context) {
    let worker = context.worker(Identity::controller("bootstrap_signer_queue", "bootstrap-signer", "bootstrap-signer"));
    for kind in [&kinds::SECRETS, &kinds::CONFIG_MAPS] {
        worker.on_either(&context.cluster.outlines(kind), |trigger, object| {
            if object.key == CLUSTER_INFO || object.key.starts_with("kube-system/bootstrap-token-") {
                trigger.now(CLUSTER_INFO);
            }
        });
    }
    worker.start(|cluster, _| sign_all(cluster));
}

fn field(secret: &Document, name: &str) -> String {
    String::from_utf8_lossy(&secret.get("data").key(name).bytes()).into_owned()
}

fn is_token(secret: &Document) -> bool {
    secret.namespace() == "kube-system" && secret.get("type").str() == "bootstrap.kubernetes.io/token"
}

/// A time that cannot be read has passed.
fn has_expired(token: &Document, plan: &mut Plan, now: Now) -> bool {
    let expiration = field(token, "expiration");
    !expiration.is_empty() && time::parse(&expiration).ok().is_none_or(|time| plan.is_past(time, now))
}

/// A JSON Web Signature without its content.
fn signature(content: &str, id: &str, secret: &str) -> Result<String, ErrorStack> {
    let [header, content] =
        [&json!({"alg": "HS256", "kid": id}).to_string(), content].map(|it| BASE64_URL_SAFE_NO_PAD.encode(it));
    let key = PKey::hmac(secret.as_bytes())?;
    let code =
        Signer::new(MessageDigest::sha256(), &key)?.sign_oneshot_to_vec(format!("{header}.{content}").as_bytes())?;
    Ok(format!("{header}..{}", BASE64_URL_SAFE_NO_PAD.encode(code)))
}

async fn sign_all(cluster: Cluster) -> Result<Plan, ApiError> {
    let (mut plan, info) = (Plan::default(), cluster.get(&kinds::CONFIG_MAPS, CLUSTER_INFO).await?);
    let Some(info) = info.filter(|info| info.get("data").key("kubeconfig").exists()) else { return Ok(plan) };
    let secrets = cluster.outlines(&kinds::SECRETS).synced().await?.filter("kube-system", |_| true);
    let mut next = info.value.clone();
    next["data"].make_object().retain(|name, _| !name.starts_with(SIGNATURE));
    for token in cluster.get_each(&secrets).await?.iter().filter(|secret| is_token(secret)) {
        let [id, secret, signs] =
            ["token-id", "token-secret", "usage-bootstrap-signing"].map(|name| field(token, name));
        let is_whole = token.name().strip_prefix("bootstrap-token-") == Some(&id) && !secret.is_empty();
        if is_whole && signs == "true" && !has_expired(token, &mut plan, cluster.now()) {
            let signature =
                signature(info.get("data").key("kubeconfig").str(), &id, &secret).map_err(ApiError::internal)?;
            next["data"][&format!("{SIGNATURE}{id}")] = signature.into();
        }
    }
    plan.write_all(Write::replace(&info, next));
    Ok(plan)
}
