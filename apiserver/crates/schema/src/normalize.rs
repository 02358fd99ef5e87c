//! Gives an object the one form that Kubernetes stores and serves it in.

use std::cell::Cell;

use crate::error::{DecodeError, Fault};
use crate::positions::Positions;
use crate::types::{Field, Struct, Type};
use crate::value::{Fields, Normalized};
use crate::{Items, Members, Value, scalar};

/// How many objects and lists may enclose one another. It bounds every recursion over a value.
pub(crate) const MAX_DEPTH: usize = 512;
/// `{}` is two bytes of input and most of a kilobyte once it has fields, so there is a limit to those.
const MAX_FILLED: usize = 100_000;
/// How many unknown and duplicate fields are reported for one object.
pub(crate) const MAX_STRICT_ERRORS: usize = 100;

/// Does to a value what a round trip through its Go type does: unknown fields and omitted zero values go, the
/// other zero values appear, and quantities, times and bytes take their canonical text. Doing it twice changes nothing.
///
/// It visits only what has been changed since the last time. After an error the value is partly normalized.
pub fn normalize(value: &mut Value, ty: &Type) -> Result<(), DecodeError> {
    Ok(visit(value, ty, Limits { depth: 0, filled: &Cell::new(0) })?)
}

/// A constant of the program, normalized once for the type of that name, so that the objects that it becomes a part of
/// need not look into it. It panics if the constant does not fit.
#[track_caller]
pub fn normalized_part(mut value: Value, type_name: &str) -> Value {
    /// No such part stands deeper in an object.
    const DEPTH: usize = 32;
    let ty = Type::named(type_name).expect("the type table has it");
    let outcome = visit(&mut value, ty, Limits { depth: DEPTH, filled: &Cell::new(0) });
    outcome.map_err(DecodeError::from).expect("the constant fits its type");
    value
}

#[derive(Clone, Copy)]
struct Limits<'a> {
    depth: usize,
    /// How many empty structs have been given fields so far.
    filled: &'a Cell<usize>,
}

impl Limits<'_> {
    fn deeper(self) -> Self {
        Limits { depth: self.depth + 1, ..self }
    }

    fn count_filled(self) -> Result<(), Fault> {
        if self.filled.replace(self.filled.get() + 1) < MAX_FILLED {
            return Ok(());
        }
        Err(DecodeError::new(format!("more than {MAX_FILLED} empty objects in one document")).into())
    }
}

/// What a map or a document that is normalized for `ty` remembers. `None` for the types that have no number.
pub(crate) fn normalized_as(ty: &Type, depth: usize) -> Option<Normalized> {
    let ty = match ty {
        Type::Raw | Type::Fields | Type::Json | Type::Any => 1,
        Type::Map(map) => match map.element {
            Type::String => 2,
            Type::Bytes => 3,
            Type::Quantity => 4,
            _ => return None,
        },
        _ => return None,
    };
    Some(Normalized { ty, depth: depth.try_into().ok()? })
}

/// Whether a value is known to need no visit. One that does is copied first, if another state of the object shares it.
fn is_settled(value: &Value, ty: &Type, depth: usize) -> bool {
    match (ty, value) {
        (Type::String, Value::String(_)) => true,
        (Type::Struct(definition), Value::Object(members)) => members.as_fields().is_some_and(|fields| {
            let lacking = definition.layout.always - fields.present();
            fields.is_of(definition) && (fields.changed | lacking).is_empty() && fields.depth >= depth
        }),
        (_, Value::Object(members)) => normalized_as(ty, depth)
            .is_some_and(|wanted| members.normalized().ty == wanted.ty && members.normalized().depth >= wanted.depth),
        (Type::List(list), Value::Array(items)) => {
            depth < MAX_DEPTH && items.iter().all(|item| is_settled(item, &list.element, depth + 1))
        }
        _ => false,
    }
}

/// Spares the members of a struct that has just been decoded their visit, unless it would change them. `is_canonical`
/// says of which types the decoder gives the scalars their stored form.
pub(crate) fn settle_decoded(fields: &mut Fields, is_canonical: impl Fn(&Type) -> bool) {
    let is_final = |field: &Field, value: &Value| match value {
        Value::Null => false,
        Value::Array(_) | Value::Object(_) => {
            is_settled(value, &field.ty, fields.depth + 1) && !is_empty_collection(field, value)
        }
        _ => is_canonical(&field.ty) && !field.ty.is_union(),
    };
    let unsettled = fields.iter().filter(|(_, field, value)| !(is_final(field, value) && is_written(field, value)));
    fields.changed = unsettled.map(|(position, ..)| position).collect();
}

