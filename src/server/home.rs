//! The folder that holds the configuration, the key ring and the data, opened.

use std::{
    path::{Path, PathBuf},
    sync::Arc,
};

use anyhow::{Context, ensure};

use super::replicas;
use crate::{
    audit::{self, Entry},
    clock::Time,
    files::make_private_folder,
    gate::{rates, tasks},
    identity::{self, Tenant, ring, tenants},
    keyring::{self, KeyRing, Stage},
    refusal::{Kind, Refusal},
    services::{dnd, upstream, worlds},
    store::{Db, Location, Schema, Store, Upgraded},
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

/// What a home is opened for.
#[derive(Clone, Copy)]
pub enum Opening {
    Command,
    /// Only this may migrate a database from under older replicas.
    Serving,
    /// A new database starts at the backup's stage of the key ring.
    Restoring(Stage),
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
        for folder in ["keys", "data", "policies"] {
            make_private_folder(&path.join(folder)).context("--home cannot be used")?;
        }
        let (keys, location) = (path.join("keys"), location(path, database_url)?);
        let settle = move |db: &mut Db, upgraded| settle(db, &keys, opening, upgraded);
        let opened = Store::open(location, schema(), settle).await;
        let (store, ring) = opened.context("cannot open the database")?;
        let followed = ring.clone();
        store.watch(move |db| ring::follow(db, &followed))?;
        Ok(Self { path: path.into(), store, ring })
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
            if let Some(subject) = &change.subject {
                record(change.db, &ring, &tenant, operation, subject)?;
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

pub(super) fn schema() -> Schema {
    Schema::new(&[
        identity::MIGRATIONS,
        audit::MIGRATIONS,
        worlds::MIGRATIONS,
        dnd::MIGRATIONS,
        upstream::MIGRATIONS,
        tasks::MIGRATIONS,
        rates::MIGRATIONS,
        replicas::MIGRATIONS,
    ])
}

pub(super) fn own_database(home: &Path) -> PathBuf {
    home.join("data/loregate.db")
}

pub(super) fn location(home: &Path, database_url: Option<&str>) -> anyhow::Result<Location> {
    match database_url.map(str::trim).filter(|url| !url.is_empty()) {
        Some(url) => Location::of(url).context("--database-url"),
        None => Ok(Location::Sqlite(own_database(home))),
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
    audit::append(db, ring, tenant, &[entry.seal()?])?;
    Ok(audit::checkpoint(db, ring, tenant)?)
}

fn settle(
    db: &mut Db,
    keys: &Path,
    opening: Opening,
    Upgraded(is_upgraded): Upgraded,
) -> anyhow::Result<Arc<KeyRing>> {
    if is_upgraded && !matches!(opening, Opening::Serving) {
        ensure!(
            replicas::live(db, Time::now())?.is_empty(),
            "an older Loregate is serving it. Use that program, or upgrade the servers first"
        );
    }
    if ring::load(db)?.is_none() {
        adopt_ring(db, keys, opening)?;
    }
    let ring = own_ring(db, keys)?;
    if !tenants::exists(db, &Tenant::default_tenant())? {
        create_tenant(db, &ring, &Tenant::default_tenant())?;
    }
    worlds::index_where_needed(db)?;
    Ok(Arc::new(ring))
}

/// Ties a new database to the ring in `keys`, which is made if there is none.
fn adopt_ring(db: &mut Db, keys: &Path, opening: Opening) -> anyhow::Result<()> {
    if !keyring::folder::holds(keys, 1) {
        keyring::folder::add(keys)?;
    }
    let ring = KeyRing::open(keys)?;
    let stage = match (opening, ring.newest()) {
        (Opening::Restoring(stage), _) => stage,
        (_, (newest, _)) => Stage { in_force: newest, oldest: newest },
    };
    let in_force = ring.generation(stage.in_force).context("the key ring lacks a generation")?;
    Ok(ring::save(db, stage, &in_force)?)
}

/// The ring in `keys`, if it is the one that this database was made with.
pub(super) fn own_ring(db: &mut Db, keys: &Path) -> anyhow::Result<KeyRing> {
    let (stage, fingerprint) = ring::load(db)?.context("it is tied to no key ring")?;
    let ring = keyring::folder::holds(keys, 1).then(|| KeyRing::open(keys)).transpose()?;
    ring.filter(|ring| ring.advance(stage, &fingerprint)).with_context(|| {
        format!(
            "it was made with another key ring than the one in {}. Copy its `keys/` folder there, \
             up to generation {}, or use --home",
            keys.display(),
            stage.in_force
        )
    })
}

fn create_tenant(db: &mut Db, ring: &KeyRing, tenant: &Tenant) -> Result<(), Refusal> {
    tenants::create(db, tenant)?;
    Ok(audit::begin(db, ring, tenant)?)
}

fn require(db: &mut Db, tenant: &Tenant) -> Result<(), Refusal> {
    let missing = || format!("There is no tenant `{tenant}`. See `loregate tenant list`.");
    tenants::exists(db, tenant)?.ok_or_else(|| Kind::NotFound.because(missing()))
}
