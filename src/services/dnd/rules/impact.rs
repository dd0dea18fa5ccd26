//! What a spell, an activity or an item does, once it is paid for.

use schemars::JsonSchema;
use serde::Serialize;
use uuid::Uuid;

use super::{
    attack::{Attack, Circumstances, Payload, Rolled, Strike, check_range},
    casting::Using,
    check::{Check, Edge, are_distinct},
    effect::{Effect, Period},
    game::{Game, Played, Stop, foul, require},
    grid::CELL_FT,
    harm::{Damage, Healing},
    parts::{Elsewhere, Id, Label, Prose},
    powers::{Area, Lasting, Levels, OnSuccess, Range, RangeKind, Resolution, Scaled},
    words::{Ability, Condition},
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

#[derive(Serialize, JsonSchema)]
pub struct Used {
    pub kind: &'static str,
    pub actor_id: Uuid,
    pub id: Id,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub cast_level: Option<i64>,
    /// The effect on the user that stands for its concentration.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub concentration_effect_id: Option<Id>,
    #[serde(skip_serializing_if = "Option::is_none")]
    #[schemars(with = "Option<Elsewhere>")]
    pub check: Option<Check>,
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
        let (cast_level, concentration_effect_id, check, ruling, targets) = <_>::default();
        Self {
            kind,
            actor_id,
            id: id.clone(),
            cast_level,
            concentration_effect_id,
            check,
            ruling,
            targets,
        }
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
    fn reach(&self) -> i64 {
        if self.range.kind == RangeKind::Touch { CELL_FT } else { self.range.normal_ft.get() }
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
                used = ruling.into_iter().try_fold(used, |used, ruling| self.rule(used, ruling))?;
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

    fn find_targets(
        &self,
        using: &Using,
        power: &Power,
        resolution: &Resolution,
    ) -> Played<Vec<Uuid>> {
        let targets = match &resolution.targeting.area {
            Some(area) if self.encounter.battle_map.is_some() => {
                return self.find_in_area(using, power, area);
            }
            _ if using.targets.is_empty() && !resolution.is_hostile() => vec![using.by],
            _ => using.targets.clone(),
        };
        require!(!targets.is_empty(), "Name a target in `declaration.target_id` or `target_ids`.");
        let count = resolution.attack.as_ref().map(|it| &it.count).or(resolution.count.as_ref());
        let targets = match (count.map(|count| count.at(power.levels)), &targets[..]) {
            (Some(count), &[only]) => vec![only; count],
            (Some(count), _) if count == targets.len() => targets,
            (Some(count), _) => {
                return Err(foul(format!("Name one target, or one for each of {count}.")));
            }
            (None, _) => {
                let most = resolution.targeting.max_targets.get();
                let fits = resolution.targeting.area.is_some() || targets.len() as i64 <= most;
                require!(fits && are_distinct(&targets), "Name at most {most} targets, each once.");
                targets
            }
        };
        targets
            .iter()
            .try_for_each(|target| self.check_target(using, power, resolution, *target))?;
        Ok(targets)
    }

    fn check_target(
        &self,
        using: &Using,
        power: &Power,
        resolution: &Resolution,
        target: Uuid,
    ) -> Played<()> {
        let (by, is_area) = (using.by, resolution.targeting.area.is_some());
        self.living(target)?;
        let is_for_the_user =
            power.range.kind == RangeKind::Own && !is_area && !resolution.is_hostile();
        require!(target == by || !is_for_the_user, "Its range is `self`.");
        require!(
            !resolution.targeting.requires_sight || self.sees(by, target),
            "The target must be seen."
        );
        if resolution.is_hostile() {
            self.check_not_charmed(by, target)?;
        }
        if self.encounter.active {
            self.encounter.get(target)?;
            let has_own_range = is_area || resolution.attack.is_some();
            return check_range(
                self.encounter.feet_between(by, target),
                if has_own_range { 0 } else { power.reach() },
            );
        }
        match resolution.is_hostile() && target != by && !using.is_by_a_dm {
            true => Err(Stop::Unruled(
                "Outside a fight, a DM says whether harm reaches its target.".into(),
            )),
            false => Ok(()),
        }
    }

    /// In the order of their turns, whether or not the user sees them.
    fn find_in_area(&self, using: &Using, power: &Power, area: &Area) -> Played<Vec<Uuid>> {
        let place = |id: &Uuid| self.encounter.find(*id)?.position;
        let user = place(&using.by).ok_or_else(|| foul("The user is not on the map."))?;
        let is_around_user = power.range.kind == RangeKind::Own && !area.starts_at_user();
        let origin = using.origin.or_else(|| using.targets.first().and_then(place));
        let origin = if is_around_user { Some(user) } else { origin };
        let origin =
            origin.ok_or_else(|| foul("Give the cell to aim at in `declaration.origin`."))?;
        self.encounter.battle_map.iter().try_for_each(|map| map.check_holds(origin))?;
        require!(origin != user || !area.starts_at_user(), "Aim a line or a cone at another cell.");
        check_range(
            Some(user.feet_to(origin)),
            if area.starts_at_user() { 0 } else { power.reach() },
        )?;
        let caught = self.encounter.combatants.iter().filter(|it| {
            it.position.is_some_and(|cell| area.covers(user, origin, cell))
                && !(is_around_user && it.actor_id == using.by)
                && !self.is(it.actor_id, Condition::Dead)
        });
        Ok(caught.map(|combatant| combatant.actor_id).collect())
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
            range: (attack.range_ft_override.map_or(power.reach(), Int::get), 0),
            payload: payload.clone(),
        });
        let save = resolution.save.as_ref().map(|save| Save {
            ability: save.ability,
            dc: save.save_dc_override.map_or(user.spell_save_dc(), Int::get),
            halves: save.success == OnSuccess::Half,
            edge: Edge::default(),
        });
        if let (Some(more), Ok(user)) = (resolution.extra_actions, self.encounter.get_mut(by)) {
            user.turn_budget.main_action += more.get();
        }
        let is_rolled_once = strike.is_none() && resolution.count.is_none();
        let shared = is_rolled_once.then(|| self.roll_damage(Some(by), &payload));
        let mut impacts = Vec::new();
        for target in targets {
            if self.is(target, Condition::Dead) {
                continue;
            }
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
            if effect.duration.period == Period::Manual {
                effect.duration = power.lasting.counted();
            }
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
