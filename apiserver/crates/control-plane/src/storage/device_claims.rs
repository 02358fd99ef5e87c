//! Makes a pod's ResourceClaims from their templates, and frees a claim's devices once its pods are done.

use coracle_cluster::{Cluster, DeviceClaim, Document, Event, Identity, Index, Plan, Pod, Write, kinds};
use coracle_registry::ApiError;
use coracle_schema::{Text, Value, json};

use crate::Context;
use crate::ownership::from_template;

const IDENTITY: Identity = Identity {
    field_manager: "ResourceClaimController",
    ..Identity::controller("resource_claim", "resource-claim-controller", "resource_claim")
};
/// Which of its pod's `resourceClaims` a claim was made for.
const MADE_FOR: &str = "resource.kubernetes.io/pod-claim-name";
/// The scheduler sets it with an allocation.
const FINALIZER: &str = "resource.kubernetes.io/delete-protection";

/// Whether it will never run again.
fn is_done(pod: &Pod) -> bool {
    pod.has_ended() || (pod.is_deleted() && pod.node.is_empty())
}

pub(crate) fn start(context: &Context) {
    let (cluster, of_pods) = (&context.cluster, context.worker(IDENTITY));
    let (pods, claims) = (cluster.pods(), cluster.outlines(&kinds::DEVICE_CLAIMS));
    of_pods.on_change(&pods, |trigger, _, new| {
        new.filter(|pod| !pod.device_claims.is_empty()).into_iter().for_each(|pod| trigger.now(&pod.key));
    });
    let known = pods.clone();
    of_pods.on_either(&claims, move |trigger, claim| {
        let users = known.find(Index::DeviceClaim, &claim.key).into_iter().map(|pod| pod.key.to_string());
        users.chain(claim.controller_key(&kinds::PODS)).for_each(|pod| trigger.now(&pod));
    });
    let known = pods.clone();
    of_pods.on_either(&cluster.outlines(&kinds::DEVICE_CLAIM_TEMPLATES), move |trigger, template| {
        let awaited = DeviceClaim::Awaited(template.name().into());
        known
            .filter(template.namespace(), |pod| pod.device_claims.contains(&awaited))
            .iter()
            .for_each(|pod| trigger.now(&pod.key));
    });
    of_pods.start(gather_pod);

    let of_claims = context.worker(IDENTITY.with_queue("resource_claim_reservations"));
    of_claims.on_change(&pods, |trigger, old, new| {
        let is_over = new.is_none_or(|new| is_done(new) || old.is_some_and(|old| old.uid != new.uid));
        old.into_iter()
            .chain(new)
            .filter(|_| is_over)
            .flat_map(Pod::device_claim_keys)
            .for_each(|claim| trigger.now(&claim));
    });
    of_claims.on_each(&kinds::DEVICE_CLAIMS).start(gather_claim);
}

async fn gather_pod(cluster: Cluster, key: Text) -> Result<Plan, ApiError> {
    let (mut plan, digest) = (Plan::default(), cluster.pods().synced().await?.get(&key).filter(|pod| pod.is_active()));
    let Some((digest, pod)) = digest.zip(cluster.get(&kinds::PODS, &key).await?) else { return Ok(plan) };
    let made = cluster.outlines(&kinds::DEVICE_CLAIMS).synced().await?.find(Index::Controller, &pod.uid);
    let (made, mut next) = (cluster.get_each(&made).await?, pod.value.clone());
    for entry in pod.value["spec"]["resourceClaims"].items() {
        let (name, statuses) =
            (entry["name"].as_str().unwrap_or_default(), next["status"]["resourceClaimStatuses"].make_array());
        let Some(template) = entry["resourceClaimTemplateName"].as_str() else { continue };
        if statuses.iter().any(|status| status["name"] == name) {
            continue;
        }
        if let Some(claim) =
            made.iter().find(|claim| claim.annotation(MADE_FOR) == Some(name) && claim.namespace() == pod.namespace())
        {
            statuses.push(json!({"name": name, "resourceClaimName": claim.name()}));
            continue;
        }
        let failure =
            |why: &str| Event::warning(&pod, "FailedResourceClaimCreation", format!("PodResourceClaim {name}: {why}"));
        match cluster.get(&kinds::DEVICE_CLAIM_TEMPLATES, &pod.neighbour(template)).await? {
            Some(template) => plan
                .write(Write::create(&kinds::DEVICE_CLAIMS, new_claim(&pod, name, &template)).on_failure(failure(""))),
            None => plan.event(failure(&format!(
                "resource claim template {template:?}: resourceclaimtemplate.resource.k8s.io {template:?} not found"
            ))),
        }
    }
    plan.write_all(Write::status(&pod, next));
    // A pod that was put on its node by hand has not been through the scheduler, which reserves claims.
    for claim in digest.device_claim_keys().filter(|_| !digest.node.is_empty()).collect::<Vec<_>>() {
        plan.write_all(cluster.get(&kinds::DEVICE_CLAIMS, &claim).await?.and_then(|claim| reserve(&claim, &digest)));
    }
    Ok(plan)
}

