//! CEL as Kubernetes has it: whether an expression compiles and what it yields, and a [`Program`] that evaluates it.
//!
//! The `cel` crate parses. It has no type checker, so that is here: [`Environment`] holds the variables,
//! `library.txt` the functions. Where the checker cannot tell a type it says [`Type::Unknown`], which fits everywhere.

mod checker;
mod comprehension;
mod constants;
mod cost;
mod estimate;
mod eval;
mod format;
mod library;
mod regex;
mod rule_scope;
pub(crate) mod shape;
mod syntax;
mod types;

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

use coracle_schema::{Cursor, Value};

pub use self::eval::{AccessCheck, Budget, Decision, Error, Inputs, Program};
pub(crate) use self::regex::check as check_regex;
pub(crate) use self::rule_scope::RuleScope;
pub(crate) use self::syntax::is_identifier;
pub(crate) use self::types::Type;
use crate::{CauseType, FieldErrors, Release};

/// Why an expression may not be stored.
#[derive(Debug, thiserror::Error)]
pub(crate) enum Refusal {
    /// Its syntax or its types are wrong.
    #[error("{0}")]
    Invalid(String),
    /// A constant in it cannot be computed. The reference calls this an internal error.
    #[error("{0}")]
    Unbuildable(String),
    #[error("too complex, exceeds cost limit")]
    TooCostly,
}

/// What an expression may refer to, besides the library.
#[derive(Clone, Default)]
pub(crate) struct Environment {
    variables: BTreeMap<String, Type>,
    /// The fields of each object type.
    objects: BTreeMap<String, BTreeMap<String, Type>>,
    /// Whether `cel.bind` is known.
    bindings: bool,
    /// Whether `Object{}`, `JSONPatch{}` and `jsonpatch.escapeKey` are known.
    patches: bool,
    /// The expressions of the stored object. They may use the functions of any minor.
    stored: Arc<BTreeSet<String>>,
    budget: Option<cost::Budget>,
}

impl Environment {
    /// Adds declarations that are part of the program, one to a line:
    ///
    /// ```text
    /// user: example.User
    /// example.User/name uid: string
    /// example.User/groups: list(string)
    /// ```
    pub(crate) fn declare(mut self, declarations: &str) -> Self {
        for (names, ty) in declarations.lines().filter_map(|line| line.trim().split_once(": ")) {
            let ty = Type::parse(ty);
            match names.split_once('/') {
                Some((object, fields)) => {
                    fields.split(' ').for_each(|name| self.declare_field(object, name, ty.clone()))
                }
                None => drop(self.variables.insert(names.to_owned(), ty)),
            }
        }
        self
    }

    /// Declares a variable of an object type, which gets its fields from [`Self::declare_field`].
    pub(crate) fn declare_object(&mut self, variable: &str, object: &str) {
        self.objects.entry(object.to_owned()).or_default();
        self.variables.insert(variable.to_owned(), Type::named(object, []));
    }

    pub(crate) fn declare_field(&mut self, object: &str, field: &str, ty: Type) {
        self.objects.entry(object.to_owned()).or_default().insert(field.to_owned(), ty);
    }

    pub(crate) fn declare_shaped(&mut self, variables: &[&str], type_name: &str, shape: &shape::Shape) {
        let ty = shape.declare(type_name, self);
        self.variables.extend(variables.iter().map(|name| ((*name).to_owned(), ty.clone())));
    }

    /// Why a stored expression does not compile here.
    pub(crate) fn problem(&self, text: &str) -> Option<String> {
        let checked = syntax::with_tree(text, |tree, source| checker::check(self, u8::MAX, tree, source));
        checked.err().map(|refusal| refusal.to_string())
    }

    pub(crate) fn with_bindings(self) -> Self {
        Environment { bindings: true, ..self }
    }

    pub(crate) fn with_patches(self) -> Self {
        Environment { patches: true, ..self }.declare("JSONPatch/op path from: string\nJSONPatch/value: dyn")
    }

    pub(crate) fn with_stored(self, stored: Arc<BTreeSet<String>>) -> Self {
        Environment { stored, ..self }
    }

    /// The minor whose functions the expression may use.
    fn minor_for(&self, text: &str, release: Release) -> u8 {
        if self.stored.contains(text.trim()) { u8::MAX } else { release.minor().number() }
    }

    /// Refuses expressions that cost more than `max_cost` when each map among the variables has `map_size` entries.
    pub(crate) fn with_budget(self, max_cost: u64, map_size: usize) -> Self {
        Environment { budget: Some(cost::Budget { max_cost, map_size: map_size as u64 }), ..self }
    }

    /// The type of the expression `text`, or a cause at `field`.
    pub(crate) fn validate(&self, field: &Cursor<'_>, text: &str, errors: &mut FieldErrors) -> Option<Type> {
        let minor = self.minor_for(text, errors.release());
        match syntax::with_tree(text, |tree, source| checker::check(self, minor, tree, source)) {
            Ok((ty, _)) => return Some(ty),
            Err(Refusal::Invalid(problem)) => {
                errors.invalid_value(field, text, format_args!("compilation failed: {problem}"));
            }
            Err(Refusal::Unbuildable(problem)) => {
                errors.add(CauseType::Internal, field, None, format_args!("program instantiation failed: {problem}"));
            }
            Err(refusal @ Refusal::TooCostly) => errors.forbidden(field, refusal),
        }
        None
    }
}

/// The texts that a stored object has, at any depth, in members with one of these names. See [`Environment::with_stored`].
pub(crate) fn stored_expressions(object: &Value, names: &[&str]) -> Arc<BTreeSet<String>> {
    let (mut found, mut pending) = (BTreeSet::new(), vec![object]);
    while let Some(value) = pending.pop() {
        found.extend(names.iter().filter_map(|name| value.get(name)?.as_str()).map(|text| text.trim().to_owned()));
        pending.extend(value.as_array().into_iter().flatten());
        pending.extend(value.as_object().into_iter().flat_map(|members| members.values()));
    }
    Arc::new(found)
}
