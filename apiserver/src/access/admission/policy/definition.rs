//! What validating and mutating policies share.

use coracle_kinds::rules::cel::{Error, Inputs};
use coracle_registry::meta;
use coracle_schema::Value;

use super::binding::ParamKind;
use crate::access::admission::matching::{Authorize, Conditions, Expression, Matcher, View};
use crate::base::values::{items, text};

pub(super) struct Policy<R> {
    pub(super) name: String,
    pub(super) matcher: Matcher,
    pub(super) param_kind: Option<ParamKind>,
    pub(super) fails_open: bool,
    pub(super) conditions: Conditions,
    variables: Vec<(String, Expression)>,
    pub(super) rules: R,
}

/// A policy's validations, or its mutations.
pub(super) trait Rules: Send + Sync + 'static {
    fn read(spec: &Value) -> Self;

    fn expressions(&self) -> impl Iterator<Item = &Expression>;
}

/// Reads a list whose items each have a name and an expression.
pub(super) fn named_expressions(list: &Value, name: &str, expression: &str) -> Vec<(String, Expression)> {
    items(list).map(|item| (text(&item[name]).to_owned(), Expression::read(&item[expression]))).collect()
}

impl<R: Rules> Policy<R> {
    pub(super) fn read(policy: &Value) -> Self {
        let spec = &policy["spec"];
        Policy {
            name: meta(policy, "name").to_owned(),
            matcher: Matcher::of_resources(&spec["matchConstraints"]),
            param_kind: ParamKind::of_policy(policy),
            fails_open: spec["failurePolicy"] == "Ignore",
            conditions: Conditions::read(&spec["matchConditions"]),
            variables: named_expressions(&spec["variables"], "name", "expression"),
            rules: R::read(spec),
        }
    }

    pub(super) fn reads_namespace(&self) -> bool {
        let mut all = self.variables.iter().map(|(_, it)| it).chain(self.rules.expressions());
        all.any(|expression| expression.program().is_ok_and(|program| program.mentions("namespaceObject")))
    }

    /// What the rules see.
    pub(super) fn inputs<'a>(
        &'a self,
        view: &'a View<'_>,
        params: &'a Value,
        namespace: &'a Value,
        authorize: Authorize<'a>,
    ) -> Result<Inputs<'a>, Error> {
        let inputs = view.inputs(authorize).with("params", params).with("namespaceObject", namespace);
        self.variables.iter().try_fold(inputs, |inputs, (name, it)| Ok(inputs.with_variable(name, it.program()?)))
    }
}
