//! The folder that holds the configuration, the key ring and the data, opened.

use std::{
    fs::DirBuilder,
    os::unix::fs::DirBuilderExt,
    path::{Path, PathBuf},
    sync::Arc,
};

use anyhow::{Context, anyhow, ensure};

use crate::{
    audit::{self, Entry},
    clock::Time,
    gate::tasks,
    identity::{self, Tenant, tenants},
    keyring::KeyRing,
    refusal::{Kind, Refusal},
    services::{dnd, upstream, worlds},
    store::{Db, Location, Store},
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
        for folder in ["keys", "data", "policies"].map(|folder| path.join(folder)) {
            let made = DirBuilder::new().recursive(true).mode(0o700).create(&folder);
            made.with_context(|| format!("cannot make {}. See --home", folder.display()))?;
        }
        let ring = Arc::new(KeyRing::open(&path.join("keys"))?);
        let parts = [
            identity::MIGRATIONS,
            audit::MIGRATIONS,
            worlds::MIGRATIONS,
            dnd::MIGRATIONS,
            upstream::MIGRATIONS,
            tasks::MIGRATIONS,
        ];
        let store = Store::open(location(path, database_url)?, &parts).await;
        let home =
            Self { path: path.into(), store: store.context("cannot open the database")?, ring };
        let ring = home.ring.clone();
        home.store.write(move |db| settle(db, &ring)).await?;
        Ok(home)
    }

    pub fn config_file(&self) -> PathBuf {
        self.path.join("loregate.toml")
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
            if let Some(subject) = change.subject.as_deref() {
                let (at, subject) = (Time::now(), Some(subject));
                let entry = Entry { at, service: "operator", operation, subject, ..<_>::default() };
                audit::append(change.db, &ring, &tenant, &[entry.seal()?])?;
                audit::checkpoint(change.db, &ring, &tenant)?;
            }
            Ok(value)
        };
        self.store.write(write).await
    }

    pub async fn create_tenant(&self, tenant: &Tenant) -> anyhow::Result<()> {
        let (ring, name) = (self.ring.clone(), tenant.clone());
        self.store.write(move |db| create_tenant(db, &ring, &name)).await?;
        let note = |change: &mut Change| {
            change.concerns(change.tenant);
            Ok(())
        };
        self.change(tenant, "tenant create", note).await
    }
}

fn location(home: &Path, database_url: Option<&str>) -> anyhow::Result<Location> {
    let Some(url) = database_url.filter(|url| !url.is_empty()) else {
        return Ok(Location::Sqlite(home.join("data/loregate.db")));
    };
    if let Some(path) = url.strip_prefix("sqlite://") {
        return Ok(Location::Sqlite(path.into()));
    }
    // The URL may hold a password, so it is never repeated.
    let expected = || anyhow!("--database-url must be postgres://USER@HOST/NAME or sqlite://PATH");
    Ok(Location::Postgres(Box::new(url.parse().map_err(|_| expected())?)))
}

fn settle(db: &mut Db, ring: &KeyRing) -> anyhow::Result<()> {
    ensure!(
        tenants::adopt_ring(db, ring)?,
        "this database was made with another key ring. Restore its `keys/` folder, or use --home"
    );
    if !tenants::exists(db, &Tenant::default_tenant())? {
        create_tenant(db, ring, &Tenant::default_tenant())?;
    }
    Ok(worlds::index_where_needed(db)?)
}

fn create_tenant(db: &mut Db, ring: &KeyRing, tenant: &Tenant) -> Result<(), Refusal> {
    tenants::create(db, tenant)?;
    Ok(audit::begin(db, ring, tenant)?)
}

fn require(db: &mut Db, tenant: &Tenant) -> Result<(), Refusal> {
    let missing = || format!("There is no tenant `{tenant}`. See `loregate tenant list`.");
    tenants::exists(db, tenant)?.then_some(()).ok_or_else(|| Kind::NotFound.because(missing()))
}
