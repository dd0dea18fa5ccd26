//! A fight as it is stored, and what can be asked of it. Hit points are on the sheets.

use std::collections::{BTreeSet, VecDeque};

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::{Map, Value};
use uuid::Uuid;

use super::{
    choices::Choice,
    dice::D20,
    game::{CharacterType, Game},
    grid::{BattleMap, CELL_FT, Cell, Note},
    parts::Id,
    stop::{Played, Stop, foul},
    words::{Condition, Edition, words},
};
use crate::json::{List, Text};

pub const MOST_COMBATANTS: usize = 100;
const LOG_LINES: usize = 50;

words! {
    /// The friendly and the hostile are enemies. The neutral are nobody's.
    Disposition: Neutral Friendly Hostile;
    Ending: Victory Defeat Truce Surrender Withdrawal Interrupted Completed;
}

#[derive(Clone, Default, Serialize, Deserialize)]
pub struct Encounter {
    pub id: Uuid,
    pub active: bool,
    pub name: String,
    pub scene_id: Option<Uuid>,
    pub ruleset: Edition,
    /// `None` where the DM keeps track of positions.
    pub battle_map: Option<BattleMap>,
    pub round: i64,
    pub turn_index: usize,
    /// In the order of their turns.
    pub combatants: Vec<Combatant>,
    /// They enter when the next round begins.
    pub reinforcements: Vec<Combatant>,
    pub pending: Vec<Choice>,
    pub readied: Vec<Readied>,
    /// Without a map: the distances that a DM has stated.
    pub distances: List<Gap, 1000>,
    pub notes: List<Note, 100>,
    pub participant_manifest: Option<Map<String, Value>>,
    pub outcome: Option<Outcome>,
    /// The latest deeds.
    pub log: VecDeque<LogLine>,
}

#[derive(Clone, Serialize, Deserialize)]
pub struct Combatant {
    pub actor_id: Uuid,
    pub token_id: Option<Id>,
    pub name: String,
    pub character_type: CharacterType,
    pub initiative: i64,
    pub initiative_roll: Option<D20>,
    pub tie_breaker: i64,
    pub position: Option<Cell>,
    pub deployment_zone_id: Option<Id>,
    pub disposition: Disposition,
    pub hidden: bool,
    pub visible_to_actor_ids: Vec<Uuid>,
    /// What a search must reach, if it hid by a roll.
    pub stealth: Option<i64>,
    /// In 2014, until its first turn ends.
    pub surprised: bool,
    pub reach_ft: i64,
    pub can_share_space: bool,
    pub death_saves: bool,
    pub turns_completed: i64,
    pub turn_budget: TurnBudget,
    pub turn_flags: TurnFlags,
    /// A copy from the sheet, so that reading a fight reads no sheet.
    pub conditions: BTreeSet<Condition>,
}

/// What is left until its next turn.
#[derive(Clone, Copy, Default, Serialize, Deserialize, JsonSchema)]
pub struct TurnBudget {
    pub main_action: i64,
    pub bonus_action: i64,
    pub reaction: i64,
    pub movement: i64,
    pub speed: i64,
    pub object_interaction: i64,
    /// Attacks left of an Attack action that has begun.
    pub attack_budget: i64,
}

/// What it has done since its turn began.
#[derive(Clone, Default, Serialize, Deserialize)]
pub struct TurnFlags {
    pub moved_ft: i64,
    pub dashes: i64,
    pub disengaged: bool,
    pub dodging: bool,
    /// An ally to help, or an enemy to help against.
    pub helping: Option<Uuid>,
    pub light_weapon_used: Option<Id>,
    pub spent_slot: bool,
    pub cast_as_bonus_action: bool,
    pub cast_more_than_a_cantrip: bool,
}

#[derive(Clone, Serialize, Deserialize)]
pub struct Readied {
    pub actor_id: Uuid,
    pub trigger: String,
}

#[derive(Clone, Serialize, Deserialize)]
pub struct Gap {
    pub between: BTreeSet<Uuid>,
    pub feet: i64,
}

/// How a fight ended.
#[derive(Clone, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Outcome {
    /// From the party's side.
    status: Ending,
    /// In a few sentences.
    summary: Text<1, 2000>,
}

#[derive(Clone, Serialize, Deserialize)]
pub struct LogLine {
    round: i64,
    actor_id: Uuid,
    r#type: String,
    #[serde(default, skip_serializing_if = "String::is_empty")]
    note: String,
}

impl Combatant {
    pub fn is_unseen(&self) -> bool {
        !self.shows_to(|_| false)
    }

    /// Whether one who looks through the eyes of the watchers knows where it is.
    pub fn shows_to(&self, is_watcher: impl Fn(Uuid) -> bool) -> bool {
        self.shows(self.conditions.contains(&Condition::Invisible), is_watcher)
    }

    fn shows(&self, is_invisible: bool, is_watcher: impl Fn(Uuid) -> bool) -> bool {
        let mut aware = self.visible_to_actor_ids.iter().copied().chain([self.actor_id]);
        !(self.hidden || is_invisible) || aware.any(is_watcher)
    }

