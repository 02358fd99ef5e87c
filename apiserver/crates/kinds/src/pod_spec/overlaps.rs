//! Warns of files in one volume that would overwrite each other, or need a directory where another file is.

use std::fmt;

use coracle_schema::Cursor;

use super::projections::PROJECTIONS;
use super::set_members;
use super::warnings::MAX_WARNINGS;

/// Every file is compared with those before it, so only this many are looked at.
const MAX_FILES: usize = 1000;
/// How much of a name or path a warning repeats, in bytes.
const MAX_QUOTED: usize = 1024;

const CERTIFICATE_FILES: [(&str, &str); 3] =
    [("certificateChainPath", "chain"), ("keyPath", "key"), ("credentialBundlePath", "credential bundle")];

struct File<'a> {
    path: &'a str,
    origin: Origin<'a>,
}

/// Where a file comes from. It is put into words only for a warning.
#[derive(Clone)]
enum Origin<'a> {
    /// The volume has one source.
    Volume,
    Projection(&'static str, Cursor<'a>),
    Certificate(&'static str),
}

impl fmt::Display for Origin<'_> {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Origin::Volume => Ok(()),
            Origin::Projection(member, projection) => write!(out, " ({})", describe(member, projection)),
            Origin::Certificate(part) => write!(out, " (PodCertificate {part})"),
        }
    }
}

pub(super) fn warn(volume: &Cursor<'_>, warnings: &mut Vec<String>) {
    let name = volume.get("name").str();
    for (member, source) in set_members(volume, &["configMap", "secret", "downwardAPI"]) {
        let title = || format!("volume {name:?} ({})", describe(member, &source));
        let mut files = Vec::new();
        paths(member, &source).into_iter().for_each(|path| add(&title, path, Origin::Volume, &mut files, warnings));
    }
    let title = || format!("volume {name:?} (Projected)");
    let mut files = Vec::new();
    for source in volume.get("projected.sources").items() {
        let projections = set_members(&source, PROJECTIONS);
        let Some((member, projection)) = projections.first() else {
            warnings.push(format!("{} has no sources provided", title()));
            continue;
        };
        if *member == "podCertificate" {
            for (field, part) in CERTIFICATE_FILES.into_iter().filter(|(field, _)| projection.get(field).exists()) {
                add(&title, projection.get(field).str(), Origin::Certificate(part), &mut files, warnings);
            }
            continue;
        }
        for path in paths(member, projection) {
            add(&title, path, Origin::Projection(member, projection.clone()), &mut files, warnings);
        }
    }
}

fn describe(member: &str, source: &Cursor<'_>) -> String {
    // The sources call the field differently.
    let name = ["name", "secretName", "signerName"]
        .iter()
        .find_map(|field| source.value()[field].as_str())
        .unwrap_or_default();
    let name = clipped(name);
    match member {
        "configMap" => format!("ConfigMap {name:?}"),
        "secret" => format!("Secret {name:?}"),
        "downwardAPI" => "DownwardAPI".to_owned(),
        "clusterTrustBundle" => format!("ClusterTrustBundle {name:?}"),
        _ => "ServiceAccountToken".to_owned(),
    }
}

fn paths<'a>(member: &str, source: &Cursor<'a>) -> Vec<&'a str> {
    match member {
        "serviceAccountToken" | "clusterTrustBundle" => vec![source.get("path").str()],
        _ => source.get("items").items().map(|item| item.get("path").str()).collect(),
    }
}

fn add<'a>(
    title: &dyn Fn() -> String,
    path: &'a str,
    origin: Origin<'a>,
    files: &mut Vec<File<'a>>,
    warnings: &mut Vec<String>,
) {
    if files.len() >= MAX_FILES || warnings.len() >= MAX_WARNINGS {
        return;
    }
    let path = path.trim_end_matches('/');
    let contains = |outer: &str, inner: &str| {
        inner.strip_prefix(outer).is_some_and(|rest| matches!(rest.bytes().next(), None | Some(b'/')))
    };
    for other in files.iter().filter(|other| contains(other.path, path) || contains(path, other.path)) {
        warnings.push(format!(
            "{}: overlapping paths: {:?}{origin} with {:?}{}",
            title(),
            clipped(path),
            clipped(other.path),
            other.origin
        ));
    }
    files.push(File { path, origin });
}

fn clipped(text: &str) -> &str {
    &text[..text.floor_char_boundary(MAX_QUOTED)]
}
