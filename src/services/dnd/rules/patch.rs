//! A DM's changes to the field of a fight.

use std::collections::BTreeSet;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::Value;
use uuid::Uuid;

use super::{
    dying::DeathSave,
    encounter::{Encounter, Gap, MOST_COMBATANTS},
    game::Game,
    grid::{BattleMap, Cell, Cells, Note},
    parts::{Label, Prose},
    stop::{Played, foul, require},
};
use crate::{
    json::{Int, List, Text},
    refusal::read_json,
};

#[derive(Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Patch {
    /// `blocked_cells`, `difficult_cells`, `terrain_public`, `combatant_visibility`,
    /// `combatant_departure` or `combatant_distance`. Any other is a note for DMs, which replaces
    /// one of the same key, and which no rule reads.
    key: Text<1, 300>,
    /// The fields that its key takes or, for a note, anything.
    #[serde(default)]
    #[schemars(with = "Either")]
    value: Value,
}

#[derive(JsonSchema)]
#[serde(untagged)]
#[expect(dead_code, reason = "only its schema is used")]
enum Either {
    Fields(Fields),
    Note(Value),
}

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
struct Fields {
    /// For `blocked_cells` and `difficult_cells`.
    add: Option<Cells>,
    /// For `blocked_cells` and `difficult_cells`.
    remove: Option<Cells>,
    /// For `terrain_public`: whether players are shown those cells.
    public: Option<bool>,
    /// For the keys about a combatant: which.
    actor_id: Option<Uuid>,
    /// For `combatant_visibility`.
    hidden: Option<bool>,
    /// For `combatant_visibility`: who sees it even so.
    visible_to_actor_ids: Option<List<Uuid, MOST_COMBATANTS>>,
    /// For `combatant_distance`, without a grid: the other one. A move of either shortens it.
    target_id: Option<Uuid>,
    /// For `combatant_distance`.
    distance_ft: Option<Int<0, 100_000>>,
    /// Why. It goes in the fight's log.
    reason: Option<Prose>,
}

impl Patch {
    fn fields(&self) -> Played<Fields> {
        let shape = "an object, such as {\"add\": [{\"x\": 1, \"y\": 2}]}";
        require!(self.value.is_object(), "The `value` of a `{}` patch is {shape}.", self.key);
        read_json(&self.value).map_err(|why| foul(format!("In the `{}` patch: {why}", self.key)))
    }

    fn need<T>(&self, value: Option<T>, name: &str) -> Played<T> {
        value.ok_or_else(|| foul(format!("The `{}` patch needs `value.{name}`.", self.key)))
    }

    fn mark(&self, cells: &mut BTreeSet<Cell>) -> Played<()> {
        let Fields { add, remove, .. } = self.fields()?;
        self.need(add.as_ref().or(remove.as_ref()), "add")?;
        for cell in remove.unwrap_or_default().iter() {
            cells.remove(cell);
        }
        cells.extend(add.unwrap_or_default().iter());
        Ok(())
    }
}

impl Game {
    /// A departure can begin another's turn, and so a death save.
    pub fn patch(&mut self, patches: &[Patch]) -> Played<Vec<DeathSave>> {
        require!(!patches.is_empty(), "Give at least one patch.");
        let mut departures = Vec::new();
        for patch in patches {
            match &*patch.key.trim().to_lowercase() {
                "blocked_cells" => patch.mark(&mut self.encounter.redraw()?.blocked_cells)?,
                "difficult_cells" => patch.mark(&mut self.encounter.redraw()?.difficult_cells)?,
                "terrain_public" => {
                    self.encounter.redraw()?.terrain_public =
                        patch.need(patch.fields()?.public, "public")?;
                }
                "combatant_visibility" => self.encounter.set_visibility(patch)?,
                "combatant_distance" => self.encounter.set_distance(patch)?,
                "combatant_departure" => {
                    let Fields { actor_id, reason, .. } = patch.fields()?;
                    let id = patch.need(actor_id, "actor_id")?;
                    self.encounter.record(id, "departure", reason.unwrap_or_default());
                    departures.push(id);
                }
                _ => self.encounter.note(patch)?,
            }
        }
        self.check_terrain(&departures)?;
        if let Some(map) = &mut self.encounter.battle_map {
            map.map_revision += 1;
        }
        // Last, so that no refusal hangs on the dice of the next turn.
        let mut saves = Vec::new();
        for id in departures {
            saves.extend(self.depart(id)?);
        }
        Ok(saves)
    }

    /// Its marks must be on the map, and nobody who stays may be left in a wall.
    fn check_terrain(&self, leaving: &[Uuid]) -> Played<()> {
        let Some(map) = &self.encounter.battle_map else { return Ok(()) };
        map.check_marks()?;
        let staying = self.encounter.everyone().filter(|it| !leaving.contains(&it.actor_id));
        let living = staying.filter(|it| self.living(it.actor_id).is_ok());
        for cell in living.filter_map(|combatant| combatant.position) {
            require!(!map.blocked_cells.contains(&cell), "Move the combatant off {cell} first.");
        }
        Ok(())
    }
}

impl Encounter {
    fn redraw(&mut self) -> Played<&mut BattleMap> {
        self.battle_map.as_mut().ok_or_else(|| foul("This fight has no grid."))
    }

    fn set_visibility(&mut self, patch: &Patch) -> Played<()> {
        let Fields { actor_id, hidden, visible_to_actor_ids: watchers, reason, .. } =
            patch.fields()?;
        let id = patch.need(actor_id, "actor_id")?;
        patch.need(hidden.or(watchers.as_ref().map(|_| true)), "hidden")?;
        let combatant = self.get_mut(id)?;
        if let Some(hidden) = hidden {
            (combatant.hidden, combatant.stealth) = (hidden, None);
            combatant.visible_to_actor_ids.clear();
        }
        if let Some(watchers) = watchers {
            combatant.visible_to_actor_ids = watchers.to_vec();
        }
        self.record(id, "visibility", reason.unwrap_or_default());
        self.check_watchers(id)
    }

    /// Those who are said to see it must be in the fight.
    pub fn check_watchers(&self, id: Uuid) -> Played<()> {
        let seen = self.everyone().filter(|combatant| combatant.actor_id == id);
        let mut watchers = seen.flat_map(|combatant| &combatant.visible_to_actor_ids);
        let are_here = watchers.all(|id| self.everyone().any(|other| other.actor_id == *id));
        require!(are_here, "`visible_to_actor_ids` names someone who is not in this fight.");
        Ok(())
    }

    fn set_distance(&mut self, patch: &Patch) -> Played<()> {
        require!(self.battle_map.is_none(), "On a grid, distances follow from positions.");
        let Fields { actor_id, target_id, distance_ft, .. } = patch.fields()?;
        let between = BTreeSet::from([
            patch.need(actor_id, "actor_id")?,
            patch.need(target_id, "target_id")?,
        ]);
        between.iter().try_for_each(|id| self.get(*id).map(drop))?;
        self.distances.retain(|gap| gap.between != between);
        let gap = Gap { between, feet: patch.need(distance_ft, "distance_ft")?.get() };
        self.distances
            .push(gap)
            .map_err(|most| foul(format!("A fight keeps at most {most} distances.")))
    }

    fn note(&mut self, Patch { key, value }: &Patch) -> Played<()> {
        let note = Note { key: Label::cut(key.trim()), value: value.clone() };
        self.notes.retain(|other| other.key != note.key);
        self.notes.push(note).map_err(|most| foul(format!("A fight keeps at most {most} notes.")))
    }
}
