//! Every call of the table, made once for all the tests that judge what came of it.

use std::sync::LazyLock;

use super::{
    calls::{Calls, TOOLS},
    stage::Stage,
    table::{Caller, May, PHASES, Row, rows},
};
use crate::support::*;

pub static WALK: LazyLock<Vec<Cell>> = LazyLock::new(|| {
    at_once(PHASES.len(), |phase| walk(PHASES[phase])).into_iter().flatten().collect()
});

pub struct Cell {
    pub row: Row,
    pub phase: &'static str,
    pub caller: Caller,
    pub arguments: Value,
    pub reply: Reply,
    pub has_changed: bool,
    /// For a call that changed something: its reply the second time, and whether it did again.
    pub repeat: Option<(Reply, bool)>,
}

impl Cell {
    pub fn is_allowed(&self) -> bool {
        self.row.may(self.phase).admits(self.caller)
    }

    pub fn tool(&self) -> &'static Value {
        &TOOLS[self.row.tool()]
    }

    /// Of an error too.
    pub fn answer(&self) -> &Value {
        &self.reply.json["result"]["structuredContent"]
    }
}

fn walk(phase: &'static str) -> Vec<Cell> {
    let (mut stage, mut cells) = (Stage::new(phase), Vec::new());
    for row in rows() {
        let (may, mut ready) = (row.may(phase), None);
        let named = [Caller::AsTheSquire, Caller::AsTheHero].into_iter();
        for caller in Caller::ROLES.into_iter().chain(named.filter(|_| may == May::Control)) {
            let (arguments, before) = ready.take().unwrap_or_else(|| {
                stage.reset();
                (stage.arrange(&row.call, may != May::Nobody), stage.stored.now())
            });
            let reply = stage.send(caller, row.tool(), &arguments);
            let after = stage.stored.now();
            let has_changed = after != before;
            let repeat = has_changed
                .then(|| (stage.send(caller, row.tool(), &arguments), stage.stored.now() != after));
            ready = (!has_changed).then(|| (arguments.clone(), before));
            let row = row.clone();
            cells.push(Cell { row, phase, caller, arguments, reply, has_changed, repeat });
        }
    }
    cells
}

/// Lists every cell with a fault, since one cause often shows in many.
#[track_caller]
pub fn assert_none<'a, F: std::fmt::Display>(
    cells: impl Iterator<Item = &'a Cell>,
    fault: impl Fn(&Cell) -> Option<F>,
) {
    let tell = |cell: &Cell| {
        let (Cell { row, phase, caller, .. }, fault) = (cell, fault(cell)?);
        Some(format!(
            "{} in {phase} by {caller:?}: {fault}: {:.300}",
            row.call,
            cell.answer().to_string()
        ))
    };
    let faults = Vec::from_iter(cells.filter_map(tell));
    assert!(faults.is_empty(), "{}", faults.join("\n"));
}
