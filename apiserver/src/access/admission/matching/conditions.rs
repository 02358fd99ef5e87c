//! `matchConditions`: expressions that narrow what rules and selectors have matched.

use coracle_kinds::rules::cel::{Budget, Error};
use coracle_registry::long_work;
use coracle_schema::Value;

use super::{Expression, View, with_authorizer};
use crate::access::AuthorizerChain;
use crate::base::values::items;

pub(in crate::access::admission) struct Conditions(Vec<Expression>);

impl Conditions {
    pub(in crate::access::admission) fn read(list: &Value) -> Self {
        Conditions(items(list).map(|condition| Expression::read(&condition["expression"])).collect())
    }

    /// One false condition outweighs the errors of the others.
    pub(in crate::access::admission) async fn hold(
        &self,
        authorizer: &AuthorizerChain,
        view: &View<'_>,
        params: &Value,
    ) -> Result<bool, String> {
        if self.0.is_empty() {
            return Ok(true);
        }
        long_work::announce(0).await;
        let outcome = with_authorizer(authorizer, &view.request.call.user, |authorize| {
            let inputs = view.inputs(authorize).with("params", params);
            let (mut budget, mut errors) = (Budget::new(Budget::MATCH_CONDITIONS), Vec::new());
            for condition in &self.0 {
                match condition.evaluate(&inputs, &mut budget) {
                    Ok(Value::Bool(false)) => return Ok(false),
                    Ok(_) => {}
                    Err(error @ Error::OutOfBudget) => return Err(error.to_string()),
                    Err(error) => errors.push(condition.explain(&error)),
                }
            }
            match errors.as_slice() {
                [] => Ok(true),
                [only] => Err(only.clone()),
                _ => Err(format!("[{}]", errors.join(", "))),
            }
        });
        outcome.await.map_err(|error| error.message)?
    }
}
