//! Serves `/openapi/v2` and `/openapi/v3`. A document is built when it is first asked for, and kept compressed.

mod blocks;

use std::collections::BTreeMap;
use std::sync::{Arc, OnceLock};

use actix_web::HttpResponse;
use actix_web::body::SizedStream;
use actix_web::http::header;
use coracle_kinds::{Resource, Verb};
use coracle_registry::{ApiError, Derived, Endpoint, Reason, Registry};
use coracle_schema::openapi::{Dialect, Output, PLACES};
use coracle_schema::{DecodeError, Value, json, openapi};
use futures_util::{Stream, StreamExt, stream};
use tokio::sync::Mutex;

use self::blocks::Blocks;
use super::State;
use super::discovery::hex_digest;
use super::exchange::Exchange;
use super::media::{JSON, MediaRange};
use crate::apis::aggregation::{Aggregator, Swagger};

const BLOCKS_PER_TURN: usize = 3;

pub(super) struct OpenApi {
    registry: Arc<Registry>,
    aggregator: Aggregator,
    documents: Derived<Documents>,
    /// Goes into every hash. It stands for the built-in types, so that the index needs no document built.
    salt: String,
    /// One document of each dialect is built at a time.
    building: [Arc<Mutex<()>>; 2],
}

struct Documents {
    v2: Arc<Document>,
    /// By their path below `/openapi/v3`: `api/v1`, `apis/apps/v1`.
    v3: BTreeMap<String, Arc<Document>>,
}

struct Document {
    endpoints: Vec<Endpoint>,
    /// What aggregated APIs add to the v2 document.
    remote: Vec<Arc<Swagger>>,
    hash: String,
    /// In JSON and in protobuf.
    encoded: [OnceLock<Arc<Blocks>>; 2],
}

impl OpenApi {
    pub(super) fn new(registry: Arc<Registry>, aggregator: Aggregator) -> Self {
        OpenApi {
            registry,
            aggregator,
            documents: Derived::default(),
            salt: uuid::Uuid::new_v4().to_string(),
            building: Default::default(),
        }
    }

    /// A document whose resources have not changed is kept.
    fn documents(&self) -> Arc<Documents> {
        let document = |endpoints: Vec<Endpoint>, remote: Vec<Arc<Swagger>>, earlier: Option<&Arc<Document>>| {
            let identities = endpoints.iter().filter_map(|endpoint| Some(endpoint.custom()?.identity.as_str()));
            let local = identities.chain([self.salt.as_str()]).flat_map(str::bytes);
            let hash = hex_digest(&local.chain(remote.iter().flat_map(|share| share.digest)).collect::<Vec<u8>>());
            let earlier = earlier.filter(|earlier| earlier.hash == hash).cloned();
            earlier.unwrap_or_else(|| Arc::new(Document { endpoints, remote, hash, encoded: Default::default() }))
        };
        self.documents.get(&self.registry, self.aggregator.generation(), |earlier| {
            let remote = self.aggregator.backends().iter().filter_map(|backend| backend.swagger()).collect();
            let mut by_path = BTreeMap::<String, Vec<Endpoint>>::new();
            for endpoint in self.registry.endpoints() {
                let root = if endpoint.resource().group().is_empty() { "api" } else { "apis" };
                by_path.entry(format!("{root}/{}", endpoint.resource().api_version)).or_default().push(endpoint);
            }
            let v3 = by_path.into_iter().map(|(path, endpoints)| {
                let document = document(endpoints, Vec::new(), earlier.and_then(|earlier| earlier.v3.get(&path)));
                (path, document)
            });
            Documents {
                v3: v3.collect(),
                v2: document(self.registry.endpoints().collect(), remote, earlier.map(|earlier| &earlier.v2)),
            }
        })
    }

    pub(super) async fn serve(&self, exchange: &Exchange, rest: &[&str]) -> Result<HttpResponse, ApiError> {
        let documents = self.documents();
        let url = |path: &str, document: &Document| format!("/openapi/v3/{path}?hash={}", document.hash);
        match rest {
            ["v2"] => self.send(exchange, &documents.v2, Dialect::V2).await,
            ["v3"] => {
                let local = documents.v3.iter().map(|(path, document)| (path.clone(), url(path, document)));
                let remote = self.aggregator.backends().into_iter();
                let remote =
                    remote.filter_map(|each| Some((format!("apis/{}", each.api_version()), each.openapi_v3_url()?)));
                let paths: Value =
                    local.chain(remote).map(|(path, url)| (path, json!({"serverRelativeURL": url}))).collect();
                Ok(HttpResponse::Ok().content_type(JSON).body(json!({ "paths": paths }).to_string()))
            }
            ["v3", path @ ..] => {
                let (path, document) = documents.v3.get_key_value(&path.join("/")).ok_or_else(ApiError::no_route)?;
                if !["", document.hash.as_str()].contains(&exchange.query.text("hash")) {
                    return Ok(HttpResponse::MovedPermanently()
                        .insert_header((header::LOCATION, url(path, document)))
                        .finish());
                }
                self.send(exchange, document, Dialect::V3).await
            }
            _ => Err(ApiError::no_route()),
        }
    }

