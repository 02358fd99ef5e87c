//! Diagnoses of a real server, through real kubeconfigs.

use std::path::{Path, PathBuf};
use std::time::Duration;

use coracle_schema::{Value, json};
use hyper::Method;
use tempfile::TempDir;

use super::fixtures::{damage, eventually};
use crate::net::outbound::{Connection, OutboundError};
use crate::{Config, Diagnosis, DiagnosisOptions, Server};

const PATIENCE: Duration = Duration::from_secs(60);

async fn start(directory: &Path) -> Server {
    let mut config = Config::new(directory);
    config.secure_port = 0;
    config.informers.failure_window = Duration::ZERO;
    Server::start(config).await.unwrap()
}

async fn diagnose(kubeconfigs: &[PathBuf]) -> Result<Diagnosis, String> {
    let mut options = DiagnosisOptions::new(kubeconfigs.to_vec());
    options.timeout = PATIENCE;
    Diagnosis::fetch(&options).await.map_err(|error| error.to_string())
}

fn document(diagnosis: &Diagnosis) -> serde_json::Value {
    serde_json::to_value(diagnosis).unwrap()
}

/// The status code of the administrator's request.
async fn ask(server: &Server, method: Method, path: &str) -> u16 {
    let connection = Connection::new(&[server.kubeconfig().to_owned()], None, PATIENCE).unwrap();
    match connection.ask(method, path, "application/json").await {
        Ok(_) => 200,
        Err(OutboundError::Refused { code, .. }) => code,
        Err(error) => panic!("{path}: {error}"),
    }
}

#[tokio::test(flavor = "multi_thread")]
async fn an_undecodable_record_is_named_until_an_administrator_deletes_it() {
    let directory = TempDir::new().unwrap();
    damage(&directory.path().join("store")).await;
    let server = start(directory.path()).await;
    let admin = [server.kubeconfig().to_owned()];
    eventually("an informer fails", async || {
        document(&diagnose(&admin).await.unwrap())["failingInformers"][0].is_object()
    })
    .await;
    let diagnosis = diagnose(&admin).await.unwrap();
    assert!(!diagnosis.is_healthy() && document(&diagnosis)["ready"] == true);
    assert!(diagnosis.to_string().contains(r#"/configmaps: Internal error occurred: the record "default/damaged""#));

    let path = "/api/v1/namespaces/default/configmaps/damaged";
    let forced = "?ignoreStoreReadErrorWithClusterBreakingPotential=true";
    for (first, second, code) in
        [("", "", 500), (forced, "&uid=1", 409), (forced, "&dryRun=All", 200), (forced, "", 200), (forced, "", 404)]
    {
        assert_eq!(ask(&server, Method::DELETE, &format!("{path}{first}{second}")).await, code, "{first}{second}");
    }
    eventually("the server recovers", async || diagnose(&admin).await.unwrap().is_healthy()).await;
    server.stop().await;
}

#[tokio::test(flavor = "multi_thread")]
async fn a_cause_quotes_nothing_of_the_query() {
    let directory = TempDir::new().unwrap();
    let server = start(directory.path()).await;
    let cases = [
        ("labelSelector=a%3Dsecret!", "a selector is malformed"),
        ("fieldSelector=secret", "a selector is malformed"),
        ("fieldSelector=secret%3Dsecret", "supported"),
        ("continue=secret", "invalid continue token"),
        ("resourceVersion=secret", "invalid resource version"),
        ("resourceVersion=1&resourceVersionMatch=secret", "resourceVersionMatch: Unsupported"),
        ("timeout=secret", "invalid timeout"),
    ];
    for (query, expected) in cases {
        for _ in 0..5 {
            assert!(ask(&server, Method::GET, &format!("/api/v1/pods?{query}")).await >= 400, "{query}");
        }
        let diagnosis = diagnose(&[server.kubeconfig().to_owned()]).await.unwrap();
        let cause = document(&diagnosis)["stuckClients"][0]["cause"].as_str().unwrap().to_owned();
        assert!(cause.contains(expected) && !diagnosis.to_json().contains("secret"), "{query}: {cause}");
    }
    server.stop().await;
}

#[tokio::test(flavor = "multi_thread")]
async fn a_kubeconfig_works_or_says_why_not() {
    let directory = TempDir::new().unwrap();
    let server = start(directory.path()).await;
    let url = format!("https://{}", server.address());
    // It takes the place of the administrator's cluster or user, and leaves the rest to that file.
    let check = async |kind: &str, fields: Value, expected: &str| {
        let name = if kind == "user" { "coracle-admin" } else { "coracle" };
        let path = directory.path().join("first.kubeconfig");
        std::fs::write(&path, json!({format!("{kind}s"): [{"name": name, kind: fields}]}).to_string()).unwrap();
        let outcome = diagnose(&[path, directory.path().join("admin.kubeconfig")]).await;
        let text = outcome.map_or_else(|error| error, |diagnosis| diagnosis.to_string());
        assert!(text.contains(expected), "{fields}: {text}");
    };
    let trusting = |name: &str| json!({"server": url, "certificate-authority": "pki/ca.crt", "tls-server-name": name});
    check("cluster", trusting(""), "serving: ").await;
    check("cluster", trusting("kubernetes"), "Nothing is wrong.").await;
    check("cluster", trusting("example.com"), "failed to verify certificate").await;
    check("cluster", json!({"server": url}), "failed to verify certificate").await;
    check("cluster", json!({"server": url, "insecure-skip-tls-verify": true}), "Nothing is wrong.").await;
    check("cluster", json!({"server": url, "certificate-authority": "\x1b[2J"}), r"\u{1b}[2J").await;
    check("user", json!({}), "use an administrator's kubeconfig").await;
    check("user", json!({"token": "wrong"}), "refuses the kubeconfig's credentials").await;
    check("user", json!({"tokenFile": "absent"}), "cannot read").await;
    check("user", json!({"client-certificate": "pki/ca.crt"}), "a client certificate without its key").await;
    check("user", json!({"client-certificate": "pki/ca.crt", "client-key": "pki/sa.key"}), "is not the key of").await;
    check("user", json!({"auth-provider": {"name": "x"}}), r#""auth-provider", which is not supported"#).await;
    server.stop().await;
}

#[tokio::test]
async fn a_server_that_never_answers_meets_the_deadline() {
    let (directory, silent) = (TempDir::new().unwrap(), std::net::TcpListener::bind("127.0.0.1:0").unwrap());
    let cluster = json!({"server": format!("https://{}", silent.local_addr().unwrap())});
    let kubeconfig = json!({
        "current-context": "a",
        "contexts": [{"name": "a", "context": {"cluster": "a", "user": "a"}}],
        "clusters": [{"name": "a", "cluster": cluster}],
        "users": [{"name": "a"}],
    });
    let mut options = DiagnosisOptions::new(vec![directory.path().join("kubeconfig")]);
    options.timeout = Duration::from_millis(100);
    std::fs::write(&options.kubeconfigs[0], kubeconfig.to_string()).unwrap();
    let error = Diagnosis::fetch(&options).await.unwrap_err().to_string();
    assert!(error.ends_with("no answer within 100ms"), "{error}");
}
