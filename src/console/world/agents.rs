//! A world's seats, and what agents did lately.

use askama::Template;
use serde::Deserialize;
use serde_json::json;
use uuid::Uuid;

use super::{ROLES, connect, members, people::People};
use crate::{
    audit::Outcome,
    clock::Time,
    console::{
        page::{Answered, Page, Reveal},
        visit::{
            Listed,
            Service::{Account, Worlds},
            Visit,
        },
    },
    refusal::Refusal,
    services::worlds::{Place, Type, members::Role},
};

#[derive(Template)]
#[template(path = "console/agents.html")]
pub struct Agents {
    visit: Visit,
    place: Place,
    people: People,
    seats: Listed<Seat>,
    changes: Listed<Change>,
    calls: Listed<Call>,
}

#[derive(Deserialize)]
struct Seat {
    id: Uuid,
    name: String,
    role: Role,
    sponsor_member: Option<Uuid>,
}

#[derive(Deserialize)]
struct KeyedSeat {
    name: String,
    key: String,
    pin: String,
}

#[derive(Deserialize)]
struct Change {
    #[serde(rename = "type")]
    of: Type,
    id: Uuid,
    name: String,
    at: Time,
    is_new: bool,
    by: Option<Uuid>,
    client: Option<String>,
}

#[derive(Deserialize)]
struct Call {
    at: Time,
    operation: String,
    outcome: Outcome,
    why: Option<String>,
    key_name: Option<String>,
    key_last4: Option<String>,
}

impl Page for Agents {
    async fn load(visit: Visit) -> Result<Self, Refusal> {
        let place = visit.place().await?;
        Ok(Self {
            people: People::load(&visit, &place).await?,
            seats: visit.ask_here(Account, "list_seats", json!({})).await?,
            changes: visit.ask_here(Worlds, "list_agent_changes", json!({})).await?,
            calls: visit.ask_here(Worlds, "list_agent_calls", json!({})).await?,
            visit,
            place,
        })
    }

    async fn act(visit: &Visit, action: &str) -> Answered {
        let sent = &visit.sent;
        let seat = json!({ "seat_id": sent.text("id") });
        let KeyedSeat { name, key, pin } = match action {
            "create" => {
                let [name, role, character] =
                    ["name", "role", "character"].map(|it| sent.given(it));
                let new = json!({ "name": name, "role": role, "character": character });
                visit.act_here(Account, "create_seat", new).await?
            }
            "rekey" => visit.act_here(Account, "replace_seat_key", seat).await?,
            "remove" => {
                return visit
                    .change_here(Account, "remove_seat", seat, "The seat is removed.")
                    .await;
            }
            _ => return members::Members::act(visit, action).await,
        };
        let mut texts = connect::to_a_world(visit, &key, Some(&pin));
        texts.insert(1, ("Secret, which the agent sends as its PIN", pin));
        Ok(visit.reveal(Reveal {
            title: format!("The key of {name}"),
            lead: vec!["Give these to the agent. They are its own, and never your PIN.".into()],
            texts,
            next: None,
        }))
    }
}
