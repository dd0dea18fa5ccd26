//! A campaign as one member may see it. No view holds the dice seed.

use schemars::JsonSchema;
use serde::Serialize;
use uuid::Uuid;

use super::{
    SYSTEM,
    access::Seat,
    campaign::{Phase, Settings, StreamReceipt},
    character::Notes,
    rules::{
        inventory::Inventory,
        stream::ALGORITHM,
        time::{Date, TICK_SECONDS, Visibility, World, WorldEffect},
    },
    sight::{EncounterView, Sight},
    table,
};
use crate::{refusal::Refusal, store::Db};

/// No tool here archives a campaign.
pub const ACTIVE: &str = "active";

#[derive(Serialize, JsonSchema)]
pub struct CampaignView {
    id: Uuid,
    system_id: &'static str,
    slug: String,
    name: String,
    pub status: &'static str,
    description: String,
    settings: Settings,
    state: State,
    /// True when `state` is cut to what a player may see.
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    state_redacted: bool,
    revision: i64,
    effective_game_phase: Phase,
    /// True if the creator chose the dice seed, and so can foresee the rolls.
    seeded: bool,
}

#[derive(Serialize, JsonSchema)]
struct State {
    #[serde(skip_serializing_if = "Option::is_none")]
    random_stream: Option<RandomStream>,
    game_phase: Phase,
    game_time: GameTime,
    #[serde(skip_serializing_if = "Option::is_none")]
    world_time: Option<Date>,
    party: Party,
    #[schemars(with = "Vec<Notes>")]
    world_effects: Vec<WorldEffect>,
    /// As `combat_query` gives it.
    #[serde(skip_serializing_if = "Option::is_none")]
    #[schemars(with = "Option<Notes>")]
    combat: Option<Combat>,
}

#[derive(Serialize, JsonSchema)]
struct RandomStream {
    algorithm: &'static str,
    position: i64,
    last_receipt: Option<StreamReceipt>,
}

#[derive(Serialize, JsonSchema)]
pub struct GameTime {
    schema_version: u8,
    tick_seconds: i64,
    elapsed_ticks: i64,
}

impl From<&World> for GameTime {
    fn from(world: &World) -> Self {
        Self { schema_version: 1, tick_seconds: TICK_SECONDS, elapsed_ticks: world.elapsed_ticks }
    }
}

/// What the party owns together.
#[derive(Serialize, JsonSchema)]
pub struct Party {
    #[schemars(with = "Notes")]
    pub inventory: Inventory,
    notes: String,
}

impl From<World> for Party {
    fn from(World { inventory, notes, .. }: World) -> Self {
        Self { inventory: inventory.complete().unwrap_or_default(), notes }
    }
}

#[derive(Serialize)]
#[serde(untagged)]
enum Combat {
    Shown(Box<EncounterView>),
    Over { active: bool },
}

impl CampaignView {
    pub fn of(db: &mut Db, seat: &Seat) -> Result<Self, Refusal> {
        let Seat { campaign, sees_all, .. } = seat;
        let (world, encounter) = table::state(db, campaign.id)?;
        let random_stream = sees_all.then(|| RandomStream {
            algorithm: ALGORITHM,
            position: campaign.position,
            last_receipt: campaign.last_receipt.clone(),
        });
        let combat = encounter.map(|fight| match fight.active || *sees_all {
            true => Combat::Shown(Sight::of(seat).encounter(fight).into()),
            false => Combat::Over { active: false },
        });
        let effects =
            world.effects.iter().filter(|it| *sees_all || it.visibility != Visibility::Dm);
        Ok(Self {
            id: campaign.id,
            system_id: SYSTEM,
            slug: slug(&campaign.name),
            name: campaign.name.clone(),
            status: ACTIVE,
            description: campaign.description.clone(),
            settings: campaign.settings.clone(),
            state: State {
                random_stream,
                game_phase: if campaign.phase == Phase::Combat {
                    Phase::Play
                } else {
                    campaign.phase
                },
                game_time: (&world).into(),
                world_time: world.date(),
                world_effects: effects.cloned().collect(),
                party: world.into(),
                combat,
            },
            state_redacted: !sees_all,
            revision: campaign.revision,
            effective_game_phase: campaign.phase,
            seeded: campaign.seeded,
        })
    }
}

/// Nothing is looked up by its slug, so two campaigns can share one.
fn slug(name: &str) -> String {
    let words = name.split(|letter: char| !letter.is_alphanumeric());
    Vec::from_iter(words.filter(|word| !word.is_empty())).join("-").to_lowercase()
}