fn visit(value: &mut Value, ty: &Type, limits: Limits<'_>) -> Result<(), Fault> {
    if value.is_null() {
        *value = zero(ty);
    }
    if value.is_null() || is_settled(value, ty, limits.depth) {
        return Ok(());
    }
    match (ty, &mut *value) {
        (_, Value::Array(_) | Value::Object(_)) if limits.depth >= MAX_DEPTH => return Err(too_deep().into()),
        (Type::Struct(definition), Value::Object(members)) => match ty.as_built_in() {
            Some(definition) => return visit_fields(members.make_fields(definition, limits.depth), limits),
            None => visit_struct(members, definition, limits.deeper())?,
        },
        (Type::List(list), Value::Array(items)) => {
            items.iter_mut().try_for_each(|item| visit(item, &list.element, limits.deeper()))?
        }
        (Type::Map(map), Value::Object(members)) => members.values_mut().try_for_each(|member| {
            // A map's values are never absent in protobuf, the form in which Kubernetes stores them.
            match (&*member, &map.element) {
                (Value::Null, Type::Bytes) => *member = "".into(),
                (Value::Null, Type::List(_)) => *member = Items::new().into(),
                _ => {}
            }
            visit(member, &map.element, limits.deeper())
        })?,
        _ if ty.is_union() => return visit_union(value, ty, limits),
        _ if ty.is_open() => check_depth(value, limits.depth)?,
        _ => return scalar::normalize(value, ty),
    }
    if let (Value::Object(members), Some(known)) = (value, normalized_as(ty, limits.depth)) {
        members.set_normalized(known);
    }
    Ok(())
}

fn check_depth(value: &Value, depth: usize) -> Result<(), DecodeError> {
    match value {
        Value::Array(_) | Value::Object(_) if depth >= MAX_DEPTH => Err(too_deep()),
        Value::Array(items) => items.iter().try_for_each(|item| check_depth(item, depth + 1)),
        Value::Object(members) => members.values().try_for_each(|member| check_depth(member, depth + 1)),
        _ => Ok(()),
    }
}

pub(crate) fn too_deep() -> DecodeError {
    DecodeError::new(format!("exceeded max depth of {MAX_DEPTH} nested objects and lists"))
}

fn visit_fields(fields: &mut Fields, limits: Limits<'_>) -> Result<(), Fault> {
    let definition = fields.definition;
    let lacking = definition.layout.always - fields.present();
    if fields.present().is_empty() && !lacking.is_empty() {
        limits.count_filled()?;
    }
    if fields.depth < limits.depth {
        fields.changed = fields.present();
    }
    // Of several faults, Go reports the first by name.
    for position in definition.layout.by_name(fields.changed | lacking) {
        let (field, value) = (&definition.fields[position], fields.slot(position));
        let was_empty = visit_field(value, field, limits.deeper()).map_err(|it| it.within(definition, &field.name))?;
        if !is_written(field, value) {
            fields.remove(position);
        }
        if was_empty {
            fields.given_empty.add(position);
        }
    }
    (fields.changed, fields.depth) = (Positions::NONE, limits.depth);
    Ok(())
}

/// For a struct that is not built in.
fn visit_struct(members: &mut Members, definition: &Struct, limits: Limits<'_>) -> Result<(), Fault> {
    let was_empty = members.is_empty();
    for field in definition.fields.iter().filter(|field| appears_when_unset(field)) {
        members.insert_missing(&field.name, Value::Null);
    }
    if was_empty && !members.is_empty() {
        limits.count_filled()?;
    }
    let (mut outcome, mut given_empty) = (Ok(()), Vec::new());
    members.retain(|name, value| {
        let Some(field) = definition.field(name) else {
            if let Some(Err(fault)) = definition.rest.as_ref().map(|rest| visit(value, rest, limits)) {
                outcome = Err(fault);
            }
            return definition.rest.is_some();
        };
        match outcome.is_ok().then(|| visit_field(value, field, limits)) {
            Some(Err(fault)) => outcome = Err(fault.within(definition, name)),
            Some(Ok(true)) => given_empty.push(&field.name),
            Some(Ok(false)) | None => {}
        }
        is_written(field, value)
    });
    given_empty.into_iter().for_each(|name| members.set_given_empty(name, true));
    outcome
}

/// Says whether the value was an empty list or map. That becomes null, since storage does not tell the two apart.
fn visit_field(value: &mut Value, field: &Field, limits: Limits<'_>) -> Result<bool, Fault> {
    if !(field.pointer && value.is_null()) {
        visit(value, &field.ty, limits)?;
    }
    let was_empty = is_empty_collection(field, value);
    if was_empty {
        *value = Value::Null;
    }
    Ok(was_empty)
}

fn is_empty_collection(field: &Field, value: &Value) -> bool {
    matches!(field.ty, Type::List(_) | Type::Map(_)) && !value.is_null() && is_zero(value)
}

#[inline]
pub(crate) fn is_written(field: &Field, value: &Value) -> bool {
    !(if field.pointer { value.is_null() } else { is_zero(value) }) || appears_when_unset(field)
}

/// Go's `omitempty` has no effect on a struct, and times, quantities and the like are structs there.
pub(crate) fn appears_when_unset(field: &Field) -> bool {
    use Type::*;
    let can_be_empty =
        field.pointer || matches!(field.ty, String | Bool | Int32 | Int64 | Double | Bytes | Any | List(_) | Map(_));
    !(field.omit_zero || (field.omit_empty && can_be_empty))
}

