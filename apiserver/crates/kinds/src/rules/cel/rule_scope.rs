//! Checks an expression that sees `self` and `oldSelf`, as the rules of a custom resource do.

use std::collections::BTreeSet;
use std::sync::Arc;

use super::shape::Shape;
use super::{Environment, Program, Refusal, Type, checker, estimate, syntax};
use crate::Release;

pub(crate) struct RuleScope<'s> {
    environment: Environment,
    shape: &'s Shape,
}

pub(crate) struct Analysis {
    pub(crate) ty: Type,
    pub(crate) max_cost: u64,
    pub(crate) uses_old_self: bool,
}

impl<'s> RuleScope<'s> {
    pub(crate) fn new(shape: &'s Shape, optional_old_self: bool, stored: &Arc<BTreeSet<String>>) -> Self {
        let mut environment = Environment::default().with_stored(stored.clone());
        let ty = shape.declare("selfType", &mut environment);
        let old = if optional_old_self { Type::optional(ty.clone()) } else { ty.clone() };
        environment.variables.extend([("self".to_owned(), ty), ("oldSelf".to_owned(), old)]);
        RuleScope { environment, shape }
    }

    pub(crate) fn analyse(&self, text: &str, release: Release) -> Result<Analysis, Refusal> {
        let minor = self.environment.minor_for(text, release);
        syntax::with_tree(text, |tree, source| {
            let (ty, types) = checker::check(&self.environment, minor, tree, source)?;
            let uses_old_self = Program::from_tree(tree)?.mentions("oldSelf");
            Ok(Analysis { ty, max_cost: estimate::max_cost(tree, &types, self.shape), uses_old_self })
        })
    }
}
