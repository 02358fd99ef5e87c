//! What a claim on devices counts as among extended resources.
//!
//! A pod can ask for the devices of a class as an extended resource, so a claim counts under those names too: else it
//! would be a way round a quota on them. The claim that the scheduler makes for such a pod is not charged again for
//! what the pod has paid.

use coracle_registry::{ApiError, Request, meta};
use coracle_schema::{Cursor, Value};
use jiff::Timestamp;

use crate::base::values::items;
use coracle_kinds::amounts::{self, Amounts, beyond};
use coracle_kinds::quota::usage::{self, DEVICE_CLAIMS, DEVICES};

const MADE_FOR_POD: &str = "resource.kubernetes.io/extended-resource-claim";
const API_VERSION: &str = "resource.k8s.io/v1";

pub(super) async fn of_claim(request: &Request<'_>, claim: &Value) -> Result<Amounts, ApiError> {
    let (now, mut extended) = (Timestamp::now(), Amounts::new());
    let by_class = usage::of(DEVICE_CLAIMS, &request.read(claim), now);
    for (entry, count) in by_class {
        let Some(class) = entry.strip_suffix(DEVICES) else { continue };
        let stored = request.find((API_VERSION, "deviceclasses"), class).await?.unwrap_or_default();
        for entry in usage::extended_entries(class, stored["spec"]["extendedResourceName"].as_str()) {
            amounts::add(&mut extended, &entry, count.clone());
        }
    }
    let Some(pod) = paying_pod(request, claim).await? else { return Ok(extended) };
    let pods = request.source(("v1", "pods"))?;
    Ok(beyond(&extended, &usage::of("pods", &Cursor::new(&pod, &pods.resource().stored_ty), now)))
}

/// The reference to the pod that a claim says it was made for.
fn owner(claim: &Value) -> Option<&Value> {
    let controller = items(&claim["metadata"]["ownerReferences"]).find(|owner| owner["controller"] == true)?;
    let is_pod = controller["apiVersion"] == "v1" && controller["kind"] == "Pod";
    (is_pod && claim["metadata"]["annotations"][MADE_FOR_POD] == "true").then_some(controller)
}

/// Anyone can write such a claim, so each pod pays for only one: the one that it names, or else the first.
async fn paying_pod(request: &Request<'_>, claim: &Value) -> Result<Option<Value>, ApiError> {
    let Some(reference) = owner(claim) else { return Ok(None) };
    let pod = request.find(("v1", "pods"), reference["name"].as_str().unwrap_or_default()).await?;
    let Some(pod) = pod.filter(|pod| pod["metadata"]["uid"] == reference["uid"]) else { return Ok(None) };
    let pays = match pod["status"]["extendedResourceClaimStatus"]["resourceClaimName"].as_str() {
        Some(name) => name == meta(claim, "name"),
        None => {
            let others = request.all((API_VERSION, "resourceclaims")).await?;
            !others.iter().filter_map(owner).any(|other| other["uid"] == reference["uid"])
        }
    };
    Ok(pays.then_some(pod))
}
