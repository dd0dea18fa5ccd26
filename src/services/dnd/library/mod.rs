//! Modules and rulebooks that a DM imported.

use super::Dnd;
use crate::gate::builtin::Spec;

pub fn tools() -> Vec<Spec<Dnd>> {
    vec![]
}
