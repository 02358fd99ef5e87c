//! The named checks behind `/livez`, `/readyz` and `/healthz`.

mod stock;

use std::collections::{BTreeMap, HashMap};
use std::fmt::Write;
use std::sync::Arc;

use coracle_storage::{Error as StorageError, Store};
use parking_lot::RwLock;
use tokio_util::sync::CancellationToken;

/// What a failing check means.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Severity {
    /// A restart would cure it.
    Dead,
    /// Requests cannot be served.
    Unready,
    /// Something is wrong, but taking the server out of service would not help. Shown, and still 200.
    Degraded,
}

impl Severity {
    pub fn fails_livez(self) -> bool {
        self == Severity::Dead
    }

    pub fn fails_readyz(self) -> bool {
        self != Severity::Degraded
    }
}

type Probe = Arc<dyn Fn() -> Result<(), String> + Send + Sync>;

#[derive(Clone)]
pub struct Check {
    pub name: String,
    pub severity: Severity,
    pub probe: Probe,
}

/// How much a report tells its reader.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Detail {
    EveryCheck,
    /// The checks `FAMILY/NAME` share one line, since their names tell which APIs are installed.
    Families,
}

impl Check {
    fn shown_name(&self, detail: Detail) -> &str {
        // What can fail `/readyz` is built in, and a probe must be able to exclude it.
        let is_folded = detail == Detail::Families && !self.severity.fails_readyz();
        self.name.split_once('/').filter(|_| is_folded).map_or(&self.name, |(family, _)| family)
    }
}

/// Clones share their checks.
#[derive(Clone, Default)]
pub struct Health {
    /// By their number, in the order in which they were added.
    checks: Arc<RwLock<BTreeMap<u64, Check>>>,
}

/// Withdraws its check when it is dropped.
pub struct Registered(Health, u64);

impl Drop for Registered {
    fn drop(&mut self) {
        self.0.remove(self.1);
    }
}

impl Health {
    pub fn new(store: &Store, draining: &CancellationToken) -> Self {
        let health = Health::default();
        // Passes whenever a worker gets to run it.
        health.add("ping", Severity::Dead, || Ok(()));
        let (open, writable, draining) = (store.clone(), store.clone(), draining.clone());
        // Probes and dashboards know the store's check by this name.
        health.add("etcd", Severity::Unready, move || match open.health() {
            Err(error @ (StorageError::Closed | StorageError::Unavailable(_))) => Err(error.to_string()),
            _ => Ok(()),
        });
        health.add("store-writes", Severity::Degraded, move || writable.health().map_err(|error| error.to_string()));
        health.add("shutdown", Severity::Unready, move || {
            if draining.is_cancelled() { Err("the server is shutting down".to_owned()) } else { Ok(()) }
        });
        health
    }

    /// Returns the number by which the check can be removed.
    pub fn add(
        &self,
        name: &str,
        severity: Severity,
        probe: impl Fn() -> Result<(), String> + Send + Sync + 'static,
    ) -> u64 {
        let mut checks = self.checks.write();
        let number = checks.last_key_value().map_or(0, |(last, _)| last + 1);
        checks.insert(number, Check { name: name.to_owned(), severity, probe: Arc::new(probe) });
        number
    }

    /// For a check that goes with its owner, as that of a controller does at the end of a turn at leading.
    pub fn until_dropped(&self, number: u64) -> Registered {
        Registered(self.clone(), number)
    }

    pub fn remove(&self, number: u64) {
        self.checks.write().remove(&number);
    }

    /// The checks of `livez`, `readyz` or `healthz`.
    pub fn checks(&self, endpoint: &str) -> impl Iterator<Item = Check> + use<> {
        let applies = |check: &&Check| endpoint != "livez" || check.severity.fails_livez();
        self.checks.read().values().filter(applies).cloned().collect::<Vec<_>>().into_iter()
    }

    /// Runs one check of an endpoint, by its own name or by kube-apiserver's.
    pub fn run(&self, endpoint: &str, name: &str) -> Option<Result<(), String>> {
        match self.served(endpoint).find(|check| check.name == name) {
            Some(check) => Some((check.probe)()),
            None => Some(stock::names(endpoint).find(|stock| stock.name == name)?.run(&self.all())),
        }
    }

