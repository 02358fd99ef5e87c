//! The `kubernetes` Service, its endpoints and its range lead to the server, whatever happens to them.

use anyhow::{Result, ensure};
use coracle_conformance::eventually;
use serde_json::json;

use crate::fixture::{PATIENCE, code, launch, read};

const RANGE: &str = "/apis/networking.k8s.io/v1/servicecidrs/kubernetes";
const SERVICE: &str = "/api/v1/namespaces/default/services/kubernetes";
const ENDPOINTS: &str = "/api/v1/namespaces/default/endpoints/kubernetes";
const SLICE: &str = "/apis/discovery.k8s.io/v1/namespaces/default/endpointslices/kubernetes";

#[tokio::test]
async fn they_come_back_when_deleted() -> Result<()> {
    let server = launch(&["--advertise-address=192.0.2.7"]).await?;
    let client = server.client()?;
    for (path, pointer, expected) in [
        (RANGE, "/status/conditions/0/status", json!("True")),
        (SERVICE, "/spec/clusterIP", json!("10.96.0.1")),
        (SERVICE, "/spec/ports/0/targetPort", json!(server.port())),
        (ENDPOINTS, "/subsets/0/ports/0/port", json!(server.port())),
        (SLICE, "/endpoints/0/addresses", json!(["192.0.2.7"])),
    ] {
        let before = read(&client, path).await?;
        assert_eq!(before.pointer(pointer), Some(&expected), "{path}");
        client.delete(path).send().await?.expect(200)?;
        let is_back = async || {
            let after = read(&client, path).await?;
            ensure!(after["metadata"]["uid"] != before["metadata"]["uid"], "{path} is the old one");
            ensure!(after.pointer(pointer) == Some(&expected), "{path} is {after}");
            Ok(())
        };
        eventually(PATIENCE, is_back).await?;
    }
    Ok(())
}

#[tokio::test]
async fn a_restart_rewrites_only_what_its_flags_change() -> Result<()> {
    let mut server = launch(&[]).await?;
    let client = server.client()?;
    let (range, service) = (read(&client, RANGE).await?, read(&client, SERVICE).await?);
    for (address, family) in [("192.0.2.7", "IPv4"), ("2001:db8::7", "IPv6")] {
        server.set_flags(&["--advertise-address", address, "--service-cluster-ip-range=10.0.0.0/24"]);
        server.restart().await?;
        let client = server.client()?;
        assert_eq!(read(&client, ENDPOINTS).await?["subsets"][0]["addresses"], json!([{"ip": address}]));
        let slice = read(&client, SLICE).await?;
        assert_eq!(json!([slice["addressType"], slice["endpoints"][0]["addresses"]]), json!([family, [address]]));
        assert_eq!((&read(&client, RANGE).await?, &read(&client, SERVICE).await?), (&range, &service));
    }
    assert!(server.log().contains("differs from --service-cluster-ip-range"), "{}", server.log());

    server.set_flags(&[]);
    server.restart().await?;
    for path in [ENDPOINTS, SLICE] {
        assert_eq!(code(&server.client()?, path).await?, 404, "{path} leads to loopback");
    }
    Ok(())
}
