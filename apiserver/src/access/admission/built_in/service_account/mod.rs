//! ServiceAccount: every pod runs as an account that exists, and gets its token and its pull secrets.

mod mountable;
mod token_volume;

use std::time::Duration;

use async_trait::async_trait;
use coracle_registry::{ApiError, Operation, Request, Source};
use coracle_schema::Value;
use coracle_storage::{Event, Selection, Start};

use super::pod_spec::{is_mirror, projections, uses_secrets};
use crate::access::admission::Plugin;

const ACCOUNTS: Source = ("v1", "serviceaccounts");
const DEFAULT: &str = "default";

pub(crate) struct ServiceAccount {
    /// How long a pod waits for the default account of a namespace that may be brand new.
    patience: Duration,
}

impl ServiceAccount {
    pub(crate) fn new(has_own_controller: bool) -> Self {
        // The built-in controller is sure to come, however busy the machine. Of another, nothing is known.
        let millis = if has_own_controller { 10_000 } else { 1500 };
        ServiceAccount { patience: Duration::from_millis(millis) }
    }

    async fn account(&self, request: &Request<'_>, pod: &Value) -> Result<Value, ApiError> {
        let (namespace, name) = (&request.call.namespace, pod["spec"]["serviceAccountName"].as_str().unwrap_or(""));
        if name.is_empty() {
            let why = format!("no service account specified for pod {namespace}/{}", request.name);
            return Err(request.forbid(pod, why));
        }
        let mut account = request.find(ACCOUNTS, name).await?;
        if account.is_none()
            && name == DEFAULT
            && let Ok(arrived) = tokio::time::timeout(self.patience, arrival_of_default(request)).await
        {
            arrived?;
            account = request.find(ACCOUNTS, name).await?;
        }
        account.ok_or_else(|| {
            let why = format!("error looking up service account {namespace}/{name}: serviceaccount {name:?} not found");
            request.forbid(pod, why)
        })
    }
}

async fn arrival_of_default(request: &Request<'_>) -> Result<(), ApiError> {
    let (accounts, key) = (request.source(ACCOUNTS)?, format!("{}/{DEFAULT}", request.call.namespace));
    let mut watch = accounts.stored().watch(Selection::key(key), Start::InitialState { not_older_than: None }).await?;
    while !watch.next().await?.iter().any(|event| matches!(event, Event::Added(_))) {}
    Ok(())
}

/// A kubelet runs a static pod from its own file, with no access to the API.
fn check_mirror(request: &Request<'_>, pod: &Value) -> Result<(), ApiError> {
    let view = request.read(pod);
    let what = if !view.get("spec.serviceAccountName").is_empty() {
        "reference service accounts"
    } else if uses_secrets(&view) {
        "reference secrets"
    } else if projections(&view).any(|source| source.get("serviceAccountToken").exists()) {
        "use ServiceAccountToken volume projections"
    } else {
        return Ok(());
    };
    Err(request.forbid(pod, format_args!("a mirror pod may not {what}")))
}

#[async_trait]
impl Plugin for ServiceAccount {
    fn handles(&self, request: &Request<'_>) -> bool {
        request.creates("pods")
            || (request.operation == Operation::Update && request.target() == ("pods", "ephemeralcontainers"))
    }

    async fn mutate(&self, request: &Request<'_>, pod: &mut Value) -> Result<(), ApiError> {
        if request.old.is_some() {
            return Ok(());
        }
        if is_mirror(pod) {
            return check_mirror(request, pod);
        }
        for field in ["spec.serviceAccountName", "spec.serviceAccount"] {
            request.editor(pod).default(field, DEFAULT);
        }
        let account = self.account(request, pod).await?;
        let mounts = [&pod["spec"], &account].iter().find_map(|it| it["automountServiceAccountToken"].as_bool());
        let mut editor = request.editor(pod);
        if mounts != Some(false) {
            token_volume::mount(&mut editor);
        }
        if account["imagePullSecrets"].is_array() && editor.get("spec.imagePullSecrets").is_empty() {
            editor.set("spec.imagePullSecrets", account["imagePullSecrets"].clone());
        }
        mountable::check(&request.read(pod), &account, false).map_err(|why| request.forbid(pod, why))
    }

    /// A webhook may have changed the pod since.
    async fn validate(&self, request: &Request<'_>, pod: &Value) -> Result<(), ApiError> {
        if request.old.is_none() && is_mirror(pod) {
            return check_mirror(request, pod);
        }
        let account = self.account(request, pod).await?;
        mountable::check(&request.read(pod), &account, request.old.is_some()).map_err(|why| request.forbid(pod, why))
    }
}
