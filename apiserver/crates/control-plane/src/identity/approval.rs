//! Approves a kubelet's request for a client certificate, if whoever made it is authorized to have that happen.

use std::sync::Arc;
use std::time::Duration;

use coracle_cluster::{Cluster, Plan, kinds};
use coracle_kinds::User;
use coracle_registry::{AccessRequest, ApiError, Authorizer, ResourceAttributes};
use coracle_schema::Text;

use super::request::{self, IDENTITY, KUBELET_CLIENT, Request};
use crate::Context;

/// The right may be granted later, so a refused request is asked about again, less often as it ages.
const RETRY_SECONDS: (u64, u64) = (1, 1000);

pub(crate) fn start(context: &Context) {
    let authorizer = context.authorizer.clone();
    let worker = context.worker(IDENTITY.with_queue("certificate_approving"));
    worker.on_each(&kinds::SIGNING_REQUESTS).start(move |cluster, key| gather(cluster, key, authorizer.clone()));
}

async fn gather(cluster: Cluster, key: Text, authorizer: Arc<dyn Authorizer>) -> Result<Plan, ApiError> {
    let (mut plan, object) = (Plan::default(), cluster.get(&kinds::SIGNING_REQUESTS, &key).await?);
    let object = object.filter(|it| {
        request::is_open(it) && !it.holds("Approved") && it.get("spec.signerName").str() == KUBELET_CLIENT
    });
    let Some((subject, object)) = object.and_then(|it| Some((Request::read(&it).ok()?.subject, it))) else {
        return Ok(plan);
    };
    let mut user = User::new(object.get("spec.username").str(), object.get("spec.groups").strings());
    user.uid = object.get("spec.uid").str().to_owned();
    user.extra = object
        .get("spec.extra")
        .entries()
        .map(|(name, it)| (name.to_owned(), it.strings().map(str::to_owned).collect()))
        .collect();
    let rights = [("selfnodeclient", "self kubelet"), ("nodeclient", "kubelet")];
    for (subresource, whose) in &rights[usize::from(user.name != subject.name)..] {
        let (group, resource) = ("certificates.k8s.io", "certificatesigningrequests");
        let right = ResourceAttributes { group, version: "*", resource, subresource, ..Default::default() };
        if authorizer.decide(&AccessRequest::resource(&user, "create", right)).await.allowed() {
            let message = format!("Auto approving {whose} client certificate after SubjectAccessReview.");
            return Ok(
                request::decide(&object, "approval", ["Approved", "AutoApproved", &message], cluster.now()).into()
            );
        }
    }
    let age = (cluster.now().wall.as_second() - object.created.as_second()).unsigned_abs();
    plan.wake_after([Duration::from_secs(age.clamp(RETRY_SECONDS.0, RETRY_SECONDS.1))]);
    Ok(plan)
}
