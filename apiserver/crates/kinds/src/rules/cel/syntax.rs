//! Parsing, within bounds, and the form in which problems point into the source.

use std::fmt::Write;
use std::thread;

use cel::common::ast::{CallExpr, Expr, IdedExpr, LiteralValue, SourceInfo};

use super::Refusal;
use crate::rules::names;

const MAX_CODE_POINTS: usize = 100_000;
/// The parser allows one level more than it is told, which makes the reference's 250.
const MAX_DEPTH: u16 = 249;
/// The parser takes far more stack for its deepest input than a request's thread has. Only touched pages cost memory.
const STACK_BYTES: usize = 128 << 20;
/// The most problems that are reported for one expression, and the longest text that is quoted with one.
pub(super) const MAX_PROBLEMS: usize = 20;
const MAX_QUOTED: usize = 1024;

const RESERVED: &str = "as break const continue else false for function if import in let loop namespace null package return true var void while";

pub(crate) fn is_identifier(text: &str) -> bool {
    names::is_c_identifier(text) && !is_reserved(text)
}

pub(super) fn is_reserved(text: &str) -> bool {
    RESERVED.split(' ').any(|word| word == text)
}

/// Parses `text` and lends the tree to `visit`, on a stack on which it can recurse. Macros are left as calls.
pub(super) fn with_tree<T: Send>(
    text: &str,
    visit: impl FnOnce(&IdedExpr, &SourceInfo) -> Result<T, Refusal> + Send,
) -> Result<T, Refusal> {
    let size = text.chars().count();
    if size > MAX_CODE_POINTS {
        let problem = format!("expression code point size exceeds limit: size: {size}, limit {MAX_CODE_POINTS}");
        return Err(invalid(text, [((-1, 0), problem)]));
    }
    let parse = || match cel::Env::default().parser().max_recursion_depth(MAX_DEPTH).parse_with_source_info(text) {
        Ok((tree, source)) => visit(&tree, &source),
        // The parser has no error type for this, and buries it among the errors that follow from it.
        Err(failure) if failure.errors.iter().any(|error| error.msg.contains("Recursion limit of")) => {
            Err(invalid(text, [((-1, 0), format!("expression recursion limit exceeded: {}", MAX_DEPTH + 1))]))
        }
        Err(failure) => Err(invalid(text, failure.errors.into_iter().map(|error| (error.pos, error.msg)))),
    };
    thread::scope(|scope| {
        let worker = thread::Builder::new().name("cel".into()).stack_size(STACK_BYTES).spawn_scoped(scope, parse);
        let worker = worker.map_err(|error| Refusal::Unbuildable(format!("cannot start the parser: {error}")))?;
        worker.join().unwrap_or_else(|_| Err(Refusal::Invalid("the parser gave up on the expression".into())))
    })
}

/// The line and column, from 1, at which a node starts.
pub(super) fn position(source: &SourceInfo, id: u64) -> (isize, isize) {
    let (start, _) = source.offset_for(id).unwrap_or_default();
    let before = &source.source[..source.source.floor_char_boundary(start as usize)];
    let column = before.chars().rev().take_while(|&c| c != '\n').count();
    (before.matches('\n').count() as isize + 1, column as isize + 1)
}

/// Shows each problem with its line of `text` and a pointer into that.
pub(super) fn invalid(text: &str, problems: impl IntoIterator<Item = ((isize, isize), String)>) -> Refusal {
    let describe = |((line, column), problem): ((isize, isize), String)| {
        let mut report =
            format!("ERROR: <input>:{line}:{column}: {}", &problem[..problem.floor_char_boundary(MAX_QUOTED)]);
        let quoted = usize::try_from(line - 1).ok().and_then(|index| text.split('\n').nth(index));
        if let Some(quoted) = quoted.filter(|quoted| (1..=MAX_QUOTED).contains(&quoted.len())) {
            let indent = usize::try_from(column - 1).unwrap_or_default().min(quoted.len());
            let _ = write!(report, "\n | {}\n | {}^", quoted.replace('\t', " "), ".".repeat(indent));
        }
        report
    };
    Refusal::Invalid(problems.into_iter().take(MAX_PROBLEMS).map(describe).collect::<Vec<_>>().join("\n"))
}

/// The dotted name that an identifier, or selections on one, spell.
pub(super) fn dotted_name(node: &IdedExpr) -> Option<String> {
    match &node.expr {
        Expr::Ident(name) => Some(name.trim_start_matches('.').to_owned()),
        Expr::Select(select) => dotted_name(&select.operand).map(|name| name + "." + &select.field),
        _ => None,
    }
}

pub(super) fn string_literal(node: &IdedExpr) -> Option<&str> {
    match &node.expr {
        Expr::Literal(LiteralValue::String(text)) => Some(text.inner()),
        _ => None,
    }
}

/// The target of a call, if it has one, and then its arguments.
pub(super) fn operands(call: &CallExpr) -> impl Iterator<Item = &IdedExpr> {
    call.target.as_deref().into_iter().chain(&call.args)
}
