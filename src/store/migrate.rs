//! Versioned migrations. Each part of the gateway counts its own.

use anyhow::{Context, ensure};

use super::Db;

#[derive(Clone, Copy)]
pub struct Migrations {
    pub part: &'static str,
    /// In order. A released step is never edited: add another.
    pub steps: &'static [&'static str],
}

pub fn run(db: &mut Db, parts: &[Migrations]) -> anyhow::Result<()> {
    db.driver.define(
        "CREATE TABLE IF NOT EXISTS migrations (part TEXT PRIMARY KEY, version INTEGER NOT NULL)",
    )?;
    let stored: Vec<(String, i64)> = db.rows("SELECT part, version FROM migrations", &[])?;
    for (part, version) in &stored {
        let known =
            parts.iter().find(|known| known.part == part).map_or(0, |known| known.steps.len());
        ensure!(
            *version <= known as i64,
            "the database was written by a newer Loregate (its `{part}` tables are at version \
             {version}, and this program knows {known}). Nothing was changed. Upgrade Loregate."
        );
    }
    for Migrations { part, steps } in parts {
        let done = stored.iter().find(|(name, _)| name == part).map_or(0, |(_, version)| *version);
        for (version, step) in (1..).zip(*steps).filter(|(version, _)| *version > done) {
            db.driver.define(step).with_context(|| format!("migration {version} of `{part}`"))?;
            db.execute(
                "INSERT INTO migrations (part, version) VALUES (?1, ?2)
                 ON CONFLICT (part) DO UPDATE SET version = ?2",
                &[part, &version],
            )?;
        }
    }
    Ok(())
}
