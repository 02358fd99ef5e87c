//! The audit log: what a policy selects, what an event says, and the files that hold the events.

use std::fs;

use anyhow::{Result, ensure};
use coracle_conformance::{Credentials, Launched, eventually};
use serde_json::{Value, json};
use tempfile::TempDir;

use crate::fixture::{PATIENCE, SECRETS, launch};
use crate::start_errors::refusal;

const MAPS: &str = "/api/v1/namespaces/default/configmaps";
const HEAD: &str = "apiVersion: audit.k8s.io/v1\nkind: Policy\n";
const EVERYTHING: &str = "omitStages: [RequestReceived]\nrules: [{level: RequestResponse}]";

async fn audited(rules: &str, flags: &[&str]) -> Result<(Launched, TempDir)> {
    let dir = tempfile::tempdir()?;
    let (policy, log) = (dir.path().join("policy.yaml"), dir.path().join("logs/audit.log"));
    fs::write(&policy, format!("\u{feff}{HEAD}{rules}\n\n").replace('\n', "\r\n"))?;
    let own = ["--audit-policy-file", &policy.to_string_lossy(), "--audit-log-path", &log.to_string_lossy()];
    Ok((launch(&[&own, flags].concat()).await?, dir))
}

fn events(dir: &TempDir) -> Result<Vec<Value>> {
    let text = fs::read_to_string(dir.path().join("logs/audit.log"))?;
    Ok(text.lines().map(serde_json::from_str).collect::<Result<_, _>>()?)
}

fn outline(dir: &TempDir) -> Result<Vec<String>> {
    let fields = ["/level", "/stage", "/verb", "/objectRef/name", "/responseStatus/code"];
    let line = |event: &Value| {
        let parts = fields.iter().filter_map(|field| event.pointer(field));
        parts.map(|part| part.to_string().replace('"', "")).collect::<Vec<_>>().join(" ")
    };
    Ok(events(dir)?.iter().map(line).collect())
}

#[tokio::test]
async fn the_first_rule_that_fits_decides() -> Result<()> {
    let rules = "rules:
- {level: None, resources: [{resources: [configmaps], resourceNames: [quiet]}]}
- {level: Request, verbs: [create], namespaces: [default], omitStages: [RequestReceived]}
- {level: Metadata, resources: [{resources: [configmaps, '*/status']}], userGroups: [system:masters]}
- {level: Metadata, nonResourceURLs: ['/vers*'], omitStages: [RequestReceived]}";
    let (server, dir) = audited(rules, &[]).await?;
    let client = server.client()?;
    client.post(MAPS).json(&json!({"metadata": {"name": "a"}})).send().await?.expect(201)?;
    let (quiet, watch) = (format!("{MAPS}/quiet"), format!("{MAPS}?watch=1&timeoutSeconds=1"));
    for path in [&quiet, SECRETS, "/healthz", "/version", "/api/v1/nodes/n/status", &watch] {
        client.get(path).send().await?;
    }
    let expected = [
        "Request ResponseComplete create a 201",
        "Metadata ResponseComplete get 200",
        "Metadata RequestReceived get n",
        "Metadata ResponseComplete get n 404",
        "Metadata RequestReceived watch",
        "Metadata ResponseStarted watch 200",
        "Metadata ResponseComplete watch 200",
    ];
    eventually(PATIENCE, async || {
        ensure!(outline(&dir)? == expected, "{:#?}", outline(&dir)?);
        Ok(())
    })
    .await?;
    let created = &events(&dir)?[0];
    assert_eq!((&created["requestObject"]["kind"], &created["responseObject"]), (&json!("ConfigMap"), &Value::Null));
    Ok(())
}

