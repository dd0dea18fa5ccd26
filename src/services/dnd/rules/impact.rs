//! What a spell, an activity or an item does, once it is paid for.

use std::collections::BTreeMap;

use schemars::JsonSchema;
use serde::Serialize;
use uuid::Uuid;

use super::{
    attack::{Attack, Payload, Rolled, Strike},
    casting::Using,
    check::{Check, Edge, Trial},
    effect::{Effect, Period},
    game::Game,
    grid::CELL_FT,
    harm::{Damage, Healing},
    odds::{Circumstances, Cover},
    parts::{Elsewhere, Id, Label, Prose},
    powers::{Lasting, Range, RangeKind},
    resolution::{AttackPart, Levels, OnSuccess, Resolution, SavePart, Scaled},
    stop::Played,
    words::{Ability, AttackMode, Condition},
};
use crate::json::Int;

/// A spell, an activity or an item, as far as its effect goes.
pub struct Power {
    pub name: Label,
    pub levels: Levels,
    pub range: Range,
    pub lasting: Lasting,
    pub resolution: Option<Resolution>,
}

#[derive(Default, Serialize, JsonSchema)]
pub struct Used {
    pub kind: &'static str,
    pub actor_id: Uuid,
    pub id: Id,
    /// The id again, as `spell_id`, `activity_id` or `choice_id`.
    #[serde(flatten)]
    #[schemars(skip)]
    pub by_kind: BTreeMap<String, Id>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub cast_level: Option<i64>,
    /// The effect on the user that stands for its concentration.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub concentration_effect_id: Option<Id>,
    #[serde(skip_serializing_if = "Option::is_none")]
    #[schemars(with = "Option<Elsewhere>")]
    pub check: Option<Trial>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub ruling: Option<String>,
    pub targets: Vec<Impact>,
}

/// What happened to one target.
#[derive(Default, Serialize, JsonSchema)]
pub struct Impact {
    pub target_id: Uuid,
    #[serde(skip_serializing_if = "Option::is_none")]
    #[schemars(with = "Option<Elsewhere>")]
    pub attack: Option<Attack>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub hit: Option<bool>,
    #[serde(skip_serializing_if = "Option::is_none")]
    #[schemars(with = "Option<Elsewhere>")]
    pub save: Option<Check>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub saved: Option<bool>,
    #[serde(skip_serializing_if = "Option::is_none")]
    #[schemars(with = "Option<Elsewhere>")]
    pub damage: Option<Damage>,
    #[serde(skip_serializing_if = "Option::is_none")]
    #[schemars(with = "Option<Elsewhere>")]
    pub healing: Option<Healing>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub effect_id: Option<Id>,
    /// What the data leaves to a DM. In a fight it waits as a pending choice.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub needs_ruling: Option<String>,
}

pub struct Save {
    pub ability: Ability,
    pub dc: i64,
    pub halves: bool,
    pub edge: Edge,
}

impl Used {
    pub fn new(kind: &'static str, actor_id: Uuid, id: &Id) -> Self {
        let by_kind = [(format!("{kind}_id"), id.clone())].into();
        Self { kind, actor_id, id: id.clone(), by_kind, ..Self::default() }
    }
}

impl Impact {
    pub fn on(target_id: Uuid) -> Self {
        Self { target_id, ..Self::default() }
    }

    fn suffering(self, payload: &Payload) -> Self {
        let effect_id = payload.effect.as_ref().map(|effect| effect.id.clone());
        Self { effect_id, needs_ruling: payload.unruled.clone(), ..self }
    }
}

impl Power {
    /// 0 is no limit.
    pub fn reach(&self) -> i64 {
        if self.range.kind == RangeKind::Touch { CELL_FT } else { self.range.normal_ft.get() }
    }

    /// One in melee that states no range reaches as far as a hand.
    fn reach_of(&self, attack: &AttackPart) -> i64 {
        let stated = attack.range_ft_override.map_or(self.reach(), Int::get);
        if stated == 0 && attack.mode == AttackMode::Melee { CELL_FT } else { stated }
    }

    /// An effect that states no duration lasts as long as this does.
    fn time(&self, effect: &mut Effect) {
        if effect.duration.period == Period::Manual {
            effect.duration = self.lasting.counted();
        }
    }
}

impl Game {
    /// A DM's ruling takes the place of the data.
    pub fn take_effect(&mut self, using: &Using, mut used: Used, power: &Power) -> Played<Used> {
        let resolution = power.resolution.as_ref().filter(|_| using.ruling.is_none());
        let targets = match resolution {
            Some(resolution) => self.find_targets(using, power, resolution)?,
            None => using.targets.clone(),
        };
        if power.lasting.concentration {
            used.concentration_effect_id = Some(self.concentrate(using.by, &used.id, power)?);
        }
        match (resolution, using.ruling) {
            (Some(resolution), _) => {
                used.targets = self.resolve(using, &used, power, resolution, targets)?
            }
            (None, ruling) => {
                used.targets = targets.into_iter().map(Impact::on).collect();
                if let Some(mut ruling) = ruling.cloned() {
                    ruling.effect.iter_mut().for_each(|effect| power.time(effect));
                    used = self.rule(used, &ruling)?;
                }
            }
        }
        if used.kind == "spell" || resolution.is_some_and(Resolution::is_hostile) {
            self.encounter.reveal(using.by);
        }
        Ok(used)
    }

    fn concentrate(&mut self, by: Uuid, on: &Id, power: &Power) -> Played<Id> {
        let (id, name) = (Id::cut(&format!("concentration:{on}")), power.name.clone());
        let (duration, concentration) = (power.lasting.counted(), Some(true));
        let effect = Effect { id: id.clone(), name, duration, concentration, ..Effect::default() };
        self.add_effect(by, effect).map(|()| id)
    }

