//! Effects: what is on a character for a time, and what it changes.

use std::collections::HashSet;

use uuid::Uuid;

use super::{
    game::Game,
    modifier::{Change, Modifier, Stat},
    parts::{Amount, Id, Label, parts, unless_blank},
    powers::Dc,
    sheet::Sheet,
    stop::{Played, Stop},
    time::{DAY, HOUR, MINUTE},
    words::{Ability, Condition, words},
};
use crate::json::List;

const MOST_LINKS: usize = 4;

words! {
    /// The turns are the bearer's, but for `source_turn_start`.
    Period: Manual Round Minute Hour Day TurnStart TurnEnd SourceTurnStart Encounter ShortRest
        LongRest;
}

parts! {
    Effect {
        /// It replaces an effect of the same id. A spell's own is named after the spell.
        id: Id,
        /// As it is shown.
        name: Label,
        /// A spell's effect lasts as long as the spell, unless this says otherwise.
        duration: Duration,
        /// What it does to the numbers.
        changes: List<Change, 32>,
    } maybe {
        /// True unless said otherwise.
        active: bool,
        /// Conditions that hold while it lasts.
        conditions: List<Condition, 16>,
        /// Whether its bearer concentrates on it.
        concentration: bool,
        /// A save that the bearer makes at the end of each turn, to end it.
        save_ends: SaveEnds,
        /// What the `escape` action must reach, to end it.
        escape_dc: Dc,
        /// Whether damage, or being shaken, ends it.
        ends_on_damage: bool,
        /// Who caused it.
        #[serde(deserialize_with = "unless_blank")]
        source_actor_id: Uuid,
        /// The effect on its source that it ends with.
        #[serde(deserialize_with = "unless_blank")]
        source_effect_id: Id,
    };
    Duration {
        /// What is counted. `manual` lasts until it is removed.
        period: Period,
        /// How many of them are left.
        remaining: Amount,
    } maybe {
        /// Kept by the server: the rounds gone of the period in hand.
        elapsed_ticks_remainder: Amount,
    };
    SaveEnds {
        /// What the bearer saves with.
        ability: Ability,
    } maybe {
        /// The source's save DC, unless said otherwise.
        dc: Dc,
    };
}

impl Effect {
    pub fn modifiers(&self) -> impl Iterator<Item = Modifier> {
        let conditions = self.conditions.iter().flat_map(|all| all.iter().copied());
        let changes = self.changes.iter().flat_map(|change| change.modifiers.iter().copied());
        changes.chain(conditions.map(Modifier::Condition))
    }

    pub fn bonus_to(&self, stat: Stat) -> i64 {
        let bonus = |modifier| match modifier {
            Modifier::Add(to, bonus) if to == stat => bonus,
            _ => 0,
        };
        self.modifiers().map(bonus).sum()
    }

    pub fn causes(&self, condition: Condition) -> bool {
        self.modifiers().any(|modifier| modifier == Modifier::Condition(condition))
    }

    /// Fills in what the effect of a weapon, spell or activity leaves out.
    pub fn name_after(&mut self, id: &Id, name: &Label) {
        for (own, given) in [(&mut self.id, id), (&mut self.name, name)] {
            if own.is_empty() {
                own.clone_from(given);
            }
        }
    }

    pub fn is_concentration(&self) -> bool {
        self.concentration == Some(true) && self.active != Some(false)
    }
}

impl Duration {
    /// In rounds. `None` for a period that only an event ends.
    pub fn length_of_period(&self) -> Option<i64> {
        match self.period {
            Period::Round | Period::TurnStart | Period::TurnEnd | Period::SourceTurnStart => {
                Some(1)
            }
            Period::Minute => Some(MINUTE),
            Period::Hour => Some(HOUR),
            Period::Day => Some(DAY),
            Period::Manual | Period::Encounter | Period::ShortRest | Period::LongRest => None,
        }
    }

    /// Returns whether it has run out.
    pub fn pass(&mut self, rounds: i64) -> bool {
        let Some(length) = self.length_of_period().filter(|_| rounds > 0) else {
            return false;
        };
        let gone = rounds + self.elapsed_ticks_remainder.map_or(0, Amount::get);
        self.remaining.add(-(gone / length));
        self.elapsed_ticks_remainder = (gone % length > 0).then(|| Amount::clamped(gone % length));
        self.remaining.get() == 0 && gone >= length
    }
}

