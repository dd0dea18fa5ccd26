//! How a fight begins and ends, whose turn it is, and what a turn pays for.

use std::cmp::Reverse;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use uuid::Uuid;

use super::{
    check::Edge,
    dice::Mode,
    effect::{Duration, Effect, Period},
    encounter::{
        Combatant, Disposition, Encounter, MOST_COMBATANTS, Outcome, TurnBudget, TurnFlags,
    },
    expression::Expression,
    game::{Actor, CharacterType, Game, Played, foul, require},
    grid::{CELL_FT, Cell},
    harm::DeathSave,
    parts::{Bonus, Id},
    powers::{Recovery, Resource},
    words::{Condition, Cost},
};
use crate::json::{Int, List};

/// How one character enters a fight.
#[derive(Clone, Default, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Entry {
    /// Whose entry this is.
    pub actor_id: Option<Uuid>,
    /// Needed on a grid, and refused without one.
    position: Option<Cell>,
    /// Rolled if it is not given.
    initiative: Option<Bonus>,
    /// Among equal initiatives, the lower goes first. Otherwise the one who was named first does.
    tie_breaker: Option<Bonus>,
    /// Otherwise a `pc` is friendly, a `monster` hostile, and an `npc` neutral.
    disposition: Option<Disposition>,
    /// Players are not shown it until it attacks, casts or is revealed.
    hidden: Option<bool>,
    /// Combatants who see it even while it is hidden or invisible.
    pub visible_to_actor_ids: Option<List<Uuid, MOST_COMBATANTS>>,
    /// In 2014 it loses its first turn. In 2024 it has disadvantage on initiative.
    surprised: Option<bool>,
    /// For opportunity attacks, if that is more than its weapons reach.
    reach_ft: Option<Int<0, 1000>>,
    /// Whether it may stand on another's cell.
    can_share_space: Option<bool>,
    /// Whether 0 hit points leave it dying, and not dead. Otherwise true for a `pc` alone.
    death_saves: Option<bool>,
    /// A Host's own name for its token.
    token_id: Option<Id>,
    /// A Host's own name for where it came in.
    deployment_zone_id: Option<Id>,
    /// Conditions that it starts with, and loses when the fight ends.
    source_conditions: Option<List<SourceCondition, 16>>,
}

#[derive(Clone, Serialize, Deserialize, JsonSchema)]
struct SourceCondition {
    /// The condition.
    condition: Condition,
}

const FRESH: TurnBudget = TurnBudget {
    main_action: 1,
    bonus_action: 1,
    reaction: 1,
    movement: 0,
    speed: 0,
    object_interaction: 1,
    attack_budget: 0,
};

impl Game {
    pub fn start_fight(
        &mut self,
        encounter: Encounter,
        entries: Vec<(Uuid, Entry)>,
    ) -> Played<Vec<DeathSave>> {
        require!(!entries.is_empty(), "A fight needs a participant.");
        self.encounter = Encounter { active: true, round: 1, ruleset: self.edition, ..encounter };
        self.encounter.battle_map.iter().try_for_each(|map| map.check_marks())?;
        entries.into_iter().try_for_each(|(id, entry)| self.join(id, entry))?;
        self.encounter.everyone().try_for_each(|it| self.encounter.check_watchers(it.actor_id))?;
        self.admit_reinforcements();
        self.begin_turn()
    }

    /// It enters when the next round begins.
    pub fn join(&mut self, actor_id: Uuid, entry: Entry) -> Played<()> {
        self.living(actor_id)?;
        let Actor { name, kind, .. } = self.actor(actor_id)?;
        let (name, character_type, place) =
            (name.clone(), *kind, self.encounter.everyone().count());
        let is_new = self.encounter.everyone().all(|other| other.actor_id != actor_id);
        require!(is_new, "{name} is in this fight already.");
        require!(place < MOST_COMBATANTS, "A fight has at most {MOST_COMBATANTS} combatants.");
        for SourceCondition { condition } in entry.source_conditions.iter().flat_map(|it| it.iter())
        {
            self.add_effect(actor_id, for_the_fight(*condition))?;
        }
        let surprised = entry.surprised == Some(true);
        let (mode, bonus) = self.initiative_terms(actor_id, surprised)?;
        let roll = entry.initiative.is_none().then(|| self.dice.d20(Some(actor_id), mode, bonus));
        // After a departure its place may be another's, and random ids would then decide.
        let is_free = |tie: &i64| self.encounter.everyone().all(|it| it.tie_breaker != *tie);
        let tie_breaker = entry.tie_breaker.map(Int::get).or((place as i64..).find(is_free));
        let combatant = Combatant {
            actor_id,
            token_id: entry.token_id,
            name,
            character_type,
            initiative: roll
                .as_ref()
                .map_or(entry.initiative.unwrap_or_default().get(), |it| it.total),
            initiative_roll: roll,
            tie_breaker: tie_breaker.unwrap_or_default(),
            position: entry.position,
            deployment_zone_id: entry.deployment_zone_id,
            disposition: entry.disposition.unwrap_or(character_type.usual_side()),
            hidden: entry.hidden == Some(true),
            visible_to_actor_ids: entry.visible_to_actor_ids.unwrap_or_default().to_vec(),
            stealth: None,
            surprised: surprised && self.sheet(actor_id)?.is_2014(),
            reach_ft: entry.reach_ft.map_or(CELL_FT, Int::get),
            can_share_space: entry.can_share_space == Some(true),
            death_saves: entry.death_saves.unwrap_or(character_type == CharacterType::Pc),
            turns_completed: 0,
            turn_budget: FRESH,
            turn_flags: TurnFlags::default(),
            conditions: <_>::default(),
        };
        self.check_place(&combatant, combatant.position, |_| true)?;
        self.encounter.reinforcements.push(combatant);
        Ok(())
    }

