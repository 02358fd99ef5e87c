//! An authorization webhook is asked, remembered and obeyed, and its failure never allows.

use std::fs;
use std::sync::{Arc, Mutex};

use anyhow::{Context, Result};
use coracle_conformance::Launched;
use openssl::pkey::PKey;
use openssl::ssl::{Ssl, SslAcceptor, SslMethod};
use openssl::x509::X509;
use serde_json::{Value, json};
use tempfile::TempDir;
use tokio::io::{AsyncBufReadExt, AsyncReadExt, AsyncWriteExt, BufReader};
use tokio::net::{TcpListener, TcpStream};
use tokio_openssl::SslStream;

use crate::authorization::code_as;
use crate::fixture::{SECRETS, launch};

/// Answers by the user's name, and keeps the reviews that it was sent.
struct Webhook {
    directory: TempDir,
    reviews: Arc<Mutex<Vec<Value>>>,
}

async fn serve(socket: TcpStream, tls: &SslAcceptor, reviews: &Mutex<Vec<Value>>) -> Result<()> {
    let mut stream = SslStream::new(Ssl::new(tls.context())?, socket)?;
    std::pin::Pin::new(&mut stream).accept().await?;
    let (mut stream, mut head) = (BufReader::new(stream), String::new());
    while stream.read_line(&mut head).await? > 2 {}
    let length = head.lines().find_map(|line| line.strip_prefix("content-length: ")).context("no length")?;
    let mut body = vec![0; length.parse()?];
    stream.read_exact(&mut body).await?;
    let review: Value = serde_json::from_slice(&body)?;
    let expected = head.starts_with("POST /authorize ") && head.contains("authorization: Bearer hook-token");
    let (code, status) = match review["spec"]["user"].as_str().filter(|_| expected) {
        Some("allowed") => (200, json!({"allowed": true})),
        Some("denied") => (200, json!({"denied": true, "reason": "not today"})),
        Some("unknown") => (200, json!({})),
        Some("torn") => (200, json!({"allowed": true, "denied": true})),
        Some("garbled") => (200, json!({"allowed": "true"})),
        _ => (403, json!({"allowed": true})),
    };
    reviews.lock().unwrap().push(review);
    let body = json!({"status": status}).to_string();
    let answer = format!("HTTP/1.1 {code} X\r\nconnection: close\r\ncontent-length: {}\r\n\r\n{body}", body.len());
    Ok(stream.write_all(answer.as_bytes()).await?)
}

impl Webhook {
    /// Any certificate will do, so it shows that of the server's administrator.
    async fn beside(server: &Launched) -> Result<Self> {
        let (certificate, key) = server.kubeconfig()?.credentials.certificate.context("no certificate")?;
        let mut tls = SslAcceptor::mozilla_intermediate_v5(SslMethod::tls())?;
        tls.set_certificate(&*X509::from_pem(&certificate)?)?;
        tls.set_private_key(&*PKey::private_key_from_pem(&key)?)?;
        let (tls, listener) = (tls.build(), TcpListener::bind("127.0.0.1:0").await?);
        let url = format!("https://{}/authorize", listener.local_addr()?);
        let kubeconfig = json!({
            "current-context": "a",
            "contexts": [{"name": "a", "context": {"cluster": "a", "user": "a"}}],
            "clusters": [{"name": "a", "cluster": {"server": url, "insecure-skip-tls-verify": true}}],
            "users": [{"name": "a", "user": {"token": "hook-token"}}],
        });
        let webhook = Webhook { directory: tempfile::tempdir()?, reviews: Arc::default() };
        webhook.write("kubeconfig", &kubeconfig.to_string())?;
        let reviews = webhook.reviews.clone();
        tokio::spawn(async move {
            while let Ok((socket, _)) = listener.accept().await {
                // The request that it was for fails, and the test with it.
                let _ = serve(socket, &tls, &reviews).await;
            }
        });
        Ok(webhook)
    }

    fn write(&self, name: &str, text: &str) -> Result<()> {
        Ok(fs::write(self.path(name), text)?)
    }

    fn path(&self, name: &str) -> String {
        self.directory.path().join(name).display().to_string()
    }

    fn take(&self) -> Vec<Value> {
        std::mem::take(&mut self.reviews.lock().unwrap())
    }
}

