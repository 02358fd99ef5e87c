//! Runs CEL expressions, and answers what they ask the authorizer.

use std::cell::RefCell;
use std::collections::{HashMap, HashSet};
use std::sync::OnceLock;

use coracle_kinds::User;
use coracle_kinds::rules::cel::{AccessCheck, Budget, Decision, Error, Inputs, Program};
use coracle_registry::{About, AccessRequest, ApiError, ResourceAttributes};
use coracle_schema::Value;

use crate::access::AuthorizerChain;

/// Each pass settles at least one check that the final pass makes, and the cost budgets pay for fewer than this.
const MAX_PASSES: usize = 64;

pub(in crate::access::admission) type Authorize<'a> = &'a dyn Fn(&AccessCheck) -> Decision;

/// Compiled on first use, so that a policy which matches nothing does not slow the start.
pub(in crate::access::admission) struct Expression {
    pub(in crate::access::admission) text: String,
    program: OnceLock<Result<Program, Error>>,
}

impl Expression {
    pub(in crate::access::admission) fn read(text: &Value) -> Self {
        Expression { text: crate::base::values::text(text).to_owned(), program: OnceLock::new() }
    }

    pub(in crate::access::admission) fn program(&self) -> Result<&Program, Error> {
        self.program.get_or_init(|| Program::compile(&self.text)).as_ref().map_err(Error::clone)
    }

    pub(in crate::access::admission) fn evaluate(
        &self,
        inputs: &Inputs<'_>,
        budget: &mut Budget,
    ) -> Result<Value, Error> {
        self.program()?.evaluate(inputs, budget)
    }

    pub(in crate::access::admission) fn explain(&self, error: &Error) -> String {
        match error {
            Error::OutOfBudget | Error::TypeName(_) => error.to_string(),
            Error::Syntax(_) => format!("compilation error: {error}"),
            _ => format!("expression '{}' resulted in error: {error}", self.text),
        }
    }
}

/// Evaluation is synchronous and authorization is not. So `pass` runs with the answers that are known, its other
/// questions are put to the authorizer, and it runs again, until it has asked nothing new.
pub(in crate::access::admission) async fn with_authorizer<T>(
    authorizer: &AuthorizerChain,
    user: &User,
    pass: impl Fn(Authorize<'_>) -> T,
) -> Result<T, ApiError> {
    let mut answers: HashMap<AccessCheck, Decision> = HashMap::new();
    for _ in 0..MAX_PASSES {
        let open = {
            let open = RefCell::new(HashSet::new());
            let outcome = pass(&|check| {
                answers.get(check).cloned().unwrap_or_else(|| {
                    open.borrow_mut().insert(check.clone());
                    Decision::default()
                })
            });
            if open.borrow().is_empty() {
                return Ok(outcome);
            }
            open.into_inner()
        };
        for check in open {
            let decision = answer(authorizer, user, &check).await;
            answers.insert(check, decision);
        }
    }
    Err(ApiError::internal("the expressions make too many authorization checks"))
}

async fn answer(authorizer: &AuthorizerChain, user: &User, check: &AccessCheck) -> Decision {
    let account =
        check.service_account.as_ref().map(|(namespace, name)| coracle_registry::account::user(namespace, name));
    let about = match &check.path {
        Some(path) => About::Path(path),
        None => About::Resource(ResourceAttributes {
            group: &check.group,
            version: "*",
            resource: &check.resource,
            subresource: &check.subresource,
            namespace: &check.namespace,
            name: &check.name,
            field_selector: &check.field_selector,
            label_selector: &check.label_selector,
        }),
    };
    let decided =
        authorizer.decide(&AccessRequest { user: account.as_ref().unwrap_or(user), verb: &check.verb, about }).await;
    let mut decision = Decision::new(decided.allowed(), decided.reason);
    decision.error = Some(decided.error).filter(|error| !error.is_empty());
    decision
}
