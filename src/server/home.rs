//! The folder that holds the configuration, the key ring and the data, opened.

use std::{
    path::{Path, PathBuf},
    sync::Arc,
};

use anyhow::Context;

use super::{
    database::{self, Opening, create_tenant},
    layout::{CONFIG, DATA, KEYS, POLICIES},
};
use crate::{
    audit::{self, Entry},
    clock::Time,
    files::{self, Stamp, make_private_folder},
    identity::{Tenant, tenants},
    keyring::KeyRing,
    refusal::{Kind, Refusal},
    store::{Db, Store},
};

#[derive(Clone)]
pub struct Home {
    pub path: PathBuf,
    pub store: Store,
    pub ring: Arc<KeyRing>,
}

/// An operator's write to one tenant.
pub struct Change<'a> {
    pub db: &'a mut Db,
    pub ring: &'a KeyRing,
    pub tenant: &'a Tenant,
    /// What was changed, for the audit record.
    subject: Option<String>,
}

impl Change<'_> {
    pub fn concerns(&mut self, subject: impl ToString) {
        self.subject = Some(subject.to_string());
    }
}

impl Home {
    /// Makes whatever is missing: the folders, the keys, the tables and the tenant `default`.
    pub async fn open(path: &Path, database_url: Option<&str>) -> anyhow::Result<Self> {
        Self::open_for(Opening::Command, path, database_url).await
    }

    pub async fn open_for(
        opening: Opening,
        path: &Path,
        database_url: Option<&str>,
    ) -> anyhow::Result<Self> {
        for folder in [KEYS, DATA, POLICIES] {
            make_private_folder(&path.join(folder)).context("--home cannot be used")?;
        }
        let (store, ring) = database::open(opening, path, database_url).await?;
        Ok(Self { path: path.into(), store, ring })
    }

    pub fn config_file(&self) -> PathBuf {
        self.path.join(CONFIG)
    }

    pub(super) fn config_stamp(&self) -> Option<Stamp> {
        files::stamp(&self.config_file()).ok()
    }

    pub async fn require(&self, tenant: &Tenant) -> anyhow::Result<()> {
        self.read(tenant, |_, _, _| Ok(())).await
    }

    /// Reads from a tenant, which must exist.
    pub async fn read<T: Send + 'static>(
        &self,
        tenant: &Tenant,
        work: impl FnOnce(&mut Db, &KeyRing, &Tenant) -> anyhow::Result<T> + Send + 'static,
    ) -> anyhow::Result<T> {
        let (ring, tenant) = (self.ring.clone(), tenant.clone());
        let read = move |db: &mut Db| {
            require(db, &tenant)?;
            work(db, &ring, &tenant)
        };
        self.store.scan(read).await
    }

    /// Changes a tenant, which must exist, and records that in its trail.
    pub async fn change<T: Send + 'static>(
        &self,
        tenant: &Tenant,
        operation: &'static str,
        work: impl FnOnce(&mut Change) -> anyhow::Result<T> + Send + 'static,
    ) -> anyhow::Result<T> {
        let (ring, tenant) = (self.ring.clone(), tenant.clone());
        let write = move |db: &mut Db| {
            require(db, &tenant)?;
            let mut change = Change { db, ring: &ring, tenant: &tenant, subject: None };
            let value = work(&mut change)?;
            if let Some(subject) = &change.subject {
                record(change.db, &ring, &tenant, operation, subject)?;
            }
            Ok(value)
        };
        self.store.write(write).await
    }

    pub async fn create_tenant(&self, tenant: &Tenant) -> anyhow::Result<()> {
        let (ring, tenant) = (self.ring.clone(), tenant.clone());
        let create = move |db: &mut Db| {
            create_tenant(db, &ring, &tenant)?;
            record(db, &ring, &tenant, "tenant create", tenant.as_str())
        };
        self.store.write(create).await
    }
}

/// Puts an operator's change into a tenant's trail.
pub(super) fn record(
    db: &mut Db,
    ring: &KeyRing,
    tenant: &Tenant,
    operation: &str,
    subject: &str,
) -> anyhow::Result<()> {
    let (at, subject) = (Time::now(), Some(subject));
    let entry = Entry { at, service: "operator", operation, subject, ..<_>::default() };
    Ok(audit::append_signed(db, ring, tenant, &[entry.seal()?])?)
}

fn require(db: &mut Db, tenant: &Tenant) -> Result<(), Refusal> {
    let missing = || format!("There is no tenant `{tenant}`. See `loregate tenant list`.");
    tenants::exists(db, tenant)?.ok_or_else(|| Kind::NotFound.because(missing()))
}
