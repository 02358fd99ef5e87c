//! The types of CEL, and when one may stand in for another.

use std::borrow::Cow;
use std::fmt::{self, Display};

/// `x.map(a, {a: a})` doubles a type, and can be repeated. Past this many parts the checker stops keeping track.
const MAX_PARTS: usize = 64;

/// The types whose values are never null.
const NEVER_NULL: [&str; 9] = ["bool", "bytes", "double", "int", "list", "map", "string", "type", "uint"];

/// Types that have a short name in messages about operands, and a long one elsewhere.
const LONG_NAMES: [(&str, &str); 4] = [
    ("any", "google.protobuf.Any"),
    ("duration", "google.protobuf.Duration"),
    ("null", "null_type"),
    ("timestamp", "google.protobuf.Timestamp"),
];

#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) enum Type {
    /// A name and its parameters, as in `int`, `dyn` or `map(string, int)`.
    Named(Cow<'static, str>, Vec<Type>),
    /// Not settled yet, as the items of `[]` are. It takes the type that it meets, and otherwise ends as `dyn`.
    Open,
    /// The checker has lost track, or has reported a problem already. Unlike `dyn`, it is never held against anyone.
    Unknown,
}

impl Type {
    pub(crate) const DYN: Type = Type::simple("dyn");
    pub(super) const BOOL: Type = Type::simple("bool");

    pub(super) const fn simple(name: &'static str) -> Type {
        Type::Named(Cow::Borrowed(name), Vec::new())
    }

    pub(super) fn named(name: &str, parameters: impl IntoIterator<Item = Type>) -> Type {
        let ty = Type::Named(name.to_owned().into(), parameters.into_iter().collect());
        if ty.size() > MAX_PARTS { Type::Unknown } else { ty }
    }

    pub(super) fn optional(value: Type) -> Type {
        Type::named("optional_type", [value])
    }

    /// Reads a type that is part of the program.
    pub(super) fn parse(text: &str) -> Type {
        let (name, parameters) =
            text.trim().strip_suffix(')').and_then(|text| text.split_once('(')).unwrap_or((text, ""));
        Type::named(name.trim(), Type::parse_list(parameters))
    }

    pub(super) fn parse_list(text: &str) -> Vec<Type> {
        let mut depth = 0;
        let separates = |c| {
            depth += i32::from(c == '(') - i32::from(c == ')');
            c == ',' && depth == 0
        };
        text.split_terminator(separates).map(Type::parse).collect()
    }

    fn size(&self) -> usize {
        1 + self.parts().1.iter().map(Type::size).sum::<usize>()
    }

    /// The name and the parameters. A type without a name behaves as `dyn` does.
    pub(super) fn parts(&self) -> (&str, &[Type]) {
        match self {
            Type::Named(name, parameters) => (name, parameters),
            Type::Open | Type::Unknown => ("dyn", &[]),
        }
    }

    /// Whether only evaluation can tell what the value is.
    pub(super) fn is_dynamic(&self) -> bool {
        matches!(self.parts().0, "dyn" | "any")
    }

    /// The type of something that is taken out of a dynamic value.
    pub(super) fn dynamic_part(&self) -> Type {
        if *self == Type::Unknown { Type::Unknown } else { Type::DYN }
    }

    /// Whether a result of this type is acceptable where only the types with these names are.
    pub(crate) fn may_be(&self, names: &[&str]) -> bool {
        *self == Type::Unknown || names.contains(&self.parts().0) || names.contains(&format!("{self:#}").as_str())
    }

    /// The type that a result has once it is kept in a variable, which holds only plain data.
    pub(crate) fn as_data(&self) -> Type {
        match self.parts() {
            (name @ ("list" | "map"), parameters) => Type::named(name, parameters.iter().map(Type::as_data)),
            (name, []) if NEVER_NULL.contains(&name) || LONG_NAMES.iter().any(|names| names.0 == name) => self.clone(),
            _ => self.dynamic_part(),
        }
    }

    /// The type with [`Type::Unknown`] for each part that is open.
    pub(super) fn given_up(&self) -> Type {
        match self {
            Type::Named(name, parameters) => Type::named(name, parameters.iter().map(Type::given_up)),
            Type::Open | Type::Unknown => Type::Unknown,
        }
    }

    pub(super) fn is_settled(&self) -> bool {
        matches!(self, Type::Named(_, parameters) if parameters.iter().all(Type::is_settled))
    }

    /// The type that covers both, if values of the two may meet.
    pub(super) fn join(&self, other: &Type) -> Option<Type> {
        let ((name, parameters), (other_name, other_parameters)) = (self.parts(), other.parts());
        match (self, other) {
            (Type::Unknown, _) | (_, Type::Unknown) => Some(Type::Unknown),
            (Type::Open, ty) | (ty, Type::Open) => Some(ty.clone()),
            _ if other.is_dynamic() => Some(other.clone()),
            _ if self.is_dynamic() => Some(self.clone()),
            _ if name == "null" => (!NEVER_NULL.contains(&other_name)).then(|| self.clone()),
            _ if other_name == "null" => (!NEVER_NULL.contains(&name)).then(|| self.clone()),
            _ if name != other_name => None,
            _ if name == "type" => Some(self.clone()),
            _ => {
                let joined = parameters.iter().zip(other_parameters).map(|(mine, theirs)| mine.join(theirs));
                Some(Type::named(name, joined.collect::<Option<Vec<_>>>()?))
            }
        }
    }

    /// Whether the two may turn out to be the very same type. `dyn` is the same as `dyn` only.
    pub(super) fn may_equal(&self, other: &Type) -> bool {
        match (self, other) {
            (Type::Named(name, mine), Type::Named(other_name, theirs)) => {
                name == other_name && mine.iter().zip(theirs).all(|(mine, theirs)| mine.may_equal(theirs))
            }
            _ => true,
        }
    }
}

/// `{:#}` gives the long names.
impl Display for Type {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        let (name, parameters) = self.parts();
        let long = LONG_NAMES.iter().find(|names| out.alternate() && names.0 == name);
        out.write_str(long.map_or(name, |names| names.1))?;
        for (index, parameter) in parameters.iter().enumerate() {
            out.write_str(if index == 0 { "(" } else { ", " })?;
            parameter.fmt(out)?;
        }
        out.write_str(if parameters.is_empty() { "" } else { ")" })
    }
}
