//! The `coracle` command.

mod about;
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
mod streams;
mod systemd;
mod temporary;
mod token;

use std::error::Error;
use std::io::Write;
use std::process::ExitCode;

use coracle::{Config, Server};
use futures_util::future::OptionFuture;
use rustix::process::{Resource, Rlimit, getrlimit, setrlimit};
use tokio::signal::unix::{SignalKind, signal};

use crate::commands::Command;

fn main() -> ExitCode {
    // First of all, since a parent that has ended cannot be told from the process that adopts this one.
    let parent = std::os::unix::process::parent_id();
    let (cli, ignored) = match flags::parse() {
        Ok(Some(parsed)) => parsed,
        other => return exit_code(other.map(drop)),
    };
    let flags = match cli.command {
        Command::Serve(flags) => *flags,
        Command::Migrate(flags) => return migrate::run(&flags.into_migration()),
        Command::Status(flags) => return status::run(flags),
        Command::Envtest { dir } => return exit_code(envtest::fill(&dir)),
        Command::Kubeconfig(flags) => return exit_code(kubeconfig::run(flags)),
        Command::Token(flags) => return exit_code(token::run(flags)),
        Command::Setup(flags) => return exit_code(setup::run(flags)),
        Command::Snapshot(action) => return exit_code(snapshot::run(action)),
        Command::Repair(flags) => return exit_code(repair::run(flags)),
        Command::Version { output } => return exit_code(about::version(output)),
        Command::Completions { shell } => return exit_code(about::completions(shell)),
        Command::Man(flags) => return exit_code(about::man(flags)),
    };
    let parent = flags.place.temporary.then_some(parent);
    let format = flags.logging.logging_format;
    let config = flags.into_config();
    logging::install(format, &config.verbosity);
    ignored.log();
    // Many systems start a process with room for only 1024 connections, and let it ask for more.
    let files = getrlimit(Resource::Nofile);
    if let Err(error) = setrlimit(Resource::Nofile, Rlimit { current: files.maximum, ..files }) {
        tracing::warn!(%error, "cannot raise the limit on open files");
    }
    let runtime = tokio::runtime::Builder::new_current_thread().enable_all().build();
    exit_code(runtime.map_err(Into::into).and_then(|runtime| runtime.block_on(serve(config, parent))))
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

/// `parent` is the process that a temporary server must not outlive.
async fn serve(config: Config, parent: Option<u32>) -> Result<(), Box<dyn Error>> {
    let (mut terminate, mut interrupt) = (signal(SignalKind::terminate())?, signal(SignalKind::interrupt())?);
    let abandoned = parent.map(temporary::abandoned).transpose()?;
    heap::configure(config.watch_cache_budget);
    let server = Server::start(config).await?;
    let printed =
        writeln!(std::io::stdout(), "export KUBECONFIG={}", shell_word(&server.kubeconfig().to_string_lossy()));
    // A closed standard output is no reason to stop serving, unless nobody can find the server without that line.
    if let (Err(error), Some(_)) = (printed, &abandoned) {
        return Err(format!("cannot say where the temporary server is: {error}; read its standard output").into());
    }
    systemd::notify("READY=1");
    tokio::select! {
        never = systemd::feed_watchdog(&server) => match never {},
        never = heap::keep_trimmed() => match never {},
        _ = terminate.recv() => {}
        _ = interrupt.recv() => {}
        Some(()) = OptionFuture::from(abandoned) => {}
        () = server.stopped() => return Err("the listener failed; the log above says why".into()),
    }
    tracing::info!("stopping");
    systemd::notify("STOPPING=1");
    // A second signal cuts a shutdown delay short.
    tokio::select! {
        () = server.stop() => {}
        _ = terminate.recv() => {}
        _ = interrupt.recv() => {}
    }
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
