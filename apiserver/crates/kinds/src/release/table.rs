//! Reads `generated/gates.tsv`. A line has a gate's name, its state in each minor, and the gates that it needs.
//!
//! ```text
//! ConstrainedImpersonation    -        alpha    beta,on    beta,on
//! DRADeviceTaints             alpha    alpha    beta,on    ga,on      DynamicResourceAllocation
//! ```

use std::str::Split;

use super::Minor;

const TEXT: &str = include_str!("../../generated/gates.tsv");

/// A gate in one minor.
pub(super) struct GateState {
    pub(super) name: &'static str,
    /// `alpha`, `beta`, `ga` or `deprecated`, and `-` if the gate does not exist yet.
    pub(super) stage: &'static str,
    pub(super) is_on: bool,
    pub(super) is_locked: bool,
    pub(super) needs: Split<'static, char>,
}

pub(super) fn gates(minor: Minor) -> impl Iterator<Item = GateState> {
    TEXT.lines().filter(|line| !line.starts_with('#')).filter_map(move |line| {
        let mut columns = line.split('\t');
        let name = columns.next()?;
        let states = Minor::all().zip(&mut columns).filter(|(other, _)| *other == minor);
        let (_, state) = states.fold(None, |_, found| Some(found))?;
        let stage = state.split(',').next()?;
        Some(GateState {
            name,
            stage,
            is_on: state.contains(",on"),
            is_locked: state.contains(",locked"),
            needs: columns,
        })
    })
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::Feature;

    #[test]
    fn the_table_has_the_minors_and_every_feature() {
        let minors: Vec<String> = Minor::all().map(|minor| minor.to_string()).collect();
        assert!(TEXT.contains(&format!("# gate\t{}\tneeds\n", minors.join("\t"))));
        assert_eq!(gates(Minor::NEWEST).filter_map(|gate| Feature::named(gate.name)).count(), Feature::ALL.len());
        assert!(Feature::ALL.len() <= 128);
    }
}
