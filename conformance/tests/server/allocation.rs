//! No cluster IP or node port is handed out twice or lost, under races and across `kill -9`.

use std::cell::Cell;
use std::collections::BTreeSet;

use anyhow::{Context, Result, ensure};
use coracle_conformance::{Client, Response, eventually};
use futures_util::future::{join_all, try_join_all};
use serde_json::{Value, json};

use crate::fixture::{PATIENCE, launch, read};

const SERVICES: &str = "/api/v1/namespaces/default/services";
const ADDRESSES: &str = "/apis/networking.k8s.io/v1/ipaddresses";
const RANGES: &str = "/apis/networking.k8s.io/v1/servicecidrs";
const MERGE: &str = "application/merge-patch+json";

/// Room for [`ROOM`] Services besides `kubernetes`, each with an address and a node port.
pub const SMALL: [&str; 2] = ["--service-cluster-ip-range=10.0.0.0/27", "--service-node-port-range=30000-30028"];
const ROOM: usize = 29;

async fn create(client: &Client, name: String, mut spec: Value) -> Result<Response> {
    spec["ports"] = json!([{"port": 80}]);
    client.post(SERVICES).json(&json!({"metadata": {"name": name}, "spec": spec})).send().await
}

async fn patch(client: &Client, path: String, patch: Value) -> Result<Value> {
    client.patch(path).json(&patch).content_type(MERGE).send().await?.expect(200)?.json()
}

async fn items(client: &Client, path: &str) -> Result<Vec<Value>> {
    read(client, path).await?["items"].as_array().cloned().context("the list has no items")
}

/// Asks for more than there is room for, all at once. Then every value must have exactly one holder.
pub async fn fill_and_check(clients: &[&Client]) -> Result<()> {
    let (client, in_turn) = (clients[0], |index: usize| clients[index % clients.len()]);
    let creates =
        (0..ROOM + 8).map(|index| create(in_turn(index), format!("fill-{index}"), json!({"type": "NodePort"})));
    for refused in try_join_all(creates).await?.iter().filter(|answer| answer.code != 201) {
        assert!(refused.text().contains("range is full"), "{}", refused.text());
    }
    let services = items(client, SERVICES).await?;
    assert_eq!(services.len(), ROOM + 1);
    let ports: BTreeSet<_> = services.iter().filter_map(|s| s["spec"]["ports"][0]["nodePort"].as_u64()).collect();
    assert_eq!(ports, (30000..=30028).collect());

    let pair = |address: &Value, name: &Value| format!("{address} {name}");
    let held: BTreeSet<_> = services.iter().map(|s| pair(&s["spec"]["clusterIP"], &s["metadata"]["name"])).collect();
    let claims = items(client, ADDRESSES).await?;
    assert_eq!(held, claims.iter().map(|c| pair(&c["metadata"]["name"], &c["spec"]["parentRef"]["name"])).collect());
    Ok(())
}

async fn delete_all(client: &Client) -> Result<()> {
    client.delete(SERVICES).query("labelSelector", "!provider").send().await?.expect(200).map(drop)
}

#[tokio::test]
async fn racing_creates_share_out_every_value_once() -> Result<()> {
    for cache in ["--watch-cache=true", "--watch-cache=false"] {
        let server = launch(&[SMALL[0], SMALL[1], cache]).await?;
        for _ in 0..2 {
            fill_and_check(&[&server.client()?]).await?;
            delete_all(&server.client()?).await?;
        }
    }
    Ok(())
}

#[tokio::test]
async fn racing_writes_to_one_service_all_land_and_leak_nothing() -> Result<()> {
    let server = launch(&SMALL).await?;
    let client = &server.client()?;
    create(client, String::new(), json!({"type": "NodePort"})).await?.expect(422)?;
    let creates = try_join_all((0..8).map(|_| create(client, "a".into(), json!({"type": "NodePort"})))).await?;
    assert_eq!(creates.iter().filter(|answer| answer.code == 201).count(), 1);
    let specs = [
        json!({"type": "NodePort", "ports": [{"port": 80, "nodePort": 30001}]}),
        json!({"type": "ExternalName", "externalName": "example.com"}),
        json!({"type": "NodePort", "ports": [{"port": 80}]}),
        json!({"type": "ClusterIP"}),
    ];
    let patches =
        specs.iter().cycle().take(40).map(|spec| patch(client, format!("{SERVICES}/a"), json!({"spec": spec})));
    try_join_all(patches).await?;
    patch(client, format!("{SERVICES}/a"), json!({"spec": specs[0]})).await?;
    fill_and_check(&[client]).await
}

