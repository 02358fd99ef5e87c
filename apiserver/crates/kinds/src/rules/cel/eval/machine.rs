//! Walks an expression.

use std::collections::HashMap;
use std::sync::Arc;

use super::collections::{Entries, Key, List, Map};
use super::functions::{self, authorizer, convert, patterns};
use super::meter::{Budget, Meter};
use super::node::{Access, Binding, Node};
use super::value::{Outcome, Value};
use super::{Error, Inputs, failed, type_names};
use crate::custom::pattern::Pattern;

/// Variables that use variables add their depths up.
const MAX_DEPTH: usize = 400;
const NEW_LIST: u64 = 10;
const NEW_MAP: u64 = 30;
const NEW_OBJECT: u64 = 40;

pub(super) struct Machine<'m, 'a> {
    inputs: &'m Inputs<'a>,
    budget: &'m mut Budget,
    pub(super) meter: Meter,
    pub(super) locals: Vec<Value<'a>>,
    /// How many of the variables are in scope.
    visible: usize,
    depth: usize,
    /// The patterns that were computed, not written out.
    patterns: HashMap<String, Pattern>,
}

pub(super) fn evaluate(root: &Node, inputs: &Inputs<'_>, budget: &mut Budget) -> Result<coracle_schema::Value, Error> {
    let mut machine = Machine::new(inputs, budget, inputs.variables.len(), 0);
    let result = machine.eval(root).and_then(|value| {
        // This pays for a walk over the value, which can be far larger than the memory that it takes.
        let json = value.to_json(&mut machine.meter)?;
        type_names::check(&value).map(|()| json)
    });
    machine.budget.settle(&machine.meter).and(result)
}

/// Whether an error gives way to a value that decides `&&`, `||`, `all` or `exists`.
pub(super) fn is_absorbed(error: &Error) -> bool {
    matches!(error, Error::Failed(_) | Error::NoOverload)
}

impl<'m, 'a> Machine<'m, 'a> {
    fn new(inputs: &'m Inputs<'a>, budget: &'m mut Budget, visible: usize, depth: usize) -> Self {
        Machine {
            inputs,
            budget,
            meter: Meter::default(),
            locals: Vec::new(),
            visible,
            depth,
            patterns: HashMap::new(),
        }
    }

