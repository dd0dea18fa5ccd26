//! What a sheet pays with for a spell or an activity: time, slots, uses and pools.

use super::{
    parts::Id,
    powers::{Activity, PreparationMode, Resource, Spell},
    resolution::Resolution,
    sheet::Sheet,
    stop::{Played, foul, require},
    time::{HOUR, MINUTE},
    words::Cost,
};
use crate::json::Int;

pub enum Payment<'a> {
    /// Of this level, or else of the spell's own.
    Slot(Option<i64>),
    Ritual,
    Feature(&'a str),
    Item(&'a str),
}

#[derive(Clone, Copy, PartialEq)]
pub enum CastingTime {
    InATurn(Cost),
    Ticks(i64),
}

impl Spell {
    /// By the first word of its `casting_time` that names one.
    pub fn time(&self) -> CastingTime {
        use CastingTime::*;
        let text = self.definition.casting_time.to_lowercase();
        let count =
            text.split(|it: char| !it.is_ascii_digit()).find_map(|it| it.parse::<u16>().ok());
        let long = |unit| Ticks(unit * i64::from(count.unwrap_or(1)));
        let words = [
            ("bonus", InATurn(Cost::BonusAction)),
            ("reaction", InATurn(Cost::Reaction)),
            ("action", InATurn(Cost::Action)),
            ("minute", long(MINUTE)),
            ("hour", long(HOUR)),
        ];
        let found = words.into_iter().filter_map(|(word, time)| Some((text.find(word)?, time)));
        found.min_by_key(|(place, _)| *place).map_or(InATurn(Cost::Action), |(_, time)| time)
    }

    fn needs_no_slot(&self) -> bool {
        self.level.get() == 0 || self.access.at_will == Some(true)
    }
}

impl Sheet {
    fn has_prepared(&self, spell: &Spell) -> bool {
        let preparation = &self.spellcasting.preparation;
        preparation.mode == PreparationMode::Known
            || spell.needs_no_slot()
            || [spell.access.prepared, spell.access.always_prepared].contains(&Some(true))
            || preparation.selected_spell_ids.contains(&spell.id)
    }

    /// The levels of the slots that are left, with whether each is pact magic's.
    fn slots(&self) -> impl Iterator<Item = (i64, bool)> {
        let own = self.spellcasting.spell_slots.iter().filter(|(_, pool)| pool.has(1));
        let own = own.filter_map(|(level, _)| Some((level.parse().ok()?, false)));
        let pact = self.spellcasting.pact_magic.iter().filter(|pool| pool.has(1));
        own.chain(pact.map(|pool| (pool.slot_level.map_or(1, Int::get).max(1), true)))
    }

    /// A higher slot is spent only if it is asked for, or if `any` will do.
    fn spend_slot(&mut self, spell: &Spell, asked: Option<i64>, any: bool) -> Played<i64> {
        let own = spell.level.get();
        require!(self.has_prepared(spell), "`{}` is not prepared.", spell.id);
        require!(
            asked.is_none_or(|asked| asked >= own),
            "`cast_level` is below the spell's, {own}."
        );
        let fits = |&(level, is_pact): &(i64, bool)| match asked {
            Some(asked) => level == asked,
            None => level == own || level > own && (is_pact || any),
        };
        let (level, is_pact) = self.slots().find(fits).ok_or_else(|| {
            let level = asked.unwrap_or(own);
            foul(format!(
                "No spell slot of level {level} is left. `cast_level` can name a higher one."
            ))
        })?;
        let pool = match is_pact {
            true => self.spellcasting.pact_magic.as_mut(),
            false => self.spellcasting.spell_slots.get_mut(&level.to_string()),
        };
        pool.into_iter().try_for_each(|pool| pool.spend(1, "spell slots")).map(|()| level)
    }

    fn spend_resource(&mut self, key: &str, amount: i64) -> Played<()> {
        let pool = self.resources.get_mut(key);
        pool.ok_or_else(|| foul(format!("The sheet has no resource `{key}`.")))?
            .spend(amount, &format!("`{key}`"))
    }

    /// Returns the level of the slot, if one was spent.
    pub fn pay_for(
        &mut self,
        spell: &Spell,
        payment: &Payment,
        any_slot: bool,
    ) -> Played<Option<i64>> {
        let id = &spell.id;
        match *payment {
            Payment::Slot(_) if spell.needs_no_slot() => {}
            Payment::Slot(asked) => return self.spend_slot(spell, asked, any_slot).map(Some),
            Payment::Ritual => {
                require!(spell.access.ritual_available == Some(true), "`{id}` is no ritual.");
            }
            Payment::Feature(key) => {
                let mut sources =
                    spell.access.feature_casting_sources.iter().flat_map(|it| it.iter());
                let source = sources.find(|source| &*source.source_key == key);
                let source =
                    source.ok_or_else(|| foul(format!("`{id}` has no casting source `{key}`.")))?;
                let mut pools = source.resource_key.iter().filter(|key| !key.is_empty());
                pools.try_for_each(|key| self.spend_resource(key, 1))?;
            }
            Payment::Item(item) => {
                let held = self.inventory.apply(item)?.mechanics.spell_ids;
                let holds_it = held.is_some_and(|ids| ids.contains(id));
                require!(holds_it, "The `spell_ids` of `{item}` lack `{id}`.");
            }
        }
        Ok(None)
    }

    fn can_afford(&self, activity: &Activity) -> bool {
        let has_enough = |pool: &Resource| pool.has(activity.activation.cost.get().max(1));
        match &activity.resource_key {
            Some(key) => self.resources.get(&**key).is_some_and(has_enough),
            None => activity.uses.as_ref().filter(|uses| uses.max.get() > 0).is_none_or(has_enough),
        }
    }

    pub fn pay_for_activity(&mut self, id: &Id) -> Played<Activity> {
        let activity = self.content.all_activities_mut().find(|activity| activity.id == *id);
        let activity =
            activity.ok_or_else(|| foul(format!("The sheet has no activity `{id}`.")))?;
        require!(activity.activation.r#type != Cost::Passive, "`{id}` is passive: nobody uses it.");
        let amount = activity.activation.cost.get().max(1);
        let uses = activity.uses.iter_mut().filter(|uses| uses.max.get() > 0);
        let mut uses = uses.filter(|_| activity.resource_key.is_none());
        uses.try_for_each(|uses| uses.spend(amount, &format!("the uses of `{id}`")))?;
        let activity = activity.clone();
        activity.resource_key.iter().try_for_each(|key| self.spend_resource(key, amount))?;
        Ok(activity)
    }

    /// The spells of this cost that it has the means for.
    pub fn castable(&self, cost: Cost) -> impl Iterator<Item = &Spell> {
        self.content.spells.iter().filter(move |spell| {
            let has_slot = || self.slots().any(|(level, _)| level >= spell.level.get());
            spell.time() == CastingTime::InATurn(cost)
                && self.has_prepared(spell)
                && (spell.needs_no_slot() || has_slot())
        })
    }

    pub fn usable(&self, cost: Cost) -> impl Iterator<Item = &Activity> {
        let all = self.content.all_activities();
        all.filter(move |activity| activity.activation.r#type == cost && self.can_afford(activity))
    }

    pub fn affordable(&self, cost: Cost) -> impl Iterator<Item = (&Id, &Option<Resolution>)> {
        let spells = self.castable(cost).map(|spell| (&spell.id, &spell.resolution));
        spells.chain(self.usable(cost).map(|activity| (&activity.id, &activity.resolution)))
    }
}
