//! Routes a request for a resource to its verb.

use actix_web::HttpResponse;
use actix_web::http::StatusCode;
use coracle_kinds::custom::CustomVersion;
use coracle_kinds::rules::names::path_segment_name;
use coracle_kinds::{FieldErrors, SubresourceHandler, Verb};
use coracle_registry::long_work::{self, LARGE_BYTES};
use coracle_registry::{ApiError, Call, Change, DeleteOptions, Deleted, Endpoint, Reason, scale_type, status};
use coracle_schema::{Type, Value};

use super::decode::{self, Expected};
use super::detach::detached;
use super::exchange::Exchange;
use super::media::{Encoding, Form};
use super::render::Renderer;
use super::{body, options, watch};

pub(super) async fn serve(exchange: &mut Exchange) -> Result<HttpResponse, ApiError> {
    let registry = &exchange.state.registry;
    let known = exchange
        .info
        .target
        .as_ref()
        .and_then(|target| registry.offered_endpoint(&target.api_version, &target.plural).ok());
    if known.is_none_or(|endpoint| endpoint.custom().is_some()) {
        exchange.state.definitions.synced().await?;
    }
    let (endpoint, handler) = route(exchange)?;
    let verb = exchange.info.verb;
    let format = exchange.negotiate(|format| {
        let lacks_protobuf = endpoint.custom().is_some()
            && format.form == Form::Whole
            && !matches!(handler, Some(SubresourceHandler::Scale(_)));
        let lacks_table = verb == Some(Verb::Create) && is_action(&endpoint, handler.as_ref());
        format.form != Form::AggregatedDiscovery
            && !(lacks_table && matches!(format.form, Form::Table(_)))
            && !(lacks_protobuf && format.encoding == Encoding::Protobuf)
            && (verb != Some(Verb::Watch) || format.encoding != Encoding::Yaml)
    })?;
    // Refusing the form now keeps a write from happening and then answering 406.
    let renderer = Renderer::new(
        exchange.state.limits.threads.clone(),
        endpoint.clone(),
        format,
        &exchange.query,
        matches!(verb, Some(Verb::List | Verb::DeleteCollection)),
    )?;
    let scale = matches!(handler, Some(SubresourceHandler::Scale(_)));

    let (code, body) = match verb {
        Some(Verb::Watch) => return Box::pin(watch::serve(exchange, renderer)).await,
        Some(Verb::Get) => {
            let Call { namespace, name, .. } = &exchange.call;
            let object = endpoint.get(namespace, name, options::revision(&exchange.query)?).await?;
            (
                StatusCode::OK,
                if scale {
                    renderer.scale(&Box::pin(endpoint.scale_of(object)).await?)
                } else {
                    renderer.object(object).await?
                },
            )
        }
        Some(Verb::List) => return Box::pin(super::list::serve(exchange, renderer)).await,
        Some(Verb::Create) => (StatusCode::CREATED, Box::pin(create(exchange, &renderer, handler.as_ref())).await?),
        Some(Verb::Update | Verb::Patch) => Box::pin(update(exchange, &renderer, handler.as_ref())).await?,
        Some(Verb::Delete) => Box::pin(delete(exchange, &renderer)).await?,
        _ => {
            let selectors = options::selectors(&exchange.query)?;
            let (at, limit) = options::page(&exchange.query)?;
            let options = delete_options(exchange).await?;
            let pages = endpoint.pages(&exchange.call.namespace, selectors, at, limit);
            let deletion = detached(exchange, &endpoint, async move |endpoint, call| {
                endpoint.delete_collection(&call, &options, pages).await
            });
            let (opening, pages) = deletion.await?;
            return Box::pin(super::list::send(exchange, renderer, Some(opening), pages)).await;
        }
    };
    Ok(exchange.respond(code, format, body).await)
}

