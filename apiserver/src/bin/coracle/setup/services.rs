//! The systemd units of a machine, and the programs that they run.

use std::path::Path;
use std::process::Command;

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
        let is_missing =
            |program: &&str| SEARCHED.iter().all(|directory| !Path::new(directory).join(program).is_file());
        let missing: Vec<_> = self.0.iter().map(|(_, program)| *program).filter(is_missing).collect();
        if missing.is_empty() { Ok(()) } else { Err(format!("put {} in /usr/local/bin first", missing.join(", "))) }
    }

    /// A restart makes them read their new configuration, and leaves pods running.
    pub fn start(&self) -> Result<(), String> {
        systemctl("daemon-reload", &[])?;
        systemctl("enable", &self.units())?;
        self.units().into_iter().try_for_each(|unit| systemctl("restart", &[unit]))
    }
}

fn systemctl(verb: &str, units: &[&str]) -> Result<(), String> {
    match Command::new("systemctl").args(["--quiet", verb]).args(units).status() {
        Ok(status) if status.success() => Ok(()),
        Ok(_) => Err(format!("`systemctl {verb} {}` failed; `journalctl -u 'coracle*'` says why", units.join(" "))),
        Err(error) => Err(format!("cannot run systemctl: {error}")),
    }
}
