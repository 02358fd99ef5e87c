//! The most that a rule of a custom resource can cost, as Kubernetes estimates it from the sizes in the schema.
//!
//! Definitions are tuned until they just pass, so this follows the reference's blind spots too. They are marked.

use std::collections::HashMap;

use cel::common::ast::{CallExpr, EntryExpr, Expr, IdedExpr, LiteralValue, operators};

use super::comprehension::{self, Outcome};
use super::shape::{Form, Shape};
use super::syntax::{is_reserved, operands};
use super::{Type, library};

const UNBOUNDED: u64 = u64::MAX;
const NEW_LIST: u64 = 10;
const NEW_MAP: u64 = 30;

/// Where in the schema a value comes from.
#[derive(Clone, Copy, Default)]
enum Place<'s> {
    #[default]
    Computed,
    At(&'s Shape),
    /// A blind spot: a map's keys count as empty.
    Key,
    Lost,
}

#[derive(Clone, Copy, Default)]
struct Estimate<'s> {
    cost: u64,
    place: Place<'s>,
    size: Option<u64>,
    /// The size of a computed list's items.
    item_size: Option<u64>,
}

impl Estimate<'_> {
    fn costing(cost: u64) -> Self {
        Estimate { cost, ..Estimate::default() }
    }

    fn size(&self) -> u64 {
        self.size.unwrap_or(UNBOUNDED)
    }
}

fn sum(costs: impl IntoIterator<Item = u64>) -> u64 {
    costs.into_iter().fold(0, u64::saturating_add)
}

/// In floating point, whose rounding shows in the reference's figures.
fn scaled(size: u64, factor: f64) -> u64 {
    (size as f64 * factor).ceil() as u64
}

fn reading(size: u64) -> u64 {
    scaled(size, 0.1)
}

/// The cost and the size of a new list, for which `size` items are visited `factor` times.
fn allocating(size: u64, factor: f64) -> (u64, Option<u64>) {
    (sum([scaled(size, factor), NEW_LIST + 1]), Some(size))
}

/// A blind spot: the result is taken to be as long as there are pairs.
fn comparing_all(size: u64, has_text: bool) -> (u64, Option<u64>) {
    allocating(size.saturating_mul(size), if has_text { 2.1 } else { 2.0 })
}

pub(super) fn max_cost(tree: &IdedExpr, types: &HashMap<u64, Type>, root: &Shape) -> u64 {
    Estimator { types, root, locals: Vec::new() }.visit(tree).cost
}

struct Estimator<'s> {
    types: &'s HashMap<u64, Type>,
    root: &'s Shape,
    locals: Vec<(&'s str, Estimate<'s>)>,
}

