//! The form in which an expression is kept: macros are recognised, locals are numbered and constants are built.

use std::collections::BTreeSet;
use std::sync::Arc;

use cel::common::ast::{CallExpr, EntryExpr, Expr, IdedExpr, LiteralValue, operators};

use super::collections::{Key, List, Map};
use super::value::Value;
use super::well_known;
use crate::custom::pattern::Pattern;
use crate::rules::cel::comprehension::{self, Outcome};
use crate::rules::cel::syntax::{dotted_name, operands, string_literal};
use crate::rules::cel::{Refusal, library};

/// The parser bounds brackets, but not chains such as `a + b + c`.
const MAX_DEPTH: usize = 270;

/// `in` with a list that is written out, which is free.
pub(super) const IN_CONSTANT: &str = "@in_constant";

const TYPES: &str = "bool bytes double int list map null_type optional_type string type uint net.IP net.CIDR \
    google.protobuf.Duration google.protobuf.Timestamp";

pub(super) enum Node {
    Constant(Value<'static>),
    /// A macro's variable, counted from the outermost.
    Local(usize),
    Input(String),
    /// A field or an item: the owner, then the key.
    Member(Access, Box<[Node; 2]>),
    /// Each item says if it is marked `?`.
    List(Vec<(Node, bool)>),
    Map(Vec<(Node, Node, bool)>),
    /// The name of a type, and the map of its fields.
    Object(Arc<str>, Box<Node>),
    /// `||` is decided by `true`, and `&&` by `false`.
    Logic(bool, Vec<Node>),
    Conditional(Box<[Node; 3]>),
    /// `or`, or with `true`, `orValue`.
    Fallback(bool, Box<[Node; 2]>),
    /// A value, and the body that sees it as a local.
    Bind(Binding, Box<[Node; 2]>),
    Loop(Box<Loop>),
    /// The target is the first operand. A pattern that is written out is compiled once.
    Call(String, Vec<Node>, Option<Box<Pattern>>),
}

#[derive(Clone, Copy, PartialEq)]
pub(super) enum Access {
    Required,
    Optional,
    Presence,
}

#[derive(Clone, Copy)]
pub(super) enum Binding {
    Plain,
    OptMap,
    OptFlatMap,
}

pub(super) struct Loop {
    pub(super) goal: Goal,
    pub(super) two_variables: bool,
    pub(super) range: Node,
    pub(super) filter: Option<Node>,
    pub(super) body: Node,
}

#[derive(Clone, Copy)]
pub(super) enum Goal {
    All,
    Exists,
    ExistsOne,
    List,
    Map,
    Entries,
    Sorted,
}

/// Also gives the inputs that the expression names.
pub(super) fn lower(tree: &IdedExpr) -> Result<(Node, BTreeSet<String>), Refusal> {
    let mut lowering = Lowering::default();
    Ok((lowering.node(tree)?, lowering.inputs))
}

#[derive(Default)]
struct Lowering<'t> {
    inputs: BTreeSet<String>,
    locals: Vec<&'t str>,
    depth: usize,
}

fn refuse<T>(problem: &str) -> Result<T, Refusal> {
    Err(Refusal::Invalid(problem.to_owned()))
}

fn name_constant(name: &str) -> Node {
    Node::Constant(Value::text(name))
}

fn type_constant(name: &str) -> Option<Node> {
    TYPES.split(' ').find(|known| *known == name).map(|known| Node::Constant(Value::Type(known)))
}

impl Node {
    fn constant(&self) -> Option<Value<'static>> {
        if let Node::Constant(value) = self { Some(value.clone()) } else { None }
    }
}

