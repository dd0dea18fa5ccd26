//! What a DM decides where the data is silent.

use indexmap::IndexSet;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use uuid::Uuid;

use super::{
    attack::Payload,
    check::Edge,
    effect::Effect,
    encounter::MOST_COMBATANTS,
    expression::{Expression, Formula},
    game::Game,
    impact::{Impact, Save, Used},
    parts::{Id, are_distinct},
    powers::Dc,
    stop::{Played, foul, require},
    words::{Ability, Condition, DamageType},
};
use crate::json::{List, Text};

/// A DM's word on what happens. With a summary alone, only the cost is paid.
#[derive(Clone, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Ruling {
    /// What happens, in a sentence or two.
    pub summary: Text<1, 2000>,
    /// Whom the rest applies to. Otherwise the call's targets, or else its actor.
    pub target_ids: Option<List<Uuid, MOST_COMBATANTS>>,
    /// A target that makes this save takes no harm, or half the damage.
    save: Option<RuledSave>,
    /// Dice such as `2d6`, or a number. Rolled once for all.
    damage: Option<Formula>,
    /// Of that damage.
    damage_type: Option<DamageType>,
    /// Dice or a number.
    healing: Option<Formula>,
    /// Whether the healing gives temporary hit points.
    temporary: Option<bool>,
    /// They hold until they are removed.
    add_conditions: Option<List<Condition, 16>>,
    /// The effects that cause them end too. Removing `dead` revives.
    remove_conditions: Option<List<Condition, 16>>,
    /// For what lasts a time, or changes numbers.
    pub effect: Option<Effect>,
    /// Effects to end.
    remove_effect_ids: Option<List<Id, 100>>,
}

#[derive(Clone, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
struct RuledSave {
    /// What the targets save with.
    ability: Ability,
    /// What they must reach.
    dc: Dc,
    /// Whether a success still takes half the damage.
    half_on_success: Option<bool>,
}

impl Game {
    /// Applies it to its own targets, or else to those of `used`, or else to the actor.
    pub fn rule(&mut self, mut used: Used, ruling: &Ruling) -> Played<Used> {
        let (by, aimed_at) = (used.actor_id, std::mem::take(&mut used.targets));
        let targets = match (&ruling.target_ids, aimed_at.is_empty()) {
            (Some(named), _) => named.to_vec(),
            (None, false) => IndexSet::<_>::from_iter(aimed_at.iter().map(|it| it.target_id))
                .into_iter()
                .collect(),
            (None, true) => vec![by],
        };
        // Before any die is drawn, since a refusal that hung on one would foretell it.
        require!(are_distinct(&targets), "A ruling names each of its targets once.");
        for &target in &targets {
            self.lift(target, ruling)?;
            if ruling.damage.is_some() || ruling.healing.is_some() {
                self.living(target)?;
            }
        }
        let mut effect = ruling.effect.clone();
        if let Some(effect) = &mut effect {
            effect.name_after(&used.id, &used.id);
            effect.source_actor_id.get_or_insert(by);
            let hook = effect.source_effect_id.take();
            effect.source_effect_id = hook.or_else(|| used.concentration_effect_id.clone());
        }
        let dice = ruling.damage.iter().map(|dice| (Expression::clone(dice), ruling.damage_type));
        let payload = Payload { damage: dice.collect(), effect, ..Payload::default() };
        let rolled = self.roll_damage(Some(by), &payload);
        let save = ruling.save.as_ref().map(|save| Save {
            ability: save.ability,
            dc: save.dc.get(),
            halves: save.half_on_success == Some(true),
            edge: Edge::default(),
        });
        for target in targets {
            let mut impact = self.expose(target, save.as_ref(), &rolled, &payload)?;
            self.bestow(&mut impact, by, ruling)?;
            used.targets.push(impact);
        }
        self.encounter.record(by, "ruling", &ruling.summary);
        Ok(Used { ruling: Some(ruling.summary.to_string()), ..used })
    }

    fn lift(&mut self, target: Uuid, ruling: &Ruling) -> Played<()> {
        for id in ruling.remove_effect_ids.as_deref().unwrap_or_default() {
            self.remove_effect(target, id)?;
        }
        for &condition in ruling.remove_conditions.as_deref().unwrap_or_default() {
            if condition == Condition::Dead {
                self.revive(target)?;
            }
            self.end_effects(target, |effect| effect.causes(condition))?;
            self.sheet_mut(target)?.remove_condition(condition);
        }
        Ok(())
    }

    fn bestow(&mut self, impact: &mut Impact, by: Uuid, ruling: &Ruling) -> Played<()> {
        let target = impact.target_id;
        if let Some(dice) = ruling.healing.as_ref().filter(|_| self.living(target).is_ok()) {
            let amount = self.dice.roll(Some(by), dice).total;
            impact.healing = Some(self.heal(target, amount, ruling.temporary == Some(true))?);
        }
        let conditions = ruling.add_conditions.iter().filter(|_| impact.saved != Some(true));
        for &condition in conditions.flat_map(|all| all.iter()) {
            self.sheet_mut(target)?.add_condition(condition);
        }
        self.settle(target)
    }

    pub fn remove_effect(&mut self, bearer: Uuid, id: &Id) -> Played<()> {
        let was_there = self.end_effects(bearer, |effect| effect.id == *id)?;
        was_there.ok_or_else(|| foul(format!("That character has no effect `{id}`.")))
    }
}
