//! Structured logs on standard error. Field values are quoted and escaped, so a client's text cannot forge a line.

use clap::ValueEnum;
use tracing::Level;
use tracing_subscriber::filter::Targets;
use tracing_subscriber::prelude::*;
use tracing_subscriber::reload;

#[derive(Debug, Clone, Copy, PartialEq, Eq, ValueEnum)]
pub enum LogFormat {
    Text,
    Json,
}

/// The verbosity from which kube-apiserver logs each request.
const REQUEST_VERBOSITY: u32 = 3;

fn targets(verbosity: u32) -> Targets {
    let level = if verbosity >= REQUEST_VERBOSITY { Level::DEBUG } else { Level::INFO };
    Targets::new().with_default(Level::WARN).with_target("coracle", level)
}

pub fn install(format: LogFormat, verbosity: &coracle::Verbosity) {
    let (filter, handle) = reload::Layer::new(targets(verbosity.get()));
    // It fails only when the log is gone.
    verbosity.on_change(move |level| drop(handle.reload(targets(level))));
    let layer = tracing_subscriber::fmt::layer().with_writer(std::io::stderr).log_internal_errors(false);
    let logs = tracing_subscriber::registry().with(filter);
    match format {
        LogFormat::Text => logs.with(layer).init(),
        LogFormat::Json => logs.with(layer.json().flatten_event(true)).init(),
    }
}