impl<'s> Estimator<'s> {
    fn type_of(&self, node: &IdedExpr) -> &'s Type {
        self.types.get(&node.id).unwrap_or(&Type::Unknown)
    }

    fn may_be(&self, node: &IdedExpr, names: &[&str]) -> bool {
        let ty = self.type_of(node);
        *ty != Type::Unknown && (ty.is_dynamic() || names.contains(&ty.parts().0))
    }

    /// A blind spot: any part of a computed value is taken for `self`.
    fn step(&self, from: Place<'s>, into: impl FnOnce(&'s Shape) -> Option<Place<'s>>) -> Place<'s> {
        match from {
            Place::Computed => Place::At(self.root),
            Place::At(shape) => into(shape).unwrap_or(Place::Lost),
            Place::Key | Place::Lost => Place::Lost,
        }
    }

    fn element(&self, of: Place<'s>) -> Place<'s> {
        self.step(of, |shape| shape.element().map(Place::At))
    }

    fn visit(&mut self, node: &'s IdedExpr) -> Estimate<'s> {
        let mut estimate = self.measure(node);
        let ty = self.type_of(node);
        let is_scalar =
            *ty == Type::Unknown || ["bool", "double", "duration", "int", "timestamp", "uint"].contains(&ty.parts().0);
        estimate.size = estimate.size.or(size_at(estimate.place)).or(is_scalar.then_some(1));
        estimate
    }

    fn measure(&mut self, node: &'s IdedExpr) -> Estimate<'s> {
        let sized = |size: usize| Estimate { size: Some(size as u64), ..Estimate::default() };
        let global = Estimate { cost: 1, place: Place::At(self.root), ..Estimate::default() };
        match &node.expr {
            Expr::Literal(LiteralValue::String(text)) => sized(text.inner().chars().count()),
            Expr::Literal(LiteralValue::Bytes(bytes)) => sized(bytes.inner().len()),
            Expr::Ident(name) => self.locals.iter().rfind(|local| local.0 == name).map_or(global, |local| local.1),
            // The dotted name of a type.
            Expr::Select(select) if !self.types.contains_key(&select.operand.id) => global,
            Expr::Select(select) => {
                let owner = self.visit(&select.operand);
                let place = self.step(owner.place, |shape| match &shape.form {
                    // A blind spot: a reserved word is sized only in its escaped form.
                    Form::Object(fields) if !is_reserved(&select.field) => {
                        fields.get(&select.field).map(|(_, field)| Place::At(field))
                    }
                    _ => None,
                });
                let is_free = ["dyn", "optional_type"].contains(&self.type_of(&select.operand).parts().0);
                Estimate { place, ..Estimate::costing(sum([owner.cost, u64::from(!is_free)])) }
            }
            Expr::List(list) => {
                let items: Vec<_> = list.elements.iter().map(|item| self.visit(item)).collect();
                let cost = sum(items.iter().map(|item| item.cost).chain([NEW_LIST]));
                Estimate {
                    cost,
                    item_size: Some(items.iter().map(Estimate::size).max().unwrap_or(0)),
                    ..sized(items.len())
                }
            }
            Expr::Map(map) => {
                let (mut cost, mut largest) = (NEW_MAP, 0);
                for entry in &map.entries {
                    if let EntryExpr::MapEntry(entry) = &entry.expr {
                        let (key, value) = (self.visit(&entry.key), self.visit(&entry.value));
                        (cost, largest) = (sum([cost, key.cost, value.cost]), largest.max(value.size()));
                    }
                }
                Estimate { cost, item_size: Some(largest), ..sized(map.entries.len()) }
            }
            Expr::Call(call) => self.call(call),
            _ => sized(1),
        }
    }

    fn bind(&mut self, name: &'s IdedExpr, place: Place<'s>, fallback: Option<u64>) {
        if let Expr::Ident(name) = &name.expr {
            self.locals.push((name, Estimate { cost: 1, place, size: size_at(place).or(fallback), item_size: None }));
        }
    }

    fn call(&mut self, call: &'s CallExpr) -> Estimate<'s> {
        let outer = self.locals.len();
        let estimate = match (call.func_name.as_str(), call.target.as_deref(), call.args.as_slice()) {
            (operators::HAS, None, [IdedExpr { expr: Expr::Select(select), .. }]) => {
                Estimate::costing(self.visit(&select.operand).cost)
            }
            (operators::CONDITIONAL, _, [test, yes, no]) => {
                let [test, yes, no] = [test, yes, no].map(|part| self.visit(part));
                let (cost, size) = (sum([test.cost, yes.cost.max(no.cost)]), Some(yes.size().max(no.size())));
                Estimate { cost, size, item_size: yes.item_size.max(no.item_size), place: Place::Computed }
            }
            ("dyn", None, [value]) => {
                let value = self.visit(value);
                Estimate { cost: sum([value.cost, 1]), place: Place::Computed, ..value }
            }
            (name @ ("optMap" | "optFlatMap"), Some(target), [variable, body]) => {
                let target = self.visit(target).cost;
                self.bind(variable, Place::Computed, None);
                Estimate::costing(sum([
                    target,
                    target,
                    NEW_LIST + 2,
                    u64::from(name == "optMap"),
                    self.visit(body).cost,
                ]))
            }
            (_, target, _) => match target.zip(comprehension::shape(call)) {
                Some((range, (variables, outcome))) => self.repeat(call, range, variables, outcome),
                None => self.function(call),
            },
        };
        self.locals.truncate(outer);
        estimate
    }

    fn repeat(&mut self, call: &'s CallExpr, range: &'s IdedExpr, variables: usize, outcome: Outcome) -> Estimate<'s> {
        let is_list = self.type_of(range).parts().0 == "list";
        let range = self.visit(range);
        let key = self.step(range.place, |shape| matches!(shape.form, Form::Map(_)).then_some(Place::Key));
        let (names, rest) = call.args.split_at(variables);
        for (position, name) in names.iter().enumerate() {
            match position == 1 || (is_list && variables == 1) {
                true => self.bind(name, self.element(range.place), range.item_size),
                false => self.bind(name, key, None),
            }
        }
        let parts: Vec<_> = rest.iter().map(|part| self.visit(part)).collect();
        // What the macro's expansion adds: once, and in each round.
        let (once, each) = match (outcome, call.func_name.as_str()) {
            (Outcome::Verdict, "all") => (1, 3),
            (Outcome::Verdict, "exists") => (1, 4),
            (Outcome::Verdict, _) => (2, 2),
            (Outcome::Selection, _) => (NEW_LIST + 1, NEW_LIST + 3),
            (Outcome::List, _) => (NEW_LIST + 1, NEW_LIST + 2),
            (Outcome::Sorted, _) => (2 * NEW_LIST + 3, NEW_LIST + 2),
            (Outcome::Map, _) => (NEW_MAP + 1, 3),
            (Outcome::Entries, _) => (NEW_MAP + 1, 2),
        };
        let round = sum(parts.iter().map(|part| part.cost).chain([each]));
        let cost = sum([range.cost, once, range.size().saturating_mul(round)]);
        let item_size = match outcome {
            Outcome::Verdict => return Estimate::costing(cost),
            Outcome::Sorted => {
                let has_text = rest.iter().any(|key| self.may_be(key, &["string", "bytes"]));
                let (sorting, size) = comparing_all(range.size(), has_text);
                return Estimate { size, ..Estimate::costing(sum([cost, sorting])) };
            }
            Outcome::Selection => size_at(self.element(range.place)).or(range.item_size),
            _ => parts.last().and_then(|body| body.size),
        };
        Estimate { cost, size: Some(range.size()), item_size, place: Place::Computed }
    }

    fn function(&mut self, call: &'s CallExpr) -> Estimate<'s> {
        let (name, dotted) = library::name_of(call);
        let nodes: Vec<_> = operands(call).skip(usize::from(dotted)).collect();
        let given: Vec<_> = nodes.iter().map(|node| self.visit(node)).collect();
        let (price, size) = self.price(&name, call.target.is_some(), &nodes, &given);
        let mut result =
            Estimate { size, ..Estimate::costing(sum(given.iter().map(|operand| operand.cost).chain([price]))) };
        match (name.as_str(), given.as_slice()) {
            (operators::INDEX, [owner, _]) if self.may_be(nodes[0], &["list", "map"]) => {
                (result.place, result.size) = (self.element(owner.place), owner.item_size);
            }
            (operators::ADD, [left, right]) => {
                result.item_size = left.item_size.zip(right.item_size).map(|(a, b)| a.max(b))
            }
            _ => {}
        }
        result
    }

    /// What the call itself costs, and the size of its result where that follows from the operands.
    fn price(&self, name: &str, is_method: bool, nodes: &[&IdedExpr], given: &[Estimate<'s>]) -> (u64, Option<u64>) {
        let size = |index: usize| given.get(index).map_or(0, Estimate::size);
        let may_be = |index: usize, names: &[&str]| nodes.get(index).is_some_and(|node| self.may_be(node, names));
        let both = |names: &[&str]| may_be(0, names) && may_be(1, names);
        let first_type = nodes.first().map_or(&Type::Unknown, |node| self.type_of(node)).parts();
        let literal = |index: usize| {
            nodes.get(index).and_then(|node| if let Expr::Literal(value) = &node.expr { Some(value) } else { None })
        };
        let count = |index: usize, otherwise: u64| match literal(index) {
            Some(LiteralValue::Int(number)) => u64::try_from(*number.inner()).unwrap_or_default(),
            _ => otherwise,
        };
        let item_size = || match given.first().map(|list| list.place) {
            None | Some(Place::Computed) => UNBOUNDED,
            Some(place) => size_at(self.element(place)).unwrap_or(UNBOUNDED),
        };
        let searching = || reading(sum([size(0), 1])).saturating_mul(scaled(size(1), 0.25));
        let (text, total) = (["string", "bytes"], sum([size(0), size(1)]));
        let is_opaque = ["net.", "kubernetes."].iter().any(|prefix| first_type.0.starts_with(prefix));
        match name {
            operators::LOGICAL_AND | operators::LOGICAL_OR => (0, None),
            "_==_" if is_opaque => (1, None),
            "_==_" | "_!=_" => (reading(size(0).min(size(1))), None),
            "_<_" | "_<=_" | "_>_" | "_>=_" if both(&text) => (reading(size(0).min(size(1))), None),
            "_+_" if both(&text) => (reading(total), Some(total)),
            "_+_" if both(&["list"]) => (1, Some(total)),
            "@in" if may_be(1, &["list"]) => (size(1), None),
            "bytes" if may_be(0, &["string"]) => (reading(size(0)), Some(size(0).saturating_mul(4))),
            "string" if may_be(0, &["bytes"]) => (reading(size(0)), Some(size(0))),
            "strings.quote" => (reading(size(0)), Some(sum([size(0), size(0), 2]))),
            "startsWith" | "endsWith" => (reading(size(1)), None),
            "contains" => (reading(size(0)).saturating_mul(reading(size(1))), None),
            "matches" => (searching(), None),
            "find" | "findAll" => (searching(), Some(size(0))),
            "url" | "lowerAscii" | "upperAscii" | "substring" | "trim" => (reading(size(0)), Some(size(0))),
            "ip" if is_method => (1, None),
            "format" | "ip" | "isIP" | "cidr" | "isCIDR" | "quantity" | "isQuantity" | "semver" | "isSemver" => {
                (reading(size(0)), None)
            }
            "ip.isCanonical" => (scaled(size(0), 0.2), None),
            "containsIP" | "containsCIDR" => {
                let parsing = if may_be(1, &["string"]) { reading(size(1)) } else { 0 };
                (sum([if name == "containsIP" { 4 } else { 7 }, parsing]), None)
            }
            "validate" => (reading(size(1)).saturating_mul(32), None),
            "split" => match literal(2) {
                Some(LiteralValue::Int(limit)) => (scaled(size(0), 0.2), Some(*limit.inner() as u64)),
                _ => (scaled(size(0), 0.2), Some(size(0))),
            },
            "replace" => {
                let result = match literal(1).map_or(0, |_| size(1)) {
                    0 => sum([sum([size(0), 1]).saturating_mul(size(2)), size(0)]),
                    shortest if size(2) <= shortest => size(0),
                    shortest => size(0).div_ceil(shortest).saturating_mul(size(2)),
                };
                (scaled(size(0), 0.2), Some(result))
            }
            "join" => {
                let joined =
                    sum([size(0).saturating_mul(item_size()), size(0).saturating_sub(1).saturating_mul(size(1))]);
                (reading(joined), Some(joined))
            }
            "slice" => allocating(count(2, size(0)).wrapping_sub(count(1, 0)), 1.0),
            "lists.range" => allocating(count(0, UNBOUNDED), 1.0),
            "reverse" => allocating(size(0), 1.0),
            "flatten" => allocating(size(0), if nodes.len() == 1 { 1.0 } else { count(1, UNBOUNDED) as f64 }),
            "distinct" => comparing_all(size(0), false),
            "sort" => {
                let is_text = |item: &Type| item.is_dynamic() || text.contains(&item.parts().0);
                comparing_all(size(0), first_type.1.iter().all(is_text))
            }
            "includes" if first_type.0 != "list" => (size(0), None),
            "isSorted" | "sum" | "min" | "max" | "indexOf" | "lastIndexOf" | "includes" => match first_type {
                ("list", [item]) if text.contains(&item.parts().0) => {
                    (size(0).saturating_mul(sum([1, reading(item_size())])), None)
                }
                ("list", _) => (size(0), None),
                _ => (reading(size(0)), None),
            },
            "sets.contains" | "sets.intersects" => (sum([1, size(0).saturating_mul(size(1))]), None),
            "sets.equivalent" => (sum([1, size(0).saturating_mul(size(1)).saturating_mul(2)]), None),
            _ => (1, None),
        }
    }
}

fn size_at(place: Place<'_>) -> Option<u64> {
    match place {
        Place::At(shape) => Some(shape.max_size),
        Place::Key => Some(0),
        Place::Computed | Place::Lost => None,
    }
}
