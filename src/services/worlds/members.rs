//! People, agent seats and players: who belongs to a world, and in which role.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use strum::{AsRefStr, EnumString};
use uuid::Uuid;

use super::{
    element::{Element, Value},
    storage,
    types::Type,
};
use crate::{
    clock::Time,
    identity::{accounts, keys, pins},
    policy::Name,
    refusal::{Kind, Refusal},
    store::{Db, FromRow, Row, StoreError, stored_as_text},
};

const MOST_SEATS: usize = 50;
const MOST_SEATS_PER_SPONSOR: usize = 5;
const MOST_PLAYERS: usize = 50;

/// Lowest first.
#[derive(
    Clone,
    Copy,
    Debug,
    PartialEq,
    Eq,
    PartialOrd,
    Ord,
    Serialize,
    Deserialize,
    JsonSchema,
    AsRefStr,
    EnumString,
)]
#[serde(rename_all = "snake_case")]
#[strum(serialize_all = "snake_case")]
pub enum Role {
    /// A demo key's view. No member has it.
    Public,
    Guest,
    Contributor,
    CoBuilder,
    Owner,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, JsonSchema, AsRefStr, EnumString)]
#[serde(rename_all = "snake_case")]
#[strum(serialize_all = "snake_case")]
pub enum MemberKind {
    Owner,
    Person,
    Agent,
    Player,
}

stored_as_text!(Role, MemberKind);

impl Role {
    pub const NAMES: &[&str] = &["owner", "co_builder", "contributor", "guest", "public"];

    pub fn is_keeper(self) -> bool {
        self >= Self::CoBuilder
    }

    fn check_is_for_members(self) -> Result<(), Refusal> {
        match self {
            Self::Guest | Self::Contributor | Self::CoBuilder => Ok(()),
            _ => Err(Refusal::invalid("role", "A role is co_builder, contributor or guest.")),
        }
    }
}

#[derive(Clone, Serialize, JsonSchema)]
pub struct Member {
    pub id: Uuid,
    pub kind: MemberKind,
    pub role: Role,
    #[serde(skip)]
    pub account: Option<Uuid>,
    /// The member who answers for a seat. Null for the owner.
    #[serde(rename = "sponsor_member")]
    pub sponsor: Option<Uuid>,
    pub name: Option<String>,
    #[serde(rename = "character")]
    pub plays: Option<Uuid>,
}

const SELECT: &str =
    "SELECT id, kind, role, account, sponsor, name, plays FROM members WHERE removed_at IS NULL";

impl FromRow for Member {
    fn from_row(row: &mut Row) -> Result<Self, StoreError> {
        let ((id, kind, role), (account, sponsor, name, plays)) = row.get()?;
        Ok(Self { id, kind, role, account, sponsor, name, plays })
    }
}

impl Member {
    pub fn new(kind: MemberKind, role: Role) -> Self {
        let (account, sponsor, name, plays) = <_>::default();
        Self { id: Uuid::now_v7(), kind, role, account, sponsor, name, plays }
    }

    pub fn principal(&self) -> Name {
        match self.account {
            Some(account) => accounts::principal(account),
            None => format!("{}:{}", self.kind.as_ref(), self.id).into(),
        }
    }

    /// Whether this is a seat that `member` sponsors. Every seat answers to the owner, `None`.
    pub fn answers_to(&self, member: Option<Uuid>) -> bool {
        self.kind == MemberKind::Agent && (member.is_none() || self.sponsor == member)
    }
}

/// The live members, in the order that they joined.
pub fn list(db: &mut Db, world: Uuid) -> Result<Vec<Member>, StoreError> {
    db.rows(&format!("{SELECT} AND world = ?1 ORDER BY joined_at, id"), &[&world])
}

pub fn find(db: &mut Db, world: Uuid, id: Uuid) -> Result<Option<Member>, StoreError> {
    db.row(&format!("{SELECT} AND world = ?1 AND id = ?2"), &[&world, &id])
}

pub fn of_account(db: &mut Db, world: Uuid, account: Uuid) -> Result<Option<Member>, StoreError> {
    db.row(&format!("{SELECT} AND world = ?1 AND account = ?2"), &[&world, &account])
}

