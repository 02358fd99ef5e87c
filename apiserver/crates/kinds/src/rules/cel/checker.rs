//! Gives each node of an expression its type, from the leaves up. The parser has bounded the depth.

use std::collections::HashMap;
use std::fmt::Display;

use cel::common::ast::{CallExpr, EntryExpr, Expr, IdedExpr, LiteralValue, SourceInfo, StructExpr, operators};

use super::syntax::{self, MAX_PROBLEMS, dotted_name};
use super::{Environment, Refusal, Type, constants, library};

/// Messages, each with the id of the node that it is about.
#[derive(Default)]
pub(super) struct Problems(Vec<(u64, String)>);

impl Problems {
    /// Returns the type that the node goes on with.
    pub(super) fn add(&mut self, id: u64, message: impl Display) -> Type {
        if self.0.len() < MAX_PROBLEMS {
            self.0.push((id, message.to_string()));
        }
        Type::Unknown
    }
}

pub(super) struct Checker<'a> {
    pub(super) environment: &'a Environment,
    /// The minor whose functions are known.
    minor: u8,
    /// The variables of the enclosing macros, innermost last.
    pub(super) locals: Vec<(&'a str, Type)>,
    /// The type of each node that has been visited.
    pub(super) types: HashMap<u64, Type>,
    pub(super) problems: Problems,
    /// Faults in literals. They are reported only if the types are right.
    pub(super) literal_problems: Problems,
    /// The first constant that cannot be computed.
    pub(super) unbuildable: Option<String>,
    /// Whether the node is inside a call of `format`, whose list may mix types.
    in_format: bool,
}

/// The type of the expression, and that of each of its nodes.
pub(super) fn check(
    environment: &Environment,
    minor: u8,
    tree: &IdedExpr,
    source: &SourceInfo,
) -> Result<(Type, HashMap<u64, Type>), Refusal> {
    let mut checker = Checker {
        environment,
        minor,
        locals: Vec::new(),
        types: HashMap::new(),
        problems: Problems::default(),
        literal_problems: Problems::default(),
        unbuildable: None,
        in_format: false,
    };
    let ty = checker.visit(tree);
    if let Some(found) = [checker.problems.0, checker.literal_problems.0].into_iter().find(|found| !found.is_empty()) {
        let mut placed: Vec<_> = found.into_iter().map(|(id, text)| (syntax::position(source, id), text)).collect();
        placed.sort_by_key(|problem| problem.0);
        return Err(syntax::invalid(&source.source, placed));
    }
    if let Some(problem) = checker.unbuildable {
        return Err(Refusal::Unbuildable(problem));
    }
    if environment.budget.is_some_and(|budget| budget.is_exceeded(tree, &checker.types)) {
        return Err(Refusal::TooCostly);
    }
    Ok((ty, checker.types))
}

impl<'a> Checker<'a> {
    pub(super) fn visit(&mut self, node: &'a IdedExpr) -> Type {
        let ty = match &node.expr {
            Expr::Literal(literal) => literal_type(literal),
            Expr::Ident(name) => self.identifier(node.id, name),
            Expr::Select(select) => dotted_name(node).and_then(|name| self.global(&name)).unwrap_or_else(|| {
                let operand = self.visit(&select.operand);
                self.field(node.id, &operand, &select.field)
            }),
            Expr::Call(call) => self.call(node.id, call),
            Expr::List(list) => {
                let optional = |index| list.optional_indices.binary_search(&index).is_ok();
                let items = list.elements.iter().enumerate().map(|(index, item)| (item, optional(index)));
                Type::named("list", [self.members(items)])
            }
            Expr::Map(map) => {
                let entries = map.entries.iter().filter_map(|entry| match &entry.expr {
                    EntryExpr::MapEntry(entry) => Some(entry),
                    EntryExpr::StructField(_) => None,
                });
                let keys = self.members(entries.clone().map(|entry| (&entry.key, false)));
                Type::named("map", [keys, self.members(entries.map(|entry| (&entry.value, entry.optional)))])
            }
            Expr::Struct(object) => self.object(node.id, object),
            Expr::Comprehension(_) | Expr::Unspecified => Type::Unknown,
        };
        self.types.insert(node.id, ty.clone());
        ty
    }

