//! Kubernetes' protobuf encoding.
//!
//! A whole object is `k8s\0` and an envelope that names the kind and holds the bare message.

mod decoder;
mod encoder;
mod transcoder;
mod unread;
pub(crate) mod wire;

pub use self::decoder::decode;
pub use self::encoder::encode;
pub use self::transcoder::from_json;
pub use self::unread::find_unread;
use self::wire::{Reader, Writer};
use crate::Value;
use crate::error::DecodeError;
use crate::layout::Record;
use crate::types::Type;

const MAGIC: &[u8] = b"k8s\0";

/// The record of a message that has this number.
#[inline]
fn numbered(records: &[Record], number: u32) -> Option<&Record> {
    // Most structs number their fields from 1 on, with no gaps.
    let likely = records.get((number as usize).wrapping_sub(1)).filter(|record| record.number == number);
    likely.or_else(|| records.get(records.binary_search_by_key(&number, |record| record.number).ok()?))
}

/// A bare message with the name of its type.
#[derive(Debug, Clone, Default, PartialEq, Eq)]
pub struct Envelope<'a> {
    pub api_version: String,
    pub kind: String,
    pub body: &'a [u8],
}

/// Opens a whole object.
pub fn open(wrapped: &[u8]) -> Result<Envelope<'_>, DecodeError> {
    let message = match wrapped.strip_prefix(MAGIC) {
        Some([]) => return Err(DecodeError::new("empty body")),
        Some(message) => message,
        None if wrapped.is_empty() => return Err(DecodeError::new("empty data")),
        None => {
            let text = "provided data does not appear to be a protobuf message, expected prefix [107 56 115 0]";
            return Err(DecodeError::new(text));
        }
    };
    let mut envelope = Envelope::default();
    for record in Reader::new(message) {
        match record? {
            (1, type_meta) => {
                for record in Reader::new(type_meta.bytes("TypeMeta")?) {
                    match record? {
                        (1, api_version) => envelope.api_version = api_version.text("APIVersion")?.into(),
                        (2, kind) => envelope.kind = kind.text("Kind")?.into(),
                        _ => {}
                    }
                }
            }
            (2, body) => envelope.body = body.bytes("Raw")?,
            _ => {}
        }
    }
    Ok(envelope)
}

/// Makes a whole object of a bare message.
pub fn wrap(api_version: &str, kind: &str, body: &[u8]) -> Vec<u8> {
    let mut out = Writer(Vec::with_capacity(body.len() + api_version.len() + kind.len() + 24));
    out.0.extend_from_slice(MAGIC);
    out.message(1, |type_meta| {
        type_meta.bytes(1, api_version.as_bytes());
        type_meta.bytes(2, kind.as_bytes());
    });
    out.bytes(2, body);
    // An empty content encoding and type mean plain protobuf.
    out.bytes(3, b"");
    out.bytes(4, b"");
    out.0
}

/// Which of a list's two fields comes first. Only `PartialObjectMetadataList` of `v1beta1` has the items there.
#[derive(Clone, Copy)]
pub enum ListOrder {
    MetadataFirst,
    ItemsFirst,
}

impl ListOrder {
    /// What stands before and after the items of a whole list, if those take `length` bytes.
    pub fn around_items(self, api_version: &str, kind: &str, list_meta: &Value, length: usize) -> [Vec<u8>; 2] {
        let ty = Type::named("apimachinery.pkg.apis.meta.v1.ListMeta").expect("the type table has it");
        let mut metadata = Writer::default();
        metadata.bytes(3 - self.items_number(), &encode(list_meta, ty));
        let mut head = Writer(wrap(api_version, kind, b""));
        // An empty body and the two empty fields after it take two bytes each.
        let tail = head.0.split_off(head.0.len() - 4);
        head.0.pop();
        head.varint((metadata.0.len() + length) as u64);
        match self {
            ListOrder::MetadataFirst => [[head.0, metadata.0].concat(), tail],
            ListOrder::ItemsFirst => [head.0, [metadata.0, tail].concat()],
        }
    }

    /// Adds the bare message of one item to the items of a list.
    pub fn push_item(self, items: &mut Vec<u8>, item: &[u8]) {
        let mut out = Writer(std::mem::take(items));
        out.bytes(self.items_number(), item);
        *items = out.0;
    }

    fn items_number(self) -> u32 {
        match self {
            ListOrder::MetadataFirst => 2,
            ListOrder::ItemsFirst => 1,
        }
    }
}

/// How many bytes [`ListOrder::push_item`] adds for a message of this length.
pub fn item_length(length: usize) -> usize {
    2 + length.max(1).ilog2() as usize / 7 + length
}

/// One event of a watch stream: its length in four bytes, then a bare `WatchEvent` around a whole object.
pub fn watch_frame(event_type: &str, wrapped_object: &[u8]) -> Vec<u8> {
    let mut out = Writer(Vec::with_capacity(wrapped_object.len() + 32));
    out.0.extend_from_slice(&[0; 4]);
    out.bytes(1, event_type.as_bytes());
    out.message(2, |object| object.bytes(1, wrapped_object));
    let length = (out.0.len() - 4) as u32;
    out.0[..4].copy_from_slice(&length.to_be_bytes());
    out.0
}
