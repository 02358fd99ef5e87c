//! Targets that give our parsers hostile input. No server has this module: `scripts/fuzz-parsers` builds it for
//! libFuzzer, and the unit tests run a seeded short form.
//!
//! A parser that is private to its folder is reached through a module named `fuzzing` there.

mod cel;
mod config;
mod decoders;
mod log;
mod objects;
mod patches;
mod restructure;
mod scalars;
mod seeds;
#[cfg(test)]
mod short_form;
mod snapshot;
mod spdy;
mod stored;

use std::collections::BTreeSet;
use std::path::Path;
use std::{fs, io};

pub use self::restructure::restructured;

pub struct Target {
    pub name: &'static str,
    /// Panics if the input shows a fault. `None` means that the parser has refused it.
    pub run: fn(&[u8]) -> Option<()>,
    seeds: fn() -> Vec<Vec<u8>>,
}

pub static TARGETS: [Target; 18] = [
    Target { name: "json", run: decoders::json, seeds: decoders::json_seeds },
    Target { name: "yaml", run: decoders::yaml, seeds: decoders::yaml_seeds },
    Target { name: "protobuf", run: decoders::protobuf, seeds: decoders::protobuf_seeds },
    Target { name: "patches", run: patches::run, seeds: patches::seeds },
    Target { name: "selectors", run: scalars::selector, seeds: || seeds::listed("selectors") },
    Target { name: "quantities", run: scalars::quantities, seeds: || seeds::listed("quantities") },
    Target { name: "scalars", run: scalars::others, seeds: || seeds::listed("scalars") },
    Target { name: "cel", run: cel::run, seeds: cel::seeds },
    Target { name: "built-in", run: objects::built_in, seeds: objects::built_in_seeds },
    Target { name: "custom", run: objects::custom, seeds: objects::custom_seeds },
    Target { name: "requests", run: crate::http::fuzzing::run, seeds: || seeds::listed("requests") },
    Target { name: "spdy", run: spdy::run, seeds: spdy::seeds },
    Target { name: "snapshot", run: snapshot::inspect, seeds: snapshot::seeds },
    Target { name: "restore", run: snapshot::restore, seeds: snapshot::seeds },
    Target { name: "log", run: log::run, seeds: log::seeds },
    Target { name: "stored", run: stored::run, seeds: stored::seeds },
    Target { name: "config", run: config::run, seeds: config::seeds },
    Target { name: "manifests", run: config::manifests, seeds: config::manifest_seeds },
];

/// Where numbers stop fitting.
const LIMITS: &str = "0 -1 255 65536 2147483647 -2147483648 4294967296 9223372036854775807 -9223372036854775808 \
    18446744073709551615 1e308 1e-400 0.000000001";

impl Target {
    /// Writes `NAME/corpus/` and `NAME/dictionary` for libFuzzer.
    #[cfg_attr(not(fuzzing), expect(dead_code))]
    pub fn prepare(&self, directory: &Path) -> io::Result<()> {
        let corpus = directory.join(self.name).join("corpus");
        fs::create_dir_all(&corpus)?;
        for (number, seed) in (self.seeds)().iter().enumerate() {
            fs::write(corpus.join(format!("seed-{number}")), seed)?;
        }
        let lines: String = self.words().iter().map(|word| format!("\"{word}\"\n")).collect();
        fs::write(corpus.with_file_name("dictionary"), lines)
    }

    /// What is worth splicing into an input. Without a sanitizer, libFuzzer cannot see which texts a parser compares.
    fn words(&self) -> BTreeSet<String> {
        let seeds = (self.seeds)().join(&b' ');
        let words = seeds.split(|byte| !byte.is_ascii_alphanumeric() && !b"$-_".contains(byte));
        let words = words.filter(|word| (2..40).contains(&word.len())).flat_map(str::from_utf8);
        words.chain(LIMITS.split(' ')).map(str::to_owned).collect()
    }
}

/// The first line of an input often says what the rest is.
fn split_head(input: &[u8]) -> Option<(&str, &[u8])> {
    let (head, rest) = split_at_mark(input, b"\n")?;
    Some((str::from_utf8(head).ok()?, rest))
}

fn split_at_mark<'a>(input: &'a [u8], mark: &[u8]) -> Option<(&'a [u8], &'a [u8])> {
    let at = input.windows(mark.len()).position(|window| window == mark)?;
    Some((&input[..at], &input[at + mark.len()..]))
}

/// What lies between the marks.
fn parts<'a>(mut input: &'a [u8], mark: &[u8]) -> Vec<&'a [u8]> {
    let mut parts = Vec::new();
    while let Some((part, rest)) = split_at_mark(input, mark) {
        parts.push(part);
        input = rest;
    }
    parts.push(input);
    parts
}
