//! Join links: a code that makes its bearer an agent seat, a member or a player.

mod terms;

use schemars::JsonSchema;
use serde::Serialize;
pub use terms::{Reader, Terms};
use uuid::Uuid;

use super::{
    membership::{self, MemberKind},
    view::Viewer,
    world::WorldKey,
};
use crate::{
    clock::Time,
    identity::{
        Tenant,
        ring::{self, Column},
    },
    keyring::{Digest, KeyRing, new_secret},
    refusal::{Kind, Refusal},
    store::{Db, FromRow, Json, Row, StoreError},
};

pub const DIGESTS: Column = Column { table: "invitations", name: "digest", owner: "id" };

const MOST_SEATS: usize = 50;
const MOST_PENDING: usize = 50;
const MOST_LISTED: i64 = 1000;

#[derive(Clone, Copy, PartialEq, Serialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
enum Status {
    Pending,
    Used,
    Revoked,
    Expired,
}

#[derive(Clone, Serialize, JsonSchema)]
pub struct Invitation {
    id: Uuid,
    #[serde(skip)]
    #[schemars(skip)]
    pub world: WorldKey,
    #[serde(flatten)]
    pub terms: Terms,
    last4: String,
    /// A co-builder. Null for the owner.
    pub minted_by: Option<Uuid>,
    uses: i64,
    status: Status,
    created_at: Time,
    pub expires_at: Time,
}

/// With its code, which is shown this once.
#[derive(Serialize, JsonSchema)]
pub struct NewInvitation {
    #[serde(flatten)]
    row: Invitation,
    code: String,
    link: String,
    /// A line to send.
    line: String,
}

const SELECT: &str =
    "SELECT id, world, terms, last4, minted_by, uses, revoked, created_at, expires_at
    FROM invitations";

impl FromRow for Invitation {
    fn from_row(row: &mut Row) -> Result<Self, StoreError> {
        let (id, world, Json::<Terms>(terms), last4, minted_by) = row.get()?;
        let (uses, revoked, created_at, expires_at): (i64, bool, _, Time) = row.get()?;
        let status = match () {
            () if uses >= terms.max_uses() => Status::Used,
            () if revoked => Status::Revoked,
            () if expires_at <= Time::now() => Status::Expired,
            () => Status::Pending,
        };
        Ok(Self { id, world, terms, last4, minted_by, uses, status, created_at, expires_at })
    }
}

fn digest(db: &mut Db, ring: &KeyRing, tenant: &Tenant, code: &str) -> Result<Digest, StoreError> {
    ring::stored(
        db,
        ring,
        ring.credential("join code", &[tenant.as_bytes(), code.trim().as_bytes()]),
    )
}

/// `site` is where the link leads.
pub fn mint(
    db: &mut Db,
    ring: &KeyRing,
    maker: &Viewer,
    terms: &Terms,
    site: &str,
) -> Result<NewInvitation, Refusal> {
    let (world, view) = (&maker.world, maker.view(db)?);
    if terms.role() >= maker.role {
        return Err(Refusal::invalid("role", "Only the owner can make a co-builder's link."));
    }
    if terms.reader == Reader::Agent {
        check_room_for_a_seat(db, world.key)?;
    } else if pending(db, world.key, false)? >= MOST_PENDING {
        let message =
            format!("A world can have {MOST_PENDING} unused links for people and players.");
        return Err(Kind::Invalid.because(message));
    }
    if let Some(id) = terms.fixed() {
        view.playable(db, id, "character")?;
    }
    for &id in terms.picks() {
        view.playable(db, id, "characters")?;
    }

    let (code, now) = (new_secret("ow_j_"), Time::now());
    let last4 = code.get(code.len() - 4..);
    let expires_at = now.plus_days(terms.days.unwrap_or_default());
    let digest = digest(db, ring, &world.tenant, &code)?;
    db.insert_all(
        "invitations (id, world, digest, last4, terms, minted_by, created_at, expires_at)",
        &[[
            &Uuid::now_v7(),
            &world.key,
            &digest,
            &last4,
            &Json(terms),
            &maker.member_id(),
            &now,
            &expires_at,
        ]],
    )?;
    // A fragment stays out of servers' logs.
    let link = format!("{site}/join#{code}");
    let line = match &terms.inviter_name {
        Some(name) => format!("{name} invites you to {}: {link}", world.name),
        None => format!("You are invited to {}: {link}", world.name),
    };
    Ok(NewInvitation { row: find(db, ring, &world.tenant, &code)?, code, link, line })
}

