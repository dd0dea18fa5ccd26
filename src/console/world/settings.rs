//! What only a world's owner decides.

use askama::Template;
use serde::de::IgnoredAny;
use serde_json::json;

use crate::{
    console::{
        page::{Answered, Page, unknown_action},
        transfer,
        visit::{Service, Visit},
    },
    refusal::{Kind, Refusal},
    services::worlds::{Place, members::Role},
};

#[derive(Template)]
#[template(path = "console/settings.html")]
pub struct Settings {
    visit: Visit,
    place: Place,
}

impl Page for Settings {
    async fn load(visit: Visit) -> Result<Self, Refusal> {
        match visit.place().await? {
            place if place.role == Role::Owner => Ok(Self { visit, place }),
            _ => Err(Kind::Forbidden.because("A world's settings are for its owner.")),
        }
    }

    async fn act(visit: &Visit, action: &str) -> Answered {
        let sent = &visit.sent;
        match action {
            // One at a time, so that an old page cannot turn another back on.
            "switch" => {
                let switch = json!({ sent.text("switch"): sent.is_on("on") });
                visit.change_here(Service::Account, "set_switches", switch, "Saved.").await
            }
            "rename" => {
                let name = json!({ "fields": { "name": sent.text("name") } });
                visit
                    .change_here(Service::Worlds, "update_world", name, "The world is renamed.")
                    .await
            }
            "export" => transfer::export(visit, visit.param("world")?).await,
            "delete" if sent.text("confirm") != visit.place().await?.name.trim() => {
                Err(Refusal::invalid(
                    "confirm",
                    "That is not the world's name, so nothing was deleted.",
                ))
            }
            "delete" => {
                visit.act_here::<IgnoredAny>(Service::Account, "remove_world", json!({})).await?;
                Ok(visit.go_saying("", "The world is deleted."))
            }
            _ => Err(unknown_action()),
        }
    }
}