    /// Probes that restart a server ask `/healthz` too, and must leave one alone that is draining.
    fn served(&self, endpoint: &str) -> impl Iterator<Item = Check> {
        self.checks(endpoint).filter(move |check| check.name != "shutdown" || endpoint == "readyz")
    }

    fn all(&self) -> Vec<Check> {
        self.checks.read().values().cloned().collect()
    }

    /// Whether the endpoint passes, and a line for each check. Anyone may read this, so it gives no reasons:
    /// those are under the check's own path.
    pub fn report(&self, endpoint: &str, excluded: &[&str], detail: Detail) -> (bool, String) {
        let (mut passed, mut lines) = (true, Vec::<(String, bool)>::new());
        let mut places = HashMap::new();
        let informers =
            stock::names(endpoint).find(|it| it.name == stock::INFORMER_SYNC && excluded.contains(&it.name));
        for check in self.served(endpoint) {
            let name = check.shown_name(detail);
            let fails = !excluded.contains(&name) && (check.probe)().is_err();
            passed &= !(fails && check.severity.fails_readyz()) || informers.is_some_and(|it| it.stands_for(&check));
            let place = *places.entry(name.to_owned()).or_insert_with(|| {
                lines.push((name.to_owned(), false));
                lines.len() - 1
            });
            lines[place].1 |= fails;
        }
        // These only repeat what other checks say, and so decide nothing.
        let all = self.all();
        for stock in stock::names(endpoint) {
            places.insert(stock.name.to_owned(), lines.len());
            lines.push((stock.name.to_owned(), !excluded.contains(&stock.name) && stock.run(&all).is_err()));
        }
        let mut text = String::new();
        for (name, fails) in lines {
            let _ = match fails {
                true => writeln!(text, "[-]{name} failed: reason withheld"),
                false if excluded.contains(&name.as_str()) => writeln!(text, "[+]{name} excluded: ok"),
                false => writeln!(text, "[+]{name} ok"),
            };
        }
        let unknown = excluded.iter().filter(|name| !places.contains_key(**name));
        let unknown: Vec<String> = unknown.map(|name| format!("{name:?}")).collect();
        if !unknown.is_empty() {
            let _ = writeln!(text, "warn: some health checks cannot be excluded: no matches for {}", unknown.join(","));
        }
        let _ = writeln!(text, "{endpoint} check {}", if passed { "passed" } else { "failed" });
        (passed, text)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_failure_reaches_only_the_endpoints_of_its_severity() {
        let health = Health::default();
        health.add("disk", Severity::Degraded, || Err("full".to_owned()));
        let (passed, text) = health.report("readyz", &[], Detail::EveryCheck);
        assert!(passed && text.starts_with("[-]disk failed: reason withheld\n") && text.ends_with("check passed\n"));
        health.add("store", Severity::Unready, || Err("closed".to_owned()));
        assert!(!health.report("readyz", &[], Detail::EveryCheck).0);
        assert!(health.report("readyz", &["store"], Detail::EveryCheck).0);
        assert!(health.report("livez", &[], Detail::EveryCheck).0);
    }

    #[test]
    fn a_stock_name_fails_with_the_check_behind_it() {
        let health = Health::default();
        health.add("informer/garbage-collector/pods", Severity::Degraded, || Err("damaged".to_owned()));
        assert_eq!(health.run("readyz", "informer-sync"), Some(Ok(())));
        health.add("informer/rbac/roles", Severity::Unready, || Err("damaged".to_owned()));
        assert_eq!(health.run("readyz", "informer-sync"), Some(Err("informer/rbac/roles: damaged".to_owned())));
        assert!(health.report("readyz", &[], Detail::Families).1.contains("[-]informer-sync failed"));
        assert!(health.report("readyz", &["informer-sync"], Detail::Families).0);
        assert_eq!(health.run("livez", "informer-sync"), None);

        health.add("etcd", Severity::Unready, || Err("away".to_owned()));
        assert_eq!(health.run("livez", "etcd"), Some(Err("etcd: away".to_owned())));
        assert!(health.report("livez", &[], Detail::Families).0);
    }
}
