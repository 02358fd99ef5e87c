//! The functions in `library.txt`, and the choice among a function's overloads.

use std::collections::HashMap;
use std::sync::LazyLock;

use cel::common::ast::CallExpr;

use super::Type;
use super::syntax::dotted_name;

/// What `sortBy` comes to: a list, and the key of each item.
pub(super) const SORT_BY_KEYS: &str = "@sortByAssociatedKeys";

pub(super) struct Overload {
    /// The first minor in which a new expression may call it.
    pub(super) since: u8,
    is_method: bool,
    operands: Vec<Type>,
    result: Type,
}

static FUNCTIONS: LazyLock<HashMap<&str, Vec<Overload>>> = LazyLock::new(|| {
    let mut functions = HashMap::<_, Vec<_>>::new();
    let mut since = 0;
    for line in include_str!("library.txt").lines().filter(|line| !line.starts_with('#')) {
        if let Some(minor) = line.strip_prefix("since ").and_then(|minor| minor.parse().ok()) {
            since = minor;
            continue;
        }
        let mut columns = line.split(" | ");
        let [names, operands, result, choices] = [(); 4].map(|()| columns.next().unwrap_or_default());
        for choice in choices.split(' ') {
            for name in names.split_whitespace() {
                functions.entry(name.trim_start_matches('.')).or_default().push(Overload {
                    since,
                    is_method: name.starts_with('.'),
                    operands: Type::parse_list(&operands.replace('T', choice)),
                    result: Type::parse(&result.replace('T', choice)),
                });
            }
        }
    }
    functions
});

pub(super) fn overloads(function: &str) -> Option<&'static [Overload]> {
    FUNCTIONS.get(function).map(Vec::as_slice)
}

/// The function that is called, and whether the target is part of its name: `sets.contains(a, b)` is a plain
/// function, not a method of `sets`.
pub(super) fn name_of(call: &CallExpr) -> (String, bool) {
    let dotted = call.target.as_deref().and_then(dotted_name).map(|prefix| format!("{prefix}.{}", call.func_name));
    match dotted.filter(|name| overloads(name).is_some()) {
        Some(name) => (name, true),
        None => (call.func_name.trim_start_matches('.').to_owned(), false),
    }
}

/// The result of a call, or `None` if no overload takes the operands.
pub(super) fn resolve(overloads: &[Overload], is_method: bool, operands: &[Type]) -> Option<Type> {
    let candidates = overloads.iter().filter(|overload| overload.is_method == is_method);
    let mut results = candidates.filter_map(|overload| overload.apply(operands));
    let first = results.next()?;
    // A dynamic operand fits several overloads. The result is certain only if they agree on it.
    let agreed = results.all(|other| other == first && other.is_settled());
    let uncertain = if operands.iter().all(Type::is_settled) { Type::DYN } else { Type::Unknown };
    Some(if agreed { first } else { uncertain })
}

/// What `A` and `B` stand for in one call.
struct Bindings([Type; 2]);

impl Overload {
    fn apply(&self, operands: &[Type]) -> Option<Type> {
        let mut bindings = Bindings([Type::Open, Type::Open]);
        let fits = operands.len() == self.operands.len()
            && self.operands.iter().zip(operands).all(|(wanted, given)| bindings.fit(wanted, given));
        fits.then(|| bindings.fill(&self.result))
    }
}

impl Bindings {
    fn slot(&mut self, name: &str) -> Option<&mut Type> {
        ["A", "B"].into_iter().zip(&mut self.0).find_map(|(parameter, bound)| (parameter == name).then_some(bound))
    }

    fn fit(&mut self, wanted: &Type, given: &Type) -> bool {
        let ((name, parameters), (given_name, arguments)) = (wanted.parts(), given.parts());
        if let Some(bound) = self.slot(name) {
            return bound.join(given).map(|joined| *bound = joined).is_some();
        }
        if *given == Type::Unknown {
            return parameters.iter().all(|parameter| self.fit(parameter, given));
        }
        if name == given_name {
            return parameters.iter().zip(arguments).all(|(wanted, given)| self.fit(wanted, given));
        }
        wanted.join(given).is_some()
    }

    fn fill(&mut self, ty: &Type) -> Type {
        let (name, parameters) = ty.parts();
        match self.slot(name) {
            Some(bound) => bound.clone(),
            None => Type::named(name, parameters.iter().map(|parameter| self.fill(parameter))),
        }
    }
}
