//! Tenants. Everything that a caller can reach belongs to exactly one.

use std::{
    borrow::Borrow,
    fmt,
    str::FromStr,
    sync::{Arc, LazyLock},
};

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::{
    clock::Time,
    refusal::{Kind, Refusal},
    store::{Db, Lane, StoreError, stored_as_text},
};

/// A name that is safe in a URL, a file path and a log.
#[derive(
    Clone, Debug, PartialEq, Eq, Hash, PartialOrd, Ord, Serialize, Deserialize, JsonSchema,
)]
#[serde(try_from = "String")]
pub struct Slug(pub(super) Arc<str>);

pub type Tenant = Slug;

stored_as_text!(Slug);

impl Slug {
    /// The tenant of paths without `/t/<tenant>`.
    pub fn default_tenant() -> Tenant {
        static DEFAULT: LazyLock<Tenant> = LazyLock::new(|| Slug("default".into()));
        DEFAULT.clone()
    }

    pub fn as_str(&self) -> &str {
        &self.0
    }

    /// Where this tenant's paths start, on a gateway at `origin`.
    pub fn site(&self, origin: &str) -> String {
        match *self == Self::default_tenant() {
            true => origin.into(),
            false => format!("{origin}/t/{self}"),
        }
    }

    pub fn lane(&self) -> Lane {
        Lane::Tenant(self.0.clone())
    }

    pub fn as_bytes(&self) -> &[u8] {
        self.0.as_bytes()
    }
}

impl FromStr for Slug {
    type Err = String;

    fn from_str(name: &str) -> Result<Self, String> {
        let plain = |letter: char| letter.is_ascii_lowercase() || letter.is_ascii_digit();
        let valid = name.starts_with(plain)
            && name.chars().all(|letter| plain(letter) || "-_".contains(letter));
        match valid && name.len() <= 64 {
            true => Ok(Self(name.into())),
            false => {
                Err("a name is 1 to 64 of a-z, 0-9, `-` and `_`, and starts with a letter or digit"
                    .into())
            }
        }
    }
}

impl TryFrom<String> for Slug {
    type Error = String;

    fn try_from(name: String) -> Result<Self, String> {
        name.parse()
    }
}

impl AsRef<str> for Slug {
    fn as_ref(&self) -> &str {
        &self.0
    }
}

impl Borrow<str> for Slug {
    fn borrow(&self) -> &str {
        &self.0
    }
}

impl fmt::Display for Slug {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.0.fmt(f)
    }
}

pub fn create(db: &mut Db, tenant: &Tenant) -> Result<(), Refusal> {
    if exists(db, tenant)? {
        return Err(Kind::IdConflict.because(format!("The tenant `{tenant}` already exists.")));
    }
    db.execute("INSERT INTO tenants (name, created_at) VALUES (?1, ?2)", &[tenant, &Time::now()])?;
    Ok(db.change_rights()?)
}

pub fn exists(db: &mut Db, tenant: &Tenant) -> Result<bool, StoreError> {
    Ok(db.number("SELECT COUNT(*) FROM tenants WHERE name = ?1", &[tenant])? > 0)
}

pub fn list(db: &mut Db) -> Result<Vec<(Tenant, Time)>, StoreError> {
    db.rows("SELECT name, created_at FROM tenants ORDER BY name", &[])
}

/// Whether nothing has been set up, in any tenant.
pub fn is_pristine(db: &mut Db) -> Result<bool, StoreError> {
    let sql = "SELECT 1 FROM tenants WHERE name <> 'default' UNION ALL SELECT 1 FROM accounts
        UNION ALL SELECT 1 FROM keys
        UNION ALL SELECT 1 FROM host_keys WHERE sealed IS NOT NULL LIMIT 1";
    Ok(db.number(sql, &[])? == 0)
}

/// Removes the tenant and everything in it.
pub fn remove(db: &mut Db, tenant: &Tenant) -> Result<(), StoreError> {
    db.execute("DELETE FROM tenants WHERE name = ?1", &[tenant])?;
    db.change_rights()
}
