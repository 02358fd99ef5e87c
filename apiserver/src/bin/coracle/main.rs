//! The `coracle` command.

mod commands;
mod envtest;
mod flags;
mod heap;
mod kubeconfig;
mod logging;
mod migrate;
mod repair;
mod setup;
mod snapshot;
mod status;
mod systemd;
mod token;

use std::error::Error;
use std::io::Write;
use std::process::ExitCode;

use clap::Parser;
use coracle::{Config, Server};
use rustix::process::{Resource, Rlimit, getrlimit, setrlimit};
use tokio::signal::unix::{SignalKind, signal};

use crate::commands::{Cli, Command};

fn main() -> ExitCode {
    let arguments = match envtest::arguments() {
        Ok(Some(arguments)) => arguments,
        other => return exit_code(other.map(drop)),
    };
    let flags = match Cli::parse_from(arguments).command {
        Command::Serve(flags) => *flags,
        Command::Migrate(flags) => return migrate::run(&flags.into_migration()),
        Command::Status(flags) => return status::run(flags),
        Command::Envtest { dir } => return exit_code(envtest::fill(&dir)),
        Command::Kubeconfig(flags) => return exit_code(kubeconfig::run(flags)),
        Command::Token(flags) => return exit_code(token::run(flags)),
        Command::Setup(flags) => return exit_code(setup::run(flags)),
        Command::Snapshot(action) => return exit_code(snapshot::run(action)),
        Command::Repair(flags) => return exit_code(repair::run(flags)),
    };
    let format = flags.logging.logging_format;
    let config = flags.into_config();
    logging::install(format, &config.verbosity);
    // Many systems start a process with room for only 1024 connections, and let it ask for more.
    let files = getrlimit(Resource::Nofile);
    if let Err(error) = setrlimit(Resource::Nofile, Rlimit { current: files.maximum, ..files }) {
        tracing::warn!(%error, "cannot raise the limit on open files");
    }
    let runtime = tokio::runtime::Builder::new_current_thread().enable_all().build();
    exit_code(runtime.map_err(Into::into).and_then(|runtime| runtime.block_on(serve(config))))
}

fn exit_code(outcome: Result<(), Box<dyn Error>>) -> ExitCode {
    match outcome {
        Ok(()) => ExitCode::SUCCESS,
        Err(error) => {
            let _ = writeln!(std::io::stderr(), "coracle: {error}");
            ExitCode::FAILURE
        }
    }
}

async fn serve(config: Config) -> Result<(), Box<dyn Error>> {
    let (mut terminate, mut interrupt) = (signal(SignalKind::terminate())?, signal(SignalKind::interrupt())?);
    heap::configure(config.watch_cache_budget);
    let server = Server::start(config).await?;
    // A closed standard output is no reason to stop serving.
    let _ = writeln!(std::io::stdout(), "export KUBECONFIG={}", shell_word(&server.kubeconfig().to_string_lossy()));
    systemd::notify("READY=1");
    tokio::select! {
        never = systemd::feed_watchdog(&server) => match never {},
        never = heap::keep_trimmed() => match never {},
        _ = terminate.recv() => {}
        _ = interrupt.recv() => {}
        () = server.stopped() => return Err("the listener failed; the log above says why".into()),
    }
    tracing::info!("stopping");
    systemd::notify("STOPPING=1");
    server.stop().await;
    Ok(())
}

/// Quotes text so that a shell reads it back unchanged.
fn shell_word(text: &str) -> String {
    if text.chars().all(|c| c.is_ascii_alphanumeric() || "/._-+,:@%".contains(c)) {
        return text.to_owned();
    }
    format!("'{}'", text.replace('\'', r"'\''"))
}

#[cfg(test)]
mod tests {
    #[test]
    fn a_path_stays_one_word() {
        assert_eq!(super::shell_word("/var/lib/coracle"), "/var/lib/coracle");
        assert_eq!(super::shell_word("/a b/it's $(x)"), r"'/a b/it'\''s $(x)'");
    }
}
