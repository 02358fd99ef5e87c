//! The Kubernetes release that this server is built to. Under emulation it still gives this one as its own.

use coracle_kinds::Minor;
use coracle_schema::{Value, json};

pub const MAJOR: &str = "1";
pub const MINOR: &str = "37";
/// Version checks ignore what follows the plus sign.
pub const GIT_VERSION: &str = concat!("v1.37.3+coracle.", env!("CARGO_PKG_VERSION"));

/// The operating system and processor, by Go's names.
pub fn platform() -> String {
    let processor = match std::env::consts::ARCH {
        "x86_64" => "amd64",
        "aarch64" => "arm64",
        "x86" => "386",
        other => other,
    };
    format!("{}/{processor}", std::env::consts::OS.replace("macos", "darwin"))
}

/// The answer to `/version`.
pub fn info(served: Minor) -> Value {
    json!({
        "major": MAJOR,
        "minor": MINOR,
        "emulationMajor": MAJOR,
        "emulationMinor": served.number().to_string(),
        "minCompatibilityMajor": MAJOR,
        "minCompatibilityMinor": (served.number() - 1).max(Minor::OLDEST.number()).to_string(),
        "gitVersion": GIT_VERSION,
        "gitCommit": "",
        "gitTreeState": "",
        "buildDate": "",
        "goVersion": "",
        "compiler": "rustc",
        "platform": platform(),
    })
}
