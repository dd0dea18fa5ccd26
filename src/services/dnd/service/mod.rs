//! What the service says about itself, and its skills. None of it is about a campaign.

use super::Dnd;
use crate::gate::builtin::Spec;

pub fn tools() -> Vec<Spec<Dnd>> {
    vec![]
}
