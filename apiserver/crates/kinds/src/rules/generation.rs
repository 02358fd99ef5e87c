//! `metadata.generation`, which lets a controller say which spec its status is about.

use coracle_schema::{Cursor, Editor, normalize};

pub(crate) fn start(object: &mut Editor<'_>) {
    object.set("metadata.generation", 1);
}

/// Raises the generation if any of `fields` differs from the old object's.
pub(crate) fn raise_on_change(object: &mut Editor<'_>, old: &Cursor<'_>, fields: &[&str]) {
    raise_unless(object, old, |new| fields.iter().all(|field| new.get(field).same(&old.get(field))));
}

/// For the kinds in which writing `[]` or `{}` in place of nothing is a change too.
pub(crate) fn raise_unless_identical(object: &mut Editor<'_>, old: &Cursor<'_>, field: &str) {
    raise_unless(object, old, |new| new.has_identical(field, old));
}

fn raise_unless(object: &mut Editor<'_>, old: &Cursor<'_>, is_unchanged: impl FnOnce(&Cursor<'_>) -> bool) {
    // Earlier edits may have left zero values that the stored object does not spell out.
    // If the object does not fit its type, the caller's own normalization reports that.
    let _ = normalize(object.value_mut(), old.ty());
    if !is_unchanged(&object.view()) {
        object.set("metadata.generation", old.get("metadata.generation").int().saturating_add(1));
    }
}
