//! The flags of admission, and the plugins whose cases would disturb a shared cluster.

use std::fs;

use anyhow::Result;
use coracle_conformance::{Client, Response};
use serde_json::{Value, json};

use crate::controllers::{create, create_namespace};
use crate::fixture::launch;
use crate::start_errors;

const PODS: &str = "/api/v1/namespaces/default/pods";
const HEAD: &str = "apiVersion: apiserver.config.k8s.io/v1\nkind: AdmissionConfiguration\nplugins:\n";
const POD_SECURITY: &str = "apiVersion: pod-security.admission.config.k8s.io/v1, kind: PodSecurityConfiguration";

pub async fn merge(client: &Client, path: &str, patch: Value) -> Result<Response> {
    client.patch(path).content_type("application/merge-patch+json").json(&patch).send().await
}

fn pod(mut spec: Value) -> Value {
    if spec["containers"].is_null() {
        spec["containers"] = json!([{"name": "c", "image": "example.com/app:1"}]);
    }
    json!({"metadata": {"generateName": "p-"}, "spec": spec})
}

async fn refused(client: &Client, path: &str, object: Value, code: u16, why: &str) -> Result<()> {
    let answer = client.post(path).json(&object).send().await?.expect(code)?.json()?;
    assert!(answer["message"].as_str().is_some_and(|message| message.contains(why)), "no {why:?} in {answer}");
    Ok(())
}

#[tokio::test]
async fn a_pod_can_follow_its_namespace_at_once() -> Result<()> {
    let server = launch(&[]).await?;
    let client = server.client()?;
    for round in 0..10 {
        let namespace = create_namespace(&client, &format!("n{round}")).await?;
        let created = create(&client, &format!("{namespace}/pods"), pod(json!({}))).await?;
        assert_eq!(created["spec"]["serviceAccountName"], "default");
    }
    Ok(())
}

#[tokio::test]
async fn default_classes_apply_from_the_next_request() -> Result<()> {
    let server = launch(&[]).await?;
    let client = server.client()?;
    let priorities = "/apis/scheduling.k8s.io/v1/priorityclasses";
    let default = |name| json!({"metadata": {"name": name}, "value": 3, "globalDefault": true});
    create(&client, priorities, default("a")).await?;
    refused(&client, priorities, default("b"), 403, "a is already marked as default").await?;
    let spec = create(&client, PODS, pod(json!({}))).await?["spec"].take();
    assert_eq!((&spec["priorityClassName"], &spec["priority"]), (&json!("a"), &json!(3)));

    let marked = |kind| json!({"name": "a", "annotations": {format!("{kind}.kubernetes.io/is-default-class"): "true"}});
    let class = json!({"metadata": marked("storageclass"), "provisioner": "example.com/p"});
    create(&client, "/apis/storage.k8s.io/v1/storageclasses", class).await?;
    for (given, expected) in [(Value::Null, "a"), (json!(""), "")] {
        let resources = json!({"requests": {"storage": "1Gi"}});
        let spec = json!({"storageClassName": given, "accessModes": ["ReadWriteOnce"], "resources": resources});
        let claim = json!({"metadata": {"generateName": "c-"}, "spec": spec});
        let claim = create(&client, "/api/v1/namespaces/default/persistentvolumeclaims", claim).await?;
        assert_eq!(claim["spec"]["storageClassName"], expected);
    }

    let class = json!({"metadata": marked("ingressclass"), "spec": {"controller": "example.com/c"}});
    create(&client, "/apis/networking.k8s.io/v1/ingressclasses", class).await?;
    let backend = json!({"service": {"name": "s", "port": {"number": 1}}});
    let ingress = json!({"metadata": {"name": "a"}, "spec": {"defaultBackend": backend}});
    let ingress = create(&client, "/apis/networking.k8s.io/v1/namespaces/default/ingresses", ingress).await?;
    assert_eq!(ingress["spec"]["ingressClassName"], "a");
    Ok(())
}

