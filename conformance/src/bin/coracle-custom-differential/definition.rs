//! A generated CustomResourceDefinition, alone in its group.

use serde_json::{Value, json};

use crate::parts::{Dice, Parts, items};
use crate::schemas::Schemas;
use crate::values::without_samples;

pub const DEFINITIONS: &str = "/apis/apiextensions.k8s.io/v1/customresourcedefinitions";
/// The printer column by which a server shows that it has taken up a revised definition.
pub const REVISED: &str = "Revised";
/// Every cluster has it, and the objects go with their definition.
const NAMESPACE: &str = "default";

#[derive(Clone)]
pub struct Definition {
    pub group: String,
    namespaced: bool,
    /// Whether its versions and revisions differ in their fields, and not only in their defaults.
    pub fields_vary: bool,
    /// As in `spec.versions`, with samples in the schemas.
    pub versions: Vec<Value>,
}

impl Definition {
    pub fn generate(group: &str, parts: &Parts, dice: &mut Dice) -> Self {
        let first = Schemas { parts, dice }.root();
        let (count, selectable, fields_vary) = (dice.0.usize(1..=3), dice.percent(70), dice.percent(40));
        let storage = dice.0.usize(..count);
        let versions = ["v1", "v2beta1", "v1alpha1"].into_iter().take(count).enumerate().map(|(index, name)| {
            let schema = if index > 0 && dice.percent(85) {
                Schemas { parts, dice }.vary(&first, fields_vary)
            } else {
                first.clone()
            };
            let mut version = json!({"name": name, "served": true, "storage": index == storage});
            version["schema"]["openAPIV3Schema"] = schema;
            version["deprecated"] = dice.percent(15).into();
            if dice.percent(75) {
                version["subresources"]["status"] = json!({});
            }
            if dice.percent(70) {
                let mut scale = json!({"specReplicasPath": ".spec.replicas", "statusReplicasPath": ".status.replicas"});
                scale["labelSelectorPath"] = dice.percent(60).then_some(".status.selector").into();
                version["subresources"]["scale"] = scale;
            }
            if selectable {
                let fields = [".spec.colour", ".spec.replicas", ".spec.paused"];
                let chosen = fields.into_iter().take(dice.0.usize(1..=3));
                version["selectableFields"] = chosen.map(|path| json!({"jsonPath": path})).collect();
            }
            let columns = (0..dice.0.u8(..8)).map(|index| {
                let mut column = dice.pick(&parts.columns).clone();
                column["name"] = format!("Column {index}").into();
                column
            });
            version["additionalPrinterColumns"] = columns.collect();
            version
        });
        Definition { group: group.to_owned(), versions: versions.collect(), namespaced: dice.percent(60), fields_vary }
    }

    /// The same versions with other schemas, and perhaps another storage version.
    pub fn revise(&self, parts: &Parts, dice: &mut Dice) -> Self {
        let (mut revised, storage) = (self.clone(), dice.0.usize(..self.versions.len()));
        for (index, version) in revised.versions.iter_mut().enumerate() {
            version["storage"] = (index == storage).into();
            version["schema"]["openAPIV3Schema"] =
                Schemas { parts, dice }.vary(&version["schema"]["openAPIV3Schema"], self.fields_vary);
            let marker = json!({"name": REVISED, "type": "string", "jsonPath": ".metadata.name"});
            version["additionalPrinterColumns"] =
                [items(&version["additionalPrinterColumns"]), &[marker]].concat().into();
        }
        revised
    }

    pub fn manifest(&self) -> Value {
        json!({
            "metadata": {"name": format!("widgets.{}", self.group)},
            "spec": {
                "group": self.group,
                "scope": if self.namespaced { "Namespaced" } else { "Cluster" },
                "names": {"plural": "widgets", "kind": "Widget", "shortNames": ["wd"], "categories": ["generated"]},
                "versions": self.versions.iter().map(without_samples).collect::<Value>(),
            },
        })
    }

    pub fn path(&self) -> String {
        format!("{DEFINITIONS}/widgets.{}", self.group)
    }

    pub fn api_version(&self, version: &Value) -> String {
        format!("{}/{}", self.group, version["name"].as_str().unwrap_or_default())
    }

    pub fn collection(&self, version: &Value) -> String {
        let scope = if self.namespaced { format!("/namespaces/{NAMESPACE}") } else { String::new() };
        format!("/apis/{}{scope}/widgets", self.api_version(version))
    }
}
