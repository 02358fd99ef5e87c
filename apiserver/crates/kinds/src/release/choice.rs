//! Applies `--feature-gates` to a minor's defaults, by kube-apiserver's rules.

use std::collections::BTreeMap;

use super::table::{self, GateState};
use super::{Feature, Minor, Release};

/// Each of these sets all the gates of a stage that are not named themselves.
const STAGES: [(&str, &str); 2] = [("AllAlpha", "alpha"), ("AllBeta", "beta")];

/// Everything that is wrong with a choice of gates, in one line.
#[derive(Debug, thiserror::Error)]
#[error("{}; in {minor} these gates can be switched: {}", problems.join("; "), switchable.join(", "))]
pub struct BadGates {
    problems: Vec<String>,
    minor: Minor,
    switchable: Vec<&'static str>,
}

impl GateState {
    fn exists(&self) -> bool {
        self.stage != "-"
    }

    fn can_be_switched(&self, minor: Minor) -> bool {
        let is_implemented = Feature::named(self.name).is_some_and(|feature| feature.can_be_switched(minor));
        is_implemented && self.exists() && !self.is_locked
    }

    fn value(&self, chosen: &BTreeMap<String, bool>) -> bool {
        let of_stage = STAGES.iter().find(|(_, stage)| *stage == self.stage).and_then(|(all, _)| chosen.get(*all));
        *chosen.get(self.name).or(of_stage).unwrap_or(&self.is_on)
    }
}

impl Release {
    pub fn with_gates(minor: Minor, chosen: &BTreeMap<String, bool>) -> Result<Self, BadGates> {
        if chosen.is_empty() {
            return Ok(Release::of(minor));
        }
        let gates: BTreeMap<&str, GateState> = table::gates(minor).map(|gate| (gate.name, gate)).collect();
        let is_unknown =
            |name: &&String| !gates.contains_key(name.as_str()) && STAGES.iter().all(|(all, _)| all != name);
        let mut problems: Vec<String> =
            chosen.keys().filter(is_unknown).map(|name| format!("unrecognized feature gate {name:?}")).collect();
        let (mut release, mut lacking) = (Release::bare(minor), Vec::new());
        for (&name, gate) in &gates {
            let is_on = gate.value(chosen);
            if !gate.exists() && chosen.contains_key(name) {
                problems.push(format!("{name} does not exist yet in {minor}"));
            } else if is_on != gate.is_on && gate.is_locked {
                problems.push(format!("{name} is locked to {}", gate.is_on));
            } else if is_on != gate.is_on && !gate.can_be_switched(minor) {
                lacking.push(format!("{name}={is_on}"));
            } else if is_on {
                let off = gate.needs.clone().filter(|needed| gates.get(needed).is_some_and(|it| !it.value(chosen)));
                problems.extend(off.map(|needed| format!("{name} is on and needs {needed}, which is off")));
                release = Feature::named(name).into_iter().fold(release, Release::with);
            }
        }
        if !lacking.is_empty() {
            problems.push(format!("coracle does not implement {}", lacking.join(", ")));
        }
        if problems.is_empty() {
            return Ok(release);
        }
        let switchable = gates.values().filter(|gate| gate.can_be_switched(minor)).map(|gate| gate.name).collect();
        Err(BadGates { problems, minor, switchable })
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn choose(minor: &str, gates: &[(&str, bool)]) -> Result<Release, String> {
        let chosen = gates.iter().map(|&(name, value)| (name.to_owned(), value)).collect();
        Release::with_gates(minor.parse().unwrap(), &chosen).map_err(|error| error.problems.join("; "))
    }

    #[test]
    fn every_gate_can_be_set_to_its_default() {
        for minor in Minor::all() {
            let all: Vec<_> =
                table::gates(minor).filter(GateState::exists).map(|gate| (gate.name, gate.is_on)).collect();
            assert_eq!(choose(&minor.to_string(), &all), Ok(Release::of(minor)));
        }
    }

    #[test]
    fn an_implemented_gate_goes_both_ways() {
        assert!(choose("1.34", &[("EnvFiles", true)]).unwrap().has(Feature::EnvFiles));
        assert!(!choose("1.37", &[("EnvFiles", false), ("AllAlpha", false)]).unwrap().has(Feature::EnvFiles));
    }

    #[test]
    fn each_refusal_names_its_gate() {
        for (minor, gate, value, expected) in [
            ("1.37", "Nonsense", false, "unrecognized feature gate \"Nonsense\""),
            ("1.34", "ConstrainedImpersonation", false, "ConstrainedImpersonation does not exist yet in 1.34"),
            ("1.37", "HostnameOverride", false, "HostnameOverride is locked to true"),
            ("1.37", "CBORServingAndStorage", true, "coracle does not implement CBORServingAndStorage=true"),
            ("1.37", "AllAlpha", true, "CBORServingAndStorage=true"),
            ("1.34", "MutatingAdmissionPolicy", true, "coracle does not implement MutatingAdmissionPolicy=true"),
            ("1.37", "ClusterTrustBundle", false, "ClusterTrustBundleProjection is on and needs ClusterTrustBundle"),
        ] {
            let refusal = choose(minor, &[(gate, value)]).unwrap_err();
            assert!(refusal.contains(expected), "{refusal}");
        }
    }
}
