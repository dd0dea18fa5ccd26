//! Paying for a spell, an activity or an item. What it then does is in [`super::impact`].

use uuid::Uuid;

use super::{
    attack::Circumstances,
    choices::Occasion,
    game::{Game, Played, Stop, foul, require},
    grid::Cell,
    impact::{Power, Used},
    inventory::Item,
    parts::Id,
    powers::{
        Activity, Lasting, Levels, PreparationMode, Range, RangeKind, Resolution, Resource, Spell,
    },
    ruling::Ruling,
    sheet::Sheet,
    time::{HOUR, MINUTE},
    words::Cost,
};
use crate::json::Int;

/// Who uses a power, and how.
#[derive(Default)]
pub struct Using<'a> {
    pub by: Uuid,
    /// A target that is named twice gets two of the attacks or darts.
    pub targets: Vec<Uuid>,
    pub origin: Option<Cell>,
    pub choice: Option<&'a str>,
    pub circumstances: Option<&'a Circumstances>,
    pub ruling: Option<&'a Ruling>,
    /// Outside a fight, harm to another is for a DM to allow.
    pub is_by_a_dm: bool,
}

pub enum Payment<'a> {
    /// Of this level, or else of the spell's own.
    Slot(Option<i64>),
    Ritual,
    Feature(&'a str),
    Item(&'a str),
}

impl Using<'_> {
    pub fn by(by: Uuid) -> Self {
        Self { by, ..Self::default() }
    }
}

impl Spell {
    /// What it takes from a turn, or else how many ticks it takes.
    fn time(&self) -> Result<Cost, i64> {
        let text = self.definition.casting_time.to_lowercase();
        let count =
            text.split(|it: char| !it.is_ascii_digit()).find_map(|it| it.parse::<u16>().ok());
        let long = |unit| Err(unit * i64::from(count.unwrap_or(1)));
        let words = [
            ("bonus", Ok(Cost::BonusAction)),
            ("reaction", Ok(Cost::Reaction)),
            ("action", Ok(Cost::Action)),
            ("minute", long(MINUTE)),
            ("hour", long(HOUR)),
        ];
        let found = words.into_iter().filter_map(|(word, time)| Some((text.find(word)?, time)));
        found.min_by_key(|(place, _)| *place).map_or(Ok(Cost::Action), |(_, time)| time)
    }

    fn needs_no_slot(&self) -> bool {
        self.level.get() == 0 || self.access.at_will == Some(true)
    }
}

