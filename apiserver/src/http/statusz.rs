//! `/statusz`: since when the server runs, and as which version. It is text, unless the client asks for an object.

use actix_web::HttpResponse;
use actix_web::http::{StatusCode, header};
use coracle_registry::{ApiError, Reason};
use coracle_runtime::version::GIT_VERSION;
use coracle_schema::{json, time};
use jiff::Timestamp;

use super::exchange::Exchange;
use super::media::{Encoding, Format, JSON, MediaRange, YAML};
use super::respond::text;

const GROUP: &str = "config.k8s.io";
const PATHS: [&str; 6] = ["/healthz", "/livez", "/metrics", "/readyz", "/statusz", "/version"];

pub(super) fn serve(exchange: &Exchange) -> Result<HttpResponse, ApiError> {
    let (started, served) = (exchange.state.started, exchange.state.registry.release().minor().to_string());
    let (seconds, binary) = (Timestamp::now().duration_since(started).as_secs().max(0), &GIT_VERSION[1..]);
    let accept = exchange.header(header::ACCEPT);
    for range in MediaRange::ranked(&accept) {
        let encoding = Encoding::from_media_type(range.media_type).filter(|encoding| *encoding != Encoding::Protobuf);
        match (encoding, ["as", "g", "v"].map(|name| range.parameter(name))) {
            (Some(encoding), ["Statusz", GROUP, version @ ("v1alpha1" | "v1beta1")]) => {
                let status = json!({
                    "kind": "Statusz",
                    "apiVersion": format!("{GROUP}/{version}"),
                    "metadata": {"name": "apiserver"},
                    "startTime": time::format(started),
                    "uptimeSeconds": seconds,
                    "binaryVersion": binary,
                    "emulationVersion": served,
                    "paths": PATHS,
                });
                let media_type = format!("{};g={GROUP};v={version};as=Statusz", encoding.media_type());
                let body = Format { encoding, ..Format::default() }.finish(status.to_string().into_bytes());
                return Ok(HttpResponse::Ok().content_type(media_type).body(body));
            }
            _ if ["*/*", "text/*", "text/plain"].contains(&range.media_type) => {
                let lines = [
                    "\napiserver statusz\n".to_owned(),
                    format!("Started: {}", started.strftime("%a %b %e %T UTC %Y")),
                    format!("Up: {} hr {:02} min {:02} sec", seconds / 3600, seconds / 60 % 60, seconds % 60),
                    format!("Binary version: {binary}"),
                    format!("Emulation version: {served}"),
                    format!("Paths: {}\n", PATHS.join(" ")),
                ];
                return Ok(text(StatusCode::OK, lines.join("\n")));
            }
            _ => {}
        }
    }
    let refusal = format!("only the following media types are accepted: {JSON}, {YAML}, text/plain");
    Err(ApiError::new(Reason::NotAcceptable, refusal))
}