fn visit_union(value: &mut Value, union: &Type, limits: Limits<'_>) -> Result<(), Fault> {
    let selected = union.selected_by(value);
    match selected {
        Type::SchemaOrBool => return Err(DecodeError::new("boolean or JSON schema expected").into()),
        Type::SchemaOrArray | Type::SchemaOrStrings => *value = Value::Null,
        Type::List(_) if is_zero(value) => *value = Value::Null,
        _ => visit(value, selected, limits)?,
    }
    Ok(())
}

/// What null stands for. A struct's fields are filled in when it is visited.
pub(crate) fn zero(ty: &Type) -> Value {
    match ty {
        Type::String => "".into(),
        Type::Bool => false.into(),
        Type::Int32 | Type::Int64 | Type::Double | Type::IntOrString => 0.into(),
        Type::Quantity => "0".into(),
        Type::Duration => "0s".into(),
        Type::Struct(_) => Value::Object(Members::new()),
        _ => Value::Null,
    }
}

#[inline]
fn is_zero(value: &Value) -> bool {
    match value {
        Value::Null => true,
        Value::Bool(flag) => !flag,
        Value::Number(number) => number.as_i64() == Some(0),
        Value::String(text) => text.is_empty(),
        Value::Array(items) => items.is_empty(),
        Value::Object(members) => members.is_empty(),
    }
}

/// The paths, such as `spec.containers[0].colour`, of the first 100 fields that the type lacks.
pub fn unknown_fields(value: &Value, ty: &Type) -> Vec<String> {
    let mut found = Vec::new();
    find_unknown(value, ty, &mut String::new(), &mut found);
    found
}

fn find_unknown(value: &Value, ty: &Type, path: &mut String, found: &mut Vec<String>) {
    if is_settled(value, ty, 0) {
        return;
    }
    let length = path.len();
    // A built-in struct that holds its members by position has no unknown ones, and only its changed ones can hold any.
    if let Some(fields) = value.as_fields().filter(|fields| ty.as_struct().is_some_and(|it| fields.is_of(it))) {
        for position in fields.definition.layout.by_name(fields.changed) {
            let field = &fields.definition.fields[position];
            path.extend([if length == 0 { "" } else { "." }, &field.name]);
            find_unknown(fields.get(position).unwrap_or_default(), &field.ty, path, found);
            path.truncate(length);
        }
        return;
    }
    match (ty, value) {
        (Type::Struct(_) | Type::Map(_), Value::Object(members)) => {
            for (name, member) in members {
                path.extend([if length == 0 { "" } else { "." }, name]);
                match ty.field(name).map(|field| &field.ty).or(ty.element()) {
                    Some(ty) => find_unknown(member, ty, path, found),
                    None if found.len() < MAX_STRICT_ERRORS => found.push(path.clone()),
                    None => {}
                }
                path.truncate(length);
            }
        }
        (Type::List(list), Value::Array(items)) => {
            for (index, item) in items.iter().enumerate().filter(|(_, item)| item.is_object() || item.is_array()) {
                path.push_str(&format!("[{index}]"));
                find_unknown(item, &list.element, path, found);
                path.truncate(length);
            }
        }
        _ => {}
    }
}

/// Puts `[]` back where the client gave one and a null is written for it. Field ownership comes before storage, and
/// tells the two apart: writing `rules: []` claims the field.
pub fn show_empty_lists(value: &mut Value, ty: &Type) {
    match (ty, value) {
        (_, value) if !has_given_empty(value) => {}
        (Type::List(list), Value::Array(items)) => {
            items.iter_mut().for_each(|item| show_empty_lists(item, &list.element))
        }
        (Type::Struct(definition), Value::Object(members)) => {
            let noted: Vec<&Field> = members.given_empty().filter_map(|name| definition.field(name)).collect();
            for (name, member) in members.iter_mut() {
                let Some(field) = definition.field(name) else { continue };
                if member.is_null() && matches!(field.ty, Type::List(_)) && noted.iter().any(|it| it.name == *name) {
                    *member = Items::new().into();
                }
                show_empty_lists(member, &field.ty);
            }
        }
        _ => {}
    }
}

/// Whether the client gave any list or map in it as `[]` or `{}`.
pub(crate) fn has_given_empty(value: &Value) -> bool {
    match value {
        Value::Array(items) => items.iter().any(has_given_empty),
        Value::Object(members) if members.text().is_none() => match members.as_fields() {
            Some(fields) => {
                { fields.given_empty }.any(|position| fields.get(position).is_none_or(Value::is_null))
                    || fields.values().iter().any(has_given_empty)
            }
            None => {
                members.given_empty().any(|name| members.get(name).is_none_or(Value::is_null))
                    || members.values().any(has_given_empty)
            }
        },
        _ => false,
    }
}
