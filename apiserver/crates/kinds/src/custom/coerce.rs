//! Pruning, which happens to a custom object whenever it is written or read.

use coracle_schema::{DecodeError, Members, Path, Type, Value, normalize, unknown_fields};

use super::schema::{RESOURCE_MEMBERS, Schema};

const MAX_REPORTED: usize = 100;

pub(super) fn object_meta() -> &'static Type {
    Type::named("apimachinery.pkg.apis.meta.v1.ObjectMeta").expect("the type table has ObjectMeta")
}

/// Where an object comes from, which decides what pruning lets pass.
#[derive(Clone, Copy, Default, PartialEq)]
pub enum Origin {
    #[default]
    Client,
    /// The outcome of an apply. Its nulls stay, for validation to judge.
    Applied,
    /// It was accepted under another schema, so what is malformed under this one is dropped instead of refused.
    Stored,
}

/// What pruning has removed.
#[derive(Default)]
struct Strays {
    origin: Origin,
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
        *member = Value::Object(Members::new());
    }
    unknown_fields(member, object_meta()).iter().for_each(|stray| unknown.report(&field.child(stray)));
    normalize(member, object_meta())
        .map_err(|error| if path.is_root() { error } else { DecodeError::new(format!("{field}: {error}")) })
}

/// Drops each field of a stored resource's metadata that does not fit its type. Returns whether the member stays.
fn salvage_member(name: &str, member: &mut Value) -> bool {
    if name != "metadata" {
        return member.is_string();
    }
    if member.is_null() {
        *member = Value::Object(Members::new());
    }
    let Value::Object(fields) = member else { return false };
    fields.retain(|name, field| {
        object_meta().field(name).is_some_and(|known| field.is_null() || normalize(field, &known.ty).is_ok())
    });
    normalize(member, object_meta()).is_ok()
}

impl Schema {
    /// Removes unknown fields, whose paths it returns, and nulls that are neither allowed nor about to be defaulted.
    pub(crate) fn prune(&self, value: &mut Value, origin: Origin) -> Result<Vec<String>, DecodeError> {
        let mut unknown = Strays { origin, ..Strays::default() };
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
                items.revise(|index, item| schema.prune_at(item, &path.index(index), lenient, unknown))
            }
            Value::Object(members) => {
                members.revise(|name, member| match self.member(name) {
                    _ if self.is_resource && RESOURCE_MEMBERS.contains(&name.as_str()) => match unknown.origin {
                        // The object's own metadata has the same type under every schema.
                        Origin::Stored if path.is_root() => Ok(true),
                        Origin::Stored => Ok(salvage_member(name, member)),
                        _ => coerce_member(name, member, path, unknown).map(|()| true),
                    },
                    Some(schema) if member.is_null() => {
                        let is_allowed = schema.nullable || schema.default.is_some() || schema.is_placeholder();
                        Ok(is_allowed || unknown.origin == Origin::Applied)
                    }
                    Some(schema) if member.is_object() || member.is_array() => {
                        schema.prune_at(member, &path.child(name), false, unknown).map(|()| true)
                    }
                    None if !lenient => {
                        unknown.report(&path.child(name));
                        unknown.outside_metadata = true;
                        Ok(false)
                    }
                    _ => Ok(true),
                })
            }
            _ => Ok(()),
        }
    }
}
