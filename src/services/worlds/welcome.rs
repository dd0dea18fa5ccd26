//! What a newcomer should know and read first, as that caller sees it.

use schemars::JsonSchema;
use serde::Serialize;
use uuid::Uuid;

use super::{
    body::Named,
    element::Element,
    membership::{self, Member, MemberKind, Role},
    types::Type,
    view::{Filter, Presence, View, Viewer},
};
use crate::{
    json::Raw,
    store::{Db, StoreError},
};

const MOST_AIDS: usize = 200;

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
        let domains = domains.iter().rev().map(Domain::from).collect();
        Ok(Self { charter, guide: guides.first().map(Named::from), domains })
    }
}

impl From<&Element> for Domain {
    fn from(domain: &Element) -> Self {
        let mut hubs = Vec::new();
        for field in domain.of.fields() {
            if let Some(r#type) = field.kind.target() {
                hubs.extend(domain.links(&field.name).iter().map(|&id| Hub { r#type, id }));
            }
        }
        Self { named: domain.into(), sentence: domain.first_line().into(), hubs }
    }
}
