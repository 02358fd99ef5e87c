//! Keeps `kube-system/extension-apiserver-authentication`, from which backends learn whom to believe.

use std::sync::Arc;

use coracle_schema::{Value, json};
use tokio::sync::watch;

use super::{FrontProxy, OWNER, shared_trust};
use crate::auth::Bundles;
use crate::cluster_keys::authorities::AUTHENTICATION as NAME;
use crate::controllers::Queue;
use crate::host::Host;
use crate::informer::Subscription;
use crate::registry::{Call, Endpoint};
use crate::status::ApiError;

const NAMESPACE: &str = "kube-system";

pub(super) async fn start(
    host: &Host,
    config_maps: Endpoint,
    front_proxy: Arc<FrontProxy>,
    trusted: watch::Receiver<Arc<Bundles>>,
) {
    let (mut reloads, is_shared) = (trusted.clone(), host.config.etcd.is_used());
    let data = move || json!(front_proxy.published(&trusted.borrow()));
    // What fails here is tried again, and reported, by the queue.
    if host.first_start {
        let _ = keep(&config_maps, &data(), is_shared).await;
    }
    let queue = Queue::new();
    queue.add(NAME);
    let told = queue.clone();
    host.spawn(async move {
        while reloads.changed().await.is_ok() {
            told.add(NAME);
        }
    });
    let told = queue.clone();
    let informer = Subscription::unparsed(OWNER, config_maps.clone(), |_, entry| {
        Ok((entry.key().split_once('/') == Some((NAMESPACE, NAME))).then_some(()))
    })
    .on_change(move |_, _, _| told.add(NAME))
    .start(host);
    let shared = Arc::new((config_maps, data, informer));
    queue.start(host, "authentication-trust", move |_| {
        let shared = shared.clone();
        async move { keep(&shared.0, &(shared.1)(), is_shared).await }
    });
}

async fn keep(config_maps: &Endpoint, data: &Value, is_shared: bool) -> Result<(), ApiError> {
    let wanted = |object: &Value| if is_shared { shared_trust::merged(&object["data"], data) } else { data.clone() };
    let call = Call::system(NAMESPACE, NAME);
    let repair = |object: &mut Value| {
        object["data"] = wanted(object);
        Ok(())
    };
    match config_maps.find(NAMESPACE, NAME).await? {
        Some(stored) if stored["data"] == wanted(&stored) => Ok(()),
        Some(_) => config_maps.edit(&call, repair).await.map(drop),
        None => config_maps.create(&call, json!({"metadata": {"name": NAME}, "data": data})).await.map(drop),
    }
}
