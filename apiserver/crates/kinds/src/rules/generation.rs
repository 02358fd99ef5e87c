//! `metadata.generation`, which lets a controller say which spec its status is about.

use coracle_schema::{Cursor, Editor, normalize};

pub(crate) fn start(object: &mut Editor<'_>) {
    object.set("metadata.generation", 1);
}

/// Raises the generation if any of `fields` differs from the old object's.
pub(crate) fn raise_on_change(object: &mut Editor<'_>, old: &Cursor<'_>, fields: &[&str]) {
    // Earlier edits may have left zero values that the stored object does not spell out.
    // If the object does not fit its type, the caller's own normalization reports that.
    let _ = normalize(object.value_mut(), old.ty());
    if fields.iter().any(|field| !object.get(field).same(&old.get(field))) {
        object.set("metadata.generation", old.get("metadata.generation").int().saturating_add(1));
    }
}
