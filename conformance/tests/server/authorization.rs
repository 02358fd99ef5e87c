//! What the cases cannot show of authorization: modes, restarts, kubectl, and that nothing is ever stale.

use anyhow::Result;
use coracle_conformance::{Client, Request};
use serde_json::{Value, json};

use crate::fixture::{SECRETS, launch, read, version};
use crate::shell::Shell;

const RBAC: &str = "/apis/rbac.authorization.k8s.io/v1";

pub async fn code_as(user: &str, request: Request) -> Result<u16> {
    Ok(request.header("impersonate-user", user).send().await?.code)
}

async fn create(client: &Client, path: &str, object: Value) -> Result<()> {
    client.post(path).json(&object).send().await?.expect(201).map(drop)
}

async fn patch(client: &Client, path: &str, patch: Value) -> Result<()> {
    client.patch(path).content_type("application/merge-patch+json").json(&patch).send().await?.expect(200).map(drop)
}

fn binding(role: &str, user: &str) -> Value {
    let subjects = json!([{"kind": "User", "name": user}]);
    json!({"metadata": {"name": user}, "roleRef": {"kind": "ClusterRole", "name": role}, "subjects": subjects})
}

#[tokio::test]
async fn a_right_comes_and_goes_with_the_next_request() -> Result<()> {
    for flags in [&[][..], &["--watch-cache=false"]] {
        let server = launch(flags).await?;
        let client = server.client()?;
        for bindings in [format!("{RBAC}/clusterrolebindings"), format!("{RBAC}/namespaces/default/rolebindings")] {
            // Of the three, only `view` cannot read Secrets.
            for (role, code) in [("admin", 200), ("edit", 200), ("view", 403)].repeat(5) {
                create(&client, &bindings, binding(role, "ann")).await?;
                assert_eq!(code_as("ann", client.get(SECRETS)).await?, code, "{role}");
                assert_eq!(code_as("ann", client.get("/api/v1/namespaces/default/pods")).await?, 200, "{role}");
                client.delete(format!("{bindings}/ann")).send().await?.expect(200)?;
                assert_eq!(code_as("ann", client.get("/api/v1/namespaces/default/pods")).await?, 403, "{role}");
            }
        }
        create(&client, &format!("{RBAC}/clusterroles"), json!({"metadata": {"name": "own"}})).await?;
        create(&client, &format!("{RBAC}/clusterrolebindings"), binding("own", "ann")).await?;
        for (verb, code) in [("list", 200), ("get", 403)].repeat(10) {
            let rules = json!([{"apiGroups": [""], "resources": ["secrets"], "verbs": [verb]}]);
            patch(&client, &format!("{RBAC}/clusterroles/own"), json!({"rules": rules})).await?;
            assert_eq!(code_as("ann", client.get(SECRETS)).await?, code);
        }
    }
    Ok(())
}

#[tokio::test]
async fn a_start_restores_what_the_defaults_lack_and_writes_nothing_else() -> Result<()> {
    let mut server = launch(&[]).await?;
    let client = server.client()?;
    let (roles, bindings) = (format!("{RBAC}/clusterroles"), format!("{RBAC}/clusterrolebindings"));
    let own = json!({"nonResourceURLs": ["/own", "/version"], "verbs": ["get"]});
    patch(&client, &format!("{roles}/system:public-info-viewer"), json!({"rules": [own]})).await?;
    let protected = json!({"annotations": {"rbac.authorization.kubernetes.io/autoupdate": "false"}});
    patch(&client, &format!("{bindings}/system:basic-user"), json!({"metadata": protected, "subjects": null})).await?;
    patch(&client, &format!("{bindings}/system:monitoring"), json!({"subjects": [{"kind": "User", "name": "ann"}]}))
        .await?;
    client.delete(format!("{roles}/view")).send().await?.expect(200)?;
    client.delete(format!("{bindings}/system:discovery")).send().await?.expect(200)?;
    create(&client, &bindings, binding("cluster-admin", "system:discovery")).await?;
    assert_eq!(client.anonymous()?.get("/healthz").send().await?.code, 403);

    server.restart().await?;
    let client = server.client()?;
    assert_eq!(client.anonymous()?.get("/healthz").send().await?.code, 200);
    assert_eq!(read(&client, &format!("{roles}/system:public-info-viewer")).await?["rules"][0], own);
    assert!(read(&client, &format!("{roles}/view")).await?["rules"].is_array());
    assert!(read(&client, &format!("{bindings}/system:basic-user")).await?["subjects"].is_null());
    assert_eq!(read(&client, &format!("{bindings}/system:discovery")).await?["roleRef"]["name"], "system:discovery");
    let subjects = read(&client, &format!("{bindings}/system:monitoring")).await?["subjects"].take();
    assert_eq!([&subjects[0]["name"], &subjects[1]["name"]], ["ann", "system:monitoring"]);
    assert_eq!(code_as("ann", client.get("/metrics")).await?, 200);
    assert_eq!(code_as("ann", client.get("/debug/clients")).await?, 403);

    let newest = async |client: &Client| {
        let mut newest = 0;
        for plural in ["clusterroles", "clusterrolebindings", "roles", "rolebindings"] {
            for object in read(client, &format!("{RBAC}/{plural}")).await?["items"].as_array().into_iter().flatten() {
                newest = newest.max(version(object)?);
            }
        }
        anyhow::Ok(newest)
    };
    let before = newest(&client).await?;
    server.restart().await?;
    assert_eq!(newest(&server.client()?).await?, before);
    Ok(())
}

