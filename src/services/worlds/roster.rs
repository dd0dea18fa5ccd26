//! Who is in a world, and what a newcomer should read first, as one caller sees it.

use schemars::JsonSchema;
use serde::Serialize;
use uuid::Uuid;

use super::{
    body::Named,
    lens::{Choices, Start},
    membership::{self, Member, MemberKind, Role},
    types::Type,
    view::{Filter, Presence, View, Viewer},
    world::World,
};
use crate::{
    json::Raw,
    store::{Db, StoreError},
};

const MOST_AIDS: usize = 200;

#[derive(Serialize, JsonSchema)]
pub struct RosterRow {
    /// Null for the owner.
    pub id: Option<Uuid>,
    pub kind: MemberKind,
    pub role: Role,
    pub character: Option<Uuid>,
    /// `active` or `removed`.
    status: &'static str,
    /// Of an agent or a player.
    #[serde(skip_serializing_if = "Option::is_none")]
    name: Option<String>,
    #[serde(flatten)]
    pub start: Start,
}

/// The owner, the active members by when they joined, and then those who were removed.
pub fn rows(db: &mut Db, world: &World, view: &View) -> Result<Vec<RosterRow>, StoreError> {
    let active = membership::list(db, world.key)?.into_iter().map(|member| (member, "active"));
    let removed = membership::removed(db, world.key)?.into_iter().map(|member| (member, "removed"));
    let all: Vec<_> = active.chain(removed).collect();
    let played = all.iter().filter_map(|(member, _)| member.plays).chain(world.owner_character);
    let playing = all.iter().filter(|(_, status)| *status == "active");
    let played_now =
        Vec::from_iter(playing.filter_map(|(member, _)| member.plays).chain(world.owner_character));
    let seen = view.types(db, played)?;
    let choices = Choices::load(db, view, &played_now)?;
    let row = |id, kind, role, plays: Option<Uuid>, status, name| {
        let character = plays.filter(|id| seen.get(id) == Some(&Type::Character));
        let start = choices.start(id, character.filter(|_| status == "active"));
        RosterRow { id, kind, role, character, status, name, start }
    };
    let owner = row(None, MemberKind::Owner, Role::Owner, world.owner_character, "active", None);
    let others = all
        .into_iter()
        .map(|(it, status)| row(Some(it.id), it.kind, it.role, it.plays, status, it.name));
    Ok([owner].into_iter().chain(others).collect())
}

/// What a key should know on arriving.
#[derive(Serialize, JsonSchema)]
pub struct Welcome {
    pub front_door: FrontDoor,
    reading_aids: ReadingAids,
}

#[derive(Serialize, JsonSchema)]
pub struct FrontDoor {
    /// Who answers for this seat.
    sponsor: Option<Sponsor>,
    sponsor_character: Option<Uuid>,
    pub my_character: Option<Uuid>,
    /// The seats that the caller answers for.
    my_seats: Vec<Seat>,
    charter: Option<Uuid>,
    /// The Objects that the Charter names.
    charter_skill: Vec<Uuid>,
}

#[derive(Serialize, JsonSchema)]
struct Sponsor {
    id: Option<Uuid>,
    kind: MemberKind,
    /// Of the sponsor's Character.
    name: Option<String>,
}

#[derive(Serialize, JsonSchema)]
struct Seat {
    id: Uuid,
    kind: MemberKind,
    name: Option<String>,
    character: Option<Uuid>,
}

#[derive(Serialize, JsonSchema)]
struct ReadingAids {
    charter: Option<Charter>,
    guide: Option<Named>,
    domains: Vec<Domain>,
}

#[derive(Serialize, JsonSchema)]
struct Charter {
    #[serde(flatten)]
    named: Named,
    rules: Vec<Raw>,
    skill: Vec<Uuid>,
}

#[derive(Serialize, JsonSchema)]
struct Domain {
    #[serde(flatten)]
    named: Named,
    sentence: String,
    hubs: Vec<Hub>,
}

