//! World keys, service keys and account tokens. Only a keyed digest of each is stored.

use std::collections::{HashMap, HashSet};

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use strum::{AsRefStr, EnumString};
use uuid::Uuid;

use super::{Tenant, hosts::assignable, ring::stored};
use crate::{
    clock::Time,
    keyring::{Digest, KeyRing, new_secret},
    policy::Name,
    refusal::{Kind, Refusal},
    store::{Db, FromRow, Json, Row, StoreError, stored_as_text},
};

pub const SERVICE_PREFIX: &str = "lg_";
pub const TOKEN_PREFIX: &str = "ow_a_";
pub const LINK_PREFIX: &str = "lgl_";
/// The guard that refuses a suspended key.
pub const SUSPENDED: &str = "suspended key";
/// A key that causes this many PIN locks is suspended.
const LOCKS_TO_SUSPEND: i64 = 3;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, JsonSchema, AsRefStr, EnumString)]
#[serde(rename_all = "snake_case")]
#[strum(serialize_all = "snake_case")]
pub enum KeyKind {
    Owner,
    Legacy,
    Demo,
    Person,
    Seat,
    Player,
    Service,
    Token,
    /// Signs in to the console, once.
    Link,
    Session,
}

#[derive(
    Clone,
    Copy,
    Debug,
    Default,
    PartialEq,
    Eq,
    Serialize,
    Deserialize,
    JsonSchema,
    AsRefStr,
    EnumString,
)]
#[serde(rename_all = "lowercase")]
#[strum(serialize_all = "UPPERCASE", ascii_case_insensitive)]
pub enum Scope {
    Read,
    #[default]
    Write,
}

stored_as_text!(KeyKind, Scope);

/// What a key stands for.
#[derive(Clone, Debug)]
pub struct Grant {
    pub kind: KeyKind,
    pub service: String,
    pub principal: Name,
    pub roles: Vec<Name>,
    pub scope: Scope,
    pub see_hidden: bool,
    pub world: Option<Uuid>,
    pub member: Option<Uuid>,
    /// The account or seat whose PIN goes with the key.
    pub holder: Option<Uuid>,
}

impl Grant {
    pub fn new(kind: KeyKind, service: &str, principal: Name) -> Self {
        Self {
            kind,
            service: service.to_owned(),
            principal,
            roles: Vec::new(),
            scope: Scope::Write,
            see_hidden: false,
            world: None,
            member: None,
            holder: None,
        }
    }

    pub fn of_a_service(service: &str, principal: &str, roles: Vec<Name>) -> Result<Self, Refusal> {
        Ok(Self { roles, ..Self::new(KeyKind::Service, service, assignable(principal)?) })
    }
}

#[derive(Clone, Debug)]
pub struct Key {
    pub id: Uuid,
    pub grant: Grant,
    pub name: String,
    pub last4: String,
    pub created_at: Time,
    pub expires_at: Option<Time>,
    pub last_used_at: Option<Time>,
    pub revoked: bool,
    pub suspended: bool,
}

/// A new key. Its secret exists nowhere else.
pub struct Minted {
    pub key: Key,
    pub secret: String,
}

const SELECT: &str = "SELECT id, kind, service, principal, roles, scope, see_hidden, world, member,
    holder, name, last4, created_at, expires_at, last_used_at, revoked_at, locks_caused FROM keys";

impl FromRow for Key {
    fn from_row(row: &mut Row) -> Result<Self, StoreError> {
        Ok(Self {
            id: row.get()?,
            grant: Grant {
                kind: row.get()?,
                service: row.get()?,
                principal: row.cell()?.text()?.into(),
                roles: row.json()?,
                scope: row.get()?,
                see_hidden: row.get()?,
                world: row.get()?,
                member: row.get()?,
                holder: row.get()?,
            },
            name: row.get()?,
            last4: row.get()?,
            created_at: row.get()?,
            expires_at: row.get()?,
            last_used_at: row.get()?,
            revoked: row.get::<Option<Time>>()?.is_some(),
            suspended: row.get::<i64>()? >= LOCKS_TO_SUSPEND,
        })
    }
}

/// The tenant is part of the digest, so a key is unknown everywhere but in its own.
pub(super) fn digest(ring: &KeyRing, tenant: &Tenant, secret: &str) -> Digest {
    ring.credential("key", &[tenant.as_bytes(), secret.as_bytes()])
}

