//! Structured logs on standard error. Field values are quoted and escaped, so a client's text cannot forge a line.

use clap::ValueEnum;
use tracing::Level;
use tracing_subscriber::filter::Targets;
use tracing_subscriber::prelude::*;

#[derive(Debug, Clone, Copy, PartialEq, Eq, ValueEnum)]
pub enum LogFormat {
    Text,
    Json,
}

/// The verbosity from which kube-apiserver logs each request.
const REQUEST_VERBOSITY: u8 = 3;

pub fn install(format: LogFormat, verbosity: &coracle::Verbosity) {
    let verbosity = verbosity.get();
    let level = if verbosity >= REQUEST_VERBOSITY { Level::DEBUG } else { Level::INFO };
    // actix warns each time that a client leaves in the middle of an HTTP/2 response, which is how watches end.
    let departures = if verbosity >= REQUEST_VERBOSITY { Level::WARN } else { Level::ERROR };
    let filter = Targets::new()
        .with_default(Level::WARN)
        .with_target("coracle", level)
        .with_target("actix_http::h2::dispatcher", departures);
    let layer = tracing_subscriber::fmt::layer().with_writer(std::io::stderr).log_internal_errors(false);
    let logs = tracing_subscriber::registry().with(filter);
    match format {
        LogFormat::Text => logs.with(layer).init(),
        LogFormat::Json => logs.with(layer.json().flatten_event(true)).init(),
    }
}
