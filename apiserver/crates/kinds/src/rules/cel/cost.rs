//! A floor under the cost that Kubernetes estimates for an expression. It catches loops that nest too deeply.
//!
//! What cannot be sized here counts as one item, and functions are free, so nothing that the reference can
//! afford is refused.

use std::collections::HashMap;

use cel::common::ast::{Expr, IdedExpr, operators};

use super::syntax::operands;
use super::{Type, comprehension};

/// What each round of a loop costs besides its body, at least.
const ROUND: u64 = 2;
const NEW_LIST: u64 = 10;

#[derive(Clone, Copy)]
pub(super) struct Budget {
    pub(super) max_cost: u64,
    pub(super) map_size: u64,
}

impl Budget {
    pub(super) fn is_exceeded(self, tree: &IdedExpr, types: &HashMap<u64, Type>) -> bool {
        self.cost(tree, types) > self.max_cost
    }

    fn cost(self, node: &IdedExpr, types: &HashMap<u64, Type>) -> u64 {
        let cost = |node: &IdedExpr| self.cost(node, types);
        let sum = |nodes: &[IdedExpr]| nodes.iter().map(cost).fold(0, u64::saturating_add);
        match &node.expr {
            // Names that bind a variable or qualify a function have no type, and are never evaluated.
            Expr::Ident(_) => u64::from(types.contains_key(&node.id)),
            Expr::Select(select) => cost(&select.operand),
            Expr::List(list) => sum(&list.elements).saturating_add(NEW_LIST),
            Expr::Call(call) => match (call.func_name.as_str(), call.target.as_deref(), call.args.as_slice()) {
                (operators::CONDITIONAL, _, [test, yes, no]) => cost(test).saturating_add(cost(yes).max(cost(no))),
                (_, Some(range), body) if comprehension::shape(call).is_some() => {
                    let round = sum(body).saturating_add(ROUND);
                    self.size(range, types).saturating_mul(round).saturating_add(cost(range))
                }
                _ => operands(call).map(cost).fold(0, u64::saturating_add),
            },
            _ => 0,
        }
    }

    fn size(self, range: &IdedExpr, types: &HashMap<u64, Type>) -> u64 {
        match &range.expr {
            Expr::List(list) => list.elements.len() as u64,
            Expr::Map(map) => map.entries.len() as u64,
            _ if types.get(&range.id).is_some_and(|ty| ty.parts().0 == "map") && is_input(range, types) => {
                self.map_size
            }
            _ => 1,
        }
    }
}

/// Whether a value is a field of an object, or is reached from one by keys.
fn is_input(node: &IdedExpr, types: &HashMap<u64, Type>) -> bool {
    match &node.expr {
        Expr::Select(select) => match types.get(&select.operand.id).map(|owner| owner.parts().0) {
            Some("map") => is_input(&select.operand, types),
            owner => owner.is_some(),
        },
        Expr::Call(call) if call.func_name == operators::INDEX => {
            call.args.first().is_some_and(|owner| is_input(owner, types))
        }
        _ => false,
    }
}
