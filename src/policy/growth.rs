//! A limit on steps does not limit memory: thirty steps of `.map(x, x + x)` make gigabytes.

use cel::{
    IdedExpr,
    common::ast::{EntryExpr, Expr, operators::ADD},
};

const MOST_COPIES: u32 = 16;
/// A loop that makes a list can repeat an outer item any number of times. It counts as this many.
const REPEATS: u32 = 4;

/// Refuses a condition whose loops multiply what they are given.
pub fn check(expression: &IdedExpr) -> Result<(), String> {
    match copies(expression, &[]) {
        ..=MOST_COPIES => Ok(()),
        _ => Err(format!("its loops would put over {MOST_COPIES} copies of an item in one value")),
    }
}

/// The most copies of loops' items that any value made in `node` holds. `items` has that count for
/// the variable of each loop around it. The parser has limited the depth.
fn copies(node: &IdedExpr, items: &[(&str, u32)]) -> u32 {
    let of = |node| copies(node, items);
    match &node.expr {
        Expr::Ident(name) => items.iter().rfind(|(it, _)| it == name).map_or(0, |(_, n)| *n),
        Expr::Select(select) => of(&select.operand),
        Expr::Call(call) => {
            let join = if call.func_name == ADD { u32::saturating_add } else { u32::max };
            call.target.as_deref().into_iter().chain(&call.args).map(of).fold(0, join)
        }
        Expr::List(list) => list.elements.iter().map(of).fold(0, u32::saturating_add),
        Expr::Map(map) => {
            let parts = map.entries.iter().flat_map(|entry| match &entry.expr {
                EntryExpr::MapEntry(entry) => [of(&entry.key), of(&entry.value)],
                EntryExpr::StructField(field) => [0, of(&field.value)],
            });
            parts.fold(0, u32::saturating_add)
        }
        Expr::Comprehension(each) => {
            let given = of(&each.iter_range).max(1);
            let times = if matches!(each.accu_init.expr, Expr::List(_)) { REPEATS } else { 1 };
            let outer = items.iter().map(|&(name, count)| (name, count.saturating_mul(times)));
            let items = Vec::from_iter(outer.chain([(&*each.iter_var, given)]));
            given.max(copies(&each.loop_step, &items))
        }
        _ => 0,
    }
}
