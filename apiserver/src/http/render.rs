//! Encodes objects and lists in the negotiated format.
//!
//! JSON of the stored version is the stored bytes. Every other encoding of an object is made once and kept with it.

use bytes::Bytes;
use coracle_registry::{ApiError, Endpoint, Listing, Object, Reason, scale_type};
use coracle_schema::{Type, Value, json, protobuf, yaml};

use super::list_frame::Frame;
use super::media::{Encoding, Form, Format};
use super::query::Query;
use super::table::Tables;

const METADATA_KIND: &str = "PartialObjectMetadata";
/// A longer list is encoded off the thread that serves connections.
const INLINE_ITEMS: usize = 200;
/// About what an object gains on its way out: its type and its revision.
const ADDED_BYTES: usize = 128;

fn meta_type(kind: &str) -> Result<&'static Type, ApiError> {
    Type::kind("meta.k8s.io/v1", kind).ok_or_else(|| ApiError::internal(format_args!("no type for {kind:?}")))
}

fn list_meta() -> &'static Type {
    Type::named("apimachinery.pkg.apis.meta.v1.ListMeta").unwrap_or(&Type::Any)
}

fn list_metadata(listing: &Listing) -> Result<Value, ApiError> {
    let mut metadata = json!({
        "resourceVersion": listing.revision.map(|revision| revision.to_string()),
        "continue": listing.continue_token,
        "remainingItemCount": listing.remaining.filter(|_| listing.continue_token.is_some()),
    });
    coracle_schema::normalize(&mut metadata, list_meta()).map_err(ApiError::internal)?;
    Ok(metadata)
}

impl Format {
    /// Encodes a value that names its own kind. YAML is still JSON here: see [`Format::finish`].
    pub(super) fn document(self, value: &Value) -> Result<Vec<u8>, ApiError> {
        let [api_version, kind] = ["apiVersion", "kind"].map(|field| value[field].as_str().unwrap_or_default());
        Ok(self.typed(value, Type::kind(api_version, kind).map_or_else(|| meta_type(kind), Ok)?))
    }

    pub(super) fn status(self, error: &ApiError) -> Vec<u8> {
        self.typed(&error.to_status(), meta_type("Status").unwrap_or(&Type::Any))
    }

    fn typed(self, value: &Value, ty: &Type) -> Vec<u8> {
        if self.encoding != Encoding::Protobuf {
            return json::encode(value, ty);
        }
        let (api_version, kind) =
            (value["apiVersion"].as_str().unwrap_or("v1"), value["kind"].as_str().unwrap_or_default());
        protobuf::wrap(api_version, kind, &protobuf::encode(value, ty))
    }

    /// Gives a whole response its last touches.
    pub(super) fn finish(self, mut body: Vec<u8>) -> Vec<u8> {
        match self.encoding {
            Encoding::Json if self.pretty => body = json::indent(&body),
            Encoding::Json => body.push(b'\n'),
            // JSON is YAML too, so what cannot be converted can still be sent.
            Encoding::Yaml => body = json::read(&body).map_or(body, |value| yaml::encode(&value)),
            Encoding::Protobuf => {}
        }
        body
    }
}

#[derive(Clone)]
pub(super) struct Renderer {
    endpoint: Endpoint,
    format: Format,
    tables: Option<Tables>,
}

impl Renderer {
    pub(super) fn new(endpoint: Endpoint, format: Format, query: &Query, for_list: bool) -> Result<Self, ApiError> {
        let refuse =
            |why| Err(ApiError::new(Reason::NotAcceptable, format_args!("you requested {METADATA_KIND}{why}")));
        let tables = match format.form {
            Form::Metadata(_) if for_list => return refuse(", but the requested object is a list"),
            Form::MetadataList(_) if !for_list => return refuse("List, but the requested object is not a list"),
            Form::Table(api_version) => Some(Tables::new(api_version, query)?),
            _ => None,
        };
        Ok(Renderer { endpoint, format, tables })
    }

    pub(super) fn endpoint(&self) -> &Endpoint {
        &self.endpoint
    }

    pub(super) fn format(&self) -> Format {
        self.format
    }

    /// Leaves the column definitions out of later Tables, as a watch does after its first event.
    pub(super) fn omit_columns(&mut self) {
        self.tables.iter_mut().for_each(Tables::omit_columns);
    }

    pub(super) async fn object(&self, object: Object) -> Result<Vec<u8>, ApiError> {
        self.encode_converted(&self.endpoint.converted(object).await?)
    }

