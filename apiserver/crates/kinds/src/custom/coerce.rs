//! Pruning and defaulting, which happen to a custom object whenever it is written or read.

use coracle_schema::{DecodeError, Path, Type, normalize, unknown_fields};
use serde_json::{Map, Value};

use super::schema::{RESOURCE_MEMBERS, Schema};

const MAX_REPORTED: usize = 100;
/// A long list of `{}` times a large default would fill the memory. Defaulting stops here, where the object is
/// already too large to be stored.
const MAX_DEFAULTED_BYTES: usize = 4 << 20;

pub(super) fn object_meta() -> &'static Type {
    Type::named("apimachinery.pkg.apis.meta.v1.ObjectMeta").expect("the type table has ObjectMeta")
}

/// What pruning has removed.
#[derive(Default)]
struct Strays {
    paths: Vec<String>,
    outside_metadata: bool,
}

impl Strays {
    fn report(&mut self, path: &Path) {
        self.paths.extend((self.paths.len() < MAX_REPORTED).then(|| path.to_string()));
    }
}

/// Reads the `apiVersion`, `kind` or `metadata` of the resource at `path`.
fn coerce_member(name: &str, member: &mut Value, path: &Path, unknown: &mut Strays) -> Result<(), DecodeError> {
    let field = path.child(name);
    if name != "metadata" {
        let problem =
            || DecodeError::new(format!("{field}: Invalid value: {:.256}: must be a string", member.to_string()));
        return if member.is_string() { Ok(()) } else { Err(problem()) };
    }
    if member.is_null() {
        *member = Value::Object(Map::new());
    }
    unknown_fields(member, object_meta()).iter().for_each(|stray| unknown.report(&field.child(stray)));
    let is_embedded = !path.to_string().is_empty();
    normalize(member, object_meta())
        .map_err(|error| if is_embedded { DecodeError::new(format!("{field}: {error}")) } else { error })
}

impl Schema {
    /// Removes unknown fields, whose paths it returns, and nulls that are neither allowed nor about to be defaulted.
    pub(crate) fn prune(&self, value: &mut Value) -> Result<Vec<String>, DecodeError> {
        let mut unknown = Strays::default();
        self.prune_at(value, &Path::default(), false, &mut unknown)?;
        Ok(unknown.paths)
    }

    /// Metadata is not looked at: it is pruned by its own type.
    pub(crate) fn would_lose_fields(&self, value: &Value) -> bool {
        let mut unknown = Strays::default();
        self.prune_at(&mut value.clone(), &Path::default(), false, &mut unknown).is_ok() && unknown.outside_metadata
    }

    /// A list that preserves unknown fields passes that on to its items as `lenient`.
    fn prune_at(&self, value: &mut Value, path: &Path, lenient: bool, unknown: &mut Strays) -> Result<(), DecodeError> {
        let lenient = lenient || self.preserves_unknown;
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
                        _ if self.is_resource && RESOURCE_MEMBERS.contains(&name.as_str()) => {
                            (true, coerce_member(name, member, path, unknown))
                        }
                        Some(schema) if member.is_null() => {
                            (schema.nullable || schema.default.is_some() || schema.is_placeholder(), Ok(()))
                        }
                        Some(schema) if member.is_object() || member.is_array() => {
                            (true, schema.prune_at(member, &path.child(name), false, unknown))
                        }
                        None if !lenient => {
                            unknown.report(&path.child(name));
                            unknown.outside_metadata = true;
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
        self.default_within(value, &mut { MAX_DEFAULTED_BYTES });
    }

    /// The default, unless the budget is spent. It is charged for, with the name that it goes under.
    fn draw_default(&self, name: &str, budget: &mut usize) -> Option<Value> {
        let default = self.default.as_ref().filter(|_| *budget > 0)?;
        *budget = budget.saturating_sub(name.len() + self.default_bytes);
        Some(default.clone())
    }

    fn default_within(&self, value: &mut Value, budget: &mut usize) {
        if value.is_null() && !self.nullable {
            *value = self.draw_default("", budget).unwrap_or_default();
        }
        match (value, &self.items) {
            (Value::Array(items), Some(schema)) => {
                items.iter_mut().for_each(|item| schema.default_within(item, budget))
            }
            (Value::Object(members), _) => {
                for (name, schema) in &self.properties {
                    if schema.default.is_some() && !members.contains_key(name) {
                        members.extend(schema.draw_default(name, budget).map(|default| (name.clone(), default)));
                    }
                }
                for (name, member) in members {
                    self.member(name).inspect(|schema| schema.default_within(member, budget));
                }
            }
            _ => {}
        }
    }
}
