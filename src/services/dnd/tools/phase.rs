//! The phase of a campaign.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use strum::VariantNames;
use uuid::Uuid;

use crate::{
    gate::builtin::{Access, Context, Hints, Tool},
    refusal::Refusal,
    services::dnd::{
        Dnd,
        arguments::{Aim, GUARDED},
        campaign::Phase,
        character::Notes,
        chronicle::check_nobody_is_talking,
        commit::{self, Revision},
        shapes::{Facade, actions, needed},
    },
};

/// Gets the campaign's phase or, for a DM, sets it. Characters are made in the lobby, and checks
/// are rolled in play. `combat_start` and `combat_end` lead into combat and out of it.
#[derive(Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct GamePhase {
    /// The campaign.
    campaign_id: Uuid,
    /// What to do.
    #[serde(default)]
    action: Action,
    /// For `set`: the phase to go to.
    tool_profile: Option<Settable>,
}

actions!(Action: Get Set);
actions!(Settable: Lobby Play);

#[derive(Serialize, JsonSchema)]
pub struct Current {
    campaign_id: Uuid,
    tool_profile: Phase,
    combat_active: bool,
    campaign_revision: i64,
    #[serde(flatten)]
    change: Option<Change>,
}

#[derive(Serialize, JsonSchema)]
struct Change {
    /// False if the campaign was in that phase already.
    changed: bool,
    #[schemars(with = "Vec<Notes>")]
    revisions: Vec<Revision>,
}

impl Tool for GamePhase {
    type Domain = Dnd;
    type Output = Facade<Current>;

    const NAME: &str = "game_phase";
    const HINTS: Hints = Hints::ADDS_ONCE;
    const COMMON: &[&str] = GUARDED;
    const ACTIONS: &[&str] = Action::VARIANTS;

    fn normalise(&mut self) -> Result<(), Refusal> {
        match (self.action, self.tool_profile) {
            (Action::Get, _) => self.tool_profile = None,
            (Action::Set, wanted) => _ = needed(wanted, self.action, "tool_profile")?,
        }
        Ok(())
    }

    fn action(&self) -> Option<&'static str> {
        Some(self.action.into())
    }

    fn access(&self) -> Access {
        if self.action == Action::Set { Access::Write } else { Access::Read }
    }

    fn aim(&self) -> Aim {
        self.campaign_id.into()
    }

    fn run(&self, context: &mut Context<Dnd>) -> Result<Self::Output, Refusal> {
        let now = context.scope.seat()?.campaign.phase;
        let wanted = self.tool_profile.map(|wanted| match wanted {
            Settable::Lobby => Phase::Lobby,
            Settable::Play => Phase::Play,
        });
        let next = wanted.filter(|wanted| *wanted != now);
        let mut revisions = Vec::new();
        if let Some(phase) = next {
            check_nobody_is_talking(context)?;
            context.scope.campaign_to_change()?.phase = phase;
            revisions = commit::revise(context, &[])?;
        }
        let campaign = &context.scope.seat()?.campaign;
        let current = Current {
            campaign_id: campaign.id,
            tool_profile: campaign.phase,
            combat_active: campaign.phase == Phase::Combat,
            campaign_revision: campaign.revision,
            change: self.tool_profile.map(|_| Change { changed: next.is_some(), revisions }),
        };
        Ok(Facade::ok(self.action, current))
    }
}
