//! The evaluator as admission uses it. What the functions return is in the black-box cases, which the reference runs too.

use std::cell::RefCell;

use coracle_kinds::rules::cel::{AccessCheck, Budget, Decision, Error, Inputs, Program};
use coracle_schema::{Value, json};

fn program(text: &str) -> Program {
    Program::compile(text).unwrap()
}

#[track_caller]
fn check(text: &str, expected: Result<Value, Error>) {
    let object = json!({"name": "a", "none": null, "many": vec![0; 2000], "long": "x".repeat(10_000)});
    let found =
        program(text).evaluate(&Inputs::default().with("object", &object), &mut Budget::new(Budget::PER_OBJECT));
    assert_eq!(found, expected, "{text:.80}");
}

fn failure(message: &str) -> Result<Value, Error> {
    Err(Error::Failed(message.to_owned()))
}

#[test]
fn untyped_objects_are_read_as_json() {
    check("{'names': [object.name]}", Ok(json!({"names": ["a"]})));
    check("has(object.none) && object.none == null && !has(object.none.x)", Ok(json!(true)));
    check("object.many.includes(0) && object.name.includes('a') && !'ab'.includes('a')", Ok(json!(true)));
    check("[2.0, 0.0 / 0.0, 1.0].sort().slice(0, 2)", Ok(json!([1.0, 2.0])));
    check("object.other", failure("no such key: other"));
    check("object.name + 1", Err(Error::NoOverload));
    check("params.x", failure("no such attribute(s): params"));
}

#[test]
fn a_cost_limit_is_not_absorbed() {
    check("object.many.all(a, object.many.all(b, a == b)) || true", Err(Error::CostLimit));
}

#[test]
fn cheap_expressions_cannot_take_all_memory_or_stack() {
    check("object.long.replace('x', object.long).size()", Err(Error::CostLimit));
    check(&format!("[object.many]{}", ".map(x, x + x)".repeat(40)), Err(Error::CostLimit));
    check(&format!("[object.long]{}", ".map(x, [x, x])".repeat(60)), Err(Error::CostLimit));
    check(&format!("[1]{}", ".map(x, [[[[[[x]]]]]])".repeat(60)), failure("a value is nested too deeply"));
    check(&format!("[object.many]{}.flatten(61)", ".map(x, [x, x])".repeat(60)), Err(Error::CostLimit));
    check(&vec!["object.many[0]"; 240].join(" + "), Ok(json!(0)));
    check(&format!("{}true{}", "[1].all(x, ".repeat(200), ")".repeat(200)), Ok(json!(true)));
    assert!(matches!(Program::compile(&vec!["1"; 1000].join(" + ")), Err(Error::Syntax(_))));
}

#[test]
fn variables_are_evaluated_when_used_and_paid_for_once() {
    let object = json!([1, 2]);
    let [size, broken, forward] = ["object.size()", "1 / 0", "variables.forward"].map(program);
    let inputs = Inputs::default().with("object", &object).with_variable("size", &size);
    let inputs = inputs.with_variable("broken", &broken).with_variable("forward", &forward);
    let mut budget = Budget::new(8);
    let mut run = |text| (program(text).evaluate(&inputs, &mut budget), budget.remaining());
    assert_eq!(run("variables.size"), (Ok(json!(2)), 4));
    assert_eq!(run("variables.size"), (Ok(json!(2)), 2));
    assert_eq!(run("variables.size + 1"), (Err(Error::OutOfBudget), 0));

    let circular = program("variables.forward").evaluate(&inputs, &mut Budget::new(100));
    assert_eq!(circular, failure(r#"composited variable "forward" fails to evaluate: no such key: forward"#));
}

#[test]
fn a_long_chain_of_variables_ends_in_an_error() {
    let links: Vec<_> =
        (0..300).map(|index| (format!("v{}", index + 1), program(&format!("variables.v{index}")))).collect();
    let first = program("1");
    let inputs = Inputs::default().with_variable("v0", &first);
    let inputs = links.iter().fold(inputs, |inputs, (name, link)| inputs.with_variable(name, link));
    let run = |text| program(text).evaluate(&inputs, &mut Budget::new(Budget::PER_OBJECT));
    assert_eq!(run("variables.v50"), Ok(json!(1)));
    assert!(matches!(run("variables.v300"), Err(Error::Failed(_))));
}

#[test]
fn the_authorizer_is_asked_at_most_twice_in_one_expression() {
    let asked = RefCell::new(Vec::new());
    let authorize = |check: &AccessCheck| {
        asked.borrow_mut().push(check.clone());
        Decision::new(check.verb == "get", "a rule")
    };
    let mut request = AccessCheck::default();
    request.resource = "pods".to_owned();
    let inputs = Inputs::default().with_authorizer(request, &authorize);
    let run = |text| program(text).evaluate(&inputs, &mut Budget::new(Budget::PER_OBJECT));

    assert_eq!(run("authorizer.requestResource.subresource('log').check('get').allowed()"), Ok(json!(true)));
    assert_eq!(run("authorizer.serviceAccount('ns', 'sa').path('/x').check('put').reason()"), Ok(json!("a rule")));
    let [resource, path] = &asked.take()[..] else { panic!("two questions") };
    assert_eq!([&resource.resource, &resource.subresource], ["pods", "log"]);
    assert_eq!((path.path.as_deref(), &path.service_account), (Some("/x"), &Some(("ns".into(), "sa".into()))));

    assert_eq!(run("[1, 2, 3].all(x, authorizer.path('/').check('get').allowed())"), Err(Error::CostLimit));
    assert_eq!(asked.take().len(), 2);
}
