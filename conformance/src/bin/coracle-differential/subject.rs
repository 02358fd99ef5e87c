//! The resources to compare, found by discovery, each with its seeds.

use std::path::Path;
use std::{fs, io};

use anyhow::{Context, Result, ensure};
use coracle_conformance::Client;
use serde_json::Value;

/// One version of one resource.
pub struct Subject {
    pub api_version: String,
    pub kind: String,
    pub plural: String,
    pub namespaced: bool,
    pub has_update: bool,
    pub has_status: bool,
    pub seeds: Vec<Value>,
}

impl Subject {
    /// For example `deployments.apps/v1` or `pods/v1`.
    pub fn name(&self) -> String {
        format!("{}{}{}", self.plural, if self.api_version.contains('/') { '.' } else { '/' }, self.api_version)
    }

    pub fn prefix(&self) -> String {
        prefix(&self.api_version)
    }

    pub fn collection(&self, namespace: &str) -> String {
        let scope = if self.namespaced { format!("/namespaces/{namespace}") } else { String::new() };
        format!("{}{scope}/{}", self.prefix(), self.plural)
    }

    fn read_seeds(&mut self, dir: &Path) -> Result<()> {
        let file = dir.join(format!("{}.yaml", self.name().split('/').next().unwrap_or_default()));
        let text = match fs::read_to_string(&file) {
            Err(error) if error.kind() == io::ErrorKind::NotFound => return Ok(()),
            read => read.with_context(|| format!("cannot read {}", file.display()))?,
        };
        self.seeds = serde_saphyr::from_multiple(&text).with_context(|| format!("cannot parse {}", file.display()))?;
        let well_formed = |seed: &Value| seed["apiVersion"].is_string() && seed["metadata"].is_object();
        ensure!(self.seeds.iter().all(well_formed), "an object in {} lacks apiVersion or metadata", file.display());
        self.seeds.retain(|seed| seed["apiVersion"] == self.api_version);
        Ok(())
    }
}

fn prefix(api_version: &str) -> String {
    format!("/{}/{api_version}", if api_version.contains('/') { "apis" } else { "api" })
}

pub fn items(list: &Value) -> &[Value] {
    list.as_array().map_or(&[], Vec::as_slice)
}

pub async fn discover(servers: &[Client; 2], seeds: &Path, filters: &[String]) -> Result<Vec<Subject>> {
    ensure!(seeds.is_dir(), "{} is not a directory: --seeds names the one that holds the seeds", seeds.display());
    let others: Vec<String> = stored_resources(&servers[1]).await?.iter().map(Subject::name).collect();
    let mut subjects = stored_resources(&servers[0]).await?;
    for text in filters {
        let known = subjects.iter().any(|subject| subject.name().contains(text));
        ensure!(known, "no resource that the reference can create matches {text:?}");
    }
    subjects.retain(|subject| filters.is_empty() || filters.iter().any(|text| subject.name().contains(text)));
    ensure!(!subjects.is_empty(), "there is no resource that the reference can create");
    for subject in &mut subjects {
        ensure!(others.contains(&subject.name()), "only the reference can create {}", subject.name());
        subject.read_seeds(seeds)?;
    }
    Ok(subjects)
}

/// Leaves out reviews and bindings, which are requests and not objects.
async fn stored_resources(server: &Client) -> Result<Vec<Subject>> {
    let groups = server.get("/apis").send().await?.expect(200)?.json()?;
    let versions = items(&groups["groups"]).iter().flat_map(|group| items(&group["versions"]));
    let mut subjects = Vec::new();
    for api_version in ["v1"].into_iter().chain(versions.filter_map(|version| version["groupVersion"].as_str())) {
        let answer = server.get(prefix(api_version)).send().await?;
        // Another server on the same etcd may have registered the version.
        if answer.code == 404 {
            continue;
        }
        let list = answer.expect(200)?.json()?;
        let resources = items(&list["resources"]);
        for resource in resources {
            let (Some(plural), Some(kind)) = (resource["name"].as_str(), resource["kind"].as_str()) else { continue };
            let can = |verb: &str| items(&resource["verbs"]).iter().any(|known| known == verb);
            if !plural.contains('/') && can("create") && can("get") {
                subjects.push(Subject {
                    api_version: api_version.to_owned(),
                    kind: kind.to_owned(),
                    plural: plural.to_owned(),
                    namespaced: resource["namespaced"] == true,
                    has_update: can("update"),
                    has_status: resources.iter().any(|other| other["name"] == format!("{plural}/status")),
                    seeds: Vec::new(),
                });
            }
        }
    }
    Ok(subjects)
}
