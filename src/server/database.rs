//! Finding a home's database, and making it fit for use: its tables, its key ring and the tenant
//! `default`.

use std::{
    path::{Path, PathBuf},
    sync::Arc,
};

use anyhow::{Context, ensure};

use super::{
    layout::{DATA, KEYS},
    replicas,
};
use crate::{
    audit,
    clock::Time,
    gate::{rates, tasks},
    identity::{self, Tenant, ring, tenants},
    keyring::{self, KeyRing, Stage},
    refusal::Refusal,
    services::{dnd, upstream, worlds},
    store::{Db, Location, Schema, Store, Upgraded},
};

/// What a home is opened for.
#[derive(Clone, Copy)]
pub enum Opening {
    Command,
    /// Only this may migrate a database from under older replicas.
    Serving,
    /// A new database starts at the backup's stage of the key ring.
    Restoring(Stage),
}

pub(super) async fn open(
    opening: Opening,
    home: &Path,
    database_url: Option<&str>,
) -> anyhow::Result<(Store, Arc<KeyRing>)> {
    let (keys, location) = (home.join(KEYS), location(home, database_url)?);
    let settle = move |db: &mut Db, upgraded| settle(db, &keys, opening, upgraded);
    let opened = Store::open(location, schema(), settle).await;
    let (store, ring) = opened.context("cannot open the database")?;
    let followed = ring.clone();
    store.watch(move |db| ring::follow(db, &followed))?;
    Ok((store, ring))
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
    home.join(DATA).join("loregate.db")
}

pub(super) fn location(home: &Path, database_url: Option<&str>) -> anyhow::Result<Location> {
    match database_url.map(str::trim).filter(|url| !url.is_empty()) {
        Some(url) => Location::of(url).context("--database-url"),
        None => Ok(Location::Sqlite(own_database(home))),
    }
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

pub(super) fn create_tenant(db: &mut Db, ring: &KeyRing, tenant: &Tenant) -> Result<(), Refusal> {
    tenants::create(db, tenant)?;
    Ok(audit::begin(db, ring, tenant)?)
}
