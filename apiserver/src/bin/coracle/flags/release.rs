//! The flags that choose a minor of Kubernetes, its feature gates and its APIs.

use clap::Args;
use coracle::Config;

use super::boolean;

/// kube-apiserver's name for the part of it that these flags are about.
const COMPONENT: &str = "kube";

#[derive(Args)]
#[command(next_help_heading = "Kubernetes version")]
pub(super) struct ReleaseFlags {
    /// The minor to answer as, from 1.34 to 1.37. The store keeps it. [default: the store's, or 1.37 for a new store]
    #[arg(long, value_name = "VERSION")]
    emulated_version: Option<String>,
    /// Feature gates, such as EnvFiles=false. One that coracle does not implement can only be set to its default.
    #[arg(long, value_name = "NAME=BOOL,...", value_delimiter = ',', value_parser = gate)]
    feature_gates: Vec<Switch>,
    /// Built-in APIs to switch, such as batch/v1=false, batch/v1/cronjobs=false or api/all=false.
    #[arg(long, value_name = "API=BOOL,...", value_delimiter = ',', value_parser = api)]
    runtime_config: Vec<Switch>,
}

/// `None` for an empty item of a list.
type Switch = Option<(String, bool)>;

fn without_component(text: &str, separator: char) -> &str {
    let text = text.trim();
    text.split_once(separator).filter(|(name, _)| [COMPONENT, ""].contains(name)).map_or(text, |(_, rest)| rest)
}

fn gate(text: &str) -> Result<Switch, &'static str> {
    match without_component(text, ':').split_once('=') {
        Some((name, value)) => Ok(Some((name.trim().to_owned(), boolean(value.trim())?))),
        None if text.trim().is_empty() => Ok(None),
        None => Err("give NAME=true or NAME=false"),
    }
}

/// A name alone switches its API on.
fn api(text: &str) -> Result<Switch, &'static str> {
    let (name, value) = text.split_once('=').unwrap_or((text, ""));
    let is_on = value.trim().is_empty() || boolean(value.trim())?;
    Ok(Some((name.trim().to_owned(), is_on)).filter(|_| !text.trim().is_empty()))
}

impl ReleaseFlags {
    pub(super) fn apply(self, config: &mut Config) {
        let version = self.emulated_version.filter(|version| !version.is_empty());
        config.emulated_version = version.map(|version| without_component(&version, '=').to_owned());
        config.feature_gates = self.feature_gates.into_iter().flatten().collect();
        config.runtime_config = self.runtime_config.into_iter().flatten().collect();
    }
}
