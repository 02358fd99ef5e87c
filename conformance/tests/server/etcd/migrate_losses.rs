//! A move drops nothing, or fails and names it.

use anyhow::{Context, Result};
use serde_json::{Value, json};

use super::migrate::migrate;
use super::process::Etcd;
use super::sizes::{MAPS, config_map};
use crate::fixture::*;

const DEPLOYMENT: &str = "/apis/apps/v1/namespaces/default/deployments/gated";
const DEFINITIONS: &str = "/registry/apiextensions.k8s.io/customresourcedefinitions";

fn field(tag: &[u8], content: &[u8]) -> Vec<u8> {
    [tag, &[content.len() as u8], content].concat()
}

/// A short ConfigMap in protobuf, with more records in its metadata and after it.
fn sealed(name: &str, in_metadata: &[u8], after: &[u8]) -> Vec<u8> {
    let metadata = [&field(b"\x0a", name.as_bytes()), &b"\x1a\x07default\x2a\x01u"[..], in_metadata].concat();
    let body = [&field(b"\x0a", &metadata), after].concat();
    [&b"k8s\0\x0a\x0f\x0a\x02v1\x12\x09ConfigMap"[..], &field(b"\x12", &body)].concat()
}

pub fn stored(api_version: &str, kind: &str, place: &str, mut rest: Value) -> Vec<u8> {
    let (namespace, name) = place.split_once('/').unwrap_or(("", place));
    for (member, value) in [("name", name), ("namespace", namespace), ("uid", "u")] {
        rest["metadata"][member] = value.into();
    }
    (rest["apiVersion"], rest["kind"]) = (api_version.into(), kind.into());
    rest.to_string().into()
}

fn definition(items: Value) -> Vec<u8> {
    let schema = json!({"type": "object", "properties": {"a": {"type": "array", "items": items}}});
    let spec = json!({
        "group": "example.com", "names": {"kind": "Thing", "plural": "things"}, "scope": "Cluster", "version": "v1",
        "validation": {"openAPIV3Schema": schema},
    });
    stored("apiextensions.k8s.io/v1beta1", "CustomResourceDefinition", "things.example.com", json!({"spec": spec}))
}

#[tokio::test]
async fn fields_of_a_later_kubernetes_are_named() -> Result<()> {
    let (etcd, dir) = (Etcd::start().await?, tempfile::tempdir()?);
    let pod = json!({"spec": {"containers": [{"name": "a", "later": false}]}});
    let values = [
        ("/registry/configmaps/default/later", sealed("later", b"", &field(b"\x9a\x06", b"x"))),
        ("/registry/configmaps/default/off", sealed("off", b"\x98\x06\x00", b"")),
        ("/registry/configmaps/default/binary", sealed("binary", b"", b"\x12\x06\x0a\x01k\x12\x01\xff")),
        // Up to 1.24, every object had an empty `clusterName`.
        ("/registry/configmaps/default/early", sealed("early", b"\x7a\x00", b"")),
        ("/registry/pods/default/a", stored("v1", "Pod", "default/a", pod)),
        (&format!("{DEFINITIONS}/things.example.com"), definition(json!({"type": "string", "x-later": 1}))),
        (
            "/registry/example.com/things/a",
            stored("example.com/v1", "Thing", "a", json!({"metadata": {"later": 1}, "b": 1})),
        ),
    ];
    for (key, value) in &values {
        etcd.keys().put(key, value).await?;
    }
    let named = [
        "6 of the source's objects",
        r#"configmaps/default/later": #99"#,
        r#"configmaps/default/off": metadata.#99"#,
        r#"configmaps/default/binary": data.k"#,
        r#"pods/default/a": spec.containers[0].later"#,
        "spec.validation.openAPIV3Schema.properties.a.items.x-later",
        r#"things/a": metadata.later"#,
    ];
    migrate("rocksdb", dir.path(), &[&etcd.flag()], 1, &named).await?;
    let reported = [r#"1  dropped from "pods": spec.containers[0].later"#, "Copied and checked 7 objects"];
    migrate("rocksdb", dir.path(), &[&etcd.flag(), "--accept-loss"], 0, &reported).await?;

    // A server reads them, as kube-apiserver 1.37 does, and does not rewrite one for nothing.
    let server = etcd.launch(&[]).await?;
    let later = read(&server.client()?, &format!("{MAPS}/later")).await?;
    server.client()?.put(format!("{MAPS}/later")).json(&later).send().await?.expect(200)?;
    assert_eq!(etcd.keys().get(values[0].0).await?.context("it is gone")?.0, values[0].1);
    assert!(server.log().contains("fields that Kubernetes 1.37 lacks"), "{}", server.log());
    Ok(())
}

#[tokio::test]
async fn a_gated_field_outlives_both_moves_and_a_write_on_each_store() -> Result<()> {
    let (home, away) = tokio::try_join!(Etcd::start(), Etcd::start())?;
    let (labels, volumes) =
        (json!({"app": "a"}), json!([{"name": "a", "image": {"reference": "a:1", "pullPolicy": "Never"}}]));
    let pod = json!({"containers": [{"name": "a", "image": "a"}], "volumes": volumes});
    let spec = json!({"selector": {"matchLabels": labels}, "template": {"metadata": {"labels": labels}, "spec": pod}});
    let deployment =
        stored("apps/v1", "Deployment", "default/gated", json!({"metadata": {"generation": 1}, "spec": spec}));
    home.keys().put("/registry/deployments/default/gated", &deployment).await?;

    let mut server = home.launch(&[]).await?;
    for (stage, next) in [("a", Some(("rocksdb", home.flag()))), ("b", Some(("etcd", away.flag()))), ("c", None)] {
        let patch = server.client()?.patch(DEPLOYMENT).json(&json!({"metadata": {"labels": {"stage": stage}}}));
        patch.content_type("application/merge-patch+json").send().await?.expect(200)?;
        let found = read(&server.client()?, DEPLOYMENT).await?;
        assert_eq!(
            (&found["spec"]["template"]["spec"]["volumes"], &found["metadata"]["generation"]),
            (&volumes, &json!(1))
        );
        let Some((target, flag)) = next else { break };
        server.terminate().await?;
        migrate(target, &server.data_dir(), &[&flag], 0, &[]).await?;
        server.set_flags(&[flag.as_str()][..usize::from(target == "etcd")]);
        server.restart().await?;
    }
    Ok(())
}

#[tokio::test]
async fn what_etcd_has_no_room_for_is_named() -> Result<()> {
    let (mut server, etcd) = tokio::try_join!(launch(&[]), Etcd::start())?;
    server.client()?.post(MAPS).json(&config_map("large", 850)).send().await?.expect(201)?;
    server.terminate().await?;
    let (data_dir, flag) = (server.data_dir(), etcd.flag());
    migrate("etcd", &data_dir, &[&flag], 1, &[r#""configmaps/default/large": metadata.managedFields"#]).await?;
    migrate("etcd", &data_dir, &[&flag, "--accept-loss"], 0, &[r#"from "configmaps": metadata.managedFields"#]).await
}
