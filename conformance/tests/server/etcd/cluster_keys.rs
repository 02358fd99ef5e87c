//! A cluster keeps its keys, and trusts no authority that a server has generated along the way.

use std::fs;
use std::path::Path;

use anyhow::{Context, Result, ensure};
use coracle_conformance::{Launched, eventually};
use serde_json::{Value, json};
use tempfile::TempDir;
use tokio::process::Command;

use super::migrate::migrate;
use super::migrate_losses::stored;
use super::process::Etcd;
use super::replicas::{ROOT_CA, TRUST, failing_checks};
use crate::fixture::*;
use crate::start_errors::refusal;

const AUTHENTICATION: &str = "kube-system/extension-apiserver-authentication";

/// What kubeadm leaves behind: a directory of keys, and an etcd whose ConfigMaps name the authorities.
struct Kubeadm {
    etcd: Etcd,
    pki: TempDir,
}

impl Kubeadm {
    async fn new() -> Result<Self> {
        let cluster = Kubeadm { etcd: Etcd::start().await?, pki: tempfile::tempdir()? };
        for name in ["ca", "front-proxy-ca", "sa"] {
            let arguments =
                format!("req -x509 -newkey rsa:2048 -nodes -subj /CN={name} -keyout {name}.key -out {name}.crt");
            let made = Command::new("openssl").args(arguments.split(' ')).current_dir(&cluster.pki).output().await?;
            ensure!(made.status.success(), "openssl made no certificate");
        }
        let [authority, proxy] = [cluster.text("ca.crt")?, cluster.text("front-proxy-ca.crt")?];
        let trust = json!({"client-ca-file": authority, "requestheader-client-ca-file": proxy});
        for (place, data) in [("default/kube-root-ca.crt", json!({"ca.crt": authority})), (AUTHENTICATION, trust)] {
            let value = stored("v1", "ConfigMap", place, json!({"data": data}));
            cluster.etcd.keys().put(&format!("/registry/configmaps/{place}"), &value).await?;
        }
        Ok(cluster)
    }

    fn text(&self, name: &str) -> Result<String> {
        Ok(fs::read_to_string(self.pki.path().join(name))?)
    }

    fn flag(&self, flag: &str, name: &str) -> String {
        format!("--{flag}={}", self.pki.path().join(name).display())
    }
}

/// A stopped server, with nothing in its data directory.
async fn empty_server() -> Result<Launched> {
    let mut server = launch(&[]).await?;
    server.terminate().await?;
    fs::remove_dir_all(server.data_dir())?;
    Ok(server)
}

async fn data(server: &Launched, path: &str) -> Result<Value> {
    Ok(read(&server.client()?, path).await?["data"].take())
}

/// Whether the ConfigMap in etcd holds the certificate.
async fn names(etcd: &Etcd, place: &str, certificate: &Path) -> Result<bool> {
    let (value, _) = etcd.keys().get(&format!("/registry/configmaps/{place}")).await?.context("it is missing")?;
    let pem = fs::read_to_string(certificate)?;
    let line = pem.lines().nth(1).context("it is no certificate")?;
    Ok(String::from_utf8_lossy(&value).contains(line))
}

#[tokio::test]
async fn a_move_takes_kubeadms_keys_along() -> Result<()> {
    let (cluster, other, mut server) = tokio::try_join!(Kubeadm::new(), Kubeadm::new(), empty_server())?;
    let (data_dir, from) = (server.data_dir(), cluster.etcd.flag());
    migrate("rocksdb", &data_dir, &[&from, &other.flag("pki-dir", "")], 1, &["ca.crt", "not among"]).await?;
    migrate("rocksdb", &data_dir, &[&from, &cluster.flag("pki-dir", "none")], 1, &["none/ca.crt"]).await?;
    migrate("rocksdb", &data_dir, &[&from, &cluster.flag("pki-dir", "")], 0, &["front-proxy-ca.key"]).await?;

    server.restart().await?;
    assert_eq!(fs::read_to_string(data_dir.join("pki/sa.key"))?, cluster.text("sa.key")?);
    let trust = eventually(PATIENCE, async || {
        let trust = data(&server, TRUST).await?;
        trust.get("requestheader-allowed-names").context("the server has not written it yet")?;
        Ok(trust)
    })
    .await?;
    assert_eq!(trust["client-ca-file"], cluster.text("ca.crt")?);
    assert_eq!(trust["requestheader-client-ca-file"], cluster.text("front-proxy-ca.crt")?);
    assert_eq!(failing_checks(&server).await?, "[]");
    Ok(())
}

