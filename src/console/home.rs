//! A person's worlds.

use askama::Template;
use serde::Deserialize;
use serde_json::json;
use uuid::Uuid;

use super::{
    page::{Answered, Page, Reveal},
    visit::{Listed, Service, Visit},
    world::connect,
};
use crate::{refusal::Refusal, services::worlds::members::Role};

#[derive(Template)]
#[template(path = "console/home.html")]
pub struct Home {
    visit: Visit,
    worlds: Vec<World>,
}

#[derive(Deserialize)]
struct World {
    id: Uuid,
    name: String,
    member_role: Role,
    public_read: bool,
}

#[derive(Deserialize)]
struct NewWorld {
    id: Uuid,
    name: String,
    key: String,
}

impl Page for Home {
    async fn load(visit: Visit) -> Result<Self, Refusal> {
        let Listed { data: worlds, .. } =
            visit.ask(Service::Account, "list_worlds", json!({})).await?;
        Ok(Self { visit, worlds })
    }

    async fn act(visit: &Visit, _: &str) -> Answered {
        let sent = &visit.sent;
        let first_pin = sent.given("new_pin").filter(|_| !visit.has_pin());
        let new = json!({ "name": sent.text("name"), "key_name": "first key", "pin": first_pin });
        let NewWorld { id, name, key } = visit.act(Service::Account, "create_world", new).await?;
        Ok(visit.reveal(Reveal {
            title: format!("{name} is ready"),
            lead: vec!["Here is its first write key.".into()],
            texts: connect::to_a_world(visit, &key, first_pin.or(sent.given("pin"))),
            next: Some(format!("/worlds/{id}")),
        }))
    }
}