#[tokio::test]
async fn an_event_names_who_did_what() -> Result<()> {
    let (server, dir) = audited(&format!("omitManagedFields: true\n{EVERYTHING}"), &[]).await?;
    let client = server.client()?;
    let request = client.post(MAPS).header("audit-id", "mine").header("x-forwarded-for", "192.0.2.7");
    let request = request.header("accept", "application/vnd.kubernetes.protobuf");
    let map = json!({"metadata": {"name": "a"}, "data": {"k": "one\n\u{9b}two"}});
    assert_eq!(request.json(&map).send().await?.expect(201)?.header("audit-id"), Some("mine"));
    client.delete(format!("{MAPS}/a")).header("impersonate-user", "ann").send().await?.expect(403)?;
    client.with_credentials(Credentials::token("not-a-token"))?.get(MAPS).send().await?.expect(401)?;

    let [created, forbidden, unknown] = &events(&dir)?[..] else { panic!("{:?}", outline(&dir)) };
    for (event, field, expected) in [
        (created, "/auditID", json!("mine")),
        (created, "/user/username", json!("coracle-admin")),
        (created, "/sourceIPs", json!(["192.0.2.7", "127.0.0.1"])),
        (
            created,
            "/objectRef",
            json!({"resource": "configmaps", "namespace": "default", "name": "a", "apiVersion": "v1"}),
        ),
        (created, "/responseObject/data", map["data"].clone()),
        (created, "/responseObject/metadata/managedFields", Value::Null),
        (forbidden, "/user/username", json!("coracle-admin")),
        (forbidden, "/impersonatedUser/username", json!("ann")),
        (forbidden, "/authenticationMetadata", json!({"impersonationConstraint": "impersonate:user-info"})),
        (created, "/authenticationMetadata", Value::Null),
        (forbidden, "/annotations/authorization.k8s.io~1decision", json!("forbid")),
        (unknown, "/responseStatus/code", json!(401)),
        (unknown, "/user", json!({})),
    ] {
        assert_eq!(event.pointer(field).unwrap_or(&Value::Null), &expected, "{field} in {event}");
    }
    Ok(())
}

#[tokio::test]
async fn no_policy_puts_a_secret_or_a_token_in_the_log() -> Result<()> {
    let (server, dir) = audited(EVERYTHING, &["-v=9"]).await?;
    let (client, path) = (server.client()?, format!("{SECRETS}/a"));
    let secret = json!({"metadata": {"name": "a"}, "data": {"k": "hunter22"}});
    client.post(SECRETS).json(&secret).send().await?.expect(201)?;
    client.get(SECRETS).send().await?.expect(200)?;
    let patch = client.patch(&path).content_type("application/merge-patch+json");
    patch.body(r#"{"data": {"k": ["hunter22"]}}"#).send().await?;
    let review = json!({"spec": {"token": "hunter22"}});
    client.post("/apis/authentication.k8s.io/v1/tokenreviews").json(&review).send().await?;
    client.with_credentials(Credentials::token("hunter22"))?.get(&path).send().await?.expect(401)?;
    let written = format!("{:?} {}", events(&dir)?, server.log());
    assert!(events(&dir)?.len() == 5 && !written.contains("hunter22"), "{written}");
    Ok(())
}

#[tokio::test]
async fn full_files_are_rotated_and_only_the_newest_kept() -> Result<()> {
    let (server, dir) = audited(EVERYTHING, &["--audit-log-maxsize=1", "--audit-log-maxbackup=2"]).await?;
    let client = server.client()?;
    for index in 0..9 {
        let map = json!({"metadata": {"name": format!("m{index}")}, "data": {"k": "x".repeat(200_000)}});
        client.post(MAPS).json(&map).send().await?.expect(201)?;
    }
    let mut files: Vec<_> = fs::read_dir(dir.path().join("logs"))?.flatten().map(|entry| entry.path()).collect();
    files.sort();
    let text: String = files.iter().map(fs::read_to_string).collect::<Result<_, _>>()?;
    let events: Vec<Value> = text.lines().map(serde_json::from_str).collect::<Result<_, _>>()?;
    assert_eq!(files.len(), 3);
    assert_eq!(
        events.iter().map(|event| &event["objectRef"]["name"]).collect::<Vec<_>>(),
        ["m4", "m5", "m6", "m7", "m8"]
    );
    Ok(())
}

#[tokio::test]
async fn a_log_that_cannot_be_written_is_reported() -> Result<()> {
    let rules = "rules: [{level: Metadata, resources: [{resources: [secrets]}]}]";
    for (mode, code) in [("blocking", 200), ("blocking-strict", 500)] {
        let (server, _dir) = audited(rules, &["--audit-log-path=/dev/full", "--audit-log-mode", mode]).await?;
        let client = server.client()?;
        client.get(SECRETS).send().await?.expect(code)?;
        assert!(client.get("/readyz/audit-log").send().await?.expect(500)?.text().contains("No space left"));
    }
    Ok(())
}

#[tokio::test]
async fn a_bad_policy_stops_the_start_and_names_the_line() -> Result<()> {
    let dir = tempfile::tempdir()?;
    let path = dir.path().join("policy.yaml");
    let flags = ["--audit-log-path=-", "--audit-policy-file", &path.to_string_lossy()];
    for rule in ["level: Loud", "{level: None, user: [a]}", "{level: None, nonResourceURLs: [a]}", "users: [a]"] {
        fs::write(&path, format!("{HEAD}rules:\n- level: None\n- {rule}\n"))?;
        refusal(&dir.path().join("data"), 0, &flags, &["policy.yaml", "line 5"]).await?;
    }
    Ok(())
}
