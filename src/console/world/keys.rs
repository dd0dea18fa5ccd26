//! A person's own keys to a world.

use askama::Template;
use serde::Deserialize;
use serde_json::json;
use uuid::Uuid;

use super::connect;
use crate::{
    clock::Time,
    console::{
        page::{Answered, Page, Reveal, unknown_action},
        visit::{Listed, Service::Account, Visit},
    },
    refusal::Refusal,
    services::worlds::{Place, members::Role},
};

#[derive(Template)]
#[template(path = "console/keys.html")]
pub struct Keys {
    visit: Visit,
    place: Place,
    /// Newest first, and the revoked last.
    keys: Vec<Key>,
}

#[derive(Deserialize)]
struct Key {
    id: Uuid,
    name: String,
    last4: String,
    scope: String,
    see_hidden: bool,
    last_used_at: Option<Time>,
    revoked: bool,
    suspended: bool,
}

#[derive(Deserialize)]
struct NewKey {
    key: String,
}

impl Page for Keys {
    async fn load(visit: Visit) -> Result<Self, Refusal> {
        let place = visit.place().await?;
        let Listed::<Key> { data: mut keys, .. } =
            visit.ask_here(Account, "list_keys", json!({})).await?;
        keys.reverse();
        keys.sort_by_key(|key| key.revoked);
        Ok(Self { visit, place, keys })
    }

    async fn act(visit: &Visit, action: &str) -> Answered {
        match action {
            "mint" => mint(visit).await,
            "revoke" => {
                let key = json!({ "key_id": visit.sent.text("id") });
                visit
                    .change_here(
                        Account,
                        "revoke_key",
                        key,
                        "The key is revoked. It stops at once.",
                    )
                    .await
            }
            _ => Err(unknown_action()),
        }
    }
}

async fn mint(visit: &Visit) -> Answered {
    let (sent, access) = (&visit.sent, visit.sent.text("access"));
    let writes = access == "write";
    let scope = if writes { "write" } else { "read" };
    let new =
        json!({ "name": sent.text("label"), "scope": scope, "see_hidden": access == "read-all" });
    let NewKey { key } = visit.act_here(Account, "create_key", new).await?;
    Ok(visit.reveal(Reveal {
        title: format!("Your new {scope} key"),
        lead: Vec::from_iter(writes.then(|| {
            "These hold your PIN too. For an agent that is not yours alone, make a seat.".into()
        })),
        texts: connect::to_a_world(visit, &key, sent.given("pin").filter(|_| writes)),
        next: None,
    }))
}
