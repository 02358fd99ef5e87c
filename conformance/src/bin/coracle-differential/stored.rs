//! An object that really exists on both servers, for updates to start from.

use std::net::IpAddr;
use std::time::{Duration, Instant};

use anyhow::{Result, ensure};
use coracle_conformance::Client;
use serde_json::{Value, json};

use crate::outcome::TOKEN_VOLUME;
use crate::subject::{Subject, items};

/// A form of `seed` that can be stored on a server which other runs use too.
pub fn harmless(seed: &Value, subject: &Subject) -> Value {
    let mut object = seed.clone();
    let name = seed["metadata"]["name"].as_str().unwrap_or("unnamed");
    object["metadata"]["name"] = match name.parse() {
        _ if subject.namespaced => name.to_owned(),
        // The name of an IPAddress is its address.
        Ok(IpAddr::V4(_)) => format!("198.18.{}.{}", fastrand::u8(..), fastrand::u8(1..255)),
        Ok(IpAddr::V6(_)) => format!("2001:db8::{:x}:{:x}", fastrand::u16(1..), fastrand::u16(1..)),
        Err(_) => format!("{name}-{:08x}", fastrand::u32(..)),
    }
    .into();
    if let (Some(plural), Some(group)) = (seed["spec"]["names"]["plural"].as_str(), seed["spec"]["group"].as_str()) {
        let group = format!("g{:08x}.{group}", fastrand::u32(..));
        object["metadata"]["name"] = format!("{plural}.{group}").into();
        object["spec"]["group"] = group.into();
    }
    // A garbage collector would delete it, since its owners do not exist.
    object["metadata"].as_object_mut().and_then(|metadata| metadata.remove("ownerReferences"));
    // A stored webhook would be called. No object matches this selector.
    for webhook in object.get_mut("webhooks").and_then(Value::as_array_mut).into_iter().flatten() {
        let both = ["Exists", "DoesNotExist"].map(|operator| json!({"key": "never", "operator": operator}));
        if let Some(members) = webhook.as_object_mut() {
            members.insert("objectSelector".to_owned(), json!({"matchExpressions": both}));
        }
    }
    object
}

/// Lets the two copies of a new object start equal, although controllers inside a server write some statuses.
///
/// Both servers establish a definition, and say whether a FlowSchema dangles.
pub async fn settle(servers: &[Client; 2], path: &str, kind: &str) -> Result<()> {
    if !["CustomResourceDefinition", "FlowSchema"].contains(&kind) {
        return Ok(());
    }
    for server in servers {
        let deadline = Instant::now() + Duration::from_secs(30);
        loop {
            let object = server.get(path).send().await?.expect(200)?.json()?;
            let conditions = items(&object["status"]["conditions"]);
            if conditions.iter().any(|one| one["type"] == "Dangling" || one["reason"] == "InitialNamesAccepted") {
                break;
            }
            ensure!(Instant::now() < deadline, "{path} never got its status");
            tokio::time::sleep(Duration::from_millis(50)).await;
        }
    }
    Ok(())
}

/// The two servers' copies.
#[derive(PartialEq)]
pub struct Stored([Value; 2]);

impl Stored {
    pub async fn read(servers: &[Client; 2], path: &str) -> Result<Self> {
        let mut copies = [Value::Null, Value::Null];
        for (server, copy) in servers.iter().zip(&mut copies) {
            *copy = server.get(path).send().await?.expect(200)?.json()?;
            ensure!(copy["metadata"].is_object(), "{path} has no metadata");
            copy["metadata"].as_object_mut().and_then(|metadata| metadata.remove("managedFields"));
        }
        Ok(Self(copies))
    }

    pub fn left(&self) -> &Value {
        &self.0[0]
    }

    /// Turns a changed copy of the left object into the same change for the right server.
    pub fn for_right(&self, changed: &Value) -> Value {
        let [left, right] = &self.0;
        let mut pairs = Vec::new();
        chosen_values(left, right, false, &mut pairs);
        let mut object = changed.clone();
        substitute(&mut object, &pairs);
        object["metadata"]["resourceVersion"] = right["metadata"]["resourceVersion"].clone();
        object
    }
}

/// Pairs up the values that each server chose for itself.
fn chosen_values<'a>(left: &'a Value, right: &'a Value, chosen: bool, pairs: &mut Vec<(&'a Value, &'a Value)>) {
    match (left, right) {
        (Value::Object(members), _) => members.iter().for_each(|(key, member)| {
            let chosen = ["uid", "IP", "IPs", "odePort", "Time", "Timestamp"].iter().any(|end| key.ends_with(end));
            chosen_values(member, &right[key], chosen, pairs);
        }),
        (Value::Array(left), Value::Array(right)) => {
            left.iter().zip(right).for_each(|(left, right)| chosen_values(left, right, chosen, pairs));
        }
        (Value::String(name), Value::String(_)) if name.starts_with(TOKEN_VOLUME) => pairs.push((left, right)),
        _ if chosen && left != right && !left.is_null() && !right.is_null() => pairs.push((left, right)),
        _ => {}
    }
}

fn substitute(value: &mut Value, pairs: &[(&Value, &Value)]) {
    match value {
        Value::Array(items) => items.iter_mut().for_each(|item| substitute(item, pairs)),
        Value::Object(members) => members.values_mut().for_each(|member| substitute(member, pairs)),
        leaf => {
            if let Some((_, right)) = pairs.iter().find(|(left, _)| *left == leaf) {
                *leaf = (*right).clone();
            }
        }
    }
}

/// Deletes an object, and does the work of the controllers that would have to let it go.
pub async fn remove(server: &Client, path: &str) -> Result<()> {
    let options = json!({"gracePeriodSeconds": 0, "propagationPolicy": "Background"});
    let deleted = server.delete(path).json(&options).send().await?;
    ensure!(matches!(deleted.code, 200 | 202 | 404), "cannot clean up: {deleted:?}");
    let patch = server.patch(path).content_type("application/merge-patch+json");
    let released = patch.json(&json!({"metadata": {"finalizers": null}})).send().await?;
    if released.code == 404 {
        return Ok(());
    }
    let left = released.expect(200)?.json()?;
    if left["kind"] == "Namespace" {
        let emptied = json!({"metadata": {"name": left["metadata"]["name"]}, "status": left["status"]});
        let finalized = server.put(format!("{path}/finalize")).json(&emptied).send().await?;
        // A conflict means that the server's own controller is at work on it.
        ensure!(matches!(finalized.code, 200 | 404 | 409), "cannot clean up: {finalized:?}");
    }
    Ok(())
}