    /// Encodes an object that has been through [`Endpoint::converted`].
    pub(super) fn encode_converted(&self, object: &Object) -> Result<Vec<u8>, ApiError> {
        if let Some(tables) = &self.tables {
            let metadata = json!({"resourceVersion": object.revision().map(|revision| revision.to_string())});
            return tables.render(&self.endpoint, &metadata, std::slice::from_ref(object));
        }
        let (api_version, kind) = self.item_type();
        if self.format.encoding == Encoding::Protobuf {
            return Ok(protobuf::wrap(api_version, kind, &self.encoded(object)?));
        }
        let mut out = Vec::with_capacity(object.bytes() + ADDED_BYTES);
        self.write_json(object, true, &mut out)?;
        Ok(out)
    }

    /// An object of the endpoint's kind that has nothing but the given metadata, as a bookmark is.
    pub(super) fn placeholder(&self, metadata: Value) -> Result<Vec<u8>, ApiError> {
        let (api_version, kind) = self.item_type();
        let mut value = json!({"apiVersion": api_version, "kind": kind, "metadata": metadata});
        if let Some(tables) = &self.tables {
            return Ok(tables.placeholder(&value));
        }
        let ty = if self.metadata_version().is_some() { meta_type(kind)? } else { &self.endpoint.resource().ty };
        coracle_schema::normalize(&mut value, ty).map_err(ApiError::internal)?;
        Ok(self.format.typed(&value, ty))
    }

    pub(super) fn scale(&self, scale: &Value) -> Vec<u8> {
        match (&self.tables, self.format.form) {
            (Some(tables), _) => tables.scale(scale, self.endpoint.custom().is_some()),
            (_, Form::Metadata(api_version)) => {
                let partial = json!({"apiVersion": api_version, "kind": METADATA_KIND, "metadata": scale["metadata"]});
                self.format.typed(&partial, meta_type(METADATA_KIND).unwrap_or(&Type::Any))
            }
            _ => self.format.typed(scale, scale_type()),
        }
    }

    pub(super) async fn list(&self, mut listing: Listing) -> Result<Vec<u8>, ApiError> {
        self.endpoint.convert_all(&mut listing.items).await?;
        if listing.items.len() <= INLINE_ITEMS {
            return self.list_now(&listing);
        }
        let renderer = self.clone();
        tokio::task::spawn_blocking(move || renderer.list_now(&listing)).await.map_err(ApiError::internal)?
    }

