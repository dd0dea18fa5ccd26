//! Versioned migrations. Each part of the gateway counts its own.

use anyhow::{Context, ensure};

use super::{Db, Outage, StoreError};

#[derive(Clone, Copy)]
pub struct Migrations {
    pub part: &'static str,
    /// In order. A released step is never edited: add another.
    pub steps: &'static [&'static str],
}

/// Stands among the parts once a database has been copied to where it now lives.
const MOVED: &str = "moved";

/// Whether the tables were an older program's, which may still be running.
pub struct Upgraded(pub bool);

/// The parts of a database, the store's own first.
#[derive(Clone)]
pub struct Schema(Vec<Migrations>);

impl Schema {
    pub fn new(parts: &[Migrations]) -> Self {
        let own =
            Migrations { part: "store", steps: &[include_str!("v1.sql"), include_str!("v2.sql")] };
        Self([&[own], parts].concat())
    }

    /// Fails if the database is no longer this program's to use.
    pub(super) fn confirm(&self, db: &mut Db) -> Result<(), StoreError> {
        let known: usize = self.0.iter().map(|part| part.steps.len()).sum();
        let stored = db.number("SELECT CAST(SUM(version) AS BIGINT) FROM migrations", &[])?;
        if stored == known as i64 { Ok(()) } else { Err(Outage::Superseded.into()) }
    }

    pub(super) fn migrate(&self, db: &mut Db) -> anyhow::Result<Upgraded> {
        run(db, &self.0)
    }
}

impl Db {
    /// Shuts every process out of this database for good.
    pub fn mark_as_moved(&mut self) -> Result<(), StoreError> {
        self.execute("INSERT INTO migrations (part, version) VALUES (?1, 1)", &[&MOVED])?;
        self.change_rights()
    }
}

fn run(db: &mut Db, parts: &[Migrations]) -> anyhow::Result<Upgraded> {
    db.driver.define(
        "CREATE TABLE IF NOT EXISTS migrations (part TEXT PRIMARY KEY, version INTEGER NOT NULL)",
    )?;
    let stored: Vec<(String, i64)> = db.rows("SELECT part, version FROM migrations", &[])?;
    for (part, version) in &stored {
        ensure!(
            part != MOVED,
            "it has been moved to PostgreSQL. Name that database with LOREGATE_DATABASE_URL"
        );
        let known =
            parts.iter().find(|known| known.part == part).map_or(0, |known| known.steps.len());
        ensure!(
            *version <= known as i64,
            "the database was written by a newer Loregate (its `{part}` tables are at version \
             {version}, and this program knows {known}). Nothing was changed. Upgrade Loregate."
        );
    }
    let mut has_migrated = false;
    for Migrations { part, steps } in parts {
        let done = stored.iter().find(|(name, _)| name == part).map_or(0, |(_, version)| *version);
        for (version, step) in (1..).zip(*steps).filter(|(version, _)| *version > done) {
            db.driver.define(step).with_context(|| format!("migration {version} of `{part}`"))?;
            db.execute(
                "INSERT INTO migrations (part, version) VALUES (?1, ?2)
                 ON CONFLICT (part) DO UPDATE SET version = ?2",
                &[part, &version],
            )?;
            has_migrated = true;
        }
    }
    if has_migrated {
        db.change_rights()?;
    }
    Ok(Upgraded(has_migrated && !stored.is_empty()))
}
