//! Field selectors, such as `spec.nodeName=a,status.phase!=Failed`.

use std::str::FromStr;

use super::SelectorError;

#[derive(Debug, Clone, PartialEq, Eq)]
#[non_exhaustive]
pub struct FieldRequirement {
    pub field: String,
    pub value: String,
    /// False for `!=`.
    pub equal: bool,
}

#[derive(Debug, Clone, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct FieldSelector {
    pub requirements: Vec<FieldRequirement>,
}

impl FieldSelector {
    /// `lookup` gives a field's value. An absent field compares as the empty string.
    pub fn matches<'a>(&self, lookup: impl Fn(&str) -> Option<&'a str>) -> bool {
        self.requirements.iter().all(|term| (lookup(&term.field).unwrap_or_default() == term.value) == term.equal)
    }

    /// Adds the term `field=value`.
    pub fn require(&mut self, field: &str, value: &str) {
        self.requirements.push(FieldRequirement { field: field.to_owned(), value: value.to_owned(), equal: true });
    }

    /// The one value that the selector allows for a field, if it demands one.
    pub fn exact(&self, field: &str) -> Option<&str> {
        self.requirements.iter().find(|term| term.equal && term.field == field).map(|term| term.value.as_str())
    }
}

impl FromStr for FieldSelector {
    type Err = SelectorError;

    fn from_str(text: &str) -> Result<Self, SelectorError> {
        let mut escaped = false;
        let terms = text.split(|c| {
            let separates = c == ',' && !escaped;
            escaped = c == '\\' && !escaped;
            separates
        });
        // Of several bad terms, the reference names the one that sorts first.
        let mut terms: Vec<&str> = terms.filter(|term| !term.is_empty()).collect();
        terms.sort_unstable();
        let mut requirements = Vec::new();
        for term in terms {
            let Some((left, right)) = term.split_once('=') else {
                return Err(SelectorError(format!("invalid selector: '{text}'; can't understand '{term}'")));
            };
            let (field, value, equal) = match left.strip_suffix('!') {
                Some(field) => (field, right, false),
                None => (left, right.strip_prefix('=').unwrap_or(right), true),
            };
            if !field.is_empty() || !value.is_empty() {
                requirements.push(FieldRequirement { field: field.to_owned(), value: unescape(value)?, equal });
            }
        }
        Ok(FieldSelector { requirements })
    }
}

fn unescape(value: &str) -> Result<String, SelectorError> {
    let mut plain = String::with_capacity(value.len());
    let mut chars = value.chars();
    while let Some(c) = chars.next() {
        plain.push(match c {
            '\\' => match chars.next() {
                Some(escaped @ ('\\' | ',' | '=')) => escaped,
                other => {
                    let other = other.map(String::from).unwrap_or_default();
                    return Err(SelectorError(format!("invalid field selector: invalid escape sequence: \\{other}")));
                }
            },
            '=' => return Err(SelectorError("invalid field selector: unescaped character in value: 61".to_owned())),
            c => c,
        });
    }
    Ok(plain)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn terms_split_on_unescaped_commas() {
        let selector: FieldSelector = r"a==x\,y\=,,b!=".parse().unwrap();
        assert_eq!(selector.exact("a"), Some("x,y="));
        assert!(selector.matches(|field| Some(if field == "a" { "x,y=" } else { "z" })));
        assert!(!selector.matches(|field| (field == "a").then_some("x,y=")));
        for bad in ["a", "a=b=c", r"a=\x", r"a=\", "a in (b)"] {
            assert!(bad.parse::<FieldSelector>().is_err(), "{bad}");
        }
    }
}
