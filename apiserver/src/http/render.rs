//! Encodes objects and lists in the negotiated format.

use coracle_registry::long_work::{self, LARGE_BYTES};
use coracle_registry::{ApiError, Derivation, Endpoint, Listing, Object, Reason, scale_type};
use coracle_schema::protobuf::ListOrder;
use coracle_schema::{Type, Value, json, protobuf, yaml};
use coracle_storage::Slot;

use super::encodings::{self, ADDED_BYTES, METADATA_KIND, meta_type};
use super::limits::Threads;
use super::list_frame::Frame;
use super::media::{Encoding, Form, Format};
use super::query::Query;
use super::table::Tables;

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
    threads: Threads,
    endpoint: Endpoint,
    format: Format,
    tables: Option<Tables>,
}

/// Renderers of one style give the same bytes for an object, but for the ages in a Table.
#[derive(Clone, Copy, PartialEq)]
pub(super) struct Style(Slot, Format, Option<Tables>);

impl Renderer {
    pub(super) fn new(
        threads: Threads,
        endpoint: Endpoint,
        format: Format,
        query: &Query,
        for_list: bool,
    ) -> Result<Self, ApiError> {
        let refuse =
            |why| Err(ApiError::new(Reason::NotAcceptable, format_args!("you requested {METADATA_KIND}{why}")));
        let tables = match format.form {
            Form::Metadata(_) if for_list => return refuse(", but the requested object is a list"),
            Form::MetadataList(_) if !for_list => return refuse("List, but the requested object is not a list"),
            Form::Table(api_version) => Some(Tables::new(api_version, query)?),
            _ => None,
        };
        Ok(Renderer { threads, endpoint, format, tables })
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

    pub(super) fn style(&self) -> Style {
        Style(self.endpoint.slot(self.derivation()), self.format, self.tables)
    }

    pub(super) async fn object(&self, object: Object) -> Result<Vec<u8>, ApiError> {
        self.one(object, self.needs_conversion()).await
    }

    /// For an object that has been through [`Endpoint::convert_all`].
    pub(super) async fn converted_object(&self, object: Object) -> Result<Vec<u8>, ApiError> {
        self.one(object, false).await
    }

    async fn one(&self, mut object: Object, convert: bool) -> Result<Vec<u8>, ApiError> {
        if !convert && !self.takes_long(&object) {
            return self.encode(&object);
        }
        let renderer = self.clone();
        let work = async move {
            if convert {
                object = renderer.endpoint.converted(object).await?;
            }
            renderer.announce(std::slice::from_ref(&object)).await;
            renderer.encode(&object)
        };
        self.threads.run(work).await
    }

    /// Only a webhook can change a custom object's metadata.
    fn needs_conversion(&self) -> bool {
        let is_whole = || self.metadata_version().is_none();
        match self.endpoint.custom() {
            Some(custom) => custom.has_webhook() || is_whole(),
            None => self.endpoint.resource().defaults_on_read && is_whole(),
        }
    }

    /// Comes before objects are given to the methods for lists.
    pub(super) async fn convert(&self, objects: &mut [Object]) -> Result<(), ApiError> {
        if self.needs_conversion() { self.endpoint.convert_all(objects).await } else { Ok(()) }
    }

    /// Whether a large object has to be parsed.
    fn takes_long(&self, object: &Object) -> bool {
        let derivation = self.derivation();
        object.bytes() > LARGE_BYTES
            && (self.format.encoding == Encoding::Yaml
                || !encodings::is_stored(&self.endpoint, derivation)
                    && object.encoded_len(self.endpoint.slot(derivation)).is_none())
    }

    /// Says so if encoding these objects is [long work](long_work).
    pub(super) async fn announce(&self, objects: &[Object]) {
        if let Some(bytes) = objects.iter().filter(|object| self.takes_long(object)).map(Object::bytes).max() {
            long_work::announce(bytes).await;
        }
    }

    fn encode(&self, object: &Object) -> Result<Vec<u8>, ApiError> {
        if let Some(tables) = &self.tables {
            let metadata = json!({"resourceVersion": object.revision().map(|revision| revision.to_string())});
            return tables.render(&self.endpoint, &metadata, std::slice::from_ref(object));
        }
        let (api_version, kind) = self.item_type();
        if self.format.encoding == Encoding::Protobuf {
            let message = encodings::encoded(&self.endpoint, object, self.derivation())?;
            return Ok(protobuf::wrap(api_version, kind, &message));
        }
        let mut out = Vec::with_capacity(self.room_for(object));
        encodings::write_json(&self.endpoint, object, self.derivation(), Some((api_version, kind)), &mut out)?;
        Ok(out)
    }

    /// By about how many times the items of a list are smaller than their records.
    pub(super) fn shrinkage(&self) -> usize {
        if self.format.form == Form::Whole { 1 } else { 3 }
    }

    fn room_for(&self, object: &Object) -> usize {
        ADDED_BYTES + if self.metadata_version().is_none() { object.bytes() } else { object.bytes().min(LARGE_BYTES) }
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

    pub(super) fn list(&self, listing: &Listing) -> Result<Vec<u8>, ApiError> {
        let mut metadata = list_metadata(listing)?;
        if let Some(tables) = &self.tables {
            return tables.render(&self.endpoint, &metadata, &listing.items);
        }
        let (api_version, kind) = self.item_type();
        let items = self.items(&listing.items)?;
        if self.format.encoding == Encoding::Protobuf {
            let [head, tail] = self.order().around_items(api_version, &format!("{kind}List"), &metadata, items.len());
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

    fn order(&self) -> ListOrder {
        match self.metadata_version() {
            Some("meta.k8s.io/v1beta1") => ListOrder::ItemsFirst,
            _ => ListOrder::MetadataFirst,
        }
    }

    /// Converted objects as they stand in a list: records of protobuf, or JSON with a comma before each.
    pub(super) fn items(&self, objects: &[Object]) -> Result<Vec<u8>, ApiError> {
        if let Some(tables) = &self.tables {
            return tables.rows(&self.endpoint, objects);
        }
        let with_type = self.endpoint.resource().custom.is_some() || self.metadata_version().is_some();
        let (type_meta, derivation) = (with_type.then(|| self.item_type()), self.derivation());
        let mut out = Vec::with_capacity(objects.iter().map(|object| self.room_for(object)).sum());
        for object in objects {
            if self.format.encoding == Encoding::Protobuf {
                self.order().push_item(&mut out, &encodings::encoded(&self.endpoint, object, derivation)?);
            } else {
                out.push(b',');
                encodings::write_json(&self.endpoint, object, derivation, type_meta, &mut out)?;
            }
        }
        Ok(out)
    }

    /// The length of [`Self::items`] in protobuf, which has to be known beforehand.
    pub(super) async fn binary_length(&self, objects: &[Object]) -> Result<usize, ApiError> {
        self.announce(objects).await;
        let (derivation, slot) = (self.derivation(), self.endpoint.slot(self.derivation()));
        let length = |object: &Object| match object.encoded_len(slot) {
            Some(length) => Ok(length),
            None => encodings::encoded(&self.endpoint, object, derivation).map(|message| message.len()),
        };
        objects.iter().map(|object| length(object).map(protobuf::item_length)).sum()
    }

    /// What goes around the items of a streamed list. `listing` has none of them.
    pub(super) fn frame(&self, listing: &Listing, binary_length: Option<usize>) -> Result<Frame, ApiError> {
        let Some(length) = binary_length else { return Frame::text(self.format, self.list(listing)?) };
        let (api_version, kind) = self.item_type();
        let around = self.order().around_items(api_version, &format!("{kind}List"), &list_metadata(listing)?, length);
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

    fn derivation(&self) -> Derivation {
        match (self.format.encoding == Encoding::Protobuf, self.metadata_version().is_some()) {
            _ if self.tables.is_some() => Derivation::Cells,
            (false, false) => Derivation::Json,
            (true, false) => Derivation::Protobuf,
            (false, true) => Derivation::MetadataJson,
            (true, true) => Derivation::MetadataProtobuf,
        }
    }
}
