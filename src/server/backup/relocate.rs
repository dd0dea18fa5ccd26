//! Moving a home's SQLite database to PostgreSQL.

use std::path::Path;

use anyhow::{Context, ensure};

use super::{FLEETING, KEYS, is_unused};
use crate::{
    server::database::{location, own_database, own_ring, schema},
    store::{Archive, Db, Location, Store},
};

/// Returns the number of rows. No write is lost: the old database takes none while it is copied,
/// and none afterwards.
pub async fn relocate(home: &Path, database_url: Option<&str>) -> anyhow::Result<u64> {
    let (file, target) = (own_database(home), location(home, database_url)?);
    ensure!(
        matches!(target, Location::Postgres(_)),
        "name the PostgreSQL database to move to, with --database-url"
    );
    ensure!(file.is_file(), "there is no {} to move. See --home", file.display());
    let mut source = Archive::open(&file, &schema())?.checked()?;
    own_ring(&mut source.db, &home.join(KEYS)).context("cannot move the database")?;
    let (store, ()) = Store::open(target, schema(), |_, _| Ok(())).await?;
    let copy = move |db: &mut Db| {
        ensure!(is_unused(db)?, "the PostgreSQL database is in use. Name an empty one");
        let rows = source.pour(db, &FLEETING)?;
        source.db.mark_as_moved()?;
        Ok((rows, source))
    };
    let (rows, source) = store.write(copy).await?;
    source.finish().context("it is copied, but the old database is still open to use")?;
    Ok(rows)
}
