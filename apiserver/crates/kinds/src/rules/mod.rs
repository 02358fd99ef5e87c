//! Rules that many kinds share.

pub mod cel;
pub(crate) mod conditions;
pub(crate) mod declared;
pub mod domain_path;
pub(crate) mod file_paths;
pub(crate) mod generation;
pub(crate) mod json_path;
pub mod labels;
pub(crate) mod load_balancer;
pub mod metadata;
pub mod names;
pub mod network;
pub(crate) mod node_selector;
pub(crate) mod pod_count;
pub(crate) mod resources;
pub(crate) mod signer_name;
pub(crate) mod storage;
pub mod tolerations;
pub(crate) mod url;
pub(crate) mod volume_sources;
pub(crate) mod wildcard;

use coracle_schema::Cursor;

/// The fields that a struct has set, and those that the client gave as `[]` or `{}`.
pub(crate) fn given_fields<'a>(object: &Cursor<'a>) -> impl Iterator<Item = &'a str> + use<'a> {
    let (object, members) = (object.clone(), object.value().as_object());
    let empty = members.into_iter().flat_map(|members| members.given_empty());
    object.keys().chain(empty).filter(move |field| object.is_given(field))
}
