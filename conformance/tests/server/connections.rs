//! The bound on connections refuses users clearly, and clients without credentials cannot use it up.

use std::path::Path;

use anyhow::Result;
use coracle_conformance::{Credentials, Launched, Protocol};
use futures_util::future::try_join_all;
use serde_json::json;
use tokio::io::{AsyncReadExt, AsyncWriteExt};
use tokio::net::TcpStream;
use tokio::process::Command;
use tokio::task::JoinSet;
use tokio::time::timeout;

use crate::controllers::create;
use crate::fixture::{PATIENCE, SECRETS, await_code, binary, code, create_secret, next_event, watch_secrets};

/// 256 descriptors are spared, and half of the rest may be used.
const PLACES: usize = 20;

async fn launch_with_few_descriptors(dir: &Path) -> Result<Launched> {
    let wrapper = dir.join("limited");
    std::os::unix::fs::symlink(binary()?, dir.join("limited.coracle"))?;
    let script = format!("#!/bin/sh\nulimit -n {} && exec \"$0.coracle\" \"$@\"\n", 256 + 2 * PLACES);
    // Another test's child could inherit a file that this process writes, and it could then not be run.
    let write = ["-c", r#"printf %s "$0" >"$1" && chmod +x "$1""#, &script];
    assert!(Command::new("sh").args(write).arg(&wrapper).status().await?.success());
    Launched::start(&wrapper, &[]).await
}

#[tokio::test]
async fn one_user_too_many_is_told_why() -> Result<()> {
    let dir = tempfile::tempdir()?;
    let server = launch_with_few_descriptors(dir.path()).await?;
    let mut seated = (0..PLACES).map(|_| server.client()).collect::<Result<Vec<_>>>()?;
    for client in &seated {
        assert_eq!(code(client, SECRETS).await?, 200);
    }
    let late = server.client()?;
    assert!(late.get(SECRETS).send().await?.expect(429)?.text().contains("Too many connections"));
    assert_eq!(code(&late, "/readyz").await?, 200);
    seated.pop();
    await_code(&late, SECRETS, 200).await
}

#[tokio::test]
async fn strangers_keep_no_user_out() -> Result<()> {
    let dir = tempfile::tempdir()?;
    let server = launch_with_few_descriptors(dir.path()).await?;
    let admin = server.client()?;
    let mut watch = watch_secrets(&admin, "").await?;
    // `coracle token create` also lets anyone read an object.
    let rbac = "/apis/rbac.authorization.k8s.io/v1";
    let rule = json!({"apiGroups": [""], "resources": ["configmaps"], "verbs": ["list"]});
    create(&admin, &format!("{rbac}/clusterroles"), json!({"metadata": {"name": "open"}, "rules": [rule]})).await?;
    let binding = json!({
        "metadata": {"name": "open"},
        "roleRef": {"kind": "ClusterRole", "name": "open"},
        "subjects": [{"kind": "User", "name": "system:anonymous"}],
    });
    create(&admin, &format!("{rbac}/clusterrolebindings"), binding).await?;

    let mut idle = Vec::new();
    for (credentials, expected) in [(Credentials::default(), 200), (Credentials::token("wrong"), 401)] {
        for protocol in [Protocol::Http1, Protocol::Http2].repeat(PLACES + 5) {
            let stranger = admin.with_credentials(credentials.clone())?.with_protocol(protocol);
            assert_eq!(code(&stranger, "/api/v1/namespaces/default/configmaps").await?, expected);
            idle.push(stranger);
        }
    }
    assert_eq!(code(&server.client()?, SECRETS).await?, 200);

    // These are silent, or stall in their handshake, and come straight back when they are closed.
    let (mut flood, port) = (JoinSet::new(), server.port());
    for first_bytes in [&b""[..], &b"\x16"[..]].repeat(2 * PLACES) {
        flood.spawn(timeout(PATIENCE, async move {
            while let Ok(mut socket) = TcpStream::connect(("127.0.0.1", port)).await {
                let _ = socket.write_all(first_bytes).await;
                let _ = socket.read_u8().await;
            }
        }));
    }
    let users = (0..3).map(|_| server.client()).collect::<Result<Vec<_>>>()?;
    // Well below the time after which a stalled handshake is given up.
    timeout(
        PATIENCE / 4,
        try_join_all(users.iter().map(|user| {
            coracle_conformance::eventually(PATIENCE, async || user.get(SECRETS).send().await?.expect(200))
        })),
    )
    .await??;
    create_secret(&admin, "after").await?;
    assert_eq!(next_event(&mut watch).await?["object"]["metadata"]["name"], "after");
    Ok(())
}
