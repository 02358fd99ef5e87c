//! The signal that stops a container.

use coracle_schema::Cursor;

use crate::FieldErrors;

pub(super) fn validate(container: &Cursor<'_>, spec: &Cursor<'_>, errors: &mut FieldErrors) {
    let lifecycle = container.get("lifecycle");
    let Some(signal) = lifecycle.get("stopSignal").present() else { return };
    match spec.get("os.name").str() {
        _ if !spec.get("os").exists() => {
            errors.forbidden(signal, "may not be set for containers with empty `spec.os.name`");
        }
        "windows" => errors.one_of(&signal, &["SIGKILL", "SIGTERM"]),
        // Linux has every signal that the type lists.
        "linux" => {
            let listed = lifecycle.ty().field("stopSignal").into_iter().flat_map(|field| &field.allowed);
            errors.one_of(&signal, &listed.map(String::as_str).collect::<Vec<_>>());
        }
        _ => {}
    }
}
