//! Binds each PersistentVolumeClaim to a volume.
//!
//! The volume is written first, and only as it was read. So of two claims one gets it, and a binding that was cut short
//! is found by the volume's `claimRef` and finished.

use coracle_cluster::{Cluster, Document, Event, Identity, Index, Plan, Write, key, kinds};
use coracle_kinds::storage_class;
use coracle_registry::ApiError;
use coracle_schema::{Quantity, Text, Value};

use super::{provisioning, release};
use crate::Context;

pub(super) const IDENTITY: Identity =
    Identity::controller("claims", "persistent-volume-binder", "persistentvolume-controller");
pub(super) const BY_CONTROLLER: &str = "pv.kubernetes.io/bound-by-controller";
const COMPLETED: &str = "pv.kubernetes.io/bind-completed";

pub(crate) fn start(context: &Context) {
    let (worker, cluster) = (context.worker(IDENTITY), &context.cluster);
    let claims = cluster.outlines(&kinds::CLAIMS);
    worker.on_either(&cluster.outlines(&kinds::VOLUMES), move |trigger, volume| {
        volume.references(Index::Claim).for_each(|claim| trigger.now(claim));
        let hopeful = volume.references(Index::UnboundClass).flat_map(|class| claims.find(Index::UnboundClass, class));
        hopeful.chain(claims.find(Index::Volume, &volume.key)).for_each(|claim| trigger.now(&claim.key));
    });
    let claims = cluster.outlines(&kinds::CLAIMS);
    worker.on_either(&cluster.outlines(&kinds::STORAGE_CLASSES), move |trigger, class| {
        let waiting = [class.name(), ""].into_iter().flat_map(|name| claims.find(Index::UnboundClass, name));
        waiting.for_each(|claim| trigger.now(&claim.key));
    });
    worker.on_each(&kinds::CLAIMS).start(gather);
    release::start(context);
}

pub(super) fn class_of(object: &Document) -> &str {
    storage_class(&object.root()).unwrap_or_default()
}

pub(super) fn claim_of(volume: &Document) -> Option<(String, &str)> {
    let claim = volume.get("spec.claimRef").present()?;
    Some((key(claim.get("namespace").str(), claim.get("name").str()), claim.get("uid").str()))
}

/// A user reserves a volume by the claim's name alone.
fn is_meant_for(volume: &Document, claim: &Document) -> bool {
    claim_of(volume).is_some_and(|(key, uid)| claim.key == key && (uid.is_empty() || claim.uid == uid))
}

fn capacity(volume: &Document) -> Option<Quantity> {
    volume.get("spec.capacity").key("storage").quantity()
}

/// Why a volume is of no use to a claim, whatever its class.
fn misfit(volume: &Document, claim: &Document) -> Option<String> {
    let differs = |path: &str| volume.get(path).str() != claim.get(path).str();
    let lacks = |mode: &str| volume.get("spec.accessModes").strings().all(|own| own != mode);
    let why = match () {
        () if volume.is_deleted() => return Some(format!("the volume is marked for deletion {:?}", volume.name())),
        () if capacity(volume) < claim.get("spec.resources.requests").key("storage").quantity() => {
            "requested PV is too small"
        }
        () if differs("spec.volumeAttributesClassName") => "volumeAttributesClassName does not match",
        () if differs("spec.volumeMode") => "incompatible volumeMode",
        () if claim.get("spec.accessModes").strings().any(lacks) => "incompatible accessMode",
        () => return None,
    };
    Some(why.to_owned())
}

async fn gather(cluster: Cluster, key: Text) -> Result<Plan, ApiError> {
    let Some(claim) = cluster.get(&kinds::CLAIMS, &key).await? else { return Ok(Plan::default()) };
    let (name, is_bound) = (claim.get("spec.volumeName").str(), claim.annotation(COMPLETED).is_some());
    if !name.is_empty() || is_bound {
        let volume = if name.is_empty() { None } else { cluster.get(&kinds::VOLUMES, name).await? };
        return Ok(if is_bound { keep_bound(&claim, volume.as_ref()) } else { bind_by_name(&claim, volume.as_ref()) });
    }
    let (volumes, classes) = (cluster.outlines(&kinds::VOLUMES), cluster.list(&kinds::STORAGE_CLASSES, "").await?);
    let mut candidates = volumes.synced().await?.find(Index::Claim, &key);
    // The scheduler chooses for a class that waits for a pod.
    if !provisioning::waits_for_pod(&claim, &classes) {
        candidates.extend(volumes.find(Index::UnboundClass, class_of(&claim)));
    }
    Ok(match best(&claim, &cluster.get_each(&candidates).await?) {
        Some(volume) => bind(&claim, volume),
        None => provisioning::ask(&claim, &classes, &cluster.pods().synced().await?.find(Index::Claim, &key)),
    })
}

