//! Serves `/api`, `/apis` and the documents under them.

use std::collections::HashMap;
use std::net::SocketAddr;
use std::sync::Arc;

use actix_web::HttpResponse;
use actix_web::http::header;
use base64::prelude::{BASE64_STANDARD, Engine};
use bytes::Bytes;
use coracle_discovery::{ApiResource, ApiSubresource, Catalog};
use coracle_kinds::Verb;
use coracle_registry::{ApiError, Derived, Endpoint, Registry};
use openssl::sha::sha256;
use parking_lot::Mutex;
use tokio::sync::watch;

use super::exchange::Exchange;
use super::media::{Form, Format};
use crate::apis::aggregation::Aggregator;

pub(super) struct Discovery {
    registry: Arc<Registry>,
    aggregator: Aggregator,
    documents: Derived<Documents>,
    server_address: watch::Receiver<SocketAddr>,
}

struct Documents {
    catalog: Catalog,
    /// Those that have been asked for: by their format, whether they are the core group's, and their path.
    written: Mutex<HashMap<(Format, bool, String), Written>>,
}

/// A body and its ETag.
type Written = (Bytes, String);

impl Discovery {
    pub(super) fn new(
        registry: Arc<Registry>,
        aggregator: Aggregator,
        server_address: watch::Receiver<SocketAddr>,
    ) -> Self {
        Discovery { registry, aggregator, documents: Derived::default(), server_address }
    }

    fn documents(&self) -> Arc<Documents> {
        self.documents.get(&self.registry, self.aggregator.generation(), |_| {
            let mut catalog = Catalog::default();
            for endpoint in self.registry.endpoints() {
                let resource = endpoint.resource();
                catalog.add(resource.group(), resource.version(), describe(&endpoint));
            }
            Documents { catalog: self.aggregator.merge(catalog), written: Mutex::default() }
        })
    }

    pub(super) fn paths(&self) -> Vec<String> {
        let mut paths = vec!["/apis".to_owned()];
        for group in self.documents().catalog.groups() {
            let root = if group.name.is_empty() { "/api".to_owned() } else { format!("/apis/{}", group.name) };
            paths.extend(group.versions.iter().map(|version| format!("{root}/{}", version.name)));
            paths.push(root);
        }
        paths
    }

    /// `rest` is the path below `/api` if `core`, and below `/apis` if not.
    pub(super) fn serve(&self, exchange: &Exchange, core: bool, rest: &[&str]) -> Result<HttpResponse, ApiError> {
        let format = exchange.negotiate(|format| {
            format.form == Form::Whole || (format.form == Form::AggregatedDiscovery && rest.is_empty())
        })?;
        let aggregated = format.form == Form::AggregatedDiscovery;
        let (body, etag) = self.written(format, core, rest)?;
        let media_type = format.encoding.media_type();
        if !aggregated {
            return Ok(HttpResponse::Ok().content_type(media_type).body(body));
        }
        let fresh = exchange.is_fresh(&etag);
        let mut response = if fresh { HttpResponse::NotModified() } else { HttpResponse::Ok() };
        response.insert_header((header::ETAG, etag)).insert_header((header::VARY, "Accept"));
        response.insert_header((header::CACHE_CONTROL, "public"));
        response.content_type(format!("{media_type};g=apidiscovery.k8s.io;v=v2;as=APIGroupDiscoveryList"));
        Ok(if fresh { response.finish() } else { response.body(body) })
    }

    fn written(&self, format: Format, core: bool, rest: &[&str]) -> Result<Written, ApiError> {
        let (documents, key) = (self.documents(), (format, core, rest.join("/")));
        let Documents { catalog, written } = &*documents;
        if let Some(known) = written.lock().get(&key) {
            return Ok(known.clone());
        }
        let document = match (core, rest) {
            _ if format.form == Form::AggregatedDiscovery => Some(catalog.aggregated(core)),
            (true, []) => Some(catalog.core_versions(&self.server_address.borrow().to_string())),
            (true, [version]) => catalog.resource_list("", version),
            (false, []) => Some(catalog.group_list()),
            (false, ["", ..]) => None,
            (false, [group]) => catalog.group_document(group),
            (false, [group, version]) => catalog.resource_list(group, version),
            _ => None,
        };
        let body = format.finish(format.document(&document.ok_or_else(ApiError::no_route)?.into())?);
        let answer = (Bytes::copy_from_slice(&body), format!("\"{}\"", hex_digest(&body)));
        // The server's address can change by itself.
        if !core || !rest.is_empty() || format.form == Form::AggregatedDiscovery {
            written.lock().insert(key, answer.clone());
        }
        Ok(answer)
    }
}

pub(super) fn hex_digest(content: &[u8]) -> String {
    sha256(content).iter().map(|byte| format!("{byte:02X}")).collect()
}

fn describe(endpoint: &Endpoint) -> ApiResource {
    let resource = endpoint.resource();
    let owned = |verbs: &[Verb]| verbs.iter().map(|verb| verb.as_str().to_owned()).collect();
    let mut described = ApiResource::default();
    described.plural.clone_from(&resource.plural);
    described.singular =
        resource.custom.as_ref().map_or_else(|| resource.kind.to_lowercase(), |custom| custom.singular.clone());
    described.kind.clone_from(&resource.kind);
    described.namespaced = resource.namespaced;
    described.custom = endpoint.custom().is_some();
    described.verbs = owned(match endpoint.custom() {
        None => &resource.verbs,
        Some(custom) if custom.is_terminating() => {
            &[Verb::Delete, Verb::DeleteCollection, Verb::Get, Verb::List, Verb::Watch]
        }
        Some(_) => &[
            Verb::Delete,
            Verb::DeleteCollection,
            Verb::Get,
            Verb::List,
            Verb::Patch,
            Verb::Create,
            Verb::Update,
            Verb::Watch,
        ],
    });
    described.short_names.clone_from(&resource.short_names);
    described.categories.clone_from(&resource.categories);
    if resource.verbs.contains(&Verb::Watch) {
        let stored = resource.storage_api_version();
        let (group, version) = stored.split_once('/').unwrap_or(("", stored));
        let digest = sha256(format!("{group}/{version}/{}", resource.kind).as_bytes());
        described.storage_version_hash = BASE64_STANDARD.encode(&digest[..8]);
    }
    for subresource in &resource.subresources {
        let mut row = ApiSubresource::default();
        row.name.clone_from(&subresource.name);
        row.verbs = owned(&subresource.verbs);
        let (api_version, kind) = resource.kind_of(subresource);
        kind.clone_into(&mut row.kind.kind);
        if api_version != resource.api_version {
            let (group, version) = api_version.split_once('/').unwrap_or(("", api_version));
            (row.kind.group, row.kind.version) = (group.to_owned(), version.to_owned());
        }
        described.subresources.push(row);
    }
    described
}
