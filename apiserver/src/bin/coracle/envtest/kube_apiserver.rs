//! Makes `coracle serve` behave as the bare kube-apiserver that envtest or kubeadm's manifest means to start.

use std::error::Error;
use std::ffi::OsString;
use std::io::Write;
use std::path::{Path, PathBuf};

use super::{etcd, value};
use crate::flags::Word;

/// The built-in controllers to run, none of which kube-apiserver has.
const CONTROLLERS: &str = "CORACLE_CONTROLLERS";
/// How many nodes to simulate, on a server that is a whole control plane.
const SIMULATED_NODES: &str = "CORACLE_SIMULATED_NODES";
/// kube-apiserver's default.
const CERT_DIR: &str = "/var/run/kubernetes";

pub struct Adapted {
    pub words: Vec<Word>,
    /// Whether etcd has the objects and flags name the keys, so that a temporary data directory will do.
    pub keeps_nothing: bool,
}

fn flag(name: &str, value: impl Into<OsString>) -> Word {
    Word { name: name.to_owned(), value: Some(value.into()) }
}

fn has(flags: &[Word], name: &str) -> bool {
    flags.iter().any(|flag| flag.name == name)
}

fn is_on(flags: &[Word], name: &str) -> bool {
    has(flags, name) && !matches!(value(flags, name), Some("0" | "f" | "F" | "false" | "FALSE" | "False"))
}

/// `None` once `--version` has been answered.
pub fn adapt(mut flags: Vec<Word>) -> Result<Option<Adapted>, Box<dyn Error>> {
    if is_on(&flags, "version") {
        writeln!(std::io::stdout(), "Kubernetes {}", coracle_runtime::version::GIT_VERSION)?;
        return Ok(None);
    }
    flags.retain(|flag| flag.name != "version");
    let cert_dir = value(&flags, "cert-dir").map(PathBuf::from);
    // envtest always names a directory for certificates.
    let servers = value(&flags, "etcd-servers").filter(|_| cert_dir.is_some()).unwrap_or_default();
    let stand_in = etcd::data_dir(servers).map_err(|error| format!("cannot reach --etcd-servers: {error}"))?;
    let has_place = has(&flags, "data-dir") || has(&flags, "temporary");
    let has_keys = ["tls-cert-file", "service-account-signing-key-file"].map(|name| value(&flags, name).is_some());
    let keeps_nothing = !has_place && cert_dir.is_none() && has_keys == [true; 2];

    let mut defaults = stock_defaults(&flags, stand_in.is_some());
    // Without etcd, the missing --data-dir is reported.
    if !has_place && has(&flags, "etcd-servers") {
        let lasting = stand_in.as_deref().or(cert_dir.as_deref()).unwrap_or(Path::new(CERT_DIR)).join("coracle");
        defaults.push(flag("data-dir", if keeps_nothing { std::env::temp_dir() } else { lasting }));
    }
    defaults.extend(controllers(&flags));
    defaults.retain(|default| !has(&flags, &default.name));
    let enables = |flag: &Word| {
        let names = flag.value.as_ref().filter(|_| flag.name == "enable-admission-plugins");
        names.is_some_and(|names| names.to_string_lossy().split(',').any(|name| name == "NodeRestriction"))
    };
    if !flags.iter().any(enables) {
        defaults.push(flag("disable-admission-plugins", "NodeRestriction"));
    }
    flags.retain(|flag| stand_in.is_none() || flag.name != "etcd-servers");
    defaults.extend(flags);
    Ok(Some(Adapted { words: defaults, keeps_nothing }))
}

/// Where kube-apiserver's differ from those of `coracle serve`. Its `--authorization-mode=AlwaysAllow` is not taken over.
fn stock_defaults(flags: &[Word], is_test: bool) -> Vec<Word> {
    let mut defaults = vec![flag("enable-bootstrap-token-auth", "false"), flag("allow-privileged", "false")];
    if !is_test {
        let is_ipv6 = value(flags, "advertise-address").is_some_and(|address| address.contains(':'));
        defaults.push(flag("bind-address", if is_ipv6 { "::" } else { "0.0.0.0" }));
        defaults.push(flag("service-cluster-ip-range", "10.0.0.0/24"));
    }
    // A proxy that was never told of this header would pass on a client's own.
    if has(flags, "requestheader-client-ca-file") {
        defaults.push(flag("requestheader-uid-headers", ""));
    }
    defaults
}

fn controllers(flags: &[Word]) -> Vec<Word> {
    let nodes = std::env::var(SIMULATED_NODES).ok().filter(|count| !count.is_empty());
    let base = if nodes.is_some() || is_on(flags, "control-plane") { "*" } else { "event-expiry" };
    let list = flag("controllers", format!("{base},{}", std::env::var(CONTROLLERS).unwrap_or_default()));
    let simulation =
        nodes.into_iter().flat_map(|count| [flag("control-plane", "true"), flag("simulated-nodes", count)]);
    simulation.chain([list]).collect()
}
