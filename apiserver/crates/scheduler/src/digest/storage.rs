//! The digests of PersistentVolumes and their claims.

use coracle_cluster::{Digest, Document, Interner, Meta, key};
use coracle_kinds::storage_class;
use coracle_schema::{Text, Value};

use super::{Selector, strings, text, units};

/// Tells a provisioner for which node to make a claim's volume.
pub const SELECTED_NODE: &str = "volume.kubernetes.io/selected-node";
const ACCESS_MODES: [&str; 4] = ["ReadWriteOncePod", "ReadWriteOnce", "ReadOnlyMany", "ReadWriteMany"];
/// The built-in sources that CSI drivers serve: the field, its identifying field, the provisioner and the driver.
const MIGRATED: [[&str; 4]; 5] = [
    ["awsElasticBlockStore", "volumeID", "kubernetes.io/aws-ebs", "ebs.csi.aws.com"],
    ["azureDisk", "diskURI", "kubernetes.io/azure-disk", "disk.csi.azure.com"],
    ["cinder", "volumeID", "kubernetes.io/cinder", "cinder.csi.openstack.org"],
    ["gcePersistentDisk", "pdName", "kubernetes.io/gce-pd", "pd.csi.storage.gke.io"],
    ["portworxVolume", "volumeID", "kubernetes.io/portworx-volume", "pxd.portworx.com"],
];

/// A volume that counts towards a driver's limit on a node.
#[derive(Debug, Clone, PartialEq, Eq, Hash)]
pub struct Attachable {
    pub driver: Text,
    pub handle: Text,
}

impl Attachable {
    /// From the spec of a PersistentVolume, or a volume of a pod.
    pub fn read(source: &Value) -> Option<Self> {
        let csi = &source["csi"];
        if !csi["volumeHandle"].is_null() {
            return Some(Attachable { driver: text(&csi["driver"]), handle: text(&csi["volumeHandle"]) });
        }
        let [field, id, _, driver] = MIGRATED.into_iter().find(|[field, ..]| !source[field].is_null())?;
        Some(Attachable { driver: driver.into(), handle: text(&source[field][id]) })
    }

    /// For a volume that is yet to be made.
    pub fn planned(provisioner: &str, claim: &Claim) -> Self {
        let driver = MIGRATED.iter().find(|it| it[2] == provisioner).map_or(provisioner, |it| it[3]);
        Attachable { driver: driver.into(), handle: format!("claim {}", claim.key).into() }
    }
}

/// What a claim asks for, or a volume offers.
#[derive(Debug)]
pub struct Shape {
    pub class: Text,
    pub bytes: i128,
    /// A bit for each of [`ACCESS_MODES`].
    modes: u8,
    is_block: bool,
    attributes_class: Text,
}

impl Shape {
    fn read(object: &Document, size: &Value) -> Self {
        let spec = &object.value["spec"];
        let bits = strings(&spec["accessModes"]).filter_map(|mode| ACCESS_MODES.iter().position(|it| *it == mode));
        Shape {
            class: storage_class(&object.root()).unwrap_or_default().into(),
            bytes: units(&size["storage"]),
            modes: bits.fold(0, |modes, bit| modes | 1 << bit),
            is_block: spec["volumeMode"] == "Block",
            attributes_class: text(&spec["volumeAttributesClassName"]),
        }
    }

    pub fn serves(&self, wanted: &Shape) -> bool {
        self.bytes >= wanted.bytes
            && self.modes & wanted.modes == wanted.modes
            && (&self.class, self.is_block, &self.attributes_class)
                == (&wanted.class, wanted.is_block, &wanted.attributes_class)
    }

    pub fn is_for_one_pod(&self) -> bool {
        self.modes & 1 != 0
    }
}

#[derive(Debug)]
pub struct Claim {
    pub meta: Meta,
    pub shape: Shape,
    pub selector: Option<Selector>,
    pub volume: Text,
    pub selected_node: Text,
    pub is_bound: bool,
    pub is_lost: bool,
}

#[derive(Debug)]
pub struct Volume {
    pub meta: Meta,
    pub shape: Shape,
    /// The key and the uid of the claim that it is set aside for. The uid may be empty.
    pub claim: Option<(Text, Text)>,
    pub is_available: bool,
    /// A NodeSelector, or null.
    pub nodes: Value,
    pub attachable: Option<Attachable>,
}

super::has_meta!(Claim);
super::has_meta!(Volume);

impl Volume {
    pub fn is_set_aside_for(&self, claim: &Claim) -> bool {
        self.claim.as_ref().is_some_and(|(key, uid)| *key == claim.key && (uid.is_empty() || *uid == claim.uid))
    }
}

impl Digest for Claim {
    fn read(claim: &Document, interner: &mut Interner) -> Self {
        let volume = text(claim.get("spec.volumeName").value());
        Claim {
            meta: claim.meta.shared(interner),
            shape: Shape::read(claim, claim.get("spec.resources.requests").value()),
            selector: Selector::read(claim.get("spec.selector").value()),
            is_bound: !volume.is_empty() && claim.annotation("pv.kubernetes.io/bind-completed").is_some(),
            volume,
            selected_node: claim.annotation(SELECTED_NODE).unwrap_or_default().into(),
            is_lost: claim.get("status.phase").str() == "Lost",
        }
    }

    fn meta(&self) -> &Meta {
        &self.meta
    }
}

impl Digest for Volume {
    fn read(volume: &Document, interner: &mut Interner) -> Self {
        Volume {
            meta: volume.meta.shared(interner),
            shape: Shape::read(volume, volume.get("spec.capacity").value()),
            claim: volume.get("spec.claimRef").present().map(|claim| {
                (key(claim.get("namespace").str(), claim.get("name").str()).into(), claim.get("uid").str().into())
            }),
            is_available: volume.get("status.phase").str() == "Available",
            nodes: Value::clone(&interner.share(volume.get("spec.nodeAffinity.required").value().clone())),
            attachable: Attachable::read(&volume.value["spec"]),
        }
    }

    fn meta(&self) -> &Meta {
        &self.meta
    }
}
