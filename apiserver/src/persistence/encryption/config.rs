//! Reads an `EncryptionConfiguration`.

use std::sync::Arc;
use std::time::Duration;

use base64::prelude::{BASE64_STANDARD, Engine};
use serde::de::IgnoredAny;
use serde::{Deserialize, Deserializer};

use super::Pattern;
use super::cipher::{self, Provider};
use super::keys::{Entry, Key, Keys};
use super::kms::{Client, Plugin};
use crate::base::StartError;
use crate::base::config_file::{ConfigFile, Spanned};

const KMS_TIMEOUT: Duration = Duration::from_secs(3);
const LONGEST_KMS_TIMEOUT: Duration = Duration::from_secs(24 * 60 * 60);

#[derive(Deserialize)]
#[serde(deny_unknown_fields, rename_all = "camelCase")]
struct Document {
    api_version: Spanned<String>,
    kind: Spanned<String>,
    resources: Spanned<Vec<Section>>,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct Section {
    resources: Spanned<Vec<Spanned<String>>>,
    providers: Spanned<Vec<Spanned<ProviderSection>>>,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct ProviderSection {
    aesgcm: Option<KeyList>,
    aescbc: Option<KeyList>,
    secretbox: Option<KeyList>,
    #[serde(default, deserialize_with = "is_there")]
    identity: bool,
    kms: Option<KmsSection>,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields, rename_all = "camelCase")]
struct KmsSection {
    #[serde(default)]
    api_version: String,
    name: Spanned<String>,
    endpoint: Option<Spanned<String>>,
    timeout: Option<Spanned<String>>,
    cachesize: Option<Spanned<IgnoredAny>>,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct KeyList {
    keys: Vec<KeySection>,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct KeySection {
    name: Spanned<String>,
    secret: Spanned<String>,
}

fn is_there<'de, D: Deserializer<'de>>(value: D) -> Result<bool, D::Error> {
    IgnoredAny::deserialize(value).map(|_| true)
}

impl Keys {
    /// A plugin that is among the `running` ones already keeps its seeds.
    pub(super) fn read(file: &ConfigFile, running: &[Arc<Plugin>]) -> Result<Self, StartError> {
        let Document { api_version, kind, resources } = file.parse_secret()?;
        // That is how it was called before Kubernetes 1.13.
        if (api_version.value.as_str(), kind.value.as_str()) != ("v1", "EncryptionConfig") {
            file.require(&api_version, "apiserver.config.k8s.io/v1")?;
            file.require(&kind, "EncryptionConfiguration")?;
        }
        if resources.value.is_empty() {
            return Err(file.problem_at(&resources, "name at least one resource"));
        }
        let mut all = Keys::default();
        for section in &resources.value {
            let entry =
                Entry { resources: all.new_patterns(file, section)?, keys: all.new_keys(file, section, running)? };
            all.entries.push(entry);
        }
        Ok(all)
    }

    fn new_patterns(&self, file: &ConfigFile, section: &Section) -> Result<Vec<Pattern>, StartError> {
        let mut patterns: Vec<Pattern> = Vec::new();
        for text in &section.resources.value {
            let pattern = Pattern::parse(&text.value).map_err(|cure| file.problem_at(text, cure))?;
            if patterns.iter().any(|other| *other == pattern || other.hides(&pattern) || pattern.hides(other)) {
                return Err(file.problem_at(text, "this overlaps with another resource of the same list"));
            }
            if let Some(wildcard) = self.patterns().find(|earlier| earlier.hides(&pattern)) {
                return Err(file.problem_at(text, format_args!("{wildcard} comes first, so this has no effect")));
            }
            patterns.push(pattern);
        }
        if patterns.is_empty() {
            return Err(file.problem_at(&section.resources, "name at least one resource"));
        }
        Ok(patterns)
    }

    fn new_keys(
        &mut self,
        file: &ConfigFile,
        section: &Section,
        running: &[Arc<Plugin>],
    ) -> Result<Vec<Option<Key>>, StartError> {
        let mut all = Vec::new();
        for place in &section.providers.value {
            let ProviderSection { aesgcm, aescbc, secretbox, identity, kms } = &place.value;
            let (provider, KeyList { keys }) = match (aesgcm, aescbc, secretbox, kms, identity) {
                (Some(keys), None, None, None, false) => (Provider::AesGcm, keys),
                (None, Some(keys), None, None, false) => (Provider::AesCbc, keys),
                (None, None, Some(keys), None, false) => (Provider::Secretbox, keys),
                (None, None, None, Some(kms), false) => {
                    let new = self.new_plugin(file, kms)?;
                    let same = running.iter().find(|old| old.name == new.name && old.client == new.client);
                    let plugin = same.cloned().unwrap_or_else(|| Arc::new(new));
                    self.plugins.push(plugin.clone());
                    all.push(Some(Key::Kms(plugin)));
                    continue;
                }
                (None, None, None, None, true) => {
                    all.push(None);
                    continue;
                }
                _ => {
                    return Err(
                        file.problem_at(place, "give exactly one of aesgcm, aescbc, secretbox, kms and identity")
                    );
                }
            };
            if keys.is_empty() {
                return Err(file.problem_at(place, "give at least one key"));
            }
            for section in keys {
                all.push(Some(Key::Given(key(file, provider, section)?)));
            }
        }
        if all.is_empty() {
            return Err(file.problem_at(&section.providers, "give at least one provider"));
        }
        Ok(all)
    }

    fn new_plugin(&self, file: &ConfigFile, section: &KmsSection) -> Result<Plugin, StartError> {
        let KmsSection { api_version, name, endpoint, timeout, cachesize } = section;
        let problem = match api_version.as_str() {
            "" | "v1" => Some("KMS v1 is not supported; run a plugin for v2, and give apiVersion: v2"),
            "v2" if name.value.is_empty() || name.value.contains(|c: char| c == ':' || c.is_control()) => {
                Some("give the plugin a name without colons or control characters")
            }
            "v2" if self.plugins.iter().any(|other| other.name == name.value) => {
                Some("another kms provider has this name; give each its own")
            }
            "v2" => None,
            _ => Some("give the kms provider apiVersion: v2"),
        };
        if let Some(problem) = problem {
            return Err(file.problem_at(name, problem));
        }
        if let Some(cachesize) = cachesize {
            return Err(file.problem_at(cachesize, "KMS v2 has no cachesize; leave it out"));
        }
        let timeout = timeout.as_ref().map_or(Ok(KMS_TIMEOUT), |given| {
            let parsed = coracle_schema::duration::parse(&given.value).ok().filter(|it| it.is_positive());
            let parsed = parsed.map(|it| it.unsigned_abs().min(LONGEST_KMS_TIMEOUT));
            parsed.ok_or_else(|| file.problem_at(given, "give a timeout above 0, such as 3s"))
        })?;
        let client = endpoint.as_ref().and_then(|endpoint| Client::new(&endpoint.value, timeout)).ok_or_else(|| {
            file.problem_at(endpoint.as_ref().unwrap_or(name), "give the plugin's endpoint as unix:///PATH")
        })?;
        Ok(Plugin::new(name.value.clone(), client))
    }
}

fn key(
    file: &ConfigFile,
    provider: Provider,
    KeySection { name, secret }: &KeySection,
) -> Result<cipher::Key, StartError> {
    if name.value.is_empty() || name.value.contains(char::is_control) {
        return Err(file.problem_at(name, "give the key a name without control characters"));
    }
    let bytes = BASE64_STANDARD.decode(secret.value.replace('\n', ""));
    let bytes = bytes.map_err(|_| file.problem_at(secret, "the secret is not base64"))?;
    let sizes = provider.key_sizes();
    if !sizes.contains(&bytes.len()) {
        let problem = format!("the secret has {} bytes, and {} takes {sizes:?}", bytes.len(), provider.name());
        return Err(file.problem_at(secret, problem));
    }
    Ok(cipher::Key { provider, name: name.value.clone(), secret: bytes })
}
