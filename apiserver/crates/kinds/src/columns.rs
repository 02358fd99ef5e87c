//! The columns of a Table, and the cells that many kinds share.

use coracle_schema::{Cursor, Type, Value};
use jiff::Timestamp;

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
#[non_exhaustive]
pub struct Column {
    pub name: &'static str,
    /// An OpenAPI type: `string`, `integer`, `boolean` or `date`.
    pub cell_type: &'static str,
    pub format: &'static str,
    pub description: &'static str,
    /// Above 0, kubectl shows the column only with `-o wide`.
    pub priority: i32,
}

impl Column {
    pub const fn new(name: &'static str, cell_type: &'static str, description: &'static str) -> Self {
        Column { name, cell_type, format: "", description, priority: 0 }
    }

    pub const fn string(name: &'static str, description: &'static str) -> Self {
        Column::new(name, "string", description)
    }

    pub const fn integer(name: &'static str, description: &'static str) -> Self {
        Column::new(name, "integer", description)
    }

    /// A `TableColumnDefinition`.
    pub fn definition(&self) -> Value {
        let Column { name, cell_type, format, description, priority } = self;
        coracle_schema::json!({"name": name, "type": cell_type, "format": format, "description": description, "priority": priority})
    }

    pub const fn wide(self) -> Self {
        Column { priority: 1, ..self }
    }

    pub const fn format(self, format: &'static str) -> Self {
        Column { format, ..self }
    }
}

pub const NAME: Column = Column::string("Name", "The name of the object.").format("name");
pub const AGE: Column = Column::string("Age", "The time since the object was created.");
pub const CREATED_AT: Column = Column::new("Created At", "date", "When the object was created.");

pub fn name(object: &Cursor<'_>) -> Value {
    object.get("metadata.name").str().into()
}

pub fn age(object: &Cursor<'_>, now: Timestamp) -> Value {
    since(&object.get("metadata.creationTimestamp"), now).into()
}

/// In place of the present time, this makes cells that [`fill_in_ages`] completes later.
pub const ANY_TIME: Timestamp = Timestamp::MAX;
/// In JSON, this stands before and after the microsecond from which an age counts. An object that has it in its own
/// text cannot take [`ANY_TIME`].
pub const AGE_MARK: &str = r"\u0000";

/// The time since a timestamp field, or `<unknown>` if it is unset.
pub fn since(time: &Cursor<'_>, now: Timestamp) -> String {
    match time.time() {
        None => "<unknown>".to_owned(),
        Some(time) if now == ANY_TIME => format!("\0{}\0", time.as_microsecond()),
        Some(time) => human_duration(now.duration_since(time).as_secs()),
    }
}

/// Adds JSON that was made at [`ANY_TIME`] to `out`, as it is at `now`.
pub fn fill_in_ages(json: &str, now: Timestamp, out: &mut Vec<u8>) {
    for (index, part) in json.split(AGE_MARK).enumerate() {
        match (index % 2 == 1).then(|| part.parse::<i64>().ok()).flatten() {
            Some(since) => match human_duration(now.as_microsecond().saturating_sub(since) / 1_000_000) {
                age if age.starts_with('<') => out.extend_from_slice(br"\u003cinvalid\u003e"),
                age => out.extend_from_slice(age.as_bytes()),
            },
            None => out.extend_from_slice(part.as_bytes()),
        }
    }
}

/// `text`, or `<none>` in place of nothing.
pub fn or_none(text: impl Into<String>) -> String {
    Some(text.into()).filter(|text| !text.is_empty()).unwrap_or_else(|| "<none>".to_owned())
}

/// The first three of `total` items, and how many are left out.
pub(crate) fn first_few(items: impl Iterator<Item = impl Into<String>>, total: usize) -> String {
    const SHOWN: usize = 3;
    let shown: Vec<String> = items.take(SHOWN).map(Into::into).collect();
    if total > SHOWN { format!("{} + {} more...", shown.join(","), total - SHOWN) } else { shown.join(",") }
}

/// A scalar as plain text, with the zero value of its type if it is absent.
pub fn text(field: &Cursor<'_>) -> String {
    match (field.value(), field.ty()) {
        (Value::String(text), _) => text.into(),
        (Value::Null, Type::Bool) => "false".to_owned(),
        (Value::Null, Type::Int32 | Type::Int64) => "0".to_owned(),
        (Value::Null, _) => String::new(),
        (other, _) => other.to_string(),
    }
}

/// A span of time to two or three digits, as kubectl shows ages.
pub fn human_duration(seconds: i64) -> String {
    type Unit = (i64, char);
    const SECOND: Unit = (1, 's');
    const MINUTE: Unit = (60, 'm');
    const HOUR: Unit = (3600, 'h');
    const DAY: Unit = (24 * HOUR.0, 'd');
    const YEAR: Unit = (365 * DAY.0, 'y');
    /// Below each bound: the main unit, and the unit of the remainder if that is shown.
    const RANGES: [(i64, Unit, Option<Unit>); 8] = [
        (2 * MINUTE.0, SECOND, None),
        (10 * MINUTE.0, MINUTE, Some(SECOND)),
        (3 * HOUR.0, MINUTE, None),
        (8 * HOUR.0, HOUR, Some(MINUTE)),
        (2 * DAY.0, HOUR, None),
        (8 * DAY.0, DAY, Some(HOUR)),
        (2 * YEAR.0, DAY, None),
        (8 * YEAR.0, YEAR, Some(DAY)),
    ];
    // A second in the future is clock skew. More is a wrong timestamp.
    if seconds < -1 {
        return "<invalid>".to_owned();
    }
    let seconds = seconds.max(0);
    let (_, (size, letter), minor) = RANGES.into_iter().find(|range| seconds < range.0).unwrap_or((0, YEAR, None));
    let rest = minor.map(|(minor, letter)| (seconds % size / minor, letter)).filter(|rest| rest.0 > 0);
    format!("{}{letter}{}", seconds / size, rest.map(|(count, letter)| format!("{count}{letter}")).unwrap_or_default())
}

#[cfg(test)]
mod tests {
    use coracle_schema::{Cursor, Type, json};

    #[test]
    fn an_age_that_is_filled_in_later_is_the_same() {
        let now = "2025-01-01T00:10:00.25Z".parse().unwrap();
        for time in ["2025-01-01T00:00:01Z", "2025-01-01T00:09:58.5Z", "2030-01-01T00:00:00Z", "1960-01-01T00:00:00Z"] {
            let cells = |now| {
                let cell = format!("3 ({} ago)", super::since(&Cursor::untyped(&time.into()), now));
                String::from_utf8(json::encode(&json!(["7", cell]), &Type::Any)).unwrap()
            };
            let mut filled = Vec::new();
            super::fill_in_ages(&cells(super::ANY_TIME), now, &mut filled);
            assert_eq!(String::from_utf8(filled).unwrap(), cells(now));
        }
    }

    #[test]
    fn ages_lose_precision_as_they_grow() {
        let day = 86400;
        for (seconds, expected) in [
            (-2, "<invalid>"),
            (-1, "0s"),
            (119, "119s"),
            (120, "2m"),
            (599, "9m59s"),
            (10799, "179m"),
            (10860, "3h1m"),
            (2 * day - 1, "47h"),
            (2 * day + 3600, "2d1h"),
            (729 * day, "729d"),
            (731 * day, "2y1d"),
            (3000 * day, "8y"),
        ] {
            assert_eq!(super::human_duration(seconds), expected);
        }
    }
}
