//! Keeps `kube-system/extension-apiserver-authentication`, from which backends learn whom to believe.

use std::sync::Arc;

use coracle_registry::{ApiError, Call, Endpoint};
use coracle_runtime::informer::Subscription;
use coracle_runtime::{Queue, Runtime};
use coracle_schema::{Value, json};
use tokio::sync::watch;

use super::{FrontProxy, OWNER, shared_trust};
use crate::access::Bundles;
use crate::base::cluster_authorities::AUTHENTICATION as NAME;

const NAMESPACE: &str = "kube-system";

pub(super) async fn start(
    runtime: &Runtime,
    config_maps: Endpoint,
    front_proxy: Arc<FrontProxy>,
    trusted: watch::Receiver<Arc<Bundles>>,
    first_start: bool,
) {
    let (mut reloads, is_shared) = (trusted.clone(), config_maps.registry().is_shared());
    let data = move || json!(front_proxy.published(&trusted.borrow()));
    // What fails here is tried again, and reported, by the queue.
    if first_start {
        let _ = keep(&config_maps, &data(), is_shared).await;
    }
    let queue = Queue::new();
    queue.add(NAME);
    let told = queue.clone();
    runtime.spawn(async move {
        while reloads.changed().await.is_ok() {
            told.add(NAME);
        }
    });
    let told = queue.clone();
    let informer = Subscription::unparsed(OWNER, config_maps.clone(), |_, entry| {
        Ok((entry.key().split_once('/') == Some((NAMESPACE, NAME))).then_some(()))
    })
    .on_change(move |_, _, _| told.add(NAME))
    .start(runtime);
    let shared = Arc::new((config_maps, data, informer));
    queue.start(runtime, "authentication-trust", move |_| {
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