#[tokio::test]
async fn the_defaults_grow_with_the_version_and_stay_when_it_is_lowered() -> Result<()> {
    let mut server = launch(&["--emulated-version=1.34"]).await?;
    // Whether the scheduler may list taint rules, and whether the role of the controller that acts on them exists.
    for (flags, expected) in [
        (&["--emulated-version=1.34"][..], (false, 404)),
        (&["--emulated-version=1.35", "--feature-gates=DRADeviceTaints=true"], (false, 200)),
        (&["--emulated-version=1.37"], (true, 200)),
        (&["--emulated-version=1.34"], (true, 200)),
    ] {
        server.set_flags(flags);
        server.restart().await?;
        let client = server.client()?;
        let rules = client.get("/apis/resource.k8s.io/v1/devicetaintrules");
        let may_list = code_as("system:kube-scheduler", rules).await? != 403;
        let role = client.get(format!("{RBAC}/clusterroles/system:controller:device-taint-eviction-controller"));
        assert_eq!((may_list, role.send().await?.code), expected, "{flags:?}");
    }
    Ok(())
}

#[tokio::test]
async fn a_command_needs_create_unless_its_gate_is_turned_off() -> Result<()> {
    let waiver = "--feature-gates=AuthorizePodWebsocketUpgradeCreatePermission=false";
    // Whoever gets past authorization learns that there is no such pod.
    for (flag, code) in [("--emulated-version=1.34", 403), ("--emulated-version=1.37", 403), (waiver, 404)] {
        let server = launch(&[flag]).await?;
        let client = server.client()?;
        let rules = json!([{"verbs": ["get"], "apiGroups": [""], "resources": ["pods/exec"]}]);
        create(&client, &format!("{RBAC}/clusterroles"), json!({"metadata": {"name": "own"}, "rules": rules})).await?;
        create(&client, &format!("{RBAC}/clusterrolebindings"), binding("own", "ann")).await?;
        assert_eq!(code_as("ann", client.get("/api/v1/namespaces/default/pods/a/exec")).await?, code, "{flag}");
    }
    Ok(())
}

#[tokio::test]
async fn modes_choose_the_authorizers() -> Result<()> {
    let mut server = launch(&[]).await?;
    // The answers to an anonymous health check, to a user's list of Secrets and to a node's list of Services.
    for (mode, codes) in [
        ("AlwaysAllow", [401, 200, 200]),
        ("AlwaysDeny", [403, 403, 403]),
        ("AlwaysDeny,RBAC", [200, 403, 403]),
        ("Node", [403, 403, 200]),
    ] {
        server.set_flags(&["--authorization-mode", mode]);
        server.restart().await?;
        let client = server.client()?;
        let node = client.get("/api/v1/services").header("impersonate-group", "system:nodes");
        let answers = [
            client.anonymous()?.get("/healthz").send().await?.code,
            code_as("ann", client.get(SECRETS)).await?,
            code_as("system:node:a", node).await?,
        ];
        assert_eq!(answers, codes, "{mode}");
        client.get(SECRETS).send().await?.expect(200)?;
    }
    Ok(())
}

