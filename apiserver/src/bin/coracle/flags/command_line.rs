//! From the words of the command line to a command, or to one line that names every fault in them.

use std::error::Error;
use std::ffi::OsString;
use std::io::Write;

use clap::error::ErrorKind;
use clap::{Args, CommandFactory, FromArgMatches};

use super::review::{Ignored, Review, Word, split};
use super::{Serve, stock};
use crate::commands::{Cli, Command};
use crate::envtest;

const BAD_FLAGS: i32 = 2;

/// Exits after `--help` and on bad flags. Under the name `etcd`, this does the whole job and then gives `None`.
pub fn parse() -> Result<Option<(Cli, Ignored)>, Box<dyn Error>> {
    let mut words = std::env::args_os().peekable();
    let program = words.next().unwrap_or_default();
    let serve = || Serve::augment_args(clap::Command::new("serve"));
    let parsed = match std::path::Path::new(&program).file_name().and_then(|name| name.to_str()) {
        Some(envtest::ETCD) => return envtest::etcd::run(&split(&serve(), words)).map(|()| None),
        Some(envtest::KUBE_APISERVER) => {
            let serve = serve();
            let Some(adapted) = envtest::kube_apiserver::adapt(split(&serve, words))? else { return Ok(None) };
            parse_serve(&serve, &adapted.words).map(|(mut cli, ignored)| {
                if let Command::Serve(flags) = &mut cli.command {
                    flags.keeps_nothing = adapted.keeps_nothing;
                }
                (cli, ignored)
            })
        }
        _ if words.next_if(|word| word == "serve").is_some() => {
            let serve = serve();
            parse_serve(&serve, &split(&serve, words))
        }
        _ => with_clap(words).map(|cli| (cli, Ignored::default())).map_err(|error| one_line(&error)),
    };
    parsed.map(Some).map_err(|faults| {
        let _ = writeln!(std::io::stderr(), "coracle: {faults}");
        std::process::exit(BAD_FLAGS)
    })
}

fn with_clap(words: impl IntoIterator<Item = OsString>) -> Result<Cli, clap::Error> {
    let command = Cli::command().mut_subcommand("serve", |serve| {
        serve.after_long_help(stock::summary()).version(env!("CARGO_PKG_VERSION")).display_name("coracle")
    });
    let matches = command.try_get_matches_from(std::iter::once("coracle".into()).chain(words));
    let matches = matches.inspect_err(|error| {
        if !error.use_stderr() || error.kind() == ErrorKind::DisplayHelpOnMissingArgumentOrSubcommand {
            error.exit()
        }
    });
    Cli::from_arg_matches(&matches?)
}

pub(super) fn parse_serve(serve: &clap::Command, words: &[Word]) -> Result<(Cli, Ignored), String> {
    let Review { words, ignored, mut refusals } = Review::of(serve, words);
    let error = match with_clap(std::iter::once("serve".into()).chain(words.clone())) {
        Ok(cli) if refusals.is_empty() => return Ok((cli, ignored)),
        Ok(Cli { command: Command::Serve(flags) }) => {
            refusals.extend(flags.into_config().check().err().map(|fault| fault.to_string()));
            None
        }
        outcome => outcome.err(),
    };
    // clap stops at the first fault, so it is shown each flag alone.
    let mut alone = serve.clone().no_binary_name(true);
    let flags = words.iter().filter(|word| word.as_encoded_bytes().starts_with(b"--"));
    let errors = flags.filter_map(|flag| alone.try_get_matches_from_mut([flag]).err());
    let of_one_flag = [ErrorKind::UnknownArgument, ErrorKind::InvalidValue, ErrorKind::ValueValidation];
    let faults = error.into_iter().chain(errors.filter(|error| of_one_flag.contains(&error.kind())));
    refusals.extend(faults.map(|error| one_line(&error)));
    refusals.sort();
    refusals.dedup();
    Err(refusals.join(". "))
}

/// clap's message and its tips, without the usage. What the user typed cannot move the cursor.
fn one_line(error: &clap::Error) -> String {
    let text = error.to_string();
    let lines = text.trim_start_matches("error: ").lines().map(str::trim).filter(|line| !line.is_empty());
    let lines = lines.take_while(|line| !line.starts_with("Usage: ") && !line.starts_with("For more information"));
    let line = lines.collect::<Vec<_>>().join(" ").replace(" tip: ", "; ").replace(char::is_control, "?");
    let has_cure = matches!(error.kind(), ErrorKind::InvalidValue | ErrorKind::ValueValidation) || line.contains("; ");
    if has_cure { line } else { format!("{line}; see --help") }
}
