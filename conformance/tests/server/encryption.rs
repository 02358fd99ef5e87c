//! Encryption at rest, through Kubernetes' procedure for turning it on, rotating keys and turning it off.

use std::fs;
use std::path::Path;

use anyhow::{Result, ensure};
use base64::prelude::{BASE64_STANDARD, Engine};
use coracle_conformance::{Client, Launched, eventually};
use serde_json::{Value, json};

use crate::fixture::{PATIENCE, SECRETS, launch, read, version};
use crate::start_errors::refusal;

/// Random enough that compression leaves it as it is.
const VALUE: &str = "q8ZtR2vLx0NcY7pKw4HbJ1mDs6GfA9uE";
const HEAD: &str = "apiVersion: apiserver.config.k8s.io/v1\nkind: EncryptionConfiguration\n";
const COMPACTING: &str = "--etcd-compaction-interval=200ms";

/// Each provider is `identity`, or `PROVIDER:NAME:SEED`.
fn configure(dir: &Path, providers: &[&str]) -> Result<String> {
    let mut text = format!("{HEAD}resources:\n- resources: [secrets]\n  providers:\n");
    for provider in providers {
        text += &match provider.split(':').collect::<Vec<_>>()[..] {
            [kind, name, seed] => {
                format!(
                    "  - {kind}: {{keys: [{{name: {name}, secret: {}}}]}}\n",
                    BASE64_STANDARD.encode(seed.repeat(32))
                )
            }
            _ => "  - identity: {}\n".to_owned(),
        };
    }
    fs::write(dir.join("keys.yaml"), text)?;
    Ok(format!("--encryption-provider-config={}", dir.join("keys.yaml").display()))
}

async fn restart(server: &mut Launched, dir: &Path, providers: &[&str]) -> Result<Client> {
    server.set_flags(&[&configure(dir, providers)?, COMPACTING]);
    server.restart().await?;
    server.client()
}

async fn create(client: &Client) -> Result<Value> {
    client
        .post(SECRETS)
        .json(&json!({"metadata": {"name": "a"}, "data": {"k": VALUE}}))
        .send()
        .await?
        .expect(201)?
        .json()
}

/// What `kubectl get -o json | kubectl replace -f -` does. Says whether it took a revision.
async fn rewrite(client: &Client) -> Result<bool> {
    let before = read(client, &format!("{SECRETS}/a")).await?;
    let after = client.put(format!("{SECRETS}/a")).json(&before).send().await?.expect(200)?.json()?;
    assert_eq!(after["data"]["k"], VALUE);
    Ok(version(&after)? > version(&before)?)
}

fn holds_value(path: &Path) -> bool {
    match fs::read_dir(path) {
        Ok(entries) => entries.flatten().any(|entry| holds_value(&entry.path())),
        Err(_) => fs::read(path).is_ok_and(|bytes| bytes.windows(VALUE.len()).any(|window| window == VALUE.as_bytes())),
    }
}

#[tokio::test]
async fn keys_rotate_by_rewriting() -> Result<()> {
    let (mut server, dir) = (launch(&[]).await?, tempfile::tempdir()?);
    create(&server.client()?).await?;
    assert!(holds_value(&server.data_dir()));

    let mut old = "identity";
    for new in ["aescbc:one:1", "aescbc:two:2", "aesgcm:two:3", "secretbox:four:4", "identity"] {
        let label = |provider: &str| provider.trim_end_matches(|c: char| c == ':' || c.is_ascii_digit()).to_owned();
        let uses = |provider| json!([{"resource": "secrets", "key": label(provider), "records": 1}]);
        let client = restart(&mut server, dir.path(), &[new, old]).await?;
        assert_eq!(read(&client, "/debug/status").await?["encryption"], uses(old));
        assert!(rewrite(&client).await?, "{new}: a record under the old key must be written");
        assert!(!rewrite(&client).await?, "{new}: a record under the new key must not");
        assert_eq!(read(&client, "/debug/status").await?["encryption"], uses(new));
        if new != "identity" {
            eventually(PATIENCE, async || {
                ensure!(!holds_value(&server.data_dir()), "plaintext is left");
                Ok(())
            })
            .await?;
        }
        old = new;
    }
    server.set_flags(&[]);
    server.restart().await?;
    assert!(!rewrite(&server.client()?).await?);
    Ok(())
}

#[tokio::test]
async fn a_start_that_lacks_a_key_stops_and_names_it() -> Result<()> {
    let dir = tempfile::tempdir()?;
    let mut server = launch(&[&configure(dir.path(), &["aescbc:mine:1"])?]).await?;
    create(&server.client()?).await?;
    server.kill().await?;
    assert!(!holds_value(&server.data_dir()));

    refusal(&server.data_dir(), 0, &[], &["aescbc:mine", "secrets", "add that key"]).await?;
    for (provider, cure) in [("aescbc:other:1", "add that key"), ("aescbc:mine:2", "does not decrypt")] {
        refusal(&server.data_dir(), 0, &[&configure(dir.path(), &[provider])?], &["aescbc:mine", cure]).await?;
    }
    assert!(!rewrite(&restart(&mut server, dir.path(), &["aescbc:mine:1"]).await?).await?);
    Ok(())
}

#[tokio::test]
async fn a_bad_configuration_names_the_line_and_never_a_key() -> Result<()> {
    let dir = tempfile::tempdir()?;
    let flag = configure(dir.path(), &[])?;
    for provider in [
        "aesgcm: {keys: [{name: a, secret: hunter22}]}",
        "aesgcm: {keys: [{name: a, secret: hunter22!}]}",
        "aesgcm: {keys: [hunter22]}",
        "aesgcm: {keys: [{name: a, hunter22: b}]}",
        "kms: {name: a}",
    ] {
        let text = format!("{HEAD}resources:\n- resources: [secrets]\n  providers:\n  - {provider}\n");
        fs::write(dir.path().join("keys.yaml"), text)?;
        assert!(!refusal(&dir.path().join("data"), 0, &[&flag], &["keys.yaml", "line 6"]).await?.contains("hunter22"));
    }
    Ok(())
}
