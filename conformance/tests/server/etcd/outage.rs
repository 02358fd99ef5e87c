//! While etcd is away the server says so, and it goes on by itself afterwards.

use anyhow::Result;

use super::process::Etcd;
use crate::fixture::*;
use crate::start_errors::refusal;

#[tokio::test]
async fn nothing_stale_is_served_and_watches_go_on() -> Result<()> {
    let mut etcd = Etcd::start().await?;
    let server = etcd.launch(&[]).await?;
    let (client, probe) = (server.client()?, server.client()?.anonymous()?);
    let before = version(&create_secret(&client, "before").await?)?;
    let mut watch = watch_secrets(&client, &format!("resourceVersion={before}")).await?;

    etcd.kill().await?;
    await_code(&client, "/readyz", 500).await?;
    let readiness = probe.get("/readyz").send().await?.expect(500)?;
    assert!(readiness.text().contains("[-]etcd failed"), "{}", readiness.text());
    probe.get("/livez").send().await?.expect(200)?;
    let create = client.post(SECRETS).json(&serde_json::json!({"metadata": {"name": "during"}}));
    for request in [client.get(SECRETS), client.get(format!("{SECRETS}/before")), create, probe.get(SECRETS)] {
        let answer = request.send().await?.expect(503)?;
        assert!(answer.text().contains("etcd is unavailable"), "{}", answer.text());
    }

    etcd.restart().await?;
    await_code(&client, "/readyz", 200).await?;
    create_secret(&client, "after").await?;
    assert_eq!(next_event(&mut watch).await?["object"]["metadata"]["name"], "after");
    Ok(())
}

#[tokio::test]
async fn the_data_directory_is_still_one_servers() -> Result<()> {
    let etcd = Etcd::start().await?;
    let server = etcd.launch(&[]).await?;
    refusal(&server.data_dir(), 0, &[&etcd.flag()], &["locked"]).await?;
    refusal(&server.data_dir(), 0, &[], &["locked"]).await?;
    refusal(tempfile::tempdir()?.path(), 0, &["--etcd-servers=unix:///x"], &["endpoint 1 is not"]).await.map(drop)
}

#[tokio::test]
async fn a_value_that_is_no_object_fails_alone_and_says_why() -> Result<()> {
    let etcd = Etcd::start().await?;
    let server = etcd.launch(&[]).await?;
    let client = server.client()?;
    create_secret(&client, "good").await?;
    etcd.keys().put("/registry/secrets/default/sealed", b"k8s:enc:aescbc:v1:key:x").await?;
    let answer = client.get(SECRETS).send().await?.expect(500)?;
    assert!(answer.text().contains("default/sealed") && answer.text().contains("is encrypted"), "{}", answer.text());
    read(&client, &format!("{SECRETS}/good")).await.map(drop)
}
