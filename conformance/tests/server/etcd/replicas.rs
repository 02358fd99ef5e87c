//! Two servers on one etcd act as one.

use std::fs;

use anyhow::{Context, Result, ensure};
use coracle_conformance::{Client, Launched, eventually};
use serde_json::{Value, json};

use super::process::Etcd;
use crate::allocation::{SMALL, fill_and_check};
use crate::fixture::*;

const NAMESPACES: &str = "/api/v1/namespaces";
pub const ROOT_CA: &str = "/api/v1/namespaces/default/configmaps/kube-root-ca.crt";
pub const TRUST: &str = "/api/v1/namespaces/kube-system/configmaps/extension-apiserver-authentication";

async fn leads(client: &Client) -> Result<bool> {
    let metrics = client.get("/metrics").send().await?.expect(200)?;
    Ok(metrics.text().contains("leader_election_master_status{name=\"coracle-controllers\"} 1"))
}

pub async fn await_addresses(client: &Client, expected: &[&str]) -> Result<()> {
    eventually(PATIENCE, async || {
        let endpoints = read(client, "/api/v1/namespaces/default/endpoints/kubernetes").await?;
        let slice = read(client, "/apis/discovery.k8s.io/v1/namespaces/default/endpointslices/kubernetes").await?;
        let listed = |list: &Value, pointer| -> Vec<Value> {
            list.as_array().into_iter().flatten().filter_map(|item| item.pointer(pointer).cloned()).collect()
        };
        let found = [listed(&endpoints["subsets"][0]["addresses"], "/ip"), listed(&slice["endpoints"], "/addresses/0")];
        ensure!(found.iter().all(|found| found == expected), "the addresses are {found:?}");
        Ok(())
    })
    .await
}

pub async fn failing_checks(server: &Launched) -> Result<String> {
    Ok(read(&server.client()?, "/debug/status").await?["failingChecks"].to_string())
}

#[tokio::test]
async fn a_write_on_one_is_in_the_next_list_of_the_other_and_tokens_carry_over() -> Result<()> {
    let etcd = Etcd::start().await?;
    let servers = tokio::try_join!(etcd.launch(&[]), etcd.launch(&["--watch-cache=false"]))?;
    let clients = [servers.0.client()?, servers.1.client()?];
    let names: Vec<String> = (0..20).map(|index| format!("s{index:02}")).collect();
    for (index, name) in names.iter().enumerate() {
        create_secret(&clients[index % 2], name).await?;
        assert_eq!(read(&clients[1 - index % 2], SECRETS).await?["items"][index]["metadata"]["name"], **name);
    }
    let (mut seen, mut token) = (Vec::new(), String::new());
    for turn in 0..names.len() {
        let page = read(&clients[turn % 2], &format!("{SECRETS}?limit=1&continue={token}")).await?;
        seen.push(page["items"][0]["metadata"]["name"].clone());
        token = page["metadata"]["continue"].as_str().unwrap_or_default().to_owned();
        create_secret(&clients[turn % 2], &format!("s{turn:02}-late")).await?;
    }
    assert_eq!((json!(seen), token.as_str()), (json!(names), ""));
    Ok(())
}

#[tokio::test]
async fn no_address_or_port_is_given_out_twice() -> Result<()> {
    let etcd = Etcd::start().await?;
    let servers = [etcd.launch(&SMALL).await?, etcd.launch(&SMALL).await?];
    fill_and_check(&[&servers[0].client()?, &servers[1].client()?]).await
}

#[tokio::test]
async fn one_runs_the_controllers_and_the_other_takes_over() -> Result<()> {
    let etcd = Etcd::start().await?;
    let mut first = etcd.launch(&["--advertise-address=192.0.2.1"]).await?;
    let mut second = etcd.launch(&["--advertise-address=192.0.2.2"]).await?;
    let client = second.client()?;
    assert_eq!([leads(&first.client()?).await?, leads(&client).await?], [true, false]);
    await_addresses(&client, &["192.0.2.1", "192.0.2.2"]).await?;

    first.terminate().await?;
    eventually(PATIENCE, async || leads(&client).await?.then_some(()).context("it does not lead")).await?;
    await_addresses(&client, &["192.0.2.2"]).await?;
    first.restart().await?;
    let client = first.client()?;
    assert!(!leads(&client).await?);

    second.kill().await?;
    client.post(NAMESPACES).json(&json!({"metadata": {"name": "late"}})).send().await?.expect(201)?;
    await_code(&client, &format!("{NAMESPACES}/late/serviceaccounts/default"), 200).await?;
    await_addresses(&client, &["192.0.2.1"]).await
}

#[tokio::test]
async fn replicas_with_other_keys_are_named_and_do_not_fight() -> Result<()> {
    let etcd = Etcd::start().await?;
    let first = etcd.launch(&[]).await?;
    let client = first.client()?;
    let root_ca = read(&client, ROOT_CA).await?;
    let mut second = etcd.launch(&[]).await?;
    let is_named = async |by: &Launched, other: &Launched| {
        let checks = failing_checks(by).await?;
        ensure!(checks.contains(&format!("the replica at 127.0.0.1:{} ", other.port())), "{checks}");
        Ok(())
    };
    is_named(&second, &first).await?;
    eventually(PATIENCE, async || is_named(&first, &second).await).await?;
    let trust = eventually(PATIENCE, async || {
        let trust = read(&client, TRUST).await?;
        let bundle = trust["data"]["client-ca-file"].as_str().unwrap_or_default();
        ensure!(bundle.matches("BEGIN CERTIFICATE").count() == 2, "{bundle}");
        Ok(trust)
    })
    .await?;

    second.terminate().await?;
    for key in ["ca.crt", "ca.key", "sa.key"] {
        fs::copy(first.data_dir().join("pki").join(key), second.data_dir().join("pki").join(key))?;
    }
    second.restart().await?;
    assert_eq!([failing_checks(&first).await?, failing_checks(&second).await?], ["[]", "[]"]);
    assert_eq!([read(&client, ROOT_CA).await?, read(&client, TRUST).await?], [root_ca, trust]);
    Ok(())
}
