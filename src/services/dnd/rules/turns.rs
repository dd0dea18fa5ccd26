//! Whose turn it is, what a turn pays for, and the end of a fight.

use std::collections::BTreeSet;

use uuid::Uuid;

use super::{
    check::Edge,
    choices::Occasion,
    dying::DeathSave,
    effect::Period,
    encounter::{Combatant, Outcome, TurnBudget, TurnFlags},
    expression::Expression,
    game::{Actor, Game},
    powers::Recovery,
    sheet::Sheet,
    stop::{Played, foul, require},
    words::{Condition, Cost},
};
use crate::json::Int;

pub(super) const FRESH: TurnBudget = TurnBudget {
    main_action: 1,
    bonus_action: 1,
    reaction: 1,
    movement: 0,
    speed: 0,
    object_interaction: 1,
    attack_budget: 0,
};

impl Game {
    /// Gives the death save of the one whose turn begins, and of any who died of theirs before.
    pub fn end_turn(&mut self, id: Uuid) -> Played<Vec<DeathSave>> {
        self.check_turn(id)?;
        self.shake_off_effects(id)?;
        self.end_effects(id, |it| it.duration.period == Period::TurnEnd && it.duration.pass(1))?;
        let combatant = self.encounter.get_mut(id)?;
        (combatant.surprised, combatant.turn_flags.disengaged) = (false, false);
        combatant.turn_budget.attack_budget = 0;
        combatant.turns_completed += 1;
        self.encounter.turn_index += 1;
        self.begin_turn()
    }

    fn shake_off_effects(&mut self, id: Uuid) -> Played<()> {
        let effects = self.sheet(id)?.active_effects().filter(|_| !self.is(id, Condition::Dead));
        let saves = effects.filter_map(|it| {
            let (save, source) = (it.save_ends.as_ref()?, it.source_actor_id);
            let usual = || source.and_then(|id| self.sheet(id).ok()).map(Sheet::spell_save_dc);
            Some((it.id.clone(), save.ability, save.dc.map(Int::get).or_else(usual).unwrap_or(10)))
        });
        for (effect, ability, dc) in Vec::from_iter(saves) {
            let save = self.save(id, ability, dc, Edge::default())?;
            self.end_effects(id, |held| held.id == effect && save.success)?;
        }
        Ok(())
    }

    /// Begins the turn at `turn_index`, or the next one that belongs to someone alive.
    pub(super) fn begin_turn(&mut self) -> Played<Vec<DeathSave>> {
        let mut saves = Vec::new();
        for _ in 0..self.encounter.everyone().count() + self.encounter.combatants.len() {
            if self.encounter.turn_index >= self.encounter.combatants.len() {
                self.begin_round();
            }
            let id = self.encounter.current().ok_or_else(|| foul("No fight is under way."))?;
            self.count_down(Some(id));
            if self.sheet(id)?.is_dying() && self.encounter.get(id)?.death_saves {
                saves.push(self.death_save(id)?);
            }
            let is_anyone_alive =
                || self.encounter.everyone().any(|it| self.living(it.actor_id).is_ok());
            if !self.is(id, Condition::Dead) || !is_anyone_alive() {
                return self.renew(id).map(|()| saves);
            }
            self.encounter.turn_index += 1;
        }
        Ok(saves)
    }

    fn begin_round(&mut self) {
        self.world.pass(1);
        self.count_down(None);
        self.encounter.round += 1;
        self.encounter.turn_index = 0;
        self.admit_reinforcements();
    }

    /// An effect's round passes as the turn of its source begins, or else of its bearer. If neither
    /// fights, it passes with the round, which `None` stands for.
    fn count_down(&mut self, turn: Option<Uuid>) {
        let fighters = BTreeSet::from_iter(self.encounter.combatants.iter().map(|it| it.actor_id));
        let fighting = |id: Option<Uuid>| id.filter(|id| fighters.contains(id));
        self.end_everyones_effects(|bearer, effect| {
            let own = fighting(Some(bearer));
            let is_due = match effect.duration.period {
                Period::TurnEnd => own.is_none() && turn.is_none(),
                Period::TurnStart => own == turn,
                _ => fighting(effect.source_actor_id).or(own) == turn,
            };
            is_due && effect.duration.pass(1)
        });
    }

    fn renew(&mut self, id: Uuid) -> Played<()> {
        self.encounter.drop_readied(id);
        for other in &mut self.encounter.combatants {
            other.turn_flags.spent_slot = false;
            other.turn_flags.cast_as_bonus_action = false;
        }
        let combatant = self.encounter.get_mut(id)?;
        (combatant.turn_budget, combatant.turn_flags) = (FRESH, TurnFlags::default());
        let Some(sheet) = self.actors.get_mut(&id).map(Actor::sheet_mut) else {
            return Ok(());
        };
        sheet.recover(Recovery::Turn);
        for (least, uses) in sheet.recharging() {
            if self.dice.roll(Some(id), &Expression::dice(1, 6)).total >= least.get() {
                uses.refill();
            }
        }
        Ok(())
    }

    pub fn end_fight(&mut self, outcome: Option<Outcome>) -> Played<()> {
        // An offer that nobody took holds nothing back, or a player could keep the fight going.
        self.encounter.pending.retain(|it| !matches!(it.occasion, Occasion::Opened { .. }));
        self.encounter.check_nothing_waits()?;
        self.end_period(Period::Encounter);
        self.encounter.readied.clear();
        (self.encounter.active, self.encounter.outcome) = (false, outcome);
        Ok(())
    }

    fn check_turn(&self, id: Uuid) -> Played<&Combatant> {
        let combatant = self.encounter.get(id)?;
        require!(self.encounter.current() == Some(id), "It is not {}'s turn.", combatant.name);
        self.encounter.check_nothing_waits()?;
        Ok(combatant)
    }

    /// The incapacitated may move, as far as their speed lets them.
    pub fn check_may_move(&self, id: Uuid) -> Played<()> {
        let Combatant { name, surprised, .. } = self.check_turn(id)?;
        require!(!surprised, "{name} is surprised, and can only end this turn.");
        self.living(id).map(drop)
    }

    pub fn check_may_act(&self, id: Uuid) -> Played<()> {
        self.check_may_move(id)?;
        self.able(id).map(drop)
    }

    /// Pays for the answer to a choice that was opened, which ends any wait for a trigger.
    pub fn release(&mut self, id: Uuid) -> Played<()> {
        self.encounter.drop_readied(id);
        self.pay(id, Cost::Reaction)
    }

    pub fn check_may_react(&self, id: Uuid) -> Played<()> {
        let Combatant { name, surprised, turn_budget, .. } = self.encounter.get(id)?;
        require!(!surprised && turn_budget.reaction > 0, "{name} has no reaction to take.");
        self.able(id).map(drop)
    }

    pub fn pay(&mut self, id: Uuid, cost: Cost) -> Played<()> {
        match cost {
            Cost::Reaction => self.check_may_react(id)?,
            _ => self.check_may_act(id)?,
        }
        let Combatant { name, turn_budget: budget, .. } = self.encounter.get_mut(id)?;
        let (left, what) = match cost {
            Cost::Action => (&mut budget.main_action, "action"),
            Cost::BonusAction => (&mut budget.bonus_action, "bonus action"),
            Cost::Reaction => (&mut budget.reaction, "reaction"),
            Cost::Special | Cost::Passive => return Ok(()),
        };
        require!(*left > 0, "{name} has no {what} left this turn.");
        *left -= 1;
        Ok(())
    }
}
