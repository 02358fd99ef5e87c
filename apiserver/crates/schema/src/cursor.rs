//! Reads an object while keeping track of where in it, and in its schema, the reader is.

use base64::Engine;

use crate::Value;
use crate::path::{Path, names};
use crate::quantity::Quantity;
use crate::types::{Field, Type};

impl From<&Cursor<'_>> for Path {
    fn from(cursor: &Cursor<'_>) -> Path {
        cursor.path.clone()
    }
}

impl From<Cursor<'_>> for Path {
    fn from(cursor: Cursor<'_>) -> Path {
        cursor.path
    }
}

/// A value with its path and type. Reading below something absent gives something absent, and the plain getters
/// give Go's zero values for it. In a debug build, naming a field that the type lacks panics.
#[derive(Clone, Debug)]
pub struct Cursor<'a> {
    value: &'a Value,
    ty: &'a Type,
    path: Path,
    /// Whether the value sits in a field where "unset" and the zero value differ.
    pointer: bool,
}

/// Looks a field up for a rule, which can only be wrong about its name by a programming mistake.
#[track_caller]
pub(crate) fn declared<'a>(ty: &'a Type, name: &str) -> Option<&'a Field> {
    let field = ty.field(name);
    debug_assert!(
        field.is_some() || ty.is_open() || ty.as_struct().is_some_and(|s| s.rest.is_some()),
        "no field {name:?} in {:?}",
        ty.as_struct().map(|s| &s.name)
    );
    field
}

/// One field of a built-in struct. Finding it in the type also finds it in the value.
#[inline(always)]
fn built_in_field<'a>(value: &'a Value, ty: &Type, name: &str) -> Option<(&'a Value, &'static Field)> {
    let definition = ty.as_built_in()?;
    let (position, field) = definition.index.find(&definition.fields, name)?;
    let member = match value.as_object() {
        None => None,
        Some(members) => match members.as_fields().filter(|fields| fields.is_of(definition)) {
            Some(fields) => fields.get(position),
            None => members.get(name),
        },
    };
    Some((member.unwrap_or_default(), field))
}

impl<'a> Cursor<'a> {
    pub fn new(value: &'a Value, ty: &'a Type) -> Self {
        Cursor { value, ty, path: Path::default(), pointer: false }
    }

    /// A cursor whose paths are all empty, which makes reading several times cheaper. For rules that only look, and
    /// for a first try of those that report: if they find something, run them again on [`Cursor::new`].
    pub fn unnamed(value: &'a Value, ty: &'a Type) -> Self {
        Cursor { value, ty, path: Path::NOT_KEPT, pointer: false }
    }

    /// A cursor that does not check field names.
    pub fn untyped(value: &'a Value) -> Self {
        Cursor::new(value, &Type::Any)
    }