#[tokio::test]
async fn a_crash_neither_leaks_nor_doubles_a_value() -> Result<()> {
    let mut server = launch(&SMALL).await?;
    for round in 0..4 {
        let (client, cycles) = (&server.client()?, &Cell::new(0));
        // Each writer goes on until the server dies under it.
        let writers = join_all((0..12).map(|writer| async move {
            let (name, path) = (format!("w{writer}"), format!("{SERVICES}/w{writer}"));
            while create(client, name.clone(), json!({"type": "NodePort"})).await.is_ok()
                && client.delete(&path).send().await.is_ok()
            {
                cycles.set(cycles.get() + 1);
            }
        }));
        let killer = async {
            let is_busy = async || {
                ensure!(cycles.get() >= 20 + round, "the writers made too little progress");
                Ok(())
            };
            eventually(PATIENCE, is_busy).await.and(server.kill().await)
        };
        tokio::join!(writers, killer).1?;
        server.restart().await?;
        fill_and_check(&[&server.client()?]).await?;
        delete_all(&server.client()?).await?;
    }
    Ok(())
}

#[tokio::test]
async fn a_start_frees_only_its_own_leaks() -> Result<()> {
    let mut server = launch(&[]).await?;
    for (name, manager) in [("10.96.0.7", "ipallocator.k8s.io"), ("10.96.0.8", "example.com")] {
        let claim = json!({
            "metadata": {"name": name, "labels": {"ipaddress.kubernetes.io/managed-by": manager}},
            "spec": {"parentRef": {"resource": "services", "namespace": "default", "name": "gone"}},
        });
        server.client()?.post(ADDRESSES).json(&claim).send().await?.expect(201)?;
    }
    server.restart().await?;
    let client = server.client()?;
    eventually(PATIENCE, async || client.get(format!("{ADDRESSES}/10.96.0.7")).send().await?.expect(404)).await?;
    create(&client, "a".into(), json!({"clusterIP": "10.96.0.8"})).await?.expect(422).map(drop)
}

#[tokio::test]
async fn every_ready_range_is_used() -> Result<()> {
    let server = launch(&["--service-cluster-ip-range=10.0.0.0/29"]).await?;
    let client = &server.client()?;
    for index in 0..5 {
        create(client, format!("s{index}"), json!({})).await?.expect(201)?;
    }
    let not_ready = json!({"conditions": [{"type": "Ready", "status": "False"}]});
    let range = json!({"metadata": {"name": "more"}, "spec": {"cidrs": ["10.1.0.0/30"]}});
    client.post(RANGES).json(&range).send().await?.expect(201)?;
    patch(client, format!("{RANGES}/more/status"), json!({"status": not_ready})).await?;
    create(client, "a".into(), json!({})).await?.expect(500)?;
    patch(client, format!("{RANGES}/more/status"), json!({"status": null})).await?;
    create(client, "a".into(), json!({"clusterIP": "10.1.0.1"})).await?.expect(201)?;
    let last = create(client, "b".into(), json!({})).await?.expect(201)?.json()?;
    assert_eq!(last["spec"]["clusterIP"], "10.1.0.2");
    Ok(())
}

#[tokio::test]
async fn a_cluster_and_a_service_can_gain_a_second_family() -> Result<()> {
    let mut server = launch(&["--service-cluster-ip-range=fd00::/64"]).await?;
    let single = create(&server.client()?, "a".into(), json!({})).await?.expect(201)?.json()?;
    assert_eq!(single["spec"]["ipFamilies"], json!(["IPv6"]));

    server.set_flags(&["--service-cluster-ip-range=fd00::/64,10.0.0.0/24"]);
    server.restart().await?;
    let client = &server.client()?;
    let set_policy = |policy| patch(client, format!("{SERVICES}/a"), json!({"spec": {"ipFamilyPolicy": policy}}));
    let dual = set_policy("RequireDualStack").await?;
    assert_eq!(dual["spec"]["ipFamilies"], json!(["IPv6", "IPv4"]));
    assert_eq!(dual["spec"]["clusterIPs"][0], single["spec"]["clusterIP"]);
    let second = format!("{ADDRESSES}/{}", dual["spec"]["clusterIPs"][1].as_str().context("no second address")?);
    assert_eq!(read(client, &second).await?["spec"]["parentRef"]["name"], "a");

    assert_eq!(set_policy("SingleStack").await?["spec"], single["spec"]);
    client.get(second).send().await?.expect(404).map(drop)
}
