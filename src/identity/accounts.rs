//! Accounts: the people who own worlds and answer for seats.

use serde::Serialize;
use uuid::Uuid;

use super::{
    Tenant,
    keys::{self, Grant, KeyKind, Minted},
    pins,
};
use crate::{
    clock::Time,
    keyring::KeyRing,
    policy::Name,
    refusal::{Kind, Refusal},
    store::{Db, FromRow, Row, StoreError},
};

/// The service that account tokens open.
pub const SERVICE: &str = "account";
pub const NO_TOKEN: &str = "No valid account token. Send one as `Authorization: Bearer ow_a_…`.";

#[derive(Clone, Serialize, schemars::JsonSchema)]
pub struct Account {
    pub id: Uuid,
    pub name: String,
    pub has_pin: bool,
    pub created_at: Time,
}

const SELECT: &str =
    "SELECT id, name, (SELECT COUNT(*) FROM pins WHERE holder = id), created_at FROM accounts";

impl FromRow for Account {
    fn from_row(row: &mut Row) -> Result<Self, StoreError> {
        Ok(Self { id: row.get()?, name: row.get()?, has_pin: row.get()?, created_at: row.get()? })
    }
}

pub fn principal(account: Uuid) -> Name {
    format!("account:{account}").into()
}

pub fn create(db: &mut Db, tenant: &Tenant, name: &str) -> Result<Uuid, Refusal> {
    let id = Uuid::now_v7();
    let added = db.execute(
        "INSERT INTO accounts (id, tenant, name, created_at) VALUES (?1, ?2, ?3, ?4)
         ON CONFLICT DO NOTHING",
        &[&id, tenant, &name, &Time::now()],
    )?;
    if added == 0 { Err(taken(name)) } else { Ok(id) }
}

pub fn rename(db: &mut Db, tenant: &Tenant, account: Uuid, name: &str) -> Result<(), Refusal> {
    let renamed = db.execute(
        "UPDATE accounts SET name = ?3 WHERE id = ?2
             AND NOT EXISTS (SELECT 1 FROM accounts WHERE tenant = ?1 AND name = ?3 AND id <> ?2)",
        &[tenant, &account, &name],
    )?;
    if renamed == 0 { Err(taken(name)) } else { Ok(()) }
}

fn taken(name: &str) -> Refusal {
    Kind::IdConflict.because(format!("An account named `{name}` already exists.")).about("name")
}

pub fn mint_token(
    db: &mut Db,
    ring: &KeyRing,
    tenant: &Tenant,
    account: Uuid,
    name: &str,
) -> Result<Minted, Refusal> {
    let grant =
        Grant { holder: Some(account), ..Grant::new(KeyKind::Token, SERVICE, principal(account)) };
    keys::mint(db, ring, tenant, &grant, name)
}

/// Finds an account by id or by name.
pub fn find(db: &mut Db, tenant: &Tenant, account: &str) -> Result<Account, Refusal> {
    let sql = format!("{SELECT} WHERE tenant = ?1 AND (id = ?2 OR name = ?2) ORDER BY id = ?2");
    let missing = || {
        format!(
            "There is no account `{account}`. See `loregate account list`, or `account create`."
        )
    };
    db.row(&sql, &[tenant, &account])?.ok_or_else(|| Kind::NotFound.because(missing()))
}

pub fn list(db: &mut Db, tenant: &Tenant) -> Result<Vec<Account>, StoreError> {
    db.rows(&format!("{SELECT} WHERE tenant = ?1 ORDER BY name"), &[tenant])
}

/// Removes the account with its tokens, keys and PIN.
pub fn remove(db: &mut Db, account: Uuid) -> Result<(), StoreError> {
    db.execute("DELETE FROM accounts WHERE id = ?1", &[&account])?;
    db.execute("DELETE FROM keys WHERE holder = ?1", &[&account])?;
    pins::forget(db, account)
}
