//! A controller's name: a domain and a path, such as `example.com/controller`.

use coracle_schema::Cursor;

use super::names;
use crate::FieldErrors;

pub fn validate(field: &Cursor<'_>, errors: &mut FieldErrors) {
    if !errors.require(field) {
        return;
    }
    let Some((domain, path)) = field.str().split_once('/').filter(|(a, b)| !a.is_empty() && !b.is_empty()) else {
        return errors.invalid(field, r#"must be a domain-prefixed path (such as "acme.io/foo")"#);
    };
    errors.check_text(field, domain, names::dns_subdomain);
    if !path.chars().all(|c| c.is_ascii_alphanumeric() || "/-._~%!$&'()*+,;=:".contains(c)) {
        let pattern = r"[A-Za-z0-9/\-._~%!$&'()*+,;=:]+";
        errors.invalid_value(field, path, names::pattern_message("Invalid path", &[], pattern));
    }
}
