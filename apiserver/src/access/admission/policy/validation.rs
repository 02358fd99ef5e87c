//! The rules of a ValidatingAdmissionPolicy, and what they find in one request.

use coracle_kinds::rules::cel::{Budget, Error, Inputs};
use coracle_registry::{ApiError, Reason};
use coracle_schema::Value;

use super::definition::{Policy, Rules, named_expressions};
use crate::access::AuthorizerChain;
use crate::access::admission::matching::{Authorize, Expression, View, with_authorizer};
use crate::base::values::{items, text};

const MAX_MESSAGE_BYTES: usize = 5 << 10;
const MAX_ANNOTATION_BYTES: usize = 10 << 10;

pub(super) struct Validations {
    validations: Vec<Validation>,
    annotations: Vec<(String, Expression)>,
}

struct Validation {
    expression: Expression,
    message: String,
    message_expression: Option<Expression>,
    reason: Reason,
}

pub(super) enum Finding {
    /// The validation at `index` is false.
    Violation {
        index: usize,
        message: String,
        reason: Reason,
    },
    /// The validation at `index` has no value. The index is 0 if none could be evaluated.
    Error {
        index: usize,
        message: String,
    },
    Annotation {
        key: String,
        value: String,
    },
    AnnotationError(String),
}

impl Rules for Validations {
    fn read(spec: &Value) -> Self {
        Validations {
            validations: items(&spec["validations"]).map(Validation::read).collect(),
            annotations: named_expressions(&spec["auditAnnotations"], "key", "valueExpression"),
        }
    }

    fn expressions(&self) -> impl Iterator<Item = &Expression> {
        let validations = self.validations.iter().flat_map(|it| it.message_expression.iter().chain([&it.expression]));
        self.annotations.iter().map(|(_, it)| it).chain(validations)
    }
}

impl Policy<Validations> {
    pub(super) async fn evaluate(
        &self,
        authorizer: &AuthorizerChain,
        view: &View<'_>,
        params: &Value,
        namespace: &Value,
    ) -> Result<Vec<Finding>, ApiError> {
        match self.conditions.hold(authorizer, view, params).await {
            Ok(true) => {}
            Ok(false) => return Ok(Vec::new()),
            Err(message) => return Ok(vec![Finding::Error { index: 0, message }]),
        }
        let pass = |authorize: Authorize<'_>| {
            let findings = self.inputs(view, params, namespace, authorize).and_then(|inputs| self.findings(&inputs));
            findings.unwrap_or_else(|error| vec![Finding::Error { index: 0, message: error.to_string() }])
        };
        with_authorizer(authorizer, &view.request.call.user, pass).await
    }

    fn findings(&self, inputs: &Inputs<'_>) -> Result<Vec<Finding>, Error> {
        let (mut findings, mut budget) = (Vec::new(), Budget::new(Budget::PER_OBJECT));
        for (index, validation) in self.rules.validations.iter().enumerate() {
            findings.push(match validation.expression.evaluate(inputs, &mut budget) {
                Ok(Value::Bool(true)) => continue,
                Ok(_) => Finding::Violation {
                    index,
                    message: validation.message(inputs, &mut budget),
                    reason: validation.reason,
                },
                Err(Error::OutOfBudget) => return Err(Error::OutOfBudget),
                Err(error) => Finding::Error { index, message: validation.expression.explain(&error) },
            });
        }
        let mut budget = Budget::new(Budget::PER_OBJECT);
        for (key, expression) in &self.rules.annotations {
            findings.push(match expression.evaluate(inputs, &mut budget) {
                Ok(value) => match text(&value).trim() {
                    "" => continue,
                    value => Finding::Annotation {
                        key: format!("{}/{key}", self.name),
                        value: value[..value.floor_char_boundary(MAX_ANNOTATION_BYTES)].to_owned(),
                    },
                },
                Err(Error::OutOfBudget) => return Err(Error::OutOfBudget),
                Err(error) => Finding::AnnotationError(expression.explain(&error)),
            });
        }
        Ok(findings)
    }
}

impl Validation {
    fn read(validation: &Value) -> Self {
        Validation {
            expression: Expression::read(&validation["expression"]),
            message: text(&validation["message"]).trim().to_owned(),
            message_expression: validation.get("messageExpression").map(Expression::read),
            reason: match text(&validation["reason"]) {
                "Unauthorized" => Reason::Unauthorized,
                "Forbidden" => Reason::Forbidden,
                "RequestEntityTooLarge" => Reason::RequestEntityTooLarge,
                _ => Reason::Invalid,
            },
        }
    }

    fn message(&self, inputs: &Inputs<'_>, budget: &mut Budget) -> String {
        let computed =
            self.message_expression.as_ref().and_then(|it| it.evaluate(inputs, budget).ok()).unwrap_or_default();
        match text(&computed).trim() {
            line if !line.is_empty() && line.len() <= MAX_MESSAGE_BYTES && !line.contains('\n') => line.to_owned(),
            _ if !self.message.is_empty() => self.message.clone(),
            _ => format!("failed expression: {}", self.expression.text.trim()),
        }
    }
}