pub fn add(db: &mut Db, world: Uuid, member: &Member) -> Result<(), Refusal> {
    member.role.check_is_for_members()?;
    check_room(&list(db, world)?, member)?;
    let Member { id, kind, role, account, sponsor, name, plays } = member;
    db.insert_all(
        "members (id, world, kind, role, account, sponsor, name, plays, joined_at)",
        &[[id, &world, kind, role, account, sponsor, name, plays, &Time::now()]],
    )?;
    Ok(())
}

fn check_room(members: &[Member], new: &Member) -> Result<(), Refusal> {
    let alike = || members.iter().filter(|member| member.kind == new.kind);
    let sponsored = alike().filter(|seat| seat.sponsor == new.sponsor).count();
    let full = match new.kind {
        MemberKind::Person if alike().any(|person| person.account == new.account) => {
            "That account is a member already.".into()
        }
        MemberKind::Agent if sponsored >= MOST_SEATS_PER_SPONSOR => {
            format!("A sponsor can answer for {MOST_SEATS_PER_SPONSOR} seats in a world.")
        }
        MemberKind::Agent if alike().count() >= MOST_SEATS => {
            format!("A world can have {MOST_SEATS} agent seats.")
        }
        MemberKind::Player if alike().count() >= MOST_PLAYERS => {
            format!("A world can have {MOST_PLAYERS} players.")
        }
        _ => return Ok(()),
    };
    Err(Kind::Invalid.because(full))
}

/// Makes a Character for a member who is about to join, with that member as its author.
pub fn give_character(
    db: &mut Db,
    world: Uuid,
    member: &mut Member,
    name: &str,
) -> Result<(), StoreError> {
    let (now, author) = (Time::now(), Some(member.id));
    let supertype = if member.kind == MemberKind::Agent { "Agent" } else { "Guest" };
    let mut character = Element::new(Type::Character, Uuid::now_v7(), author, now);
    character.set("name", Some(Value::Text(name.into())));
    character.set("supertype", Some(Value::Text(supertype.into())));
    character.stamp.updated_at = now;
    character.stamp.changed_by = author;
    character.stamp.changed_via = Some("server".into());
    member.plays = Some(character.id);
    storage::save(db, world, &mut character)
}

/// Lowering a sponsor lowers its seats. Raising it raises none.
pub fn set_role(db: &mut Db, world: Uuid, member: &Member, role: Role) -> Result<(), Refusal> {
    role.check_is_for_members()?;
    let members = list(db, world)?;
    if member.kind == MemberKind::Player {
        return Err(Refusal::invalid("role", "A player is always a guest."));
    }
    if members.iter().any(|sponsor| Some(sponsor.id) == member.sponsor && sponsor.role < role) {
        return Err(Refusal::invalid("role", "A seat cannot outrank its sponsor."));
    }
    let outranks = |seat: &&Member| seat.answers_to(Some(member.id)) && seat.role > role;
    for Member { id, .. } in members.iter().filter(outranks).chain([member]) {
        db.execute("UPDATE members SET role = ?2 WHERE id = ?1", &[id, &role])?;
    }
    Ok(db.change_rights()?)
}

/// Removes a member with its keys, and the seats that it answers for.
pub fn remove(db: &mut Db, world: Uuid, member: &Member) -> Result<(), StoreError> {
    let (leaving, staying): (Vec<_>, Vec<_>) = (list(db, world)?.into_iter())
        .partition(|other| other.id == member.id || other.answers_to(Some(member.id)));
    for Member { id, kind, plays, .. } in leaving {
        db.execute("UPDATE members SET removed_at = ?2 WHERE id = ?1", &[&id, &Time::now()])?;
        keys::forget(db, world, Some(id))?;
        pins::forget(db, id)?;
        let is_free = kind == MemberKind::Agent && staying.iter().all(|other| other.plays != plays);
        if let Some(character) = plays.filter(|_| is_free) {
            storage::delete_if_untouched(db, world, character)?;
        }
    }
    Ok(())
}