    /// Follows field names, separated by dots.
    #[cfg_attr(debug_assertions, track_caller)]
    #[inline(never)]
    pub fn get(&self, fields: &str) -> Cursor<'a> {
        // Most paths are one name, and then need no search for dots.
        match built_in_field(self.value, self.ty, fields) {
            Some((value, field)) => {
                Cursor { value, ty: &field.ty, path: self.path.child(fields), pointer: field.pointer }
            }
            None => self.follow(fields),
        }
    }

    #[cfg_attr(debug_assertions, track_caller)]
    #[inline(never)]
    fn follow(&self, fields: &str) -> Cursor<'a> {
        let (mut value, mut ty, mut pointer) = (self.value, self.ty, false);
        for name in names(fields) {
            let field;
            (value, field) = match built_in_field(value, ty, name) {
                Some((value, field)) => (value, Some(field)),
                None => (&value[name], declared(ty, name)),
            };
            (ty, pointer) = field.map_or((&Type::Any, false), |field| (&field.ty, field.pointer));
        }
        Cursor { value, ty, path: self.path.child(fields), pointer }
    }

    /// The value under one key of a map.
    pub fn key(&self, key: &str) -> Cursor<'a> {
        self.element(&self.value[key], self.path.key(key))
    }

    pub fn index(&self, index: usize) -> Cursor<'a> {
        self.element(&self.value[index], self.path.index(index))
    }

    fn element(&self, value: &'a Value, path: Path) -> Cursor<'a> {
        Cursor { value, ty: self.ty.element().unwrap_or(&Type::Any), path, pointer: false }
    }

    /// The same value, reported under another path. Many of Kubernetes' causes name a field loosely.
    pub fn at(&self, path: impl Into<Path>) -> Cursor<'a> {
        Cursor { path: path.into(), ..*self }
    }

    pub fn items(&self) -> impl DoubleEndedIterator<Item = Cursor<'a>> + ExactSizeIterator + Clone + use<'a> {
        let list = self.clone();
        (0..self.value.items().len()).map(move |index| list.index(index))
    }

    /// A map's members, in the order of their keys.
    pub fn entries(&self) -> impl Iterator<Item = (&'a str, Cursor<'a>)> + use<'a> {
        let map = self.clone();
        let members = self.value.as_object().into_iter().flatten();
        members.map(move |(key, value)| (key.as_str(), map.element(value, map.path.key(key))))
    }

    /// A map's keys, or the names of the fields that a struct has set.
    pub fn keys(&self) -> impl Iterator<Item = &'a str> + use<'a> {
        self.value.as_object().into_iter().flat_map(|members| members.keys().map(|name| name.as_str()))
    }

    /// The items of a list of strings.
    pub fn strings(&self) -> impl Iterator<Item = &'a str> + Clone + use<'a> {
        self.value.items().iter().filter_map(Value::as_str)
    }

    pub fn value(&self) -> &'a Value {
        self.value
    }

    pub fn ty(&self) -> &'a Type {
        self.ty
    }

    pub fn path(&self) -> &Path {
        &self.path
    }

    /// Whether there is a value other than null.
    pub fn exists(&self) -> bool {
        !self.value.is_null()
    }

    /// Whether the client gave this field of the struct as `[]` or `{}`. Such a field reads as absent, and is stored so.
    #[track_caller]
    pub fn was_given_empty(&self, field: &str) -> bool {
        let is_noted = |members: &crate::Members| members.given_empty().any(|name| name == field);
        !self.get(field).exists() && self.value.as_object().is_some_and(is_noted)
    }

    /// Whether this field of the struct has any value, if only `[]` or `{}`.
    #[track_caller]
    pub fn is_given(&self, field: &str) -> bool {
        self.get(field).exists() || self.was_given_empty(field)
    }

    /// Whether any list or map in the value was given as `[]` or `{}`.
    pub fn holds_given_empty(&self) -> bool {
        crate::normalize::has_given_empty(self.value)
    }

    /// The cursor, if its value exists.
    pub fn present(self) -> Option<Self> {
        self.exists().then_some(self)
    }

    /// The bytes of a string, the items of a list or the members of a map.
    pub fn len(&self) -> usize {
        match self.value {
            Value::String(text) => text.len(),
            Value::Array(items) => items.len(),
            Value::Object(members) => members.len(),
            _ => 0,
        }
    }

    /// Whether the value is absent, `""`, `[]` or `{}`.
    pub fn is_empty(&self) -> bool {
        self.len() == 0 && !self.value.is_number() && !self.value.is_boolean()
    }

    pub fn str(&self) -> &'a str {
        self.opt_str().unwrap_or_default()
    }

    pub fn opt_str(&self) -> Option<&'a str> {
        self.value.as_str()
    }

    pub fn int(&self) -> i64 {
        self.opt_int().unwrap_or_default()
    }

    pub fn opt_int(&self) -> Option<i64> {
        self.value.as_i64()
    }

    pub fn bool(&self) -> bool {
        self.opt_bool().unwrap_or_default()
    }

    pub fn opt_bool(&self) -> Option<bool> {
        self.value.as_bool()
    }

    /// The content of a base64 field.
    pub fn bytes(&self) -> Vec<u8> {
        base64::prelude::BASE64_STANDARD.decode(self.str()).unwrap_or_default()
    }

    /// The length of [`Self::bytes`], for a field that is normalized.
    pub fn byte_count(&self) -> usize {
        self.str().trim_end_matches('=').len() * 3 / 4
    }

    pub fn time(&self) -> Option<jiff::Timestamp> {
        crate::time::parse(self.opt_str()?).ok()
    }

    pub fn quantity(&self) -> Option<Quantity> {
        crate::equality::quantity(self.value)
    }

    pub(crate) fn is_pointer(&self) -> bool {
        self.pointer
    }
}

#[cfg(test)]
mod tests {

    use super::*;
    use crate::json;

    #[test]
    fn paths_follow_the_reader() {
        let pod = json!({"spec": {"containers": [{"resources": {"limits": {"cpu": "1"}}}]}});
        let pod = Cursor::new(&pod, Type::kind("v1", "Pod").unwrap());
        let (_, cpu) = pod.get("spec.containers").index(0).get("resources.limits").entries().next().unwrap();
        assert_eq!(cpu.path().to_string(), "spec.containers[0].resources.limits[cpu]");
        assert_eq!(cpu.str(), "1");
        assert!(!pod.get("spec.securityContext.runAsUser").exists());
    }

    #[test]
    #[cfg(debug_assertions)]
    #[should_panic(expected = "no field \"hostNetwrok\"")]
    fn a_misspelt_field_does_not_read_as_absent() {
        Cursor::new(&Value::Null, Type::kind("v1", "Pod").unwrap()).get("spec.hostNetwrok");
    }
}
