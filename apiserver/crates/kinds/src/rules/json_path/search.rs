//! Follows a path's steps through an object. `None` stands for a path that does not fit it.

use std::cmp::Ordering;

use coracle_schema::Value;

use super::Step;

/// Unions and descents multiply the values that a short path visits.
const MAX_VISITS: usize = 2_000_000;
const MAX_RANGES: usize = 16;

type Found<'v> = Vec<&'v Value>;

pub(super) fn first<'v>(sections: &'v [Vec<Step>], root: &'v Value) -> Option<&'v Value> {
    let mut search = Search { visits: 0, first: None };
    search.sections(sections, root, 0)?;
    search.first?
}

struct Search<'v> {
    visits: usize,
    /// The first value, if any, of the first section that is not a `range`.
    first: Option<Option<&'v Value>>,
}

fn has_word(steps: &[Step], wanted: &str) -> bool {
    steps.iter().any(|step| matches!(step, Step::Word(word) if word == wanted))
}

/// Splits the sections after a `range` into those before its `end` and those after it.
fn split_at_end(sections: &[Vec<Step>]) -> (&[Vec<Step>], &[Vec<Step>]) {
    let mut open = 1;
    let end = sections.iter().position(|steps| {
        open += i32::from(has_word(steps, "range")) - i32::from(has_word(steps, "end"));
        open == 0
    });
    end.map_or((sections, &[]), |at| (&sections[..at], &sections[at + 1..]))
}

fn children(value: &Value) -> impl DoubleEndedIterator<Item = &Value> {
    value.as_array().into_iter().flatten().chain(value.as_object().into_iter().flat_map(|members| members.values()))
}

/// Only values of one type can be compared, and an integer is no float.
fn holds(left: &Value, operator: &str, right: &Value) -> Option<bool> {
    let order = match (left, right) {
        (Value::String(left), Value::String(right)) => left.cmp(right),
        (Value::Bool(left), Value::Bool(right)) if ["==", "!="].contains(&operator) => left.cmp(right),
        _ if left.as_i64().or(right.as_i64()).is_some() => left.as_i64()?.cmp(&right.as_i64()?),
        _ => left.as_f64()?.partial_cmp(&right.as_f64()?)?,
    };
    let accepts = match operator {
        "==" => Ordering::is_eq,
        "!=" => Ordering::is_ne,
        "<" => Ordering::is_lt,
        "<=" => Ordering::is_le,
        ">" => Ordering::is_gt,
        ">=" => Ordering::is_ge,
        _ => return None,
    };
    Some(accepts(order))
}

impl<'v> Search<'v> {
    fn spend(&mut self, visits: usize) -> Option<()> {
        self.visits += visits;
        (self.visits <= MAX_VISITS).then_some(())
    }

    fn sections(&mut self, mut rest: &'v [Vec<Step>], value: &'v Value, ranges: usize) -> Option<()> {
        while let Some((steps, after)) = rest.split_first() {
            let found = self.follow(steps, vec![value])?;
            rest = after;
            if has_word(steps, "range") {
                self.spend(after.len()).filter(|()| ranges < MAX_RANGES)?;
                let body;
                (body, rest) = split_at_end(after);
                found.into_iter().try_for_each(|item| self.sections(body, item, ranges + 1))?;
            } else {
                self.first.get_or_insert(found.first().copied());
            }
        }
        Some(())
    }

    fn follow(&mut self, steps: &'v [Step], values: Found<'v>) -> Option<Found<'v>> {
        self.spend(1 + steps.len())?;
        steps.iter().try_fold(values, |values, step| {
            let found = self.step(step, values)?;
            self.spend(found.len()).map(|()| found)
        })
    }

    fn step(&mut self, step: &'v Step, values: Found<'v>) -> Option<Found<'v>> {
        let mut found = Vec::new();
        if let Step::Literal(text @ Value::String(_)) = step {
            return Some(vec![text]);
        }
        if let Step::Union(choices) = step {
            for choice in choices {
                self.spend(values.len())?;
                found.extend(self.follow(choice, values.clone())?);
            }
            return Some(found);
        }
        for value in values {
            match step {
                Step::Member(name) => found.extend(value.get(name)),
                Step::Children => found.extend(children(value)),
                Step::Descendants => self.descend(value, &mut found)?,
                Step::Slice(..) if value.is_null() => {}
                &Step::Slice(from, to, stride) => {
                    let items = value.as_array()?;
                    let position = |index: i64| if index < 0 { index + items.len() as i64 } else { index };
                    let (from, to) = (position(from), to.map_or(items.len() as i64, position));
                    // The reference does not go on to other lists after an empty slice.
                    if from == to {
                        break;
                    }
                    let slice = items.get(usize::try_from(from).ok()?..usize::try_from(to).ok()?)?;
                    found.extend(slice.iter().step_by(usize::try_from(stride).ok().filter(|&stride| stride > 0)?));
                }
                Step::Filter(left, comparison) => {
                    for item in value.as_array()? {
                        found.extend(self.passes(item, left, comparison.as_ref())?.then_some(item));
                    }
                }
                Step::Literal(literal) => found.push(literal),
                Step::Word(word) if word == "range" => found.push(value),
                Step::Word(_) | Step::Union(_) => return None,
            }
            (found.len() <= MAX_VISITS).then_some(())?;
        }
        Some(found)
    }

    fn descend(&mut self, value: &'v Value, found: &mut Found<'v>) -> Option<()> {
        let mut pending = vec![value];
        while let Some(next) = pending.pop() {
            self.spend(1)?;
            let holds_something = children(next).next().is_some() || next.as_str().is_some_and(|text| !text.is_empty());
            found.extend(holds_something.then_some(next));
            pending.extend(children(next).rev());
        }
        Some(())
    }

    fn passes(
        &mut self,
        item: &'v Value,
        left: &'v [Step],
        comparison: Option<&'v (String, Vec<Step>)>,
    ) -> Option<bool> {
        let found = self.follow(left, vec![item]);
        let Some((operator, right)) = comparison else {
            // To the reference, a path that does not fit the item exists in it.
            return self.spend(0).map(|()| found.is_none_or(|found| !found.is_empty()));
        };
        match (&found?[..], &self.follow(right, vec![item])?[..]) {
            ([], _) | ([_], []) => Some(false),
            ([left], [right]) => holds(left, operator, right),
            _ => None,
        }
    }
}
