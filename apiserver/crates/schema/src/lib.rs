//! Kubernetes types as data, and the one engine that decodes, encodes, patches and describes them.
//!
//! Objects are [`serde_json::Value`]s beside a [`Type`]. Nothing here does I/O.

mod cursor;
mod editor;
mod table;
mod types;

pub use cursor::{Cursor, Path};
pub use editor::Editor;
pub use types::{Field, List, ListType, Map, MapType, Struct, StructRef, Type};
