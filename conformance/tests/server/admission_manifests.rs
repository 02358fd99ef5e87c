//! Webhooks and policies that the server reads from files.

use std::fs;
use std::path::PathBuf;

use anyhow::{Result, ensure};
use coracle_conformance::{Client, eventually};
use serde_json::{Value, json};
use tempfile::TempDir;

use crate::fixture::{PATIENCE, SECRETS, launch};
use crate::start_errors::refusal;

const API_VERSION: &str = "admissionregistration.k8s.io/v1";
const POLICIES: &str = "/apis/admissionregistration.k8s.io/v1/validatingadmissionpolicies";
const NAME: &str = "a.static.k8s.io";

/// A configuration file that gives each of some plugins a directory.
struct Setup(TempDir);

impl Setup {
    fn new(plugins: &[&str]) -> Result<Setup> {
        let setup = Setup(tempfile::tempdir()?);
        plugins.iter().try_for_each(|plugin| fs::create_dir(setup.path(plugin)))?;
        setup.configure(plugins.iter().map(|plugin| (*plugin, setup.path(plugin))))?;
        Ok(setup)
    }

    fn configure<'a>(&self, dirs: impl IntoIterator<Item = (&'a str, PathBuf)>) -> Result<()> {
        let version = "apiserver.config.k8s.io/v1";
        let section = |(plugin, dir): (&str, PathBuf)| {
            let kind =
                format!("{}Configuration", if plugin.ends_with("Webhook") { "WebhookAdmission" } else { plugin });
            json!({"name": plugin, "configuration": {"apiVersion": version, "kind": kind, "staticManifestsDir": dir}})
        };
        let plugins: Vec<Value> = dirs.into_iter().map(section).collect();
        let config = json!({"apiVersion": version, "kind": "AdmissionConfiguration", "plugins": plugins});
        Ok(fs::write(self.path("config.json"), config.to_string())?)
    }

    fn path(&self, name: &str) -> PathBuf {
        self.0.path().join(name)
    }

    fn flag(&self) -> String {
        format!("--admission-control-config-file={}", self.path("config.json").display())
    }

    /// In one step, so that the server never reads half of it.
    fn put(&self, plugin: &str, documents: &[Value]) -> Result<()> {
        let text: Vec<String> = documents.iter().map(Value::to_string).collect();
        fs::write(self.path(plugin).join("draft"), text.join("\n---\n"))?;
        Ok(fs::rename(self.path(plugin).join("draft"), self.path(plugin).join("all.yaml"))?)
    }
}

fn object(kind: &str, mut rest: Value) -> Value {
    (rest["apiVersion"], rest["kind"], rest["metadata"]) = (API_VERSION.into(), kind.into(), json!({"name": NAME}));
    rest
}

fn rules(resources: &[&str]) -> Value {
    json!([{"operations": ["CREATE"], "apiGroups": ["*"], "apiVersions": ["*"], "resources": resources}])
}

fn forbidding(name: &str) -> [Value; 2] {
    let spec = json!({
        "matchConstraints": {"resourceRules": rules(&["secrets", "validatingadmissionpolicies"])},
        "validations": [{"expression": format!("object.metadata.name != '{name}'")}],
    });
    let binding = json!({"spec": {"policyName": NAME, "validationActions": ["Deny"]}});
    [object("ValidatingAdmissionPolicy", json!({"spec": spec})), object("ValidatingAdmissionPolicyBinding", binding)]
}

fn webhook(kind: &str, resource: &str, client: Value) -> Value {
    let hook = json!({
        "name": "a.example.com",
        "rules": rules(&[resource]),
        "clientConfig": client,
        "sideEffects": "None",
        "admissionReviewVersions": ["v1"],
    });
    object(kind, json!({"webhooks": [hook]}))
}

async fn try_create(client: &Client, path: &str, name: &str, mut object: Value, code: u16) -> Result<Value> {
    object["metadata"] = json!({"name": name});
    client.post(path).query("dryRun", "All").json(&object).send().await?.expect(code)?.json()
}

