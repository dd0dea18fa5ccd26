//! A world's people and players, and the links that let more in.

use askama::Template;
use serde::{Deserialize, de::IgnoredAny};
use serde_json::json;
use uuid::Uuid;

use super::{ROLES, people::People, values::Labels};
use crate::{
    clock::Time,
    console::{
        page::{Answered, Page, Reveal, unknown_action},
        visit::{Listed, Service, Visit},
    },
    refusal::Refusal,
    services::worlds::{
        Place, Reader,
        members::{MemberKind, Role},
    },
};

#[derive(Template)]
#[template(path = "console/members.html")]
pub struct Members {
    visit: Visit,
    place: Place,
    people: People,
    characters: Labels,
    /// Those that can still be used.
    links: Vec<Link>,
}

#[derive(Deserialize)]
struct Link {
    id: Uuid,
    reader: Reader,
    role: Role,
    label: Option<String>,
    last4: String,
    uses: i64,
    max_uses: Option<i64>,
    status: String,
    expires_at: Time,
}

#[derive(Deserialize)]
struct NewLink {
    link: String,
    line: String,
}

/// The owner's links are its account's, and a co-builder's are its membership's.
fn keeper_of_links(place: &Place) -> Service {
    if place.role == Role::Owner { Service::Account } else { Service::Worlds }
}

impl Page for Members {
    async fn load(visit: Visit) -> Result<Self, Refusal> {
        let place = visit.place().await?;
        let people = People::load(&visit, &place).await?;
        let played = people.active().filter_map(|person| person.character).collect();
        let characters = Labels::load(&visit, played).await?;
        let mut links = Vec::new();
        if place.role.is_keeper() {
            let all: Listed<Link> =
                visit.ask_here(keeper_of_links(&place), "list_links", json!({})).await?;
            links.extend(all.data.into_iter().filter(|link| link.status == "pending"));
        }
        Ok(Self { visit, place, people, characters, links })
    }

    async fn act(visit: &Visit, action: &str) -> Answered {
        let id = visit.sent.text("id");
        match action {
            "set-role" => {
                let change =
                    json!({ "member_id": id, "changes": { "role": visit.sent.text("new_role") } });
                visit
                    .change_here(Service::Account, "update_member", change, "The role is changed.")
                    .await
            }
            "remove" => {
                let notice = "Removed, with their keys and seats.";
                visit
                    .change_here(
                        Service::Account,
                        "remove_member",
                        json!({ "member_id": id }),
                        notice,
                    )
                    .await
            }
            "leave" => {
                visit.act_here::<IgnoredAny>(Service::Account, "leave_world", json!({})).await?;
                Ok(visit.go_saying("", "You have left that world."))
            }
            "invite" => invite(visit).await,
            "revoke" => {
                let service = keeper_of_links(&visit.place().await?);
                visit
                    .change_here(
                        service,
                        "revoke_link",
                        json!({ "link_id": id }),
                        "The link is revoked.",
                    )
                    .await
            }
            _ => Err(unknown_action()),
        }
    }
}

async fn invite(visit: &Visit) -> Answered {
    let sent = &visit.sent;
    let number = |field| {
        let unreadable = |_| Refusal::invalid(field, format!("`{field}` must be a whole number."));
        sent.given(field).map(str::parse::<i64>).transpose().map_err(unreadable)
    };
    let terms = json!({
        "reader": sent.text("reader"), "label": sent.given("label"),
        "role": sent.given("role").filter(|_| sent.text("reader") != "player"),
        "inviter_name": sent.given("from"), "days": number("days")?, "max_uses": number("uses")?,
    });
    let service = keeper_of_links(&visit.place().await?);
    let NewLink { link, line } =
        visit.act_here(service, "create_link", json!({ "link": terms })).await?;
    Ok(visit.reveal(Reveal {
        title: "Your join link".into(),
        lead: vec!["Whoever has it can use it, so send it only to those that it is for.".into()],
        texts: vec![("Link", link), ("A line to send", line)],
        next: None,
    }))
}
