//! The tokens that a kubelet may ask for: bound to a pod that it runs, and for an audience that the pod needs.

use coracle_kinds::Feature;
use coracle_registry::{Request, ResourceAttributes, Source, Subject, meta};
use coracle_schema::{Cursor, Value};

use super::{Refusal, is_granted, referent, refuse};
use crate::access::AuthorizerChain;
use crate::access::admission::built_in::pod_spec::projections;
use crate::access::admission::built_in::refusal::unless_any;
use crate::base::values::text;

/// The kinds of volume that a CSI driver has taken over.
const MIGRATED: [(&str, &str); 7] = [
    ("awsElasticBlockStore", "ebs.csi.aws.com"),
    ("azureDisk", "disk.csi.azure.com"),
    ("azureFile", "file.csi.azure.com"),
    ("cinder", "cinder.csi.openstack.org"),
    ("gcePersistentDisk", "pd.csi.storage.gke.io"),
    ("portworxVolume", "pxd.portworx.com"),
    ("vsphereVolume", "csi.vsphere.vmware.com"),
];

pub(super) async fn judge(
    authorizer: &AuthorizerChain,
    request: &Request<'_>,
    token: &Value,
    node: &str,
) -> Result<(), Refusal> {
    let bound = &token["spec"]["boundObjectRef"];
    let (name, uid) = (text(&bound["name"]), text(&bound["uid"]));
    if bound["apiVersion"] != "v1" || bound["kind"] != "Pod" || name.is_empty() {
        return refuse("node requested token not bound to a pod");
    } else if uid.is_empty() {
        return refuse("node requested token with a pod binding without a uid");
    }
    let pod = referent(request, "pods", name).await?;
    if uid != meta(&pod, "uid") {
        return refuse(format!(
            "the UID in the bound object reference ({uid}) does not match the UID in record ({}). The object might \
             have been deleted and then recreated",
            meta(&pod, "uid")
        ));
    } else if pod["spec"]["nodeName"] != node {
        return refuse("node requested token bound to a pod scheduled on a different node");
    } else if !request.endpoint.registry().release().has(Feature::ServiceAccountNodeAudienceRestriction) {
        return Ok(());
    }

    let audiences = &token["spec"]["audiences"];
    if !audiences[1].is_null() {
        return refuse("node may only request 0 or 1 audiences");
    }
    let audience = text(&audiences[0]);
    match pod_needs(request, &pod, audience).await {
        Ok(true) => return Ok(()),
        Ok(false) => {}
        Err(why) => return refuse(format!("error validating audience {audience:?}: {why}")),
    }
    let about = ResourceAttributes { resource: audience, name: request.name, ..Default::default() };
    let what = format!("tokens for audience {audience:?}");
    if is_granted(authorizer, request, "request-serviceaccounts-token-audience", about, &what).await? {
        return Ok(());
    }
    refuse(format!("{} is not authorized to request {what}", request.call.user.name))
}

/// A volume that cannot be looked up matters only if no other needs the audience.
async fn pod_needs(request: &Request<'_>, pod: &Value, audience: &str) -> Result<bool, String> {
    let projected = projections(&Cursor::untyped(pod))
        .filter_map(|source| source.get("serviceAccountToken").present())
        .any(|token| token.get("audience").str() == audience);
    if projected {
        return Ok(true);
    }
    let mut failures = Vec::new();
    for volume in pod["spec"]["volumes"].as_array().into_iter().flatten() {
        match driver_needs(request, pod, volume, audience).await {
            Ok(true) => return Ok(true),
            Ok(false) => {}
            Err(why) => failures.push(why),
        }
    }
    unless_any(failures).map(|()| false)
}

async fn driver_needs(request: &Request<'_>, pod: &Value, volume: &Value, audience: &str) -> Result<bool, String> {
    let ephemeral = volume.get("ephemeral").map(|_| format!("{}-{}", meta(pod, "name"), text(&volume["name"])));
    let persistent;
    let source = match ephemeral.as_deref().or(volume["persistentVolumeClaim"]["claimName"].as_str()) {
        Some(name) => {
            let claim = need(request, ("v1", "persistentvolumeclaims"), "persistentvolumeclaim", name).await?;
            let name = text(&claim["spec"]["volumeName"]);
            persistent = need(request, ("v1", "persistentvolumes"), "persistentvolume", name).await?;
            &persistent["spec"]
        }
        None => volume,
    };
    let migrated = MIGRATED.iter().find(|(field, _)| source.get(field).is_some()).map(|(_, driver)| *driver);
    let Some(name) = source["csi"]["driver"].as_str().or(migrated) else { return Ok(false) };
    let driver = need(request, ("storage.k8s.io/v1", "csidrivers"), "csidriver.storage.k8s.io", name).await?;
    Ok(driver["spec"]["tokenRequests"].as_array().into_iter().flatten().any(|it| text(&it["audience"]) == audience))
}

async fn need(request: &Request<'_>, source: Source, kind: &str, name: &str) -> Result<Value, String> {
    let found = request.find(source, name).await.map_err(|error| error.message)?;
    found.ok_or_else(|| format!("{} not found", Subject { group: "", kind, name }))
}
