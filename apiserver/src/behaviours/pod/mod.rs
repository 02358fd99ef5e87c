//! The actions on a pod: binding it to a node, and evicting it.

mod binding;
mod budget;
mod eviction;

use async_trait::async_trait;
use coracle_schema::{Editor, Value, normalize, time};
use jiff::Timestamp;

use super::Behaviour;
use crate::registry::{Call, Endpoint, Object, meta};
use crate::status::{self, ApiError};

/// Serves `pods/binding`, `pods/eviction` and `bindings`.
pub(super) struct PodActions;

#[async_trait]
impl Behaviour for PodActions {
    async fn act(&self, endpoint: &Endpoint, call: &Call, body: Value) -> Result<Value, ApiError> {
        let name = meta(&body, "name");
        let pods = endpoint.registry().endpoint("v1", "pods")?;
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
    pods: &Endpoint,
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

/// Puts `condition` in the place of the one of its type. The time of transition moves only if the status does.
fn set_condition(object: &mut Editor<'_>, mut condition: Value) {
    let conditions = object.get("status.conditions");
    let existing = conditions.items().enumerate().find(|(_, old)| old.value()["type"] == condition["type"]);
    condition["lastTransitionTime"] = match &existing {
        Some((_, old)) if old.value()["status"] == condition["status"] => old.get("lastTransitionTime").value().clone(),
        _ => time::format(Timestamp::now()).into(),
    };
    match existing.map(|(index, _)| index) {
        Some(index) => object.edit("status.conditions").value_mut()[index] = condition,
        None => object.push("status.conditions", condition),
    }
}
