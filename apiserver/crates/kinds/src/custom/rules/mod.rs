//! `x-kubernetes-validations`: the CEL rules of a schema.

mod enforce;
mod field_path;
mod shapes;

use std::sync::OnceLock;

use coracle_schema::Value;

pub(crate) use self::enforce::{check_default, check_object, excused};
pub(crate) use self::field_path::resolve as resolve_field_path;
pub(crate) use self::shapes::MAX_REQUEST_BYTES;
use crate::CauseType;
use crate::rules::cel::{Error, Program};

pub(crate) const KEYWORD: &str = "x-kubernetes-validations";

pub(crate) const REASONS: [CauseType; 4] =
    [CauseType::Duplicate, CauseType::Forbidden, CauseType::Invalid, CauseType::Required];

pub(crate) struct Rule {
    test: Expression,
    message: String,
    message_expression: Option<Expression>,
    reason: CauseType,
    field_path: String,
    optional_old_self: bool,
}

/// Compiled on first use: a large definition has hundreds, and most never meet a value.
struct Expression {
    text: String,
    program: OnceLock<Result<Program, Error>>,
}

impl Expression {
    fn new(text: String) -> Expression {
        Expression { text, program: OnceLock::new() }
    }

    fn program(&self) -> Result<&Program, Error> {
        self.program.get_or_init(|| Program::compile(&self.text)).as_ref().map_err(Error::clone)
    }
}

impl Rule {
    pub(super) fn read(source: &Value) -> Rule {
        let text = |field: &str| source[field].as_str().unwrap_or_default().to_owned();
        Rule {
            test: Expression::new(text("rule")),
            message: text("message"),
            message_expression: Some(text("messageExpression")).filter(|text| !text.is_empty()).map(Expression::new),
            reason: REASONS
                .into_iter()
                .find(|reason| source["reason"] == reason.reason())
                .unwrap_or(CauseType::Invalid),
            field_path: text("fieldPath"),
            optional_old_self: source["optionalOldSelf"] == true,
        }
    }

    /// What errors call the rule.
    fn name(&self) -> &str {
        if self.message.is_empty() { self.test.text.trim() } else { self.message.trim() }
    }
}
