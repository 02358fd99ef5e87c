//! Deletes the requests for certificates that nobody will look at again.

use coracle_cluster::{Document, Identity, Plan, Write, kinds};
use coracle_kinds::Feature;
use coracle_runtime::clock::{Now, seconds_after};
use jiff::Timestamp;
use openssl::asn1::Asn1Time;
use openssl::x509::X509;

use super::request::{self, IDENTITY};
use crate::Context;

const HOUR: i64 = 60 * 60;

pub(crate) fn start(context: &Context) {
    context.for_each(IDENTITY.with_queue("certificate_cleaner"), &kinds::SIGNING_REQUESTS, |object, now| {
        let is_settled = |kind: &str| kind != "Approved" || !request::is_open(object);
        let decisions = object
            .get("status.conditions")
            .items()
            .filter(|it| ["Approved", "Denied", "Failed"].contains(&it.get("type").str()));
        let after_decision = decisions.filter_map(|it| {
            Some(seconds_after(
                it.get("lastUpdateTime").time()?,
                if is_settled(it.get("type").str()) { HOUR } else { 24 * HOUR },
            ))
        });
        let deadline = after_decision.chain(certificate_expiry(object)).min();
        delete_at(object, deadline.unwrap_or(seconds_after(object.created, 24 * HOUR)), now)
    });
}

pub(crate) fn start_for_pods(context: &Context) {
    if context.cluster.has(Feature::PodCertificateRequest) {
        let identity = Identity::controller(
            "pod_certificate_cleaner",
            "podcertificaterequestcleaner",
            "podcertificaterequestcleaner",
        );
        context.for_each(identity, &kinds::POD_CERTIFICATE_REQUESTS, |object, now| {
            delete_at(object, seconds_after(object.created, HOUR / 4), now)
        });
    }
}

fn certificate_expiry(object: &Document) -> Option<Timestamp> {
    let certificate = X509::from_pem(&object.get("status.certificate").bytes()).ok()?;
    let since_epoch = Asn1Time::from_unix(0).ok()?.diff(certificate.not_after()).ok()?;
    Timestamp::from_second(i64::from(since_epoch.days) * 24 * HOUR + i64::from(since_epoch.secs)).ok()
}

fn delete_at(object: &Document, deadline: Timestamp, now: Now) -> Plan {
    let mut plan = Plan::default();
    if !object.is_deleted() && plan.is_past(deadline, now) {
        plan.write(Write::delete(object).pinned());
    }
    plan
}
