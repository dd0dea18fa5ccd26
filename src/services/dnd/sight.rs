//! What one viewer may see of a fight, and of what happens in it.

use std::collections::VecDeque;

use schemars::JsonSchema;
use serde::Serialize;
use uuid::Uuid;

use super::{
    access::Seat,
    character::Notes,
    resolutions::Verdict,
    rules::{
        attack::Attack,
        choices::{Candidate, Choice, Occasion},
        encounter::{Combatant, Encounter, Gap, LogLine, Outcome, Readied},
        grid::{BattleMap, Bounds, CELL_FT, Cell, Note},
        impact::Used,
        parts::Id,
        sheet::Sheet,
        words::Edition,
    },
};
use crate::keyring::sha256_hex;

/// A member's eyes or, without a seat, those that the whole party shares.
pub struct Sight<'a>(Option<&'a Seat>);

/// What a rule has to tell.
pub trait Tale {
    /// Takes out what this viewer may not see.
    fn cut_for(&mut self, _: &Sight, _: &Encounter) {}

    fn verdict(&self) -> Verdict {
        Verdict::default()
    }

    fn awaits_defence(&self) -> bool {
        false
    }
}

/// A tale under the key `result`.
#[derive(Serialize, JsonSchema)]
pub struct Told<T> {
    pub result: T,
}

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
        let mut through = combatant.visible_to_actor_ids.iter().chain([&combatant.actor_id]);
        !combatant.is_unseen() || through.any(|actor| self.knows(*actor))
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

    /// An effect is felt, but its source may be one whom nobody has seen.
    pub fn cut_sheet(&self, sheet: &mut Sheet) {
        for effect in sheet.effects.iter_mut() {
            if effect.source_actor_id.is_some_and(|source| !self.knows(source)) {
                (effect.source_actor_id, effect.source_effect_id) = (None, None);
            }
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

impl<T: Tale> Tale for Told<T> {
    fn cut_for(&mut self, sight: &Sight, fight: &Encounter) {
        self.result.cut_for(sight, fight);
    }

    fn verdict(&self) -> Verdict {
        self.result.verdict()
    }

    fn awaits_defence(&self) -> bool {
        self.result.awaits_defence()
    }
}

impl Tale for Attack {
    fn cut_for(&mut self, sight: &Sight, _: &Encounter) {
        if !sight.is_a_dms() {
            (self.odds, self.damage) = (None, None);
        }
    }

    fn verdict(&self) -> Verdict {
        Verdict::of_attack(self)
    }

    fn awaits_defence(&self) -> bool {
        self.awaits_defence
    }
}

impl Tale for Used {
    fn cut_for(&mut self, sight: &Sight, fight: &Encounter) {
        let user = self.actor_id;
        self.targets.retain(|it| it.target_id == user || sight.notices_id(fight, it.target_id));
        for impact in &mut self.targets {
            impact.attack.iter_mut().for_each(|attack| attack.cut_for(sight, fight));
            if !sight.knows(impact.target_id) {
                (impact.save, impact.damage, impact.healing) = (None, None, None);
            }
            // A hit that waited for a defence is an attack still, and its dice are the attacker's.
            if impact.hit.is_some() && !sight.is_a_dms() {
                impact.damage = None;
            }
        }
    }
}
