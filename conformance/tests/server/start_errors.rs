//! A server that cannot start says why, and what to do, in one line.

use std::fs;
use std::net::TcpListener;
use std::path::Path;

use anyhow::{Context, Result};
use tokio::time::timeout;

use crate::fixture::{PATIENCE, SECRETS, create_secret, launch, read};

async fn check(data_dir: &Path, port: u16, flags: &[&str], expected: &[&str]) -> Result<()> {
    refusal(data_dir, port, flags, expected).await.map(drop)
}

/// The line with which a start fails, which must hold each expected text.
pub async fn refusal(data_dir: &Path, port: u16, flags: &[&str], expected: &[&str]) -> Result<String> {
    let mut command = crate::command::coracle(&["serve", "--secure-port", &port.to_string()], data_dir)?;
    let output = timeout(PATIENCE, command.args(flags).output()).await.context("it kept running")??;
    let stderr = String::from_utf8(output.stderr)?;
    assert_eq!((output.status.code(), stderr.lines().count(), output.stdout.len()), (Some(1), 1, 0), "{stderr}");
    for text in expected {
        assert!(stderr.contains(text), "no {text:?} in {stderr}");
    }
    Ok(stderr)
}

#[tokio::test]
async fn a_port_in_use() -> Result<()> {
    let (dir, holder) = (tempfile::tempdir()?, TcpListener::bind("127.0.0.1:0")?);
    let port = holder.local_addr()?.port();
    check(dir.path(), port, &[], &[&port.to_string(), "in use", "--secure-port"]).await
}

#[tokio::test]
async fn a_directory_that_another_server_holds() -> Result<()> {
    let server = launch(&[]).await?;
    let kubeconfig = fs::read(server.kubeconfig_path())?;
    check(&server.data_dir(), 0, &[], &[&server.data_dir().display().to_string(), "another"]).await?;
    assert_eq!(fs::read(server.kubeconfig_path())?, kubeconfig, "the second server replaced the kubeconfig");
    create_secret(&server.client()?, "a").await.map(drop)
}

// A path through a file is unusable for root too, which no permission bits are.
#[tokio::test]
async fn a_directory_that_cannot_be_made() -> Result<()> {
    let file = tempfile::NamedTempFile::new()?;
    for dir in [file.path().to_owned(), file.path().join("data")] {
        check(&dir, 0, &[], &[&dir.display().to_string(), "--data-dir"]).await?;
    }
    Ok(())
}

#[tokio::test]
async fn a_format_from_another_release() -> Result<()> {
    let mut server = launch(&[]).await?;
    let secret = create_secret(&server.client()?, "a").await?;
    server.terminate().await?;
    let marker = server.data_dir().join("store/FORMAT");
    let format = fs::read_to_string(&marker)?;
    fs::write(&marker, "99\n")?;
    check(&server.data_dir(), 0, &[], &["format", "99", format.trim()]).await?;

    fs::write(&marker, format)?;
    server.restart().await?;
    assert_eq!(read(&server.client()?, &format!("{SECRETS}/a")).await?, secret);
    Ok(())
}

#[tokio::test]
async fn a_token_file_that_is_missing_or_malformed() -> Result<()> {
    let dir = tempfile::tempdir()?;
    fs::write(dir.path().join("short.csv"), "token,user\n")?;
    for name in ["missing.csv", "short.csv"] {
        let flag = format!("--token-auth-file={}", dir.path().join(name).display());
        check(&dir.path().join("data"), 0, &[&flag], &[name]).await?;
    }
    Ok(())
}

#[tokio::test]
async fn front_proxy_settings_that_cannot_be_used() -> Result<()> {
    let (dir, empty) = (tempfile::tempdir()?, tempfile::NamedTempFile::new()?);
    let empty = empty.path().display().to_string();
    for (flag, value, why) in [
        ("--requestheader-client-ca-file", &*empty, "no PEM certificate"),
        ("--requestheader-group-headers", "two words", "not a header name"),
    ] {
        check(dir.path(), 0, &[flag, value], &[flag, why]).await?;
    }
    Ok(())
}

#[tokio::test]
async fn ranges_that_services_cannot_use() -> Result<()> {
    let dir = tempfile::tempdir()?;
    for (flag, value) in [
        ("--service-cluster-ip-range", "10.0.0.0/24,10.1.0.0/24"),
        ("--service-cluster-ip-range", "10.0.0.0/30"),
        ("--service-node-port-range", "30001-30000"),
    ] {
        check(dir.path(), 0, &[flag, value], &[flag]).await?;
    }
    Ok(())
}

#[tokio::test]
async fn authentication_settings_that_cannot_be_used() -> Result<()> {
    let dir = tempfile::tempdir()?;
    let file = |name: &str, text: &str| {
        fs::write(dir.path().join(name), text).map(|()| dir.path().join(name).display().to_string())
    };
    let damaged = file("damaged.pem", "\n-----BEGIN CERTIFICATE-----\nAAAA\n-----END CERTIFICATE-----\n")?;
    let head = "apiVersion: apiserver.config.k8s.io/v1\nkind: AuthenticationConfiguration\n";
    let issuer = "jwt:\n- issuer: {url: 'https://127.0.0.1:1', audiences: [a]}\n";
    let misspelt = file("misspelt.yaml", &format!("{head}anonymus: {{enabled: false}}\n"))?;
    let unprefixed = file("claim.yaml", &format!("{head}{issuer}  claimMappings: {{username: {{claim: sub}}}}\n"))?;
    for (flag, value, why) in [
        ("--client-ca-file", &*damaged, "line 2"),
        ("--service-account-key-file", &*damaged, "line 2"),
        ("--service-account-signing-key-file", &*damaged, "no PEM private key"),
        ("--service-account-max-token-expiration", "5m", "1 hour"),
        ("--service-account-jwks-uri", "http://example.com", "https"),
        ("--oidc-issuer-url", "https://127.0.0.1:1", "--oidc-client-id"),
        ("--authentication-config", &*misspelt, "line 3"),
        ("--authentication-config", &*unprefixed, "line 5"),
    ] {
        check(&dir.path().join("data"), 0, &[flag, value], &[why]).await?;
    }
    Ok(())
}
