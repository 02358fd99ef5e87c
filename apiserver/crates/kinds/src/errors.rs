//! The causes of a 422: one per bad field, in the words that clients know.

use std::fmt::{self, Display};

use coracle_schema::{Cursor, Path, Value};

use crate::Release;
use crate::ratchet::Ratchets;

/// One request can hold a million bad fields. Nobody reads past this many.
const MAX_ERRORS: usize = 1000;
/// How much of a bad value is quoted, in bytes.
const MAX_QUOTED: usize = 4096;

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
#[non_exhaustive]
pub enum CauseType {
    Required,
    Invalid,
    TypeInvalid,
    NotSupported,
    Forbidden,
    Duplicate,
    NotFound,
    TooLong,
    TooMany,
    Internal,
}

impl CauseType {
    /// The `reason` of a Status cause.
    pub fn reason(self) -> &'static str {
        self.words().0
    }

    fn words(self) -> (&'static str, &'static str) {
        match self {
            Self::Required => ("FieldValueRequired", "Required value"),
            Self::Invalid => ("FieldValueInvalid", "Invalid value"),
            Self::TypeInvalid => ("FieldValueTypeInvalid", "Invalid value"),
            Self::NotSupported => ("FieldValueNotSupported", "Unsupported value"),
            Self::Forbidden => ("FieldValueForbidden", "Forbidden"),
            Self::Duplicate => ("FieldValueDuplicate", "Duplicate value"),
            Self::NotFound => ("FieldValueNotFound", "Not found"),
            Self::TooLong => ("FieldValueTooLong", "Too long"),
            Self::TooMany => ("FieldValueTooMany", "Too many"),
            Self::Internal => ("InternalError", "Internal error"),
        }
    }
}

#[derive(Debug, Clone, PartialEq, Eq)]
#[non_exhaustive]
pub struct FieldError {
    pub cause: CauseType,
    pub field: String,
    /// Such as `Invalid value: "a b": must not contain spaces`.
    pub message: String,
}

impl Display for FieldError {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(out, "{}: {}", self.field, self.message)
    }
}

/// Collects every bad field of one object. Where a method takes a path, a cursor or a string will do.
#[derive(Debug, Clone, Default, PartialEq, Eq)]
pub struct FieldErrors {
    list: Vec<FieldError>,
    pub(crate) ratchets: Ratchets,
    release: Release,
}

impl FieldErrors {
    /// For the rules of one release. The default is for rules that all releases share.
    pub fn under(release: Release) -> Self {
        FieldErrors { list: Vec::new(), ratchets: Ratchets::default(), release }
    }

    pub fn release(&self) -> Release {
        self.release
    }

    pub fn is_empty(&self) -> bool {
        self.list.is_empty()
    }

    pub fn len(&self) -> usize {
        self.list.len()
    }

    pub fn iter(&self) -> impl Iterator<Item = &FieldError> {
        self.list.iter()
    }

    pub fn append(&mut self, other: FieldErrors) {
        let room = MAX_ERRORS.saturating_sub(self.list.len());
        self.list.extend(other.list.into_iter().take(room));
    }

    /// Appends errors whose paths start at the value under `path`.
    pub(crate) fn append_under(&mut self, path: &Path, mut other: FieldErrors) {
        for error in &mut other.list {
            error.field = if error.field == "<nil>" { path.to_string() } else { format!("{path}.{}", error.field) };
        }
        self.append(other);
    }

    /// The general form of the methods below. `value` is quoted in the message, so never pass a secret.
    pub fn add(&mut self, cause: CauseType, path: impl Into<Path>, value: Option<&Value>, detail: impl Display) {
        if self.list.len() >= MAX_ERRORS {
            return;
        }
        let quoted = value.map(|value| {
            let mut text = value.to_string();
            if text.len() > MAX_QUOTED {
                text.truncate(text.floor_char_boundary(MAX_QUOTED));
                text.push_str("...");
            }
            text
        });
        let mut message = cause.words().1.to_owned();
        for part in [quoted.unwrap_or_default(), detail.to_string()] {
            if !part.is_empty() {
                message.push_str(": ");
                message.push_str(&part);
            }
        }
        let field = Some(path.into().to_string()).filter(|field| !field.is_empty());
        self.list.push(FieldError { cause, field: field.unwrap_or_else(|| "<nil>".to_owned()), message });
    }

    pub fn required(&mut self, path: impl Into<Path>, detail: impl Display) {
        self.add(CauseType::Required, path, None, detail);
    }

    pub fn forbidden(&mut self, path: impl Into<Path>, detail: impl Display) {
        self.add(CauseType::Forbidden, path, None, detail);
    }

