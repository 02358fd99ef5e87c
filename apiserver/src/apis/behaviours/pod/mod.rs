//! The actions on a pod: binding it to a node, and evicting it.

mod binding;
mod budget;
mod eviction;

use async_trait::async_trait;
use coracle_registry::{ApiError, Behaviour, Call, Endpoint, Exempt, Exemption, Object, meta, status};
use coracle_schema::{Editor, Value, normalize};

/// Serves `pods/binding`, `pods/eviction` and `bindings`. Admission sees the action, not the writes that carry it out.
pub(super) struct PodActions(pub(super) Exemption);

#[async_trait]
impl Behaviour for PodActions {
    async fn act(&self, endpoint: &Endpoint, call: &Call, body: Value) -> Result<Value, ApiError> {
        let name = meta(&body, "name");
        let pods = endpoint.registry().endpoint("v1", "pods")?.exempt(self.0);
        let pod_call = call.about(&call.namespace, name);
        match call.subresource.as_str() {
            "eviction" => eviction::evict(&pods, pod_call, &body["deleteOptions"]).await?,
            _ => binding::bind(&pods, &pod_call, &body).await?,
        }
        let mut created = status::success();
        created["code"] = 201.into();
        Ok(created)
    }
}

/// Changes the pod that `call` names without the rules of an update, and without an owner for the changed fields.
/// `change` runs again if another write gets in between.
async fn amend(
    pods: &Exempt,
    call: &Call,
    change: impl Fn(&mut Editor<'_>) -> Result<(), ApiError> + Send + Sync,
) -> Result<Object, ApiError> {
    let ty = &pods.resource().stored_ty;
    loop {
        let live = pods.get(&call.namespace, &call.name, None).await?;
        let Object::Stored(entry) = &live else { return Err(ApiError::internal("the pod is not in the store")) };
        let old = pods.value(&live)?;
        let mut pod = old.clone();
        change(&mut Editor::new(&mut pod, ty))?;
        normalize(&mut pod, ty).map_err(ApiError::internal)?;
        if pod == old {
            return Ok(live);
        }
        if let Some(amended) = pods.swap(call, entry, pod).await? {
            return Ok(amended);
        }
    }
}
