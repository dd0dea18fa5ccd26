//! Who may call what, and when: every tool and action, by every role, in every phase.

pub mod calls;
pub mod stage;
pub mod stored;
pub mod table;
pub mod walk;

use std::collections::BTreeSet;

use calls::{TOOLS, selector};
use table::{Caller, May, rows};
use walk::{Cell, WALK, assert_none};

#[test]
fn the_table_has_one_row_for_each_listed_action() {
    let mut listed = Vec::new();
    for (name, tool) in TOOLS.iter() {
        match selector(tool) {
            None => listed.push(name.clone()),
            Some((_, actions)) => listed.extend(actions.iter().map(|it| format!("{name}.{it}"))),
        }
    }
    let mut written = Vec::from_iter(rows().into_iter().map(|row| row.call));
    listed.sort();
    written.sort();
    assert_eq!(written, listed);
}

#[test]
fn each_role_gets_the_tables_verdict_in_each_phase() {
    let by_role = WALK.iter().filter(|cell| Caller::ROLES.contains(&cell.caller));
    assert_eq!(by_role.clone().count(), rows().len() * 3 * 6);
    assert_none(by_role, misjudged);
}

#[test]
fn a_player_with_two_characters_acts_only_as_the_one_that_the_envelope_names() {
    let named = WALK.iter().filter(|cell| !Caller::ROLES.contains(&cell.caller));
    let refused = named.clone().filter(|cell| !cell.is_allowed());
    assert_eq!(BTreeSet::from_iter(refused.clone().map(|cell| cell.row.tool())).len(), 12);
    assert_none(named, misjudged);
    assert_none(refused, |cell| {
        (!cell.reply.text.contains("`acting_character_id`")).then_some("refused for another reason")
    });
}

fn misjudged(cell: &Cell) -> Option<&'static str> {
    match (cell.is_allowed(), cell.reply.is_ok()) {
        (true, false) => Some("refused"),
        (false, true) => Some("let through"),
        (true, true) => {
            let waits = cell.answer()["status"] == "pending_ruling";
            (waits != (cell.row.call == "combat_common_action.improvise")).then_some("not settled")
        }
        (false, false) if cell.has_changed => Some("refused after a change"),
        (false, false) => (!has_its_reason(cell)).then_some("refused for another reason"),
    }
}

/// Where both the phase and the caller are wrong, either may be named.
fn has_its_reason(Cell { row, phase, caller, reply, .. }: &Cell) -> bool {
    let is_closed = row.may(phase) == May::Nobody;
    let may_at_times = row.by_phase.iter().any(|may| may.admits(*caller));
    match reply.tool_error() {
        ("authorization_denied", false) => !(is_closed && may_at_times),
        _ if *caller == Caller::Stranger => false,
        // Another's roll is answered as one that does not exist.
        _ if row.call == "resolution_presentation" => reply.message().contains("that you may see"),
        ("invalid_request", false) => {
            (is_closed || may_at_times) && reply.message().contains("phase")
        }
        _ => false,
    }
}
