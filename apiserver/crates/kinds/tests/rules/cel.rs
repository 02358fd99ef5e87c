use coracle_schema::json;

use crate::admission_registration::policy;
use crate::harness::Kind;

/// `cause` is the type of the one cause that is expected, or empty if the expression is fine.
#[track_caller]
fn check(in_selector: bool, cause: &str, expressions: &[&str]) {
    for expression in expressions {
        let (kind, spec, field) = if in_selector {
            let class = Kind::new("resource.k8s.io/v1", "DeviceClass", json!({}));
            (class, json!({"selectors": [{"cel": {"expression": expression}}]}), "spec.selectors[0].cel.expression")
        } else {
            (policy(), json!({"validations": [{"expression": expression}]}), "spec.validations[0].expression")
        };
        println!("{}", expression.get(..100).unwrap_or(expression));
        let expected = format!("{cause} {field}");
        kind.check_create(json!({"spec": spec}), &[expected.as_str()][..usize::from(!cause.is_empty())]);
    }
}

#[test]
fn well_typed_conditions_compile() {
    let expressions = [
        "object.spec.containers.all(c, has(c.image) && c.image.startsWith('example.com/'))",
        "object.?spec.?paused.orValue(false) == true",
        "request.?userInfo.groups[0].orValue('') != ''",
        "namespaceObject.metadata.labels.exists(k, v, k == v)",
        "{'a': 1}.transformMapEntry(k, v, {v: k})[1] == 'a'",
        "[].filter(x, x)[0]",
        "optional.of(1).optMap(x, 'a').value() == 'a'",
        "sets.contains([1, 2], []) && 1 < 1.5 && [[], [1]].size() == 2",
        "quantity('1Gi').add(1).isLessThan(quantity(object.size))",
        "cidr('192.0.2.0/24').containsIP(ip(object.address))",
        "!format.dns1123Label().validate(request.name).hasValue()",
        "'%s of %.2f%%'.format([[1, 'a'], 1.0]) != ''",
        r"request.name.matches('^\\pL\\Q(\\E[[:alpha:]\\]-](?i:a{2,}?){\\z')",
        "timestamp('9999-12-31T23:59:59Z') - duration('1h') > timestamp(0)",
    ];
    check(false, "", &expressions);
}

#[test]
fn faults_that_show_without_an_object_are_refused() {
    let syntax = ["1 +", "'\\q' == ''", "as", "request.`name` == ''", "has(object)", "[1].all(1, true)"];
    let names = ["x", "object.foo()", "request.uid == ''", "has(request.x)", "[1].includes(1)", "cel.bind(x, true, x)"];
    let types = ["1 == 1.0", "request.name == null", "size(1) > 0", "'a'.trim(1) == ''", "1.all(x, true)", "1 && true"];
    let results = ["1", "object.spec.paused", "true ? object.a : true", "request.?dryRun"];
    let literals = ["[object.a, 'a'] == []", "duration('1d') == null", "'%d'.format(['a']) == ''", "''.matches('a**')"];
    check(false, "Invalid", &[&syntax[..], &names, &types, &results, &literals].concat());
    check(false, "Internal", &["int('x') == 1", "'a'.find('(') == ''"]);
}

#[test]
fn only_a_stored_expression_may_use_the_next_minors_functions() {
    let spec = |expression: &str| json!({"spec": {"validations": [{"expression": expression}]}});
    policy().check_update("", spec("[1].includes(1)"), json!({"spec": {"failurePolicy": "Ignore"}}), &[]);
    policy().check_update(
        "",
        spec("[1].includes(1)"),
        spec("[2].includes(1)"),
        &["Invalid spec.validations[0].expression"],
    );
}

#[test]
fn a_device_selector_has_its_own_variables_and_a_budget() {
    let loops = |depth| format!("{}true{}", "device.attributes.all(a, ".repeat(depth), ")".repeat(depth));
    check(true, "", &["device.attributes['a'].b", "cel.bind(x, device.attributes['a'], x.b == 1)", &loops(3)]);
    check(true, "Invalid", &["", "device.x", "request.dryRun", "dyn(true)", "device.capacity['a'].b > 1"]);
    check(true, "Forbidden", &[&loops(4)]);
}

#[test]
fn depth_and_size_are_bounded() {
    let nested =
        |open: &str, close: &str, depth| format!("{}object{} == null", open.repeat(depth), close.repeat(depth));
    for (open, close) in [("(", ")"), ("dyn(", ")"), ("", ".a"), ("", "+object"), ("true?null:", "")] {
        let deepest = if open.ends_with(':') { "true?true:".repeat(249) + "true" } else { nested(open, close, 249) };
        check(false, "", &[&deepest]);
        check(false, "Invalid", &[&nested(open, close, 250), &nested(open, close, 2000)]);
    }
    // Each call doubles the size of the type.
    check(false, "", &[&format!("[1]{}.size() == 1", ".map(x, {x: x})".repeat(100))]);
    check(false, "Invalid", &[&"[".repeat(5000), &"é#".repeat(1000), &format!("true{}", " ".repeat(100_000))]);
}
