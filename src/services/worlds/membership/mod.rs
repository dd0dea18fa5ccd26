//! People, agent seats and players: who belongs to a world, and in which role.

mod role;

pub use role::Role;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use strum::{AsRefStr, EnumString};
use uuid::Uuid;

use super::world::{World, WorldKey};
use crate::{
    clock::Time,
    identity::accounts,
    policy::Name,
    store::{Db, FromRow, Row, StoreError, stored_as_text},
};

#[derive(
    Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema, AsRefStr, EnumString,
)]
#[serde(rename_all = "snake_case")]
#[strum(serialize_all = "snake_case")]
pub enum MemberKind {
    Owner,
    Person,
    Agent,
    Player,
}

stored_as_text!(MemberKind, Casting);

/// How a member came by the Character that it plays.
#[derive(Clone, Copy, Default, PartialEq, AsRefStr, EnumString)]
#[strum(serialize_all = "snake_case")]
pub enum Casting {
    #[default]
    Own,
    /// It plays whatever its sponsor plays.
    Sponsors,
    /// The owner gave it. A seat may then change that Character.
    Given,
}

/// A member's id, or `owner`.
#[derive(Clone, Copy, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(try_from = "String", into = "String")]
pub struct Who(pub Option<Uuid>);

impl TryFrom<String> for Who {
    type Error = &'static str;

    fn try_from(text: String) -> Result<Self, Self::Error> {
        let id = (text != "owner").then(|| text.parse()).transpose();
        id.map(Self).map_err(|_| "expected a membership id, or `owner`")
    }
}

impl From<Who> for String {
    fn from(Who(member): Who) -> Self {
        member.map_or_else(|| "owner".into(), Self::from)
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
    #[serde(skip)]
    pub casting: Casting,
}

const COLUMNS: &str = "id, kind, role, account, sponsor, name, plays, casting";
const LIVE: &str = "FROM members WHERE world = ?1 AND removed_at IS NULL";

impl FromRow for Member {
    fn from_row(row: &mut Row) -> Result<Self, StoreError> {
        let ((id, kind, role), (account, sponsor, name, plays, casting)) = row.get()?;
        Ok(Self { id, kind, role, account, sponsor, name, plays, casting })
    }
}

impl Member {
    pub fn new(kind: MemberKind, role: Role) -> Self {
        let (account, sponsor, name, plays, casting) = <_>::default();
        Self { id: Uuid::now_v7(), kind, role, account, sponsor, name, plays, casting }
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

    /// The member who answers for this seat. `None` if that is the owner, or this is no seat.
    pub fn find_sponsor(&self, db: &mut Db, world: WorldKey) -> Result<Option<Self>, StoreError> {
        self.sponsor.map_or(Ok(None), |id| find(db, world, id))
    }
}

/// The live members, in the order that they joined.
pub fn list(db: &mut Db, world: WorldKey) -> Result<Vec<Member>, StoreError> {
    db.rows(&format!("SELECT {COLUMNS} {LIVE} ORDER BY joined_at, id"), &[&world])
}

pub fn removed(db: &mut Db, world: WorldKey) -> Result<Vec<Member>, StoreError> {
    let rest = "FROM members WHERE world = ?1 AND removed_at IS NOT NULL ORDER BY joined_at, id";
    db.rows(&format!("SELECT {COLUMNS} {rest}"), &[&world])
}

/// The live members, and then those who were removed.
pub fn all_ever(db: &mut Db, world: WorldKey) -> Result<Vec<Member>, StoreError> {
    Ok([list(db, world)?, removed(db, world)?].concat())
}

pub fn find(db: &mut Db, world: WorldKey, id: Uuid) -> Result<Option<Member>, StoreError> {
    db.row(&format!("SELECT {COLUMNS} {LIVE} AND id = ?2"), &[&world, &id])
}

pub fn of_account(
    db: &mut Db,
    world: WorldKey,
    account: Uuid,
) -> Result<Option<Member>, StoreError> {
    db.row(&format!("SELECT {COLUMNS} {LIVE} AND account = ?2"), &[&world, &account])
}

pub fn insert(
    db: &mut Db,
    world: WorldKey,
    member: &Member,
    removed_at: Option<Time>,
) -> Result<(), StoreError> {
    let Member { id, kind, role, account, sponsor, name, plays, casting } = member;
    db.insert_all(
        &format!("members ({COLUMNS}, world, joined_at, removed_at)"),
        &[[
            id,
            kind,
            role,
            account,
            sponsor,
            name,
            plays,
            casting,
            &world,
            &Time::now(),
            &removed_at,
        ]],
    )
}

pub fn is_played(db: &mut Db, world: &World, character: Uuid) -> Result<bool, StoreError> {
    let players =
        db.number(&format!("SELECT COUNT(*) {LIVE} AND plays = ?2"), &[&world.key, &character])?;
    Ok(players > 0 || world.owner_character == Some(character))
}
