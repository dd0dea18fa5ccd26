//! Who is in a fight: entering it, initiative, and leaving.

use std::cmp::Reverse;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use uuid::Uuid;

use super::{
    dice::{D20, Mode},
    dying::DeathSave,
    effect::{Duration, Effect, Period},
    encounter::{Combatant, Disposition, Encounter, MOST_COMBATANTS, TurnFlags},
    game::{Actor, CharacterType, Game},
    grid::{CELL_FT, Cell},
    parts::{Bonus, Id},
    stop::{Played, require},
    turns::FRESH,
    words::Condition,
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
        for given in entry.source_conditions.as_deref().unwrap_or_default() {
            self.add_effect(actor_id, for_the_fight(given.condition))?;
        }
        let surprised = entry.surprised == Some(true);
        let roll = entry.initiative.is_none().then(|| self.roll_initiative(actor_id, surprised));
        let (roll, stated) = (roll.transpose()?, entry.initiative.unwrap_or_default().get());
        // After a departure its place may be another's, and random ids would then decide.
        let is_free = |tie: &i64| self.encounter.everyone().all(|it| it.tie_breaker != *tie);
        let tie_breaker = entry.tie_breaker.map(Int::get).or((place as i64..).find(is_free));
        let combatant = Combatant {
            actor_id,
            token_id: entry.token_id,
            name,
            character_type,
            initiative: roll.as_ref().map_or(stated, |it| it.total),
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

    fn roll_initiative(&mut self, id: Uuid, surprised: bool) -> Played<D20> {
        let sheet = self.sheet(id)?;
        let is_2024 = !sheet.is_2014();
        let is_slow = is_2024 && (surprised || sheet.is(Condition::Incapacitated));
        let is_quick = is_2024 && sheet.is(Condition::Invisible);
        let mode = Mode::new(is_quick, is_slow || self.is_hampered(id));
        let bonus = sheet.initiative();
        Ok(self.dice.d20(Some(id), mode, bonus))
    }

    pub(super) fn admit_reinforcements(&mut self) {
        let Encounter { combatants, reinforcements, .. } = &mut self.encounter;
        combatants.append(reinforcements);
        combatants.sort_by_key(|it| (Reverse(it.initiative), it.tie_breaker, it.actor_id));
    }

    /// It leaves at once.
    pub fn depart(&mut self, id: Uuid) -> Played<Vec<DeathSave>> {
        let fight = &mut self.encounter;
        fight.forget_distances_of(id);
        for other in fight.combatants.iter_mut().chain(&mut fight.reinforcements) {
            other.visible_to_actor_ids.retain(|watcher| *watcher != id);
        }
        if fight.reinforcements.extract_if(.., |it| it.actor_id == id).count() > 0 {
            return Ok(Vec::new());
        }
        let was_acting = fight.get(id).map(|_| fight.current() == Some(id))?;
        require!(fight.combatants.len() > 1, "The last combatant cannot leave. Use combat_end.");
        let before = fight.combatants.iter().take(fight.turn_index);
        fight.turn_index -= before.filter(|it| it.actor_id == id).count();
        fight.combatants.retain(|it| it.actor_id != id);
        fight.drop_choices_about(id);
        self.let_go(id)?;
        if was_acting { self.begin_turn() } else { Ok(Vec::new()) }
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
