//! Reads `generated/types.tsv`, the facts about every type of Kubernetes.
//!
//! A line without a leading tab opens a struct, and structs are sorted by name. Each line under it is a field:
//! its JSON name, its protobuf numbers (`-` for none), its shape, then markers.
//!
//! ```text
//! api.core.v1.Pod       kind=v1
//!     spec        2     api.core.v1.PodSpec    omitempty
//! api.core.v1.Probe
//!     exec        1.1   *api.core.v1.ExecAction    omitempty
//! ```
//!
//! In a shape, `*` is a pointer, `[]` a list and `{}` a map. A struct is parsed when it is first used, so that
//! types that nobody asks for cost no time and no memory. The table is part of the program: a fault in it
//! panics, and a test reads all of it.

use std::collections::BTreeMap;
use std::sync::{LazyLock, OnceLock};

use crate::field_index::FieldIndex;
use crate::layout::Layout;
use crate::types::{Field, List, ListType, Map, MapType, Source, Struct, StructRef, Type};

const TEXT: &str = include_str!("../generated/types.tsv");

/// Room for the structs of the table, with some to spare.
const MAX_STRUCTS: usize = 1536;

/// Beside [`SLOTS`] and not in it, since every step into an object looks here.
static DEFINITIONS: [OnceLock<Box<Struct>>; MAX_STRUCTS] = [const { OnceLock::new() }; MAX_STRUCTS];

struct Slot {
    name: &'static str,
    api_version: Option<&'static str>,
    /// The rest of the table, from the struct's own line on.
    text: &'static str,
    ty: Type,
}

static SLOTS: LazyLock<Vec<Slot>> = LazyLock::new(|| {
    let mut slots = Vec::new();
    let mut text = TEXT;
    while let Some((line, rest)) = text.split_once('\n') {
        if !line.starts_with(['\t', '#']) {
            slots.push(Slot {
                name: line.split('\t').next().unwrap_or_default(),
                api_version: marker(line, "kind"),
                text,
                ty: Type::Struct(StructRef(Source::Table(slots.len()))),
            });
        }
        text = rest;
    }
    slots
});

pub(crate) fn all() -> impl Iterator<Item = &'static Type> {
    SLOTS.iter().map(|slot| &slot.ty)
}

pub(crate) fn named(name: &str) -> Option<&'static Type> {
    let index = SLOTS.binary_search_by_key(&name, |slot| slot.name).ok()?;
    Some(&SLOTS[index].ty)
}

pub(crate) fn kind(api_version: &str, kind: &str) -> Option<&'static Type> {
    static KINDS: LazyLock<BTreeMap<(&str, &str), &Type>> = LazyLock::new(|| {
        // From the back, so that of two namesakes the first counts.
        let kinds = SLOTS.iter().rev();
        kinds.filter_map(|slot| Some(((slot.name.rsplit('.').next()?, slot.api_version?), &slot.ty))).collect()
    });
    KINDS.get(&(kind, api_version)).copied()
}

/// The group versions that have kinds of their own, the core group first.
pub(crate) fn api_versions() -> Vec<&'static str> {
    let shared =
        |api_version: &&str| api_version.starts_with("meta.k8s.io/") || api_version.starts_with("apidiscovery.");
    let mut found: Vec<&str> = SLOTS.iter().filter_map(|slot| slot.api_version).filter(|one| !shared(one)).collect();
    found.sort_by_key(|api_version| api_version.split_once('/'));
    found.dedup();
    found
}

#[inline]
pub(crate) fn definition(index: usize) -> &'static Struct {
    DEFINITIONS[index].get_or_init(|| parse_struct(&SLOTS[index]))
}

fn parse_struct(slot: &Slot) -> Box<Struct> {
    let mut lines = slot.text.lines();
    let heading = lines.next().unwrap_or_default();
    let mut fields: Vec<Field> = lines.map_while(|line| line.strip_prefix('\t')).map(field).collect();
    fields.shrink_to_fit();
    Box::new(Struct {
        rest: None,
        published: None,
        name: slot.name.to_owned(),
        api_version: slot.api_version.map(str::to_owned),
        map_type: map_type(heading),
        unions: json_marker(heading, "unions"),
        index: FieldIndex::of(&fields),
        layout: Layout::of(&fields),
        fields,
    })
}

