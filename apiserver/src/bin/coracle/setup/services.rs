//! The systemd units of a machine, and the programs that they run.

use std::path::{Path, PathBuf};
use std::process::Command;

use coracle_kinds::Minor;

/// Each unit with its program. A node that joins has only the last two.
const ALL: [(&str, &str); 5] = [
    ("coracle", "coracle"),
    ("coracle-controller-manager", "kube-controller-manager"),
    ("coracle-scheduler", "kube-scheduler"),
    ("coracle-kubelet", "kubelet"),
    ("coracle-proxy", "kube-proxy"),
];
/// Where systemd looks for a program that a unit names without a path.
const SEARCHED: [&str; 4] = ["/usr/local/sbin", "/usr/local/bin", "/usr/sbin", "/usr/bin"];

pub struct Services(&'static [(&'static str, &'static str)]);

impl Services {
    pub fn of(joins: bool) -> Self {
        Services(if joins { &ALL[3..] } else { &ALL })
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
        systemctl("enable", &self.units())?;
        self.units().into_iter().try_for_each(|unit| systemctl("restart", &[unit]))
    }
}

fn find(program: &str) -> Option<PathBuf> {
    SEARCHED.iter().map(|directory| Path::new(directory).join(program)).find(|path| path.is_file())
}

/// That of the installed controller manager, which works only with a server of its own minor or the next.
pub fn stock_minor() -> Result<Minor, String> {
    let program = find(ALL[1].1).unwrap_or_default();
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