impl Resource {
    fn has(&self, amount: i64) -> bool {
        self.unlimited == Some(true) || self.value.get() >= amount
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
        own.chain(pact.map(|pool| (pool.slot_level.map_or(1, Int::get), true)))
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
    fn pay_for(&mut self, spell: &Spell, payment: &Payment, any_slot: bool) -> Played<Option<i64>> {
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
                let holds_it = self
                    .inventory
                    .apply(item)?
                    .mechanics
                    .spell_ids
                    .is_some_and(|ids| ids.contains(id));
                require!(holds_it, "The `spell_ids` of `{item}` lack `{id}`.");
            }
        }
        Ok(None)
    }

    fn can_afford(&self, activity: &Activity) -> bool {
        let pool = match &activity.resource_key {
            Some(key) => self.resources.get(&**key),
            None => activity.uses.as_ref().filter(|uses| uses.max.get() > 0),
        };
        pool.is_none_or(|pool| pool.has(activity.activation.cost.get().max(1)))
    }

    fn pay_for_activity(&mut self, id: &Id) -> Played<Activity> {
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
            spell.time() == Ok(cost)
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

impl Game {
    pub fn cast_spell(&mut self, using: &Using, id: &Id, payment: &Payment) -> Played<Used> {
        let spell = self.able(using.by)?.content.spells.iter().find(|spell| spell.id == *id);
        let spell = spell.ok_or_else(|| foul(format!("The sheet has no spell `{id}`.")))?.clone();
        let ritual_ticks = if matches!(payment, Payment::Ritual) { 10 * MINUTE } else { 0 };
        let ticks = spell.time().err().unwrap_or(0) + ritual_ticks;
        require!(
            ticks == 0 || !self.encounter.active,
            "Casting `{id}` so takes too long for a fight."
        );
        let cost = spell.time().unwrap_or_default();
        let occasion = self.take_time(using, cost)?;
        let is_defence = matches!(occasion, Some(Occasion::AttackHit { .. }));
        let slot = self.sheet_mut(using.by)?.pay_for(&spell, payment, is_defence)?;
        self.count_spell(using.by, &spell, cost, slot.is_some())?;
        self.pass_time(ticks)?;
        let levels = Levels { own: spell.level.get(), cast: slot.unwrap_or(spell.level.get()) };
        let Spell { name, definition, resolution, .. } = spell;
        let power = Power {
            name,
            levels,
            range: definition.range,
            lasting: definition.duration,
            resolution,
        };
        let used = Used { cast_level: Some(levels.cast), ..Used::new("spell", using.by, id) };
        self.follow_through(using, used, &power, occasion)
    }

    /// Each edition has its own limit on the spells of one turn.
    fn count_spell(&mut self, by: Uuid, spell: &Spell, cost: Cost, with_slot: bool) -> Played<()> {
        let (is_2014, is_own_turn) =
            (self.sheet(by)?.is_2014(), self.encounter.current() == Some(by));
        let Ok(caster) = self.encounter.get_mut(by) else {
            return Ok(());
        };
        let flags = &mut caster.turn_flags;
        let is_more = spell.level.get() > 0 || cost != Cost::Action;
        let is_bonus = cost == Cost::BonusAction;
        let clashes =
            flags.cast_as_bonus_action && is_more || is_bonus && flags.cast_more_than_a_cantrip;
        require!(
            !(is_2014 && clashes),
            "Beside a bonus-action spell, a turn allows only a cantrip."
        );
        require!(
            is_2014 || !(with_slot && flags.spent_slot),
            "Only one spell slot can be spent on a turn."
        );
        flags.spent_slot |= with_slot;
        flags.cast_as_bonus_action |= is_bonus;
        flags.cast_more_than_a_cantrip |= is_more && is_own_turn;
        Ok(())
    }

    pub fn use_activity(&mut self, using: &Using, id: &Id) -> Played<Used> {
        self.able(using.by)?;
        let activity = self.sheet_mut(using.by)?.pay_for_activity(id)?;
        let occasion = self.take_time(using, activity.activation.r#type)?;
        let power = Power {
            name: activity.name,
            levels: Levels::default(),
            range: activity.range.unwrap_or_default(),
            lasting: activity.duration.unwrap_or_default(),
            resolution: activity.resolution,
        };
        self.follow_through(using, Used::new("activity", using.by, id), &power, occasion)
    }

    /// Its time is paid for already. It reaches whom the user can touch, unless it is thrown.
    pub fn use_item(&mut self, using: &Using, item: Item) -> Played<Used> {
        let is_thrown = item.resolution.as_ref().is_some_and(Resolution::is_hostile);
        let feet = item.mechanics.thrown_normal_range_ft.or(item.mechanics.normal_range_ft);
        let range = match feet.filter(|_| is_thrown) {
            Some(normal_ft) => Range { kind: RangeKind::Distance, normal_ft, ..Range::default() },
            None => Range { kind: RangeKind::Touch, ..Range::default() },
        };
        let (levels, lasting) = (Levels::default(), Lasting::default());
        let power = Power { name: item.name, levels, range, lasting, resolution: item.resolution };
        self.follow_through(using, Used::new("item", using.by, &item.id), &power, None)
    }

    /// Takes the cost from the turn, and the choice that it answers from those pending.
    fn take_time(&mut self, using: &Using, cost: Cost) -> Played<Option<Occasion>> {
        if !self.encounter.active {
            return Ok(None);
        }
        let Some(choice) = using.choice else {
            self.encounter.check_nothing_waits()?;
            return self.pay(using.by, cost).map(|()| None);
        };
        let occasion = self.encounter.take_choice(using.by, choice)?;
        let is_released = cost == Cost::Action && self.encounter.is_readied(using.by);
        match occasion {
            Occasion::Opened { .. } if is_released => {}
            Occasion::Ruling { .. } => return Err(foul("A DM settles that, with combat_choice.")),
            _ if cost == Cost::Reaction => {}
            _ => return Err(foul("Only a reaction, or a readied action, answers that choice.")),
        }
        self.pay(using.by, Cost::Reaction).map(|()| Some(occasion))
    }

    fn follow_through(
        &mut self,
        using: &Using,
        used: Used,
        power: &Power,
        occasion: Option<Occasion>,
    ) -> Played<Used> {
        if power.resolution.is_none() && using.ruling.is_none() {
            return Err(Stop::Unruled(format!(
                "`{}` has no `resolution` to say what it does.",
                used.id
            )));
        }
        self.encounter.record(using.by, used.kind, &used.id);
        let mut used = self.take_effect(using, used, power)?;
        if let Some(Occasion::AttackHit { blows, .. }) = occasion {
            used.targets.extend(self.land_blows(using.by, blows)?);
        }
        Ok(used)
    }
}
