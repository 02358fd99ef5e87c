//! Relays an exec or attach between a SPDY client and a kubelet.
//!
//! A command's outcome is a Status on the error stream, and client-go takes a connection that ends without one for a
//! success. So this follows the frames, and writes a failure there if the kubelet has written nothing.

use std::cell::Cell;
use std::fmt::Display;
use std::time::{Duration, Instant};

use coracle_registry::ApiError;
use tokio::io::split;
use tokio::sync::{Notify, mpsc};
use tokio_util::sync::CancellationToken;

use super::relay::{BackendWriter, both_ways, linger, send};
use super::spdy::{Frame, Frames, Openings, PING, SYN_STREAM};
use super::{Pipe, SHUTTING_DOWN};

/// The first version in which every command ends with a Status.
pub(crate) const COMMAND_PROTOCOL: &str = "v4.channel.k8s.io";

pub(super) fn cut_short(cause: impl Display) -> ApiError {
    ApiError::internal(format_args!("the connection to the kubelet ended before the command did: {cause}"))
}

pub(super) const STREAM_CLOSED: &str = "it closed the stream without a status";

/// Whether a client's ping may go on to the kubelet, which takes a command without traffic for an abandoned one.
///
/// A kubelet closes its socket as soon as it has written a command's output. A ping would then reset the connection,
/// and discard what has yet to be read. So pings go only to a kubelet that has been silent for a while.
#[derive(Default)]
pub(super) struct IdleTimer(Cell<Option<Instant>>);

impl IdleTimer {
    pub(super) async fn until<T>(&self, reading: impl Future<Output = T>) -> T {
        self.0.set(Some(Instant::now()));
        let read = reading.await;
        self.0.set(None);
        read
    }

    pub(super) fn is_long(&self) -> bool {
        self.0.get().is_some_and(|since| since.elapsed() > Duration::from_secs(3))
    }
}

pub(crate) async fn relay_command(mut client: Pipe, kubelet: Pipe, stopping: CancellationToken) {
    let ((from_client, mut to_client), (from_kubelet, to_kubelet)) = (split(&mut client), split(kubelet));
    // The error stream, from when the client opens it until something is written on it.
    let owed = &Cell::new(None);
    let (stalled, idle_timer) = (&Notify::new(), &IdleTimer::default());
    let (pings, mut pings_to_answer) = mpsc::channel(1);
    let upward = async move {
        let (mut frames, mut backend_writer) =
            (Frames::new(from_client), BackendWriter::new(to_kubelet, Some(stalled)));
        let mut openings = Some(Openings::new());
        while let Ok(frame) = frames.next().await {
            if let (Frame::Control { kind: SYN_STREAM, body, .. }, Some(reader)) = (&frame, &mut openings) {
                let found = reader.has_type(body, "error").ok();
                owed.set((found == Some(true)).then(|| frame.id()));
                openings.take_if(|_| found != Some(false));
            }
            if matches!(frame, Frame::Control { kind: PING, .. })
                && !frame.id().is_multiple_of(2)
                && !idle_timer.is_long()
            {
                let _ = pings.try_send(frame);
            } else {
                backend_writer.write(&frame.encode()).await;
            }
        }
        backend_writer.close().await;
    };
    let verdict = |error: ApiError| {
        let bytes = error.to_status().to_string().into();
        owed.take().map(|stream| Frame::Data { stream, last: false, bytes }.encode()).unwrap_or_default()
    };
    let downward = async move {
        let mut frames = Frames::new(from_kubelet);
        let failure = loop {
            let frame = tokio::select! {
                frame = idle_timer.until(frames.next()) => match frame {
                    Ok(frame) => frame,
                    Err(error) => break cut_short(error),
                },
                Some(ping) = pings_to_answer.recv() => ping,
                () = stalled.notified() => Frame::ping(2),
                () = stopping.cancelled() => break ApiError::internal(SHUTTING_DOWN),
            };
            if matches!(&frame, Frame::Data { stream, bytes, .. } if owed.get() == Some(*stream) && !bytes.is_empty()) {
                owed.set(None);
            }
            if owed.get().is_some_and(|stream| frame.ends(stream)) {
                send(&mut to_client, &verdict(cut_short(STREAM_CLOSED))).await?;
            }
            send(&mut to_client, &frame.encode()).await?;
        };
        send(&mut to_client, &verdict(failure)).await
    };
    both_ways(upward, downward).await;
    linger(&mut client).await;
}
