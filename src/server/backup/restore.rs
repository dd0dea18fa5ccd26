//! Going back to a backup, in one transaction, which running replicas see all at once.

use std::{fs, path::Path};

use anyhow::{Context, ensure};
use tempfile::TempDir;

use super::{
    CONFIG, Copied, DATABASE, FILES, FLEETING, KEYS, SETTINGS, copy_missing, is_unused, shelf_of,
};
use crate::{
    files::make_private_folder,
    identity::{Nonces, keys::Revocations},
    keyring::{KeyRing, Stage, folder},
    server::{
        Home, Opening,
        database::{own_ring, schema},
        layout::DATA,
        rotation,
    },
    services::{
        dnd,
        worlds::{self, media::Shelf},
    },
    store::{Archive, Db},
};

/// Keys and settings are copied only where the home has none of that name.
pub async fn restore(
    from: &Path,
    home: &Path,
    database_url: Option<&str>,
    may_replace: bool,
) -> anyhow::Result<Copied> {
    let (_scratch, mut archive) = open_a_copy(from, home)?;
    let stage = bring_keys(&mut archive, from, home)?;
    let home = Home::open_for(Opening::Restoring(stage), home, database_url).await?;
    let check = move |db: &mut Db| {
        let message = "this would replace all that the database holds. Back that up, and add --yes";
        (may_replace || is_unused(db)?).then_some(()).context(message)
    };
    home.store.scan(check).await?;

    // Bytes go first, so that no row ever names a file that is still on its way.
    copy_missing(from, &home.path, CONFIG)?;
    let shelf = shelf_of(&home)?;
    let (saved, objects) = (Shelf::in_folder(&from.join(FILES))?, Shelf::objects(&mut archive.db)?);
    saved.copy_to(&shelf, &objects).await?;
    let (ring, name) = (home.ring.clone(), from.file_name().unwrap_or_default().to_owned());
    let write = move |db: &mut Db| {
        check(db)?;
        let rows = go_back(db, &ring, archive, stage)?;
        rotation::record_everywhere(db, &ring, "restore", &name.to_string_lossy()).map(|()| rows)
    };
    let rows = home.store.write(write).await?;
    SETTINGS.iter().try_for_each(|name| copy_missing(from, &home.path, name))?;
    // A server may have swept some away meanwhile, as files that had been removed.
    let missing = saved.copy_to(&shelf, &objects).await?;
    Ok(Copied::new(rows, &objects, missing))
}

/// A copy, since opening the backup's database may migrate it. It goes with its folder.
fn open_a_copy(from: &Path, home: &Path) -> anyhow::Result<(TempDir, Archive)> {
    let original = from.join(DATABASE);
    ensure!(original.is_file(), "{} is not a backup: it has no {DATABASE}", from.display());
    make_private_folder(&home.join(DATA))?;
    let scratch = tempfile::tempdir_in(home.join(DATA))?;
    let file = scratch.path().join(DATABASE);
    std::io::copy(&mut fs::File::open(original)?, &mut fs::File::create(&file)?)?;
    let archive = Archive::open(&file, &schema()).and_then(Archive::checked);
    Ok((scratch, archive.context("cannot read the backup")?))
}

/// Sees that the home has keys that fit the backup, and returns the backup's stage of them.
fn bring_keys(archive: &mut Archive, from: &Path, home: &Path) -> anyhow::Result<Stage> {
    let (held, saved) = (home.join(KEYS), from.join(KEYS));
    let takes_the_saved = !folder::holds(&held, 1) && folder::holds(&saved, 1);
    let ring = own_ring(&mut archive.db, if takes_the_saved { &saved } else { &held });
    let stage = ring.context("cannot use the backup here, so try an empty home")?.stage();
    if takes_the_saved {
        copy_missing(from, home, KEYS)?;
    }
    Ok(stage)
}

/// Spent envelopes, revoked keys, dice and the key ring's stage do not go back.
fn go_back(db: &mut Db, ring: &KeyRing, mut archive: Archive, then: Stage) -> anyhow::Result<u64> {
    let (now, revoked) = (ring.stage(), Revocations::of(db)?);
    let kept = Vec::from_iter(FLEETING.into_iter().chain(Nonces::table_to_keep(db)?));
    let rows = archive.pour(db, &kept)?;
    let later =
        Stage { in_force: now.in_force.max(then.in_force), oldest: now.oldest.max(then.oldest) };
    rotation::move_on(db, ring, then, later)?;
    revoked.repeat(db)?;
    dnd::skip_seen_rolls(db)?;
    worlds::index_where_needed(db)?;
    Ok(rows)
}
