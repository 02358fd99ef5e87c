//! Serves a list. A short one is sent whole. A long one is read twice, a page at a time, and streamed.
//!
//! The first reading finds what has to precede the items: the continue token, the length in protobuf, or the failure
//! that makes the answer a Status.

use std::collections::VecDeque;
use std::io::Write;
use std::sync::Arc;

use actix_web::HttpResponse;
use actix_web::http::{StatusCode, header};
use bytes::Bytes;
use coracle_registry::{ApiError, Listing, Object, Pages};
use flate2::Compression;
use flate2::write::GzEncoder;
use futures_util::stream;

use super::exchange::Exchange;
use super::list_frame::Frame;
use super::render::Renderer;
use super::{State, options};

/// This much of the start of a list is kept from the first reading.
const KEPT_BYTES: usize = 256 << 10;
/// How much is encoded between two chances for other requests to run.
const PIECE_BYTES: usize = 48 << 10;

pub(super) async fn serve(exchange: &mut Exchange, renderer: Renderer) -> Result<HttpResponse, ApiError> {
    let (state, format) = (exchange.state.clone(), renderer.format());
    let selectors = options::selectors(&exchange.query)?;
    let (at, limit) = options::page(&exchange.query)?;
    let mut pages = renderer.endpoint().pages(&exchange.call.namespace, selectors, at, limit);
    let mut listing = pages.next().await?;
    while !pages.is_done() && (listing.bytes() < KEPT_BYTES || !renderer.can_stream()) {
        let mut page = pages.next().await?;
        listing.items.append(&mut page.items);
        listing = Listing { items: listing.items, ..page };
    }
    if !renderer.can_stream() || (pages.is_done() && listing.bytes() < KEPT_BYTES) {
        exchange.read_goes_on = listing.continue_token.is_some();
        return Ok(exchange.respond(StatusCode::OK, format, renderer.list(listing).await?).await);
    }

    let mut kept = std::mem::take(&mut listing.items);
    renderer.endpoint().convert_all(&mut kept).await?;
    let mut again = pages.clone();
    again.counted = false;
    let mut length = renderer.binary_length(&kept)?;
    while !pages.is_done() {
        state.limits.give_way().await;
        listing = pages.next().await?;
        let mut items = std::mem::take(&mut listing.items);
        if length.is_some() {
            renderer.endpoint().convert_all(&mut items).await?;
            length = length.zip(renderer.binary_length(&items)?).map(|(before, more)| before + more);
        }
    }
    exchange.read_goes_on = listing.continue_token.is_some();
    exchange.trail.iter().for_each(|trail| trail.response_body(format.encoding, None));

    let mut response = HttpResponse::Ok();
    response.content_type(format.encoding.media_type());
    let gzip = exchange.accepts_gzip().then(|| GzEncoder::new(Vec::new(), Compression::fast()));
    if gzip.is_some() {
        response.insert_header((header::CONTENT_ENCODING, "gzip")).insert_header((header::VARY, "Accept-Encoding"));
    }
    let frame = renderer.frame(&listing, length)?;
    let sender = Sender { state, renderer, frame, pages: again, items: kept.into(), gzip };
    Ok(response.streaming(stream::try_unfold(Some(sender), async |sender: Option<Sender>| {
        let Some(sender) = sender else { return Ok(None) };
        // The head has gone out, so all that is left is to break the body off.
        sender.next().await.map(Some).inspect_err(|error| tracing::error!(%error, "a list failed while it was sent"))
    })))
}

struct Sender {
    state: Arc<State>,
    renderer: Renderer,
    frame: Frame,
    pages: Pages,
    /// Presented, and not yet sent.
    items: VecDeque<Object>,
    gzip: Option<GzEncoder<Vec<u8>>>,
}

impl Sender {
    /// The next piece, and the sender unless that was the last.
    async fn next(mut self) -> Result<(Bytes, Option<Self>), ApiError> {
        self.state.limits.give_way().await;
        if self.items.is_empty() {
            let mut items = self.pages.next().await?.items;
            self.renderer.endpoint().convert_all(&mut items).await?;
            self.items = items.into();
        }
        let mut bytes = 0;
        let count = self.items.iter().take_while(|item| {
            let has_room = bytes < PIECE_BYTES;
            bytes += item.bytes();
            has_room
        });
        let count = count.count();
        let items: Vec<Object> = self.items.drain(..count).collect();
        let is_last = self.items.is_empty() && self.pages.is_done();
        let mut piece = self.frame.piece(self.renderer.items(&items)?, is_last)?;
        if let Some(gzip) = &mut self.gzip {
            let finish = |gzip: &mut GzEncoder<_>| if is_last { gzip.try_finish() } else { Ok(()) };
            gzip.write_all(&piece).and_then(|()| finish(gzip)).map_err(ApiError::internal)?;
            piece = std::mem::take(gzip.get_mut());
        }
        Ok((piece.into(), (!is_last).then_some(self)))
    }
}
