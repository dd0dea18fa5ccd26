//! The tools of the table itself.

mod access;
mod campaign_change;
mod campaigns;
mod character_action;
mod character_change;
mod characters;
mod checks;
mod combat;
mod declaration;
mod dice;
mod exposure;
mod phase;

pub use access::AccessList;

use super::Dnd;
use crate::gate::builtin::Spec;

pub fn all() -> Vec<Spec<Dnd>> {
    let outside_a_fight = [
        Spec::of::<campaigns::CampaignCreate>(),
        Spec::of::<campaigns::CampaignQuery>(),
        Spec::of::<campaign_change::CampaignChange>(),
        Spec::of::<access::AccessGrant>(),
        Spec::of::<access::AccessRevoke>(),
        Spec::of::<phase::GamePhase>(),
        Spec::of::<characters::CharacterCreateFrom>(),
        Spec::of::<characters::CharacterQuery>(),
        Spec::of::<character_change::CharacterSheetReplace>(),
        Spec::of::<character_change::CharacterStateChange>(),
        Spec::of::<character_action::CharacterAction>(),
        Spec::of::<checks::CharacterCheck>(),
        Spec::of::<dice::DiceRoll>(),
        Spec::of::<dice::DndCheck>(),
        Spec::of::<dice::AbilityRoll>(),
        Spec::of::<dice::ResolutionPresentation>(),
        Spec::of::<exposure::ExposureTool>(),
    ];
    outside_a_fight.into_iter().chain(combat::tools()).collect()
}
