//! Weapon attacks: trying one out, making it, and making it as a reaction.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use uuid::Uuid;

use crate::{
    gate::builtin::{Access, Context, Hints, Tool},
    json::Text,
    refusal::Refusal,
    services::dnd::{
        Dnd,
        arguments::{Aim, GUARDED, IDENTITY},
        commit::Answer,
        rules::{
            attack::Attack,
            odds::{Circumstances, Odds},
            parts::Id,
            weapon::Wielding,
        },
        table::Table,
        tale::Told,
    },
};

/// What a player says of the circumstances is discarded.
fn circumstances(context: &Context<Dnd>, action: &Wielding) -> Result<Circumstances, Refusal> {
    let is_a_dm = context.scope.seat()?.sees_all;
    Ok(action.context.filter(|_| is_a_dm).unwrap_or_default())
}

fn attack(
    context: &mut Context<Dnd>,
    pair: (Uuid, Uuid),
    action: &Wielding,
    choice: Option<&str>,
) -> Result<Answer<Told<Attack>>, Refusal> {
    let said = circumstances(context, action)?;
    Table::for_actor(context, pair.0, &[pair.1])?
        .play(context, |game| Ok(Told { result: game.attack(pair, action, &said, choice)? }))
}

/// Says whether an attack could be made now, without rolling or spending anything.
#[derive(Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct CombatPreflightAttack {
    /// The campaign.
    campaign_id: Uuid,
    /// Who would attack. You must control them.
    actor_id: Uuid,
    /// Whom.
    target_id: Uuid,
    /// With what, and how.
    #[serde(default)]
    action: Wielding,
}

#[derive(Serialize, JsonSchema)]
pub struct Ready {
    status: &'static str,
    kind: &'static str,
    attacker_id: Uuid,
    target_id: Uuid,
    #[serde(flatten)]
    view: Readiness,
}

#[derive(Serialize, JsonSchema)]
#[serde(untagged)]
enum Readiness {
    ForAPlayer { weapon_id: Id, opaque: bool },
    ForADm(Odds),
}

impl Tool for CombatPreflightAttack {
    type Domain = Dnd;
    type Output = Ready;

    const NAME: &str = "combat_preflight_attack";
    const HINTS: Hints = Hints::READS;
    const COMMON: &[&str] = &[IDENTITY];

    fn access(&self) -> Access {
        Access::Scan
    }

    fn aim(&self) -> Aim {
        self.campaign_id.into()
    }

    fn run(&self, context: &mut Context<Dnd>) -> Result<Ready, Refusal> {
        let (pair, said) = ((self.actor_id, self.target_id), circumstances(context, &self.action)?);
        let mut game = Table::for_actor(context, pair.0, &[pair.1])?.game;
        let (_, odds) = game.prepare_attack(pair, &self.action, &said, None)?;
        let view = match context.scope.seat()?.sees_all {
            true => Readiness::ForADm(odds),
            false => Readiness::ForAPlayer { weapon_id: odds.weapon_id, opaque: true },
        };
        Ok(Ready { status: "ready", kind: "attack", attacker_id: pair.0, target_id: pair.1, view })
    }
}

/// Makes one weapon attack on the attacker's turn: it checks reach, rolls, and deals the damage.
/// If the target could still turn the hit aside, the damage waits for its pending choice.
#[derive(Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct CombatResolveAttack {
    /// The campaign.
    campaign_id: Uuid,
    /// Who attacks. You must control them.
    actor_id: Uuid,
    /// Whom.
    target_id: Uuid,
    /// With what, and how.
    #[serde(default)]
    action: Wielding,
}

impl Tool for CombatResolveAttack {
    type Domain = Dnd;
    type Output = Answer<Told<Attack>>;

    const NAME: &str = "combat_resolve_attack";
    const HINTS: Hints = Hints::OVERWRITES;
    const COMMON: &[&str] = GUARDED;

    fn aim(&self) -> Aim {
        self.campaign_id.into()
    }

    fn run(&self, context: &mut Context<Dnd>) -> Result<Self::Output, Refusal> {
        attack(context, (self.actor_id, self.target_id), &self.action, None)
    }
}

/// Spends a reaction on the attack that a pending choice offers: an opportunity attack, or a
/// readied one. `combat_query` `reactions` lists the choices.
#[derive(Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct CombatReactionAttack {
    /// The campaign.
    campaign_id: Uuid,
    /// Who attacks. You must control them.
    actor_id: Uuid,
    /// The pending choice.
    choice_id: Text<1, 256>,
    /// Whom.
    target_id: Uuid,
    /// With what, and how.
    #[serde(default)]
    action: Wielding,
}

impl Tool for CombatReactionAttack {
    type Domain = Dnd;
    type Output = Answer<Told<Attack>>;

    const NAME: &str = "combat_reaction_attack";
    const HINTS: Hints = Hints::OVERWRITES;
    const COMMON: &[&str] = GUARDED;

    fn aim(&self) -> Aim {
        self.campaign_id.into()
    }

    fn run(&self, context: &mut Context<Dnd>) -> Result<Self::Output, Refusal> {
        attack(context, (self.actor_id, self.target_id), &self.action, Some(&self.choice_id))
    }
}
