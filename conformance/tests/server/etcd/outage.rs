//! While etcd is stalled or away, requests wait or are served from the cache. A member that cannot serve is passed over.

use std::time::Duration;

use anyhow::{Context, Result};
use coracle_conformance::{Client, Credentials};
use futures_util::future::try_join_all;
use serde_json::json;

use super::process::Etcd;
use crate::fixture::*;
use crate::start_errors::refusal;

const DEFAULT: &str = "/api/v1/namespaces/default";

/// The client of a service account that may edit the namespace `default`, and has made no request yet.
async fn editor(admin: &Client) -> Result<Client> {
    let create = async |path: &str, object| admin.post(path).json(&object).send().await?.expect(201)?.json();
    create(&format!("{DEFAULT}/serviceaccounts"), json!({"metadata": {"name": "editor"}})).await?;
    let binding = json!({
        "metadata": {"name": "editor"},
        "roleRef": {"kind": "ClusterRole", "name": "cluster-admin"},
        "subjects": [{"kind": "ServiceAccount", "name": "editor", "namespace": "default"}],
    });
    create("/apis/rbac.authorization.k8s.io/v1/namespaces/default/rolebindings", binding).await?;
    let request = create(&format!("{DEFAULT}/serviceaccounts/editor/token"), json!({})).await?;
    let token = Some(request["status"]["token"].as_str().context("no token")?.to_owned());
    admin.with_credentials(Credentials { token, ..Credentials::default() })
}

/// Everything that kube-apiserver answers without etcd.
async fn check_served_from_cache(user: &Client, before: u64) -> Result<()> {
    for version in [0, before] {
        let list = read(user, &format!("{SECRETS}?resourceVersion={version}")).await?;
        assert_eq!(list["items"][0]["metadata"]["name"], "before");
        read(user, &format!("{SECRETS}/before?resourceVersion={version}")).await?;
    }
    let mut watch = watch_secrets(user, "resourceVersion=0").await?;
    assert_eq!(next_event(&mut watch).await?["object"]["metadata"]["name"], "before");
    for path in [&format!("{DEFAULT}/podtemplates?resourceVersion=0"), "/apis", "/version"] {
        read(user, path).await?;
    }
    assert_eq!(code(user, "/api/v1/secrets?resourceVersion=0").await?, 403);
    let question =
        json!({"spec": {"resourceAttributes": {"verb": "get", "resource": "secrets", "namespace": "default"}}});
    let review = user.post("/apis/authorization.k8s.io/v1/selfsubjectaccessreviews").json(&question).send().await?;
    assert_eq!(review.expect(201)?.json()?["status"]["allowed"], true);
    user.anonymous()?.get("/livez").send().await?.expect(200).map(drop)
}

#[tokio::test]
async fn requests_wait_for_it_or_are_served_from_the_cache_and_watches_go_on() -> Result<()> {
    let mut etcd = Etcd::start().await?;
    let server = etcd.launch(&["--controllers="]).await?;
    let (admin, probe) = (server.client()?, server.client()?.anonymous()?);
    let user = editor(&admin).await?.with_timeout(Duration::from_secs(60));
    let before = version(&create_secret(&admin, "before").await?)?;
    let mut watch = watch_secrets(&admin, &format!("resourceVersion={before}")).await?;

    for (name, stalls) in [("stalled", true), ("killed", false)] {
        if stalls {
            etcd.signal("STOP").await?
        } else {
            etcd.kill().await?
        }
        let reads = [user.get(SECRETS), admin.get(format!("{SECRETS}/before"))].map(|request| request.send());
        let outage = async {
            check_served_from_cache(&user, before).await?;
            await_code(&probe, "/readyz", 500).await?;
            check_served_from_cache(&user, before).await?;
            for client in [&admin, &user] {
                let overdue = client.get(format!("{SECRETS}?timeout=100ms")).send().await?.expect(504)?;
                assert!(overdue.text().contains("etcd is unavailable"), "{overdue:?}");
            }
            if stalls { etcd.signal("CONT").await } else { etcd.restart().await }
        };
        let (reads, _, ()) = tokio::try_join!(try_join_all(reads), create_secret(&user, name), outage)?;
        assert!(reads.iter().all(|answer| answer.code == 200), "{reads:?}");
        assert_eq!(next_event(&mut watch).await?["object"]["metadata"]["name"], name);
        await_code(&probe, "/readyz", 200).await?;
    }
    Ok(())
}

#[tokio::test]
async fn a_learner_is_passed_over_at_the_start_and_later() -> Result<()> {
    let (mut voter, learner) = Etcd::with_learner().await?;
    let server = launch(&[&format!("--etcd-servers={},{}", learner.url(), voter.url())]).await?;
    let client = server.client()?;
    create_secret(&client, "first").await?;
    // The server's next try after a broken connection is the learner again.
    voter.restart().await?;
    create_secret(&client, "second").await?;
    await_code(&client, "/readyz", 200).await
}

#[tokio::test]
async fn the_data_directory_is_still_one_servers() -> Result<()> {
    let etcd = Etcd::start().await?;
    let server = etcd.launch(&[]).await?;
    refusal(&server.data_dir(), 0, &[&etcd.flag()], &["locked"]).await?;
    refusal(&server.data_dir(), 0, &[], &["locked"]).await?;
    refusal(tempfile::tempdir()?.path(), 0, &["--etcd-servers=ftp://x:1"], &["endpoint 1 is not"]).await.map(drop)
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