    pub fn is_enemy_of(&self, other: &Self) -> bool {
        let sides = [self.disposition, other.disposition];
        sides.contains(&Disposition::Friendly) && sides.contains(&Disposition::Hostile)
    }
}

impl Encounter {
    pub fn find(&self, id: Uuid) -> Option<&Combatant> {
        self.combatants.iter().find(|combatant| combatant.actor_id == id)
    }

    pub fn get(&self, id: Uuid) -> Played<&Combatant> {
        self.find(id).ok_or_else(|| absent(id))
    }

    pub fn get_mut(&mut self, id: Uuid) -> Played<&mut Combatant> {
        self.combatants.iter_mut().find(|it| it.actor_id == id).ok_or_else(|| absent(id))
    }

    pub fn everyone(&self) -> impl Iterator<Item = &Combatant> {
        self.combatants.iter().chain(&self.reinforcements)
    }

    pub fn current(&self) -> Option<Uuid> {
        let current = self.combatants.get(self.turn_index).filter(|_| self.active);
        current.map(|combatant| combatant.actor_id)
    }

    /// `None` if neither the map nor a DM has said.
    pub fn feet_between(&self, a: Uuid, b: Uuid) -> Option<i64> {
        let on_the_map = || Some(self.find(a)?.position?.feet_to(self.find(b)?.position?));
        let pair = BTreeSet::from([a, b]);
        let stated = || self.distances.iter().find(|gap| gap.between == pair).map(|gap| gap.feet);
        if a == b { Some(0) } else { on_the_map().or_else(stated) }
    }

    pub fn may_touch(&self, a: Uuid, b: Uuid) -> bool {
        self.feet_between(a, b).is_none_or(|feet| feet <= CELL_FT)
    }

    pub fn reveal(&mut self, id: Uuid) {
        if let Ok(combatant) = self.get_mut(id) {
            combatant.hidden = false;
            // Those who saw through its hiding do not thereby see it once it is invisible.
            if combatant.stealth.take().is_some() {
                combatant.visible_to_actor_ids.clear();
            }
        }
    }

    /// Whether an ally was helping it. That help is then used up.
    pub fn take_help(&mut self, id: Uuid) -> bool {
        let helps = |it: &Combatant| {
            it.turn_flags.helping == Some(id) && self.find(id).is_some_and(|to| !it.is_enemy_of(to))
        };
        let helper = self.combatants.iter().position(helps);
        let helper = helper.and_then(|place| self.combatants.get_mut(place));
        helper.and_then(|it| it.turn_flags.helping.take()).is_some()
    }

    pub fn forget_distances_of(&mut self, id: Uuid) {
        self.distances.retain(|gap| !gap.between.contains(&id));
    }

    /// Nobody has said which way it went, so it is taken to have come closer to each.
    pub fn close_distances_of(&mut self, id: Uuid, feet: i64) {
        let own = self.distances.iter_mut().filter(|gap| gap.between.contains(&id));
        own.for_each(|gap| gap.feet -= feet);
        self.distances.retain(|gap| gap.feet > CELL_FT || !gap.between.contains(&id));
    }

    pub fn record(&mut self, actor_id: Uuid, deed: impl ToString, note: impl ToString) {
        let (r#type, note) = (deed.to_string(), note.to_string());
        self.log.push_back(LogLine { round: self.round, actor_id, r#type, note });
        if self.log.len() > LOG_LINES {
            self.log.pop_front();
        }
    }
}

/// One answer for a stranger and for a combatant whom the caller cannot see.
pub fn absent(id: Uuid) -> Stop {
    foul(format!("No combatant `{id}` is in sight in this fight."))
}

impl Game {
    pub fn sees(&self, watcher: Uuid, other: Uuid) -> bool {
        // While a rule runs, the combatant's copy of its conditions may be behind its sheet.
        let is_invisible = self.is(other, Condition::Invisible);
        let shows = match self.encounter.find(other) {
            Some(combatant) => combatant.shows(is_invisible, |id| id == watcher),
            None => !is_invisible,
        };
        watcher == other || shows && !self.is(watcher, Condition::Blinded)
    }

    pub fn is_dodging(&self, id: Uuid) -> bool {
        self.encounter.find(id).is_some_and(|it| it.turn_flags.dodging)
            && self.able(id).is_ok_and(|sheet| sheet.usual_speed() > 0)
    }

    /// Copies into the encounter what it shows of the sheets.
    pub fn refresh_encounter(&mut self) {
        let Encounter { combatants, reinforcements, .. } = &mut self.encounter;
        for combatant in combatants.iter_mut().chain(reinforcements) {
            let Some(sheet) = self.actors.get(&combatant.actor_id).map(|it| &it.sheet) else {
                continue;
            };
            combatant.conditions = sheet.all_conditions();
            combatant.turn_budget.speed = sheet.usual_speed();
            combatant.turn_budget.movement = combatant.feet_left(combatant.turn_budget.speed);
        }
    }
}
