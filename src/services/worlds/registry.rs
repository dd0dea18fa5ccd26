//! Making, finding, changing and removing worlds.

use uuid::Uuid;

use super::membership;
pub use super::world::{Switches, World, WorldKey};
use crate::{
    clock::Time,
    identity::{
        Tenant,
        keys::{self, Key, KeyKind},
        pins,
    },
    refusal::{Kind, Refusal},
    store::{Db, FromRow, Row, StoreError},
};

/// A demo key is common knowledge, so a world is public for as long as it has one.
const SELECT: &str = "SELECT key, id, tenant, owner, name, public_read + (SELECT COUNT(*) FROM keys
        WHERE world = worlds.id AND tenant = worlds.tenant AND kind = 'demo'),
    narrator_rule, holds_seats, owner_character FROM worlds WHERE state = 'ready' AND tenant = ?1";

impl FromRow for World {
    fn from_row(row: &mut Row) -> Result<Self, StoreError> {
        let (key, id, tenant, owner, name) = row.get()?;
        let (public_read, agent_narrator_rule, agent_writes_proposed, owner_character) =
            row.get()?;
        let switches = Switches { public_read, agent_narrator_rule, agent_writes_proposed };
        Ok(Self { key, id, tenant, owner, name, switches, owner_character })
    }
}

pub fn create(db: &mut Db, tenant: &Tenant, owner: Uuid, name: &str) -> Result<World, Refusal> {
    let id = Uuid::now_v7();
    let key = reserve(db, tenant, owner, name)?;
    open(db, key, id)?;
    find(db, tenant, id)
}

/// Makes a world that nobody can find until it is opened.
pub(super) fn reserve(
    db: &mut Db,
    tenant: &Tenant,
    owner: Uuid,
    name: &str,
) -> Result<WorldKey, StoreError> {
    // Never one that a deleted world had, which a read that is under way may still hold.
    let key = WorldKey(rand::random_range(0..1 << 47));
    db.insert_all(
        "worlds (key, id, tenant, owner, state, name, created_at)",
        &[[&key, &Uuid::new_v4(), tenant, &owner, &"importing", &name, &Time::now()]],
    )?;
    Ok(key)
}

pub(super) fn open(db: &mut Db, world: WorldKey, id: Uuid) -> Result<(), StoreError> {
    db.execute("UPDATE worlds SET state = 'ready', id = ?2 WHERE key = ?1", &[&world, &id])
        .map(drop)
}

pub fn find(db: &mut Db, tenant: &Tenant, id: Uuid) -> Result<World, Refusal> {
    db.row(&format!("{SELECT} AND id = ?2"), &[tenant, &id])?.ok_or_else(not_found)
}

pub fn by_key(db: &mut Db, tenant: &Tenant, key: WorldKey) -> Result<World, Refusal> {
    db.row(&format!("{SELECT} AND key = ?2"), &[tenant, &key])?.ok_or_else(not_found)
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
        "{SELECT} AND key IN (SELECT key FROM worlds WHERE owner = ?2
             UNION SELECT world FROM members WHERE account = ?2 AND removed_at IS NULL)
         ORDER BY created_at, id"
    );
    db.rows(&sql, &[tenant, &account])
}

impl World {
    /// Removes the world, with all that is in it.
    pub fn remove(&self, db: &mut Db) -> Result<(), StoreError> {
        membership::list(db, self.key)?.iter().try_for_each(|seat| pins::forget(db, seat.id))?;
        db.execute("DELETE FROM worlds WHERE key = ?1", &[&self.key])?;
        keys::forget(db, &self.tenant, self.id, None)
    }

    /// Stores its name and the owner's Character, if they differ from `before`'s.
    pub fn replace(&self, db: &mut Db, before: &Self) -> Result<(), StoreError> {
        if (&self.name, self.owner_character) == (&before.name, before.owner_character) {
            return Ok(());
        }
        let sql = "UPDATE worlds SET name = ?2, owner_character = ?3 WHERE key = ?1";
        db.execute(sql, &[&self.key, &self.name, &self.owner_character])?;
        db.change_rights()
    }

    pub fn keys(&self, db: &mut Db) -> Result<Vec<Key>, StoreError> {
        keys::of_world(db, &self.tenant, self.id)
    }

    /// `None` leaves a switch as it is. A world that is made private loses its demo keys.
    pub fn switch(
        &self,
        db: &mut Db,
        public_read: Option<bool>,
        narrator_rule: Option<bool>,
        holds_seats: Option<bool>,
    ) -> Result<Self, Refusal> {
        db.execute(
            "UPDATE worlds SET public_read = COALESCE(?2, public_read),
                 narrator_rule = COALESCE(?3, narrator_rule),
                 holds_seats = COALESCE(?4, holds_seats)
             WHERE key = ?1",
            &[&self.key, &public_read, &narrator_rule, &holds_seats],
        )?;
        for key in self.keys(db)? {
            if key.grant.kind == KeyKind::Demo && public_read == Some(false) {
                keys::revoke(db, &key)?;
            }
        }
        db.change_rights()?;
        by_key(db, &self.tenant, self.key)
    }
}

/// Lifts the PIN lock of an account and of the seats that it answers for. Returns the keys that
/// were suspended, and now work again.
pub fn unlock(db: &mut Db, tenant: &Tenant, account: Uuid) -> Result<Vec<Uuid>, StoreError> {
    let mut reinstated = pins::unlock(db, account)?;
    for world in of_account(db, tenant, account)? {
        let sponsor = membership::of_account(db, world.key, account)?.map(|member| member.id);
        for seat in membership::list(db, world.key)? {
            if seat.answers_to(sponsor) {
                reinstated.extend(pins::unlock(db, seat.id)?);
            }
        }
    }
    Ok(reinstated)
}
