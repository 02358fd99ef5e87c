//! Comparing and merging tolerations.

use coracle_schema::Value;

/// Drops each toleration that another implies. Of equal ones the first stays.
pub(super) fn without_redundant(all: &[&Value]) -> Vec<Value> {
    /// Every pair is compared, so a longer list is left as it is, which means the same to the scheduler.
    const MAX_COMPARED: usize = 1000;
    if all.len() > MAX_COMPARED {
        return all.iter().copied().cloned().collect();
    }
    let mut kept: Vec<Value> = Vec::new();
    for (index, &one) in all.iter().enumerate() {
        let mut later = all[index + 1..].iter().filter(|&&other| other != one);
        if !kept.iter().any(|other| implies(other, one)) && !later.any(|other| implies(other, one)) {
            kept.push(one.clone());
        }
    }
    kept
}

pub(super) fn implies(wide: &Value, narrow: &Value) -> bool {
    let same = |field: &str| wide[field] == narrow[field];
    let any_value = wide["operator"] == "Exists";
    let seconds = |toleration: &Value| toleration["tolerationSeconds"].as_i64();
    let limit = seconds(wide).filter(|_| wide["effect"] == "NoExecute");
    let equal_value =
        (wide["operator"].is_null() || wide["operator"] == "Equal") && narrow["operator"] == "Equal" && same("value");
    wide == narrow
        || ((same("key") || (wide["key"].is_null() && any_value))
            && (same("effect") || wide["effect"].is_null())
            && limit.is_none_or(|limit| seconds(narrow).is_some_and(|seconds| seconds <= limit))
            && (any_value || equal_value))
}