    fn list_now(&self, listing: &Listing) -> Result<Vec<u8>, ApiError> {
        let mut metadata = list_metadata(listing)?;
        if let Some(tables) = &self.tables {
            return tables.render(&self.endpoint, &metadata, &listing.items);
        }
        let (api_version, kind) = self.item_type();
        if !self.can_stream() {
            let items: Result<Vec<Value>, _> = listing.items.iter().map(|item| self.endpoint.value(item)).collect();
            let ty = Type::kind(api_version, "PartialObjectMetadataList").unwrap_or(&Type::Any);
            let list = protobuf::encode(&json!({"metadata": metadata, "items": items?}), ty);
            return Ok(protobuf::wrap(api_version, "PartialObjectMetadataList", &list));
        }
        let items = self.items(&listing.items)?;
        if self.format.encoding == Encoding::Protobuf {
            let [head, tail] = protobuf::around_items(api_version, &format!("{kind}List"), &metadata, items.len());
            return Ok([head, items, tail].concat());
        }
        let custom = self.endpoint.resource().custom.as_ref().filter(|_| self.metadata_version().is_none());
        let list_kind = custom.map_or_else(|| format!("{kind}List"), |custom| custom.list_kind.clone());
        if custom.is_some() && listing.continue_token.is_none() {
            metadata["continue"] = "".into();
        }
        let opening = format!(r#"{{"kind":"{list_kind}","apiVersion":"{api_version}","metadata":"#);
        let items = items.get(1..).unwrap_or_default();
        Ok([opening.as_bytes(), &json::encode(&metadata, list_meta()), br#","items":["#, items, b"]}"].concat())
    }

    /// One kind of list has its items in field 1 and its metadata in field 2.
    pub(super) fn can_stream(&self) -> bool {
        self.format.encoding != Encoding::Protobuf || self.metadata_version() != Some("meta.k8s.io/v1beta1")
    }

    /// Presented objects as they stand in a list: records of protobuf, or JSON with a comma before each.
    pub(super) fn items(&self, objects: &[Object]) -> Result<Vec<u8>, ApiError> {
        if let Some(tables) = &self.tables {
            return tables.rows(&self.endpoint, objects);
        }
        let with_type = self.endpoint.resource().custom.is_some() || self.metadata_version().is_some();
        let mut out = Vec::with_capacity(objects.iter().map(|object| object.bytes() + ADDED_BYTES).sum());
        for object in objects {
            if self.format.encoding == Encoding::Protobuf {
                protobuf::push_item(&mut out, &self.encoded(object)?);
            } else {
                out.push(b',');
                self.write_json(object, with_type, &mut out)?;
            }
        }
        Ok(out)
    }

    /// The length of [`Self::items`], in the encoding that has to know it beforehand.
    pub(super) fn binary_length(&self, objects: &[Object]) -> Result<Option<usize>, ApiError> {
        let length =
            |object: &Object| object.encoded_len(self.slot()).map_or_else(|| Ok(self.encoded(object)?.len()), Ok);
        let lengths = objects.iter().map(|object| length(object).map(protobuf::item_length));
        (self.format.encoding == Encoding::Protobuf).then(|| lengths.sum()).transpose()
    }

    /// What goes around the items of a streamed list. `listing` has none of them.
    pub(super) fn frame(&self, listing: &Listing, binary_length: Option<usize>) -> Result<Frame, ApiError> {
        let Some(length) = binary_length else { return Frame::text(self.format, self.list_now(listing)?) };
        let (api_version, kind) = self.item_type();
        let around = protobuf::around_items(api_version, &format!("{kind}List"), &list_metadata(listing)?, length);
        Ok(Frame::binary(self.format, around, length))
    }

    fn metadata_version(&self) -> Option<&'static str> {
        match self.format.form {
            Form::Metadata(api_version) | Form::MetadataList(api_version) => Some(api_version),
            _ => None,
        }
    }

    fn item_type(&self) -> (&str, &str) {
        let resource = self.endpoint.resource();
        self.metadata_version().map_or((&resource.api_version, &resource.kind), |version| (version, METADATA_KIND))
    }

    fn write_json(&self, object: &Object, with_type: bool, out: &mut Vec<u8>) -> Result<(), ApiError> {
        let (api_version, kind) = self.item_type();
        let opening =
            if with_type { &[r#"{"kind":""#, kind, r#"","apiVersion":""#, api_version, r#"","#][..] } else { &["{"] };
        opening.iter().for_each(|part| out.extend_from_slice(part.as_bytes()));
        if self.metadata_version().is_none() && self.endpoint.resource().conversion.is_none() {
            return object.write_members(out);
        }
        out.extend_from_slice(&self.encoded(object)?[1..]);
        Ok(())
    }

    /// Tells apart the encodings that are kept with an object.
    fn slot(&self) -> u8 {
        let (binary, partial) = (self.format.encoding == Encoding::Protobuf, self.metadata_version().is_some());
        u8::from(binary) | u8::from(partial) << 1 | self.endpoint.version_index() << 2
    }

    /// The item without its `apiVersion` and `kind`, as JSON or as a bare protobuf message.
    fn encoded(&self, object: &Object) -> Result<Bytes, ApiError> {
        let resource = self.endpoint.resource();
        let (binary, partial) = (self.format.encoding == Encoding::Protobuf, self.metadata_version().is_some());
        let ty = || if partial { meta_type(METADATA_KIND) } else { Ok(&resource.ty) };
        object.encoded(self.slot(), || {
            let ty = ty()?;
            if binary && resource.conversion.is_none() && resource.custom.is_none() {
                let mut text = Vec::with_capacity(object.bytes() + ADDED_BYTES);
                text.push(b'{');
                object.write_stored_members(&mut text)?;
                let encoded = protobuf::from_json(&text, ty).map_err(ApiError::internal)?;
                debug_assert_eq!(encoded, protobuf::encode(&self.endpoint.value(object)?, ty));
                return Ok(encoded);
            }
            let mut value = self.endpoint.value(object)?;
            if let Some(members) = value.as_object_mut() {
                members.retain(
                    |name, _| if partial { name == "metadata" } else { name != "apiVersion" && name != "kind" },
                );
            }
            Ok(if binary { protobuf::encode(&value, ty) } else { json::encode(&value, ty) })
        })
    }
}
