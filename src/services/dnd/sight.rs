//! What one viewer may see of a fight.

use std::collections::VecDeque;

use schemars::JsonSchema;
use serde::Serialize;
use uuid::Uuid;

use super::{
    access::Seat,
    character::Notes,
    rules::{
        choices::{Candidate, Choice, Occasion},
        encounter::{Combatant, Encounter, Gap, LogLine, Outcome, Readied},
        grid::{BattleMap, Bounds, CELL_FT, Cell, Note},
        parts::Id,
        words::Edition,
    },
};
use crate::keyring::sha256_hex;

/// A member's eyes or, without a seat, those that the whole party shares.
pub struct Sight<'a>(Option<&'a Seat>);

#[derive(Serialize, JsonSchema)]
pub struct EncounterView {
    id: Uuid,
    active: bool,
    name: String,
    scene_id: Option<Uuid>,
    positioning_mode: &'static str,
    ruleset: Edition,
    round: i64,
    /// Into `combatants`. Null during the turn of one whom you do not see.
    turn_index: Option<usize>,
    combatants: Vec<CombatantView>,
    battle_map: Option<MapView>,
    #[serde(skip_serializing_if = "Option::is_none")]
    outcome: Option<Outcome>,
    snapshot_role: &'static str,
    combatant_state_is_current: bool,
    /// A DM also gets `pending`, `readied`, `reinforcements` and `log`.
    #[serde(flatten)]
    #[schemars(skip)]
    secrets: Option<Secrets>,
}

#[derive(Serialize)]
struct Secrets {
    reinforcements: Vec<Combatant>,
    pending: Vec<ChoiceView>,
    readied: Vec<Readied>,
    /// Those on combatants are on their sheets. These are a DM's notes on the field.
    effects: Vec<Note>,
    distances: Vec<Gap>,
    participant_manifest: Option<Notes>,
    log: VecDeque<LogLine>,
}

#[derive(Serialize, JsonSchema)]
#[serde(untagged)]
enum CombatantView {
    Seen {
        actor_id: Uuid,
        token_id: Option<Id>,
        name: String,
        initiative: i64,
        position: Option<Cell>,
    },
    /// For a DM, with its settings, `conditions` and `turn_budget`.
    Whole(#[schemars(with = "Notes")] Box<Combatant>),
}

#[derive(Serialize, JsonSchema)]
struct MapView {
    id: Uuid,
    schema_version: u8,
    lifecycle: &'static str,
    source: Source,
    grid: Grid,
    bounds: Bounds,
    /// For a DM, or if the terrain is public.
    #[serde(flatten)]
    terrain: Option<Terrain>,
}

#[derive(Serialize, JsonSchema)]
struct Source {
    kind: &'static str,
}

#[derive(Serialize, JsonSchema)]
struct Grid {
    kind: &'static str,
    cell_ft: i64,
}

#[derive(Serialize, JsonSchema)]
struct Terrain {
    map_revision: i64,
    terrain_public: bool,
    blocked_cells: Vec<Cell>,
    difficult_cells: Vec<Cell>,
    checksum: String,
}

#[derive(Serialize, JsonSchema)]
pub struct ChoiceView {
    id: String,
    kind: &'static str,
    trigger: &'static str,
    actor_id: Uuid,
    /// Whom an opportunity attack would be against, if you see them.
    target_id: Option<Uuid>,
    event: String,
    candidates: Vec<Candidate>,
    status: &'static str,
}

impl<'a> Sight<'a> {
    pub const OF_THE_PARTY: Self = Self(None);

    pub fn of(seat: &'a Seat) -> Self {
        Self(Some(seat))
    }

    pub fn is_a_dms(&self) -> bool {
        self.0.is_some_and(|seat| seat.sees_all)
    }

    /// Whether it may see this character's numbers.
    pub fn knows(&self, actor: Uuid) -> bool {
        self.0.is_some_and(|seat| seat.sees_private(actor))
    }