    fn initiative_terms(&self, id: Uuid, surprised: bool) -> Played<(Mode, i64)> {
        let sheet = self.sheet(id)?;
        let is_2024 = !sheet.is_2014();
        let is_slow = is_2024 && (surprised || sheet.is(Condition::Incapacitated));
        let is_quick = is_2024 && sheet.is(Condition::Invisible);
        Ok((Mode::new(is_quick, is_slow || sheet.is_hampered()), sheet.initiative()))
    }

    fn admit_reinforcements(&mut self) {
        let Encounter { combatants, reinforcements, .. } = &mut self.encounter;
        combatants.append(reinforcements);
        combatants.sort_by_key(|it| (Reverse(it.initiative), it.tie_breaker, it.actor_id));
    }

    /// It leaves at once.
    pub fn depart(&mut self, id: Uuid) -> Played<Vec<DeathSave>> {
        let fight = &mut self.encounter;
        if fight.reinforcements.extract_if(.., |it| it.actor_id == id).count() > 0 {
            return Ok(Vec::new());
        }
        let was_acting = fight.get(id).map(|_| fight.current() == Some(id))?;
        require!(fight.combatants.len() > 1, "The last combatant cannot leave. Use combat_end.");
        let before = fight.combatants.iter().take(fight.turn_index);
        fight.turn_index -= before.filter(|it| it.actor_id == id).count();
        fight.combatants.retain(|it| it.actor_id != id);
        fight.drop_choices_about(id);
        if was_acting { self.begin_turn() } else { Ok(Vec::new()) }
    }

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
        let saves = effects.filter_map(|it| Some((it.id.clone(), it.save_ends.clone()?)));
        for (effect, save) in Vec::from_iter(saves) {
            let save =
                self.save(id, save.ability, save.dc.map_or(10, Int::get), Edge::default())?;
            self.end_effects(id, |held| held.id == effect && save.success)?;
        }
        Ok(())
    }

    /// Begins the turn at `turn_index`, or the next one that belongs to someone alive.
    fn begin_turn(&mut self) -> Played<Vec<DeathSave>> {
        let mut saves = Vec::new();
        for _ in 0..self.encounter.everyone().count() + self.encounter.combatants.len() {
            if self.encounter.turn_index >= self.encounter.combatants.len() {
                self.begin_round()?;
            }
            let id = self.encounter.current().ok_or_else(|| foul("No fight is under way."))?;
            self.count_down(Some(id))?;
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

    fn begin_round(&mut self) -> Played<()> {
        self.world.pass(1);
        self.count_down(None)?;
        self.encounter.round += 1;
        self.encounter.turn_index = 0;
        self.admit_reinforcements();
        Ok(())
    }

    /// An effect's round passes as the turn of its source begins, or else of its bearer. If neither
    /// fights, it passes with the round, which `None` stands for.
    fn count_down(&mut self, turn: Option<Uuid>) -> Played<()> {
        let fighters = Vec::from_iter(self.encounter.combatants.iter().map(|it| it.actor_id));
        let fighting = |id: Option<Uuid>| id.filter(|id| fighters.contains(id));
        for bearer in self.cast() {
            self.end_effects(bearer, |effect| {
                let own = fighting(Some(bearer));
                let is_due = match effect.duration.period {
                    Period::TurnEnd => own.is_none() && turn.is_none(),
                    Period::TurnStart => own == turn,
                    _ => fighting(effect.source_actor_id).or(own) == turn,
                };
                is_due && effect.duration.pass(1)
            })?;
        }
        Ok(())
    }

    fn renew(&mut self, id: Uuid) -> Played<()> {
        self.encounter.readied.retain(|readied| readied.actor_id != id);
        for other in &mut self.encounter.combatants {
            other.turn_flags.spent_slot = false;
            other.turn_flags.cast_as_bonus_action = false;
        }
        let combatant = self.encounter.get_mut(id)?;
        (combatant.turn_budget, combatant.turn_flags) = (FRESH, TurnFlags::default());
        let Some(sheet) = self.actors.get_mut(&id).map(Actor::sheet_mut) else {
            return Ok(());
        };
        sheet.recover(|when| when == Recovery::Turn);
        for activity in sheet.content.all_activities_mut() {
            let is_spent = |uses: &&mut Resource| uses.value < uses.max;
            if let Some((least, uses)) =
                activity.recharge_on.zip(activity.uses.as_mut().filter(is_spent))
                && self.dice.roll(Some(id), &Expression::dice(1, 6)).total >= least.get()
            {
                uses.refill();
            }
        }
        Ok(())
    }

    pub fn end_fight(&mut self, outcome: Option<Outcome>) -> Played<()> {
        self.encounter.check_nothing_waits()?;
        self.end_period(Period::Encounter)?;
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

    /// Whether it may do anything at all on its own turn, now.
    pub fn check_may_act(&self, id: Uuid) -> Played<()> {
        let Combatant { name, surprised, .. } = self.check_turn(id)?;
        require!(!surprised, "{name} is surprised, and can only end this turn.");
        self.able(id).map(drop)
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

impl CharacterType {
    pub fn usual_side(self) -> Disposition {
        match self {
            Self::Pc => Disposition::Friendly,
            Self::Npc => Disposition::Neutral,
            Self::Monster => Disposition::Hostile,
        }
    }
}

fn for_the_fight(condition: Condition) -> Effect {
    Effect {
        id: Id::cut(&format!("encounter:{condition}")),
        name: Id::cut(condition.into()),
        duration: Duration { period: Period::Encounter, ..Duration::default() },
        conditions: vec![condition].try_into().ok(),
        ..Effect::default()
    }
}
