//! The descriptions of types and fields, which the build script packs into the program.

use std::collections::HashMap;
use std::io::Read;

use flate2::read::DeflateDecoder;

const PACKED: &[u8] = include_bytes!(concat!(env!("OUT_DIR"), "/descriptions.deflate"));

pub(super) fn unpack() -> String {
    let mut text = String::new();
    DeflateDecoder::new(PACKED).read_to_string(&mut text).expect("the build script deflates UTF-8");
    text
}

pub(super) struct Descriptions<'a>(HashMap<&'a str, &'a str>);

impl<'a> Descriptions<'a> {
    pub(super) fn index(unpacked: &'a str) -> Self {
        let mut parts = unpacked.split('\0');
        Descriptions(std::iter::from_fn(|| parts.next().zip(parts.next())).collect())
    }

    /// An empty field stands for the type itself.
    pub(super) fn get(&self, type_name: &str, field: &str) -> Option<String> {
        let key = if field.is_empty() { type_name.to_owned() } else { format!("{type_name}/{field}") };
        if let Some(description) = self.0.get(key.as_str()) {
            return Some((*description).to_owned());
        }
        // The source has only generic types for events and lists, and those carry no descriptions.
        match key.strip_prefix("apimachinery.pkg.apis.meta.v1.WatchEvent") {
            Some("") => return Some("One change to a watched resource.".to_owned()),
            Some("/object") => return Some("The object's latest state, or the Status of an error.".to_owned()),
            _ => {}
        }
        let item_type = type_name.strip_suffix("List").filter(|item_type| self.0.contains_key(item_type))?;
        let kind = item_type.rsplit('.').next()?;
        match field {
            "" => Some(format!("A list of {kind} objects.")),
            "items" => Some(format!("The {kind} objects in this list.")),
            "metadata" => Some("The list's resource version, and where its next page starts.".to_owned()),
            _ => self.get(item_type, field),
        }
    }
}

/// The description of a field of a type such as `api.core.v1.PodSpec`, or of the type if `field` is empty.
/// Each call unpacks all descriptions, which takes milliseconds.
pub fn description(type_name: &str, field: &str) -> Option<String> {
    Descriptions::index(&unpack()).get(type_name, field)
}