impl Sheet {
    pub fn active_effects(&self) -> impl Iterator<Item = &Effect> {
        self.effects.iter().filter(|effect| effect.active != Some(false))
    }

    pub fn modifiers(&self) -> impl Iterator<Item = Modifier> {
        self.active_effects().flat_map(Effect::modifiers)
    }

    pub fn is_under(&self, modifier: Modifier) -> bool {
        self.modifiers().any(|held| held == modifier)
    }

    pub fn bonus_to(&self, stat: Stat) -> i64 {
        self.active_effects().map(|effect| effect.bonus_to(stat)).sum()
    }

    /// Those whose effects give it this condition.
    pub fn sources_of(&self, condition: Condition) -> impl Iterator<Item = Uuid> {
        let causes = self.active_effects().filter(move |it| it.causes(condition));
        causes.filter_map(|effect| effect.source_actor_id).filter(move |_| self.is(condition))
    }
}

impl Game {
    pub fn add_effect(&mut self, bearer: Uuid, effect: Effect) -> Played<()> {
        let takes_concentration = effect.is_concentration();
        self.end_effects(bearer, |held| {
            held.id == effect.id || takes_concentration && held.is_concentration()
        })?;
        let full = |most| Stop::Foul(format!("A character has at most {most} effects."));
        self.sheet_mut(bearer)?.effects.push(effect).map_err(full)?;
        self.settle(bearer)
    }

    /// Whether what it hangs on has ended before it could take hold.
    pub fn has_lapsed(&self, effect: &Effect) -> bool {
        let source = effect.source_actor_id.and_then(|id| self.sheet(id).ok());
        let hook = source.zip(effect.source_effect_id.as_ref());
        hook.is_some_and(|(source, id)| source.active_effects().all(|held| held.id != *id))
    }

    /// Returns whether any ended.
    pub fn end_effects(
        &mut self,
        bearer: Uuid,
        mut ends: impl FnMut(&mut Effect) -> bool,
    ) -> Played<bool> {
        self.actor(bearer)?;
        let ended = self.take_effects([bearer], |_, effect| ends(effect));
        Ok(self.end_what_hangs_on(ended))
    }

    /// `ends` is given each effect with its bearer.
    pub fn end_everyones_effects(&mut self, ends: impl FnMut(Uuid, &mut Effect) -> bool) {
        let ended = self.take_effects(self.actor_ids(), ends);
        self.end_what_hangs_on(ended);
    }

    /// On whomever it is. Each link of a chain takes a pass over all effects, so chains are cut.
    fn end_what_hangs_on(&mut self, mut ended: Vec<(Uuid, Id)>) -> bool {
        let any = !ended.is_empty();
        for _ in 0..MOST_LINKS {
            let hooks = HashSet::<_>::from_iter(ended.iter().map(|(source, id)| (*source, &**id)));
            let bearers = if hooks.is_empty() { Vec::new() } else { self.actor_ids() };
            let next = self.take_effects(bearers, |_, effect| {
                let hook = effect.source_actor_id.zip(effect.source_effect_id.as_deref());
                hook.is_some_and(|hook| hooks.contains(&hook))
            });
            self.expired.extend(std::mem::replace(&mut ended, next));
        }
        self.expired.extend(ended);
        any
    }

    fn take_effects(
        &mut self,
        bearers: impl IntoIterator<Item = Uuid>,
        mut ends: impl FnMut(Uuid, &mut Effect) -> bool,
    ) -> Vec<(Uuid, Id)> {
        let mut ended = Vec::new();
        for bearer in bearers {
            if let Some(actor) =
                self.actors.get_mut(&bearer).filter(|it| !it.sheet.effects.is_empty())
            {
                let taken = actor.sheet_mut().effects.take_out(|effect| ends(bearer, effect));
                ended.extend(taken.into_iter().map(|effect| (bearer, effect.id)));
            }
        }
        ended
    }
}
