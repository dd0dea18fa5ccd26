//! Taking a backup, from one snapshot of the database.

use std::{fs, os::unix::fs::PermissionsExt, path::Path};

use anyhow::{Context, ensure};

use super::{Copied, DATABASE, FILES, FLEETING, KEYS, SETTINGS, copy_missing, is_unused, shelf_of};
use crate::{
    files::make_private_folder,
    server::{Home, database::schema},
    services::worlds::media::Shelf,
    store::{Archive, Db},
};

/// The folder `to` appears whole or not at all.
pub async fn take(home: &Home, to: &Path, with_keys: bool) -> anyhow::Result<Copied> {
    let to = std::path::absolute(to)?;
    let is_free = fs::read_dir(&to).map_or(!to.exists(), |mut all| all.next().is_none());
    ensure!(is_free, "{} exists already. Name a new folder", to.display());
    let parent = to.parent().context("name a new folder")?;
    make_private_folder(parent)?;
    let private = fs::Permissions::from_mode(0o700);
    let partial =
        tempfile::Builder::new().prefix(".partial-").permissions(private).tempdir_in(parent);
    let partial = partial.with_context(|| format!("cannot write in {}", parent.display()))?;

    let file = partial.path().join(DATABASE);
    let copy = move |db: &mut Db| {
        // A mistyped home, or a missing URL, opens as a new database.
        ensure!(!is_unused(db)?, "this database holds nothing. See --home and --database-url");
        let mut archive = Archive::open(&file, &schema())?;
        let rows = archive.fill(db, &FLEETING)?;
        archive.finish()?;
        anyhow::Ok((rows, Shelf::objects(db)?))
    };
    let (rows, objects) = home.store.scan(copy).await?;
    let shelf = shelf_of(home)?;
    let missing = shelf.copy_to(&Shelf::in_folder(&partial.path().join(FILES))?, &objects).await?;
    // After the snapshot, so that the ring holds all that the database needs.
    for name in SETTINGS.into_iter().chain(with_keys.then_some(KEYS)) {
        copy_missing(&home.path, partial.path(), name)?;
    }
    fs::rename(partial.path(), &to).with_context(|| format!("cannot make {}", to.display()))?;
    fs::File::open(parent)?.sync_all()?;
    Ok(Copied::new(rows, &objects, missing))
}
