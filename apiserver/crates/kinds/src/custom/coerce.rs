//! Pruning and defaulting, which happen to a custom object whenever it is written or read.

use coracle_schema::{DecodeError, Path, Type, normalize, unknown_fields};
use serde_json::Value;

use super::schema::{RESOURCE_MEMBERS, Schema};

const MAX_REPORTED: usize = 100;

pub(super) fn object_meta() -> &'static Type {
    Type::named("apimachinery.pkg.apis.meta.v1.ObjectMeta").expect("the type table has ObjectMeta")
}

impl Schema {
    /// Removes unknown fields, whose paths it returns, and nulls that are neither allowed nor about to be defaulted.
    pub(crate) fn prune(&self, value: &mut Value) -> Result<Vec<String>, DecodeError> {
        let mut unknown = Vec::new();
        self.prune_at(value, &Path::default(), false, &mut unknown)?;
        Ok(unknown)
    }

    /// A list that preserves unknown fields passes that on to its items as `lenient`.
    fn prune_at(
        &self,
        value: &mut Value,
        path: &Path,
        lenient: bool,
        unknown: &mut Vec<String>,
    ) -> Result<(), DecodeError> {
        let lenient = lenient || self.preserves_unknown;
        let report = |unknown: &mut Vec<String>, path: Path| {
            unknown.extend((unknown.len() < MAX_REPORTED).then(|| path.to_string()))
        };
        match value {
            Value::Array(items) => {
                let nothing = Schema::default();
                let schema = self.items.as_deref().unwrap_or(&nothing);
                items
                    .iter_mut()
                    .enumerate()
                    .try_for_each(|(index, item)| schema.prune_at(item, &path.index(index), lenient, unknown))
            }
            Value::Object(members) => {
                let mut outcome = Ok(());
                members.retain(|name, member| {
                    let (keep, visited) = match self.member(name) {
                        _ if self.is_resource && name == "metadata" && !member.is_null() => {
                            let strays = unknown_fields(member, object_meta());
                            strays.iter().for_each(|stray| report(unknown, path.child(name).child(stray)));
                            (true, normalize(member, object_meta()))
                        }
                        _ if self.is_resource && RESOURCE_MEMBERS.contains(&name.as_str()) => (true, Ok(())),
                        Some(schema) if member.is_null() => (schema.nullable || schema.default.is_some(), Ok(())),
                        Some(schema) if member.is_object() || member.is_array() => {
                            (true, schema.prune_at(member, &path.child(name), false, unknown))
                        }
                        None if !lenient => {
                            report(unknown, path.child(name));
                            (false, Ok(()))
                        }
                        _ => (true, Ok(())),
                    };
                    if outcome.is_ok() {
                        outcome = visited;
                    }
                    keep
                });
                outcome
            }
            _ => Ok(()),
        }
    }

    pub(crate) fn set_defaults(&self, value: &mut Value) {
        if let Some(default) = self.default.as_ref().filter(|_| value.is_null() && !self.nullable) {
            value.clone_from(default);
        }
        match (value, &self.items) {
            (Value::Array(items), Some(schema)) => items.iter_mut().for_each(|item| schema.set_defaults(item)),
            (Value::Object(members), _) => {
                for (name, default) in
                    self.properties.iter().filter_map(|(name, schema)| Some((name, schema.default.as_ref()?)))
                {
                    members.entry(name).or_insert_with(|| default.clone());
                }
                for (name, member) in members {
                    self.member(name).inspect(|schema| schema.set_defaults(member));
                }
            }
            _ => {}
        }
    }
}
