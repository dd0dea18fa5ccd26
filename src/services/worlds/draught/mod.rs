//! The draught: one Character's context in one read.

mod around;
mod frames;
mod policy;
mod recent;

use std::collections::{BTreeMap, HashSet};

use around::Neighbour;
use frames::Frame;
use policy::Policy;
pub use policy::{Budget, Component, Depth, Mode, Wishes};
use recent::{Happening, Recent};
use schemars::JsonSchema;
use serde::Serialize;
use uuid::Uuid;

use super::{
    body::{Body, Shaped, Shaper},
    feed::Feed,
    lens::Reader,
    membership::{MemberKind, Role, Who},
    profile::{Calendar, Introduction, Profile},
    roster::{self, RosterRow},
    types::Type,
    view::{View, Viewer, not_found},
};
use crate::{json::Raw, keyring::KeyRing, refusal::Refusal, store::Db};

/// Beside these, it has each section that was asked for, under its name in `components`.
#[derive(Serialize, JsonSchema)]
pub struct Packet {
    world: Introduction,
    calendar: Calendar,
    as_of: Option<i64>,
    /// The world's present.
    now: Option<i64>,
    mode: Mode,
    policy: Policy,
    /// How many items the budget dropped from each section.
    #[serde(skip_serializing_if = "Option::is_none")]
    cut: Option<BTreeMap<Component, usize>>,
    recent_cursor: Option<String>,
    recent_more: bool,
    /// Null if it is hidden from its own voice.
    #[serde(skip_serializing_if = "Option::is_none")]
    character: Option<Option<Own>>,
    #[serde(flatten)]
    #[schemars(skip)]
    sections: BTreeMap<Component, Section>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    #[schemars(default)]
    lenses: Vec<Frame>,
}

#[derive(Serialize, JsonSchema)]
struct Own {
    #[serde(rename = "self")]
    is_self: bool,
    grade: &'static str,
    element: Shaped,
}

#[derive(Serialize)]
#[serde(untagged)]
enum Section {
    Rows(Vec<Row>),
    One(Option<Box<Row>>),
    ByType(BTreeMap<Type, Vec<Row>>),
    Recent(Vec<Happening>),
    Roster(Vec<RosterRow>),
}

#[derive(Serialize)]
struct Row {
    #[serde(skip)]
    of: Type,
    /// The link fields that brought it.
    via: Vec<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    circles: Option<Vec<Uuid>>,
    her_links: usize,
    grade: &'static str,
    #[serde(skip_serializing_if = "Option::is_none")]
    dated: Option<bool>,
    #[serde(skip_serializing_if = "Option::is_none")]
    packet: Option<Vec<Raw>>,
    #[serde(skip_serializing_if = "Option::is_none")]
    author: Option<Author>,
    element: Shaped,
}

/// Who really wrote a message, whatever its `narrator` claims.
#[derive(Serialize)]
struct Author {
    membership: Option<Uuid>,
    kind: Option<MemberKind>,
    role: Option<Role>,
}

/// A packet while it is filled.
struct Drawing<'a> {
    db: &'a mut Db,
    /// The caller's own, or the Character's.
    view: &'a View,
    policy: &'a Policy,
    roster: Vec<RosterRow>,
    shaper: Shaper,
    sections: BTreeMap<Component, Section>,
    cut: BTreeMap<Component, usize>,
}

pub fn draw(
    db: &mut Db,
    ring: &KeyRing,
    viewer: &Viewer,
    character: Uuid,
    wishes: &Wishes,
    lens: Option<Uuid>,
) -> Result<Packet, Refusal> {
    if lens.is_some() && (wishes.depth.is_some() || wishes.budget.is_some()) {
        return Err(Refusal::invalid(
            "lens",
            "A lens has its own `depth` and `budget`. Leave those out.",
        ));
    }
    let (own, world) = (viewer.view(db)?, &viewer.world);
    if viewer.role == Role::Guest && viewer.character() != Some(character) {
        return Err(not_found(Type::Character, character));
    }
    own.find(db, Type::Character, character)?;
    let setting = Profile::load(db, world.key)?.setting;
    let now = setting.calendar.time_range_current;
    let is_public = viewer.role == Role::Public;
    let policy = wishes.resolve(now, is_public);
    let voice = (policy.mode == Mode::Voice).then(|| own.through(db, character)).transpose()?;
    let view = voice.as_ref().unwrap_or(&own);
    let roster = if is_public { Vec::new() } else { roster::rows(db, world, view)? };
    let shaper = Shaper::new(policy.compact);
    let sections = BTreeMap::new();
    let cut = BTreeMap::new();
    let mut drawing = Drawing { db, view, policy: &policy, roster, shaper, sections, cut };

    let itself = policy.wants(Component::Own).then(|| drawing.own(character)).transpose()?;
    let near = drawing.surroundings(character)?;
    let recent =
        policy.since.as_deref().map(|since| drawing.recent(ring, &own, since, character, near));
    let (recent_cursor, recent_more) = recent.transpose()?.unzip();
    let Drawing { db, roster, mut shaper, mut sections, mut cut, .. } = drawing;
    sections.entry(Component::Recent).or_insert(Section::Recent(Vec::new()));
    sections.insert(Component::Roster, Section::Roster(roster));
    sections.retain(|name, section| policy.wants(*name) && !(policy.compact && section.is_empty()));
    cut.retain(|_, dropped| *dropped > 0);

    let reader = Reader {
        view: &own,
        owner: (viewer.role == Role::Owner).then_some(&own),
        as_of: policy.as_of,
    };
    let lenses = match lens {
        Some(lens) => vec![frames::named(db, reader, lens, &mut shaper)?],
        None if wishes.is_plain() && !is_public => frames::usual(db, reader, &mut shaper)?,
        None => Vec::new(),
    };
    Ok(Packet {
        world: Introduction {
            id: world.id,
            name: world.name.clone(),
            description: setting.description,
        },
        calendar: setting.calendar,
        as_of: policy.as_of,
        now,
        mode: policy.mode,
        cut: Some(cut).filter(|cut| !(policy.compact && cut.is_empty())),
        recent_cursor,
        recent_more: recent_more.unwrap_or_default(),
        character: itself,
        sections,
        lenses,
        policy,
    })
}

