//! Reads an `EncryptionConfiguration`.

use std::path::Path;

use base64::prelude::{BASE64_STANDARD, Engine};
use serde::de::IgnoredAny;
use serde::{Deserialize, Deserializer};

use super::cipher::{Key, Provider};
use super::{Entry, FLAG, Keyring, Pattern};
use crate::base::StartError;
use crate::base::config_file::{ConfigFile, Spanned};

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
    aesgcm: Option<Keys>,
    aescbc: Option<Keys>,
    secretbox: Option<Keys>,
    #[serde(default, deserialize_with = "is_there")]
    identity: bool,
    #[serde(default, deserialize_with = "is_there")]
    kms: bool,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct Keys {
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

impl Keyring {
    pub(crate) fn load(path: &Path) -> Result<Self, StartError> {
        let file = ConfigFile::read(FLAG, path)?;
        let Document { api_version, kind, resources } = file.parse_secret()?;
        file.require(&api_version, "apiserver.config.k8s.io/v1")?;
        file.require(&kind, "EncryptionConfiguration")?;
        if resources.value.is_empty() {
            return Err(file.problem_at(&resources, "name at least one resource"));
        }
        let mut keyring = Keyring { entries: Vec::new() };
        for section in &resources.value {
            let entry = Entry { resources: keyring.new_patterns(&file, section)?, keys: keys(&file, section)? };
            keyring.entries.push(entry);
        }
        Ok(keyring)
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
}

fn keys(file: &ConfigFile, section: &Section) -> Result<Vec<Option<Key>>, StartError> {
    let mut all = Vec::new();
    for place in &section.providers.value {
        let ProviderSection { aesgcm, aescbc, secretbox, identity, kms } = &place.value;
        let (provider, Keys { keys }) = match (aesgcm, aescbc, secretbox, identity) {
            _ if *kms => return Err(file.problem_at(place, "coracle has no kms provider")),
            (Some(keys), None, None, false) => (Provider::AesGcm, keys),
            (None, Some(keys), None, false) => (Provider::AesCbc, keys),
            (None, None, Some(keys), false) => (Provider::Secretbox, keys),
            (None, None, None, true) => {
                all.push(None);
                continue;
            }
            _ => return Err(file.problem_at(place, "give exactly one of aesgcm, aescbc, secretbox and identity")),
        };
        if keys.is_empty() {
            return Err(file.problem_at(place, "give at least one key"));
        }
        for section in keys {
            all.push(Some(key(file, provider, section)?));
        }
    }
    if all.is_empty() {
        return Err(file.problem_at(&section.providers, "give at least one provider"));
    }
    Ok(all)
}

fn key(file: &ConfigFile, provider: Provider, KeySection { name, secret }: &KeySection) -> Result<Key, StartError> {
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
    Ok(Key { provider, name: name.value.clone(), secret: bytes })
}
