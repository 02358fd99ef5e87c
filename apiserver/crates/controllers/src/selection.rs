//! Which of the built-in controllers run.

use std::collections::BTreeSet;
use std::str::FromStr;

#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
#[non_exhaustive]
pub enum Controller {
    GarbageCollector,
    Namespace,
    ServiceAccount,
    RootCaPublisher,
    EventExpiry,
    ClusterRoleAggregation,
    ClaimProtection,
    VolumeProtection,
    VolumeAttributesClassProtection,
}

/// Each controller with its names, which are kube-controller-manager's where that has the controller.
const NAMES: &[(Controller, &[&str])] = &[
    (Controller::GarbageCollector, &["garbage-collector-controller", "garbagecollector"]),
    (Controller::Namespace, &["namespace-controller", "namespace"]),
    (Controller::ServiceAccount, &["serviceaccount-controller", "serviceaccount"]),
    (Controller::RootCaPublisher, &["root-ca-certificate-publisher-controller", "root-ca-cert-publisher"]),
    (Controller::EventExpiry, &["event-expiry-controller", "event-expiry"]),
    (Controller::ClusterRoleAggregation, &["clusterrole-aggregation-controller", "clusterrole-aggregation"]),
    (Controller::ClaimProtection, &["persistentvolumeclaim-protection-controller", "pvc-protection"]),
    (Controller::VolumeProtection, &["persistentvolume-protection-controller", "pv-protection"]),
    (
        Controller::VolumeAttributesClassProtection,
        &["volumeattributesclass-protection-controller", "volumeattributesclass-protection"],
    ),
];

/// A set of controllers, all of them by default.
///
/// It parses from a list such as `*,-namespace`: `*` is all, `name` adds one and `-name` takes one out.
/// A list that only takes out starts from all, and the empty string is none.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Controllers(BTreeSet<Controller>);

#[derive(Debug, Clone, PartialEq, Eq, thiserror::Error)]
#[error("no controller is called {0:?}; the names are {names}", names = NAMES.iter().map(|entry| entry.1[1]).collect::<Vec<_>>().join(", "))]
pub struct UnknownController(String);

impl Controllers {
    pub fn contains(&self, controller: Controller) -> bool {
        self.0.contains(&controller)
    }
}

// These two are no methods, since the `coracle` crate exports the type and would export them with it.

pub fn without(controllers: &Controllers, left_out: Controller) -> Controllers {
    Controllers(controllers.0.iter().copied().filter(|controller| *controller != left_out).collect())
}

/// Events expire in the store, on every replica alike.
pub fn need_a_leader(controllers: &Controllers) -> bool {
    controllers.0.iter().any(|controller| *controller != Controller::EventExpiry)
}

impl Default for Controllers {
    fn default() -> Self {
        Controllers(NAMES.iter().map(|entry| entry.0).collect())
    }
}

impl FromStr for Controllers {
    type Err = UnknownController;

    fn from_str(list: &str) -> Result<Self, UnknownController> {
        let words: Vec<&str> = list.split(',').map(str::trim).filter(|word| !word.is_empty()).collect();
        let (mut added, mut removed) = (BTreeSet::new(), BTreeSet::new());
        for word in words.iter().filter(|word| **word != "*") {
            let (set, name) = word.strip_prefix('-').map_or((&mut added, *word), |name| (&mut removed, name));
            let entry = NAMES.iter().find(|entry| entry.1.contains(&name));
            set.insert(entry.ok_or_else(|| UnknownController(name.to_owned()))?.0);
        }
        if words.contains(&"*") || (added.is_empty() && !removed.is_empty()) {
            added = Controllers::default().0;
        }
        Ok(Controllers(&added - &removed))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn lists_add_and_take_out() {
        let runs = |list: &str| {
            let set: Controllers = list.parse().unwrap();
            (set.contains(Controller::Namespace), set.contains(Controller::GarbageCollector))
        };
        assert_eq!(runs("*"), (true, true));
        assert_eq!(runs(""), (false, false));
        assert_eq!(runs("namespace"), (true, false));
        assert_eq!(runs("-namespace-controller,*"), (false, true));
        assert_eq!(runs("-garbagecollector"), (true, false));
        assert!("*,-deployment".parse::<Controllers>().is_err());
    }
}