impl Drawing<'_> {
    fn own(&mut self, character: Uuid) -> Result<Option<Own>, Refusal> {
        let body = self.view.get_all(self.db, &[character])?.pop();
        let own = |body| {
            Ok(Own { is_self: true, grade: grade(&body), element: self.shaper.shape(&body)? })
        };
        body.map(own).transpose()
    }

    /// Fills the sections of elements. Returns all that they had before any cut.
    fn surroundings(&mut self, character: Uuid) -> Result<HashSet<Uuid>, Refusal> {
        use Component::*;
        let mut around = around::sections(self.db, self.view, character, self.policy)?;
        let near = around.values().flatten().map(|it| it.card.id).chain([character]).collect();
        for name in [Role, Work, Style, Events, Knowledge, Names, Sheet, Messages, Room, Proposed] {
            let mut neighbours = around.remove(&name).unwrap_or_default();
            let budget = if self.policy.wants(name) { self.policy.budget() } else { 0 };
            self.cut.insert(name, around::cut(name, &mut neighbours, budget));
            let ids = Vec::from_iter(neighbours.iter().map(|it| it.card.id));
            let bodies = self.view.get_all(self.db, &ids)?;
            let rows =
                neighbours.into_iter().zip(bodies).map(|(it, body)| self.row(name, it, &body));
            let rows = rows.collect::<Result<_, _>>()?;
            self.sections.insert(name, Section::of(name, rows));
        }
        Ok(near)
    }

    fn row(
        &mut self,
        section: Component,
        neighbour: Neighbour,
        body: &Body,
    ) -> Result<Row, Refusal> {
        use Component::*;
        let Neighbour { card, ties, her_links, .. } = neighbour;
        let element = &body.element;
        let is_hers = section == Sheet || (ties.inward.is_empty() && ties.circles.is_empty());
        let mut via = Vec::from_iter(if is_hers { ties.outward } else { ties.inward });
        via.extend((!ties.circles.is_empty()).then(|| "collectives".into()));
        let membership = element.stamp.created_by;
        let (kind, role) =
            self.roster.iter().find(|it| it.id == membership).map(|it| (it.kind, it.role)).unzip();
        Ok(Row {
            of: card.of,
            via,
            circles: matches!(section, Knowledge | Room | Proposed).then_some(ties.circles),
            her_links,
            grade: grade(body),
            dated: matches!(section, Events | Knowledge).then_some(card.date.is_some()),
            packet: (section == Work)
                .then(|| element.extension("x_packet_elements").unwrap_or_default()),
            author: (section == Messages).then_some(Author { membership, kind, role }),
            element: self.shaper.shape(body)?,
        })
    }

    /// The cursor is the caller's own. Returns the next, and whether there is more after it.
    fn recent(
        &mut self,
        ring: &KeyRing,
        own: &View,
        since: &str,
        character: Uuid,
        near: HashSet<Uuid>,
    ) -> Result<(String, bool), Refusal> {
        let players = self.roster.iter().filter(|row| row.character == Some(character));
        let players = Vec::from_iter(players.map(|row| Who(row.id)));
        let feed = Feed::open(self.db, ring, own)?;
        let Recent { mut rows, cursor, has_more } =
            Recent::read(self.db, &feed, since, &near, &players)?;
        if self.policy.mode == Mode::Voice {
            let seen = self.view.types(self.db, rows.iter().map(|row| row.id))?;
            rows.retain(|row| seen.contains_key(&row.id));
        }
        let over = rows.len().saturating_sub(self.policy.budget());
        self.cut.extend(self.policy.wants(Component::Recent).then_some((Component::Recent, over)));
        self.sections.insert(Component::Recent, Section::Recent(rows.split_off(over)));
        Ok((cursor, has_more))
    }
}

impl Section {
    fn of(name: Component, mut rows: Vec<Row>) -> Self {
        match name {
            Component::Style => Self::One(rows.pop().map(Box::new)),
            Component::Names => {
                let mut by_type = BTreeMap::<_, Vec<_>>::new();
                for row in rows {
                    by_type.entry(row.of).or_default().push(row);
                }
                Self::ByType(by_type)
            }
            _ => Self::Rows(rows),
        }
    }

    /// A missing style is an answer, and stays.
    fn is_empty(&self) -> bool {
        match self {
            Self::Rows(rows) => rows.is_empty(),
            Self::ByType(rows) => rows.is_empty(),
            Self::Recent(rows) => rows.is_empty(),
            Self::One(_) | Self::Roster(_) => false,
        }
    }
}

fn grade(body: &Body) -> &'static str {
    if body.known_of { "known_of" } else { "whole" }
}
