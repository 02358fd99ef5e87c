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
use super::media::Encoding;
use super::render::Renderer;
use super::{State, options};

/// How much is encoded between two chances for other requests to run.
const PIECE_BYTES: usize = 96 << 10;
/// A list that is no longer is sent whole.
const SHORT_BYTES: usize = 256 << 10;

pub(super) async fn serve(exchange: &mut Exchange, renderer: Renderer) -> Result<HttpResponse, ApiError> {
    let selectors = options::selectors(&exchange.query)?;
    let (at, limit) = options::page(&exchange.query)?;
    let mut pages = renderer.endpoint().pages(&exchange.call.namespace, selectors, at, limit);
    pages.page_bytes *= renderer.shrinkage();
    send(exchange, renderer, None, pages).await
}

/// The list is its `opening`, if that has been read already, and then the pages.
pub(super) async fn send(
    exchange: &mut Exchange,
    renderer: Renderer,
    opening: Option<Listing>,
    pages: Pages,
) -> Result<HttpResponse, ApiError> {
    let (state, format) = (exchange.state.clone(), renderer.format());
    let reading = read_ahead(state.clone(), renderer, opening, pages);
    let (answer, goes_on) = state.limits.threads.run(reading).await?;
    exchange.read_goes_on = goes_on;
    let mut sender = match answer {
        Answer::Whole(body) => return Ok(exchange.respond(StatusCode::OK, format, body).await),
        Answer::Streamed(sender) => sender,
    };
    exchange.trail.iter().for_each(|trail| trail.response_body(format.encoding, None));
    let mut response = HttpResponse::Ok();
    response.content_type(format.encoding.media_type());
    if exchange.accepts_gzip() {
        sender.gzip = Some(GzEncoder::new(Vec::new(), Compression::fast()));
        response.insert_header((header::CONTENT_ENCODING, "gzip")).insert_header((header::VARY, "Accept-Encoding"));
    }
    Ok(response.streaming(stream::try_unfold(Some(sender), async |sender: Option<Box<Sender>>| {
        let Some(sender) = sender else { return Ok(None) };
        sender.state.limits.give_way().await;
        let piece = sender.state.limits.threads.clone().run(sender.next()).await;
        // The head has gone out, so all that is left is to break the body off.
        piece.map(Some).inspect_err(|error| tracing::error!(%error, "a list failed while it was sent"))
    })))
}

enum Answer {
    Whole(Vec<u8>),
    Streamed(Box<Sender>),
}

/// The first reading. It also says whether the answer has a continue token.
async fn read_ahead(
    state: Arc<State>,
    renderer: Renderer,
    opening: Option<Listing>,
    mut pages: Pages,
) -> Result<(Answer, bool), ApiError> {
    let mut listing = match opening {
        Some(opening) => opening,
        None => pages.opening().await?,
    };
    renderer.convert(&mut listing.items).await?;
    if pages.is_done() && listing.bytes() <= SHORT_BYTES * renderer.shrinkage() {
        renderer.announce(&listing.items).await;
        return Ok((Answer::Whole(renderer.list(&listing)?), listing.continue_token.is_some()));
    }

    let kept = std::mem::take(&mut listing.items);
    let mut again = pages.clone();
    again.counted = false;
    let is_binary = renderer.format().encoding == Encoding::Protobuf;
    let mut length = if is_binary { Some(renderer.binary_length(&kept).await?) } else { None };
    while !pages.is_done() {
        state.limits.give_way().await;
        listing = pages.next().await?;
        let mut items = std::mem::take(&mut listing.items);
        if let Some(length) = &mut length {
            renderer.convert(&mut items).await?;
            *length += renderer.binary_length(&items).await?;
        }
    }
    let frame = renderer.frame(&listing, length)?;
    let sender = Sender { state, renderer, frame, pages: again, items: kept.into(), gzip: None };
    Ok((Answer::Streamed(Box::new(sender)), listing.continue_token.is_some()))
}

struct Sender {
    state: Arc<State>,
    renderer: Renderer,
    frame: Frame,
    pages: Pages,
    /// Converted, and not yet sent.
    items: VecDeque<Object>,
    gzip: Option<GzEncoder<Vec<u8>>>,
}

impl Sender {
    /// The next piece, and the sender unless that was the last.
    async fn next(mut self: Box<Self>) -> Result<(Bytes, Option<Box<Self>>), ApiError> {
        if self.items.is_empty() {
            let mut items = self.pages.next().await?.items;
            self.renderer.convert(&mut items).await?;
            self.items = items.into();
        }
        let mut bytes = 0;
        let count = self.items.iter().take_while(|item| {
            let has_room = bytes < PIECE_BYTES * self.renderer.shrinkage();
            bytes += item.bytes();
            has_room
        });
        let count = count.count();
        let items: Vec<Object> = self.items.drain(..count).collect();
        let is_last = self.items.is_empty() && self.pages.is_done();
        self.renderer.announce(&items).await;
        let mut piece = self.frame.piece(self.renderer.items(&items)?, is_last)?;
        if let Some(gzip) = &mut self.gzip {
            let finish = |gzip: &mut GzEncoder<_>| if is_last { gzip.try_finish() } else { Ok(()) };
            gzip.write_all(&piece).and_then(|()| finish(gzip)).map_err(ApiError::internal)?;
            piece = std::mem::take(gzip.get_mut());
        }
        Ok((piece.into(), (!is_last).then_some(self)))
    }
}