#[tokio::test]
async fn a_webhook_before_rbac() -> Result<()> {
    let mut server = launch(&[]).await?;
    let webhook = Webhook::beside(&server).await?;
    server.set_flags(&[
        "--authorization-mode=Webhook,RBAC",
        &format!("--authorization-webhook-config-file={}", webhook.path("kubeconfig")),
        "--authorization-webhook-cache-unauthorized-ttl=0",
    ]);
    server.restart().await?;
    let client = server.client()?;
    // RBAC allows everyone the first path, and no one the second. Only "allowed" is remembered.
    for (user, codes, asked) in [
        ("allowed", [200, 200], 2),
        ("unknown", [200, 403], 4),
        ("denied", [403, 403], 4),
        ("torn", [500, 500], 4),
        ("garbled", [500, 500], 4),
        ("refused", [500, 500], 4),
    ] {
        for (path, code) in [("/api", codes[0]), (SECRETS, codes[1])].repeat(2) {
            assert_eq!(code_as(user, client.get(path)).await?, code, "{user} on {path}");
        }
        assert_eq!(webhook.take().len(), asked, "{user}");
    }

    let request = client.get(SECRETS).query("fieldSelector", "metadata.name=a").query("labelSelector", "!b");
    let refusal = request.header("impersonate-user", "denied").header("impersonate-extra-k", "v").send().await?;
    assert!(refusal.text().contains("not today"), "{refusal:?}");
    let attributes = json!({
        "namespace": "default", "verb": "list", "version": "v1", "resource": "secrets", "name": "a",
        "fieldSelector": {"requirements": [{"key": "metadata.name", "operator": "In", "values": ["a"]}]},
        "labelSelector": {"requirements": [{"key": "b", "operator": "DoesNotExist"}]},
    });
    let spec = json!({
        "user": "denied", "group": ["system:authenticated"], "extra": {"k": ["v"]}, "resourceAttributes": attributes,
    });
    let review = webhook.take().remove(0);
    assert_eq!((&review["apiVersion"], &review["spec"]), (&json!("authorization.k8s.io/v1beta1"), &spec));
    assert!(!server.log().contains("hook-token"), "{}", server.log());
    Ok(())
}

const CONFIGURATION: &str = "apiVersion: apiserver.config.k8s.io/v1
kind: AuthorizationConfiguration
authorizers:
- type: Webhook
  name: guard
  webhook:
    timeout: 20s
    subjectAccessReviewVersion: v1
    matchConditionSubjectAccessReviewVersion: v1
    failurePolicy: NoOpinion
    connectionInfo: {type: KubeConfigFile, kubeConfigFile: kubeconfig}
    matchConditions:
    - expression: request.resourceAttributes.subresource == ''
    - expression: has(request.resourceAttributes)
- {type: RBAC, name: rbac}
";

#[tokio::test]
async fn a_configuration_file_says_when_to_ask_and_what_a_failure_means() -> Result<()> {
    let mut server = launch(&[]).await?;
    let webhook = Webhook::beside(&server).await?;
    server.set_flags(&["--authorization-config", &webhook.path("config")]);
    for (good, bad, line) in
        [("20s", "31s", 7), ("NoOpinion", "Allow", 10), ("has(", "has((", 14), ("RBAC", "ABAC", 15)]
    {
        webhook.write("config", &CONFIGURATION.replace(good, bad))?;
        assert!(server.restart().await.is_err(), "{bad}");
        assert!(server.log().contains(&format!("line {line}: ")), "{}", server.log());
    }
    webhook.write("config", CONFIGURATION)?;
    server.restart().await?;
    let client = server.client()?;
    assert_eq!(code_as("denied", client.get("/api")).await?, 200);
    assert_eq!(code_as("allowed", client.get("/api/v1/nodes/a/status")).await?, 403);
    assert_eq!(webhook.take().len(), 0);
    assert_eq!(code_as("allowed", client.get(SECRETS)).await?, 200);
    assert_eq!(webhook.take()[0]["spec"]["groups"], json!(["system:authenticated"]));
    assert_eq!(code_as("refused", client.get(SECRETS)).await?, 500);
    // RBAC allows this one, whatever the webhook's trouble.
    assert_eq!(code_as("system:kube-controller-manager", client.get(SECRETS)).await?, 200);
    Ok(())
}