    async fn send(
        &self,
        exchange: &Exchange,
        document: &Arc<Document>,
        dialect: Dialect,
    ) -> Result<HttpResponse, ApiError> {
        let protobuf_type = match dialect {
            Dialect::V2 => "application/com.github.proto-openapi.spec.v2.v1.0+protobuf",
            Dialect::V3 => "application/com.github.proto-openapi.spec.v3.v1.0+protobuf",
        };
        let accept = exchange.header(header::ACCEPT);
        // Clients ask with an `@` in the name, which is not valid in the answer.
        let binary = MediaRange::ranked(&accept).iter().find_map(|range| {
            let json = range.is_wildcard() || range.media_type == JSON;
            (json || range.media_type.replace('@', ".") == protobuf_type).then_some(!json)
        });
        let refusal = format_args!("only the following media types are accepted: {JSON}, {protobuf_type}").to_string();
        let binary = binary.ok_or_else(|| ApiError::new(Reason::NotAcceptable, refusal))?;

        let etag = format!("\"{}{}\"", document.hash, u8::from(binary));
        let fresh = exchange.is_fresh(&etag);
        let mut response = if fresh { HttpResponse::NotModified() } else { HttpResponse::Ok() };
        response.insert_header((header::ETAG, etag)).insert_header((header::VARY, "Accept"));
        if exchange.query.text("hash") == document.hash {
            response.insert_header((header::CACHE_CONTROL, "public, immutable, max-age=31536000"));
        }
        if fresh {
            return Ok(response.finish());
        }
        response.content_type(if binary { protobuf_type } else { JSON });
        let blocks = self.encoded(document, dialect, binary).await?;
        let state = exchange.state.clone();
        if exchange.accepts_gzip() {
            response.insert_header((header::CONTENT_ENCODING, "gzip"));
            return Ok(response.streaming(paced(state, blocks.gzipped())));
        }
        Ok(response.body(SizedStream::new(blocks.length(), paced(state, blocks.plain()))))
    }

    /// Once it has begun, the building goes on even if every client leaves.
    async fn encoded(&self, document: &Arc<Document>, dialect: Dialect, binary: bool) -> Result<Arc<Blocks>, ApiError> {
        let known = || document.encoded[usize::from(binary)].get().cloned();
        if let Some(blocks) = known() {
            return Ok(blocks);
        }
        let turn = self.building[dialect as usize].clone().lock_owned().await;
        if let Some(blocks) = known() {
            return Ok(blocks);
        }
        let document = document.clone();
        let building = tokio::task::spawn_blocking(move || {
            let (_turn, blocks) = (turn, document.build(dialect, binary).map_err(ApiError::internal)?);
            Ok(document.encoded[usize::from(binary)].get_or_init(|| blocks).clone())
        });
        building.await.map_err(ApiError::internal)?
    }
}

/// Lets other requests pass between the blocks of a long document.
fn paced<Block>(state: Arc<State>, blocks: impl Iterator<Item = Block>) -> impl Stream<Item = Block> {
    stream::iter(blocks.enumerate()).then(move |(index, block)| {
        let state = state.clone();
        async move {
            if index % BLOCKS_PER_TURN == BLOCKS_PER_TURN - 1 {
                state.limits.give_way().await;
            }
            block
        }
    })
}

impl Document {
    fn build(&self, dialect: Dialect, binary: bool) -> Result<Arc<Blocks>, DecodeError> {
        let mut places: [Blocks; PLACES] = Default::default();
        let mut sink = |place: usize, bytes: &[u8]| places[place].extend(bytes);
        let mut out = Output::new(dialect, binary, &mut sink);
        openapi::write(&mut out, self.endpoints.iter().map(|endpoint| describe(endpoint.resource(), dialect)))?;
        self.remote.iter().try_for_each(|share| out.merge(&share.json))?;
        out.finish()?;
        Ok(Blocks::join(places))
    }
}

fn describe(resource: &Resource, dialect: Dialect) -> openapi::Resource {
    let names = |verbs: &[Verb]| verbs.iter().map(|verb| verb.as_str()).collect::<Vec<_>>();
    let subresources = resource.subresources.iter().map(|subresource| {
        let (api_version, kind) = resource.kind_of(subresource);
        openapi::Subresource::new(&subresource.name, api_version, kind, &names(&subresource.verbs))
    });
    let Resource { plural, kind, namespaced, verbs, .. } = resource;
    let described = openapi::Resource::new(
        resource.group(),
        resource.version(),
        plural,
        kind,
        *namespaced,
        &names(verbs),
        subresources.collect(),
    )
    .returns_deleted(resource.returns_deleted);
    match &resource.custom {
        Some(custom) => described.custom(dialect, &custom.list_kind, custom.published_schema(dialect)),
        None => described,
    }
}