#[tokio::test]
async fn without_them_it_is_not_served_and_what_was_generated_is_not_moved_back() -> Result<()> {
    let (cluster, back, mut server) = tokio::try_join!(Kubeadm::new(), Etcd::start(), empty_server())?;
    let (data_dir, pki) = (server.data_dir(), server.data_dir().join("pki"));
    migrate("rocksdb", &data_dir, &[&cluster.etcd.flag()], 0, &["--pki-dir was not given"]).await?;
    let mut command = crate::command::coracle(&["serve", "--secure-port=0"], &data_dir)?;
    crate::command::fails(&mut command, &["ca.crt, ca.key, sa.key, front-proxy-ca.crt", "new-keys"]).await?;
    assert!(!pki.join("ca.crt").exists());
    let clients = cluster.flag("client-ca-file", "ca.crt");
    refusal(&data_dir, 0, &[&clients], &["this cluster's sa.key"]).await?;

    // With flags in place of the files, the server has authorities of its own beside the cluster's.
    let (certificate, key) = (cluster.flag("tls-cert-file", "ca.crt"), cluster.flag("tls-private-key-file", "ca.key"));
    server.set_flags(&[&clients, &certificate, &key, &cluster.flag("service-account-signing-key-file", "sa.key")]);
    server.restart().await?;
    assert!(server.log().contains("front-proxy-ca.key"), "{}", server.log());
    let generated = fs::read_to_string(pki.join("ca.crt"))?;
    for (path, key) in [(TRUST, "client-ca-file"), (&ROOT_CA.replace("default", "kube-public"), "ca.crt")] {
        let has_it = async || {
            ensure!(data(&server, path).await?[key].as_str().is_some_and(|bundle| bundle.contains(&generated)));
            Ok(())
        };
        eventually(PATIENCE, has_it).await?;
    }
    server.terminate().await?;

    migrate("etcd", &data_dir, &[&back.flag()], 0, &["without the authorities that coracle has generated"]).await?;
    for place in [AUTHENTICATION, "kube-public/kube-root-ca.crt", "default/kube-root-ca.crt"] {
        assert!(names(&back, place, &cluster.pki.path().join("ca.crt")).await?, "{place}");
        for name in ["ca.crt", "front-proxy-ca.crt"] {
            assert!(!names(&back, place, &pki.join(name)).await?, "{name} is in {place}");
        }
    }
    Ok(())
}

#[tokio::test]
async fn a_replica_without_them_says_so_and_is_not_trusted_until_the_operator_asks() -> Result<()> {
    let cluster = Kubeadm::new().await?;
    let mut server = cluster.etcd.launch(&[]).await?;
    let original = json!({"ca.crt": cluster.text("ca.crt")?});
    for _ in 0..2 {
        let checks = failing_checks(&server).await?;
        assert!(checks.contains("ca.crt, ca.key, sa.key, front-proxy-ca.crt, front-proxy-ca.key"), "{checks}");
        // The controller that makes this would also write the authority.
        await_code(&server.client()?, "/api/v1/namespaces/default/serviceaccounts/default", 200).await?;
        server.terminate().await?;
        server.restart().await?;
    }
    assert_eq!(data(&server, ROOT_CA).await?, original);
    let trust = json!({"client-ca-file": original["ca.crt"], "requestheader-client-ca-file": cluster.text("front-proxy-ca.crt")?});
    assert_eq!(data(&server, TRUST).await?, trust);

    fs::write(server.data_dir().join("pki/new-keys"), "")?;
    server.terminate().await?;
    server.restart().await?;
    assert_eq!(failing_checks(&server).await?, "[]");
    let own = json!({"ca.crt": fs::read_to_string(server.data_dir().join("pki/ca.crt"))?});
    eventually(PATIENCE, async || (data(&server, ROOT_CA).await? == own).then_some(()).context("it is the old one"))
        .await
}
