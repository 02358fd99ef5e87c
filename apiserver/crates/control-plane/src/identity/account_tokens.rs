//! Fills a Secret that asks for a service account's token, and deletes it when the account goes.

use std::sync::Arc;

use coracle_cluster::{Cluster, Document, Identity, Index, Plan, Write, kinds};
use coracle_controllers::RootCa;
use coracle_registry::{ApiError, account};
use coracle_schema::{Text, Value, json};
use foldhash::HashMap;
use parking_lot::Mutex;

use super::{TokenSigner, bytes};
use crate::Context;

pub(super) const TYPE: &str = "kubernetes.io/service-account-token";
const ACCOUNT_NAME: &str = "kubernetes.io/service-account.name";
const ACCOUNT_UID: &str = "kubernetes.io/service-account.uid";

/// The key of the account of each Secret that has just been deleted.
type Former = Arc<Mutex<HashMap<Text, String>>>;

pub(crate) fn start(context: &Context) {
    let identity =
        Identity::controller("serviceaccount_tokens_secret", "system:kube-controller-manager", "tokens-controller");
    let (worker, secrets, former) =
        (context.worker(identity), context.cluster.outlines(&kinds::SECRETS), Former::default());
    let (known, noted) = (secrets.clone(), former.clone());
    worker.on_either(&context.cluster.outlines(&kinds::SERVICE_ACCOUNTS), move |trigger, account| {
        known.find(Index::Account, &account.key).iter().for_each(|secret| trigger.now(&secret.key));
    });
    worker.on_change(&secrets, move |trigger, old, new| {
        let gone = old.filter(|_| new.is_none());
        noted
            .lock()
            .extend(gone.and_then(|it| Some((it.key.clone(), it.references(Index::Account).next()?.to_owned()))));
        old.or(new).into_iter().for_each(|secret| trigger.now(&secret.key));
    });
    super::on_root_ca(context, &worker, move |trigger| {
        secrets.all().iter().for_each(|secret| trigger.now(&secret.key))
    });
    let (root_ca, signer) = (context.root_ca.clone(), context.token_signer.clone());
    worker.start(move |cluster, key| gather(cluster, key, root_ca.borrow().clone(), signer.clone(), former.clone()));
}

/// `None` if it is gone, or only a namesake is there.
pub(super) async fn account_of(cluster: &Cluster, secret: &Document) -> Result<Option<Document>, ApiError> {
    let account = cluster
        .get(&kinds::SERVICE_ACCOUNTS, &secret.neighbour(secret.annotation(ACCOUNT_NAME).unwrap_or_default()))
        .await?;
    Ok(account.filter(|account| secret.annotation(ACCOUNT_UID).is_none_or(|uid| uid.is_empty() || account.uid == uid)))
}

async fn gather(
    cluster: Cluster,
    key: Text,
    root_ca: Arc<dyn RootCa>,
    signer: TokenSigner,
    former: Former,
) -> Result<Plan, ApiError> {
    let former_account = former.lock().remove(&key);
    let Some(secret) = cluster.get(&kinds::SECRETS, &key).await? else {
        let Some(account) = former_account else { return Ok(Plan::default()) };
        let unlist = move |account: &mut Value| {
            account["secrets"].make_array().retain(|listed| listed["name"] != coracle_registry::split_key(&key).1);
        };
        let account = cluster.get(&kinds::SERVICE_ACCOUNTS, &account).await?.filter(|it| !it.get("secrets").is_empty());
        return Ok(Plan::of(account.map(|account| Write::edit(&account, unlist))));
    };
    if secret.get("type").str() != TYPE || secret.is_deleted() {
        return Ok(Plan::default());
    }
    let Some(account) = account_of(&cluster, &secret).await? else { return Ok(Write::delete(&secret).into()) };
    let (mut next, data) = (secret.value.clone(), secret.get("data"));
    if data.key("token").is_empty() {
        let claims = json!({
            "iss": "kubernetes/serviceaccount",
            "sub": account::user_name(account.namespace(), account.name()),
            "kubernetes.io/serviceaccount/namespace": account.namespace(),
            "kubernetes.io/serviceaccount/secret.name": secret.name(),
            "kubernetes.io/serviceaccount/service-account.name": account.name(),
            "kubernetes.io/serviceaccount/service-account.uid": account.uid.as_str(),
        });
        next["data"]["token"] = bytes(signer(claims.to_string().as_bytes())?);
    }
    if !root_ca.is_met_by(&String::from_utf8_lossy(&data.key("ca.crt").bytes())) {
        next["data"]["ca.crt"] = bytes(root_ca.pem());
    }
    if data.key("namespace").is_empty() {
        next["data"]["namespace"] = bytes(secret.namespace());
    }
    next["metadata"]["annotations"][ACCOUNT_UID] = account.uid.clone().into();
    Ok(Plan::of(Write::replace(&secret, next)))
}
