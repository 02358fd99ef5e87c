//! The text form of a label selector, such as `tier in (web, db),!canary,shard>3`.

use std::str::FromStr;

use super::label::{Operator, Requirement, joined};
use super::{LabelSelector, SelectorError};
use crate::FieldErrors;
use crate::rules::names;

const SYMBOLS: [&str; 9] = ["!=", "==", "=", "!", "(", ")", ",", ">", "<"];
const BLANKS: [char; 4] = [' ', '\t', '\r', '\n'];

/// The text that is left. A token is a symbol, a word, or the empty string at the end.
struct Tokens<'a>(&'a str);

impl<'a> Tokens<'a> {
    fn peek(&self) -> &'a str {
        Tokens(self.0).take()
    }

    fn take(&mut self) -> &'a str {
        let text = self.0.trim_start_matches(BLANKS);
        let word = || text.find(|c| BLANKS.contains(&c) || "!=(),><".contains(c)).unwrap_or(text.len());
        let length = SYMBOLS.iter().find(|symbol| text.starts_with(**symbol)).map_or_else(word, |symbol| symbol.len());
        let token;
        (token, self.0) = text.split_at(length);
        token
    }

    fn at_term_end(&self) -> bool {
        matches!(self.peek(), "" | ",")
    }

    fn word(&mut self, expected: &str) -> Result<&'a str, String> {
        Some(self.take()).filter(|token| is_word(token)).ok_or_else(|| expected.to_owned())
    }
}

fn is_word(token: &str) -> bool {
    !token.is_empty() && !SYMBOLS.contains(&token)
}

fn found(token: &str, expected: &str) -> String {
    format!("found '{token}', expected: {expected}")
}

impl FromStr for LabelSelector {
    type Err = SelectorError;

    fn from_str(text: &str) -> Result<Self, SelectorError> {
        let mut tokens = Tokens(text);
        let mut requirements = Vec::new();
        while !tokens.peek().is_empty() || !requirements.is_empty() {
            let first = tokens.peek();
            if !is_word(first) && first != "!" {
                let expected =
                    if requirements.is_empty() { "!, identifier, or 'end of string'" } else { "identifier after ','" };
                return Err(SelectorError(found(first, expected)));
            }
            let term = requirement(&mut tokens);
            requirements.push(term.map_err(|why| SelectorError(format!("unable to parse requirement: {why}")))?);
            match tokens.take() {
                "" => break,
                "," => {}
                other => return Err(SelectorError(found(other, "',' or 'end of string'"))),
            }
        }
        Ok(LabelSelector::new(requirements))
    }
}

fn requirement(tokens: &mut Tokens<'_>) -> Result<Requirement, String> {
    let negated = tokens.peek() == "!" && tokens.take() == "!";
    let key = tokens.word(&found(tokens.peek(), "identifier"))?;
    let mut errors = FieldErrors::default();
    errors.check_text(coracle_schema::Path::default(), key, joined(names::qualified_name));
    if !errors.is_empty() {
        return Err(errors.to_string());
    }
    let operator = match (negated, tokens.at_term_end()) {
        (true, _) => Operator::DoesNotExist,
        (false, true) => Operator::Exists,
        (false, false) => match tokens.take() {
            "=" | "==" => Operator::Equals,
            "!=" => Operator::NotEquals,
            "in" => Operator::In,
            "notin" => Operator::NotIn,
            ">" => Operator::Greater,
            "<" => Operator::Less,
            other => return Err(found(other, "in, notin, =, ==, !=, gt, lt")),
        },
    };
    let values = match operator {
        Operator::Exists | Operator::DoesNotExist => Vec::new(),
        Operator::In | Operator::NotIn => value_list(tokens)?,
        _ if tokens.at_term_end() => vec![""],
        _ => vec![tokens.word(&found(tokens.peek(), "identifier"))?],
    };
    Requirement::new(key, operator, &values).map_err(|error| error.0)
}

/// Reads `(a, b)`. A gap, as in `(a,)` or `()`, stands for the empty value.
fn value_list<'a>(tokens: &mut Tokens<'a>) -> Result<Vec<&'a str>, String> {
    match tokens.take() {
        "(" => {}
        other => return Err(format!("found '{other}' expected: '('")),
    }
    let mut values = Vec::new();
    loop {
        let value = if is_word(tokens.peek()) { tokens.take() } else { "" };
        values.push(value);
        match tokens.take() {
            "," => {}
            ")" => {
                // The reference reads the commas after the last word in pairs, and then wants another word.
                let gaps = values.iter().rev().take_while(|value| value.is_empty()).count();
                let commas = gaps.min(values.len() - 1);
                if commas > 0 && commas % 2 == 0 {
                    return Err(found(")", "',', or identifier"));
                }
                values.sort_unstable();
                values.dedup();
                return Ok(values);
            }
            other if !value.is_empty() => return Err(found(other, "',' or ')'")),
            other if values.len() == 1 => return Err(found(other, "',', ')' or identifier")),
            other => return Err(found(other, "',', or identifier")),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[track_caller]
    fn check(selector: &str, labels: &[(&str, &str)], expected: bool) {
        let parsed: LabelSelector = selector.parse().unwrap();
        assert_eq!(parsed.matches(|key| labels.iter().find(|label| label.0 == key).map(|label| label.1)), expected);
        assert_eq!(parsed.to_string().parse(), Ok(parsed));
    }

    #[test]
    fn every_operator_matches_as_documented() {
        check(" ", &[], true);
        check("tier!=web", &[], true);
        check("tier notin (web)", &[("tier", "web")], false);
        check("tier in (web, db),!canary", &[("tier", "db")], true);
        check("tier in (a,)", &[("tier", "")], true);
        check("tier=", &[], false);
        check("in in (in)", &[("in", "in")], true);
        check("shard>3,shard<5", &[("shard", "4")], true);
        check("shard>3", &[("shard", "x")], false);
    }

    #[test]
    fn malformed_text_is_refused() {
        for bad in [
            "a,",
            ",a",
            "=b",
            "a b",
            "a in b",
            "a in (b",
            "a=b=c",
            "!a=b",
            "a>x",
            "a=b!",
            "-a",
            "a=-",
            "!",
            "a in (b,,)",
        ] {
            assert!(bad.parse::<LabelSelector>().is_err(), "{bad}");
        }
    }
}
