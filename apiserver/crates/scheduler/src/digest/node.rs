//! The digest of a Node.

use coracle_cluster::taints::Taint;
use coracle_cluster::{Digest, Document, Interner, Meta, SIMULATED};
use coracle_schema::Text;

use super::{Amounts, fingerprint, strings, text};

pub const HOSTNAME: &str = "kubernetes.io/hostname";
pub const ZONE: &str = "topology.kubernetes.io/zone";

#[derive(Debug)]
pub struct Node {
    pub meta: Meta,
    pub offer: Offer,
    /// The fingerprint of each name of each image, in order, with its size.
    pub images: Box<[(u64, i64)]>,
}

/// With the labels, all that decides whether a pod fits.
#[derive(Debug, PartialEq)]
pub struct Offer {
    pub is_cordoned: bool,
    pub is_simulated: bool,
    pub taints: Box<[Taint]>,
    pub allocatable: Amounts,
    pub max_pods: i128,
    pub features: Box<[Text]>,
}

super::has_meta!(Node);

impl Digest for Node {
    fn read(node: &Document, interner: &mut Interner) -> Self {
        let images = node.get("status.images").items().flat_map(|image| {
            let size = image.get("sizeBytes").int();
            strings(image.get("names").value()).map(move |name| (fingerprint(name), size))
        });
        let mut images: Vec<_> = images.collect();
        images.sort_unstable();
        images.dedup_by_key(|(name, _)| *name);
        let allocatable = Amounts::read(node.get("status.allocatable").value());
        let offer = Offer {
            is_cordoned: node.get("spec.unschedulable").bool(),
            is_simulated: node.labels.get(SIMULATED) == Some("true"),
            taints: Taint::all(node.get("spec.taints").value()),
            max_pods: allocatable.other("pods"),
            allocatable,
            features: node.value["status"]["declaredFeatures"].items().iter().map(text).collect(),
        };
        Node { meta: node.meta.shared(interner), offer, images: images.into() }
    }

    fn meta(&self) -> &Meta {
        &self.meta
    }
}
