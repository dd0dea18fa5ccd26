//! Damage and healing that a DM deals in a fight.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use strum::VariantNames;
use uuid::Uuid;

use crate::{
    gate::builtin::{Context, Hints, Tool},
    json::{Int, List},
    refusal::Refusal,
    services::dnd::{
        Dnd,
        arguments::{Aim, GUARDED},
        commit::Answer,
        rules::{
            attack::Payload as Harm,
            check::Edge,
            expression::{Expression, Formula},
            game::Game,
            harm::{Damage, DamagePart, Healing, Manner},
            impact::{Impact, Save},
            parts::{Prose, are_distinct},
            powers::Dc,
            remarks::Remarks,
            stop::{Played, require},
            words::{Ability, DamageType},
        },
        shapes::{Facade, actions, needed, only},
        table::Table,
        tale::{Tale, Told},
        tools::declaration::Targets,
    },
};

/// Damages, heals or stabilizes a combatant at any time, with no action spent. `save_damage` rolls
/// dice once, and a saving throw for each target. For a DM.
#[derive(Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct CombatHpChange {
    /// The campaign.
    campaign_id: Uuid,
    /// Whose hit points.
    target_id: Uuid,
    /// What happens to them.
    action: Action,
    /// What that action needs.
    payload: Payload,
}

actions!(Action: Damage Heal Stabilize SaveDamage);

#[derive(Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
struct Payload {
    /// For `damage`.
    parts: Option<List<DamagePart, 20>>,
    /// For `damage`: it counts as two failed death saves.
    critical: Option<bool>,
    /// For `damage`, with `melee`: leave the target unconscious, where it would fall.
    knock_out: Option<bool>,
    /// For `damage`: whether it was dealt in melee.
    melee: Option<bool>,
    /// For `heal`.
    amount: Option<Int<1, 1_000_000_000>>,
    /// For `heal`: give temporary hit points.
    temporary: Option<bool>,
    /// For `save_damage`: more targets beside `target_id`.
    target_ids: Option<Targets>,
    /// For `save_damage`.
    save_ability: Option<Ability>,
    /// For `save_damage`.
    save_dc: Option<Dc>,
    /// For `save_damage`.
    save_advantage: Option<bool>,
    /// For `save_damage`.
    save_disadvantage: Option<bool>,
    /// For `save_damage`: dice such as `4d6`.
    damage_expression: Option<Formula>,
    /// For `save_damage`.
    damage_type: Option<DamageType>,
    /// For `save_damage`: whether a success still takes half.
    half_on_success: Option<bool>,
    /// Why. It goes in the fight's log.
    #[serde(alias = "source_excerpt")]
    reason: Option<Prose>,
    #[serde(flatten, skip_serializing)]
    #[schemars(skip)]
    _remarks: Remarks,
}

#[derive(Serialize, JsonSchema)]
#[serde(untagged)]
pub enum Change {
    Damage(Box<Damage>),
    Healing(Healing),
    Saves { targets: Vec<Impact> },
    Stabilized { stable: bool },
}

impl Tale for Change {}

impl Tool for CombatHpChange {
    type Domain = Dnd;
    type Output = Facade<Answer<Told<Change>>>;

    const NAME: &str = "combat_hp_change";
    const HINTS: Hints = Hints::OVERWRITES;
    const COMMON: &[&str] = GUARDED;
    const ACTIONS: &[&str] = Action::VARIANTS;

    fn normalise(&mut self) -> Result<(), Refusal> {
        let takes = match self.action {
            Action::Damage => "parts, critical, knock_out, melee, reason",
            Action::Heal => "amount, temporary, reason",
            Action::Stabilize => "reason",
            Action::SaveDamage => {
                "target_ids, save_ability, save_dc, save_advantage, save_disadvantage, \
                 damage_expression, damage_type, half_on_success, reason"
            }
        };
        only(&self.payload, self.action, takes)
    }

    fn action(&self) -> Option<&'static str> {
        Some(self.action.into())
    }

    fn aim(&self) -> Aim {
        self.campaign_id.into()
    }

    fn run(&self, context: &mut Context<Dnd>) -> Result<Self::Output, Refusal> {
        let answer =
            Table::set(context, &[])?.play(context, |game| Ok(Told { result: self.apply(game)? }));
        Ok(answer?.facade(self.action))
    }
}

impl CombatHpChange {
    fn apply(&self, game: &mut Game) -> Played<Change> {
        let (target, given, action) = (self.target_id, &self.payload, self.action);
        game.encounter.get(target)?;
        let reason = given.reason.as_deref().unwrap_or_default();
        game.encounter.record(target, <&str>::from(action), reason);
        Ok(match action {
            Action::Damage => {
                let parts = needed(given.parts.as_ref(), action, "payload.parts")?;
                let manner = Manner::stated(given.critical, given.knock_out, given.melee)?;
                Change::Damage(game.damage(target, parts, manner)?.into())
            }
            Action::Heal => {
                let amount = needed(given.amount, action, "payload.amount")?.get();
                Change::Healing(game.heal(target, amount, given.temporary == Some(true))?)
            }
            Action::Stabilize => {
                game.stabilize(target).map(|()| Change::Stabilized { stable: true })?
            }
            Action::SaveDamage => Change::Saves { targets: self.save_damage(game)? },
        })
    }

    fn save_damage(&self, game: &mut Game) -> Played<Vec<Impact>> {
        let (given, action) = (&self.payload, self.action);
        let mut targets = given.target_ids.as_deref().unwrap_or_default().to_vec();
        if !targets.contains(&self.target_id) {
            targets.insert(0, self.target_id);
        }
        require!(are_distinct(&targets), "Name each of `target_ids` once.");
        for &target in &targets {
            game.encounter.get(target)?;
            game.living(target)?;
        }
        let [advantage, disadvantage] =
            [given.save_advantage, given.save_disadvantage].map(|it| it == Some(true));
        let save = Save {
            ability: needed(given.save_ability, action, "payload.save_ability")?,
            dc: needed(given.save_dc, action, "payload.save_dc")?.get(),
            halves: given.half_on_success == Some(true),
            edge: Edge { advantage, disadvantage, ..Edge::default() },
        };
        let dice = needed(given.damage_expression.as_deref(), action, "payload.damage_expression")?;
        let harm =
            Harm { damage: vec![(Expression::clone(dice), given.damage_type)], ..Harm::default() };
        let rolled = game.roll_damage(None, &harm);
        targets.into_iter().map(|it| game.expose(it, Some(&save), &rolled, &harm)).collect()
    }
}