fn field(line: &str) -> Field {
    let columns: Vec<&str> = line.split('\t').collect();
    let [name, numbers, shape, flags @ ..] = columns.as_slice() else { panic!("short line in the type table: {line}") };
    let mut ty = parse_shape(shape);
    let mut list_type = marker(line, "list").map(|word| match word {
        "set" => ListType::Set,
        "map" => ListType::Map,
        _ => ListType::Atomic,
    });
    if let Type::List(list) = &mut ty {
        list.list_type = list_type.take();
        list.keys = marker(line, "keys").into_iter().flat_map(|keys| keys.split(',')).map(str::to_owned).collect();
    }
    Field {
        name: (*name).into(),
        ty,
        numbers: numbers.split('.').filter_map(|number| number.parse().ok()).collect(),
        pointer: shape.starts_with('*'),
        omit_empty: flags.contains(&"omitempty"),
        omit_zero: flags.contains(&"omitzero"),
        wrapped: flags.contains(&"wrapped"),
        required: flags.contains(&"required"),
        patch_strategy: marker(line, "patch").map(str::to_owned),
        merge_key: marker(line, "mergekey").map(str::to_owned),
        map_type: map_type(line),
        stray_list_type: list_type,
        default: json_marker(line, "default"),
        allowed: json_marker(line, "enum").unwrap_or_default(),
        go_name: marker(line, "go").map(str::to_owned),
    }
}

fn parse_shape(shape: &str) -> Type {
    let shape = shape.trim_start_matches('*');
    if let Some(element) = shape.strip_prefix("[]") {
        return Type::List(Box::new(List { element: parse_shape(element), list_type: None, keys: Vec::new() }));
    }
    if let Some(element) = shape.strip_prefix("{}") {
        return Type::Map(Box::new(Map { element: parse_shape(element) }));
    }
    match shape {
        "string" => Type::String,
        "bool" => Type::Bool,
        "int32" => Type::Int32,
        "int64" => Type::Int64,
        "double" => Type::Double,
        "bytes" => Type::Bytes,
        "time" => Type::Time,
        "microtime" => Type::MicroTime,
        "duration" => Type::Duration,
        "quantity" => Type::Quantity,
        "intorstring" => Type::IntOrString,
        "raw" => Type::Raw,
        "fields" => Type::Fields,
        "json" => Type::Json,
        "any" => Type::Any,
        "schemaorarray" => Type::SchemaOrArray,
        "schemaorbool" => Type::SchemaOrBool,
        "schemaorstrings" => Type::SchemaOrStrings,
        name => named(name).unwrap_or_else(|| panic!("the type table lacks {name}")).clone(),
    }
}

fn marker<'a>(line: &'a str, key: &str) -> Option<&'a str> {
    line.split('\t').find_map(|word| word.strip_prefix(key)?.strip_prefix('='))
}

fn json_marker<T: serde::de::DeserializeOwned>(line: &str, key: &str) -> Option<T> {
    let text = marker(line, key)?;
    Some(serde_json::from_str(text).unwrap_or_else(|error| panic!("bad {key} in the type table: {error}: {line}")))
}

fn map_type(line: &str) -> Option<MapType> {
    marker(line, "map").map(|word| if word == "atomic" { MapType::Atomic } else { MapType::Granular })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_struct_loads_and_is_found_by_name() {
        for ty in all() {
            let definition = ty.as_struct().unwrap();
            assert!(std::ptr::eq(named(&definition.name).unwrap(), ty), "{}", definition.name);
            // A cursor takes a path for one name first, and the encoder writes names unescaped.
            let is_plain = |byte: u8| byte.is_ascii_alphanumeric() || b"$-_".contains(&byte);
            assert!(definition.fields.iter().all(|field| field.name.bytes().all(is_plain)), "{}", definition.name);
        }
    }

    #[test]
    fn markers_reach_their_fields() {
        let spec = &kind("v1", "Pod").unwrap().field("spec").unwrap().ty;
        assert!(spec.field("hostUsers").unwrap().pointer);
        assert!(!spec.field("hostNetwork").unwrap().pointer);
        let container = spec.field("containers").unwrap().ty.element().unwrap();
        let Type::List(ports) = &container.field("ports").unwrap().ty else { panic!("ports is a list") };
        assert_eq!(ports.list_type, Some(ListType::Map));
        assert_eq!(ports.keys, ["containerPort", "protocol"]);
        assert_eq!(container.field("livenessProbe").unwrap().ty.field("httpGet").unwrap().numbers, [1, 2]);
    }
}