impl<'t> Lowering<'t> {
    fn node(&mut self, tree: &'t IdedExpr) -> Result<Node, Refusal> {
        self.depth += 1;
        if self.depth > MAX_DEPTH {
            return refuse("ERROR: <input>:-1:0: max recursion depth exceeded");
        }
        let node = match &tree.expr {
            Expr::Literal(literal) => Node::Constant(literal_value(literal)),
            Expr::Ident(name) => {
                let name = name.trim_start_matches('.');
                let local = self.locals.iter().rposition(|local| *local == name).map(Node::Local);
                local.or_else(|| type_constant(name)).unwrap_or_else(|| {
                    self.inputs.insert(name.to_owned());
                    Node::Input(name.to_owned())
                })
            }
            Expr::Select(select) => match dotted_name(tree).as_deref().and_then(type_constant) {
                Some(constant) => constant,
                None => Node::Member(
                    Access::Required,
                    Box::new([self.node(&select.operand)?, name_constant(&select.field)]),
                ),
            },
            Expr::Call(call) => self.call(call)?,
            Expr::List(list) => {
                let mut items = Vec::new();
                for (index, item) in list.elements.iter().enumerate() {
                    items.push((self.node(item)?, list.optional_indices.binary_search(&index).is_ok()));
                }
                let constants: Option<_> =
                    items.iter().map(|(item, optional)| item.constant().filter(|_| !optional)).collect();
                constants.map_or(Node::List(items), |constants| Node::Constant(List::of(constants)))
            }
            Expr::Map(map) => self.map(map.entries.iter().map(|entry| &entry.expr))?,
            Expr::Struct(object) => {
                let fields = self.map(object.entries.iter().map(|entry| &entry.expr))?;
                let name = object.type_name.trim_start_matches('.');
                match well_known::value_of(name, self.locals.len()) {
                    Some(value) => Node::Bind(Binding::Plain, Box::new([fields, value])),
                    None => Node::Object(name.into(), Box::new(fields)),
                }
            }
            Expr::Comprehension(_) | Expr::Unspecified => return refuse("unsupported syntax"),
        };
        self.depth -= 1;
        Ok(node)
    }

    fn map(&mut self, written: impl Iterator<Item = &'t EntryExpr>) -> Result<Node, Refusal> {
        let mut entries = Vec::new();
        for entry in written {
            entries.push(match entry {
                EntryExpr::MapEntry(entry) => (self.node(&entry.key)?, self.node(&entry.value)?, entry.optional),
                EntryExpr::StructField(field) => {
                    (name_constant(&field.field), self.node(&field.value)?, field.optional)
                }
            });
        }
        let constant = |(key, value, optional): &(Node, Node, bool)| {
            let key = key.constant().filter(|_| !optional)?;
            Some((Key::of(&key).ok()?, (key, value.constant()?)))
        };
        let constants: Option<_> = entries.iter().map(constant).collect();
        Ok(constants.map_or(Node::Map(entries), |constants| Node::Constant(Map::of(constants))))
    }

    fn pair(&mut self, first: &'t IdedExpr, second: &'t IdedExpr) -> Result<Box<[Node; 2]>, Refusal> {
        Ok(Box::new([self.node(first)?, self.node(second)?]))
    }

    /// Lowers `body` with `names` as further locals.
    fn within(&mut self, names: &'t [IdedExpr], body: &'t IdedExpr) -> Result<Node, Refusal> {
        let outer = self.locals.len();
        for name in names {
            let Expr::Ident(name) = &name.expr else { return refuse("argument must be a simple name") };
            self.locals.push(name);
        }
        let body = self.node(body);
        self.locals.truncate(outer);
        body
    }

