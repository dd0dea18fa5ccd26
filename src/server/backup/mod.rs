//! Copies of a home: taking one, going back to one, and moving the database to PostgreSQL.
//!
//! A backup is a folder. Its database is a SQLite file, whichever kind it was taken from.

mod relocate;
mod restore;
mod take;

use std::{fs, path::Path};

use anyhow::Context;
pub use relocate::relocate;
pub use restore::restore;
use serde::Serialize;
pub use take::take;
use uuid::Uuid;
use walkdir::WalkDir;

use crate::{
    audit,
    files::make_private_folder,
    identity::tenants,
    keyring::write_private,
    server::{
        Config, Home,
        layout::{CONFIG, KEYS, POLICIES},
    },
    services::{dnd, worlds::media::Shelf},
    store::{Db, StoreError},
};

const DATABASE: &str = "loregate.db";
const FILES: &str = "files";
/// What the operator writes, by its name in a home and in a backup.
const SETTINGS: [&str; 3] = [CONFIG, POLICIES, "skills"];
/// Tables that speak of the processes that are running now.
const FLEETING: [&str; 2] = ["replicas", "rate_draws"];

#[derive(Serialize)]
pub struct Copied {
    pub rows: u64,
    pub files: usize,
    /// Files and images that the database names, and whose bytes were not found.
    pub missing_files: Vec<Uuid>,
}

impl Copied {
    fn new(rows: u64, objects: &[Uuid], missing_files: Vec<Uuid>) -> Self {
        Self { rows, files: objects.len() - missing_files.len(), missing_files }
    }
}

/// Where the home keeps uploaded files, by its settings as they are now.
fn shelf_of(home: &Home) -> anyhow::Result<Shelf> {
    Shelf::open(&Config::load(&home.config_file())?.files, &home.path)
}

/// Whether nothing has been set up or called.
pub fn is_unused(db: &mut Db) -> Result<bool, StoreError> {
    let has_campaigns = dnd::has_campaigns(db)?;
    Ok(!has_campaigns && audit::is_empty(db)? && tenants::is_pristine(db)?)
}

/// Copies what is at `name` in one folder to another, but for files that are there already.
fn copy_missing(from: &Path, to: &Path, name: &str) -> anyhow::Result<()> {
    let root = from.join(name);
    if !root.try_exists()? {
        return Ok(());
    }
    // Kubernetes keeps a mounted volume's own workings under such names.
    let is_own =
        |entry: &walkdir::DirEntry| !entry.file_name().as_encoded_bytes().starts_with(b".");
    for entry in WalkDir::new(root).follow_links(true).into_iter().filter_entry(is_own) {
        let entry = entry?;
        let copy = to.join(entry.path().strip_prefix(from)?);
        if entry.file_type().is_dir() {
            make_private_folder(&copy)?;
        } else if !copy.try_exists()? {
            let copied = write_private(&copy, fs::read(entry.path())?);
            copied.with_context(|| format!("cannot write {}", copy.display()))?;
        }
    }
    Ok(())
}
