//! Moving on the field, and changing it.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use strum::VariantNames;
use uuid::Uuid;

use super::turns::Turned;
use crate::{
    gate::builtin::{Context, Hints, Tool},
    json::List,
    refusal::Refusal,
    services::dnd::{
        Dnd,
        arguments::{Aim, GUARDED},
        commit::Answer,
        control::check_dm,
        rules::{
            game::Game,
            movement::{Move, Moved},
            patch::Patch,
            stop::{Played, require},
        },
        shapes::{Facade, actions},
        table::Table,
        tale::Tale,
    },
};

/// Moves a combatant that you control, on its turn, or stands it up for half its speed. Leaving an
/// enemy's reach opens an opportunity attack, and the turn waits until that is settled.
#[derive(Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct CombatMovement {
    /// The campaign.
    campaign_id: Uuid,
    /// Who moves.
    actor_id: Uuid,
    /// What they do.
    action: Action,
    /// For `move`: where to.
    #[serde(default)]
    payload: Move,
}

actions!(Action: Move Stand);

impl Tale for Moved {}

impl Tool for CombatMovement {
    type Domain = Dnd;
    type Output = Facade<Answer<Moved>>;

    const NAME: &str = "combat_movement";
    const HINTS: Hints = Hints::OVERWRITES;
    const COMMON: &[&str] = GUARDED;
    const ACTIONS: &[&str] = Action::VARIANTS;

    fn action(&self) -> Option<&'static str> {
        Some(self.action.into())
    }

    fn aim(&self) -> Aim {
        self.campaign_id.into()
    }

    fn run(&self, context: &mut Context<Dnd>) -> Result<Self::Output, Refusal> {
        let order = &self.payload;
        let is_imposed = order.movement_mode.is_some_and(|mode| mode.is_imposed());
        check_dm(context, is_imposed, "that `movement_mode`")?;
        check_dm(context, order.spatial_facts.is_some(), "`spatial_facts`")?;
        let table = Table::for_actor(context, self.actor_id, &[])?;
        Ok(table.play(context, |game| self.apply(game))?.facade(self.action))
    }
}

impl CombatMovement {
    fn apply(&self, game: &mut Game) -> Played<Moved> {
        require!(
            self.payload.spatial_facts.is_none() || game.encounter.battle_map.is_none(),
            "On a grid the map gives the facts. Leave out `spatial_facts`."
        );
        match self.action {
            Action::Move => game.travel(self.actor_id, &self.payload),
            Action::Stand => game.stand(self.actor_id),
        }
    }
}

/// Changes the field of the fight: its terrain, who is hidden, who has left, and distances where
/// there is no grid. For a DM.
#[derive(Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct CombatMapPatch {
    /// The campaign.
    campaign_id: Uuid,
    /// They apply in order, all or none.
    patches: List<Patch, 100>,
}

impl Tool for CombatMapPatch {
    type Domain = Dnd;
    type Output = Answer<Turned>;

    const NAME: &str = "combat_map_patch";
    const HINTS: Hints = Hints::OVERWRITES;
    const COMMON: &[&str] = GUARDED;

    fn aim(&self) -> Aim {
        self.campaign_id.into()
    }

    fn run(&self, context: &mut Context<Dnd>) -> Result<Self::Output, Refusal> {
        Table::set(context, &[])?.play(context, |game| {
            let saves = game.patch(&self.patches)?;
            Ok(Turned::new(game, saves))
        })
    }
}
