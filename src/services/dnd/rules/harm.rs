//! Damage, healing, and what each does to concentration.

use std::collections::BTreeMap;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use uuid::Uuid;

use super::{
    check::{Check, Edge},
    effect::Effect,
    game::{CharacterType, Game},
    modifier::Modifier,
    parts::{Amount, Elsewhere},
    sheet::{DeathSaves, Sheet, Traits},
    stop::{Played, require},
    words::{Ability, Condition, DamageType, Open},
};
use crate::json::Int;

/// An amount of one type of damage.
#[derive(Clone, Copy, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct DamagePart {
    /// Before resistance.
    pub amount: Amount,
    /// Without one, no resistance applies.
    pub damage_type: Option<DamageType>,
}

/// How damage is dealt.
#[derive(Clone, Copy, Default, Serialize, Deserialize)]
pub struct Manner {
    pub critical: bool,
    /// Only a blow in melee can.
    pub knocks_out: bool,
}

#[derive(Default, Serialize, JsonSchema)]
pub struct Damage {
    #[serde(skip_serializing_if = "String::is_empty")]
    pub expression: String,
    pub rolls: Vec<i64>,
    damage_type: Option<DamageType>,
    parts: Vec<AppliedPart>,
    input_amount: i64,
    /// After immunity, resistance and vulnerability.
    applied_amount: i64,
    absorbed_temp: i64,
    hp_damage: i64,
    pub(super) before_hp: i64,
    after_hp: i64,
    before_temp: i64,
    after_temp: i64,
    pub(super) massive_damage: bool,
    dead: bool,
    /// The save to keep concentrating, if one was due.
    #[serde(skip_serializing_if = "Option::is_none")]
    #[schemars(with = "Option<Elsewhere>")]
    concentration: Option<Check>,
}

#[derive(Serialize, JsonSchema)]
struct AppliedPart {
    damage_type: Option<DamageType>,
    input_amount: i64,
    applied_amount: i64,
}

#[derive(Serialize, JsonSchema)]
pub struct Healing {
    before_hp: i64,
    after_hp: i64,
    after_temp: i64,
    amount: i64,
    requested_amount: i64,
    effective_amount: i64,
}

impl Manner {
    pub fn stated(
        critical: Option<bool>,
        knock_out: Option<bool>,
        melee: Option<bool>,
    ) -> Played<Self> {
        let knocks_out = knock_out == Some(true);
        require!(!knocks_out || melee == Some(true), "`knock_out` needs `melee`.");
        Ok(Self { critical: critical == Some(true), knocks_out })
    }
}

impl Sheet {
    fn after_defences(&self, kind: Option<DamageType>, amount: i64) -> i64 {
        let granted = self.inventory.worn_magic().filter_map(|it| it.mechanics.grants.as_ref());
        let all = Vec::from_iter(granted.chain([&self.traits]));
        let is_in = |list: fn(&Traits) -> &[Open<DamageType>]| {
            kind.is_some_and(|kind| all.iter().any(|it| list(it).contains(&Open::Word(kind))))
        };
        let is_stone = self.is(Condition::Petrified);
        let resists = is_in(|it| &it.resistances)
            || is_stone
            || kind.is_some_and(|kind| self.is_under(Modifier::Resistance(kind)));
        let is_immune = is_in(|it| &it.immunities)
            || is_stone && self.is_2014() && kind == Some(DamageType::Poison);
        let amount = if resists { amount / 2 } else { amount };
        match (is_immune, is_in(|it| &it.vulnerabilities)) {
            (true, _) => 0,
            (false, true) => amount * 2,
            (false, false) => amount,
        }
    }

    /// Takes the damage off its temporary hit points, and then off the others.
    fn absorb(&mut self, parts: &[DamagePart]) -> Damage {
        let mut by_type = BTreeMap::new();
        for part in parts {
            *by_type.entry(part.damage_type).or_default() += part.amount.get();
        }
        let apply = |(damage_type, input_amount)| {
            let applied_amount = self.after_defences(damage_type, input_amount);
            AppliedPart { damage_type, input_amount, applied_amount }
        };
        let applied = Vec::from_iter(by_type.into_iter().map(apply));
        let applied_amount: i64 = applied.iter().map(|part| part.applied_amount).sum();
        let (most, hp) = (self.most_hp(), &mut self.combat.hp);
        let (before_hp, before_temp) = (hp.value.get(), hp.temp.get());
        let absorbed_temp = before_temp.min(applied_amount);
        let hp_damage = applied_amount - absorbed_temp;
        hp.temp.add(-absorbed_temp);
        hp.value.add(-hp_damage);
        Damage {
            damage_type: parts.first().and_then(|part| part.damage_type),
            input_amount: applied.iter().map(|part| part.input_amount).sum(),
            parts: applied,
            applied_amount,
            absorbed_temp,
            hp_damage,
            before_hp,
            after_hp: hp.value.get(),
            before_temp,
            after_temp: hp.temp.get(),
            massive_damage: hp_damage - before_hp >= most,
            ..Damage::default()
        }
    }