    pub(super) fn eval(&mut self, node: &Node) -> Outcome<'a> {
        // Constants and logic are free, so a loop over nothing else would go uncounted.
        self.meter.bytes(4)?;
        if self.depth >= MAX_DEPTH {
            return Err(failed("the expression is nested too deeply"));
        }
        self.depth += 1;
        let outcome = match node {
            Node::Constant(value) => Ok(value.clone()),
            Node::Local(slot) => self.local(*slot),
            Node::Input(name) => self.input(name),
            Node::Member(access, parts) => self.member(*access, parts),
            Node::List(items) => self.list(items),
            Node::Map(entries) => self.map(entries),
            Node::Object(name, fields) => self.object(name, fields),
            Node::Logic(decisive, terms) => self.logic(*decisive, terms),
            Node::Conditional(parts) => self.conditional(parts),
            Node::Fallback(unwrap, parts) => self.fallback(*unwrap, parts),
            Node::Bind(binding, parts) => self.bind(*binding, parts),
            Node::Loop(each) => self.repeat(each),
            Node::Call(name, operands, pattern) => self.call(name, operands, pattern.as_deref()),
        };
        self.depth -= 1;
        outcome
    }

    fn local(&mut self, slot: usize) -> Outcome<'a> {
        self.meter.charge(1)?;
        self.locals.get(slot).cloned().ok_or_else(|| failed("no such attribute(s)"))
    }

    fn input(&mut self, name: &str) -> Outcome<'a> {
        self.meter.charge(1)?;
        match self.inputs.values.iter().rfind(|(known, _)| *known == name) {
            Some((_, value)) => value.clone(),
            None if name == "variables" => Ok(Value::Variables),
            None if name == "authorizer" && self.inputs.authorizer.is_some() => Ok(authorizer::root()),
            None => Err(failed(format_args!("no such attribute(s): {name}"))),
        }
    }

    fn variable(&mut self, name: &str) -> Option<Outcome<'a>> {
        let mut visible = self.inputs.variables.iter().enumerate().take(self.visible);
        let (index, (_, program, cached)) = visible.rfind(|(_, variable)| variable.0 == name)?;
        let outcome = cached.get_or_init(|| {
            let mut machine = Machine::new(self.inputs, self.budget, index, self.depth + 1);
            let outcome = machine.eval(&program.root);
            machine.budget.settle(&machine.meter)?;
            outcome.map_err(|error| match error {
                Error::OutOfBudget => error,
                _ => failed(format_args!("composited variable {name:?} fails to evaluate: {error}")),
            })
        });
        Some(outcome.clone())
    }

    fn member(&mut self, access: Access, [owner, key]: &[Node; 2]) -> Outcome<'a> {
        let (owner, key) = (self.eval(owner)?, self.eval(key)?);
        self.select(access, &owner, &key)
    }

    fn select(&mut self, access: Access, owner: &Value<'a>, key: &Value<'a>) -> Outcome<'a> {
        self.meter.scan(key.size())?;
        // What follows an optional step is optional too.
        let (access, owner) = match owner {
            Value::Optional(inner) => (
                if access == Access::Required { Access::Optional } else { access },
                inner.as_deref().unwrap_or(&Value::Null),
            ),
            _ => (access, owner),
        };
        let owner = if let Value::Object(object) = owner { &object.1 } else { owner };
        let found = match (owner, key) {
            (Value::Map(map @ Map::Domains(_)), _) => map.get(key).or_else(|| Some(Ok(Map::of(Default::default())))),
            (Value::Map(map), _) => map.get(key),
            (Value::List(list), _) => match Key::of(key) {
                Ok(Key::Whole(index)) => usize::try_from(index).ok().and_then(|index| list.get(index)),
                _ => return Err(failed(format_args!("unsupported index type '{}' in list", key.type_name()))),
            },
            (Value::Variables, Value::Str(name)) => self.variable(name),
            (Value::Access(authorizer::Stage::Authorizer, _), Value::Str(name)) if &**name == "requestResource" => {
                self.inputs.authorizer.as_ref().map(|(_, request)| Ok(request.clone()))
            }
            _ => None,
        };
        self.meter.charge(u64::from(access == Access::Required || (access == Access::Optional && found.is_some())))?;
        let found = found.transpose()?;
        if let Some(Value::Bytes(decoded)) = &found {
            self.meter.bytes(decoded.len())?;
        }
        match access {
            Access::Presence => Ok(Value::Bool(found.is_some())),
            Access::Optional => Ok(Value::optional(found)),
            Access::Required => found.ok_or_else(|| {
                let problem = if matches!(owner, Value::List(_)) { "index out of bounds" } else { "no such key" };
                failed(format_args!("{problem}: {}", convert::to_text(key).unwrap_or_default()))
            }),
        }
    }

    /// The value of a member of a literal, unless it is marked `?` and absent.
    fn written(&mut self, node: &Node, optional: bool) -> Result<Option<Value<'a>>, Error> {
        match (self.eval(node)?, optional) {
            (value, false) => Ok(Some(value)),
            (Value::Optional(value), true) => Ok(value.map(Arc::unwrap_or_clone)),
            _ => Err(failed("cannot initialize optional entry from non-optional value")),
        }
    }

    fn list(&mut self, written: &[(Node, bool)]) -> Outcome<'a> {
        self.meter.charge(NEW_LIST)?;
        self.meter.values(written.len())?;
        let mut items = Vec::with_capacity(written.len());
        for (item, optional) in written {
            items.extend(self.written(item, *optional)?);
        }
        List::of(items).bounded()
    }

    fn map(&mut self, written: &[(Node, Node, bool)]) -> Outcome<'a> {
        self.meter.charge(NEW_MAP)?;
        self.meter.values(4 * written.len())?;
        let mut entries = Entries::new();
        for (key, value, optional) in written {
            let key = self.eval(key)?;
            self.meter.bytes(key.size())?;
            if let Some(value) = self.written(value, *optional)? {
                entries.insert(Key::of(&key)?, (key, value));
            }
        }
        Map::of(entries).bounded()
    }

    fn object(&mut self, name: &Arc<str>, fields: &Node) -> Outcome<'a> {
        self.meter.charge(if matches!(fields, Node::Constant(_)) { NEW_OBJECT } else { NEW_OBJECT - NEW_MAP })?;
        Value::Object(Arc::new((name.clone(), self.eval(fields)?))).bounded()
    }

    fn logic(&mut self, decisive: bool, terms: &[Node]) -> Outcome<'a> {
        let mut undecided = Ok(Value::Bool(!decisive));
        for term in terms {
            match self.eval(term).and_then(|value| value.as_bool()) {
                Ok(found) if found == decisive => return Ok(Value::Bool(decisive)),
                Ok(_) => {}
                Err(error) if is_absorbed(&error) => undecided = undecided.and(Err(error)),
                Err(error) => return Err(error),
            }
        }
        undecided
    }

    fn conditional(&mut self, [test, yes, no]: &[Node; 3]) -> Outcome<'a> {
        let chosen = if self.eval(test)?.as_bool()? { yes } else { no };
        self.eval(chosen)
    }

    fn fallback(&mut self, unwrap: bool, [first, second]: &[Node; 2]) -> Outcome<'a> {
        match self.eval(first)? {
            Value::Optional(Some(value)) if unwrap => Ok(Arc::unwrap_or_clone(value)),
            Value::Optional(None) => self.eval(second),
            present @ Value::Optional(_) => Ok(present),
            _ => Err(Error::NoOverload),
        }
    }

    fn bind(&mut self, binding: Binding, [value, body]: &[Node; 2]) -> Outcome<'a> {
        let value = match (binding, self.eval(value)?) {
            (Binding::Plain, value) => value,
            (_, Value::Optional(Some(value))) => Arc::unwrap_or_clone(value),
            (_, absent @ Value::Optional(None)) => return Ok(absent),
            _ => return Err(Error::NoOverload),
        };
        self.locals.push(value);
        let outcome = self.eval(body);
        self.locals.pop();
        if matches!(binding, Binding::OptMap) { Value::optional(Some(outcome?)).bounded() } else { outcome }
    }

    fn call(&mut self, name: &str, operands: &[Node], pattern: Option<&Pattern>) -> Outcome<'a> {
        let mut values = Vec::with_capacity(operands.len());
        for operand in operands {
            values.push(self.eval(operand)?);
        }
        self.apply(name, &values, pattern)
    }

    /// Apart from [`Self::call`], so that its large frame is not on the stack once for each level.
    #[inline(never)]
    fn apply(&mut self, name: &str, operands: &[Value<'a>], pattern: Option<&Pattern>) -> Outcome<'a> {
        self.meter.charge(functions::price(name, operands))?;
        match (name, operands) {
            ("matches" | "find" | "findAll", [Value::Str(text), Value::Str(source), rest @ ..]) => {
                let pattern = match pattern {
                    Some(pattern) => pattern,
                    None => patterns::compile(source, &mut self.patterns, &mut self.meter)?,
                };
                patterns::search(name, text, pattern, rest, &mut self.meter)
            }
            ("check", [Value::Access(stage, check), Value::Str(verb)]) => {
                let (authorize, _) = self.inputs.authorizer.as_ref().ok_or(Error::NoOverload)?;
                authorizer::check(*stage, check, verb, authorize)
            }
            _ => functions::call(name, operands, &mut self.meter)?.bounded(),
        }
    }
}
