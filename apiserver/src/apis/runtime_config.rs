//! `--runtime-config`: which of the built-in APIs are served.
//!
//! The most exact key decides: `GROUP/VERSION/RESOURCE`, then `GROUP/VERSION`, `api/ga` and `api/all`.

use std::collections::{BTreeMap, BTreeSet};

use coracle_kinds::{Release, Resource};
use coracle_schema::Type;

use crate::base::StartError;

const ALL: &str = "api/all";
const STAGES: [&str; 3] = ["api/ga", "api/beta", "api/alpha"];

/// Every built-in resource, with those that are switched off marked so.
pub(crate) fn resources(release: Release, config: &BTreeMap<String, bool>) -> Result<Vec<Resource>, StartError> {
    let mut resources = coracle_kinds::built_in(release);
    let config: BTreeMap<String, bool> = config.iter().map(|(key, &is_on)| (plain_key(key), is_on)).collect();
    let problems: Vec<String> = config.keys().filter_map(|key| problem(key, &config, &resources)).collect();
    if !problems.is_empty() {
        let served = resources.iter().filter(|resource| resource.served).map(|resource| resource.api_version.as_str());
        let served: Vec<&str> = served.collect::<BTreeSet<_>>().into_iter().collect();
        let problem = format!(
            "{}; in {} these can be switched, whole or as VERSION/RESOURCE: {ALL}, {}, {}",
            problems.join("; "),
            release.minor(),
            STAGES[0],
            served.join(", ")
        );
        return Err(StartError::Flag { flag: "runtime-config", problem });
    }
    for resource in resources.iter_mut().filter(|_| !config.is_empty()) {
        let keys = [&resource_key(resource), &resource.api_version, STAGES[0], ALL];
        resource.served &= *keys.iter().find_map(|key| config.get(*key)).unwrap_or(&true);
    }
    Ok(resources)
}

/// The core group has several spellings.
fn plain_key(key: &str) -> String {
    let core = ["api/v1", "/v1"].iter().find_map(|start| key.strip_prefix(start));
    core.map_or_else(|| key.to_owned(), |rest| format!("v1{rest}"))
}

fn resource_key(resource: &Resource) -> String {
    format!("{}/{}", resource.api_version, resource.plural)
}

fn problem(key: &str, config: &BTreeMap<String, bool>, resources: &[Resource]) -> Option<String> {
    let is_on = config[key];
    if key == ALL || STAGES.contains(&key) {
        let unstable = if key == ALL { &STAGES[1..] } else { std::slice::from_ref(&key) };
        let is_asked = |stage: &&str| *stage != STAGES[0] && *config.get(*stage).unwrap_or(&is_on);
        return (is_on && unstable.iter().any(is_asked))
            .then(|| format!("{key}=true asks for alpha or beta APIs, which coracle does not implement"));
    }
    let named: Vec<&Resource> =
        resources.iter().filter(|resource| resource.api_version == key || resource_key(resource) == key).collect();
    if let Some(first) = named.first() {
        let minor = first.release.minor();
        let is_absent = is_on && !named.iter().any(|resource| resource.served);
        return is_absent.then(|| format!("{key} is not served in {minor} with these feature gates"));
    }
    let is_unstable = |version: &&str| resources.iter().all(|resource| resource.api_version != *version);
    let covers = |version: &str| key.strip_prefix(version).is_some_and(|rest| rest.is_empty() || rest.starts_with('/'));
    match Type::api_versions().into_iter().filter(is_unstable).any(covers) {
        true => is_on.then(|| format!("coracle does not implement {key}")),
        false => Some(format!("unknown API {key:?}")),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn served(minor: &str, config: &[(&str, bool)]) -> Result<Vec<String>, String> {
        let config = config.iter().map(|&(key, is_on)| (key.to_owned(), is_on)).collect();
        let all = resources(Release::of(minor.parse().unwrap()), &config).map_err(|error| error.to_string())?;
        Ok(all.iter().filter(|resource| resource.served).map(resource_key).collect())
    }

    #[test]
    fn the_most_exact_key_decides() {
        let config = [(ALL, false), ("batch/v1", true), ("batch/v1/cronjobs", false), ("api/v1/pods", true)];
        assert_eq!(served("1.37", &config).unwrap(), ["v1/pods", "batch/v1/jobs"]);
        let harmless = [(ALL, true), ("api/beta", false), ("api/alpha", false), ("resource.k8s.io/v1beta2", false)];
        assert_eq!(served("1.37", &harmless), served("1.37", &[]));
    }

    #[test]
    fn what_cannot_be_served_is_named() {
        for (minor, key, is_on, expected) in [
            ("1.37", "example.com/v1", false, "unknown API \"example.com/v1\""),
            ("1.37", "batch/v1/widgets", false, "unknown API \"batch/v1/widgets\""),
            ("1.37", "resource.k8s.io/v1beta2", true, "coracle does not implement resource.k8s.io/v1beta2"),
            ("1.37", ALL, true, "api/all=true asks for alpha or beta APIs"),
            ("1.37", "api/beta", true, "api/beta=true asks for alpha or beta APIs"),
            ("1.36", "storagemigration.k8s.io/v1", true, "storagemigration.k8s.io/v1 is not served in 1.36"),
        ] {
            let refusal = served(minor, &[(key, is_on)]).unwrap_err();
            assert!(refusal.contains(expected) && refusal.contains("apps/v1, "), "{refusal}");
        }
    }
}