    fn call(&mut self, call: &'t CallExpr) -> Result<Node, Refusal> {
        let (name, arguments) = (call.func_name.as_str(), call.args.as_slice());
        Ok(match (name, call.target.as_deref(), arguments) {
            (operators::LOGICAL_AND | operators::LOGICAL_OR, ..) => {
                let terms = arguments.iter().map(|term| self.node(term)).collect::<Result<_, _>>()?;
                Node::Logic(name == operators::LOGICAL_OR, terms)
            }
            (operators::CONDITIONAL, _, [test, yes, no]) => {
                Node::Conditional(Box::new([self.node(test)?, self.node(yes)?, self.node(no)?]))
            }
            (operators::INDEX, _, [owner, key]) => Node::Member(Access::Required, self.pair(owner, key)?),
            (operators::OPT_INDEX | operators::OPT_SELECT, _, [owner, key]) => {
                Node::Member(Access::Optional, self.pair(owner, key)?)
            }
            (operators::HAS, None, [selection]) => {
                let Expr::Select(select) = &selection.expr else { return refuse("invalid argument to has() macro") };
                Node::Member(Access::Presence, Box::new([self.node(&select.operand)?, name_constant(&select.field)]))
            }
            ("or" | "orValue", Some(target), [other]) => Node::Fallback(name == "orValue", self.pair(target, other)?),
            ("optMap" | "optFlatMap", Some(value), [_, body]) | ("bind", Some(_), [_, value, body]) => {
                let binding = match name {
                    "optMap" => Binding::OptMap,
                    "optFlatMap" => Binding::OptFlatMap,
                    _ => Binding::Plain,
                };
                Node::Bind(binding, Box::new([self.node(value)?, self.within(&arguments[..1], body)?]))
            }
            (_, target, _) => match target.zip(comprehension::shape(call)) {
                Some((range, (variables, outcome))) => self.comprehension(call, range, variables, outcome)?,
                None => self.function(call)?,
            },
        })
    }

    fn comprehension(
        &mut self,
        call: &'t CallExpr,
        range: &'t IdedExpr,
        variables: usize,
        outcome: Outcome,
    ) -> Result<Node, Refusal> {
        let (names, rest) = call.args.split_at(variables);
        let (filter, body) = match (outcome, rest) {
            (Outcome::Selection, [filter]) => (Some(filter), &names[0]),
            (_, [filter, body]) => (Some(filter), body),
            (_, [body]) => (None, body),
            _ => return refuse("unsupported syntax"),
        };
        let goal = match (outcome, call.func_name.as_str()) {
            (Outcome::Verdict, "all") => Goal::All,
            (Outcome::Verdict, "exists") => Goal::Exists,
            (Outcome::Verdict, _) => Goal::ExistsOne,
            (Outcome::Selection | Outcome::List, _) => Goal::List,
            (Outcome::Map, _) => Goal::Map,
            (Outcome::Entries, _) => Goal::Entries,
            (Outcome::Sorted, _) => Goal::Sorted,
        };
        Ok(Node::Loop(Box::new(Loop {
            goal,
            two_variables: variables == 2,
            range: self.node(range)?,
            filter: filter.map(|filter| self.within(names, filter)).transpose()?,
            body: self.within(names, body)?,
        })))
    }

    fn function(&mut self, call: &'t CallExpr) -> Result<Node, Refusal> {
        let (name, dotted) = library::name_of(call);
        let written: Vec<_> = operands(call).skip(usize::from(dotted)).collect();
        let pattern = written.get(1).filter(|_| ["matches", "find", "findAll"].contains(&name.as_str()));
        let pattern = pattern.and_then(|pattern| string_literal(pattern)).map(|source| Box::new(Pattern::new(source)));
        let operands: Vec<_> = written.into_iter().map(|operand| self.node(operand)).collect::<Result<_, _>>()?;
        let is_lookup = name == operators::IN && matches!(operands.last(), Some(Node::Constant(Value::List(_))));
        Ok(Node::Call(if is_lookup { IN_CONSTANT.to_owned() } else { name }, operands, pattern))
    }
}

fn literal_value(literal: &LiteralValue) -> Value<'static> {
    match literal {
        LiteralValue::Boolean(flag) => Value::Bool(*flag.inner()),
        LiteralValue::Bytes(bytes) => Value::Bytes(bytes.inner().into()),
        LiteralValue::Double(number) => Value::Double(*number.inner()),
        LiteralValue::Int(number) => Value::Int(*number.inner()),
        LiteralValue::Null => Value::Null,
        LiteralValue::String(text) => Value::text(text.inner()),
        LiteralValue::UInt(number) => Value::Uint(*number.inner()),
    }
}
