//! The taints of nodes and devices, and what tolerates them.

use coracle_schema::{Text, Value};

pub const NO_SCHEDULE: &str = "NoSchedule";
pub const NO_EXECUTE: &str = "NoExecute";

#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Taint {
    pub key: Text,
    pub value: Text,
    pub effect: Text,
}

#[derive(Debug, Clone, PartialEq, Eq, Hash)]
pub struct Toleration {
    key: Text,
    /// `None` tolerates any.
    value: Option<Text>,
    effect: Text,
    seconds: Option<i64>,
}

/// For how long something may stay under the taints that evict.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Stay {
    Seconds(u64),
    Forever,
}

fn text(object: &Value, field: &str) -> Text {
    object[field].as_str().unwrap_or_default().into()
}

impl Taint {
    pub fn read(taint: &Value) -> Self {
        Taint { key: text(taint, "key"), value: text(taint, "value"), effect: text(taint, "effect") }
    }

    pub fn all(taints: &Value) -> Box<[Taint]> {
        taints.items().iter().map(Taint::read).collect()
    }

    pub fn is_tolerated(&self, tolerations: &[Toleration]) -> bool {
        tolerations.iter().any(|toleration| toleration.tolerates(self))
    }

    /// The first toleration that matches decides.
    pub fn stay(&self, tolerations: &[Toleration]) -> Stay {
        match tolerations.iter().find(|toleration| toleration.tolerates(self)).map(|toleration| toleration.seconds) {
            _ if self.effect != NO_EXECUTE => Stay::Forever,
            Some(None) => Stay::Forever,
            Some(Some(seconds)) => Stay::Seconds(seconds.clamp(0, u32::MAX.into()).unsigned_abs()),
            None => Stay::Seconds(0),
        }
    }
}

impl Toleration {
    pub fn all(tolerations: &Value) -> Box<[Toleration]> {
        let read = |toleration: &Value| Toleration {
            key: text(toleration, "key"),
            value: (toleration["operator"] != "Exists").then(|| text(toleration, "value")),
            effect: text(toleration, "effect"),
            seconds: toleration["tolerationSeconds"].as_i64(),
        };
        tolerations.items().iter().map(read).collect()
    }

    fn tolerates(&self, taint: &Taint) -> bool {
        (self.effect.is_empty() || self.effect == taint.effect)
            && (self.key.is_empty() || self.key == taint.key)
            && self.value.as_ref().is_none_or(|value| *value == taint.value)
    }
}
