//! The macros that bind variables, as `list.all(x, x > 0)` does.

use cel::common::ast::{CallExpr, Expr, IdedExpr};

use super::Type;
use super::checker::Checker;
use super::library::SORT_BY_KEYS;
use super::syntax::dotted_name;

/// What a loop makes of the values of its last argument.
#[derive(Clone, Copy)]
pub(super) enum Outcome {
    Verdict,
    Selection,
    List,
    /// A map with the keys or positions that the loop runs over.
    Map,
    /// A map that is merged from maps.
    Entries,
    /// The list itself, in the order of those values.
    Sorted,
}

/// For a call that is a loop: how many of its arguments name variables, and what it yields.
/// An argument between those and the last one is a filter.
pub(super) fn shape(call: &CallExpr) -> Option<(usize, Outcome)> {
    Some(match (call.func_name.as_str(), call.args.len()) {
        ("all" | "exists" | "exists_one", 2) => (1, Outcome::Verdict),
        ("all" | "exists" | "exists_one" | "existsOne", 3) => (2, Outcome::Verdict),
        ("filter", 2) => (1, Outcome::Selection),
        ("map", 2 | 3) => (1, Outcome::List),
        ("transformList", 3 | 4) => (2, Outcome::List),
        ("transformMap", 3 | 4) => (2, Outcome::Map),
        ("transformMapEntry", 3 | 4) => (2, Outcome::Entries),
        ("sortBy", 2) => (1, Outcome::Sorted),
        _ => return None,
    })
}

impl<'a> Checker<'a> {
    /// The type of a call that is a macro, or `None` if it is a function's.
    pub(super) fn expand(&mut self, id: u64, call: &'a CallExpr) -> Option<Type> {
        let target = call.target.as_deref()?;
        let outer = self.locals.len();
        let ty = match (call.func_name.as_str(), call.args.as_slice()) {
            ("bind", [name, value, body])
                if self.environment.bindings && dotted_name(target).is_some_and(|name| name == "cel") =>
            {
                let value = self.visit(value);
                self.bind(name, value);
                self.visit(body)
            }
            (function @ ("optMap" | "optFlatMap"), [name, body]) => {
                let value = self.unwrap_optional(target);
                self.bind(name, value);
                Type::optional(if function == "optMap" { self.visit(body) } else { self.unwrap_optional(body) })
            }
            (_, arguments) => {
                let (variables, outcome) = shape(call)?;
                let (names, rest) = arguments.split_at_checked(variables)?;
                let (body, filters) = rest.split_last()?;
                let first = self.bind_loop(target, names);
                filters.iter().for_each(|filter| self.expect(filter, &Type::BOOL));
                self.collect(id, outcome, first, target, body)
            }
        };
        self.locals.truncate(outer);
        Some(ty)
    }

    fn bind(&mut self, variable: &'a IdedExpr, ty: Type) {
        let problem = match &variable.expr {
            Expr::Ident(name) if name == "__result__" => "iteration variable overwrites accumulator variable",
            Expr::Ident(name) => return self.locals.push((name, ty)),
            _ => "argument must be a simple name",
        };
        self.problems.add(variable.id, problem);
    }

    /// Returns the type of the first variable.
    fn bind_loop(&mut self, target: &'a IdedExpr, names: &'a [IdedExpr]) -> Type {
        // How the body uses the items of an empty list may settle their type, which is not followed here.
        let range = self.visit(target).given_up();
        let [first, second] = match range.parts() {
            ("list", [item]) if names.len() == 1 => [item.clone(), Type::Unknown],
            ("list", [item]) => [Type::simple("int"), item.clone()],
            ("map", [key, value]) => [key.clone(), value.clone()],
            ("dyn", _) => [range.dynamic_part(), range.dynamic_part()],
            _ => {
                let rule = "cannot be range of a comprehension (must be list, map, or dynamic)";
                self.problems.add(target.id, format_args!("expression of type '{range}' {rule}"));
                [Type::Unknown, Type::Unknown]
            }
        };
        if let [one, other] = names
            && let (Expr::Ident(name), true) = (&one.expr, one.expr == other.expr)
        {
            self.problems.add(other.id, format_args!("duplicate variable name: {name}"));
        }
        names.iter().zip([first.clone(), second]).for_each(|(name, ty)| self.bind(name, ty));
        first
    }

    fn collect(&mut self, id: u64, outcome: Outcome, first: Type, target: &IdedExpr, body: &'a IdedExpr) -> Type {
        match outcome {
            Outcome::Verdict => {
                self.expect(body, &Type::BOOL);
                Type::BOOL
            }
            Outcome::Selection => {
                self.expect(body, &Type::BOOL);
                Type::named("list", [first])
            }
            Outcome::List => Type::named("list", [self.visit(body)]),
            Outcome::Sorted => {
                let list = self.types.get(&target.id).cloned().unwrap_or(Type::Unknown);
                let keys = Type::named("list", [self.visit(body)]);
                self.resolve(id, SORT_BY_KEYS, true, &[list, keys])
            }
            Outcome::Map => Type::named("map", [first, self.visit(body)]),
            Outcome::Entries => {
                let any_map = Type::named("map", [Type::Open, Type::Open]);
                self.expect(body, &any_map);
                self.types.get(&body.id).filter(|ty| ty.parts().0 == "map").cloned().unwrap_or(any_map)
            }
        }
    }
}
