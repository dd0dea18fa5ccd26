//! The campaigns of the principal that an account is linked to. Play itself is left to Hosts.

use askama::Template;
use base64::{Engine, engine::general_purpose::STANDARD as BASE64};
use serde::Deserialize;
use serde_json::json;
use uuid::Uuid;

use super::{
    page::Page,
    visit::{self, Service, Visit},
    words,
};
use crate::{clock::Time, refusal::Refusal};

#[derive(Template)]
#[template(path = "console/campaigns.html")]
pub struct Campaigns {
    visit: Visit,
    found: Facade<Vec<Summary>>,
}

#[derive(Template)]
#[template(path = "console/campaign.html")]
pub struct Campaign {
    visit: Visit,
    campaign: Summary,
    /// Oldest first.
    events: Vec<Event>,
    /// `None` for all but a DM.
    members: Option<Vec<Member>>,
    characters: Facade<Vec<Character>>,
    fight: Option<Picture>,
}

#[derive(Deserialize)]
struct Facade<T> {
    result: T,
    next_cursor: Option<String>,
}

#[derive(Deserialize)]
struct Summary {
    id: Uuid,
    name: String,
    description: String,
    effective_game_phase: String,
    revision: i64,
    seeded: bool,
    /// Whether this is a player's view.
    #[serde(default)]
    state_redacted: bool,
}

#[derive(Deserialize)]
struct Resume {
    campaign: Summary,
    continuity: Continuity,
}

#[derive(Deserialize)]
struct Continuity {
    events: Vec<Event>,
}

#[derive(Deserialize)]
struct Event {
    event_type: String,
    summary: String,
    audience_scope: String,
    created_at: Time,
}

#[derive(Deserialize)]
struct Roster {
    members: Vec<Member>,
}

#[derive(Deserialize)]
struct Member {
    principal_id: String,
    role: String,
    actor_grants: Vec<Grant>,
}

#[derive(Deserialize)]
struct Grant {
    actor_id: Uuid,
    can_control: bool,
    can_view_private: bool,
}

#[derive(Deserialize)]
struct Character {
    id: Uuid,
    name: String,
    character_type: String,
    player_name: Option<String>,
    summary: String,
}

#[derive(Deserialize)]
struct Picture {
    alt_text: String,
    width: u32,
    height: u32,
    #[serde(skip)]
    base64: String,
}

impl Page for Campaigns {
    async fn load(visit: Visit) -> Result<Self, Refusal> {
        let page = json!({ "view": "list", "cursor": visit.query.given("cursor") });
        Ok(Self { found: visit.ask(Service::Campaigns, "campaign_query", page).await?, visit })
    }
}

impl Page for Campaign {
    async fn load(visit: Visit) -> Result<Self, Refusal> {
        let about = json!({ "campaign_id": visit.param::<Uuid>("campaign")? });
        let resume = json!({ "view": "resume", "payload": about });
        let Facade { result: Resume { campaign, continuity }, .. } =
            visit.ask(Service::Campaigns, "campaign_query", resume).await?;
        let cursor = visit.query.given("cursor");
        let cast = json!({ "view": "list", "payload": about, "limit": 100, "cursor": cursor });
        let characters = visit.ask(Service::Campaigns, "character_query", cast).await?;
        let members = match campaign.state_redacted {
            true => None,
            false => {
                Some(visit.ask::<Roster>(Service::Campaigns, "access_list", about).await?.members)
            }
        };
        let is_fighting = campaign.effective_game_phase == "combat";
        let fight = if is_fighting { Some(Picture::of(&visit, campaign.id).await?) } else { None };
        Ok(Self { visit, campaign, events: continuity.events, members, characters, fight })
    }
}

impl Campaign {
    fn name_of(&self, grant: &Grant) -> String {
        let character = self.characters.result.iter().find(|it| it.id == grant.actor_id);
        character.map_or_else(
            || format!("character …{}", words::short(grant.actor_id)),
            |it| it.name.clone(),
        )
    }
}

impl Picture {
    async fn of(visit: &Visit, campaign: Uuid) -> Result<Self, Refusal> {
        let render = json!({ "campaign_id": campaign, "view": "render" });
        let data = visit.fetch(Service::Campaigns, "combat_query", render).await?;
        let described = visit::read(&data)?;
        Ok(Self { base64: BASE64.encode(data.picture.unwrap_or_default()), ..described })
    }
}
