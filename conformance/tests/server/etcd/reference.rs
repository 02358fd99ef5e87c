//! coracle and stock kube-apiserver read what the other wrote, while both run on one etcd.

use std::fs;
use std::net::TcpListener;
use std::path::Path;
use std::process::{Child, Command, Stdio};

use anyhow::{Context, Result, ensure};
use coracle_conformance::{Client, Kubeconfig, eventually};
use serde_json::{Value, json};

use super::process::{Keys, free_port};
use super::replicas::await_addresses;
use crate::allocation::{SMALL, fill_and_check};
use crate::fixture::*;

const ROOT: &str = env!("CARGO_MANIFEST_DIR");
/// The seeds are valid objects, but not all are admissible.
const LENIENT: &str = "--disable-admission-plugins=ServiceAccount";
pub const ENCRYPTION: &str = "
apiVersion: apiserver.config.k8s.io/v1
kind: EncryptionConfiguration
resources:
  - resources: [secrets, '*.seeds.example.com']
    providers: [aesgcm: {keys: [{name: one, secret: MDEyMzQ1Njc4OWFiY2RlZg==}]}]
";

struct Reference(Child);

impl Drop for Reference {
    fn drop(&mut self) {
        // The script ends its own children on SIGTERM.
        let _ = Command::new("sh").args(["-c", &format!("kill -TERM {}", self.0.id())]).status();
        let _ = self.0.wait();
    }
}

/// Gives a client, and the port of its etcd.
async fn start_reference(dir: &Path, flags: &[&str]) -> Result<(Reference, Client, u16)> {
    let has_room = |port: &u16| (1..=2).all(|step| TcpListener::bind(("127.0.0.1", port.wrapping_add(step))).is_ok());
    let port = std::iter::repeat_with(free_port).map_while(Result::ok).find(has_room).context("no ports are free")?;
    let mut script = Command::new(format!("{ROOT}/../scripts/reference-server"));
    let reference = Reference(script.arg(dir).arg(port.to_string()).args(flags).stderr(Stdio::null()).spawn()?);
    let ready = async || {
        let client = Client::new(&Kubeconfig::load(dir.join("admin.kubeconfig"))?)?;
        client.get("/readyz").send().await?.expect(200).map(|_| client)
    };
    Ok((reference, eventually(PATIENCE * 4, ready).await?, port + 1))
}

/// Each seed with the path of its collection.
pub async fn seeds(client: &Client) -> Result<Vec<(String, Value)>> {
    let mut files = fs::read_dir(format!("{ROOT}/seeds"))?.map(|file| Ok(file?.path())).collect::<Result<Vec<_>>>()?;
    files.retain(|file| file.is_file());
    // Those that would judge the others come last.
    files.sort_by_key(|file| (file.to_string_lossy().contains("admissionregistration"), file.clone()));
    let mut seeds = Vec::new();
    for file in files {
        let name = file.file_name().and_then(|name| name.to_str()).context("a seed's name is no text")?;
        let plural = name.split('.').next().unwrap_or_default();
        for mut seed in serde_saphyr::from_multiple::<Value>(&fs::read_to_string(&file)?)? {
            let api_version = seed["apiVersion"].as_str().context("a seed has no apiVersion")?;
            let prefix = format!("/{}/{api_version}", if api_version.contains('/') { "apis" } else { "api" });
            let resources = read(client, &prefix).await?;
            let resource =
                resources["resources"].as_array().into_iter().flatten().find(|found| found["name"] == plural);
            let is_namespaced = resource.with_context(|| format!("{prefix} lacks {plural}"))?["namespaced"] == true;
            seed["metadata"]["namespace"].take();
            // It would lie outside a small range.
            seed.pointer_mut("/spec/healthCheckNodePort").map(Value::take);
            seeds.push((format!("{prefix}{}/{plural}", if is_namespaced { "/namespaces/default" } else { "" }), seed));
        }
    }
    Ok(seeds)
}

/// Both must give the same object, once whatever is working on it has paused.
async fn compare(clients: [&Client; 2], path: &str) -> Result<Value> {
    eventually(PATIENCE, async || {
        let (one, other) = (read(clients[0], path).await?, read(clients[1], path).await?);
        ensure!(one == other, "{path} is\n{one}\nto its writer, and to the other\n{other}");
        Ok(one)
    })
    .await
}