fn new_claim(pod: &Document, name: &str, template: &Document) -> Value {
    // Each name is cut in proportion, to leave room for the random ending.
    const ROOM: usize = 55;
    let total = (pod.name().len() + name.len()).max(ROOM);
    let [first, second] = [pod.name(), name]
        .map(|part| part[..part.floor_char_boundary(part.len() * ROOM / total)].trim_end_matches(['-', '.']));
    let mut claim = from_template(pod, &template.value["spec"]);
    claim["metadata"]["ownerReferences"][0].make_object().remove("blockOwnerDeletion");
    claim["metadata"]["generateName"] = format!("{first}-{second}-").into();
    claim["metadata"]["annotations"][MADE_FOR] = name.into();
    claim
}

fn reserve(claim: &Document, pod: &Pod) -> Option<Write> {
    let is_reserved = claim.get("status.reservedFor").items().any(|user| pod.uid == user.get("uid").str());
    let mut next = claim.value.clone();
    next["status"]["reservedFor"]
        .make_array()
        .push(json!({"resource": "pods", "name": pod.name(), "uid": pod.uid.as_str()}));
    Write::status(claim, next)
        .filter(|_| !is_reserved && claim.get("status.allocation").exists() && !claim.is_deleted())
}

async fn gather_claim(cluster: Cluster, key: Text) -> Result<Plan, ApiError> {
    let (mut plan, pods) = (Plan::default(), cluster.pods());
    let Some(claim) = cluster.get(&kinds::DEVICE_CLAIMS, &key).await? else { return Ok(plan) };
    pods.synced().await?;
    let pod = |name: &str, uid: &str| pods.get(&claim.neighbour(name)).filter(|pod| pod.uid == uid);
    let mut next = claim.value.clone();
    let users = next["status"]["reservedFor"].make_array();
    users.retain(|user| {
        let [group, resource, name, uid] =
            ["apiGroup", "resource", "name", "uid"].map(|field| user[field].as_str().unwrap_or_default());
        (group, resource) != ("", "pods") || pod(name, uid).is_some_and(|pod| !is_done(&pod))
    });
    let is_unused = users.is_empty();
    let is_freed = is_unused
        && claim.has_finalizer(FINALIZER)
        && (claim.is_deleted() || !claim.get("status.reservedFor").is_empty());
    if is_freed {
        next["status"] = json!({});
    }
    plan.write_all(Write::status(&claim, next));
    plan.write_all(is_freed.then(|| Write::remove_finalizer(&claim, FINALIZER).pinned()));
    let owner = claim
        .controller
        .as_ref()
        .filter(|owner| owner.is_a(&kinds::PODS))
        .and_then(|owner| pod(&owner.name, &owner.uid));
    if is_unused && !claim.is_deleted() && owner.is_some_and(|pod| is_done(&pod)) {
        plan.write(Write::delete(&claim));
    }
    Ok(plan)
}
