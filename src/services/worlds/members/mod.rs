//! People, agent seats and players: who belongs to a world, and in which role.

mod characters;
mod role;

pub use characters::{check_is_free, give_character, is_played, playable, set_character};
pub use role::Role;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use strum::{AsRefStr, EnumString};
use uuid::Uuid;

use super::{
    feed::Epoch,
    invitations,
    registry::{World, WorldKey},
    storage,
    view::View,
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

pub fn add(db: &mut Db, world: WorldKey, member: &Member) -> Result<(), Refusal> {
    member.role.check_is_for_members()?;
    check_room(db, world, member)?;
    Ok(insert(db, world, member, None)?)
}

pub(super) fn insert(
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

/// A guest gets a Character. Account names are not shown to other members.
pub fn add_person(
    db: &mut Db,
    world: &World,
    account: Uuid,
    role: Role,
) -> Result<Member, Refusal> {
    if account == world.owner || of_account(db, world.key, account)?.is_some() {
        return Err(
            Kind::AlreadyMember.because("That account owns this world, or is a member already.")
        );
    }
    let mut member = Member { account: Some(account), ..Member::new(MemberKind::Person, role) };
    if role == Role::Guest {
        give_character(db, world.key, &mut member, "Guest")?;
    }
    add(db, world.key, &member)?;
    Ok(member)
}

fn check_room(db: &mut Db, world: WorldKey, new: &Member) -> Result<(), Refusal> {
    let members = list(db, world)?;
    let alike = || members.iter().filter(|member| member.kind == new.kind);
    let sponsored = alike().filter(|seat| seat.sponsor == new.sponsor).count();
    match new.kind {
        MemberKind::Agent if sponsored >= MOST_SEATS_PER_SPONSOR => Err(Kind::Invalid.because(
            format!("A sponsor can answer for {MOST_SEATS_PER_SPONSOR} seats in a world."),
        )),
        MemberKind::Agent => check_room_for_a_seat(db, world),
        MemberKind::Player if alike().count() >= MOST_PLAYERS => {
            Err(Kind::WorldFull.because(format!("A world can have {MOST_PLAYERS} players.")))
        }
        _ => Ok(()),
    }
}

pub(super) fn check_room_for_a_seat(db: &mut Db, world: WorldKey) -> Result<(), Refusal> {
    let seats = list(db, world)?.iter().filter(|member| member.kind == MemberKind::Agent).count();
    if seats + invitations::pending(db, world, true)? >= MOST_SEATS {
        let message = format!("A world can have {MOST_SEATS} agent seats and unused agent links.");
        return Err(Kind::Invalid.because(message));
    }
    Ok(())
}

/// Lowering a sponsor lowers its seats. Raising it raises none.
pub fn set_role(db: &mut Db, world: WorldKey, member: &Member, role: Role) -> Result<(), Refusal> {
    role.check_is_for_members()?;
    if member.kind == MemberKind::Player && role != Role::Guest {
        return Err(Kind::PlayerRoleFixed.because("A player is always a guest.").about("role"));
    }
    if member.find_sponsor(db, world)?.is_some_and(|sponsor| sponsor.role < role) {
        return Err(Refusal::invalid("role", "A seat cannot outrank its sponsor."));
    }
    let moves = |it: &Member| match it.id == member.id {
        true => it.role != role,
        false => it.answers_to(Some(member.id)) && it.role > role,
    };
    for moved in list(db, world)?.into_iter().filter(moves) {
        invitations::revoke_all_of(db, world, moved.id)?;
        update(db, world, &Member { role, ..moved })?;
    }
    Ok(())
}

/// Stores a move of the member's own, which its feed then tells from a change in the world.
fn update(db: &mut Db, world: WorldKey, member: &Member) -> Result<(), StoreError> {
    let Member { id, role, plays, casting, .. } = *member;
    db.execute(
        "UPDATE members SET role = ?3, plays = ?4, casting = ?5, moves = moves + 1
         WHERE world = ?1 AND id = ?2",
        &[&world, &id, &role, &plays, &casting],
    )?;
    let view = View::new(db, world, role, Some(id), plays)?;
    let epoch = Epoch::of(db, &view)?.map(|epoch| epoch.number);
    db.execute(
        "UPDATE members SET moved_to = ?3 WHERE world = ?1 AND id = ?2",
        &[&world, &id, &epoch],
    )?;
    db.change_rights()
}

/// Removes a member with its keys and links, and the seats that it answers for.
pub fn remove(db: &mut Db, world: &World, member: &Member) -> Result<(), StoreError> {
    let mut leaving = list(db, world.key)?;
    leaving.retain(|other| other.id == member.id || other.answers_to(Some(member.id)));
    for Member { id, kind, plays, casting, .. } in leaving {
        let sql = "UPDATE members SET removed_at = ?3 WHERE world = ?1 AND id = ?2";
        db.execute(sql, &[&world.key, &id, &Time::now()])?;
        keys::forget(db, &world.tenant, world.id, Some(id))?;
        pins::forget(db, id)?;
        invitations::revoke_all_of(db, world.key, id)?;
        if let (MemberKind::Agent, Casting::Own, Some(character)) = (kind, casting, plays)
            && !is_played(db, world, character)?
        {
            storage::delete_if_untouched(db, world.key, character)?;
        }
    }
    Ok(())
}