    /// Visits a node that must be of the type `wanted`, or dynamic.
    pub(super) fn expect(&mut self, node: &'a IdedExpr, wanted: &Type) {
        let found = self.visit(node);
        if wanted.join(&found).is_none() {
            self.problems.add(node.id, mismatch(wanted, &found));
        }
    }

    /// Visits a node that must be optional, and gives the type of its value.
    pub(super) fn unwrap_optional(&mut self, node: &'a IdedExpr) -> Type {
        let found = self.visit(node);
        match found.parts() {
            ("optional_type", [value]) => value.clone(),
            _ if found.is_dynamic() => found,
            _ => self.problems.add(node.id, mismatch(&Type::optional(found.clone()), &found)),
        }
    }

    fn undeclared(&mut self, id: u64, name: &str) -> Type {
        self.problems.add(id, format_args!("undeclared reference to '{name}' (in container '')"))
    }

    fn identifier(&mut self, id: u64, name: &str) -> Type {
        let name = name.trim_start_matches('.');
        let local = self.locals.iter().rev().find(|local| local.0 == name).map(|local| local.1.clone());
        local.or_else(|| self.global(name)).unwrap_or_else(|| self.undeclared(id, name))
    }

    /// A variable, or a type that is used as a value.
    fn global(&self, name: &str) -> Option<Type> {
        if let Some(variable) = self.environment.variables.get(name) {
            return Some(variable.clone());
        }
        let denoted = match name {
            "bool" | "bytes" | "double" | "int" | "string" | "type" | "uint" | "optional_type" => name,
            "duration" | "timestamp" | "net.IP" | "net.CIDR" => name,
            "list" => "list(dyn)",
            "map" => "map(dyn, dyn)",
            "null_type" => "null",
            "google.protobuf.Duration" => "duration",
            "google.protobuf.Timestamp" => "timestamp",
            _ if name.starts_with(PROTOBUF) => return Some(Type::Unknown),
            _ => return self.is_object(name).then(|| Type::named("type", [Type::named(name, [])])),
        };
        Some(Type::named("type", [Type::parse(denoted)]))
    }

    /// `Object`, `Object.spec` and so on have any field, since one policy can match many kinds.
    fn is_open_object(&self, name: &str) -> bool {
        self.environment.patches && name.split('.').next() == Some("Object")
    }

    fn is_object(&self, name: &str) -> bool {
        self.environment.objects.contains_key(name) || self.is_open_object(name)
    }

    fn field(&mut self, id: u64, owner: &Type, field: &str) -> Type {
        match owner.parts() {
            ("optional_type", [value]) => Type::optional(self.field(id, value, field)),
            ("map", [_, value]) => value.clone(),
            _ if owner.is_dynamic() => owner.dynamic_part(),
            (name, _) if self.is_open_object(name) => Type::DYN,
            (name, _) => match self.environment.objects.get(name).map(|fields| fields.get(field)) {
                Some(Some(ty)) => ty.clone(),
                Some(None) => self.problems.add(id, format_args!("undefined field '{field}'")),
                None => self.problems.add(id, format_args!("type '{owner}' does not support field selection")),
            },
        }
    }