/// Writes a seed and its status through the first client, and deletes it through the second.
async fn exchange(clients: [&Client; 2], collection: &str, seed: &Value) -> Result<()> {
    let created = clients[0].post(collection).json(seed).send().await?;
    if created.code != 201 {
        let other = clients[1].post(collection).query("dryRun", "All").json(seed).send().await?;
        ensure!(other.code == created.code, "{created:?}, and the other server {other:?}");
        return Ok(());
    }
    let path = format!("{collection}/{}", created.json()?["metadata"]["name"].as_str().context("it has no name")?);
    let patch = |client: &Client, path: &str, patch: Value| {
        client.patch(path).json(&patch).content_type("application/merge-patch+json").send()
    };
    // Not every kind has a status of its own, and not every status fits a new object.
    patch(clients[0], &format!("{path}/status"), json!({"status": seed["status"]})).await?;
    compare(clients, &path).await?;
    patch(clients[1], &path, json!({"metadata": {"finalizers": null}})).await?.expect(200)?;
    let deleted = clients[1].delete(&path).query("gracePeriodSeconds", 0).query("propagationPolicy", "Background");
    ensure!(deleted.send().await?.code < 300, "{path} cannot be deleted");
    patch(clients[1], &path, json!({"metadata": {"finalizers": null}})).await?;
    if seed["kind"] == "Namespace" {
        let released = json!({"metadata": {"name": seed["metadata"]["name"]}});
        clients[1].put(format!("{path}/finalize")).json(&released).send().await?;
    }
    await_code(clients[0], &path, 404).await
}

async fn exchange_custom_objects(clients: [&Client; 2], seeds: &[(String, Value)]) -> Result<()> {
    let widgets = seeds.iter().find(|(_, seed)| seed["metadata"]["name"] == "widgets.seeds.example.com");
    let (definitions, definition) = widgets.context("no seed defines widgets")?;
    clients[0].post(definitions).json(definition).send().await?.expect(201)?;
    let collection = "/apis/seeds.example.com/v1/namespaces/default/widgets";
    for client in clients {
        await_code(client, collection, 200).await?;
    }
    let widget = json!({
        "apiVersion": "seeds.example.com/v1", "kind": "Widget", "metadata": {"name": "a"}, "spec": {"count": 2},
    });
    for [writer, reader] in [clients, [clients[1], clients[0]]] {
        writer.post(collection).query("dryRun", "All").json(&widget).send().await?.expect(201)?;
        exchange([writer, reader], collection, &widget).await?;
    }
    Ok(())
}

#[tokio::test]
async fn each_reads_what_the_other_wrote() -> Result<()> {
    let dir = tempfile::tempdir()?;
    fs::write(dir.path().join("encryption.yaml"), ENCRYPTION)?;
    let encryption = format!("--encryption-provider-config={}/encryption.yaml", dir.path().display());
    let common = [&[&*encryption, LENIENT], &SMALL[..]].concat();
    let flags = [&common[..], &["--endpoint-reconciler-type=lease", "--advertise-address=192.0.2.1"]].concat();
    let (_running, reference, etcd_port) = start_reference(dir.path(), &flags).await?;
    let etcd = format!("--etcd-servers=http://127.0.0.1:{etcd_port}");
    let flags = [&etcd, "--advertise-address=192.0.2.2", "--controllers=namespace,event-expiry"];
    let server = launch(&[&common[..], &flags].concat()).await?;
    let coracle = server.client()?;
    let version = coracle.get("/version").send().await?.expect(200)?.json()?;
    assert_eq!(version["emulationMinor"], "37", "the cluster keeps its minor");

    await_addresses(&reference, &["192.0.2.1", "192.0.2.2"]).await?;
    let seeds = seeds(&reference).await?;
    let mut failures = Vec::new();
    for (collection, seed) in &seeds {
        for clients in [[&coracle, &reference], [&reference, &coracle]] {
            failures.extend(exchange(clients, collection, seed).await.err().map(|error| format!("{error:#}")));
        }
    }
    assert!(failures.is_empty(), "{}", failures.join("\n\n"));
    exchange_custom_objects([&coracle, &reference], &seeds).await?;
    fill_and_check(&[&coracle, &reference]).await?;

    let secret = create_secret(&coracle, "sealed").await?;
    let same = coracle.put(format!("{SECRETS}/sealed")).json(&secret).send().await?.expect(200)?.json()?;
    assert_eq!(same, secret, "a write that changes nothing takes no revision");
    let event = json!({"metadata": {"name": "a"}, "involvedObject": {"namespace": "default"}});
    coracle.post("/api/v1/namespaces/default/events").json(&event).send().await?.expect(201)?;
    let stored = async |path: &str| Keys(etcd_port).get(&format!("/registry/{path}")).await?.context("no such key");
    assert!(stored("secrets/default/sealed").await?.0.starts_with(b"k8s:enc:aesgcm:v1:one:"));
    assert!(stored("events/default/a").await?.1, "an Event has a lease");
    Ok(())
}
