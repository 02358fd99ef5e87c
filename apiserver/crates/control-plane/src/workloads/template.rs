//! Names and compares pod templates.

use coracle_schema::{Cursor, Type, Value, json};

/// No vowels, so that a hash spells no word.
const LETTERS: &[u8] = b"bcdfghjklmnpqrstvwxz";
const ALPHABET: &[u8] = b"bcdfghjklmnpqrstvwxz2456789";
const HASH_LENGTH: usize = 10;

pub(super) fn ty() -> &'static Type {
    Type::named("api.core.v1.PodTemplateSpec").expect("the table of types has the pod template")
}

pub(super) fn same(one: &Value, other: &Value) -> bool {
    Cursor::unnamed(one, ty()).same(&Cursor::unnamed(other, ty()))
}

/// It only makes names. Revisions are matched by their templates, so it need not be the stock controllers' hash.
pub(super) fn hash(template: &Value, collisions: i64) -> String {
    let digest = openssl::sha::sha256(&[&json::encode(template, ty())[..], &collisions.to_le_bytes()].concat());
    // The stock StatefulSet controller compares hashes instead of templates where both are numbers.
    let alphabets = std::iter::once(LETTERS).chain(std::iter::repeat(ALPHABET)).take(HASH_LENGTH);
    alphabets.zip(digest).map(|(alphabet, byte)| char::from(alphabet[usize::from(byte) % alphabet.len()])).collect()
}

/// `prefix-hash`, within the length of a name.
pub(super) fn name(prefix: &str, hash: &str) -> String {
    format!("{}-{hash}", prefix[..prefix.floor_char_boundary(252 - HASH_LENGTH)].trim_end_matches('.'))
}
