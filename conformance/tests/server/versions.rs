//! Which minor a store is served as, what raising and lowering it does, and the flags for gates and APIs.

use anyhow::Result;
use coracle_conformance::{Client, Launched};
use serde_json::{Value, json};

use crate::controllers::create;
use crate::fixture::{code, launch, next_event, read, version};
use crate::released_format::launch_on_format_1;
use crate::start_errors::refusal;

const PODS: &str = "/api/v1/namespaces/default/pods";
const SETS: &str = "/apis/apps/v1/namespaces/default/statefulsets";
const TAINT_RULES: &str = "/apis/resource.k8s.io/v1/devicetaintrules";

async fn restart(server: &mut Launched, flags: &[&str]) -> Result<Client> {
    server.set_flags(flags);
    server.restart().await?;
    server.client()
}

async fn served_minor(client: &Client) -> Result<Value> {
    Ok(read(client, "/version").await?["emulationMinor"].take())
}

async fn label(client: &Client, path: &str) -> Result<Value> {
    let patch = client.patch(path).json(&json!({"metadata": {"labels": {"seen": "yes"}}}));
    patch.content_type("application/merge-patch+json").send().await?.expect(200)?.json()
}

fn pod(name: &str, mut spec: Value) -> Value {
    spec["containers"] = json!([{"name": "a", "image": "a"}]);
    json!({"metadata": {"name": name}, "spec": spec})
}

async fn status(server: &Launched) -> Result<String> {
    let mut command = tokio::process::Command::new(crate::fixture::binary()?);
    Ok(String::from_utf8(command.arg("status").env("KUBECONFIG", server.kubeconfig_path()).output().await?.stdout)?)
}

#[tokio::test]
async fn a_released_store_stays_at_1_34_until_it_is_raised() -> Result<()> {
    let mut server = launch_on_format_1().await?;
    let client = server.client()?;
    assert_eq!((served_minor(&client).await?, code(&client, TAINT_RULES).await?), (json!("34"), 404));
    let said = status(&server).await?;
    assert!(said.contains("serving 1.34, and 1.37 is available"), "{said}");

    let before = version(&read(&client, SETS).await?)?;
    let mut template = pod("", json!({}));
    template["metadata"] = json!({"labels": {"a": "b"}});
    let spec = json!({"selector": {"matchLabels": {"a": "b"}}, "template": template});
    create(&client, SETS, json!({"metadata": {"name": "a"}, "spec": spec})).await?;
    create(&client, PODS, pod("a", json!({"hostAliases": [{"ip": "010.0.0.1"}]}))).await?;
    let (set, unavailable) = (format!("{SETS}/a"), "/spec/updateStrategy/rollingUpdate/maxUnavailable");
    let stored = read(&client, &set).await?;
    assert_eq!(stored.pointer(unavailable), None);

    restart(&mut server, &["--emulated-version=1.37"]).await?;
    let client = restart(&mut server, &[]).await?;
    assert_eq!((served_minor(&client).await?, code(&client, TAINT_RULES).await?), (json!("37"), 200));
    let mut watch = client.get(SETS).query("watch", true).query("resourceVersion", before).watch().await?;
    let event = next_event(&mut watch).await?["object"].take();
    for seen in [read(&client, &set).await?, read(&client, SETS).await?["items"][0].take(), event] {
        assert_eq!((seen.pointer(unavailable), version(&seen)?), (Some(&json!(1)), version(&stored)?));
    }
    assert_eq!(label(&client, &set).await?["metadata"]["generation"], 1, "a default is no change of the spec");
    // The address would be refused in a new pod.
    label(&client, &format!("{PODS}/a")).await.map(drop)
}

#[tokio::test]
async fn lowering_the_version_drops_nothing() -> Result<()> {
    let mut server = launch(&[]).await?;
    let client = server.client()?;
    assert_eq!(served_minor(&client).await?, "37");
    let mut recent =
        pod("a", json!({"hostnameOverride": "b", "volumes": [{"name": "v", "image": {"reference": "a"}}]}));
    let rule = json!({"action": "RestartAllContainers", "exitCodes": {"operator": "In", "values": [1]}});
    recent["spec"]["containers"][0]["restartPolicy"] = "Never".into();
    recent["spec"]["containers"][0]["restartPolicyRules"] = json!([rule]);
    create(&client, PODS, recent).await?;
    let taint = json!({"taint": {"key": "a", "effect": "NoSchedule"}});
    create(&client, TAINT_RULES, json!({"metadata": {"name": "a"}, "spec": taint})).await?;
    let (pod, rule) = (format!("{PODS}/a"), format!("{TAINT_RULES}/a"));
    let (stored_pod, stored_rule) = (read(&client, &pod).await?, read(&client, &rule).await?);

    let client = restart(&mut server, &["--emulated-version=1.34"]).await?;
    assert_eq!(code(&client, &rule).await?, 404);
    assert_eq!(label(&client, &pod).await?["spec"], stored_pod["spec"]);
    assert_eq!(served_minor(&restart(&mut server, &[]).await?).await?, "34");
    assert_eq!(read(&restart(&mut server, &["--emulated-version=1.37"]).await?, &rule).await?, stored_rule);
    Ok(())
}

#[tokio::test]
async fn gates_and_apis_are_switched_for_one_start() -> Result<()> {
    let gates = "--feature-gates=WatchList=false,StrictIPCIDRValidation=false,NodeSwap=true";
    let mut server = launch(&[gates, "--runtime-config=batch/v1=false,apps/v1/statefulsets=false"]).await?;
    let client = server.client()?;
    let streamed = format!("{PODS}?watch=true&sendInitialEvents=true&resourceVersionMatch=NotOlderThan");
    let hidden = ["/apis/batch", "/apis/batch/v1/jobs", "/openapi/v3/apis/batch/v1", SETS];
    for (path, expected) in hidden.map(|path| (path, 404)).into_iter().chain([(&*streamed, 422), ("/readyz", 200)]) {
        assert_eq!(code(&client, path).await?, expected, "{path}");
    }
    let apps = read(&client, "/apis/apps/v1").await?.to_string();
    assert!(apps.contains("deployments") && !apps.contains("statefulsets"));
    create(&client, PODS, pod("a", json!({"hostAliases": [{"ip": "010.0.0.1"}]}))).await?;

    let client = restart(&mut server, &[]).await?;
    for path in hidden {
        assert_eq!(code(&client, path).await?, 200, "{path}");
    }
    Ok(())
}

#[tokio::test]
async fn what_cannot_be_served_stops_the_start_and_leaves_the_version() -> Result<()> {
    let mut server = launch(&["--emulated-version=1.35"]).await?;
    server.terminate().await?;
    for (flag, expected) in [
        ("--emulated-version=1.33", ["--emulated-version", "1.34, 1.35, 1.36, 1.37"]),
        ("--feature-gates=Nonsense=true", ["unrecognized feature gate \"Nonsense\"", "EnvFiles, "]),
        ("--feature-gates=CBORServingAndStorage=true", ["does not implement CBORServingAndStorage", "EnvFiles, "]),
        ("--runtime-config=resource.k8s.io/v1beta2", ["does not implement resource.k8s.io/v1beta2", "apps/v1, "]),
        ("--runtime-config=example.com/v1=false", ["unknown API \"example.com/v1\"", "apps/v1, "]),
    ] {
        refusal(&server.data_dir(), 0, &["--emulated-version=1.37", flag], &expected).await?;
    }
    assert_eq!(served_minor(&restart(&mut server, &[]).await?).await?, "35");
    Ok(())
}