    pub fn regain(&mut self, amount: i64) {
        let room = self.most_hp() - self.combat.hp.value.get();
        self.combat.hp.value.add(amount.min(room).max(0));
        if amount > 0 {
            self.remove_condition(Condition::Unconscious);
            self.remove_condition(Condition::Stable);
            self.combat.death_saves = DeathSaves::default();
        }
    }
}

impl Game {
    pub fn damage(&mut self, target: Uuid, parts: &[DamagePart], manner: Manner) -> Played<Damage> {
        self.living(target)?;
        let by_default = self.actor(target)?.kind == CharacterType::Pc;
        let makes_death_saves = self.encounter.find(target).map_or(by_default, |it| it.death_saves);
        let sheet = self.sheet_mut(target)?;
        let mut damage = sheet.absorb(parts);
        if damage.after_hp == 0 && damage.hp_damage > 0 {
            sheet.fall(&damage, manner, makes_death_saves);
        }
        (damage.after_hp, damage.dead) = (sheet.combat.hp.value.get(), sheet.is(Condition::Dead));
        if damage.applied_amount > 0 {
            self.end_effects(target, |effect| effect.ends_on_damage == Some(true))?;
            self.settle(target)?;
            damage.concentration = self.keep_concentrating(target, damage.applied_amount)?;
        }
        Ok(damage)
    }

    fn keep_concentrating(&mut self, id: Uuid, damage: i64) -> Played<Option<Check>> {
        let sheet = self.sheet(id)?;
        if !sheet.effects.iter().any(|effect| effect.is_concentration()) {
            return Ok(None);
        }
        let dc = (damage / 2).clamp(10, if sheet.is_2014() { i64::MAX } else { 30 });
        let save = self.save(id, Ability::Constitution, dc, Edge::default())?;
        self.end_effects(id, |effect| effect.is_concentration() && !save.success)?;
        Ok(Some(save))
    }

    /// Draws the consequences of a character's conditions.
    pub fn settle(&mut self, id: Uuid) -> Played<()> {
        let sheet = self.sheet_mut(id)?;
        sheet.combat.hp.value = Int::clamped(sheet.combat.hp.value.get().min(sheet.most_hp()));
        if sheet.exhaustion() == 6 {
            sheet.die();
        }
        if sheet.is(Condition::Unconscious) {
            sheet.add_condition(Condition::Prone);
        }
        if sheet.is(Condition::Incapacitated) {
            self.end_effects(id, |effect| effect.is_concentration())?;
            self.encounter.drop_reactions_of(id);
            self.let_go(id)?;
        }
        if self.is(id, Condition::Dead) {
            self.encounter.drop_choices_about(id);
        }
        Ok(())
    }

    /// Frees those whom it grapples.
    pub fn let_go(&mut self, id: Uuid) -> Played<()> {
        let is_its_grip =
            |it: &mut Effect| it.source_actor_id == Some(id) && it.causes(Condition::Grappled);
        self.actor_ids()
            .into_iter()
            .try_for_each(|held| self.end_effects(held, is_its_grip).map(drop))
    }

    /// Temporary hit points do not add up: the larger number stays.
    pub fn heal(&mut self, target: Uuid, amount: i64, temporary: bool) -> Played<Healing> {
        self.living(target)?;
        let (sheet, amount) = (self.sheet_mut(target)?, amount.max(0));
        let before_hp = sheet.combat.hp.value.get();
        match temporary {
            true => sheet.combat.hp.temp = Int::clamped(sheet.combat.hp.temp.get().max(amount)),
            false => sheet.regain(amount),
        }
        let (after_hp, after_temp) = (sheet.combat.hp.value.get(), sheet.combat.hp.temp.get());
        Ok(Healing {
            before_hp,
            after_hp,
            after_temp,
            amount: after_hp - before_hp,
            requested_amount: amount,
            effective_amount: amount,
        })
    }
}
