//! A drop-in for controller-runtime's envtest, which runs programs called `etcd` and `kube-apiserver` from the
//! directory in `KUBEBUILDER_ASSETS`. There, both names are links to this binary, which acts by its name.

mod assets;
pub mod etcd;
pub mod kube_apiserver;

pub use assets::fill;

use crate::flags::Word;

pub const ETCD: &str = "etcd";
pub const KUBE_APISERVER: &str = "kube-apiserver";

/// The last one, unless it is empty.
fn value<'a>(flags: &'a [Word], name: &str) -> Option<&'a str> {
    flags.iter().rev().find(|flag| flag.name == name)?.value.as_ref()?.to_str().filter(|value| !value.is_empty())
}
