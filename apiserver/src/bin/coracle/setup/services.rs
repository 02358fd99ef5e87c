//! The systemd units of a machine, and the programs that they run.

use std::path::{Path, PathBuf};
use std::process::Command;

use coracle_kinds::Minor;

use super::plan::Plan;

/// Each unit with its program.
type Unit = (&'static str, &'static str);

const SERVER: [Unit; 1] = [("coracle", "coracle")];
const STOCK: [Unit; 2] =
    [("coracle-controller-manager", "kube-controller-manager"), ("coracle-scheduler", "kube-scheduler")];
const NODE: [Unit; 2] = [("coracle-kubelet", "kubelet"), ("coracle-proxy", "kube-proxy")];
/// Where systemd looks for a program that a unit names without a path.
const SEARCHED: [&str; 4] = ["/usr/local/sbin", "/usr/local/bin", "/usr/sbin", "/usr/bin"];

pub struct Services(Vec<Unit>);

impl Services {
    pub fn of(plan: &Plan) -> Self {
        let stock = STOCK.iter().filter(|_| plan.has_stock_components);
        Services(SERVER.iter().chain(stock).filter(|_| !plan.joins).chain(&NODE).copied().collect())
    }

    pub fn units(&self) -> Vec<&'static str> {
        self.0.iter().map(|(unit, _)| *unit).collect()
    }

    pub fn check_installed(&self) -> Result<(), String> {
        let missing: Vec<_> = self.0.iter().map(|(_, program)| *program).filter(|it| find(it).is_none()).collect();
        if missing.is_empty() { Ok(()) } else { Err(format!("put {} in /usr/local/bin first", missing.join(", "))) }
    }

    /// A restart makes them read their new configuration, and leaves pods running.
    pub fn start(&self) -> Result<(), String> {
        systemctl("daemon-reload", &[])?;
        // They end before the built-in controllers begin.
        if !self.0.contains(&STOCK[0]) {
            systemctl("disable", &["--now", STOCK[0].0, STOCK[1].0])?;
        }
        systemctl("enable", &self.units())?;
        self.units().into_iter().try_for_each(|unit| systemctl("restart", &[unit]))
    }
}

fn find(program: &str) -> Option<PathBuf> {
    SEARCHED.iter().map(|directory| Path::new(directory).join(program)).find(|path| path.is_file())
}

/// That of the installed controller manager, which works only with a server of its own minor or the next. Where that is
/// built in, the kubelet's, which may not be newer than the server.
pub fn stock_minor(plan: &Plan) -> Result<Minor, String> {
    let program = find(if plan.has_stock_components { STOCK[0].1 } else { NODE[0].1 }).unwrap_or_default();
    let output = Command::new(&program).arg("--version").output();
    let output = output.map_err(|error| format!("cannot run {program:?}: {error}"))?;
    minor_in(&String::from_utf8_lossy(&output.stdout)).map_err(|error| format!("the version of {program:?}: {error}"))
}

/// In a line such as `Kubernetes v1.34.3`.
fn minor_in(line: &str) -> Result<Minor, coracle_kinds::UnknownMinor> {
    let version = line.split_whitespace().last().unwrap_or_default();
    version.split('.').take(2).collect::<Vec<_>>().join(".").parse()
}

fn systemctl(verb: &str, units: &[&str]) -> Result<(), String> {
    match Command::new("systemctl").args(["--quiet", verb]).args(units).status() {
        Ok(status) if status.success() => Ok(()),
        Ok(_) => Err(format!("`systemctl {verb} {}` failed; `journalctl -u 'coracle*'` says why", units.join(" "))),
        Err(error) => Err(format!("cannot run systemctl: {error}")),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_minor_is_read_from_a_programs_version() {
        assert_eq!(minor_in("Kubernetes v1.35.2+vendor.1\n").unwrap().to_string(), "1.35");
        assert!(minor_in("Kubernetes v1.3.0").is_err() && minor_in("").is_err());
    }
}
