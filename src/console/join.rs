//! Opening a join link.

use askama::Template;
use http::StatusCode;
use serde::Deserialize;
use serde_json::json;
use uuid::Uuid;

use super::{
    page::{Answered, Page, Reveal, html, unknown_action},
    sign_in::{begin_session, code_in},
    visit::{Service, Visit},
    world::connect,
};
use crate::{
    clock::Time,
    identity::Presented,
    refusal::Refusal,
    server::http::JoinSteps,
    services::worlds::{API, Reader, members::Role},
};

#[derive(Template)]
#[template(path = "console/join.html")]
pub struct Join {
    visit: Visit,
    offer: Option<Offer>,
    steps: JoinSteps,
}

#[derive(Deserialize)]
struct Offer {
    reader: Reader,
    world: Glimpse,
    invited_by: Option<String>,
    role: Role,
    expires_at: Time,
    #[serde(default)]
    characters: Vec<Pickable>,
}

#[derive(Deserialize)]
struct Glimpse {
    name: String,
    description: String,
}

#[derive(Deserialize)]
struct Pickable {
    id: Uuid,
    name: String,
    taken: bool,
}

impl Join {
    fn with(visit: Visit, offer: Option<Offer>) -> Self {
        Self { steps: JoinSteps { api: visit.site() + API }, visit, offer }
    }
}

impl Page for Join {
    const IS_OPEN: bool = true;

    /// After a refusal the offer is shown again, if it still stands.
    async fn load(visit: Visit) -> Result<Self, Refusal> {
        let is_under_way = visit.sent.is_on("code") && !visit.tried("preview");
        let offer = if is_under_way { preview(&visit).await.ok() } else { None };
        Ok(Self::with(visit, offer))
    }

    async fn act(visit: &Visit, action: &str) -> Answered {
        match action {
            "preview" => {
                Ok(html(StatusCode::OK, &Self::with(visit.clone(), Some(preview(visit).await?))))
            }
            "accept" => accept(visit).await,
            "sign-up" => sign_up(visit).await,
            "play" => play(visit).await,
            _ => Err(unknown_action()),
        }
    }
}

fn code(visit: &Visit) -> &str {
    code_in(visit.sent.text("code"))
}

async fn preview(visit: &Visit) -> Result<Offer, Refusal> {
    visit
        .act_as(
            Presented::default(),
            Service::Worlds,
            "preview_join",
            json!({ "code": code(visit) }),
        )
        .await
}

async fn accept(visit: &Visit) -> Answered {
    #[derive(Deserialize)]
    struct Joined {
        world_id: Uuid,
    }

    let Joined { world_id } =
        visit.act(Service::Account, "join_world", json!({ "code": code(visit) })).await?;
    Ok(visit.go_saying(&format!("/worlds/{world_id}"), "You have joined this world."))
}

async fn sign_up(visit: &Visit) -> Answered {
    #[derive(Deserialize)]
    struct SignedUp {
        world_id: Uuid,
        token: String,
    }

    let sent = &visit.sent;
    let new =
        json!({ "code": code(visit), "name": sent.text("name"), "pin": sent.text("new_pin") });
    let SignedUp { world_id, token } =
        visit.act_as(Presented::default(), Service::Worlds, "sign_up", new).await?;
    let welcome = || {
        visit.reveal(Reveal {
            title: "You have joined".into(),
            lead: vec![
                "This token is how you sign in from now on. Keep it where you keep passwords."
                    .into(),
            ],
            texts: vec![("Your account token", token.clone())],
            next: Some(format!("/worlds/{world_id}")),
        })
    };
    // The link is spent, so the token must be shown even if the session cannot be had.
    Ok(begin_session(visit, &token, welcome()).await.unwrap_or_else(|_| welcome()))
}

async fn play(visit: &Visit) -> Answered {
    #[derive(Deserialize)]
    struct Player {
        key: String,
    }

    let [name, character] = ["name", "character"].map(|field| visit.sent.given(field));
    let player = json!({ "code": code(visit), "name": name, "character": character });
    let Player { key } =
        visit.act_as(Presented::default(), Service::Worlds, "join", player).await?;
    Ok(visit.reveal(Reveal {
        title: "You have a place at the table".into(),
        lead: vec!["This key reads what your Character knows of the world.".into()],
        texts: connect::to_a_world(visit, &key, None),
        next: None,
    }))
}
