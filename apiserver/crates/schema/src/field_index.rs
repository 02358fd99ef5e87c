//! Finds a struct's fields without going through all of them.

use crate::normalize::appears_when_unset;
use crate::types::Field;
use crate::value::same_name;

const EMPTY: u32 = u32::MAX;

#[derive(Debug, Default)]
pub(crate) struct FieldIndex {
    /// A hash table of positions, at most half full. Its length is a power of two, or 0 if it has not been built.
    slots: Box<[u32]>,
    /// The positions of the fields that are written even when unset.
    pub always: Box<[usize]>,
}

/// Names that collide only cost a longer search, so three of their bytes will do.
fn hash(name: &str) -> usize {
    let byte = |at: usize| usize::from(name.as_bytes().get(at).copied().unwrap_or_default());
    let sample = name.len() << 24 | byte(0) << 16 | byte(name.len() / 2) << 8 | byte(name.len().wrapping_sub(1));
    (sample as u32).wrapping_mul(0x9e37_79b1) as usize >> 16
}

impl FieldIndex {
    pub fn of(fields: &[Field]) -> Self {
        let always = (0..fields.len()).filter(|position| appears_when_unset(&fields[*position])).collect();
        // Building the table is quadratic if all names collide, and a custom schema chooses its names.
        if fields.len() > 256 {
            return FieldIndex { slots: Box::default(), always };
        }
        let mut slots = vec![EMPTY; (fields.len() * 2).next_power_of_two()];
        for (position, field) in (0..).zip(fields) {
            let mut at = hash(&field.name) % slots.len();
            while slots[at] != EMPTY {
                at = (at + 1) % slots.len();
            }
            slots[at] = position;
        }
        FieldIndex { slots: slots.into(), always }
    }

    pub fn position(&self, fields: &[Field], name: &str) -> Option<usize> {
        let Some(mask) = self.slots.len().checked_sub(1) else {
            return fields.iter().position(|field| field.name == name);
        };
        let mut at = hash(name);
        loop {
            let position = self.slots[at & mask] as usize;
            if same_name(&fields.get(position)?.name, name) {
                return Some(position);
            }
            at += 1;
        }
    }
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