    pub fn notices(&self, combatant: &Combatant) -> bool {
        combatant.shows_to(|actor| self.knows(actor))
    }

    /// Outside a fight nobody is hidden.
    pub fn notices_id(&self, fight: &Encounter, id: Uuid) -> bool {
        !fight.active || fight.find(id).is_some_and(|combatant| self.notices(combatant))
    }

    pub fn sees_terrain(&self, map: &BattleMap) -> bool {
        map.terrain_public || self.is_a_dms()
    }

    pub fn encounter(&self, fight: Encounter) -> EncounterView {
        let current = fight.combatants.get(fight.turn_index).map(|it| it.actor_id);
        let pending = fight.pending.iter().map(|choice| self.choice(choice, &fight)).collect();
        let seen = Vec::from_iter(fight.combatants.into_iter().filter(|it| self.notices(it)));
        let secrets = self.is_a_dms().then(|| Secrets {
            reinforcements: fight.reinforcements,
            pending,
            readied: fight.readied,
            effects: fight.notes.to_vec(),
            distances: fight.distances.to_vec(),
            participant_manifest: fight.participant_manifest,
            log: fight.log,
        });
        let snapshot_role =
            if fight.active { "live_encounter" } else { "historical_final_encounter" };
        EncounterView {
            id: fight.id,
            active: fight.active,
            name: fight.name,
            scene_id: fight.scene_id,
            positioning_mode: positioning_mode(fight.battle_map.as_ref()),
            ruleset: fight.ruleset,
            round: fight.round,
            turn_index: seen.iter().position(|it| Some(it.actor_id) == current),
            combatants: seen.into_iter().map(|it| self.combatant(it)).collect(),
            battle_map: fight.battle_map.map(|map| self.map(map)),
            outcome: fight.outcome,
            snapshot_role,
            combatant_state_is_current: fight.active,
            secrets,
        }
    }

    pub fn choice(&self, choice: &Choice, fight: &Encounter) -> ChoiceView {
        let (kind, trigger, target_id, event) = match &choice.occasion {
            Occasion::OpportunityAttack { target_id, .. } => {
                ("reaction", "opportunity_attack", Some(*target_id), "movement.leave_reach")
            }
            Occasion::AttackHit { .. } => ("reaction", "attack_hit_defense", None, "attack.hit"),
            Occasion::Opened { event, .. } => ("reaction", "opened", None, &**event),
            Occasion::Ruling { effect } => ("ruling", "attack_on_hit_effect", None, &**effect),
        };
        ChoiceView {
            id: choice.id.clone(),
            kind,
            trigger,
            actor_id: choice.actor_id,
            target_id: target_id.filter(|id| self.notices_id(fight, *id)),
            event: event.into(),
            candidates: choice.occasion.candidates(),
            status: "pending",
        }
    }

    fn combatant(&self, combatant: Combatant) -> CombatantView {
        if self.is_a_dms() {
            return CombatantView::Whole(combatant.into());
        }
        let Combatant { actor_id, token_id, name, initiative, position, .. } = combatant;
        CombatantView::Seen { actor_id, token_id, name, initiative, position }
    }

    fn map(&self, map: BattleMap) -> MapView {
        let cells = (&map.bounds, &map.blocked_cells, &map.difficult_cells);
        let terrain = self.sees_terrain(&map).then(|| Terrain {
            checksum: sha256_hex(serde_json::to_vec(&cells).unwrap_or_default()),
            map_revision: map.map_revision,
            terrain_public: map.terrain_public,
            blocked_cells: map.blocked_cells.iter().copied().collect(),
            difficult_cells: map.difficult_cells.iter().copied().collect(),
        });
        MapView {
            id: map.id,
            schema_version: 1,
            lifecycle: "temporary",
            source: Source { kind: "dm_override" },
            grid: Grid { kind: "square", cell_ft: CELL_FT },
            bounds: map.bounds,
            terrain,
        }
    }
}

pub fn positioning_mode(map: Option<&BattleMap>) -> &'static str {
    if map.is_some() { "grid" } else { "agent" }
}