/// Unknown, used, revoked and expired codes all answer alike.
pub fn find(
    db: &mut Db,
    ring: &KeyRing,
    tenant: &Tenant,
    code: &str,
) -> Result<Invitation, Refusal> {
    by_code(db, ring, tenant, code)?.filter(|it| it.status == Status::Pending).ok_or_else(not_found)
}

/// A person's link. A member finds even a spent one, so as to be told that it has joined.
pub fn find_for(
    db: &mut Db,
    ring: &KeyRing,
    tenant: &Tenant,
    code: &str,
    account: Uuid,
) -> Result<Invitation, Refusal> {
    match by_code(db, ring, tenant, code)?.filter(|it| it.terms.reader == Reader::Person) {
        Some(link) if link.status == Status::Pending => Ok(link),
        Some(link) if membership::of_account(db, link.world, account)?.is_some() => Ok(link),
        _ => Err(not_found()),
    }
}

fn by_code(
    db: &mut Db,
    ring: &KeyRing,
    tenant: &Tenant,
    code: &str,
) -> Result<Option<Invitation>, StoreError> {
    let digest = digest(db, ring, tenant, code)?;
    db.row(&format!("{SELECT} WHERE digest = ?1"), &[&digest])
}

pub fn not_found() -> Refusal {
    Kind::NotFound.because("This join code does not work. Ask for a new link.").by("join code")
}

impl Invitation {
    pub fn spend(&self, db: &mut Db) -> Result<(), StoreError> {
        db.execute("UPDATE invitations SET uses = uses + 1 WHERE id = ?1", &[&self.id]).map(drop)
    }
}

/// Newest first.
pub fn list(db: &mut Db, world: WorldKey) -> Result<Vec<Invitation>, StoreError> {
    let sql = format!("{SELECT} WHERE world = ?1 ORDER BY created_at DESC, id LIMIT ?2");
    db.rows(&sql, &[&world, &MOST_LISTED])
}

/// An unused link holds a seat's place.
pub fn check_room_for_a_seat(db: &mut Db, world: WorldKey) -> Result<(), Refusal> {
    let members = membership::list(db, world)?;
    let seats = members.iter().filter(|member| member.kind == MemberKind::Agent).count();
    if seats + pending(db, world, true)? >= MOST_SEATS {
        let message = format!("A world can have {MOST_SEATS} agent seats and unused agent links.");
        return Err(Kind::Invalid.because(message));
    }
    Ok(())
}

/// How many links can still be used: of those for agents, or of the rest.
fn pending(db: &mut Db, world: WorldKey, for_agents: bool) -> Result<usize, StoreError> {
    let sql = format!("{SELECT} WHERE world = ?1 AND revoked = 0 AND expires_at > ?2");
    let live = db.rows::<Invitation>(&sql, &[&world, &Time::now()])?.into_iter();
    let counts = |it: &Invitation| {
        it.status == Status::Pending && (it.terms.reader == Reader::Agent) == for_agents
    };
    Ok(live.filter(counts).count())
}

pub fn revoke(db: &mut Db, keeper: &Viewer, id: Uuid) -> Result<(), Refusal> {
    let sql = format!("{SELECT} WHERE world = ?1 AND id = ?2");
    let link: Option<Invitation> = db.row(&sql, &[&keeper.world.key, &id])?;
    if link.ok_or_else(|| Kind::NotFound.because("Link not found."))?.terms.role() >= keeper.role {
        return Err(Refusal::invalid("link_id", "Only the owner can revoke a co-builder's link."));
    }
    db.execute("UPDATE invitations SET revoked = 1 WHERE id = ?1", &[&id])?;
    Ok(())
}

/// For a member who stops being a co-builder.
pub fn revoke_all_of(db: &mut Db, world: WorldKey, member: Uuid) -> Result<(), StoreError> {
    let sql = "UPDATE invitations SET revoked = 1 WHERE world = ?1 AND minted_by = ?2";
    db.execute(sql, &[&world, &member]).map(drop)
}
