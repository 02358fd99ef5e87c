//! Stores allocations and reservations in claims, and tells when the devices are ready.

use coracle_cluster::{Meta, Plan, Write};
use coracle_runtime::clock::{Now, seconds_after};
use coracle_schema::{Cursor, Value, json};
use jiff::Timestamp;

use super::extended::is_made_by_scheduler;
use super::{DeviceChoice, Target, is_reserved_for};
use crate::cache::Catalog;
use crate::digest::{Excerpt, Pod, string, strings};

const FINALIZER: &str = "resource.kubernetes.io/delete-protection";
/// How long after its allocation a device may take to meet its binding conditions.
const READY_WITHIN_SECONDS: i64 = 600;

impl DeviceChoice {
    /// `claim` is the existing one, or the one that was just made.
    pub fn plan(&self, claim: &Meta, pod: &Pod, now: Now) -> Plan {
        let consumer = json!({"resource": "pods", "name": pod.name(), "uid": pod.uid.as_str()});
        let mut allocation = self.allocation.clone();
        let mut plan = Plan::default();
        let is_allocated = matches!(&self.claim, Target::Existing(it) if !it.value["status"]["allocation"].is_null());
        if !is_allocated {
            allocation["allocationTimestamp"] = now.text().into();
            plan.write(Write::add_finalizer(claim, FINALIZER).pinned());
        }
        let reserve = Write::edit(claim, move |claim| {
            let status = &mut claim["status"];
            if !is_allocated {
                status["allocation"] = allocation.clone();
            }
            let is_reserved = status["reservedFor"].items().iter().any(|other| other["uid"] == consumer["uid"]);
            // Many pods may reserve a claim at once, so this is not pinned, and checks for itself what it relies on.
            if !is_reserved && status["allocation"] == allocation {
                status["reservedFor"].make_array().push(consumer.clone());
            }
        });
        plan.write(if is_allocated { reserve } else { reserve.pinned() }.through("status"));
        if let Target::New(_, status) = &self.claim {
            let status = status.clone();
            let record = move |pod: &mut Value| pod["status"]["extendedResourceClaimStatus"] = status.clone();
            plan.write(Write::edit(pod, record).through("status"));
        }
        plan
    }

    /// Whether the pod may be bound. An error says that it never may.
    pub fn is_done(&self, catalog: &Catalog, pod: &Pod, now: Timestamp) -> Result<bool, String> {
        let claim = catalog.device_claims.get(&self.key);
        let claim = claim.ok_or_else(|| format!("claim {} got deleted in the meantime", self.key))?;
        if !claim.value["status"]["reservedFor"].items().iter().any(|consumer| is_reserved_for(consumer, pod)) {
            return Err(format!("claim {} got deallocated elsewhere in the meantime", self.key));
        }
        are_devices_ready(claim, now)
    }
}

pub(super) fn are_devices_ready(claim: &Excerpt, now: Timestamp) -> Result<bool, String> {
    let (status, name) = (&claim.value["status"], claim.name());
    let mut are_ready = true;
    for result in status["allocation"]["devices"]["results"].items() {
        let is_own =
            |it: &&Value| ["driver", "pool", "device", "shareID"].iter().all(|field| it[field] == result[field]);
        let conditions = status["devices"].items().iter().find(is_own).unwrap_or_default()["conditions"].items();
        let met = |kind: &str| conditions.iter().find(|it| it["type"] == kind && it["status"] == "True");
        if let Some(failure) = strings(&result["bindingFailureConditions"]).find_map(met) {
            let (reason, message) = (string(&failure["reason"]), string(&failure["message"]));
            return Err(format!("device binding failed: claim={name}, reason={reason}, message={message:?}"));
        }
        are_ready &= strings(&result["bindingConditions"]).all(|kind| met(kind).is_some());
    }
    let allocated = Cursor::untyped(&status["allocation"]["allocationTimestamp"]).time();
    if !are_ready && allocated.is_some_and(|time| seconds_after(time, READY_WITHIN_SECONDS) <= now) {
        return Err(format!("device binding timeout: claim={name}"));
    }
    Ok(are_ready)
}

/// Frees a claim's devices. One that the scheduler made goes altogether.
pub fn release(claim: &Excerpt) -> Plan {
    let mut plan = Plan::from(Write::edit(claim, |claim| claim["status"] = json!({})).through("status").pinned());
    if is_made_by_scheduler(claim) {
        plan.write(Write::remove_finalizer(claim, FINALIZER));
        plan.write(Write::delete(claim));
    }
    plan
}
