//! Medians, and their ratios against the targets.

use std::fmt;

use crate::server::Sample;

/// How many times smaller than the reference's figure coracle's has to be.
const START_TARGET: f64 = 15.0;
const MEMORY_TARGET: f64 = 12.0;
const EMBEDDED_TARGET: f64 = 40.0;

pub struct Summary(Vec<Row>);

struct Row {
    name: &'static str,
    coracle: f64,
    reference: f64,
    target: f64,
}

impl Row {
    fn is_met(&self) -> bool {
        self.coracle * self.target <= self.reference
    }
}

impl Summary {
    pub fn new(coracle: &[Sample], reference: &[Sample]) -> Self {
        let row = |name, target, figure: fn(&Sample) -> f64| {
            let [coracle, reference] = [coracle, reference].map(|samples| median(samples.iter().map(figure).collect()));
            Row { name, coracle, reference, target }
        };
        Self(vec![
            row("start to ready, ms", START_TARGET, |sample| sample.ready_ms),
            row("idle RSS, MiB", MEMORY_TARGET, |sample| sample.idle_mib),
        ])
    }

    /// Every one of these starts has to meet the target, against the reference's median.
    pub fn add_embedded(&mut self, starts_ms: Vec<f64>) {
        let (slowest, reference) = (starts_ms.iter().copied().fold(f64::NAN, f64::max), self.0[0].reference);
        for (name, coracle) in [("embedded start, ms", median(starts_ms)), ("  the slowest", slowest)] {
            self.0.push(Row { name, coracle, reference, target: EMBEDDED_TARGET });
        }
    }

    pub fn meets_targets(&self) -> bool {
        self.0.iter().all(Row::is_met)
    }
}

impl fmt::Display for Summary {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        writeln!(f, "{:<20}{:>10}{:>11}{:>9}{:>8}", "median", "coracle", "reference", "ratio", "target")?;
        for row @ Row { name, coracle, reference, target } in &self.0 {
            let (ratio, target) = (format!("1/{:.1}", reference / coracle), format!("1/{target}"));
            let verdict = if row.is_met() { "met" } else { "MISSED" };
            writeln!(f, "{name:<20}{coracle:>10.1}{reference:>11.1}{ratio:>9}{target:>8}  {verdict}")?;
        }
        Ok(())
    }
}

fn median(mut figures: Vec<f64>) -> f64 {
    figures.sort_by(f64::total_cmp);
    let middle = [figures.len().saturating_sub(1) / 2, figures.len() / 2];
    middle.iter().map(|&index| figures.get(index).unwrap_or(&f64::NAN)).sum::<f64>() / 2.0
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn both_medians_must_meet_their_targets() {
        let reference = [Sample { ready_ms: 1500.0, idle_mib: 120.0 }];
        for (rounds, expected) in [
            (&[(100.0, 10.0)][..], true),
            (&[(101.0, 10.0)], false),
            (&[(100.0, 10.1)], false),
            (&[(90.0, 9.0), (900.0, 90.0), (90.0, 9.0)], true),
            (&[(90.0, 9.0), (112.0, 9.0)], false),
            (&[], false),
        ] {
            let samples: Vec<_> = rounds.iter().map(|&(ready_ms, idle_mib)| Sample { ready_ms, idle_mib }).collect();
            assert_eq!(Summary::new(&samples, &reference).meets_targets(), expected, "{rounds:?}");
        }
    }
}
