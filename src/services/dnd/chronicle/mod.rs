//! What happened at a table: events, NPC conversations and snapshots.

use super::Dnd;
use crate::gate::builtin::Spec;

pub fn tools() -> Vec<Spec<Dnd>> {
    vec![]
}
