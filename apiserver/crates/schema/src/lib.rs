//! Kubernetes types as data, and the one engine that decodes, encodes, patches and describes them.
//!
//! Objects are [`Value`]s beside a [`Type`]. Nothing here does I/O.

mod cursor;
pub mod duration;
mod editor;
mod equality;
mod error;
mod field_index;
pub mod json;
mod layout;
pub mod managed;
mod normalize;
pub mod openapi;
pub mod patch;
mod path;
mod positions;
pub mod protobuf;
mod quantity;
mod scalar;
mod table;
pub mod time;
mod types;
mod union;
mod value;
pub mod yaml;

pub use cursor::Cursor;
pub use editor::Editor;
pub use error::DecodeError;
pub use normalize::{normalize, normalized_part, show_empty_lists, unknown_fields};
pub use path::Path;
pub use quantity::Quantity;
pub use types::{Field, List, ListType, Map, MapType, Struct, StructRef, Type};
pub use value::{Items, Key, Members, Number, Text, Value};
// For `json!`.
#[doc(hidden)]
pub use serde_json;
