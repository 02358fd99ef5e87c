//! In a mutation, the type of an object spells the way to it: `Object{spec: Object.spec{...}}`.
//!
//! Lists and maps add nothing to the name. The outermost object, or the value of a JSONPatch, may have any.

use super::Error;
use super::functions::convert;
use super::value::Value;

pub(super) fn check(result: &Value<'_>) -> Result<(), Error> {
    match result {
        Value::Object(object) if &*object.0 == "JSONPatch" => match &object.1 {
            Value::Map(fields) => match fields.get(&Value::text("value")) {
                Some(Ok(value @ Value::Object(_))) => check(&value),
                _ => Ok(()),
            },
            _ => Ok(()),
        },
        Value::Object(object) => expect(result, &object.0),
        Value::List(list) if result.nesting() > 1 => list.iter().try_for_each(|item| check(&item?)),
        _ => Ok(()),
    }
}

fn expect(value: &Value<'_>, wanted: &str) -> Result<(), Error> {
    match value {
        // What comes from the input has no names.
        _ if value.nesting() == 0 => Ok(()),
        Value::Object(object) if &*object.0 != wanted => Err(Error::TypeName(format!(
            "unexpected type name {:?}, expected {wanted:?}, which matches field name path from root Object type",
            object.0
        ))),
        Value::Object(object) => match &object.1 {
            Value::Map(fields) => (fields.iter())
                .try_for_each(|(name, field)| expect(&field?, &format!("{wanted}.{}", convert::to_text(&name)?))),
            _ => Ok(()),
        },
        Value::List(list) => list.iter().try_for_each(|item| expect(&item?, wanted)),
        Value::Map(map) => map.iter().try_for_each(|(_, member)| expect(&member?, wanted)),
        _ => Ok(()),
    }
}