#[tokio::test]
async fn each_part_of_an_impersonated_identity_is_a_right_of_its_own() -> Result<()> {
    let tokens = tempfile::NamedTempFile::new()?;
    std::fs::write(&tokens, "actor-token,actor,1\n")?;
    let server = launch(&[&format!("--token-auth-file={}", tokens.path().display())]).await?;
    let client = server.client()?;
    let rules = [
        ("", "users", "ann"),
        ("", "groups", "staff"),
        ("", "serviceaccounts", "robot"),
        ("authentication.k8s.io", "uids", "7"),
        ("authentication.k8s.io", "userextras/example.com/scope", "read"),
    ];
    let rules = rules.map(|(group, resource, name)| {
        json!({"apiGroups": [group], "resources": [resource], "resourceNames": [name], "verbs": ["impersonate"]})
    });
    create(&client, &format!("{RBAC}/clusterroles"), json!({"metadata": {"name": "own"}, "rules": rules})).await?;
    create(&client, &format!("{RBAC}/clusterrolebindings"), binding("own", "actor")).await?;

    let actor = client.with_credentials(coracle_conformance::Credentials::token("actor-token"))?;
    for (headers, code) in [
        ("user=ann group=staff uid=7 extra-example.com%2fscope=read", 200),
        ("user=system:serviceaccount:default:robot", 200),
        ("user=system:serviceaccount:default:ann", 403),
        ("user=bob", 403),
        ("user=ann group=staff group=system:masters", 403),
        ("user=ann uid=8", 403),
        ("user=ann extra-example.com%2fscope=read extra-example.com%2fscope=write", 403),
        ("user=ann extra-other=read", 403),
        ("group=staff", 400),
    ] {
        let pairs = headers.split(' ').filter_map(|pair| pair.split_once('='));
        let request =
            pairs.fold(actor.get("/api"), |it, (name, value)| it.header(&format!("impersonate-{name}"), value));
        assert_eq!(request.send().await?.code, code, "{headers}");
    }
    Ok(())
}

#[tokio::test]
async fn a_grant_on_the_name_star_covers_many_groups_but_never_masters() -> Result<()> {
    let tokens = tempfile::NamedTempFile::new()?;
    std::fs::write(&tokens, "actor-token,actor,1\n")?;
    let token_file = format!("--token-auth-file={}", tokens.path().display());
    let server =
        launch(&[&token_file, "--emulated-version=1.35", "--feature-gates=ConstrainedImpersonation=true"]).await?;
    let client = server.client()?;
    let rules = json!([
        {"verbs": ["impersonate-on:user-info:get"], "nonResourceURLs": ["/api"]},
        {
            "verbs": ["impersonate:user-info"],
            "apiGroups": ["authentication.k8s.io"],
            "resources": ["users", "groups"],
            "resourceNames": ["ann", "*"],
        },
    ]);
    create(&client, &format!("{RBAC}/clusterroles"), json!({"metadata": {"name": "own"}, "rules": rules})).await?;
    create(&client, &format!("{RBAC}/clusterrolebindings"), binding("own", "actor")).await?;
    let actor = client.with_credentials(coracle_conformance::Credentials::token("actor-token"))?;
    let code = async |groups: &str| {
        code_as("ann", groups.split(' ').fold(actor.get("/api"), |it, group| it.header("impersonate-group", group)))
            .await
    };
    assert_eq!([code("a b c d").await?, code("a b c").await?, code("a b c system:masters").await?], [200, 403, 403]);
    client.delete(format!("{RBAC}/clusterrolebindings/actor")).send().await?.expect(200)?;
    assert_eq!(code("a b c d").await?, 403);
    Ok(())
}

const READER: &str = "
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata: {name: reader, namespace: default}
rules: [{apiGroups: [''], resources: [pods], verbs: [get, list]}]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata: {name: reader, namespace: default}
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: Role, name: reader}
subjects: [{apiGroup: rbac.authorization.k8s.io, kind: User, name: ann}]
";

#[tokio::test]
async fn kubectl_asks_and_reconciles() -> Result<()> {
    let shell = Shell::with("kubectl").await?;
    shell.write("reader.yaml", READER)?;
    let script = [
        ("! kubectl auth can-i list pods --as ann", "no"),
        ("kubectl auth reconcile -f reader.yaml 2>&1", "rolebinding.rbac.authorization.k8s.io/reader reconciled"),
        ("kubectl auth can-i list pods --as ann", "yes"),
        ("kubectl auth can-i --list --as ann", "pods [] [] [get list]"),
        ("kubectl auth can-i --list", "*.* [] [] [*]"),
        ("kubectl explain subjectaccessreview.spec", "nonResourceAttributes"),
    ];
    shell.check(&script).await
}