    fn resolve(
        &mut self,
        using: &Using,
        used: &Used,
        power: &Power,
        resolution: &Resolution,
        targets: Vec<Uuid>,
    ) -> Played<Vec<Impact>> {
        let (by, user) = (using.by, self.sheet(using.by)?);
        let payload = self.payload(used, power, resolution)?;
        let healing =
            resolution.healing.as_ref().and_then(|it| Some((it.at(power.levels, user)?, it)));
        let strike = resolution.attack.as_ref().map(|attack| Strike {
            source_id: used.id.clone(),
            mode: attack.mode,
            bonus: attack.attack_bonus_override.map_or(user.spell_attack_bonus(), Int::get),
            range: (power.reach_of(attack), 0),
            payload: payload.clone(),
        });
        let usual_cover = using.circumstances.map(|it| it.cover(self)).transpose()?;
        if let (Some(more), Ok(user)) = (resolution.extra_actions, self.encounter.get_mut(by)) {
            user.turn_budget.main_action += more.get();
        }
        let is_rolled_once = strike.is_none() && resolution.count.is_none();
        let shared = is_rolled_once.then(|| self.roll_damage(Some(by), &payload));
        let mut impacts = Vec::new();
        for target in targets {
            let own_cover = using.covers.iter().find(|(id, _)| *id == target).map(|(_, it)| *it);
            let cover = own_cover.or(usual_cover).unwrap_or_default();
            if self.is(target, Condition::Dead) || cover == Cover::Total {
                continue;
            }
            let save =
                resolution.save.as_ref().map(|it| self.save_against(by, it, cover)).transpose()?;
            let mut impact = match (&strike, shared.clone()) {
                (Some(strike), _) => self.strike_with_power(using, target, strike)?,
                (None, shared) => {
                    let rolled = shared.unwrap_or_else(|| self.roll_damage(Some(by), &payload));
                    self.expose(target, save.as_ref(), &rolled, &payload)?
                }
            };
            if let Some((dice, Scaled { temporary, .. })) = &healing {
                let amount = self.dice.roll(Some(by), dice).total;
                impact.healing = Some(self.heal(target, amount, *temporary == Some(true))?);
            }
            impacts.push(impact);
        }
        Ok(impacts)
    }

    fn save_against(&self, by: Uuid, save: &SavePart, cover: Cover) -> Played<Save> {
        let cover_helps = save.ability == Ability::Dexterity && save.ignores_cover != Some(true);
        Ok(Save {
            ability: save.ability,
            dc: save.save_dc_override.map_or(self.sheet(by)?.spell_save_dc(), Int::get),
            halves: save.success == OnSuccess::Half,
            edge: Edge { bonus: if cover_helps { cover.bonus() } else { 0 }, ..Edge::default() },
        })
    }

    fn payload(&self, used: &Used, power: &Power, resolution: &Resolution) -> Played<Payload> {
        let Resolution { attack, save, damage, .. } = resolution;
        let user = self.sheet(used.actor_id)?;
        let (dice, unruled): (_, Option<&Prose>) = match (attack, save) {
            (Some(attack), _) => (Some(&attack.damage), attack.on_hit_ruling.as_ref()),
            (_, Some(save)) => (Some(&save.damage), save.on_failed_save_ruling.as_ref()),
            _ => (damage.as_ref(), None),
        };
        let dice = dice.and_then(|dice| Some((dice.at(power.levels, user)?, dice.damage_type)));
        let mut effect = resolution.effect.clone();
        if let Some(effect) = &mut effect {
            effect.name_after(&used.id, &power.name);
            effect.source_actor_id = Some(used.actor_id);
            effect.source_effect_id.clone_from(&used.concentration_effect_id);
            effect.concentration = None;
            power.time(effect);
            let dc = save.as_ref().and_then(|it| it.save_dc_override);
            if let Some(again) = &mut effect.save_ends {
                again.dc = again.dc.or(dc).or(Some(Int::clamped(user.spell_save_dc())));
            }
        }
        let unruled = unruled.filter(|text| !text.trim().is_empty()).map(|text| text.to_string());
        Ok(Payload { damage: Vec::from_iter(dice), effect, unruled, ..Payload::default() })
    }

    fn strike_with_power(
        &mut self,
        using: &Using,
        target: Uuid,
        strike: &Strike,
    ) -> Played<Impact> {
        let (pair, usual) = ((using.by, target), Circumstances::default());
        let feet = self.encounter.feet_between(using.by, target);
        let odds = self.weigh(pair, strike, using.circumstances.unwrap_or(&usual), feet)?;
        let attack = self.strike(pair, strike.payload.clone(), odds)?;
        let impact = Impact { hit: Some(attack.hit), ..Impact::on(target) };
        let impact = if attack.hit { impact.suffering(&strike.payload) } else { impact };
        Ok(Impact { attack: Some(attack), ..impact })
    }

    /// Deals what was rolled, or what a save leaves of it.
    pub fn expose(
        &mut self,
        target: Uuid,
        save: Option<&Save>,
        rolled: &Rolled,
        payload: &Payload,
    ) -> Played<Impact> {
        let check = save.map(|it| self.save(target, it.ability, it.dc, it.edge)).transpose()?;
        let saved = check.as_ref().map(|check| check.success);
        let impact = Impact { save: check, saved, ..Impact::on(target) };
        Ok(match save.filter(|_| saved == Some(true)) {
            None => Impact {
                damage: self.deliver(target, rolled, payload.clone())?,
                ..impact.suffering(payload)
            },
            Some(Save { halves: false, .. }) => impact,
            Some(_) => Impact {
                damage: self.deliver(target, &rolled.halved(), Payload::default())?,
                ..impact
            },
        })
    }
}
