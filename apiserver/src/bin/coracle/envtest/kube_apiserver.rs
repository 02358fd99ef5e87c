//! Turns the flags that envtest gives kube-apiserver into a `coracle serve` that behaves as that bare server would.

use std::error::Error;
use std::ffi::OsString;
use std::io::{self, Write};
use std::path::Path;

use clap::CommandFactory;

use super::{Flag, etcd, value};
use crate::commands::Cli;

/// The built-in controllers to run, none of which kube-apiserver has.
const CONTROLLERS: &str = "CORACLE_CONTROLLERS";
/// How many nodes to simulate, on a server that is a whole control plane.
const SIMULATED_NODES: &str = "CORACLE_SIMULATED_NODES";

pub(super) fn arguments(flags: &[Flag]) -> Result<Vec<OsString>, Box<dyn Error>> {
    let mut words = vec!["coracle".to_owned(), "serve".to_owned()];
    match flags.first().map(|(name, _)| name.as_str()) {
        Some("help" | "h") => return Ok(["coracle", "serve", "--help"].map(OsString::from).into()),
        Some("version") => return Ok(["coracle", "--version"].map(OsString::from).into()),
        _ => {}
    }
    let servers = value(flags, "etcd-servers").ok_or("under this name, coracle needs the flags that envtest gives")?;
    let cert_dir = Path::new(value(flags, "cert-dir").ok_or("--cert-dir is missing")?);
    let stand_in = etcd::data_dir(servers).map_err(|error| format!("cannot reach {servers:?}: {error}"))?;
    let data_dir = stand_in.as_deref().unwrap_or(cert_dir).join("coracle");
    words.push(format!("--data-dir={}", data_dir.display()));
    if value(flags, "tls-cert-file").is_none() {
        words.push(format!("--tls-cert-file={}", cert_dir.join("apiserver.crt").display()));
        words.push(format!("--tls-private-key-file={}", cert_dir.join("apiserver.key").display()));
    }
    let nodes = std::env::var(SIMULATED_NODES).ok().filter(|count| !count.is_empty());
    let is_control_plane = nodes.is_some()
        || flags.iter().any(|(name, value)| name == "control-plane" && value.as_deref() != Some("false"));
    words.extend(
        nodes.into_iter().flat_map(|count| ["--control-plane".to_owned(), format!("--simulated-nodes={count}")]),
    );
    let base = if is_control_plane { "*" } else { "event-expiry" };
    words.push(format!("--controllers={base},{}", std::env::var(CONTROLLERS).unwrap_or_default()));
    words.push("--enable-bootstrap-token-auth=false".to_owned());
    let enables = |(name, value): &Flag| {
        name == "enable-admission-plugins" && value.as_ref().is_some_and(|names| names.contains("NodeRestriction"))
    };
    if !flags.iter().any(enables) {
        words.push("--disable-admission-plugins=NodeRestriction".to_owned());
    }

    let command = Cli::command();
    let known: Vec<_> = command.find_subcommand("serve").into_iter().flat_map(|serve| serve.get_arguments()).collect();
    for (name, value) in flags {
        if name == "cert-dir" || (name == "etcd-servers" && stand_in.is_some()) {
            continue;
        }
        if known.iter().any(|flag| flag.get_long() == Some(name)) {
            words.push(value.as_ref().map_or_else(|| format!("--{name}"), |value| format!("--{name}={value}")));
        } else {
            writeln!(io::stderr(), "coracle: --{} is ignored", name.escape_debug())?;
        }
    }
    Ok(words.into_iter().map(OsString::from).collect())
}