/// Finds the resource and checks that it takes the verb on this path.
fn route(exchange: &mut Exchange) -> Result<(Endpoint, Option<SubresourceHandler>), ApiError> {
    let target = exchange.info.target.as_ref().filter(|target| !target.malformed).ok_or_else(ApiError::no_route)?;
    let endpoint = exchange.state.registry.offered_endpoint(&target.api_version, &target.plural)?;
    let (resource, verb) = (endpoint.resource(), exchange.info.verb);
    // A connection comes here only by a path that does not name one properly.
    let subresource = resource
        .subresource(&target.subresource)
        .filter(|one| !matches!(one.handler, SubresourceHandler::Connect { .. }));
    let (named, in_namespace) = (!target.name.is_empty(), !target.namespace.is_empty());
    let across_namespaces = resource.namespaced && !in_namespace;

    // The routes of a built-in kind take `/namespaces//` for a namespace. Those of a custom kind take it for none.
    let has_empty_namespace = target.has_namespace_segment && !in_namespace && endpoint.custom().is_none();
    let watches_name_everywhere = has_empty_namespace && verb == Some(Verb::Watch);
    if has_empty_namespace && resource.namespaced && !matches!(verb, Some(Verb::List | Verb::Watch)) {
        return Err(namespace_required(&endpoint, verb == Some(Verb::Create) && !named));
    }

    if endpoint.custom().is_some() && !target.subresource.is_empty() && subresource.is_none() {
        resource.deprecation.iter().for_each(|warning| exchange.call.warn(warning.clone()));
        return Err(ApiError::not_found(endpoint.subject(&target.name)));
    }
    if ((in_namespace || has_empty_namespace) && !resource.namespaced)
        || (across_namespaces && ((named && !watches_name_everywhere) || !resource.verbs.contains(&Verb::List)))
        || (named && !resource.verbs.contains(&Verb::Get))
        || (!target.subresource.is_empty() && (subresource.is_none() || verb == Some(Verb::Watch)))
    {
        return Err(ApiError::no_route());
    }
    let fits_path = match verb {
        Some(Verb::List | Verb::Watch) => true,
        Some(Verb::Create) => !across_namespaces && named == subresource.is_some(),
        Some(Verb::DeleteCollection) => !across_namespaces,
        _ => named,
    };
    let offered = subresource.map_or(&resource.verbs, |subresource| &subresource.verbs);
    if !fits_path || !verb.is_some_and(|verb| offered.contains(&verb)) {
        return Err(ApiError::method_not_allowed());
    }
    for (label, text) in [("Name", &target.name), ("Namespace", &target.namespace)] {
        let problems = path_segment_name(text, false);
        if !problems.is_empty() {
            return Err(ApiError::bad_request(format_args!(
                "{label} parameter invalid: {text:?}: {}",
                problems.join(";")
            )));
        }
    }

    exchange.call.namespace.clone_from(&target.namespace);
    exchange.call.name.clone_from(&target.name);
    exchange.call.subresource.clone_from(&target.subresource);
    resource.deprecation.iter().for_each(|warning| exchange.call.warn(warning.clone()));
    let handler = subresource.map(|subresource| subresource.handler.clone());
    Ok((endpoint, handler))
}

fn namespace_required(endpoint: &Endpoint, by_new_object: bool) -> ApiError {
    if !by_new_object {
        return ApiError::bad_request("Namespace parameter required.");
    }
    let mut errors = FieldErrors::default();
    errors.required("metadata.namespace", "");
    ApiError::rejected(endpoint.resource(), "", errors.into())
}

fn expected<'a>(endpoint: &'a Endpoint, handler: Option<&SubresourceHandler>) -> Result<Expected<'a>, ApiError> {
    let resource = endpoint.resource();
    let (api_version, kind, ty) = match handler {
        Some(SubresourceHandler::Scale(_)) => ("autoscaling/v1", "Scale", scale_type()),
        Some(&SubresourceHandler::Action { api_version, kind }) => {
            (api_version, kind, Type::kind(api_version, kind).ok_or_else(ApiError::no_route)?)
        }
        _ => (resource.api_version.as_str(), resource.kind.as_str(), &resource.ty),
    };
    let custom = resource.custom.as_deref().filter(|_| api_version == resource.api_version);
    Ok(Expected { api_version: Some(api_version), kind, ty, custom })
}

async fn read_object(
    exchange: &mut Exchange,
    endpoint: &Endpoint,
    handler: Option<&SubresourceHandler>,
) -> Result<Value, ApiError> {
    let resource = endpoint.resource();
    let wanted = expected(endpoint, handler)?;
    let Expected { api_version, kind, custom, .. } = wanted;
    let encoding = decode::encoding(&exchange.content_type(), custom.is_some())?;
    let body = body::read(exchange).await?;
    let object = if body.len() <= LARGE_BYTES && custom.is_none_or(CustomVersion::is_ready) {
        wanted.decode(&exchange.call, encoding, &body)?
    } else {
        let (endpoint, handler, call) = (endpoint.clone(), handler.cloned(), exchange.call.clone());
        let decode = async move {
            endpoint.announce_parsing(body.len()).await;
            expected(&endpoint, handler.as_ref())?.decode(&call, encoding, &body)
        };
        exchange.state.limits.threads.run(decode).await?
    };
    if let Some(trail) = &exchange.trail {
        trail.identify(&object);
        trail.request_body(|| {
            let mut object = object.clone();
            (object["apiVersion"], object["kind"]) = (api_version.into(), kind.into());
            if kind == resource.kind {
                resource.set_defaults(&mut object).ok()?;
            }
            Some(object)
        });
    }
    Ok(object)
}

/// Whether a create stores nothing under its own path, as a review or an eviction does not.
fn is_action(endpoint: &Endpoint, handler: Option<&SubresourceHandler>) -> bool {
    handler.is_some() || !endpoint.resource().verbs.contains(&Verb::Get)
}

async fn create(
    exchange: &mut Exchange,
    renderer: &Renderer,
    handler: Option<&SubresourceHandler>,
) -> Result<Vec<u8>, ApiError> {
    let endpoint = renderer.endpoint().clone();
    exchange.read_write_options("CreateOptions", FieldErrors::default())?;
    let object = read_object(exchange, &endpoint, handler).await?;
    if is_action(&endpoint, handler) {
        let answer =
            detached(exchange, &endpoint, async move |endpoint, call| endpoint.act(&call, object).await).await?;
        return renderer.format().document(&answer);
    }
    renderer
        .object(
            detached(exchange, &endpoint, async move |endpoint, call| endpoint.create_decoded(&call, object).await)
                .await?,
        )
        .await
}

