//! Checks a snapshot and says what it holds, without writing any of it anywhere.

use std::collections::BTreeMap;
use std::fmt::{self, Display, Formatter};
use std::io::{BufReader, Read};

use coracle_storage::Export;
use serde::Serialize;

use super::error::damaged;
use super::unpack::{Content, unpack};
use super::{Snapshot, SnapshotError};
use crate::operations::diagnostics::{ascii_json, inert};

/// Each definition adds one.
const MAX_RESOURCES: usize = 100_000;

/// What an intact snapshot holds. `Display` gives the screen of `coracle snapshot inspect`.
#[derive(Debug, Default, Serialize)]
#[serde(rename_all = "camelCase")]
#[non_exhaustive]
pub struct SnapshotContents {
    /// RFC 3339, by the clock of the machine that saved it.
    pub saved: String,
    pub revision: u64,
    pub objects: u64,
    /// How many objects each has, by names such as `pods` and `deployments.apps`.
    pub resources: BTreeMap<String, u64>,
    /// The names of the keys and certificates.
    pub files: Vec<String>,
}

impl Snapshot {
    /// Reads all of a snapshot, and fails if it is damaged. `progress` is as for [`Self::save`]. It blocks.
    pub fn inspect(
        input: &mut dyn Read,
        progress: &mut dyn FnMut(u64, u64),
    ) -> Result<SnapshotContents, SnapshotError> {
        let mut contents = SnapshotContents::default();
        let mut take = |content: Content| {
            match content {
                Content::Time(time) => contents.saved = coracle_schema::time::format(time),
                Content::KeyFile { name, .. } => contents.files.push(name.to_owned()),
                Content::Part(part) => {
                    let counted = Export::count(part, &mut contents.resources);
                    if counted.is_err() || contents.resources.len() > MAX_RESOURCES {
                        return Err(damaged("an object is malformed"));
                    }
                }
            }
            Ok(())
        };
        let snapshot = unpack(&mut BufReader::new(input), &mut take, progress)?;
        snapshot.check_count(contents.resources.values().sum())?;
        contents.files.sort();
        Ok(SnapshotContents { revision: snapshot.revision, objects: snapshot.objects, ..contents })
    }
}

impl SnapshotContents {
    /// Indented JSON, all in printable ASCII.
    pub fn to_json(&self) -> String {
        ascii_json(&serde_json::to_string_pretty(self).unwrap_or_default())
    }
}

impl Display for SnapshotContents {
    fn fmt(&self, out: &mut Formatter<'_>) -> fmt::Result {
        writeln!(out, "Saved     {}\nRevision  {}", self.saved, self.revision)?;
        writeln!(out, "Files     {}\nObjects   {}", inert(&self.files.join(" ")), self.objects)?;
        for (resource, count) in &self.resources {
            writeln!(out, "{count:>8}  {}", inert(resource))?;
        }
        write!(out, "\nThe snapshot is intact.")
    }
}
