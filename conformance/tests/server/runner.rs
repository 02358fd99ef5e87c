//! `coracle-conformance` reports what happened and leaves nothing behind.

use std::fs;

use anyhow::Result;
use coracle_conformance::Launched;
use serde_json::json;
use tokio::process::Command;

use crate::fixture::{launch, read};

const CASES: &str = r#"
cases:
- {name: passes, steps: [{do: GET <core>, want: {kind: Namespace}}]}
- {name: is slow, needs: time, steps: [{do: GET <core>}]}
- {name: hangs, steps: [{do: "GET <core>/secrets?watch=true"}]}
- {name: wants another body, steps: [{do: GET <core>, want: {kind: "<<Pod>"}}]}
- {name: wants another event, steps: [{do: "GET /api/v1/watch/namespaces/<ns>", events: [DELETED <ns>]}]}
- name: fails midway
  steps:
  - {do: POST /api/v1/nodes, body: {metadata: {name: <ns>, finalizers: [example.com/hold]}}}
  - {do: POST <core>/secrets, body: {metadata: {name: a, finalizers: [example.com/hold]}}}
  - {do: GET <core>/secrets/b}
"#;

/// The runner's exit code, and its stdout followed by its stderr.
pub async fn run(server: &Launched, flags: &[&str]) -> Result<(Option<i32>, String)> {
    let mut command = Command::new(env!("CARGO_BIN_EXE_coracle-conformance"));
    let output = command.arg("--kubeconfig").arg(server.kubeconfig_path()).args(flags).output().await?;
    Ok((output.status.code(), String::from_utf8([output.stdout, output.stderr].concat())?))
}

#[tokio::test]
async fn failures_are_reported_and_cleaned_up() -> Result<()> {
    let (with_controllers, without) = (launch(&[]).await?, launch(&["--controllers="]).await?);
    tokio::try_join!(check_failures(&with_controllers), check_failures(&without)).map(drop)
}

async fn check_failures(server: &Launched) -> Result<()> {
    let (client, dir) = (server.client()?, tempfile::tempdir()?);
    client.post("/api/v1/nodes").json(&json!({"metadata": {"name": "bystander"}})).send().await?.expect(201)?;
    fs::write(dir.path().join("own.yaml"), CASES)?;
    let (cases, junit) = (dir.path().display().to_string(), dir.path().join("junit.xml").display().to_string());

    let (code, output) = run(server, &["--cases", &cases, "--junit", &junit, "--deadline=5"]).await?;
    assert_eq!(code, Some(1), "{output}");
    for expected in ["FAIL own/hangs", "not done in 5s", "step 3 (GET <core>/secrets/b): expected 200, got 404"] {
        assert!(output.contains(expected), "no {expected:?} in {output}");
    }
    assert!(output.ends_with("\n1 passed, 4 failed, 1 skipped\n"), "{output}");
    let xml = fs::read_to_string(junit)?;
    assert!(xml.contains(r#"tests="6" failures="4" skipped="1""#) && xml.contains("&lt;Pod&gt;"), "{xml}");

    for (resource, expected) in [("nodes", 1), ("namespaces", 4), ("secrets", 0)] {
        let list = read(&client, &format!("/api/v1/{resource}")).await?;
        assert_eq!(list["items"].as_array().map(Vec::len), Some(expected), "{list}");
    }
    Ok(())
}

#[tokio::test]
async fn a_filter_selects_cases_and_must_match() -> Result<()> {
    let server = launch(&[]).await?;
    assert_eq!(run(&server, &["--list", "--filter=server/version"]).await?, (Some(0), "server/version\n".into()));
    let (code, output) = run(&server, &["--filter=server/version", "--filter=misspelt"]).await?;
    assert!(code == Some(2) && output.contains("no case matches \"misspelt\""), "{code:?} {output}");
    Ok(())
}