    pub fn invalid(&mut self, field: &Cursor<'_>, detail: impl Display) {
        // A rule may quote one large value once for each of its parts.
        if self.list.len() < MAX_ERRORS {
            self.add(CauseType::Invalid, field, Some(&shown(field)), detail);
        }
    }

    /// For a value that is not what the path holds, such as a map's key.
    pub fn invalid_value(&mut self, path: impl Into<Path>, value: impl Into<Value>, detail: impl Display) {
        self.add(CauseType::Invalid, path, Some(&value.into()), detail);
    }

    pub fn duplicate(&mut self, field: &Cursor<'_>) {
        self.add(CauseType::Duplicate, field, Some(&shown(field)), "");
    }

    pub fn duplicate_value(&mut self, path: impl Into<Path>, value: impl Into<Value>) {
        self.add(CauseType::Duplicate, path, Some(&value.into()), "");
    }

    pub fn not_found(&mut self, field: &Cursor<'_>) {
        self.add(CauseType::NotFound, field, Some(&shown(field)), "");
    }

    pub fn not_supported(&mut self, field: &Cursor<'_>, supported: &[&str]) {
        let quoted: Vec<String> = supported.iter().map(|value| format!("{value:?}")).collect();
        let detail = if quoted.is_empty() { String::new() } else { format!("supported values: {}", quoted.join(", ")) };
        self.add(CauseType::NotSupported, field, Some(&shown(field)), detail);
    }

    pub fn too_long(&mut self, path: impl Into<Path>, max_bytes: usize) {
        let unit = if max_bytes == 1 { "byte" } else { "bytes" };
        self.add(CauseType::TooLong, path, None, format_args!("may not be more than {max_bytes} {unit}"));
    }

    pub fn too_many(&mut self, path: impl Into<Path>, count: usize, max: usize) {
        let unit = if max == 1 { "item" } else { "items" };
        self.add(CauseType::TooMany, path, Some(&count.into()), format_args!("must have at most {max} {unit}"));
    }

    /// Reports an absent or empty field as required. Returns whether the field is set.
    pub fn require(&mut self, field: &Cursor<'_>) -> bool {
        self.require_with(field, "")
    }

    /// [`Self::require`] with an explanation.
    pub(crate) fn require_with(&mut self, field: &Cursor<'_>, detail: impl Display) -> bool {
        if field.is_empty() {
            self.required(field, detail);
        }
        !field.is_empty()
    }

    /// Reports each problem that a rule, such as [`crate::rules::names::dns_label`], finds in a string field.
    pub fn check(&mut self, field: &Cursor<'_>, rule: impl FnOnce(&str) -> Vec<String>) {
        self.check_text(field, field.str(), rule);
    }

    /// [`Self::check`] for text that is not what the path holds, such as a map's key.
    pub fn check_text(&mut self, path: impl Into<Path>, text: &str, rule: impl FnOnce(&str) -> Vec<String>) {
        let path = path.into();
        for problem in rule(text) {
            self.invalid_value(&path, text, problem);
        }
    }

    /// The string, even if it is empty or absent, must be one of `supported`.
    pub fn one_of(&mut self, field: &Cursor<'_>, supported: &[&str]) {
        if !supported.contains(&field.str()) {
            self.not_supported(field, supported);
        }
    }

    pub fn non_negative(&mut self, field: &Cursor<'_>) {
        if field.int() < 0 {
            self.invalid(field, "must be greater than or equal to 0");
        }
    }

    pub fn max_length(&mut self, field: &Cursor<'_>, max_bytes: usize) {
        if field.len() > max_bytes {
            self.too_long(field, max_bytes);
        }
    }

    pub fn max_items(&mut self, field: &Cursor<'_>, max: usize) {
        if field.len() > max {
            self.too_many(field, field.len(), max);
        }
    }

    pub fn immutable(&mut self, new: &Cursor<'_>, old: &Cursor<'_>) {
        if !new.same(old) {
            self.invalid(new, "field is immutable");
        }
    }
}

/// An absent string or number is quoted as its zero value.
fn shown(field: &Cursor<'_>) -> Value {
    use coracle_schema::Type;
    match (field.value(), field.ty()) {
        (Value::Null, Type::String) => "".into(),
        (Value::Null, Type::Int32 | Type::Int64) => 0.into(),
        (Value::Null, Type::Bool) => false.into(),
        (value, _) => value.clone(),
    }
}

/// One error as it is; several, without repeats, in brackets.
impl Display for FieldErrors {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        let mut seen = std::collections::HashSet::new();
        let lines: Vec<String> =
            self.iter().map(ToString::to_string).filter(|line| seen.insert(line.clone())).collect();
        match lines.as_slice() {
            [only] => out.write_str(only),
            _ => write!(out, "[{}]", lines.join(", ")),
        }
    }
}

impl std::error::Error for FieldErrors {}
