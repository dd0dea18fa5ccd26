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
        arguments::{Aim, BRANCH, IDEMPOTENCY_KEY, IDENTITY, REVISION},
        campaign::Phase,
        shapes::{Facade, actions},
    },
};

/// Gets the campaign's phase or, for a DM, sets it. Characters are made in the lobby, and checks
/// are rolled in play.
#[derive(Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct GamePhase {
    campaign_id: Uuid,
    #[serde(default)]
    action: Action,
    /// For `set`: the phase to go to.
    tool_profile: Option<Phase>,
}

actions!(Action: Get Set);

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
    revisions: Vec<Revision>,
}

#[derive(Serialize, JsonSchema)]
struct Revision {
    campaign_id: Uuid,
    sequence: i64,
    branch_key: Uuid,
    operation: &'static str,
    entity_type: &'static str,
    entity_id: Uuid,
    applied: bool,
    reversible: bool,
}

impl Tool for GamePhase {
    type Domain = Dnd;
    type Output = Facade<Current>;

    const NAME: &str = "game_phase";
    const HINTS: Hints = Hints::ADDS_ONCE;
    const COMMON: &[&str] = &[IDENTITY, REVISION, BRANCH, IDEMPOTENCY_KEY];
    const ACTIONS: &[&str] = Action::VARIANTS;

    fn normalise(&mut self) -> Result<(), Refusal> {
        match (self.action, self.tool_profile) {
            (Action::Get, _) => self.tool_profile = None,
            (Action::Set, Some(_)) => {}
            (Action::Set, None) => {
                return Err(Refusal::invalid("tool_profile", "`set` needs `tool_profile`."));
            }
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
        let campaign = context.scope.campaign_to_change()?;
        let next = self.tool_profile.filter(|phase| *phase != campaign.phase);
        if let Some(phase) = next {
            campaign.phase = phase;
            campaign.commit(context.db)?;
        }
        let revisions = Vec::from_iter(next.map(|_| Revision {
            campaign_id: campaign.id,
            sequence: campaign.revision,
            branch_key: campaign.branch,
            operation: "game.phase.set",
            entity_type: "campaign",
            entity_id: campaign.id,
            applied: true,
            reversible: false,
        }));
        let current = Current {
            campaign_id: campaign.id,
            tool_profile: campaign.phase,
            combat_active: false,
            campaign_revision: campaign.revision,
            change: self.tool_profile.map(|_| Change { changed: next.is_some(), revisions }),
        };
        Ok(Facade::ok(self.action, current))
    }
}
