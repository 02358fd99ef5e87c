//! LimitRange: bounds and defaults for the resources of each pod, container or claim in a namespace.

use std::collections::{BTreeSet, HashSet};

use coracle_schema::{Cursor, Editor, Quantity};

use crate::rules::{names, resources};
use crate::{Context, FieldErrors, Release, Resource, Strategy};

const LISTS: [&str; 5] = ["max", "min", "default", "defaultRequest", "maxLimitRequestRatio"];

/// Each pair of lists whose amounts must be in order, lower first, and then the list that the cause names and the
/// list whose amount it quotes.
const ORDER: [[&str; 4]; 6] = [
    ["min", "max", "min", "min"],
    ["min", "defaultRequest", "defaultRequest", "defaultRequest"],
    ["defaultRequest", "max", "defaultRequest", "defaultRequest"],
    ["defaultRequest", "default", "defaultRequest", "defaultRequest"],
    ["min", "default", "default", "min"],
    ["default", "max", "default", "max"],
];

pub(super) fn resource() -> Resource {
    let resource = Resource::namespaced("v1", "LimitRange", "limitranges", LimitRange);
    Resource { create_on_update: true, ..resource }.short_names(&["limits"])
}

struct LimitRange;

impl Strategy for LimitRange {
    fn set_defaults(&self, object: &mut Editor<'_>, _: Release) {
        object.each("spec.limits", |limit| {
            if limit.get("type").str() == "Container" {
                fill(limit, "default", "max");
                fill(limit, "defaultRequest", "default");
                fill(limit, "defaultRequest", "min");
            }
            LISTS.iter().for_each(|list| resources::round_up(limit, list));
        });
    }

    /// Alone among the kinds, a LimitRange may arrive without any name.
    fn prepare_create(&self, object: &mut Editor<'_>, _: &Context<'_>) {
        object.default("metadata.name", uuid::Uuid::new_v4().to_string());
    }

    fn validate(&self, object: &Cursor<'_>, errors: &mut FieldErrors) {
        let mut types = HashSet::new();
        for limit in object.get("spec.limits").items() {
            let kind = limit.get("type");
            errors.check(&kind, limit_type);
            if !types.insert(kind.str()) {
                errors.duplicate(&kind);
            }
            validate_limit(&limit, errors);
        }
    }
}

/// Gives `list` the amounts of `source` for the resources that it lacks.
fn fill(limit: &mut Editor<'_>, list: &str, source: &str) {
    let source = limit.get(source).value().clone();
    for (name, amount) in Cursor::untyped(&source).entries() {
        if !limit.get(list).key(name).exists() {
            limit.insert(list, name, amount.value().clone());
        }
    }
}

fn limit_type(text: &str) -> Vec<String> {
    let problems = names::qualified_name(text);
    let known = text.contains('/') || matches!(text, "Pod" | "Container" | "PersistentVolumeClaim");
    if problems.is_empty() && !known {
        return vec!["must be a standard limit type or fully qualified".to_owned()];
    }
    problems
}

fn validate_limit(limit: &Cursor<'_>, errors: &mut FieldErrors) {
    let kind = limit.get("type").str();
    let name_rule = if matches!(kind, "Pod" | "Container") { resources::container_name } else { resources::name };
    // A pod's resources are the sum of its containers', so there is nothing to put a default in.
    let allowed = |list: &str| kind != "Pod" || !list.starts_with("default");
    let mut named = BTreeSet::new();
    for list in LISTS {
        if allowed(list) {
            limit.get(list).entries().for_each(|(name, amount)| errors.check_text(&amount, name, name_rule));
            named.extend(limit.get(list).keys());
        } else if !limit.get(list).is_empty() {
            errors.forbidden(limit.get(list), "may not be specified when `type` is 'Pod'");
        }
    }
    if kind == "PersistentVolumeClaim" && !["min", "max"].iter().any(|list| limit.get(list).key("storage").exists()) {
        let rule = "either minimum or maximum storage value is required, but neither was provided";
        errors.required(limit.path().child("limits"), rule);
    }
    for name in named {
        validate_amounts(name, |list| limit.get(list).key(name).present().filter(|_| allowed(list)), errors);
    }
}

/// `entry` gives the amount of the resource `name` in one of the lists.
fn validate_amounts<'a>(name: &str, entry: impl Fn(&str) -> Option<Cursor<'a>>, errors: &mut FieldErrors) {
    for [lower, upper, blamed, quoted] in ORDER {
        let [Some(low), Some(high), Some(blamed), Some(quoted)] = [lower, upper, blamed, quoted].map(&entry) else {
            continue;
        };
        if low.quantity() > high.quantity() {
            let [lower, upper] = match [lower, upper] {
                ["defaultRequest", "default"] => ["default request", "default limit"],
                pair => pair.map(|list| if list == "defaultRequest" { "default request" } else { list }),
            };
            let detail = format_args!("{lower} value {} is greater than {upper} value {}", low.str(), high.str());
            errors.invalid(&quoted.at(blamed), detail);
        }
    }
    if let Some(ratio) = entry("maxLimitRequestRatio") {
        let amount = resources::amount(&ratio);
        if amount < Quantity::from(1) {
            errors.invalid(&ratio, format_args!("ratio {} is less than 1", ratio.str()));
        }
        if let (Some(min), Some(max)) = (entry("min"), entry("max"))
            && let Some(most) = exceeded_ratio(&amount, &resources::amount(&min), &resources::amount(&max))
        {
            errors.invalid(&ratio, format_args!("ratio {} is greater than max/min = {most:.6}", ratio.str()));
        }
    }
    if let (Some(limit), Some(request)) = (entry("default"), entry("defaultRequest"))
        && !resources::allows_overcommit(name)
        && limit.quantity() != request.quantity()
    {
        let (limit, value) = (limit.str(), request.str());
        errors.invalid(
            &request,
            format_args!("default value {limit} must equal to defaultRequest value {value} in {name}"),
        );
    }
}

/// `max / min`, if `ratio` is above it. Amounts count in thousandths where those fit in 64 bits, else in units.
fn exceeded_ratio(ratio: &Quantity, min: &Quantity, max: &Quantity) -> Option<f64> {
    // The reference reads an amount that overflows even in units as zero.
    let fits = |amount: &&Quantity| (Quantity::from(i64::MIN)..=Quantity::from(i64::MAX)).contains(amount);
    let amounts = [ratio, min, max].map(|amount| Some(amount).filter(fits).cloned().unwrap_or_default());
    let fine = amounts.iter().all(|amount| amount.value() < i64::MAX / 1000);
    let [ratio, min, max] = amounts.map(|a| if fine { a.milli_value() } else { a.value() } as f64);
    let ratio = if fine { ratio / 1000.0 } else { ratio };
    (ratio > max / min).then_some(max / min)
}
