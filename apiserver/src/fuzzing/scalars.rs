//! The small languages: selectors, quantities, durations, times, schedules, indexes, addresses and continue tokens.

use std::fmt::{Debug, Display};

use coracle_kinds::rules::network::{parse_cidr, parse_ip};
use coracle_kinds::selector::{FieldSelector, LabelSelector};
use coracle_kinds::{Indexes, Schedule};
use coracle_schema::{Cursor, Quantity, duration, json, time};
use coracle_storage::ContinueToken;
use jiff::{SignedDuration, Timestamp};

/// What is parsed must be printed as a text that means the same.
fn round_trip<T: PartialEq + Debug, P: Display>(
    text: &str,
    parse: impl Fn(&str) -> Option<T>,
    print: impl Fn(&T) -> P,
) -> Option<T> {
    let parsed = parse(text)?;
    let printed = print(&parsed).to_string();
    assert_eq!(parse(&printed).as_ref(), Some(&parsed), "{text:?} is printed as {printed:?}");
    Some(parsed)
}

fn field_text(selector: &FieldSelector) -> String {
    let terms = selector.requirements.iter().map(|term| {
        let value = term.value.replace('\\', r"\\").replace(',', r"\,").replace('=', r"\=");
        format!("{}{}{value}", term.field, if term.equal { "==" } else { "!=" })
    });
    terms.collect::<Vec<_>>().join(",")
}

pub(super) fn selector(input: &[u8]) -> Option<()> {
    let text = str::from_utf8(input).ok()?;
    let fields = text.parse::<FieldSelector>().ok().map(|selector| {
        let again: FieldSelector = field_text(&selector).parse().expect("an escaped selector");
        let is_within =
            |a: &FieldSelector, b: &FieldSelector| a.requirements.iter().all(|it| b.requirements.contains(it));
        assert!(is_within(&selector, &again) && is_within(&again, &selector), "{selector:?} is not {again:?}");
    });
    let labels = round_trip(text, |text| text.parse().ok(), LabelSelector::to_string).map(|selector| {
        let object = json!({"matchExpressions": selector.expressions()});
        let structured = LabelSelector::from_object(&Cursor::untyped(&object)).expect("the form for objects");
        for value in [None, Some(""), Some("a"), Some("3")] {
            let (by_text, by_object) = (selector.matches(|_| value), structured.matches(|_| value));
            // An object has no way to say these two.
            assert!(by_text == by_object || (by_object && text.contains(['<', '>'])), "the two forms differ");
        }
    });
    fields.or(labels)
}

/// Two, with a space between them.
pub(super) fn quantities(input: &[u8]) -> Option<()> {
    let (a, b) = str::from_utf8(input).ok()?.split_once(' ')?;
    let [a, b] = [a, b].map(|text| round_trip(text, |text| text.parse().ok(), Quantity::to_string));
    let (a, b) = (a?, b?);
    let (low, high) = (a.clone().min(b.clone()), a.clone().max(b.clone()));
    assert_eq!(a.cmp(&b), b.cmp(&a).reverse());
    assert!(low.approximate() <= high.approximate() && low.value() <= high.value());
    assert!(low.milli_value() <= high.milli_value() && low.round_up_to_milli() <= high.round_up_to_milli());
    assert!(!(high - low).is_negative());
    assert!((a.clone() - a.clone()).is_zero());
    let sum = a.clone() + b.clone();
    assert_eq!(sum, b + a);
    assert_eq!(sum.to_string().parse::<Quantity>().ok().map(|read| read.is_negative()), Some(sum.is_negative()));
    Some(())
}

fn schedule(text: &str) -> Option<()> {
    let schedule = Schedule::parse(text, Some("Europe/Berlin")).ok()?;
    // Two hours before the clocks go forward there.
    let start: Timestamp = "2025-03-29T23:00:00Z".parse().expect("a time");
    if let Some(next) = schedule.next_after(start) {
        assert!(next > start);
        assert_eq!(schedule.latest_between(start, next), Some(next));
        assert_eq!(schedule.latest_between(start, next - SignedDuration::from_secs(1)), None);
    }
    Some(())
}

fn indexes(text: &str) -> Option<()> {
    let parse = |text: &str| Indexes::parse(text, i32::MAX.into()).ok();
    let indexes = parse(text)?;
    let again = parse(&indexes.to_string()).expect("printed indexes");
    assert_eq!([again.count(), again.count_shared(&indexes)], [indexes.count(); 2]);
    assert!(!indexes.contains(indexes.next_outside(0)));
    Some(())
}

/// The input is tried as each of the others.
pub(super) fn others(input: &[u8]) -> Option<()> {
    let text = str::from_utf8(input).ok()?;
    let whole_seconds = |text: &str| Timestamp::from_second(time::parse(text).ok()?.as_second()).ok();
    // Tokens are base64, in which no mutation would get far.
    let token = base64::Engine::encode(&base64::prelude::BASE64_URL_SAFE_NO_PAD, text);
    let outcomes = [
        round_trip(text, |text| duration::parse(text).ok(), |it| duration::format(*it)).map(drop),
        round_trip(text, whole_seconds, |it| time::format(*it)).map(drop),
        round_trip(text, parse_ip, ToString::to_string).map(drop),
        round_trip(text, parse_cidr, ToString::to_string).map(drop),
        round_trip(text, |text| text.parse().ok(), ContinueToken::to_string).map(drop),
        round_trip(&token, |text| text.parse().ok(), ContinueToken::to_string).map(drop),
        schedule(text),
        indexes(text),
    ];
    outcomes.into_iter().flatten().next()
}
