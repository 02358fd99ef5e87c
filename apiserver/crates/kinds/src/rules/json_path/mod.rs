//! kubectl's dialect of JSONPath, as printer columns use it: `.status.conditions[?(@.type=="Ready")].status`.
//!
//! A path is the text between the outer braces of a template, so it can close them and open others.

mod search;
mod syntax;

use coracle_schema::Value;

/// The steps between each pair of braces.
pub(crate) struct JsonPath(Vec<Vec<Step>>);

/// Each step takes a list of values to another.
enum Step {
    Member(String),
    Children,
    /// The value and all that it holds, as far as they hold something themselves.
    Descendants,
    /// From one index up to another, with a stride. Negative indexes count from the end.
    Slice(i64, Option<i64>, i64),
    Union(Vec<Vec<Step>>),
    /// Without an operator and a second path, the items in which the path exists.
    Filter(Vec<Step>, Option<(String, Vec<Step>)>),
    Literal(Value),
    /// `range`, `end`, or a mistake.
    Word(String),
}

impl JsonPath {
    pub(crate) fn parse(path: &str) -> Result<Self, String> {
        syntax::template(path).map(JsonPath)
    }

    /// `None` if nothing is found, and if the path does not fit the object anywhere.
    pub(crate) fn first<'v>(&'v self, root: &'v Value) -> Option<&'v Value> {
        search::first(&self.0, root)
    }
}

pub(crate) fn check(path: &str) -> Result<(), String> {
    JsonPath::parse(path).map(drop)
}
