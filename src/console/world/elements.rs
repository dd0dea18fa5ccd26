//! Browsing and searching a world's elements.

use std::collections::BTreeMap;

use askama::Template;
use serde::Deserialize;
use serde_json::json;
use uuid::Uuid;

use super::{people::People, values::Labels};
use crate::{
    console::{
        page::{Answered, Page, unknown_action},
        visit::{Listed, Service::Worlds, Visit},
    },
    refusal::{Kind, Refusal},
    services::worlds::{Place, Type, members::Role},
};

const PAGE: usize = 50;

#[derive(Template)]
#[template(path = "console/elements.html")]
pub struct Elements {
    visit: Visit,
    place: Place,
    /// The other views that the owner can take.
    eyes: Vec<(String, String)>,
    counts: BTreeMap<Type, i64>,
    shown: Shown,
    found: Found,
}

#[derive(PartialEq)]
enum Shown {
    OfType(Type),
    Matches,
    Hidden,
}

#[derive(Default)]
struct Found {
    rows: Vec<Row>,
    next: Option<String>,
    /// Whether a search has more matches than it gives.
    is_cut: bool,
}

#[derive(Deserialize)]
struct Row {
    #[serde(rename = "type")]
    of: Type,
    id: Uuid,
    #[serde(default)]
    name: String,
    #[serde(default)]
    supertype: String,
    #[serde(default, alias = "description")]
    snippet: String,
    #[serde(default)]
    hidden: bool,
    x_review_proposed: Option<serde::de::IgnoredAny>,
}

#[derive(Deserialize)]
struct Matches {
    results: Vec<Row>,
    truncated: bool,
}

impl Page for Elements {
    async fn load(mut visit: Visit) -> Result<Self, Refusal> {
        let place = visit.place().await?;
        let eyes = match place.role {
            Role::Owner => People::load(&visit, &place).await?.eyes(),
            _ => Vec::new(),
        };
        let counts: BTreeMap<Type, i64> =
            visit.ask_here(Worlds, "count_elements", json!({ "as": visit.seen_as() })).await?;
        let usual = counts
            .keys()
            .copied()
            .find(|of| *of == Type::Character)
            .or(counts.keys().copied().next());
        let shown = match visit.query.text("type") {
            _ if visit.query.is_on("q") => Shown::Matches,
            "hidden" if visit.seen_as().is_none() => Shown::Hidden,
            named => Shown::OfType(named.parse().ok().or(usual).unwrap_or(Type::Character)),
        };
        let found = match shown {
            Shown::OfType(of) => list(&visit, of).await,
            Shown::Matches => search(&visit).await,
            Shown::Hidden => hidden(&visit).await,
        };
        let found = match found {
            // A query that is too short, or a page that has gone.
            Err(refusal) if refusal.kind() == Kind::Invalid => {
                visit.refusal.get_or_insert(refusal);
                Found::default()
            }
            found => found?,
        };
        Ok(Self { visit, place, eyes, counts, shown, found })
    }

    async fn act(visit: &Visit, action: &str) -> Answered {
        let (operation, notice) = match action {
            "hide" => ("hide_element", "Hidden. Only keepers and its author see it now."),
            "unhide" => ("unhide_element", "It is no longer hidden."),
            _ => return Err(unknown_action()),
        };
        let element = json!({ "type": visit.sent.text("type"), "id": visit.sent.text("id") });
        visit.change_here(Worlds, operation, element, notice).await
    }
}

async fn list(visit: &Visit, of: Type) -> Result<Found, Refusal> {
    let page = json!({
        "type": of, "by_name": true, "limit": PAGE, "cursor": visit.query.given("cursor"),
        "fields": "type,id,name,supertype,description,x_review_proposed", "as": visit.seen_as(),
    });
    let Listed { data: rows, next_cursor: next } =
        visit.ask_here(Worlds, "list_elements", page).await?;
    Ok(Found { rows, next, is_cut: false })
}

async fn search(visit: &Visit) -> Result<Found, Refusal> {
    let query = json!({ "q": visit.query.text("q"), "limit": 2 * PAGE, "as": visit.seen_as() });
    let reworded = |refusal: Refusal| match refusal.param() {
        Some("q") => Refusal::invalid("q", "Search for a word or a few: 2 to 200 characters."),
        _ => refusal,
    };
    let Matches { results, truncated } =
        visit.ask_here(Worlds, "search_elements", query).await.map_err(reworded)?;
    Ok(Found { rows: labelled(visit, results).await?, next: None, is_cut: truncated })
}

async fn hidden(visit: &Visit) -> Result<Found, Refusal> {
    let Listed::<Row> { data, .. } = visit.ask_here(Worlds, "list_hidden", json!({})).await?;
    let start = visit.query.text("cursor").parse().unwrap_or(0).min(data.len());
    let next = (start + PAGE < data.len()).then(|| (start + PAGE).to_string());
    let rows = labelled(visit, data.into_iter().skip(start).take(PAGE).collect()).await?;
    Ok(Found { rows, next, is_cut: false })
}

/// Neither a match nor a mark has both the name and whether it is hidden.
async fn labelled(visit: &Visit, mut rows: Vec<Row>) -> Result<Vec<Row>, Refusal> {
    let labels = Labels::load(visit, rows.iter().map(|row| row.id).collect()).await?;
    for row in &mut rows {
        if let Some(label) = labels.get(&row.id) {
            (row.name, row.hidden) = (label.name.clone(), label.hidden);
        }
    }
    Ok(rows)
}
