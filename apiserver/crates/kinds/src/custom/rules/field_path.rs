//! Paths such as `.spec.ports['a.b']`, which point from a schema to one of its fields.

use coracle_schema::Path;

use crate::custom::schema::Schema;

/// The field's path below `schema`, if the schema has such a field. Nothing points into a list.
pub(crate) fn resolve(mut schema: &Schema, mut rest: &str) -> Option<Path> {
    let mut path = Path::default();
    while !rest.is_empty() {
        let name;
        (name, rest) = match rest.strip_prefix('.') {
            Some(after) => {
                let (name, after) = after.split_at(after.find(['.', '[', ']']).unwrap_or(after.len()));
                (Some(name.to_owned()).filter(|name| !name.is_empty())?, after)
            }
            None => quoted(rest.strip_prefix("['")?)?,
        };
        (schema, path) = match schema.properties.is_empty() {
            true => (schema.additional.as_deref()?, path.key(&name)),
            false => (&**schema.properties.get(name.as_str())?, path.child(&name)),
        };
    }
    Some(path)
}

/// The name up to `']`, and what follows.
fn quoted(text: &str) -> Option<(String, &str)> {
    let (mut name, mut chars) = (String::new(), text.chars());
    loop {
        name.push(match chars.next()? {
            '\'' => return Some((name, chars.as_str().strip_prefix(']')?)),
            '\\' => {
                let letter = chars.next()?;
                "abfnrtv'\\".chars().zip("\u{7}\u{8}\u{c}\n\r\t\u{b}'\\".chars()).find(|escape| escape.0 == letter)?.1
            }
            plain => plain,
        });
    }
}