#[tokio::test]
async fn flags_switch_and_tune_plugins() -> Result<()> {
    let server = launch(&[
        "--disable-admission-plugins=ServiceAccount,NamespaceLifecycle,PodSecurity,EventRateLimit",
        "--enable-admission-plugins=AlwaysPullImages,NodeRestriction,MutatingAdmissionPolicy",
        "--enable-admission-plugins=DenyServiceExternalIPs",
        "--default-not-ready-toleration-seconds=1",
        "--default-unreachable-toleration-seconds=2",
        "--allow-privileged=false",
    ])
    .await?;
    let client = server.client()?;
    let spec = create(&client, "/api/v1/namespaces/none/pods", pod(json!({}))).await?["spec"].take();
    assert_eq!(spec["serviceAccountName"], Value::Null);
    assert_eq!(spec["containers"][0]["imagePullPolicy"], "Always");
    assert_eq!([0, 1].map(|index| spec["tolerations"][index]["tolerationSeconds"].clone()), [1, 2]);

    let privileged = pod(json!({"containers": [{"name": "c", "image": "i", "securityContext": {"privileged": true}}]}));
    let why = "spec.containers[0].securityContext.privileged: Forbidden: disallowed by cluster policy";
    let template = json!({"metadata": {"name": "a"}, "template": privileged});
    refused(&client, "/api/v1/namespaces/default/podtemplates", template, 422, &format!("template.{why}")).await?;
    refused(&client, PODS, privileged, 422, why).await?;
    let service = json!({"metadata": {"name": "a"}, "spec": {"ports": [{"port": 1}], "externalIPs": ["192.0.2.1"]}});
    refused(&client, "/api/v1/namespaces/default/services", service, 403, "external IPs is denied").await
}

#[tokio::test]
async fn owner_references_can_need_rights() -> Result<()> {
    let server = launch(&["--enable-admission-plugins=OwnerReferencesPermissionEnforcement"]).await?;
    let client = server.client()?;
    let rbac = "/apis/rbac.authorization.k8s.io/v1/namespaces/default";
    let rule = |verbs: &[&str], resource| json!({"verbs": verbs, "apiGroups": [""], "resources": [resource]});
    let role = json!({"metadata": {"name": "a"}, "rules": [rule(&["patch"], "secrets")]});
    create(&client, &format!("{rbac}/roles"), role).await?;
    let (role, user) = (json!({"kind": "Role", "name": "a"}), json!({"kind": "User", "name": "u"}));
    create(
        &client,
        &format!("{rbac}/rolebindings"),
        json!({"metadata": {"name": "a"}, "roleRef": role, "subjects": [user]}),
    )
    .await?;
    let secret = json!({"metadata": {"name": "a"}});
    create(&client, "/api/v1/namespaces/default/secrets", secret).await?;

    let owner = json!({"apiVersion": "v1", "kind": "Pod", "name": "p", "uid": "u", "blockOwnerDeletion": true});
    let mut rules = Vec::new();
    for (granted, code, text) in [
        (rule(&["patch"], "secrets"), 403, "a resource you can't delete"),
        (rule(&["delete"], "secrets"), 403, "can't set finalizers on"),
        (rule(&["update"], "pods/finalizers"), 200, "blockOwnerDeletion"),
    ] {
        rules.push(granted);
        merge(&client, &format!("{rbac}/roles/a"), json!({"rules": rules})).await?.expect(200)?;
        let patch = client.patch("/api/v1/namespaces/default/secrets/a").content_type("application/merge-patch+json");
        let patch = patch.header("Impersonate-User", "u").json(&json!({"metadata": {"ownerReferences": [owner]}}));
        let answer = patch.send().await?.expect(code)?;
        assert!(answer.text().contains(text), "{answer:?}");
    }
    Ok(())
}

