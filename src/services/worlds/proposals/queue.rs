//! What waits for a keeper, newest first: proposals, and proposed elements.

use std::cmp::Reverse;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use uuid::Uuid;

use super::{Proposal, ProposalRow, State};
use crate::{
    clock::Time,
    json::Fields,
    refusal::{Kind, Refusal},
    services::worlds::{
        element::{Element, PROPOSED_MARK},
        membership::{Role, Who},
        types::Type,
        view::{Filter, Order, Position, Presence, View, fitting},
    },
    store::{self, Db, FromRow, StoreError},
};

const MOST_PROPOSED_ELEMENTS: usize = 500;

/// What an element's `x_review_proposed` claims. Any writer can set it, to any JSON.
#[derive(Serialize, JsonSchema)]
pub struct Mark {
    by: Option<String>,
    evidence: Option<String>,
    /// A day.
    expires: Option<String>,
}

impl Mark {
    pub fn of(element: &Element) -> Self {
        let mark: Fields = element.extension(PROPOSED_MARK).unwrap_or_default();
        Self { by: mark.text("by"), evidence: mark.text("evidence"), expires: mark.text("expires") }
    }

    pub fn names(&self, member: Option<Uuid>) -> bool {
        self.by.clone().and_then(|by| Who::try_from(by).ok()) == Some(Who(member))
    }
}

#[derive(Serialize, JsonSchema)]
#[serde(tag = "kind", rename = "new_element")]
pub struct NewElement {
    id: Uuid,
    element_type: Type,
    element_id: Uuid,
    state: State,
    #[serde(flatten)]
    mark: Mark,
    created_at: Time,
    updated_at: Time,
}

#[derive(Serialize, JsonSchema)]
#[serde(untagged)]
pub enum Row {
    Proposal(Box<ProposalRow>),
    NewElement(NewElement),
}

/// The rows to list. `open` leaves out those that have lapsed.
#[derive(Clone, Copy, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
pub enum Wanted {
    #[default]
    Open,
    Lapsed,
    Accepted,
    Declined,
    All,
}

pub struct QueueQuery {
    pub state: Wanted,
    /// On `updated_at`.
    pub since: Option<Time>,
    pub after: Option<Position>,
    pub limit: usize,
}

/// A row before its detail is read.
struct Entry {
    at: Position,
    state: State,
    updated_at: Time,
    bytes: usize,
    element: Option<NewElement>,
}

impl FromRow for Entry {
    fn from_row(row: &mut store::Row) -> Result<Self, StoreError> {
        let (id, state, Time(seq), updated_at, expires): (_, State, _, _, _) = row.get()?;
        let state = state.at(Time::now(), expires);
        let bytes = row.get::<i64>()? as usize;
        Ok(Self { at: Position { seq, id }, state, updated_at, bytes, element: None })
    }
}

/// Keepers see all of it, and others what they proposed themselves.
pub struct Queue<'a> {
    view: &'a View,
    entries: Vec<Entry>,
}

impl<'a> Queue<'a> {
    /// The proposals of the world, or of one element.
    pub fn of(db: &mut Db, view: &'a View, element: Option<Uuid>) -> Result<Self, Refusal> {
        if view.role == Role::Public {
            return Err(Kind::NotFound.because("Proposals are for members."));
        }
        let is_keeper = view.role.is_keeper();
        let mut rows: Vec<(Uuid, Entry)> = db.rows(
            "SELECT element, id, state, created_at, updated_at, expires_at, OCTET_LENGTH(detail)
             FROM proposals
             WHERE world = ?1 AND (?2 IS NULL OR element = ?2) AND (?3 = 1 OR proposer = ?4)",
            &[&view.world, &element, &is_keeper, &view.member],
        )?;
        if !is_keeper {
            let seen = view.types(db, rows.iter().map(|(element, _)| *element))?;
            rows.retain(|(element, _)| seen.contains_key(element));
        }
        Ok(Self { view, entries: rows.into_iter().map(|(_, entry)| entry).collect() })
    }

    /// Adds the proposed elements, or the one that is named.
    pub fn with_new_elements(
        mut self,
        db: &mut Db,
        only: Option<Uuid>,
    ) -> Result<Self, StoreError> {
        let View { role, member, .. } = *self.view;
        if !role.is_keeper() && member.is_none() {
            return Ok(self);
        }
        let filter = Filter {
            ids: only.as_ref().map(std::slice::from_ref),
            created_by: (!role.is_keeper()).then_some(Who(member)),
            proposed: Presence::Only,
            ..Filter::default()
        };
        for id in self.view.ids(db, &filter, Order::Newest, MOST_PROPOSED_ELEMENTS)? {
            let Some(element) = self.view.find_any(db, id)?.map(|seen| seen.element) else {
                continue;
            };
            let mark = Mark::of(&element);
            let Element { of, stamp, .. } = element;
            let state =
                State::Open.at(Time::now(), mark.expires.as_ref().and_then(|day| day.parse().ok()));
            let created_at = stamp.created_at;
            let updated_at = stamp.updated_at;
            let row = NewElement {
                id,
                element_type: of,
                element_id: id,
                state,
                mark,
                created_at,
                updated_at,
            };
            let at = Position { seq: created_at.0, id };
            self.entries.push(Entry { at, state, updated_at, bytes: 0, element: Some(row) });
        }
        Ok(self)
    }

    pub fn etag(&self) -> String {
        let newest = self.entries.iter().map(|entry| entry.updated_at).max();
        let (marked, proposals): (Vec<_>, _) =
            self.entries.iter().partition(|it| it.element.is_some());
        let open = proposals.iter().filter(|entry| entry.state == State::Open).count();
        format!("{}:{open}:{}", newest.map_or("-".into(), |time| time.to_string()), marked.len())
    }

    /// The rows, and where the next page starts if there is one.
    pub fn page(
        mut self,
        db: &mut Db,
        query: &QueueQuery,
    ) -> Result<(Vec<Row>, Option<Position>), Refusal> {
        self.entries.retain(|entry| {
            query.state.covers(entry.state)
                && query.since.is_none_or(|since| entry.updated_at >= since)
                && query.after.is_none_or(|after| entry.at < after)
        });
        self.entries.sort_unstable_by_key(|entry| Reverse(entry.at));
        let taken = fitting(self.entries.iter().map(|entry| entry.bytes), query.limit);
        let has_more = self.entries.len() > taken;
        self.entries.truncate(taken);
        let next = self.entries.last().map(|entry| entry.at).filter(|_| has_more);
        let mut rows = Vec::new();
        for Entry { at, element, .. } in self.entries {
            if let Some(element) = element {
                rows.push(Row::NewElement(element));
            } else if let Some(proposal) = Proposal::load(db, self.view.world, at.id)? {
                rows.push(Row::Proposal(Box::new(proposal.show(db, self.view)?)));
            }
        }
        Ok((rows, next))
    }
}

impl Wanted {
    fn covers(self, state: State) -> bool {
        match state {
            _ if self == Self::All => true,
            State::Open => self == Self::Open,
            State::Lapsed => self == Self::Lapsed,
            State::Accepted => self == Self::Accepted,
            State::Declined => self == Self::Declined,
        }
    }
}
