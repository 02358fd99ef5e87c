//! The built-in controllers: their switches, their races, and their life beside the stock ones.

use std::process::Stdio;
use std::time::Duration;

use anyhow::{Context, Result, ensure};
use coracle_conformance::Client;
use futures_util::future::join_all;
use serde_json::{Value, json};
use tokio::time::{Instant, sleep};

use crate::fixture::{PATIENCE, SECRETS, await_code, code, create_secret, launch, read, version};

pub async fn create(client: &Client, path: &str, object: Value) -> Result<Value> {
    client.post(path).json(&object).send().await?.expect(201)?.json()
}

pub async fn create_namespace(client: &Client, name: &str) -> Result<String> {
    create(client, "/api/v1/namespaces", json!({"metadata": {"name": name}})).await?;
    Ok(format!("/api/v1/namespaces/{name}"))
}

#[tokio::test]
async fn work_left_while_switched_off_is_done_at_the_next_start() -> Result<()> {
    let mut server = launch(&["--controllers=serviceaccount", "--event-ttl=1ms"]).await?;
    let client = server.client()?;
    let event = json!({"metadata": {"name": "a"}, "involvedObject": {"namespace": "default"}});
    create(&client, "/api/v1/namespaces/default/events", event).await?;
    let owner = json!({"apiVersion": "v1", "kind": "Secret", "name": "gone", "uid": "1"});
    create(&client, SECRETS, json!({"metadata": {"name": "stray", "ownerReferences": [owner]}})).await?;
    let doomed = create_namespace(&client, "doomed").await?;
    client.delete(&doomed).send().await?.expect(200)?;

    // The one controller that runs has caught up with all of the above once it has served a later namespace.
    let later = create_namespace(&client, "later").await?;
    await_code(&client, &format!("{later}/serviceaccounts/default"), 200).await?;
    assert_eq!(code(&client, "/api/v1/namespaces/default/events/a").await?, 200);
    let undone =
        [(format!("{later}/configmaps/kube-root-ca.crt"), 200), (format!("{SECRETS}/stray"), 404), (doomed, 404)];
    for (path, done) in &undone {
        assert_ne!(code(&client, path).await?, *done, "{path}");
    }

    server.kill().await?;
    server.set_flags(&[]);
    server.restart().await?;
    for (path, done) in &undone {
        await_code(&server.client()?, path, *done).await?;
    }
    Ok(())
}

#[tokio::test]
async fn events_expire_and_system_namespaces_return() -> Result<()> {
    let server = launch(&["--event-ttl=1s"]).await?;
    let client = server.client()?;
    let event = json!({"metadata": {"name": "a"}, "involvedObject": {"namespace": "default"}});
    create(&client, "/api/v1/namespaces/default/events", event).await?;
    await_code(&client, "/apis/events.k8s.io/v1/namespaces/default/events/a", 404).await?;

    let leases = "/api/v1/namespaces/kube-node-lease";
    let old = client.delete(leases).send().await?.expect(200)?.json()?;
    let watch = format!("/api/v1/namespaces?watch=true&resourceVersion={}", version(&old)?);
    let mut watch = client.get(watch).watch().await?;
    while watch.next_event().await?.context("the watch ended")?["type"] != "ADDED" {}
    assert_eq!(read(&client, leases).await?["status"]["phase"], "Active");
    Ok(())
}

#[tokio::test]
async fn a_create_that_races_with_a_deletion_leaves_nothing_behind() -> Result<()> {
    let server = launch(&[]).await?;
    let client = server.client()?;
    for round in 0..5 {
        let namespace = create_namespace(&client, &format!("race-{round}")).await?;
        let secret = json!({"metadata": {"generateName": "s-"}});
        let writer = async || -> Result<()> {
            while client.post(format!("{namespace}/secrets")).json(&secret).send().await?.code == 201 {}
            Ok(())
        };
        let (writers, deletion) = tokio::join!(join_all((0..8).map(|_| writer())), client.delete(&namespace).send());
        writers.into_iter().collect::<Result<()>>()?;
        deletion?.expect(200)?;
        await_code(&client, &namespace, 404).await?;
        assert_eq!(read(&client, &format!("{namespace}/secrets")).await?["items"], json!([]));
    }
    Ok(())
}

/// Requests that try to change something, whether or not they do.
async fn attempted_writes(client: &Client) -> Result<f64> {
    let metrics = client.get("/metrics").send().await?.expect(200)?.text().into_owned();
    let counts = metrics.lines().filter(|line| line.starts_with("apiserver_request_total"));
    let writes = counts.filter(|line| ["POST", "PUT", "PATCH", "APPLY"].iter().any(|verb| line.contains(verb)));
    Ok(writes.filter_map(|line| line.rsplit(' ').next()?.parse::<f64>().ok()).sum())
}

#[tokio::test]
async fn beside_a_stock_controller_manager_both_go_quiet() -> Result<()> {
    // Longer than the stock namespace controller waits before it acts.
    const QUIET: Duration = Duration::from_secs(8);
    let server = launch(&[]).await?;
    let client = server.client()?;
    let _manager = tokio::process::Command::new("kube-controller-manager")
        .arg("--kubeconfig")
        .arg(server.kubeconfig_path())
        .args(["--secure-port=0", "--leader-elect=false"])
        .stderr(Stdio::null())
        .kill_on_drop(true)
        .spawn()
        .context("kube-controller-manager must be on PATH")?;

    // Only the stock controllers can make these pods, so they also show that it has started.
    let namespace = create_namespace(&client, "app").await?;
    let template =
        json!({"metadata": {"labels": {"app": "a"}}, "spec": {"containers": [{"name": "a", "image": "a:1"}]}});
    let spec = json!({"replicas": 2, "selector": {"matchLabels": {"app": "a"}}, "template": template});
    create(&client, "/apis/apps/v1/namespaces/app/deployments", json!({"metadata": {"name": "a"}, "spec": spec}))
        .await?;
    let mut pods = client.get(format!("{namespace}/pods?watch=true")).timeout(4 * PATIENCE).watch().await?;
    pods.next_event().await?.context("no pod was made")?;

    let held = create_namespace(&client, "held").await?;
    create(&client, &format!("{held}/secrets"), json!({"metadata": {"name": "a", "finalizers": ["example.com/a"]}}))
        .await?;
    client.delete(&held).send().await?.expect(200)?;
    let owner = create_secret(&client, "owner").await?;
    let owner = json!({"apiVersion": "v1", "kind": "Secret", "name": "owner", "uid": owner["metadata"]["uid"]});
    create(&client, SECRETS, json!({"metadata": {"name": "child", "ownerReferences": [owner]}})).await?;
    client.delete(format!("{SECRETS}/owner?propagationPolicy=Foreground")).send().await?.expect(200)?;

    let activity = async || anyhow::Ok((version(&read(&client, SECRETS).await?)?, attempted_writes(&client).await?));
    let (deadline, mut last, mut since) = (Instant::now() + 4 * PATIENCE, activity().await?, Instant::now());
    while since.elapsed() < QUIET {
        ensure!(Instant::now() < deadline, "writes never stopped:\n{}", server.log());
        sleep(Duration::from_millis(250)).await;
        let now = activity().await?;
        if now != last {
            (last, since) = (now, Instant::now());
        }
    }
    assert_eq!(read(&client, &format!("{namespace}/pods")).await?["items"].as_array().map(Vec::len), Some(2));
    assert_eq!(read(&client, SECRETS).await?["items"], json!([]));
    assert_eq!(read(&client, &held).await?["status"]["phase"], "Terminating");
    Ok(())
}
