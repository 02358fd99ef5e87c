//! The macros that run over a list or a map. Each round costs what the macro's expansion costs in the reference.

use super::collections::{Entries, Key, List, Map};
use super::functions::{convert, reshape};
use super::machine::{Machine, is_absorbed};
use super::node::{Goal, Loop};
use super::value::{Outcome, Value};
use super::{Error, failed};

/// What a loop has gathered so far.
#[derive(Default)]
struct Accumulator<'a> {
    /// How often the body was what the loop looks for.
    hits: usize,
    /// The first error that a later hit may still absorb.
    pending: Option<Error>,
    items: Vec<Value<'a>>,
    entries: Entries<'a>,
}

impl<'a> Machine<'_, 'a> {
    pub(super) fn repeat(&mut self, each: &Loop) -> Outcome<'a> {
        let range = self.eval(&each.range)?;
        let rounds: Box<dyn Iterator<Item = (Value<'a>, Outcome<'a>)>> = match &range {
            Value::List(list) => Box::new((0..).map(Value::Int).zip(list.iter())),
            Value::Map(map) => map.iter(),
            other => return Err(failed(format_args!("got '{}', expected iterable type", other.type_name()))),
        };
        let mut accumulator = Accumulator::default();
        let outer = self.locals.len();
        for (key, value) in rounds {
            if let Ok(Value::Bytes(decoded)) = &value {
                self.meter.bytes(decoded.len())?;
            }
            match (each.two_variables, &range) {
                (true, _) => self.locals.extend([key.clone(), value?]),
                (false, Value::List(_)) => self.locals.push(value?),
                (false, _) => self.locals.push(key.clone()),
            }
            let outcome = self.round(each, key, &mut accumulator);
            self.locals.truncate(outer);
            outcome?;
            if accumulator.hits > 0 && matches!(each.goal, Goal::All | Goal::Exists) {
                break;
            }
        }
        self.meter.charge(1 + u64::from(matches!(each.goal, Goal::ExistsOne)))?;
        match (each.goal, accumulator.pending) {
            (_, Some(error)) if accumulator.hits == 0 => Err(error),
            (Goal::All, _) => Ok(Value::Bool(accumulator.hits == 0)),
            (Goal::Exists | Goal::ExistsOne, _) => Ok(Value::Bool(accumulator.hits == 1)),
            (Goal::List, _) => List::of(accumulator.items).bounded(),
            (Goal::Sorted, _) => self.sort(&range, accumulator.items),
            (Goal::Map | Goal::Entries, _) => Map::of(accumulator.entries).bounded(),
        }
    }

    #[inline(never)]
    fn sort(&mut self, range: &Value<'a>, keys: Vec<Value<'a>>) -> Outcome<'a> {
        let Value::List(list) = range else { return Err(Error::NoOverload) };
        self.meter.charge(reshape::price_of_pairs(keys.len(), keys.first()))?;
        reshape::sort_by(list, keys, &mut self.meter)
    }

    fn round(&mut self, each: &Loop, key: Value<'a>, accumulator: &mut Accumulator<'a>) -> Result<(), Error> {
        if let Some(filter) = &each.filter
            && !self.eval(filter)?.as_bool()?
        {
            return Ok(());
        }
        let outcome = self.eval(&each.body);
        self.gather(each.goal, key, outcome, accumulator)
    }

    #[inline(never)]
    fn gather(
        &mut self,
        goal: Goal,
        key: Value<'a>,
        outcome: Outcome<'a>,
        accumulator: &mut Accumulator<'a>,
    ) -> Result<(), Error> {
        match goal {
            Goal::All | Goal::Exists => {
                let sought = matches!(goal, Goal::Exists);
                self.meter.charge(3 + u64::from(sought))?;
                match outcome.and_then(|value| value.as_bool()) {
                    Ok(found) => accumulator.hits += usize::from(found == sought),
                    Err(error) if is_absorbed(&error) => drop(accumulator.pending.get_or_insert(error)),
                    Err(error) => return Err(error),
                }
            }
            Goal::ExistsOne => {
                if outcome?.as_bool()? {
                    self.meter.charge(2)?;
                    accumulator.hits += 1;
                }
            }
            Goal::List | Goal::Sorted => {
                self.meter.charge(12)?;
                accumulator.items.push(outcome?);
            }
            Goal::Map => {
                self.meter.charge(2)?;
                self.insert(key, outcome?, &mut accumulator.entries)?;
            }
            Goal::Entries => {
                self.meter.charge(2)?;
                let Value::Map(map) = outcome? else { return Err(Error::NoOverload) };
                map.iter().try_for_each(|(key, value)| self.insert(key, value?, &mut accumulator.entries))?;
            }
        }
        Ok(())
    }

    fn insert(&mut self, key: Value<'a>, value: Value<'a>, entries: &mut Entries<'a>) -> Result<(), Error> {
        self.meter.values(4)?;
        self.meter.bytes(key.size())?;
        match entries.insert(Key::of(&key)?, (key, value)) {
            Some((key, _)) => {
                Err(failed(format_args!("insert failed: key {} already exists", convert::to_text(&key)?)))
            }
            None => Ok(()),
        }
    }
}
