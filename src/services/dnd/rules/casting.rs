//! Paying for a spell, an activity or an item. What it then does is in [`super::impact`].

use uuid::Uuid;

use super::{
    choices::Occasion,
    game::Game,
    grid::Cell,
    impact::{Power, Used},
    inventory::Item,
    means::{CastingTime, Payment},
    odds::{Circumstances, Cover},
    parts::Id,
    powers::{Lasting, Range, RangeKind, Spell},
    resolution::{Levels, Resolution},
    ruling::Ruling,
    stop::{Played, Stop, foul, require},
    time::MINUTE,
    words::Cost,
};

/// Who uses a power, and how.
#[derive(Default)]
pub struct Using<'a> {
    pub by: Uuid,
    /// A target that is named twice gets two of the attacks or darts.
    pub targets: Vec<Uuid>,
    pub origin: Option<Cell>,
    pub choice: Option<&'a str>,
    pub circumstances: Option<&'a Circumstances>,
    /// What a DM says of single targets of a save.
    pub covers: Vec<(Uuid, Cover)>,
    pub ruling: Option<&'a Ruling>,
    /// Outside a fight, harm to another is for a DM to allow.
    pub is_by_a_dm: bool,
}

impl Using<'_> {
    pub fn by(by: Uuid) -> Self {
        Self { by, ..Self::default() }
    }
}

impl Game {
    pub fn cast_spell(&mut self, using: &Using, id: &Id, payment: &Payment) -> Played<Used> {
        let spell = self.able(using.by)?.content.spells.iter().find(|spell| spell.id == *id);
        let spell = spell.ok_or_else(|| foul(format!("The sheet has no spell `{id}`.")))?.clone();
        let ritual_ticks = if matches!(payment, Payment::Ritual) { 10 * MINUTE } else { 0 };
        let (cost, ticks) = match spell.time() {
            CastingTime::InATurn(cost) => (cost, ritual_ticks),
            CastingTime::Ticks(ticks) => (Cost::Action, ticks + ritual_ticks),
        };
        require!(
            ticks == 0 || !self.encounter.active,
            "Casting `{id}` so takes too long for a fight."
        );
        let occasion = self.take_time(using, cost)?;
        let is_defence = matches!(occasion, Some(Occasion::AttackHit { .. }));
        let slot = self.sheet_mut(using.by)?.pay_for(&spell, payment, is_defence)?;
        self.count_spell(using.by, &spell, cost, slot.is_some())?;
        self.pass_time(ticks);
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
        let is_described = activity.description.is_some_and(|text| !text.trim().is_empty());
        let power = Power {
            name: activity.name,
            levels: Levels::default(),
            range: activity.range.unwrap_or_default(),
            lasting: activity.duration.unwrap_or_default(),
            resolution: activity.resolution.or_else(|| (!is_described).then(Resolution::default)),
        };
        self.follow_through(using, Used::new("activity", using.by, id), &power, occasion)
    }

    /// Its time is paid for already. It reaches whom the user can touch, unless it is thrown.
    pub fn use_item(&mut self, using: &Using, item: Item) -> Played<Used> {
        let is_thrown = item.resolution.as_ref().is_some_and(Resolution::is_hostile);
        let feet = item.mechanics.thrown_normal_range_ft.or(item.mechanics.normal_range_ft);
        let range = match feet.filter(|feet| is_thrown && feet.get() > 0) {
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
            Occasion::Opened { .. } if is_released => {
                return self.release(using.by).map(|()| Some(occasion));
            }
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
        let is_hostile = power.resolution.as_ref().is_some_and(Resolution::is_hostile);
        let is_out_of_turn = self.encounter.current().is_some_and(|current| current != using.by);
        if is_hostile && is_out_of_turn && occasion.is_none() && !using.is_by_a_dm {
            return Err(Stop::Unruled("A DM says whether that reaction has its trigger.".into()));
        }
        self.encounter.record(using.by, used.kind, &used.id);
        let mut used = self.take_effect(using, used, power)?;
        if let Some(Occasion::AttackHit { blows, .. }) = occasion {
            used.targets.extend(self.land_blows(using.by, blows)?);
        }
        Ok(used)
    }
}
