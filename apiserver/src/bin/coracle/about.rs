//! `coracle version`, `coracle completions` and `coracle man`: what the program says about itself.

use std::error::Error;
use std::path::PathBuf;

use clap::{Args, CommandFactory};
use clap_complete::Shell;
use coracle_kinds::Minor;
use coracle_runtime::version::{GIT_VERSION, platform};

use crate::commands::Cli;
use crate::flags::Output;
use crate::streams::print;

#[derive(Args)]
pub struct Man {
    /// Such as `serve` or `snapshot save` [default: the overview]
    command: Vec<String>,
    /// Write every page into this directory instead. Made if it is missing.
    #[arg(long, value_name = "DIR", conflicts_with = "command")]
    dir: Option<PathBuf>,
}

pub fn version(output: Output) -> Result<(), Box<dyn Error>> {
    let (own, platform) = (env!("CARGO_PKG_VERSION"), platform());
    let (oldest, newest) = (Minor::OLDEST.to_string(), Minor::NEWEST.to_string());
    Ok(print(match output {
        Output::Text => {
            format!(
                "coracle {own}\nKubernetes {GIT_VERSION}, and can serve {oldest} to {newest}\nBuilt for {platform}\n"
            )
        }
        Output::Json => {
            let document = serde_json::json!({
                "version": own, "gitVersion": GIT_VERSION, "oldestMinor": oldest, "newestMinor": newest,
                "platform": platform,
            });
            format!("{document:#}\n")
        }
    })?)
}

pub fn completions(shell: Shell) -> Result<(), Box<dyn Error>> {
    // The generator panics if its output fails.
    let mut script = Vec::new();
    clap_complete::generate(shell, &mut Cli::command(), "coracle", &mut script);
    Ok(print(script)?)
}

pub fn man(Man { command: names, dir }: Man) -> Result<(), Box<dyn Error>> {
    let mut all = Cli::command().disable_help_subcommand(true);
    if let Some(dir) = dir {
        let written = std::fs::create_dir_all(&dir).and_then(|()| clap_mangen::generate_to(all, &dir));
        return Ok(written.map_err(|error| format!("cannot write to {dir:?}: {error}"))?);
    }
    all.build();
    let command = names.iter().try_fold(&all, |command, name| command.find_subcommand(name));
    let command = command.ok_or_else(|| format!("{:?} is no command; `coracle --help` lists them", names.join(" ")))?;
    let mut page = Vec::new();
    clap_mangen::Man::new(command.clone()).render(&mut page)?;
    Ok(print(page)?)
}
