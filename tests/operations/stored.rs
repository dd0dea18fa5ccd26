//! Databases that releases wrote, in `tests/stored`. Every later release must open each, whole.

use std::{env, fs, path::Path};

use super::{copy, estate::Estate};
use crate::support::*;

const STORED: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/tests/stored");

/// With a key ring that anyone can guess, and an audit trail that never runs out.
fn home() -> Home {
    let home = Home::with_config("[audit]\nkeep_days = 65535");
    for (digit, name) in (1..).zip(["credentials", "records", "sealing", "signing"]) {
        home.write(&format!("keys/{name}.key"), format!("{digit}").repeat(64));
    }
    home
}

#[test]
fn what_each_release_wrote_opens_in_place_and_as_a_backup() {
    let releases = Vec::from_iter(fs::read_dir(STORED).unwrap().map(|it| it.unwrap().path()));
    assert!(!releases.is_empty());
    for release in releases {
        let estate = fs::read_to_string(release.join("estate.json")).unwrap();
        let estate: Estate = serde_json::from_str(&estate).unwrap();
        let (mut in_place, restored) = (home(), home());
        in_place.database_url = None;
        copy(&release, &in_place.path().join("data"));
        assert!(restored.command("restore").arg(&release).output().unwrap().status.success());
        for home in [in_place, restored] {
            let gateway = Gateway { server: home.serve(), home };
            estate.is_whole_at(&gateway);
            estate.owner(&gateway).poke().ok();
            estate.table(&gateway).roll(DM, "1d20").ok();
        }
    }
}

#[test]
#[ignore = "writes this release's fixture, once"]
fn write_this_releases_database() {
    let folder = Path::new(STORED).join(env!("CARGO_PKG_VERSION"));
    let gateway = Gateway::on(home());
    let estate = Estate::found(&gateway);
    gateway.record(|record| record["operation"] == "character_query");
    let backup = gateway.home.command("backup --without-keys").arg(&folder).output().unwrap();
    assert!(backup.status.success(), "{backup:?}");
    fs::remove_file(folder.join("loregate.toml")).unwrap();
    fs::write(folder.join("estate.json"), format!("{:#}\n", json!(estate))).unwrap();
}