#[tokio::test]
async fn manifests_are_in_force_from_the_start_and_guard_the_stored_configuration() -> Result<()> {
    let hooks = [
        ("MutatingAdmissionWebhook", "MutatingWebhookConfiguration", "mutatingwebhookconfigurations"),
        ("ValidatingAdmissionWebhook", "ValidatingWebhookConfiguration", "validatingwebhookconfigurations"),
    ];
    let setup = Setup::new(&["ValidatingAdmissionPolicy", "MutatingAdmissionPolicy", hooks[0].0, hooks[1].0])?;
    setup.put("ValidatingAdmissionPolicy", &forbidding("bad"))?;
    let spec = json!({
        "matchConstraints": {"resourceRules": rules(&["secrets"])},
        "reinvocationPolicy": "Never",
        "mutations": [{"patchType": "ApplyConfiguration", "applyConfiguration": {"expression": "Object{immutable: true}"}}],
    });
    let binding = object("MutatingAdmissionPolicyBinding", json!({"spec": {"policyName": NAME}}));
    let items = [binding, object("MutatingAdmissionPolicy", json!({"spec": spec}))];
    setup.put("MutatingAdmissionPolicy", &[json!({"apiVersion": "v1", "kind": "List", "items": items})])?;
    // A webhook that never answers.
    let silent = std::net::TcpListener::bind("127.0.0.1:0")?;
    for (plugin, kind, plural) in hooks {
        let mut configuration = webhook(kind, plural, json!({"url": format!("https://{}", silent.local_addr()?)}));
        configuration["webhooks"][0]["timeoutSeconds"] = 1.into();
        setup.put(
            plugin,
            &[json!({"apiVersion": API_VERSION, "kind": format!("{kind}List"), "items": [configuration]})],
        )?;
    }
    let server = launch(&[&setup.flag()]).await?;
    let client = server.client()?;

    assert_eq!(try_create(&client, SECRETS, "good", json!({}), 201).await?["immutable"], true);
    let [policy, _] = forbidding("other");
    let mut refusals = vec![
        (SECRETS.to_owned(), "bad", json!({}), 422, "with binding 'a.static.k8s.io' denied request"),
        (POLICIES.to_owned(), "bad", policy.clone(), 422, "with binding 'a.static.k8s.io' denied request"),
        (POLICIES.to_owned(), NAME, policy, 422, "reserved for static manifest-based configurations"),
    ];
    refusals.extend(hooks.map(|(.., plural)| {
        (format!("/apis/{API_VERSION}/{plural}"), "a", json!({}), 500, r#"failed calling webhook "a.example.com""#)
    }));
    for (path, name, object, code, why) in refusals {
        let answer = try_create(&client, &path, name, object, code).await?;
        assert!(answer["message"].as_str().is_some_and(|message| message.contains(why)), "no {why:?} in {answer}");
    }
    assert_eq!(client.get(POLICIES).send().await?.expect(200)?.json()?["items"], json!([]));
    Ok(())
}

#[tokio::test]
async fn a_change_replaces_all_of_a_directory_or_nothing() -> Result<()> {
    let plugin = "ValidatingAdmissionPolicy";
    let setup = Setup::new(&[plugin])?;
    let server = launch(&[&setup.flag()]).await?;
    let client = server.client()?;
    let create = async |name: &str, code| try_create(&client, SECRETS, name, json!({}), code).await;
    create("one", 201).await?;
    setup.put(plugin, &forbidding("one"))?;
    eventually(PATIENCE, async || create("one", 422).await).await?;

    let [policy, binding] = forbidding("two");
    setup.put(plugin, &[policy, binding, json!({"apiVersion": "v1", "kind": "Secret"})])?;
    let failure = format!(r#"automatic_reloads_total{{plugin="{plugin}",status="failure"}} 1"#);
    eventually(PATIENCE, async || {
        ensure!(client.get("/metrics").send().await?.text().contains(&failure), "no failure is counted");
        Ok(())
    })
    .await?;
    assert!(server.log().contains("the document at line 5: unsupported resource type"), "{}", server.log());
    create("one", 422).await?;
    create("two", 201).await?;

    fs::remove_file(setup.path(plugin).join("all.yaml"))?;
    eventually(PATIENCE, async || create("one", 201).await).await.map(drop)
}

#[tokio::test]
async fn a_bad_manifest_stops_the_start() -> Result<()> {
    let (policies, webhooks) = ("ValidatingAdmissionPolicy", "ValidatingAdmissionWebhook");
    let setup = Setup::new(&[policies, webhooks])?;
    let (flag, data) = (setup.flag(), setup.path("data"));
    let [policy, binding] = forbidding("a");
    let changed = |section: &str, field: &str, value: Value| {
        let mut policy = policy.clone();
        policy[section][field] = value;
        vec![policy]
    };
    let service = json!({"service": {"namespace": "a", "name": "b"}});
    for (plugin, documents, why) in [
        (policies, changed("metadata", "name", "a".into()), r#"must have a name ending with ".static.k8s.io""#),
        (policies, changed("spec", "colour", 1.into()), r#"unknown field "spec.colour""#),
        (policies, changed("spec", "validations", json!([{"expression": "1 +"}])), "compilation failed"),
        (
            policies,
            changed("spec", "paramKind", json!({"apiVersion": "v1", "kind": "Secret"})),
            "spec.paramKind is not",
        ),
        (policies, vec![policy.clone(), policy.clone()], "duplicate name"),
        (policies, vec![binding], "which does not exist in the manifest directory"),
        (webhooks, vec![policy.clone()], "unsupported resource type"),
        (webhooks, vec![webhook("ValidatingWebhookConfiguration", "pods", service)], "clientConfig.service is not"),
    ] {
        setup.put(plugin, &documents)?;
        refusal(&data, 0, &[&flag], &[plugin, "all.yaml", why]).await?;
        setup.put(plugin, &[])?;
    }
    refusal(&data, 0, &[&flag, "--emulated-version=1.36"], &["ManifestBasedAdmissionControlConfig"]).await?;
    for (dir, why) in [
        ("relative".into(), "absolute"),
        (setup.path("absent"), "unable to read"),
        (setup.path("config.json"), "a directory"),
    ] {
        setup.configure([(policies, dir)])?;
        refusal(&data, 0, &[&flag], &["staticManifestsDir", why]).await?;
    }
    Ok(())
}
