//! The feature gates that loosen what nodes and tokens may do, in both positions.

use anyhow::Result;
use coracle_conformance::Request;
use serde_json::json;

use crate::controllers::create;
use crate::fixture::launch;

const CORE: &str = "/api/v1/namespaces/default";

async fn code_as_node(request: Request) -> Result<u16> {
    Ok(request
        .header("impersonate-user", "system:node:a")
        .header("impersonate-group", "system:nodes")
        .send()
        .await?
        .code)
}

/// The status codes of one request for each gate.
async fn answers(gates: &str) -> Result<[u16; 4]> {
    let server = launch(&["--emulated-version=1.36", &format!("--feature-gates={gates}")]).await?;
    let client = server.client()?;
    let spec = json!({"nodeName": "a", "containers": [{"name": "c", "image": "i"}]});
    let pod = create(&client, &format!("{CORE}/pods"), json!({"metadata": {"name": "p"}, "spec": spec})).await?;
    let (account, token) = (format!("{CORE}/serviceaccounts/default"), format!("{CORE}/serviceaccounts/default/token"));

    let bound = json!({"apiVersion": "v1", "kind": "Pod", "name": "p", "uid": pod["metadata"]["uid"]});
    let foreign_audience = client.post(&token).json(&json!({"spec": {"audiences": ["x"], "boundObjectRef": bound}}));
    let wrong_uid = client.post(&token).json(&json!({"metadata": {"uid": "other"}}));
    // NodeRestriction comes before validation, so whoever passes it is told that the request is empty.
    let unreadable = json!({"metadata": {"name": "a"}, "spec": {"signerName": "kubernetes.io/kubelet-serving"}});
    let unreadable = client.post("/apis/certificates.k8s.io/v1/certificatesigningrequests").json(&unreadable);
    Ok([
        code_as_node(foreign_audience).await?,
        wrong_uid.send().await?.code,
        code_as_node(unreadable).await?,
        code_as_node(client.get(account)).await?,
    ])
}

#[tokio::test]
async fn each_gate_changes_its_answer() -> Result<()> {
    assert_eq!(answers("ServiceAccountNodeAudienceRestriction=true").await?, [403, 409, 403, 200]);
    let switched = [
        "ServiceAccountNodeAudienceRestriction=false",
        "TokenRequestServiceAccountUIDValidation=false",
        "AllowInsecureKubeletCertificateSigningRequests=true",
        "KubeletServiceAccountTokenForCredentialProviders=false",
    ];
    assert_eq!(answers(&switched.join(",")).await?, [201, 201, 422, 403]);
    Ok(())
}
