//! Changes an object by field names that are checked against its schema.

use std::convert::Infallible;

use crate::cursor::{Cursor, declared};
use crate::path::names;
use crate::types::Type;
use crate::{Members, Value};

/// The writing counterpart of [`Cursor`]. Paths are field names separated by dots.
/// Edits may leave zero values and missing structs behind: the object is normalized afterwards.
#[derive(Debug)]
pub struct Editor<'a> {
    value: &'a mut Value,
    ty: &'a Type,
}

impl<'a> Editor<'a> {
    pub fn new(value: &'a mut Value, ty: &'a Type) -> Self {
        Editor { value, ty }
    }

    pub fn view(&self) -> Cursor<'_> {
        Cursor::unnamed(self.value, self.ty)
    }

    #[track_caller]
    pub fn get(&self, path: &str) -> Cursor<'_> {
        self.view().get(path)
    }

    pub fn value_mut(&mut self) -> &mut Value {
        self.value
    }

    /// Descends to a field, making the objects on the way. The field itself is null if it was absent.
    #[track_caller]
    pub fn edit(&mut self, path: &str) -> Editor<'_> {
        if let Some(definition) = self.value.as_fields().map(|fields| fields.definition)
            && self.ty.as_built_in().is_some_and(|own| std::ptr::eq(own, definition))
            && let Some(position) = definition.position(path)
        {
            let value = self.value.make_object().make_fields(definition, 0).slot(position);
            return Editor { value, ty: &definition.fields[position].ty };
        }
        let (mut value, mut ty) = (&mut *self.value, self.ty);
        for name in names(path) {
            let (members, field) = (value.make_object(), declared(ty, name));
            value = members.slot_named(name, || field.map_or_else(|| name.into(), |field| field.name.clone()));
            ty = field.map_or(&Type::Any, |field| &field.ty);
        }
        Editor { value, ty }
    }

    /// Edits a field only if it exists. If that changes nothing, the object goes on sharing it with its clones.
    #[track_caller]
    pub fn with(&mut self, path: &str, change: impl FnOnce(&mut Editor<'_>)) {
        let mut change = Some(change);
        self.edit_present(path, &mut |field| change.take().map_or((), |change| change(field)));
    }

    /// Not generic, like [`Self::edit_each`], so that one copy of the code serves all rules.
    #[track_caller]
    fn edit_present(&mut self, path: &str, change: &mut dyn FnMut(&mut Editor<'_>)) {
        let Some(original) = self.get(path).present() else { return };
        if self.value.as_object().is_some_and(Members::is_unshared_struct) && !path.bytes().any(|byte| byte == b'.') {
            return change(&mut self.edit(path));
        }
        let mut value = original.value().clone();
        change(&mut Editor { value: &mut value, ty: original.ty() });
        if !value.is_unchanged(original.value()) {
            *self.edit(path).value = value;
        }
    }

    /// Edits each item of a list, or each value of a map.
    #[track_caller]
    pub fn each(&mut self, path: &str, mut change: impl FnMut(&mut Editor<'_>)) {
        self.edit_each(path, &mut change);
    }

    #[track_caller]
    fn edit_each(&mut self, path: &str, change: &mut dyn FnMut(&mut Editor<'_>)) {
        self.edit_present(path, &mut |collection| {
            let ty = collection.ty.element().unwrap_or(&Type::Any);
            let mut visit = |value: &mut Value| {
                change(&mut Editor { value, ty });
                Ok::<(), Infallible>(())
            };
            let Ok(()) = match collection.value {
                Value::Array(items) => items.revise(|_, item| visit(item)),
                Value::Object(members) => members.revise(|_, member| visit(member).map(|()| true)),
                _ => Ok(()),
            };
        });
    }

    #[track_caller]
    pub fn set(&mut self, path: &str, value: impl Into<Value>) {
        let value = value.into();
        if value.is_null() || !value.is_unchanged(self.get(path).value()) {
            *self.edit(path).value = value;
        }
    }

    /// Sets a field that is unset. Unless the field is a pointer, a zero value counts as unset.
    #[track_caller]
    pub fn default(&mut self, path: &str, value: impl Into<Value>) {
        if self.is_unset(path) {
            *self.edit(path).value = value.into();
        }
    }

    #[track_caller]
    fn is_unset(&self, path: &str) -> bool {
        let field = self.get(path);
        let is_zero = field.is_empty() || field.opt_int() == Some(0) || field.opt_bool() == Some(false);
        // What no schema describes counts as a pointer.
        !field.exists() || (is_zero && !field.is_pointer() && !matches!(field.ty(), Type::Any))
    }

    /// Sets one key of the map at `path`.
    #[track_caller]
    pub fn insert(&mut self, path: &str, key: &str, value: impl Into<Value>) {
        self.edit(path).value[key] = value.into();
    }

    /// Appends to the list at `path`.
    #[track_caller]
    pub fn push(&mut self, path: &str, item: impl Into<Value>) {
        self.edit(path).value.make_array().push(item.into());
    }

    /// Keeps only some items of the list at `path`.
    #[track_caller]
    pub fn retain(&mut self, path: &str, mut keep: impl FnMut(&Cursor<'_>) -> bool) {
        self.with(path, |list| {
            let ty = list.ty.element().unwrap_or(&Type::Any);
            if let Value::Array(items) = list.value {
                items.retain(|item| keep(&Cursor::unnamed(item, ty)));
            }
        });
    }

    #[track_caller]
    pub fn remove(&mut self, path: &str) -> Option<Value> {
        let (parent, name) = path.rsplit_once('.').map_or((None, path), |(parent, name)| (Some(parent), name));
        let owner = parent.map_or(self.view(), |parent| self.get(parent));
        if !owner.get(name).exists() && !owner.was_given_empty(name) {
            return None;
        }
        let members = match parent {
            Some(parent) => self.edit(parent).value.as_object_mut()?,
            None => self.value.as_object_mut()?,
        };
        members.set_given_empty(name, false);
        members.remove(name).filter(|value| !value.is_null())
    }

    /// Removes one key of the map at `path`.
    #[track_caller]
    pub fn remove_key(&mut self, path: &str, key: &str) -> Option<Value> {
        self.get(path).value().get(key)?;
        self.edit(path).value.as_object_mut()?.remove(key)
    }

    /// Gives a field the value that it has in `source`, or removes it if it has none there.
    #[track_caller]
    pub fn copy(&mut self, path: &str, source: &Cursor<'_>) {
        match source.get(path).present() {
            Some(field) => self.set(path, field.value().clone()),
            None => drop(self.remove(path)),
        }
    }
}

#[cfg(test)]
mod tests {

    use super::*;
    use crate::json;

    #[test]
    fn a_default_replaces_a_zero_only_where_zero_means_unset() {
        let mut spec = json!({"dnsPolicy": "", "terminationGracePeriodSeconds": 0});
        let mut editor = Editor::new(&mut spec, Type::named("api.core.v1.PodSpec").unwrap());
        editor.default("dnsPolicy", "ClusterFirst");
        editor.default("terminationGracePeriodSeconds", 30);
        editor.with("securityContext", |context| context.set("runAsUser", 1));
        editor.remove("os.name");
        assert_eq!(spec, json!({"dnsPolicy": "ClusterFirst", "terminationGracePeriodSeconds": 0}));
    }
}