async fn update(
    exchange: &mut Exchange,
    renderer: &Renderer,
    handler: Option<&SubresourceHandler>,
) -> Result<(StatusCode, Vec<u8>), ApiError> {
    let endpoint = renderer.endpoint().clone();
    let change = if exchange.info.verb == Some(Verb::Patch) {
        read_patch(exchange, endpoint.custom().is_some() && !matches!(handler, Some(SubresourceHandler::Scale(_))))
            .await?
    } else {
        exchange.read_write_options("UpdateOptions", FieldErrors::default())?;
        Change::Replace(read_object(exchange, &endpoint, handler).await?)
    };
    if matches!(handler, Some(SubresourceHandler::Scale(_))) {
        let scale =
            detached(exchange, &endpoint, async move |endpoint, call| endpoint.update_scale(&call, &change).await)
                .await?;
        return Ok((StatusCode::OK, renderer.scale(&scale)));
    }
    let updated =
        detached(exchange, &endpoint, async move |endpoint, call| endpoint.update(&call, &change).await).await?;
    let body = if updated.removed {
        renderer.converted_object(updated.object).await?
    } else {
        renderer.object(updated.object).await?
    };
    Ok((if updated.created { StatusCode::CREATED } else { StatusCode::OK }, body))
}

async fn read_patch(exchange: &mut Exchange, custom: bool) -> Result<Change, ApiError> {
    let kind = decode::patch_kind(&exchange.content_type(), custom)?;
    let force = exchange.query.flag("force");
    let mut errors = FieldErrors::default();
    match kind {
        None if exchange.query.text("fieldManager").is_empty() => {
            errors.required("fieldManager", "is required for apply patch")
        }
        Some(_) if force.is_some() => errors.forbidden("force", "may not be specified for non-apply patch"),
        _ => {}
    }
    exchange.read_write_options("PatchOptions", errors)?;
    exchange.call.is_patch = true;
    let body = body::read(exchange).await?;
    let decode = async move {
        if body.len() > LARGE_BYTES {
            long_work::announce(body.len()).await;
        }
        decode::patch(kind, force == Some(true), &body)
    };
    let change = exchange.state.limits.threads.run(decode).await?;
    if let (Some(trail), Change::Patch { patch: sent, .. } | Change::Apply { config: sent, .. }) =
        (&exchange.trail, &change)
    {
        trail.request_body(|| Some(sent.clone()));
    }
    Ok(change)
}

async fn delete_options(exchange: &mut Exchange) -> Result<DeleteOptions, ApiError> {
    let body = body::read(exchange).await?;
    if body.is_empty() {
        return exchange.read_delete_options(None);
    }
    let kind = "DeleteOptions";
    let ty = Type::kind("meta.k8s.io/v1", kind)
        .ok_or_else(|| ApiError::new(Reason::InternalError, "no DeleteOptions type"))?;
    let encoding = decode::encoding(&exchange.content_type(), false)?;
    let options = Expected { api_version: None, kind, ty, custom: None }.decode(&Call::default(), encoding, &body)?;
    if let Some(trail) = &exchange.trail {
        let mut sent = options.clone();
        (sent["apiVersion"], sent["kind"]) = ("meta.k8s.io/__internal".into(), kind.into());
        trail.request_body(|| Some(sent));
    }
    exchange.read_delete_options(Some(options))
}

#[derive(serde::Deserialize)]
struct Identity {
    uid: String,
}

async fn delete(exchange: &mut Exchange, renderer: &Renderer) -> Result<(StatusCode, Vec<u8>), ApiError> {
    let options = delete_options(exchange).await?;
    if options.ignore_read_error && renderer.endpoint().delete_undecodable(&exchange.call, &options).await? {
        let mut status = status::success();
        status["details"] = renderer.endpoint().subject(&exchange.call.name).details();
        return Ok((StatusCode::OK, renderer.format().document(&status)?));
    }
    // Only clients that use the old `orphanDependents=false` expect 202 for a deletion that goes on.
    let unfinished = if options.orphan_dependents == Some(false) { StatusCode::ACCEPTED } else { StatusCode::OK };
    let endpoint = renderer.endpoint().clone();
    let deleted =
        detached(exchange, &endpoint, async move |endpoint, call| endpoint.delete(&call, &options).await).await?;
    let endpoint = renderer.endpoint();
    match deleted {
        Deleted::Gone(object) if endpoint.resource().returns_deleted => {
            Ok((StatusCode::OK, renderer.object(object).await?))
        }
        Deleted::Gone(object) => {
            let mut status = status::success();
            status["details"] = endpoint.subject(&exchange.call.name).details();
            status["details"]["uid"] = object.metadata::<Identity>()?.uid.into();
            Ok((StatusCode::OK, renderer.format().document(&status)?))
        }
        Deleted::Marked(object) => Ok((unfinished, renderer.object(object).await?)),
    }
}
