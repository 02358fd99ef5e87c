//! PriorityLevelConfiguration: a share of the server's concurrency, and what happens to requests beyond it.

use coracle_schema::{Cursor, Editor, Value};
use jiff::Timestamp;

use super::{API_VERSION, defaults, require_fixed_spec};
use crate::columns::{self, Column};
use crate::rules::{declared, generation};
use crate::{Context, FieldErrors, Release, Resource, Strategy};

const MAX_QUEUES: i64 = 10_000_000;
/// A flow's hand of queues is dealt from one hash, which has this many bits to spare.
const HASH_BITS: f64 = 60.0;

const COLUMNS: &[Column] = &[
    columns::NAME,
    Column::string("Type", "Whether requests at this level are limited."),
    Column::string("NominalConcurrencyShares", "The level's share of the server's concurrency."),
    Column::string("Queues", "The number of queues."),
    Column::string("HandSize", "The number of queues that one flow may use."),
    Column::string("QueueLengthLimit", "The most requests that one queue holds."),
    columns::AGE,
];

pub(super) fn resource() -> Resource {
    Resource::cluster(API_VERSION, "PriorityLevelConfiguration", "prioritylevelconfigurations", PriorityLevel)
}

struct PriorityLevel;

impl Strategy for PriorityLevel {
    fn set_defaults(&self, object: &mut Editor<'_>, _: Release) {
        for (field, shares) in [("spec.limited", 30), ("spec.exempt", 0)] {
            object.with(field, |level| {
                level.default("nominalConcurrencyShares", shares);
                level.default("lendablePercent", 0);
            });
        }
        object.with("spec.limited.limitResponse.queuing", |queuing| {
            queuing.default("queues", 64);
            queuing.default("handSize", 8);
            queuing.default("queueLengthLimit", 50);
        });
    }

    fn prepare_create(&self, object: &mut Editor<'_>, _: &Context<'_>) {
        object.remove("status");
        generation::start(object);
    }

    fn prepare_update(&self, object: &mut Editor<'_>, old: &Cursor<'_>, _: &Context<'_>) {
        object.copy("status", old);
        generation::raise_on_change(object, old, &["spec"]);
    }

    fn reset_fields(&self) -> &[&str] {
        &["status"]
    }

    fn validate(&self, object: &Cursor<'_>, errors: &mut FieldErrors) {
        let name = object.get("metadata.name").str();
        let [kind, limited, exempt] = ["spec.type", "spec.limited", "spec.exempt"].map(|field| object.get(field));
        if (name == "exempt") != (kind.str() == "Exempt") {
            errors.invalid(&kind, "must be 'Exempt' if and only if `name` is 'exempt'");
        }
        let is_known = validate_type(&kind, &["Exempt", "Limited"], errors);
        let is_limited = kind.str() == "Limited";
        if is_known || declared::apply(errors) {
            if limited.exists() && !is_limited {
                errors.forbidden(&limited, detail("must be nil if the type is not Limited", errors));
            } else if !limited.exists() && is_limited {
                errors.required(&limited, detail("must not be empty when type is Limited", errors));
            }
            if exempt.exists() && kind.str() != "Exempt" {
                errors.forbidden(&exempt, detail("must be nil if the type is Limited", errors));
            }
        }
        if kind.str() == "Exempt" {
            validate_shares(&exempt, errors);
        }
        if limited.exists() && is_limited {
            validate_limited(&limited, errors);
        } else if limited.exists() && declared::apply(errors) {
            errors.require(&limited.get("limitResponse.type"));
            validate_queue_presence(&limited.get("limitResponse"), errors);
        }

        if name == "catch-all" {
            let fixed = defaults::levels().into_iter().filter(|(default, _)| *default == name);
            fixed.for_each(|(_, spec)| require_fixed_spec(object, &spec, errors));
        } else if name == "exempt" && (kind.str() != "Exempt" || limited.exists()) {
            let rule = "spec of 'exempt' except the 'spec.exempt' field must equal the fixed value";
            errors.invalid(&object.get("spec"), rule);
        }
    }

    fn columns(&self) -> &[Column] {
        COLUMNS
    }

    fn cells(&self, object: &Cursor<'_>, now: Timestamp) -> Vec<Value> {
        let number = |field: Cursor<'_>| field.opt_int().map_or("<none>".into(), Value::from);
        let queuing = object.get("spec.limited.limitResponse.queuing");
        vec![
            columns::name(object),
            object.get("spec.type").str().into(),
            number(object.get("spec.limited.nominalConcurrencyShares")),
            number(queuing.get("queues")),
            number(queuing.get("handSize")),
            number(queuing.get("queueLengthLimit")),
            columns::age(object, now),
        ]
    }
}

fn validate_shares(level: &Cursor<'_>, errors: &mut FieldErrors) {
    let (shares, lendable) = (level.get("nominalConcurrencyShares"), level.get("lendablePercent"));
    if shares.int() < 0 {
        errors.invalid(&shares, "must be a non-negative integer");
    }
    if !(0..=100).contains(&lendable.int()) {
        errors.invalid(&lendable, "must be between 0 and 100, inclusive");
    }
}

fn validate_limited(limited: &Cursor<'_>, errors: &mut FieldErrors) {
    validate_shares(limited, errors);
    let borrowing = limited.get("borrowingLimitPercent");
    if borrowing.int() < 0 {
        errors.invalid(&borrowing, "if specified, must be a non-negative integer");
    }
    let response = limited.get("limitResponse");
    if validate_type(&response.get("type"), &["Queue", "Reject"], errors) || declared::apply(errors) {
        validate_queue_presence(&response, errors);
    }
    if let Some(queuing) = response.get("queuing").present().filter(|_| response.get("type").str() == "Queue") {
        validate_queuing(&queuing, errors);
    }
}

/// Returns whether it is one of `types`.
fn validate_type(field: &Cursor<'_>, types: &[&str], errors: &mut FieldErrors) -> bool {
    if errors.require(field) {
        errors.one_of(field, types);
    }
    types.contains(&field.str())
}

/// The declared rules of a union give no reason.
fn detail(text: &'static str, errors: &FieldErrors) -> &'static str {
    if declared::apply(errors) { "" } else { text }
}

fn validate_queue_presence(response: &Cursor<'_>, errors: &mut FieldErrors) {
    let queuing = response.get("queuing");
    match (response.get("type").str() == "Queue", queuing.exists()) {
        (false, true) => {
            errors.forbidden(queuing, detail("must be nil if limited.limitResponse.type is not Limited", errors))
        }
        (true, false) => {
            errors.required(queuing, detail("must not be empty if limited.limitResponse.type is Limited", errors))
        }
        _ => {}
    }
}

fn validate_queuing(queuing: &Cursor<'_>, errors: &mut FieldErrors) {
    let fields = ["queueLengthLimit", "queues", "handSize"].map(|field| queuing.get(field));
    fields.iter().filter(|field| field.int() <= 0).for_each(|field| errors.invalid(field, "must be positive"));
    let [_, queues, hand] = &fields;
    let (deck, cards) = (queues.int(), hand.int());
    if deck > MAX_QUEUES {
        errors.invalid(queues, format_args!("must not be greater than {MAX_QUEUES}"));
    }
    if cards > deck.max(0) {
        errors.invalid(hand, format_args!("should not be greater than queues ({deck})"));
    } else if (deck as f64).log2() * cards as f64 > HASH_BITS {
        let needed = format!("required entropy bits of deckSize {deck} and handSize {cards}");
        errors.invalid(hand, format_args!("{needed} should not be greater than {HASH_BITS}"));
    }
}
