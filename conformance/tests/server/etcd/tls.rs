//! etcd over https, with certificates on both sides.

use anyhow::{Result, ensure};
use tokio::process::Command;

use super::process::{Etcd, free_port};
use crate::fixture::{create_secret, launch};
use crate::start_errors::refusal;

#[tokio::test]
async fn both_sides_show_a_certificate() -> Result<()> {
    let dir = tempfile::tempdir()?;
    let file = |name: &str| dir.path().join(name).display().to_string();
    for name in ["etcd", "client"] {
        let made = Command::new("openssl")
            .args("req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -days 1".split(' '))
            .args(["-subj", &format!("/CN={name}"), "-addext", "subjectAltName=IP:127.0.0.1"])
            .args(["-keyout", &file(&format!("{name}.key")), "-out", &file(&format!("{name}.crt"))])
            .output();
        ensure!(made.await?.status.success(), "openssl made no certificate");
    }
    let flags = |pairs: [(&str, &str); 3]| pairs.map(|(flag, name)| format!("--{flag}={}", file(name)));
    let serving = flags([("cert-file", "etcd.crt"), ("key-file", "etcd.key"), ("trusted-ca-file", "client.crt")]);
    let etcd = Etcd::with_flags([&serving[..], &["--client-cert-auth".to_owned()]].concat()).await?;

    // The first endpoint is dead, and the certificate does not name the second.
    let unnamed = etcd.url().replace("127.0.0.1", "localhost");
    let servers = format!("--etcd-servers=https://127.0.0.1:{},{unnamed},{}", free_port()?, etcd.url());
    let [ca, cert, key] =
        flags([("etcd-cafile", "etcd.crt"), ("etcd-certfile", "client.crt"), ("etcd-keyfile", "client.key")]);
    let server = launch(&[&servers, &ca, &cert, &key, "-v=3"]).await?;
    create_secret(&server.client()?, "a").await?;
    assert!(server.log().contains(&format!("endpoint={}", etcd.url())), "{}", server.log());

    let other_key = format!("--etcd-keyfile={}", file("etcd.key"));
    refusal(&dir.path().join("data"), 0, &[&servers, &ca, &cert, &other_key], &["not the key of"]).await.map(drop)
}
