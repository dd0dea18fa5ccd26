//! Worlds themselves, and the keys that open them.

use schemars::JsonSchema;
use serde::Serialize;
use uuid::Uuid;

use super::{
    SERVICE,
    members::{self, Member, MemberKind},
};
use crate::{
    clock::Time,
    identity::{
        Tenant, accounts,
        keys::{self, Grant, KeyKind, Minted, Scope},
        pins,
    },
    keyring::{KeyRing, new_secret},
    refusal::{Kind, Refusal},
    store::{Db, FromRow, Row, StoreError},
};

#[derive(Clone, Serialize, JsonSchema)]
pub struct World {
    pub id: Uuid,
    #[serde(skip)]
    #[schemars(skip)]
    pub tenant: Tenant,
    pub owner: Uuid,
    pub name: String,
    pub public_read: bool,
}

/// A demo key is common knowledge, so a world is public for as long as it has one.
const SELECT: &str = "SELECT id, tenant, owner, name,
    public_read + (SELECT COUNT(*) FROM keys WHERE world = worlds.id AND kind = 'demo')
    FROM worlds WHERE tenant = ?1";

impl FromRow for World {
    fn from_row(row: &mut Row) -> Result<Self, StoreError> {
        let ((id, tenant, owner), name, public_read) = row.get()?;
        Ok(Self { id, tenant, owner, name, public_read })
    }
}

pub fn create(db: &mut Db, tenant: &Tenant, owner: Uuid, name: &str) -> Result<World, Refusal> {
    let id = Uuid::now_v7();
    db.insert_all(
        "worlds (id, tenant, owner, name, created_at)",
        &[[&id, tenant, &owner, &name, &Time::now()]],
    )?;
    find(db, tenant, id)
}

pub fn find(db: &mut Db, tenant: &Tenant, id: Uuid) -> Result<World, Refusal> {
    db.row(&format!("{SELECT} AND id = ?2"), &[tenant, &id])?.ok_or_else(not_found)
}

pub fn not_found() -> Refusal {
    Kind::NotFound.because("World not found.")
}

pub fn list(db: &mut Db, tenant: &Tenant) -> Result<Vec<World>, StoreError> {
    db.rows(&format!("{SELECT} ORDER BY created_at, id"), &[tenant])
}

/// The worlds that an account owns or is a member of.
pub fn of_account(db: &mut Db, tenant: &Tenant, account: Uuid) -> Result<Vec<World>, StoreError> {
    let sql = format!(
        "{SELECT} AND id IN (SELECT id FROM worlds WHERE owner = ?2
             UNION SELECT world FROM members WHERE account = ?2 AND removed_at IS NULL)
         ORDER BY created_at, id"
    );
    db.rows(&sql, &[tenant, &account])
}

impl World {
    /// Removes the world, with all that is in it.
    pub fn remove(&self, db: &mut Db) -> Result<(), StoreError> {
        members::list(db, self.id)?.iter().try_for_each(|seat| pins::forget(db, seat.id))?;
        db.execute("DELETE FROM worlds WHERE id = ?1", &[&self.id])?;
        keys::forget(db, self.id, None)
    }

    /// What a key of `member` stands for, or one of the owner's own if that is `None`.
    pub fn grant(&self, member: Option<&Member>, scope: Scope) -> Grant {
        let (kind, holder) = match member {
            None => (KeyKind::Owner, Some(self.owner)),
            Some(seat) if seat.kind == MemberKind::Agent => (KeyKind::Seat, Some(seat.id)),
            Some(player) if player.kind == MemberKind::Player => (KeyKind::Player, None),
            Some(person) => (KeyKind::Person, person.account),
        };
        let principal = member.map_or_else(|| accounts::principal(self.owner), Member::principal);
        let (world, member) = (Some(self.id), member.map(|member| member.id));
        Grant { scope, world, member, holder, ..Grant::new(kind, SERVICE, principal) }
    }

    pub fn mint_key(
        &self,
        db: &mut Db,
        ring: &KeyRing,
        grant: &Grant,
        name: &str,
    ) -> Result<Minted, Refusal> {
        require_pin(db, grant)?;
        keys::mint(db, ring, &self.tenant, grant, name)
    }

    /// Registers a key of ten digits: the owner's legacy key, or one of the ten demo keys.
    pub fn adopt_key(&self, db: &mut Db, ring: &KeyRing, digits: &str) -> Result<Minted, Refusal> {
        if digits.len() != 10 || !digits.bytes().all(|digit| digit.is_ascii_digit()) {
            return Err(Kind::Invalid.because("A legacy or demo key is exactly 10 digits."));
        }
        let grant = if digits.starts_with("000000000") {
            let (kind, principal) = (KeyKind::Demo, "public".into());
            Grant { kind, principal, holder: None, ..self.grant(None, Scope::Read) }
        } else {
            Grant { kind: KeyKind::Legacy, ..self.grant(None, Scope::Write) }
        };
        require_pin(db, &grant)?;
        keys::register(db, ring, &self.tenant, &grant, grant.kind.as_ref(), digits.into())
    }

    /// Gives a seat a new key and secret, which replace any that it had.
    pub fn issue_seat_key(
        &self,
        db: &mut Db,
        ring: &KeyRing,
        seat: &Member,
    ) -> Result<(Minted, String), Refusal> {
        for key in keys::of_world(db, self.id)? {
            if key.grant.member == Some(seat.id) && !key.revoked {
                keys::revoke(db, &key)?;
            }
        }
        let (secret, name) = (new_secret("ow_s_"), seat.name.as_deref().unwrap_or_default());
        pins::set(db, ring, &self.tenant, seat.id, &secret)?;
        Ok((self.mint_key(db, ring, &self.grant(Some(seat), Scope::Write), name)?, secret))
    }
}

/// Lifts the PIN lock of an account and of the seats that it answers for. Returns the keys that
/// were suspended, and now work again.
pub fn unlock(db: &mut Db, tenant: &Tenant, account: Uuid) -> Result<Vec<Uuid>, StoreError> {
    let mut reinstated = pins::unlock(db, account)?;
    for world in of_account(db, tenant, account)? {
        let sponsor = members::of_account(db, world.id, account)?.map(|member| member.id);
        for seat in members::list(db, world.id)? {
            if seat.answers_to(sponsor) {
                reinstated.extend(pins::unlock(db, seat.id)?);
            }
        }
    }
    Ok(reinstated)
}

fn require_pin(db: &mut Db, grant: &Grant) -> Result<(), Refusal> {
    match grant.holder.filter(|_| grant.scope == Scope::Write) {
        Some(holder) if !pins::is_set(db, holder)? => Err(Kind::PinRequired.because(
            "A write key needs a PIN on its account. Set one with `PUT /api/v2/account/pin` or \
             `loregate pin set`.",
        )),
        _ => Ok(()),
    }
}
