//! One expression: parsed, type-checked as the validation of a policy, and evaluated.

use std::sync::LazyLock;

use coracle_kinds::rules::cel::{AccessCheck, Budget, Decision, Error, Inputs, Program};
use coracle_schema::{Value, json, yaml};

use super::{objects, seeds};
use crate::base::values::text;

/// What one expression may cost.
const LIMIT: u64 = 1_000_000;
const CASES: [&str; 3] = ["custom_rules", "admission_policies", "mutating_policies"];

static OBJECT: LazyLock<Value> = LazyLock::new(|| seeds::document("apiserver/fuzz/seeds.yaml")["cel-object"].clone());

fn is_valid_in_a_policy(expression: &str) -> bool {
    let rule = json!({"apiGroups": ["*"], "apiVersions": ["*"], "operations": ["*"], "resources": ["*"]});
    let policy = json!({
        "apiVersion": "admissionregistration.k8s.io/v1",
        "kind": "ValidatingAdmissionPolicy",
        "metadata": {"name": "a"},
        "spec": {"matchConstraints": {"resourceRules": [rule]}, "variables": [{"name": "a", "expression": expression}],
            "validations": [{"expression": "true"}]},
    });
    objects::created_built_in(policy.to_string().as_bytes()).is_some()
}

/// The outcome, and what is left of the budget.
fn evaluate(program: &Program, budget: u64) -> (Result<String, Error>, u64) {
    let authorize = |check: &AccessCheck| Decision::new(check.verb == "get", "a rule");
    let inputs = Inputs::default().with("object", &OBJECT).with("oldObject", &Value::Null);
    let mut budget = Budget::new(budget);
    let outcome = program.evaluate(&inputs.with_authorizer(AccessCheck::default(), &authorize), &mut budget);
    (outcome.map(|value| value.to_string()), budget.remaining())
}

pub(super) fn run(input: &[u8]) -> Option<()> {
    // Validation trims it too.
    let expression = str::from_utf8(input).ok()?.trim();
    let program = match Program::compile(expression) {
        Ok(program) => program,
        Err(error) => {
            // That is how a panic on the parser's thread comes out.
            assert!(error != Error::Syntax("the parser gave up on the expression".to_owned()));
            return None;
        }
    };
    is_valid_in_a_policy(expression);
    let (outcome, left) = evaluate(&program, Budget::PER_OBJECT);
    if outcome.is_ok() {
        let cost = Budget::PER_OBJECT - left;
        assert!(cost <= LIMIT, "an evaluation has passed at a cost of {cost}");
        assert_eq!(evaluate(&program, cost), (outcome, 0), "a second evaluation differs");
        assert!(cost == 0 || evaluate(&program, cost - 1).0 == Err(Error::OutOfBudget), "the budget does not hold");
    }
    Some(())
}

/// The expressions of the black-box cases, in short pieces.
pub(super) fn seeds() -> Vec<Vec<u8>> {
    let cases = CASES.map(|name| seeds::file(&format!("conformance/cases/{name}.yaml"))).concat();
    // Line by line, since the files as a whole are YAML 1.2.
    let lines = cases.split(|byte| *byte == b'\n').flat_map(yaml::parse);
    let found = lines.flat_map(|line| seeds::members_named(&line.value, &["rule", "expression"]));
    let whole: Vec<String> = found.map(|expression| text(&expression).replace("self", "object")).collect();
    whole.iter().flat_map(|whole| whole.split(" && ")).map(Vec::from).chain(seeds::listed("cel")).collect()
}

#[test]
fn the_policy_leaves_the_verdict_to_the_type_checker() {
    assert_eq!(["1 + 1", "1 + 'a'"].map(is_valid_in_a_policy), [true, false]);
}