pub fn mint(
    db: &mut Db,
    ring: &KeyRing,
    tenant: &Tenant,
    grant: &Grant,
    name: &str,
) -> Result<Minted, Refusal> {
    let prefix = match (grant.kind, grant.scope) {
        (KeyKind::Service, _) => SERVICE_PREFIX,
        (KeyKind::Token, _) => TOKEN_PREFIX,
        (KeyKind::Link, _) => LINK_PREFIX,
        (KeyKind::Session, _) => "lgs_",
        (_, Scope::Read) => "ow_r_",
        (_, Scope::Write) => "ow_w_",
    };
    register(db, ring, tenant, grant, name, new_secret(prefix))
}

/// Stores a key whose secret was chosen elsewhere.
pub fn register(
    db: &mut Db,
    ring: &KeyRing,
    tenant: &Tenant,
    grant: &Grant,
    name: &str,
    secret: String,
) -> Result<Minted, Refusal> {
    let (id, digest) = (Uuid::now_v7(), stored(db, ring, digest(ring, tenant, &secret))?);
    let last4 = secret.get(secret.len().saturating_sub(4)..).unwrap_or_default();
    let Grant { kind, service, principal, roles, scope, see_hidden, world, member, holder } = grant;
    db.execute(
        "INSERT INTO keys (id, tenant, digest, kind, service, principal, roles, scope, see_hidden,
             world, member, holder, name, last4, created_at)
         VALUES (?1, ?2, ?3, ?4, ?5, ?6, ?7, ?8, ?9, ?10, ?11, ?12, ?13, ?14, ?15)
         ON CONFLICT DO NOTHING",
        &[
            &id,
            tenant,
            &digest,
            kind,
            service,
            &&**principal,
            &Json(roles),
            scope,
            see_hidden,
            world,
            member,
            holder,
            &name,
            &last4,
            &Time::now(),
        ],
    )?;
    let key = find(db, tenant, id)?
        .ok_or_else(|| Kind::IdConflict.because("That key is already in use."))?;
    Ok(Minted { key, secret })
}

pub(super) fn by_digest(
    db: &mut Db,
    ring: &KeyRing,
    digest: Digest,
) -> Result<Option<Key>, StoreError> {
    let digest = stored(db, ring, digest)?;
    db.row(&format!("{SELECT} WHERE digest = ?1"), &[&digest])
}

pub fn find(db: &mut Db, tenant: &Tenant, id: Uuid) -> Result<Option<Key>, StoreError> {
    db.row(&format!("{SELECT} WHERE tenant = ?1 AND id = ?2"), &[tenant, &id])
}

pub fn list(db: &mut Db, tenant: &Tenant) -> Result<Vec<Key>, StoreError> {
    db.rows(&format!("{SELECT} WHERE tenant = ?1 ORDER BY created_at, id"), &[tenant])
}

pub fn of_world(db: &mut Db, tenant: &Tenant, world: Uuid) -> Result<Vec<Key>, StoreError> {
    let sql = format!("{SELECT} WHERE world = ?1 AND tenant = ?2 ORDER BY created_at, id");
    db.rows(&sql, &[&world, tenant])
}

pub fn held_by(db: &mut Db, account: Uuid, kind: KeyKind) -> Result<Vec<Key>, StoreError> {
    let sql = format!("{SELECT} WHERE holder = ?1 AND kind = ?2 ORDER BY created_at, id");
    db.rows(&sql, &[&account, &kind])
}

/// Up to `most` of the tenant's service keys, newest first, from the key `from` on.
pub fn of_services(
    db: &mut Db,
    tenant: &Tenant,
    from: Uuid,
    most: i64,
) -> Result<Vec<Key>, StoreError> {
    let sql =
        format!("{SELECT} WHERE tenant = ?1 AND kind = ?2 AND id <= ?3 ORDER BY id DESC LIMIT ?4");
    db.rows(&sql, &[tenant, &KeyKind::Service, &from, &most])
}

/// Fails if the key has been revoked or forgotten.
pub fn confirm(db: &mut Db, key: Uuid) -> Result<(), Refusal> {
    let live =
        db.number("SELECT COUNT(*) FROM keys WHERE id = ?1 AND revoked_at IS NULL", &[&key])?;
    if live > 0 { Ok(()) } else { Err(revoked()) }
}

