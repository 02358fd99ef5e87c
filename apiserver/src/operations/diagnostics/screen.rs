//! A diagnosis as one screen of text. Every line goes through [`section`], which makes it safe for a terminal.

use std::fmt::{self, Display, Formatter};

use super::Diagnosis;
use super::certificates::Expiry;
use super::document::{Failure, StoreStatus};
use super::groups::FailingGroup;
use super::problems::Problems;
use super::stuck::StuckClient;
use super::text::{clipped, inert};
use crate::persistence::encryption::KeyUse;

const MAX_LINE_BYTES: usize = 1200;

/// Writes `lines` beside a heading, or `ok` if there are none.
fn section(out: &mut Formatter<'_>, mut heading: &str, lines: impl IntoIterator<Item = String>) -> fmt::Result {
    for line in lines {
        writeln!(out, "{:<14}{}", std::mem::take(&mut heading), inert(&clipped(&line, MAX_LINE_BYTES)))?;
    }
    if heading.is_empty() { Ok(()) } else { writeln!(out, "{heading:<14}ok") }
}

fn marked(mark: &str, Failure { name, error }: &Failure) -> String {
    format!("{mark} {name}: {error}")
}

fn failure(failure: &Failure) -> String {
    marked("FAILING", failure)
}

fn key_use(KeyUse { resource, key, records, .. }: &KeyUse) -> String {
    format!("{resource}: {records} under {key}")
}

fn group(FailingGroup { group_version, reason, message, .. }: &FailingGroup) -> String {
    format!("FAILING {group_version}: {reason}: {message}")
}

fn client(client: &StuckClient) -> [String; 3] {
    let StuckClient { user, address, user_agent, resource, verb, code, reason, cause, count, .. } = client;
    let user = if user.is_empty() { "unauthenticated" } else { user };
    [
        format!("STUCK {user} at {address}, {user_agent}"),
        format!("  {verb} {resource}: {code} {reason}: {cause}"),
        format!("  {count} failures from {} to {}", client.first_time, client.last_time),
    ]
}

fn certificate(Expiry { name, not_after, problem }: &Expiry) -> String {
    match problem {
        Some(problem) => format!("{} {name}: ends {not_after}", problem.to_uppercase()),
        None if not_after.starts_with("9999") => format!("{name}: does not expire"),
        None => format!("{name}: ends {not_after}"),
    }
}

impl Display for Diagnosis {
    fn fmt(&self, out: &mut Formatter<'_>) -> fmt::Result {
        let status = &self.status;
        section(out, "Server", [format!("{} ({})", self.server, status.version)])?;
        let (served, available) = (&status.served_version, &status.available_version);
        if !served.is_empty() {
            let remark = match served == available {
                true => "the newest that is available".to_owned(),
                false => format!("and {available} is available with --emulated-version={available}"),
            };
            section(out, "Kubernetes", [format!("serving {served}, {remark}")])?;
        }
        let (live, ready) =
            (if status.live { "live" } else { "NOT LIVE" }, if status.ready { "ready" } else { "NOT READY" });
        let checks = status.failing_checks.iter().map(failure);
        section(out, "Health", [format!("{live}, {ready}")].into_iter().chain(checks))?;
        let StoreStatus { revision, objects, size_bytes, write_error } = &status.store;
        let size = format!("revision {revision}, {objects} objects, {:.1} MiB", *size_bytes as f64 / 1048576.0);
        let writes = write_error.iter().map(|error| format!("FAILING writes: {error}"));
        section(out, "Store", [size].into_iter().chain(writes))?;
        if !status.encryption.is_empty() {
            section(out, "Encryption", status.encryption.iter().map(key_use))?;
        }
        section(out, "API groups", self.failing_groups.iter().map(group))?;
        section(out, "Informers", status.failing_informers.iter().map(failure))?;
        section(out, "Controllers", status.failing_controllers.iter().map(failure))?;
        if !status.failing_manifests.is_empty() {
            section(out, "Manifests", status.failing_manifests.iter().map(failure))?;
        }
        section(out, "Namespaces", status.stuck_namespaces.iter().map(|it| marked("STUCK", it)))?;
        section(out, "Nodes", status.unready_nodes.iter().map(|it| marked("NOT READY", it)))?;
        section(out, "Clients", status.stuck_clients.iter().flat_map(client))?;
        section(out, "Certificates", self.certificates.iter().map(certificate))?;
        let Problems { counted, ignored, unmatched } = &self.problems;
        for (heading, names) in [("Problems", counted), ("Ignored", ignored), ("Not found", unmatched)] {
            if !names.is_empty() {
                section(out, heading, [names.join(", ")])?;
            }
        }
        match counted.len() {
            0 if ignored.is_empty() => write!(out, "\nNothing is wrong."),
            0 => write!(out, "\nNothing else is wrong."),
            1 => write!(out, "\n1 problem."),
            many => write!(out, "\n{many} problems."),
        }
    }
}
