//! Evaluates CEL expressions, with the libraries and the cost limits that they have in Kubernetes.
//!
//! Compile a [`Program`] once. For each request, gather its [`Inputs`] and open one [`Budget`] for all expressions.
//! Evaluation is synchronous and always ends: time, memory and recursion are bounded.

mod collections;
mod compare;
mod device;
mod functions;
mod loops;
mod machine;
mod meter;
mod node;
mod type_names;
mod value;
mod well_known;

use std::cell::OnceCell;
use std::collections::BTreeSet;

use coracle_schema::Value as Json;

pub use self::functions::authorizer::{AccessCheck, Decision};
pub use self::meter::Budget;
use self::node::Node;
use self::value::{Outcome, Value};
use super::shape::Shape;
use super::{Refusal, syntax};

#[derive(Debug, Clone, PartialEq, Eq, thiserror::Error)]
#[non_exhaustive]
pub enum Error {
    #[error("compilation failed: {0}")]
    Syntax(String),
    /// Such as a missing key or an overflow.
    #[error("{0}")]
    Failed(String),
    /// A function met values of types that it does not take.
    #[error("no such overload")]
    NoOverload,
    /// An object in the result has a type that does not fit its place.
    #[error("type mismatch: {0}")]
    TypeName(String),
    /// One expression cost more than 1,000,000.
    #[error("operation cancelled: actual cost limit exceeded")]
    CostLimit,
    #[error("validation failed due to running out of cost budget, no further validation rules will be run")]
    OutOfBudget,
}

/// A parsed expression. Its types are checked when the object that holds it is written, not here.
pub struct Program {
    root: Node,
    inputs: BTreeSet<String>,
}

impl Program {
    pub fn compile(text: &str) -> Result<Program, Error> {
        syntax::with_tree(text, |tree, _| Program::from_tree(tree))
            .map_err(|refusal| Error::Syntax(refusal.to_string()))
    }

    pub(super) fn from_tree(tree: &cel::common::ast::IdedExpr) -> Result<Program, Refusal> {
        node::lower(tree).map(|(root, inputs)| Program { root, inputs })
    }

    /// Whether the expression names this input. One that it does not name need not be fetched.
    pub fn mentions(&self, input: &str) -> bool {
        self.inputs.contains(input)
    }

    /// The result as JSON. Bytes, times and durations come as the strings that JSON holds them in.
    pub fn evaluate(&self, inputs: &Inputs<'_>, budget: &mut Budget) -> Result<Json, Error> {
        machine::evaluate(&self.root, inputs, budget)
    }
}

type Authorize<'a> = &'a dyn Fn(&AccessCheck) -> Decision;

/// What the names in an expression stand for.
#[derive(Default)]
pub struct Inputs<'a> {
    values: Vec<(&'a str, Outcome<'a>)>,
    variables: Vec<(&'a str, &'a Program, OnceCell<Outcome<'a>>)>,
    /// With what `authorizer.requestResource` starts from.
    authorizer: Option<(Authorize<'a>, Value<'a>)>,
}

impl<'a> Inputs<'a> {
    #[must_use]
    pub fn with(mut self, name: &'a str, value: &'a Json) -> Self {
        self.values.push((name, Value::read(value, None)));
        self
    }

    /// Adds `variables.NAME`, which is evaluated when it is first used, and once. It sees those added before it.
    #[must_use]
    pub fn with_variable(mut self, name: &'a str, program: &'a Program) -> Self {
        self.variables.push((name, program, OnceCell::new()));
        self
    }

    /// Adds `authorizer`, and `authorizer.requestResource`, which starts out as `request`.
    #[must_use]
    pub fn with_authorizer(mut self, request: AccessCheck, authorize: &'a dyn Fn(&AccessCheck) -> Decision) -> Self {
        self.authorizer = Some((authorize, functions::authorizer::resource_check(request)));
        self
    }

    /// Adds a value that is read by its schema. An `optional` one is there even if `value` is not.
    pub(crate) fn with_shaped(
        mut self,
        name: &'a str,
        value: Option<&'a Json>,
        shape: &'a Shape,
        optional: bool,
    ) -> Self {
        let value = value.map(|value| Value::read(value, Some(shape)));
        let value = if optional { Some(value.transpose().map(Value::optional)) } else { value };
        self.values.extend(value.map(|value| (name, value)));
        self
    }
}

/// Quoted input is cut short, since a loop can fail once for each item.
fn failed(message: impl std::fmt::Display) -> Error {
    const MAX_BYTES: usize = 1024;
    let mut text = message.to_string();
    text.truncate(text.floor_char_boundary(MAX_BYTES));
    text.shrink_to_fit();
    Error::Failed(text)
}
