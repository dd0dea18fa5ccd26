//! The queue of proposals, each with what it would change.

use std::{
    collections::{BTreeMap, HashMap},
    time::{Duration, Instant},
};

use askama::Template;
use serde::Deserialize;
use serde_json::json;
use uuid::Uuid;

use super::{
    diff::Sides,
    people::People,
    values::{Body, Content, Labels, heading},
};
use crate::{
    clock::Time,
    console::{
        page::{Answered, Page, unknown_action},
        visit::{Listed, Service::Worlds, Visit},
    },
    json::Fields,
    refusal::Refusal,
    services::worlds::{Place, Type, members::Who},
};

const PAGE: usize = 20;
/// For all the comparing on one page.
const DIFFING: Duration = Duration::from_millis(200);

#[derive(Template)]
#[template(path = "console/proposals.html")]
pub struct Proposals {
    visit: Visit,
    place: Place,
    people: People,
    cards: Vec<Card>,
    next: Option<String>,
}

/// A proposal, or an element that is itself proposed.
#[derive(Deserialize)]
struct Row {
    id: Uuid,
    element_type: Type,
    element_id: Uuid,
    state: String,
    /// `None` for a proposed element.
    fields: Option<Fields>,
    #[serde(default)]
    base: Fields,
    evidence: Option<String>,
    by: Option<String>,
    decline_reason: Option<String>,
    created_at: Time,
}

struct Card {
    row: Row,
    name: String,
    author: Option<Uuid>,
    change_seq: i64,
    /// Whether a field has changed since, so that it can only be declined.
    is_stale: bool,
    changes: Vec<(String, Sides)>,
}

impl Page for Proposals {
    async fn load(visit: Visit) -> Result<Self, Refusal> {
        let (place, query) = (visit.place().await?, &visit.query);
        let [state, cursor] = ["state", "cursor"].map(|name| query.given(name));
        let page = json!({ "state": state, "cursor": cursor, "limit": PAGE });
        let Listed::<Row> { data: rows, next_cursor: next } =
            visit.ask_here(Worlds, "list_world_proposals", page).await?;
        let elements = elements(&visit, &rows).await?;
        let changes =
            Vec::from_iter(rows.iter().map(|row| row.changes(elements.get(&row.element_id))));
        let links =
            changes.iter().flatten().flat_map(|(_, before, after)| [before.links(), after.links()]);
        let labels = Labels::load(&visit, links.flatten().copied().collect()).await?;
        let deadline = Instant::now() + DIFFING;
        let card = |(row, changes): (Row, Vec<(String, Content, Content)>)| {
            let compared = changes.iter().map(|(field, before, after)| {
                (heading(&row.element_type, field), Sides::of(before, after, &labels, deadline))
            });
            let (changes, element) = (compared.collect(), elements.get(&row.element_id));
            Card::new(row, element, changes)
        };
        let cards = rows.into_iter().zip(changes).map(card).collect();
        Ok(Self { people: People::load(&visit, &place).await?, visit, place, cards, next })
    }

    async fn act(visit: &Visit, action: &str) -> Answered {
        let sent = &visit.sent;
        let (of, id, reason) = (sent.text("type"), sent.text("id"), sent.given("reason"));
        let notice = match action {
            "accept" => "Accepted. It is part of the world now.",
            "decline" => "Declined.",
            "withdraw" => "Withdrawn.",
            _ => return Err(unknown_action()),
        };
        let (operation, arguments) = match (sent.given("proposal"), action) {
            (None, _) => (
                "review_element".into(),
                json!({ "type": of, "id": id, "decision": action, "if_match": sent.text("seen") }),
            ),
            (Some(proposal), "decline") => (
                "decline_proposal".into(),
                json!({ "type": of, "id": id, "proposal_id": proposal, "reason": reason }),
            ),
            (Some(proposal), _) => (
                format!("{action}_proposal"),
                json!({ "type": of, "id": id, "proposal_id": proposal }),
            ),
        };
        visit.change_here(Worlds, &operation, arguments, notice).await
    }
}

/// The elements that the rows are about, as they are now.
async fn elements(visit: &Visit, rows: &[Row]) -> Result<HashMap<Uuid, Body>, Refusal> {
    let (mut by_type, mut found) = (BTreeMap::<_, Vec<_>>::new(), HashMap::new());
    for row in rows {
        by_type.entry(row.element_type).or_default().push(row.element_id.to_string());
    }
    for (of, ids) in by_type {
        let wanted = json!({ "type": of, "ids": ids.join(",") });
        let Listed::<Body> { data, .. } = visit.ask_here(Worlds, "list_elements", wanted).await?;
        found.extend(data.into_iter().map(|body| (body.about.id, body)));
    }
    Ok(found)
}

impl Row {
    fn is_undecided(&self) -> bool {
        matches!(self.state.as_str(), "open" | "lapsed")
    }

    /// A write that was held gives none, and has the way that it came in its place.
    fn evidence(&self) -> Option<&str> {
        self.evidence.as_deref().filter(|evidence| *evidence != "seat")
    }

    /// Each field, with what it held and what it would hold.
    fn changes(&self, element: Option<&Body>) -> Vec<(String, Content, Content)> {
        let of = self.element_type;
        let after = match &self.fields {
            Some(fields) => {
                fields.iter().map(|(field, _)| (field, Content::of(of, field, fields))).collect()
            }
            None => element.map(Body::filled).unwrap_or_default(),
        };
        let change = |(field, after): (&str, Content)| {
            (field.to_owned(), Content::of(of, field, &self.base), after)
        };
        after.into_iter().map(change).collect()
    }

    /// Whether any field holds something else than when this was proposed.
    fn is_overtaken_by(&self, now: &Body) -> bool {
        let of = self.element_type;
        let has_moved =
            |field| Content::of(of, field, &self.base) != Content::of(of, field, &now.fields);
        self.base.iter().any(|(field, _)| has_moved(field))
    }
}

impl Card {
    fn new(row: Row, element: Option<&Body>, changes: Vec<(String, Sides)>) -> Self {
        // Any writer can put any name in an element's mark, so its real author is shown.
        let author = match (&row.fields, row.by.clone().map(Who::try_from)) {
            (Some(_), Some(Ok(Who(proposer)))) => proposer,
            _ => element.and_then(|body| body.about.changed_by),
        };
        Self {
            name: element.map_or("A deleted element", |body| &body.about.name).into(),
            change_seq: element.map_or(0, |body| body.about.change_seq),
            is_stale: row.is_undecided() && element.is_some_and(|now| row.is_overtaken_by(now)),
            author,
            changes,
            row,
        }
    }
}
