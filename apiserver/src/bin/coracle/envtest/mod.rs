//! A drop-in for controller-runtime's envtest, which runs programs called `etcd` and `kube-apiserver` from the
//! directory in `KUBEBUILDER_ASSETS`. There, both names are links to this binary, which acts by its name.

mod assets;
mod etcd;
mod kube_apiserver;

use std::error::Error;
use std::ffi::OsString;
use std::path::Path;

pub use assets::fill;

const ETCD: &str = "etcd";
const KUBE_APISERVER: &str = "kube-apiserver";

/// The command line in coracle's own terms. As `etcd`, this does the whole job, and then gives `None`.
pub fn arguments() -> Result<Option<Vec<OsString>>, Box<dyn Error>> {
    let all: Vec<OsString> = std::env::args_os().collect();
    let flags = || all.iter().skip(1).map(|word| word.to_string_lossy().into_owned());
    match all.first().and_then(|program| Path::new(program).file_name()?.to_str()) {
        Some(ETCD) => etcd::run(&pairs(flags())).map(|()| None),
        Some(KUBE_APISERVER) => kube_apiserver::arguments(&pairs(flags())).map(Some),
        _ => Ok(Some(all)),
    }
}

/// A flag's name, and its value if it has one.
type Flag = (String, Option<String>);

fn pairs(words: impl Iterator<Item = String>) -> Vec<Flag> {
    let (mut words, mut flags) = (words.filter(|word| !word.is_empty()).peekable(), Vec::new());
    while let Some(word) = words.next() {
        flags.push(match word.trim_start_matches('-').split_once('=') {
            Some((name, value)) => (name.to_owned(), Some(value.to_owned())),
            None => (word.trim_start_matches('-').to_owned(), words.next_if(|next| !next.starts_with('-'))),
        });
    }
    flags
}

fn value<'a>(flags: &'a [Flag], name: &str) -> Option<&'a str> {
    flags.iter().rev().find(|flag| flag.0 == name)?.1.as_deref()
}