    /// The one type that all items of a list, or all keys or values of a map, have. Each says if it is marked `?`.
    fn members(&mut self, members: impl Iterator<Item = (&'a IdedExpr, bool)>) -> Type {
        let mut common = Type::Open;
        let mut uniform = true;
        for (member, optional) in members {
            let ty = if optional { self.unwrap_optional(member) } else { self.visit(member) };
            if uniform && !self.in_format && !common.may_equal(&ty) {
                self.literal_problems.add(member.id, mismatch(&common, &ty));
                uniform = false;
            }
            common = common.join(&ty).unwrap_or(Type::DYN);
        }
        common
    }

    fn object(&mut self, id: u64, object: &'a StructExpr) -> Type {
        let name = object.type_name.trim_start_matches('.');
        let ty = match self.is_object(name) {
            true => Type::named(name, []),
            false if name.starts_with(PROTOBUF) => Type::Unknown,
            false => self.undeclared(id, name),
        };
        for entry in &object.entries {
            if let EntryExpr::StructField(member) = &entry.expr {
                let wanted = self.field(entry.id, &ty, &member.field);
                let found =
                    if member.optional { self.unwrap_optional(&member.value) } else { self.visit(&member.value) };
                if wanted.join(&found).is_none() {
                    let field = &member.field;
                    let problem =
                        format!("expected type of field '{field}' is '{wanted}' but provided type is '{found}'");
                    self.problems.add(entry.id, problem);
                }
            }
        }
        ty
    }

    fn call(&mut self, id: u64, call: &'a CallExpr) -> Type {
        match (call.func_name.as_str(), &call.target, call.args.as_slice()) {
            (operators::LOGICAL_AND | operators::LOGICAL_OR, _, operands) => {
                operands.iter().for_each(|operand| self.expect(operand, &Type::BOOL));
                Type::BOOL
            }
            (operators::OPT_SELECT, _, [operand, field]) => {
                let owner = self.visit(operand);
                let ty = self.field(id, &owner, syntax::string_literal(field).unwrap_or_default());
                if owner.parts().0 == "optional_type" { ty } else { Type::optional(ty) }
            }
            (operators::HAS, None, [selection]) => {
                let Expr::Select(select) = &selection.expr else {
                    return self.problems.add(selection.id, "invalid argument to has() macro");
                };
                let owner = self.visit(&select.operand);
                self.field(id, &owner, &select.field);
                Type::BOOL
            }
            _ => self.expand(id, call).unwrap_or_else(|| self.function(id, call)),
        }
    }

    /// Those of a function that the expression may call.
    fn overloads(&self, function: &str) -> Option<&'static [library::Overload]> {
        let is_offered = self.environment.patches || !function.starts_with("jsonpatch.");
        library::overloads(function).filter(|all| is_offered && all.iter().all(|one| one.since <= self.minor))
    }

    fn function(&mut self, id: u64, call: &'a CallExpr) -> Type {
        let (name, dotted) = match library::name_of(call) {
            (name, true) if self.overloads(&name).is_none() => (call.func_name.clone(), false),
            named => named,
        };
        let (name, is_method) = (name.as_str(), call.target.is_some() && !dotted);

        let outside = self.in_format;
        self.in_format |= name == "format";
        let nodes = syntax::operands(call).skip(usize::from(dotted));
        let operands: Vec<Type> = nodes.map(|operand| self.visit(operand)).collect();
        self.in_format = outside;

        constants::check(self, name, call);
        self.resolve(id, name, is_method, &operands)
    }

    pub(super) fn resolve(&mut self, id: u64, name: &str, is_method: bool, operands: &[Type]) -> Type {
        let Some(overloads) = self.overloads(name) else { return self.undeclared(id, name) };
        library::resolve(overloads, is_method, operands).unwrap_or_else(|| {
            let mut shown = operands.iter().map(Type::to_string);
            let target = if is_method { shown.next().unwrap_or_default() + "." } else { String::new() };
            let arguments = shown.collect::<Vec<_>>().join(", ");
            self.problems
                .add(id, format_args!("found no matching overload for '{name}' applied to '{target}({arguments})'"))
        })
    }
}

/// The well-known types of protobuf are in scope too. Their fields are not listed here.
const PROTOBUF: &str = "google.protobuf.";

fn mismatch(wanted: &Type, found: &Type) -> String {
    format!("expected type '{wanted}' but found '{found}'")
}

fn literal_type(literal: &LiteralValue) -> Type {
    Type::simple(match literal {
        LiteralValue::Boolean(_) => "bool",
        LiteralValue::Bytes(_) => "bytes",
        LiteralValue::Double(_) => "double",
        LiteralValue::Int(_) => "int",
        LiteralValue::Null => "null",
        LiteralValue::String(_) => "string",
        LiteralValue::UInt(_) => "uint",
    })
}