#[derive(Serialize, JsonSchema)]
struct Hub {
    r#type: Type,
    id: Uuid,
}

impl Welcome {
    pub fn new(db: &mut Db, viewer: &Viewer, view: &View) -> Result<Self, StoreError> {
        let (sponsor, sponsor_character) = sponsor(db, viewer, view)?.unzip();
        let reading_aids = ReadingAids::new(db, view)?;
        let charter = reading_aids.charter.as_ref();
        let front_door = FrontDoor {
            sponsor,
            sponsor_character: sponsor_character.flatten(),
            my_character: view.if_seen(db, viewer.character())?,
            my_seats: seats(db, viewer, view)?,
            charter: charter.map(|charter| charter.named.id),
            charter_skill: charter.map(|charter| charter.skill.clone()).unwrap_or_default(),
        };
        Ok(Self { front_door, reading_aids })
    }
}

fn is_seat(member: &Member) -> bool {
    matches!(member.kind, MemberKind::Agent | MemberKind::Player)
}

fn sponsor(
    db: &mut Db,
    viewer: &Viewer,
    view: &View,
) -> Result<Option<(Sponsor, Option<Uuid>)>, StoreError> {
    let Some(seat) = viewer.member.as_ref().filter(|member| is_seat(member)) else {
        return Ok(None);
    };
    let (kind, plays) = match seat.find_sponsor(db, view.world)? {
        Some(sponsor) => (sponsor.kind, sponsor.plays),
        None => (MemberKind::Owner, viewer.world.owner_character),
    };
    let (name, character) =
        view.cards_of(db, plays.as_slice())?.pop().map(|it| (it.name, it.id)).unzip();
    Ok(Some((Sponsor { id: seat.sponsor, kind, name }, character)))
}

fn seats(db: &mut Db, viewer: &Viewer, view: &View) -> Result<Vec<Seat>, StoreError> {
    let mut seats = membership::list(db, view.world)?;
    seats.retain(|seat| {
        is_seat(seat) && seat.sponsor == viewer.member_id() && view.role != Role::Public
    });
    seats.sort_by_key(|seat| seat.kind != MemberKind::Agent);
    let seen = view.types(db, seats.iter().filter_map(|seat| seat.plays))?;
    let seat = |Member { id, kind, name, plays, .. }| Seat {
        id,
        kind,
        name,
        character: plays.filter(|id| seen.contains_key(id)),
    };
    Ok(seats.into_iter().map(seat).collect())
}

impl ReadingAids {
    fn new(db: &mut Db, view: &View) -> Result<Self, StoreError> {
        let (charter, skill) = view.charter(db)?.unzip();
        let charter = view.get_all(db, charter.as_slice())?.pop().zip(skill).map(|(law, skill)| {
            let rules = law.element.extension("x_checks_rules").unwrap_or_default();
            Charter { named: (&law.element).into(), rules, skill }
        });
        let (aids, proposed) = (Presence::Only, Presence::LeftOut);
        let filter = Filter { of: Some(Type::Construct), aids, proposed, ..Filter::default() };
        let aids = view.list(db, &filter, MOST_AIDS)?.into_iter().map(|body| body.element);
        let (guides, domains): (Vec<_>, Vec<_>) =
            aids.partition(|aid| aid.is(Type::Construct, "guide"));
        let domains = domains.iter().rev().map(|domain| {
            let typed = domain
                .of
                .fields()
                .iter()
                .filter_map(|it| Some((it.kind.target()?, domain.links(&it.name))));
            let hubs =
                typed.flat_map(|(of, ids)| ids.iter().map(move |&id| Hub { r#type: of, id }));
            Domain {
                named: domain.into(),
                sentence: domain.first_line().into(),
                hubs: hubs.collect(),
            }
        });
        Ok(Self { charter, guide: guides.first().map(Named::from), domains: domains.collect() })
    }
}
