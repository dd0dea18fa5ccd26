//! The tools of the table itself.

mod access;
mod campaigns;
mod characters;
mod dice;
mod exposure;
mod phase;

use super::Dnd;
use crate::gate::builtin::Spec;

pub fn all() -> Vec<Spec<Dnd>> {
    vec![
        Spec::of::<campaigns::CampaignCreate>(),
        Spec::of::<campaigns::CampaignQuery>(),
        Spec::of::<access::AccessGrant>(),
        Spec::of::<access::AccessRevoke>(),
        Spec::of::<phase::GamePhase>(),
        Spec::of::<characters::CharacterCreateFrom>(),
        Spec::of::<characters::CharacterQuery>(),
        Spec::of::<dice::DiceRoll>(),
        Spec::of::<dice::DndCheck>(),
        Spec::of::<exposure::ExposureTool>(),
    ]
}
