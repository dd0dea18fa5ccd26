//! Accounts: the people who own worlds and answer for seats.

use serde::{Deserialize, Serialize};
use uuid::Uuid;

use super::{
    Tenant,
    hosts::assignable,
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

#[derive(Clone, Serialize, Deserialize, schemars::JsonSchema)]
pub struct Account {
    pub id: Uuid,
    pub name: String,
    pub has_pin: bool,
    pub created_at: Time,
    /// Whether it may run the tenant from the console.
    pub is_operator: bool,
    /// Who it is at the tenant's campaigns, in the console.
    pub campaign_principal: Option<String>,
}

const SELECT: &str = "SELECT id, name, (SELECT COUNT(*) FROM pins WHERE holder = id), created_at,
    is_operator, campaign_principal FROM accounts";

impl FromRow for Account {
    fn from_row(row: &mut Row) -> Result<Self, StoreError> {
        let ((id, name, has_pin, created_at), (is_operator, campaign_principal)) = row.get()?;
        Ok(Self { id, name, has_pin, created_at, is_operator, campaign_principal })
    }
}

pub fn principal(account: Uuid) -> Name {
    format!("account:{account}").into()
}

/// The account that [`principal`] made this of.
pub fn behind(principal: &str) -> Option<Uuid> {
    principal.strip_prefix("account:")?.parse().ok()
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

pub fn set_operator(db: &mut Db, account: Uuid, is_operator: bool) -> Result<(), StoreError> {
    let sql = "UPDATE accounts SET is_operator = ?2 WHERE id = ?1";
    db.execute(sql, &[&account, &is_operator]).map(drop)
}

/// `None` takes the link away.
pub fn link(db: &mut Db, account: Uuid, principal: Option<&str>) -> Result<(), Refusal> {
    let principal = principal.map(assignable).transpose()?;
    let sql = "UPDATE accounts SET campaign_principal = ?2 WHERE id = ?1";
    db.execute(sql, &[&account, &principal.as_deref()])?;
    Ok(())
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

pub fn get(db: &mut Db, tenant: &Tenant, id: Uuid) -> Result<Account, Refusal> {
    by_id(db, tenant, id)?.ok_or_else(|| Kind::NotFound.because("Account not found."))
}

pub fn by_id(db: &mut Db, tenant: &Tenant, id: Uuid) -> Result<Option<Account>, StoreError> {
    db.row(&format!("{SELECT} WHERE tenant = ?1 AND id = ?2"), &[tenant, &id])
}

pub fn first_operator(db: &mut Db, tenant: &Tenant) -> Result<Option<Account>, StoreError> {
    db.row(
        &format!("{SELECT} WHERE tenant = ?1 AND is_operator = 1 ORDER BY id LIMIT 1"),
        &[tenant],
    )
}

/// The first `most` from the name `from` on.
pub fn page(
    db: &mut Db,
    tenant: &Tenant,
    from: &str,
    most: i64,
) -> Result<Vec<Account>, StoreError> {
    let sql = format!("{SELECT} WHERE tenant = ?1 AND name >= ?2 ORDER BY name LIMIT ?3");
    db.rows(&sql, &[tenant, &from, &most])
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