#[tokio::test]
async fn the_file_sets_pod_security_and_limited_resources() -> Result<()> {
    let dir = tempfile::tempdir()?;
    let levels = "defaults: {enforce: baseline}, exemptions: {namespaces: [kube-system]}";
    fs::write(dir.path().join("pods.yaml"), format!("{{{POD_SECURITY}, {levels}}}"))?;
    let sections = "- {name: PodSecurity, path: pods.yaml}
- name: ResourceQuota
  configuration:
    apiVersion: apiserver.config.k8s.io/v1
    kind: ResourceQuotaConfiguration
    limitedResources:
    - {resource: pods, matchContains: [example.com/gpu]}
    - {resource: pods, matchScopes: [{scopeName: PriorityClass, operator: In, values: [system-node-critical]}]}
";
    let file = dir.path().join("admission.yaml");
    fs::write(&file, format!("{HEAD}{sections}"))?;
    let server = launch(&[&format!("--admission-control-config-file={}", file.display())]).await?;
    let client = server.client()?;

    let on_host = pod(json!({"hostPID": true}));
    refused(&client, PODS, on_host.clone(), 403, "violates PodSecurity \"baseline:latest\"").await?;
    create(&client, "/api/v1/namespaces/kube-system/pods", on_host).await?;
    let label = json!({"metadata": {"labels": {"pod-security.kubernetes.io/audit": "restricted"}}});
    let exempt = json!({"metadata": {"labels": {"pod-security.kubernetes.io/enforce": "restricted"}}});
    assert!(merge(&client, "/api/v1/namespaces/default", label).await?.expect(200)?.warnings().is_empty());
    let warnings = merge(&client, "/api/v1/namespaces/kube-system", exempt).await?.expect(200)?.warnings();
    assert!(
        matches!(&warnings[..], [one] if one.contains("(enforce=restricted:latest) will be ignored")),
        "{warnings:?}"
    );

    let gpu = json!({"containers": [{"name": "c", "image": "i", "resources": {"limits": {"example.com/gpu": 1}}}]});
    refused(&client, PODS, pod(gpu), 403, "insufficient quota to consume: requests.example.com/gpu").await?;
    let critical = pod(json!({"priorityClassName": "system-node-critical"}));
    refused(&client, PODS, critical.clone(), 403, "these scopes: [{PriorityClass In [system-node-critical]}]").await?;
    let quota = json!({"metadata": {"name": "a"}, "spec": {"scopes": ["PriorityClass"]}});
    create(&client, "/api/v1/namespaces/default/resourcequotas", quota).await?;
    create(&client, PODS, critical).await.map(drop)
}

#[tokio::test]
async fn a_bad_choice_or_file_stops_the_start() -> Result<()> {
    let dir = tempfile::tempdir()?;
    let (data, file) = (dir.path().join("data"), dir.path().join("admission.yaml"));
    for (flags, expected) in [
        (&["--enable-admission-plugins=Nonsense"][..], "no admission plugin is called \"Nonsense\""),
        (&["--disable-admission-plugins=podsecurity"], "PodSecurity"),
        (&["--enable-admission-plugins=AlwaysDeny"], "does not have the plugin AlwaysDeny"),
        (&["--enable-admission-plugins=EventRateLimit"], "give it a section with limits"),
        (&["--enable-admission-plugins=ImagePolicyWebhook"], "give it a section with imagePolicy"),
        (&["--enable-admission-plugins=Priority", "--disable-admission-plugins=Priority"], "Priority is also in"),
    ] {
        start_errors::refusal(&data, 0, flags, &[expected]).await?;
    }
    let with = |fields: &str| format!("- name: PodSecurity\n  configuration: {{{POD_SECURITY}, {fields}}}");
    for (sections, expected) in [
        ("- {name: EventRateLimit, configuration: {limits: []}}".to_owned(), ["line 4", "EventRateLimit"]),
        ("- {name: Priority, configuration: {}}".to_owned(), ["line 4", "Priority"]),
        (
            "- {name: PodNodeSelector, configuration: {podNodeSelectorPluginConfig: {a: b}}}".to_owned(),
            ["line 4", "KEY=VALUE"],
        ),
        ("- name: PodSecurity\n- name: PodSecurity".to_owned(), ["line 5", "one section each"]),
        ("- {name: PodSecurity, path: missing.yaml}".to_owned(), ["missing.yaml", "No such file"]),
        (with("defaults: {enforce: strict}"), ["line 5", "enforce must be one of"]),
        (with("defaults: {enforc: baseline}"), ["line 5", "enforc"]),
        (with("exemptions: {namespace: [a]}"), ["line 5", "namespace"]),
        (with("exemptions: {namespaces: [A]}"), ["line 5", "cannot exempt"]),
    ] {
        fs::write(&file, format!("{HEAD}{sections}\n"))?;
        start_errors::refusal(&data, 0, &[&format!("--admission-control-config-file={}", file.display())], &expected)
            .await?;
    }
    assert!(!data.exists(), "a refused start wrote to the data directory");
    Ok(())
}
