//! Starting, joining and ending a fight, and ending a turn.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use uuid::Uuid;

use crate::{
    gate::builtin::{Context, Hints, Tool},
    json::{Int, List, Text},
    refusal::Refusal,
    services::dnd::{
        Dnd,
        arguments::{Aim, GUARDED},
        campaign::Phase,
        character::Notes,
        chronicle::check_nobody_is_talking,
        commit::Answer,
        library,
        rules::{
            dying::DeathSave,
            encounter::{Encounter, MOST_COMBATANTS, Outcome},
            game::Game,
            grid::{BattleMap, Bounds, Cells, Side},
            parts::{Id, Prose, unless_blank},
            roster::Entry,
            stop::{Played, foul, require},
            words::Edition,
        },
        shapes::actions,
        sight::Sight,
        table::Table,
        tale::Tale,
        view::GameTime,
    },
};

/// What comes of the turn passing on.
#[derive(Serialize, JsonSchema)]
pub struct Turned {
    tool_profile: Phase,
    game_time: GameTime,
    /// The server rolls one as a dying combatant's turn begins.
    #[schemars(with = "Vec<Notes>")]
    death_saves: Vec<DeathSave>,
}

impl Turned {
    pub fn new(game: &Game, death_saves: Vec<DeathSave>) -> Self {
        Self { tool_profile: Phase::Combat, game_time: (&game.world).into(), death_saves }
    }
}

impl Tale for Turned {
    fn cut_for(&mut self, sight: &Sight, _: &Encounter) {
        self.death_saves.retain(|save| sight.knows(save.actor_id));
    }
}

/// Starts a fight, rolls the initiatives that are not given, and begins the first turn. For a DM,
/// in play.
#[derive(Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct CombatStart {
    /// The campaign.
    campaign_id: Uuid,
    /// The characters who fight.
    participant_ids: List<Uuid, MOST_COMBATANTS>,
    /// On a `grid` the server keeps positions. With `agent` there is no map, and a target is in
    /// reach unless a DM says otherwise.
    positioning_mode: Positioning,
    /// By `actor_id`. On a grid, each participant needs one with a `position`.
    #[serde(default)]
    participant_config: List<Entry, MOST_COMBATANTS>,
    /// A Host's own notes on who is there. It is shown to DMs, and no rule reads it.
    participant_manifest: Option<Notes>,
    /// Players see it. `Combat`, unless said otherwise.
    name: Option<Text<0, 256>>,
    /// The scene of a module that it takes place in.
    #[serde(default, deserialize_with = "unless_blank")]
    scene_id: Option<Uuid>,
    /// A Host's name for who is in that scene. It changes nothing.
    scope_id: Option<Id>,
    /// For `grid`. Without it, the map is open ground of 12 by 12.
    battle_map: Option<NewMap>,
    /// Refused: templates come in content packs. Give `battle_map`.
    battle_map_template_id: Option<Id>,
    /// Why this map. It changes nothing.
    battle_map_override_reason: Option<Prose>,
    /// If given, it must be the campaign's edition.
    #[serde(default, deserialize_with = "unless_blank")]
    ruleset: Option<Edition>,
}

actions!(Positioning: Grid Agent);

#[derive(Clone, Default, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
struct NewMap {
    /// 12 unless said otherwise. A cell is 5 ft.
    width_cells: Option<Side>,
    /// 12 unless said otherwise.
    height_cells: Option<Side>,
    /// Always 5.
    cell_ft: Option<Int<5, 5, 5>>,
    /// Nobody can enter them.
    blocked_cells: Option<Cells>,
    /// They cost twice as much to enter.
    difficult_cells: Option<Cells>,
    /// Whether players are shown those cells, in the picture too. False unless said otherwise.
    terrain_public: Option<bool>,
}

impl From<NewMap> for BattleMap {
    fn from(new: NewMap) -> Self {
        let [width_cells, height_cells] =
            [new.width_cells, new.height_cells].map(|side| side.unwrap_or_default().get());
        let [blocked_cells, difficult_cells] = [new.blocked_cells, new.difficult_cells]
            .map(|cells| cells.unwrap_or_default().iter().copied().collect());
        Self {
            id: Uuid::new_v4(),
            map_revision: 1,
            bounds: Bounds { width_cells, height_cells },
            blocked_cells,
            difficult_cells,
            terrain_public: new.terrain_public == Some(true),
        }
    }
}

impl Tool for CombatStart {
    type Domain = Dnd;
    type Output = Answer<Turned>;

    const NAME: &str = "combat_start";
    const HINTS: Hints = Hints::ADDS_ONCE;
    const COMMON: &[&str] = GUARDED;

    fn normalise(&mut self) -> Result<(), Refusal> {
        let why = if self.battle_map_template_id.as_ref().is_some_and(|id| !id.is_empty()) {
            "Map templates come in content packs, which are not served here. Give `battle_map`."
        } else if self.positioning_mode == Positioning::Agent && self.battle_map.is_some() {
            "`agent` positioning takes no `battle_map`."
        } else {
            return Ok(());
        };
        Err(Refusal::invalid("battle_map", why))
    }

    fn aim(&self) -> Aim {
        self.campaign_id.into()
    }

