//! A campaign as one member may see it. No view holds the dice seed.

use schemars::JsonSchema;
use serde::Serialize;
use uuid::Uuid;

use super::{
    SYSTEM,
    access::Seat,
    campaign::{Phase, Settings, StreamReceipt},
    character::Notes,
    rules::{sheet::Inventory, stream::ALGORITHM},
};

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
    party: Party,
    world_effects: [Notes; 0],
}

#[derive(Serialize, JsonSchema)]
struct RandomStream {
    algorithm: &'static str,
    position: i64,
    last_receipt: Option<StreamReceipt>,
}

#[derive(Serialize, JsonSchema)]
struct GameTime {
    schema_version: u8,
    tick_seconds: u8,
    elapsed_ticks: u64,
}

/// What the party owns together. It starts empty.
#[derive(Serialize, JsonSchema)]
pub struct Party {
    #[schemars(with = "Notes")]
    inventory: Inventory,
    notes: &'static str,
}

impl Default for Party {
    fn default() -> Self {
        Self { inventory: Inventory::default().complete().unwrap_or_default(), notes: "" }
    }
}

impl From<&Seat> for CampaignView {
    fn from(Seat { campaign, sees_all, .. }: &Seat) -> Self {
        let random_stream = sees_all.then(|| RandomStream {
            algorithm: ALGORITHM,
            position: campaign.position,
            last_receipt: campaign.last_receipt.clone(),
        });
        Self {
            id: campaign.id,
            system_id: SYSTEM,
            slug: slug(&campaign.name),
            name: campaign.name.clone(),
            status: ACTIVE,
            description: campaign.description.clone(),
            settings: campaign.settings.clone(),
            state: State {
                random_stream,
                game_phase: campaign.phase,
                game_time: GameTime { schema_version: 1, tick_seconds: 6, elapsed_ticks: 0 },
                party: Party::default(),
                world_effects: [],
            },
            state_redacted: !sees_all,
            revision: campaign.revision,
            effective_game_phase: campaign.phase,
            seeded: campaign.seeded,
        }
    }
}

/// Nothing is looked up by its slug, so two campaigns can share one.
fn slug(name: &str) -> String {
    let words = name.split(|letter: char| !letter.is_alphanumeric());
    Vec::from_iter(words.filter(|word| !word.is_empty())).join("-").to_lowercase()
}
