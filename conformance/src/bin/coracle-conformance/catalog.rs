//! Where cases come from, and which of them a run takes.

use std::collections::HashSet;
use std::fs;
use std::path::Path;

use anyhow::{Context, Result, ensure};

use crate::case::Case;

macro_rules! files {
    ($($name:literal,)*) => {
        &[$(($name, include_str!(concat!("../../../cases/", $name, ".yaml")))),*]
    };
}

const BUILT_IN: &[(&str, &str)] = files![
    "admission",
    "admission_policies",
    "api_services",
    "apply",
    "authentication",
    "autoscalers",
    "certificates",
    "compaction",
    "connections",
    "create",
    "custom_resources",
    "custom_rules",
    "decoding",
    "delete",
    "devices",
    "discovery",
    "encodings",
    "events",
    "garbage",
    "get",
    "impersonation",
    "kinds",
    "lifecycle",
    "list",
    "metadata",
    "mutating_policies",
    "namespace_controllers",
    "namespaces",
    "node_authorizer",
    "node_restriction",
    "ownership",
    "patch",
    "pod_security",
    "pods",
    "pods_on_nodes",
    "quotas",
    "rbac",
    "scale",
    "selectors",
    "server",
    "services",
    "statusz",
    "storage_protection",
    "update",
    "views",
    "watch",
];

pub fn built_in() -> Result<Vec<Case>> {
    parse(BUILT_IN)
}

pub fn read(dir: &Path) -> Result<Vec<Case>> {
    let mut files = Vec::new();
    for entry in fs::read_dir(dir).with_context(|| format!("cannot read {}", dir.display()))? {
        let entry = entry?;
        if let Some(name) = entry.file_name().to_string_lossy().strip_suffix(".yaml") {
            let text = fs::read_to_string(entry.path()).with_context(|| format!("cannot read {name}.yaml"))?;
            files.push((name.to_owned(), text));
        }
    }
    files.sort();
    parse(&files)
}

fn parse(files: &[(impl AsRef<str>, impl AsRef<str>)]) -> Result<Vec<Case>> {
    let mut cases = Vec::new();
    for (name, text) in files {
        cases.extend(Case::parse_file(name.as_ref(), text.as_ref())?);
    }
    let mut seen = HashSet::new();
    for case in &cases {
        ensure!(seen.insert(&case.name), "two cases are named {}", case.name);
    }
    Ok(cases)
}

/// Fails on a filter that matches nothing, since a misspelt one would otherwise look like a pass.
pub fn select(mut cases: Vec<Case>, filters: &[String], excluded: &[String]) -> Result<Vec<Case>> {
    for text in filters.iter().chain(excluded) {
        ensure!(cases.iter().any(|case| case.name.contains(text)), "no case matches {text:?}: --list shows the names");
    }
    let matches = |case: &Case, texts: &[String]| texts.iter().any(|text| case.name.contains(text));
    cases.retain(|case| (filters.is_empty() || matches(case, filters)) && !matches(case, excluded));
    ensure!(!cases.is_empty(), "there is no case to run");
    Ok(cases)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_file_of_cases_is_built_in() {
        let names = |cases: Result<Vec<Case>>| cases.unwrap().into_iter().map(|case| case.name).collect::<HashSet<_>>();
        let on_disk = names(read(&Path::new(env!("CARGO_MANIFEST_DIR")).join("cases")));
        let missing = &on_disk - &names(built_in());
        assert!(missing.is_empty(), "add the files of these cases to BUILT_IN: {missing:?}");
    }
}