    fn run(&self, context: &mut Context<Dnd>) -> Result<Self::Output, Refusal> {
        check_nobody_is_talking(context)?;
        let seat = context.scope.seat()?;
        seat.campaign.check_edition("ruleset", self.ruleset)?;
        self.scene_id.iter().try_for_each(|id| library::scene(context.db, seat, *id).map(drop))?;
        let is_on_a_grid = self.positioning_mode == Positioning::Grid;
        let name = self.name.as_deref().map(str::trim).filter(|name| !name.is_empty());
        let encounter = Encounter {
            id: Uuid::new_v4(),
            name: name.unwrap_or("Combat").into(),
            scene_id: self.scene_id,
            battle_map: is_on_a_grid.then(|| self.battle_map.clone().unwrap_or_default().into()),
            participant_manifest: self.participant_manifest.clone(),
            ..Encounter::default()
        };
        Table::set(context, &self.participant_ids)?.play(context, |game| {
            let saves = game.start_fight(encounter, self.entries()?)?;
            Ok(Turned::new(game, saves))
        })
    }
}

impl CombatStart {
    fn entries(&self) -> Played<Vec<(Uuid, Entry)>> {
        let mut left = Vec::from_iter(self.participant_config.iter());
        let entry = |&id: &Uuid| {
            let place = left.iter().position(|entry| entry.actor_id == Some(id));
            (id, place.map(|place| left.remove(place).clone()).unwrap_or_default())
        };
        let entries = self.participant_ids.iter().map(entry).collect();
        require!(
            left.is_empty(),
            "Each `participant_config` needs the `actor_id` of another participant."
        );
        Ok(entries)
    }
}

/// Adds a character to the fight. It enters when the next round begins. For a DM.
#[derive(Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct CombatJoin {
    /// The campaign.
    campaign_id: Uuid,
    /// Who joins.
    actor_id: Uuid,
    /// On a grid it needs a `position`.
    #[serde(default)]
    participant_config: Entry,
}

impl Tool for CombatJoin {
    type Domain = Dnd;
    type Output = Answer<Turned>;

    const NAME: &str = "combat_join";
    const HINTS: Hints = Hints::ADDS_ONCE;
    const COMMON: &[&str] = GUARDED;

    fn aim(&self) -> Aim {
        self.campaign_id.into()
    }

    fn run(&self, context: &mut Context<Dnd>) -> Result<Self::Output, Refusal> {
        Table::set(context, &[self.actor_id])?.play(context, |game| {
            if self.participant_config.actor_id.is_some_and(|id| id != self.actor_id) {
                return Err(foul("`participant_config` is for another `actor_id`."));
            }
            game.join(self.actor_id, self.participant_config.clone())?;
            game.encounter.check_watchers(self.actor_id)?;
            Ok(Turned::new(game, Vec::new()))
        })
    }
}

/// Ends the turn of a combatant that you control, and begins the next. The dead are skipped.
#[derive(Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct CombatEndTurn {
    /// The campaign.
    campaign_id: Uuid,
    /// Whose turn it is.
    actor_id: Uuid,
}

impl Tool for CombatEndTurn {
    type Domain = Dnd;
    type Output = Answer<Turned>;

    const NAME: &str = "combat_end_turn";
    const HINTS: Hints = Hints::OVERWRITES;
    const COMMON: &[&str] = GUARDED;

    fn aim(&self) -> Aim {
        self.campaign_id.into()
    }

    fn run(&self, context: &mut Context<Dnd>) -> Result<Self::Output, Refusal> {
        Table::for_actor(context, self.actor_id, &[])?.play(context, |game| {
            let saves = game.end_turn(self.actor_id)?;
            Ok(Turned::new(game, saves))
        })
    }
}

/// Ends the fight, and returns to play. No choice may be pending. For a DM.
#[derive(Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct CombatEnd {
    /// The campaign.
    campaign_id: Uuid,
    /// How it ended.
    outcome: Option<Outcome>,
}

#[derive(Serialize, JsonSchema)]
pub struct Ended {
    ended: bool,
    outcome: Option<Outcome>,
    tool_profile: Phase,
    /// Those who are left dying. See `character_state_change`.
    post_combat_recovery: Vec<Dying>,
}

#[derive(Serialize, JsonSchema)]
struct Dying {
    actor_id: Uuid,
    allowed_actions: [&'static str; 3],
}

impl Tale for Ended {}

impl Tool for CombatEnd {
    type Domain = Dnd;
    type Output = Answer<Ended>;

    const NAME: &str = "combat_end";
    const HINTS: Hints = Hints::OVERWRITES;
    const COMMON: &[&str] = GUARDED;

    fn aim(&self) -> Aim {
        self.campaign_id.into()
    }

    fn run(&self, context: &mut Context<Dnd>) -> Result<Self::Output, Refusal> {
        Table::set(context, &[])?.play(context, |game| {
            game.end_fight(self.outcome.clone())?;
            let all = game.encounter.everyone().map(|combatant| combatant.actor_id);
            let dying = all.filter(|id| game.check_dying(*id).is_ok());
            let allowed_actions = ["death_save", "stabilize", "heal"];
            Ok(Ended {
                ended: true,
                outcome: self.outcome.clone(),
                tool_profile: Phase::Play,
                post_combat_recovery: dying
                    .map(|actor_id| Dying { actor_id, allowed_actions })
                    .collect(),
            })
        })
    }
}