pub(super) fn revoked() -> Refusal {
    Kind::KeyRevoked.because("This key has been revoked.").by("revoked key")
}

/// A legacy or demo key is forgotten instead, and then answers as one that never existed. A token
/// takes along the sessions that it began.
pub fn revoke(db: &mut Db, key: &Key) -> Result<(), StoreError> {
    let sql = match key.grant.kind {
        KeyKind::Legacy | KeyKind::Demo => "DELETE FROM keys WHERE id = ?1",
        _ => "UPDATE keys SET revoked_at = COALESCE(revoked_at, ?2) WHERE id = ?1",
    };
    db.execute(sql, &[&key.id, &Time::now()])?;
    if key.grant.kind == KeyKind::Token {
        db.execute(
            "UPDATE keys SET revoked_at = COALESCE(revoked_at, ?3)
             WHERE holder = ?1 AND parent = ?2",
            &[&key.grant.holder, &key.id, &Time::now()],
        )?;
    }
    db.change_rights()
}

/// Forgets the keys of a world: those of one member, or all of them.
pub fn forget(
    db: &mut Db,
    tenant: &Tenant,
    world: Uuid,
    member: Option<Uuid>,
) -> Result<(), StoreError> {
    db.execute(
        "DELETE FROM keys WHERE world = ?1 AND tenant = ?3 AND (?2 IS NULL OR member = ?2)",
        &[&world, &member, tenant],
    )?;
    db.change_rights()
}

pub(super) fn note_use(db: &mut Db, key: Uuid, now: Time) -> Result<(), StoreError> {
    db.execute("UPDATE keys SET last_used_at = ?2 WHERE id = ?1", &[&key, &now]).map(drop)
}

pub(super) fn blame_for_lock(db: &mut Db, key: Uuid) -> Result<(), StoreError> {
    db.execute("UPDATE keys SET locks_caused = locks_caused + 1 WHERE id = ?1", &[&key])?;
    db.change_rights()
}

/// Forgives the locks that a holder's keys caused, but not its sessions'. Returns the keys that
/// were suspended.
pub(super) fn reinstate(db: &mut Db, holder: Uuid) -> Result<Vec<Uuid>, StoreError> {
    let suspended = db.rows(
        "SELECT id FROM keys
         WHERE holder = ?1 AND kind <> ?2 AND locks_caused >= ?3 AND revoked_at IS NULL",
        &[&holder, &KeyKind::Session, &LOCKS_TO_SUSPEND],
    )?;
    let sql = "UPDATE keys SET locks_caused = 0 WHERE holder = ?1 AND kind <> ?2";
    db.execute(sql, &[&holder, &KeyKind::Session])?;
    db.change_rights()?;
    Ok(suspended)
}

/// What has been revoked, to be revoked again once the table has gone back to a backup.
pub struct Revocations {
    marked: Vec<(Uuid, Time)>,
    /// The keys of each world, by which one that was forgotten shows.
    by_world: HashMap<Uuid, HashSet<Uuid>>,
}

impl Revocations {
    pub fn of(db: &mut Db) -> Result<Self, StoreError> {
        let marked =
            db.rows("SELECT id, revoked_at FROM keys WHERE revoked_at IS NOT NULL", &[])?;
        let mut by_world = HashMap::<_, HashSet<_>>::new();
        for (world, key) in db.rows("SELECT world, id FROM keys WHERE world IS NOT NULL", &[])? {
            by_world.entry(world).or_default().insert(key);
        }
        Ok(Self { marked, by_world })
    }

    /// A world that was removed comes back with its keys.
    pub fn repeat(&self, db: &mut Db) -> Result<(), StoreError> {
        for (key, at) in &self.marked {
            db.execute("UPDATE keys SET revoked_at = ?2 WHERE id = ?1", &[key, at])?;
        }
        let sql = format!("{SELECT} WHERE kind IN (?1, ?2)");
        for key in db.rows::<Key>(&sql, &[&KeyKind::Legacy, &KeyKind::Demo])? {
            let of_its_world = key.grant.world.and_then(|world| self.by_world.get(&world));
            if of_its_world.is_some_and(|all| !all.contains(&key.id)) {
                revoke(db, &key)?;
            }
        }
        db.change_rights()
    }
}
