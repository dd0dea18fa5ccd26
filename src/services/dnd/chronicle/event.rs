//! An event, and how much of it each reader sees.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::{Map, Value};
use uuid::Uuid;

use super::line::Line;
use crate::{clock::Time, services::dnd::access::Seat};

const DMS: &str = "dm";
const EVERYONE: &str = "all";

#[derive(Clone, Copy, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum Audience {
    #[default]
    Dm,
    Public,
    Party,
    Player,
    Actor,
}

impl Audience {
    fn is_everyone(self) -> bool {
        matches!(self, Self::Public | Self::Party | Self::Player)
    }
}

#[derive(Default, Serialize, Deserialize)]
pub struct NewEvent {
    pub event_type: String,
    pub summary: String,
    pub audience: Audience,
    /// The whole audience sees all of it.
    pub payload: Map<String, Value>,
    /// Who took part or knows of it. With [`Audience::Actor`], they are the audience.
    pub actors: Vec<Uuid>,
    /// Each reader sees of it what their actors heard.
    pub transcript: Vec<Line>,
}

impl NewEvent {
    /// The names that it is filed under. See [`Reader::names`].
    pub(super) fn readers(&self) -> Vec<String> {
        let actors = self.actors.iter().filter(|_| self.audience == Audience::Actor);
        let groups = [DMS].into_iter().chain(self.audience.is_everyone().then_some(EVERYONE));
        groups.map(String::from).chain(actors.map(Uuid::to_string)).collect()
    }
}

#[derive(Serialize, Deserialize)]
pub(super) struct Logged {
    pub id: Uuid,
    pub created_at: Time,
    pub event: NewEvent,
}

#[derive(Serialize, JsonSchema)]
pub struct Event {
    id: Uuid,
    campaign_id: Uuid,
    /// For a DM alone, since it counts hidden events too.
    sequence: Option<i64>,
    event_type: String,
    pub summary: String,
    retrieval_text: String,
    payload: Map<String, Value>,
    audience_scope: Audience,
    created_at: Time,
    participants: Vec<Witness>,
    actor_knowledge_ids: [Uuid; 0],
}

#[derive(Serialize, JsonSchema)]
struct Witness {
    actor_id: Uuid,
    role: &'static str,
}

pub(super) enum Reader {
    Dm,
    /// Someone who may view these actors.
    Through(Vec<Uuid>),
}

impl From<&Seat> for Reader {
    fn from(seat: &Seat) -> Self {
        let viewed = seat.membership.grants().iter().filter(|grant| grant.can_view_private);
        if seat.sees_all { Self::Dm } else { Self::Through(viewed.map(|it| it.actor_id).collect()) }
    }
}

impl Reader {
    /// It may read what is filed under any of these.
    pub fn names(&self) -> Vec<String> {
        match self {
            Self::Dm => vec![DMS.into()],
            Self::Through(actors) => {
                actors.iter().map(Uuid::to_string).chain([EVERYONE.into()]).collect()
            }
        }
    }

    pub fn view(&self, campaign: Uuid, number: i64, logged: Logged) -> serde_json::Result<Event> {
        let Logged { id, created_at, event } = logged;
        let NewEvent { event_type, summary, audience, mut payload, mut actors, transcript } = event;
        let transcript = match self {
            Self::Dm => serde_json::to_value(transcript)?,
            Self::Through(own) => {
                let is_open = |line: &Line| audience.is_everyone() && line.reached_all(&actors);
                let heard = transcript.iter().filter_map(|line| line.heard(own, is_open(line)));
                let heard = serde_json::to_value(Vec::from_iter(heard))?;
                actors.retain(|actor| own.contains(actor));
                heard
            }
        };
        if transcript.as_array().is_some_and(|lines| !lines.is_empty()) {
            payload.insert("transcript".into(), transcript);
        }
        let witness = |actor_id| Witness { actor_id, role: "witness" };
        Ok(Event {
            id,
            campaign_id: campaign,
            sequence: matches!(self, Self::Dm).then_some(number),
            event_type,
            retrieval_text: summary.clone(),
            summary,
            payload,
            audience_scope: audience,
            created_at,
            participants: actors.into_iter().map(witness).collect(),
            actor_knowledge_ids: [],
        })
    }
}