/// One that is reserved for the claim, or else the one that wastes least.
fn best<'a>(claim: &Document, volumes: &'a [Document]) -> Option<&'a Document> {
    let is_selected = |volume: &Document| {
        !claim.get("spec.selector").exists() || claim.selector().is_some_and(|it| volume.labels.satisfy(&it))
    };
    let is_free = |volume: &Document| claim_of(volume).is_none() && volume.get("status.phase").str() == "Available";
    let is_usable =
        |it: &&Document| (is_meant_for(it, claim) || (is_free(it) && is_selected(it))) && misfit(it, claim).is_none();
    volumes.iter().filter(is_usable).min_by_key(|it| (is_free(it), it.get("spec.accessModes").len(), capacity(it)))
}

fn bind_by_name(claim: &Document, volume: Option<&Document>) -> Plan {
    let (mut plan, Some(volume)) = (Plan::default(), volume) else { return Plan::default() };
    let other_class = || (class_of(volume) != class_of(claim)).then(|| "storageClassName does not match".to_owned());
    match (claim_of(volume), misfit(volume, claim).or_else(other_class)) {
        (Some(_), _) if !is_meant_for(volume, claim) => {
            let message = format!("volume {:?} already bound to a different claim.", volume.name());
            plan.event(Event::warning(claim, "FailedBinding", message));
        }
        (None, Some(why)) => {
            let message = format!("Cannot bind to requested volume {:?}: {why}", volume.name());
            plan.event(Event::warning(claim, "VolumeMismatch", message));
        }
        _ => return bind(claim, volume),
    }
    plan
}

fn keep_bound(claim: &Document, volume: Option<&Document>) -> Plan {
    let (reason, message) = match volume {
        Some(volume) if claim_of(volume).is_none_or(|(_, uid)| claim.uid == uid) => return bind(claim, volume),
        Some(_) => ("ClaimMisbound", "Two claims are bound to the same volume, this one is bound incorrectly"),
        None if claim.get("spec.volumeName").is_empty() => {
            ("ClaimLost", "Bound claim has lost reference to PersistentVolume. Data on the volume is lost!")
        }
        None => ("ClaimLost", "Bound claim has lost its PersistentVolume. Data on the volume is lost!"),
    };
    let mut next = claim.value.clone();
    next["status"]["phase"] = "Lost".into();
    let of_volume = ["accessModes", "capacity", "currentVolumeAttributesClassName"];
    next["status"].make_object().retain(|field, _| !of_volume.contains(&field.as_str()));
    Plan::of(Write::status(claim, next).map(|write| write.on_success(Event::warning(claim, reason, message))))
}

fn bind(claim: &Document, volume: &Document) -> Plan {
    let (mut plan, mut next) = (Plan::default(), volume.value.clone());
    if !is_meant_for(volume, claim) {
        next["metadata"]["annotations"][BY_CONTROLLER] = "yes".into();
    }
    if claim_of(volume).is_none_or(|(_, uid)| claim.uid != uid) {
        next["spec"]["claimRef"] = claim.reference();
        next["spec"]["claimRef"]["resourceVersion"] = claim.revision.to_string().into();
    }
    plan.write_all(Write::replace(volume, next));
    plan.write_all(release::set_phase(volume, "Bound", ""));

    let mut next = claim.value.clone();
    if claim.get("spec.volumeName").is_empty() {
        next["spec"]["volumeName"] = volume.name().into();
        next["metadata"]["annotations"][BY_CONTROLLER] = "yes".into();
    }
    next["metadata"]["annotations"].make_object().insert_missing(COMPLETED, "yes".into());
    plan.write_all(Write::replace(claim, next.clone()));
    let (status, spec) = (&mut next["status"], &volume.value["spec"]);
    status["accessModes"] = spec["accessModes"].clone();
    // From here on, a resizer says what the claim has.
    if status["phase"] != "Bound" {
        let before_resize = volume
            .annotation("volume.alpha.kubernetes.io/pre-resize-capacity")
            .filter(|it| it.parse::<Quantity>().is_ok());
        status["capacity"] =
            before_resize.map_or_else(|| spec["capacity"].clone(), |size| Value::from_iter([("storage", size)]));
        status["currentVolumeAttributesClassName"] = spec["volumeAttributesClassName"].clone();
        status["phase"] = "Bound".into();
    }
    plan.write_all(Write::status(claim, next));
    plan
}
