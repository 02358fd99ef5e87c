//! Defaulting, which happens to a custom object whenever it is written or read.
//!
//! A long list of `{}` times a large default would fill the memory, so what defaults may add is bounded.

use coracle_schema::Value;

use super::schema::Schema;

/// More than fit in a stored object. In memory, a value takes far more than its text.
const MAX_VALUES: usize = 3 << 19;

#[derive(Debug, thiserror::Error)]
#[error("the defaults of the schema add more than {0} bytes or {MAX_VALUES} values to the object")]
pub struct TooManyDefaults(usize);

struct NoRoom;

/// A default, or the room that is left for defaults.
#[derive(Clone, Copy, Default)]
pub(crate) struct Size {
    bytes: usize,
    values: usize,
}

impl Size {
    pub(super) fn of(default: &Value) -> Size {
        fn count(value: &Value) -> usize {
            let members = value.as_object().into_iter().flat_map(|members| members.values());
            1 + members.chain(value.as_array().into_iter().flatten()).map(count).sum::<usize>()
        }
        Size { bytes: default.to_string().len(), values: count(default) }
    }
}

impl Schema {
    /// Returns about how many bytes were added. After an error the value has only some of its defaults.
    pub(super) fn set_defaults(&self, value: &mut Value, max_bytes: usize) -> Result<usize, TooManyDefaults> {
        let mut room = Size { bytes: max_bytes, values: MAX_VALUES };
        self.default_within(value, &mut room).map_err(|NoRoom| TooManyDefaults(max_bytes))?;
        Ok(max_bytes - room.bytes)
    }

    /// The default, if there is room for it and for the name that it goes under.
    fn draw_default(&self, name: &str, room: &mut Size) -> Option<Value> {
        room.bytes = room.bytes.checked_sub(name.len() + self.default_size.bytes)?;
        room.values = room.values.checked_sub(self.default_size.values)?;
        self.default.clone()
    }

    fn default_within(&self, value: &mut Value, room: &mut Size) -> Result<(), NoRoom> {
        if value.is_null() && !self.nullable && self.default.is_some() {
            *value = self.draw_default("", room).ok_or(NoRoom)?;
        }
        match (value, &self.items) {
            (Value::Array(items), Some(schema)) => items.revise(|_, item| schema.default_within(item, room)),
            (Value::Object(members), _) => {
                for (name, schema) in &self.properties {
                    if schema.default.is_some() && !members.contains_key(name) {
                        members.insert(name.clone(), schema.draw_default(name, room).ok_or(NoRoom)?);
                    }
                }
                members.revise(|name, member| {
                    self.member(name).map_or(Ok(()), |schema| schema.default_within(member, room)).map(|()| true)
                })
            }
            _ => Ok(()),
        }
    }
}
