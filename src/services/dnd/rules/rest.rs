//! Rests, and the wait for the stable to wake.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use uuid::Uuid;

use super::{
    effect::Period,
    expression::Expression,
    game::Game,
    parts::{Id, are_distinct},
    powers::{Recovery, Resource},
    remarks::Remarks,
    sheet::{Sheet, sides_of_hit_die},
    stop::{Played, foul, require},
    time::{DAY, HOUR, MINUTE},
    words::{Ability, Condition, words},
};
use crate::json::{Int, List};

const MOST_HIT_DICE: i64 = 40;

words! {
    RestType: LongRest ShortRest;
}

/// One character who rests.
#[derive(Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Sleeper {
    /// Who rests.
    pub character_id: Uuid,
    /// If given, it must be that character's revision.
    pub expected_revision: Option<Int<0, { (1 << 53) - 1 }>>,
    /// In a short rest: the hit dice to roll for healing.
    hit_dice_spends: Option<List<HitDice, 20>>,
    /// In a long rest: the spells to have prepared from now on.
    prepared_spell_ids: Option<List<Id, 500>>,
    #[serde(flatten, skip_serializing)]
    #[schemars(skip)]
    _remarks: Remarks,
}

#[derive(Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
struct HitDice {
    /// A key of the sheet's `combat.hit_dice`, such as `d8`.
    key: Id,
    /// How many.
    count: Int<1, MOST_HIT_DICE>,
}

impl Sheet {
    fn rest_briefly(&mut self) {
        self.spellcasting.pact_magic.iter_mut().for_each(Resource::refill);
        self.recharging().for_each(|(_, uses)| uses.refill());
        if self.combat.hp.value.get() > 0 {
            self.remove_condition(Condition::Unconscious);
        }
    }

    fn rest_long(&mut self) {
        self.combat.exhaustion.add(-1);
        self.regain(self.most_hp());
        self.combat.hp.temp = Int::clamped(0);
        self.spellcasting.spell_slots.values_mut().for_each(Resource::refill);
        let all: i64 = self.combat.hit_dice.values().map(|pool| pool.max.get()).sum();
        let mut due = if self.is_2014() { (all / 2).max(1) } else { all };
        let mut pools = Vec::from_iter(&mut self.combat.hit_dice);
        pools.sort_by_key(|(key, pool)| std::cmp::Reverse(sides_of_hit_die(key, pool).ok()));
        for (_, pool) in pools {
            let regained = due.min(pool.max.get() - pool.value.get()).max(0);
            pool.value.add(regained);
            due -= regained;
        }
    }
}

impl Game {
    pub fn rest(&mut self, kind: RestType, minutes: Option<i64>, party: &[Sleeper]) -> Played<()> {
        let least = if kind == RestType::LongRest { 8 * 60 } else { 60 };
        let minutes = minutes.unwrap_or(least);
        require!(minutes >= least, "A {kind} takes at least {least} minutes.");
        let ids = Vec::from_iter(party.iter().map(|sleeper| sleeper.character_id));
        require!(!ids.is_empty() && are_distinct(&ids), "Name each of `members` once.");
        self.pass_time(minutes * MINUTE);
        party.iter().try_for_each(|sleeper| self.rest_one(kind, sleeper))?;
        self.world.effects.retain(|effect| !ends_with(kind, effect.duration.period));
        Ok(())
    }

    fn rest_one(&mut self, kind: RestType, sleeper: &Sleeper) -> Played<()> {
        let (id, now) = (sleeper.character_id, self.world.elapsed_ticks);
        let name = self.actor(id)?.name.clone();
        require!(
            self.living(id)?.combat.hp.value.get() > 0,
            "{name} needs a hit point to rest. Heal them, or use `stable_recovery`."
        );
        let spends = sleeper.hit_dice_spends.as_deref().unwrap_or_default();
        let is_long = kind == RestType::LongRest;
        let dice: i64 = spends.iter().map(|it| it.count.get()).sum();
        require!(dice <= MOST_HIT_DICE, "One rest spends at most {MOST_HIT_DICE} hit dice each.");
        require!(spends.is_empty() || !is_long, "Hit dice are spent in a short rest.");
        require!(sleeper.prepared_spell_ids.is_none() || is_long, "Preparing takes a long rest.");
        spends.iter().try_for_each(|dice| self.spend_hit_dice(id, dice))?;
        self.end_effects(id, |effect| ends_with(kind, effect.duration.period))?;
        let sheet = self.sheet_mut(id)?;
        sheet.rest_briefly();
        sheet.recover(if is_long { Recovery::LongRest } else { Recovery::ShortRest });
        if is_long {
            let last =
                sheet.combat.rest_history.last_long_rest_elapsed_ticks.replace(Int::clamped(now));
            // A time that is yet to come was read on another campaign's clock.
            let is_due = last.is_none_or(|last| !(0..DAY).contains(&(now - last.get())));
            require!(is_due, "{name} can gain from one long rest in 24 hours. Let time pass.");
            sheet.rest_long();
        }
        sleeper.prepared_spell_ids.iter().try_for_each(|ids| prepare(sheet, ids))
    }

    fn spend_hit_dice(&mut self, id: Uuid, HitDice { key, count }: &HitDice) -> Played<()> {
        let pool = self.sheet_mut(id)?.combat.hit_dice.get_mut(&**key);
        let pool = pool.ok_or_else(|| foul(format!("`combat.hit_dice` has no `{key}`.")))?;
        pool.spend(count.get(), &format!("hit dice `{key}`"))?;
        let die = Expression::dice(1, sides_of_hit_die(key, pool).map_err(foul)?);
        let sheet = self.sheet(id)?;
        let die = die.plus_number(sheet.modifier(Ability::Constitution));
        let least = i64::from(!sheet.is_2014());
        for _ in 0..count.get() {
            let healed = self.dice.roll(Some(id), &die).total.max(least);
            self.sheet_mut(id)?.regain(healed);
        }
        Ok(())
    }

    /// Each wakes with 1 hit point after 1d4 hours. Time passes until the last one does.
    pub fn wait_for_the_stable(&mut self, sleepers: &[Uuid]) -> Played<()> {
        require!(!sleepers.is_empty() && are_distinct(sleepers), "Name each of `members` once.");
        let mut hours = 0;
        for &id in sleepers {
            require!(
                self.living(id)?.is(Condition::Stable),
                "{} is not stable.",
                self.actor(id)?.name
            );
            hours = self.dice.roll(Some(id), &Expression::dice(1, 4)).total.max(hours);
            self.sheet_mut(id)?.regain(1);
        }
        self.pass_time(hours * HOUR);
        Ok(())
    }
}

fn ends_with(rest: RestType, period: Period) -> bool {
    period == Period::ShortRest || period == Period::LongRest && rest == RestType::LongRest
}

fn prepare(sheet: &mut Sheet, ids: &List<Id, 500>) -> Played<()> {
    let spells = &mut sheet.content.spells;
    if let Some(id) = ids.iter().find(|id| spells.iter().all(|spell| spell.id != **id)) {
        return Err(foul(format!("The sheet has no spell `{id}` to prepare.")));
    }
    spells.iter_mut().for_each(|spell| spell.access.prepared = Some(ids.contains(&spell.id)));
    sheet.spellcasting.preparation.selected_spell_ids = ids.clone();
    Ok(())
}
