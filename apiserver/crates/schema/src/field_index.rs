//! Finds a struct's fields without going through all of them.

use crate::types::Field;
use crate::value::same_name;

#[derive(Debug, Default)]
pub(crate) struct FieldIndex {
    /// A hash table, at most half full. Its length is a power of two, or 0 if it has not been built.
    slots: Box<[Slot]>,
}

#[derive(Debug, Clone, Copy)]
struct Slot {
    hash: u16,
    position: u16,
}

const EMPTY: Slot = Slot { hash: 0, position: u16::MAX };

/// Names that collide only cost a longer search, so their ends will do.
#[inline(always)]
fn hash(name: &str) -> u16 {
    let ends = match *name.as_bytes() {
        [a, b, .., c, d] => u32::from_le_bytes([a, b, c, d]),
        [first, ..] => first.into(),
        [] => 0,
    };
    ((ends ^ name.len() as u32).wrapping_mul(0x9e37_79b1) >> 16) as u16
}

impl FieldIndex {
    pub fn of(fields: &[Field]) -> Self {
        // Building the table is quadratic if all names collide, and a custom schema chooses its names.
        if fields.len() > 256 {
            return FieldIndex::default();
        }
        let mut slots = vec![EMPTY; (fields.len() * 3).next_power_of_two()];
        for (position, field) in (0..).zip(fields) {
            let hash = hash(&field.name);
            let mut at = usize::from(hash) % slots.len();
            while slots[at].position != EMPTY.position {
                at = (at + 1) % slots.len();
            }
            slots[at] = Slot { hash, position };
        }
        FieldIndex { slots: slots.into() }
    }

    /// A field and its position.
    #[inline(always)]
    pub fn find<'a>(&self, fields: &'a [Field], name: &str) -> Option<(usize, &'a Field)> {
        if self.slots.is_empty() {
            return search(fields, name);
        }
        let hash = hash(name);
        let mut at = usize::from(hash);
        loop {
            let slot = self.slots[at & (self.slots.len() - 1)];
            let field = fields.get(usize::from(slot.position))?;
            if slot.hash == hash && same_name(&field.name, name) {
                return Some((slot.position.into(), field));
            }
            at += 1;
        }
    }
}

#[cold]
fn search<'a>(fields: &'a [Field], name: &str) -> Option<(usize, &'a Field)> {
    fields.iter().enumerate().find(|(_, field)| field.name == name)
}

#[cfg(test)]
mod tests {
    use crate::Type;

    #[test]
    fn every_field_is_found_and_no_other() {
        for definition in Type::built_in().filter_map(Type::as_struct) {
            for field in &definition.fields {
                assert!(std::ptr::eq(definition.field(&field.name).unwrap(), field));
                assert!(definition.field(&field.name.as_str().replacen(|_| true, "?", 1)).is_none());
            }
            assert!(definition.field("").is_none());
        }
    }
}
