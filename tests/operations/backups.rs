//! `backup`, `restore` and `move`.

use std::{
    collections::BTreeMap,
    fs,
    os::unix::fs::PermissionsExt,
    path::{Path, PathBuf},
    sync::atomic::{AtomicBool, Ordering},
    thread,
};

use super::{copy, estate::Estate};
use crate::support::*;

fn back_up(home: &Home, options: &str) -> PathBuf {
    let folder = home.path().join(unique());
    assert_eq!(
        home.run(&format!("backup {} {options}", folder.display()))["missing_files"],
        json!([])
    );
    folder
}

/// Every row of a backup, but for those that a restore adds to.
fn rows(backup: &Path) -> BTreeMap<String, Vec<String>> {
    let file = rusqlite::Connection::open(backup.join("loregate.db")).unwrap();
    let all = |sql: &str| {
        let mut statement = file.prepare(sql).unwrap();
        let width = statement.column_count();
        let cells = |row: &rusqlite::Row| (0..width).map(|it| row.get(it)).collect();
        let rows = statement.query_map([], cells).unwrap();
        rows.map(Result::unwrap).collect::<Vec<Vec<rusqlite::types::Value>>>()
    };
    let tables =
        all("SELECT name FROM sqlite_schema WHERE type = 'table' AND name NOT LIKE 'audit%'
         AND name <> 'rights'");
    let table = |name: &Vec<_>| {
        let [rusqlite::types::Value::Text(name)] = &name[..] else { panic!() };
        let rows = all(&format!("SELECT * FROM {name}"));
        let mut rows = Vec::from_iter(rows.iter().map(|row| format!("{row:?}")));
        rows.sort();
        (name.clone(), rows)
    };
    tables.iter().map(table).collect()
}

#[test]
fn a_backup_sets_up_a_new_home_on_either_database_with_nothing_missing() {
    let gateway = Gateway::with(
        "[audit]\nkeep_days = 7",
        &[("dnd", include_str!("../../policies/dnd.toml"))],
    );
    let estate = Estate::found(&gateway);
    gateway.home.run("keyring rotate");
    let backup = back_up(&gateway.home, "");
    assert_eq!(fs::metadata(&backup).unwrap().permissions().mode() & 0o777, 0o700);
    gateway.home.fails(&format!("backup {}", backup.display()), "exists already");

    let (usual, mut sqlite) = (Home::new(), Home::new());
    sqlite.database_url = None;
    for home in [usual, sqlite] {
        assert_eq!(home.run(&format!("restore {}", backup.display()))["files"], 1);
        assert_eq!(rows(&back_up(&home, "")), rows(&backup));
        assert!(
            ["loregate.toml", "policies/default/dnd.toml"]
                .iter()
                .all(|it| home.path().join(it).exists())
        );
        estate.is_whole_at(&Gateway { server: home.serve(), home });
    }
}

#[test]
fn a_backup_taken_among_writes_holds_each_whole_or_not_at_all() {
    let gateway = unlimited_gateway();
    let (table, is_done) = (Table::new(&gateway), AtomicBool::new(false));
    let backup = thread::scope(|scope| {
        scope.spawn(|| {
            while !is_done.load(Ordering::Relaxed) {
                table.roll(DM, "1d6").ok();
            }
        });
        eventually("dice are rolling", || (table.revision().as_i64() > Some(5)).then_some(()));
        let backup = gateway.home.path().join("backup");
        let made = gateway.home.command("backup").arg(&backup).output();
        is_done.store(true, Ordering::Relaxed);
        assert!(made.unwrap().status.success());
        backup
    });
    let home = Home::new();
    home.run(&format!("restore {}", backup.display()));
    let restored = Gateway { server: home.serve(), home };
    let rolls = restored.records().iter().filter(|it| it["operation"] == "dnd_dice_roll").count();
    assert_eq!(table.at(&restored).revision(), 2 + rolls);
    restored.home.run("audit verify");
}

#[test]
fn a_restore_beside_a_server_brings_back_no_revoked_key_spent_envelope_or_seen_roll() {
    let mut gateway = Gateway::new();
    gateway.home.variables.push(("DEMO", "0000000007".into()));
    let (home, estate) = (&gateway.home, Estate::found(&gateway));
    let (table, key) =
        (estate.table(&gateway), home.run("key create --service dnd --principal user:a"));
    let demo = home.run(&format!("world adopt-key {} --key-env DEMO", estate.world));
    let new = json!({ "name": "Unseeded", "idempotency_key": "new" });
    let unseeded =
        Table { id: text(&table.call(DM, "campaign_create", new).data()["id"]), ..table.clone() };
    let roll = || unseeded.roll(DM, "20d20").data()["rolls"].as_array().unwrap().clone();
    let restore = format!("restore {}", back_up(home, "--without-keys").display());

    estate.owner(&gateway).poke().ok();
    table.roll(DM, "1d4").ok();
    let seen = roll();
    for key in [&key, &demo] {
        home.run(&format!("key revoke {}", text(&key["id"])));
    }
    let envelope = table.host.v2(DM, &table.id, "campaign_query", json!({}));
    table.client.delegate("campaign_query", table.query(), &envelope).ok();
    let later_key = gateway.service_key("dnd", DM);
    table.client.key(&later_key).call("campaign_query", json!({})).ok();
    home.run("keyring rotate");
    home.run("keyring retire");

    home.fails(&restore, "--yes");
    home.fails(&format!("{restore} --yes --tenant acme"), "no --tenant");
    home.run(&format!("{restore} --yes"));
    estate.is_whole_at(&gateway);
    table.client.key(&later_key).call("campaign_query", json!({})).refused("No valid API-Key");
    table.client.key(&text(&key["key"])).call("campaign_query", json!({})).refused("revoked");
    gateway.client("/mcp").key("0000000007").peek().refused("No valid API-Key");
    assert_ne!(roll(), seen);
    let second = super::replica_of(home);
    table.at(&second).client.delegate("campaign_query", table.query(), &envelope).refused("nonce");
    let status = home.run("keyring status");
    assert_eq!(json!([status["in_force"], status["oldest"]]), json!([2, 2]));
    gateway.record(|record| record["operation"] == "restore");
}

#[test]
fn a_backup_that_cannot_be_used_is_refused_and_changes_nothing() {
    let (first, other) = (Home::new(), Home::new());
    first.run("account create ada");
    other.run("account create bob");
    let backup = back_up(&first, "--without-keys");
    assert!(!backup.join("keys").exists());
    let restore = format!("restore {} --yes", backup.display());
    other.fails(&restore, "another key ring");
    assert_eq!(each(&other.run("account list"), "name"), ["bob"]);

    let empty = Home::new();
    empty.fails(&restore, "another key ring");
    Home::new().fails(&format!("backup {}/typo", first.path().display()), "holds nothing");
    let mut with_a_campaign = Home::new();
    copy(&first.path().join("keys"), &with_a_campaign.path().join("keys"));
    with_a_campaign.variables.push(("SAGASMITH_AUTH_CONTEXT_SECRET", unique()));
    with_a_campaign
        .text(r#"call dnd campaign_create {"name":"A","idempotency_key":"a"} --as user:a"#);
    with_a_campaign.fails(restore.trim_end_matches("--yes"), "add --yes");
    empty.fails(&format!("restore {}", first.path().display()), "not a backup");
    copy(&first.path().join("keys"), &empty.path().join("keys"));
    let (file, whole) = (backup.join("loregate.db"), fs::read(backup.join("loregate.db")).unwrap());
    for length in [0, whole.len() / 2] {
        fs::write(&file, &whole[..length]).unwrap();
        empty.fails(&restore, "the backup");
    }
    fs::write(&file, &whole).unwrap();
    let raise = |by| {
        let sql = "UPDATE migrations SET version = version + ?1 WHERE part = 'dnd'";
        rusqlite::Connection::open(&file).unwrap().execute(sql, [by]).unwrap()
    };
    raise(1);
    empty.fails(&restore, "newer Loregate");
    raise(-1);
    empty.run(&restore);
    assert_eq!(each(&empty.run("account list"), "name"), ["ada"]);
}

#[test]
#[ignore = "needs LOREGATE_TEST_POSTGRES"]
fn a_home_moves_to_postgresql_and_its_old_database_takes_no_more_writes() {
    let mut home = Home::new();
    let target = home.database_url.take().unwrap();
    let gateway = Gateway::on(home);
    let estate = Estate::found(&gateway);
    let before = rows(&back_up(&gateway.home, ""));
    gateway.home.fails("move", "--database-url");
    let taken = Home::new();
    taken.run("account create bob");
    gateway.home.fails(&format!("move --database-url {}", taken.database_url.unwrap()), "in use");

    gateway.home.run(&format!("move --database-url {target}"));
    assert_eq!(estate.owner(&gateway).poke().refused("has been moved").status, 200);
    eventually("it is not ready", || {
        (gateway.client("/readyz").get("").status == 503).then_some(())
    });
    let Gateway { mut home, .. } = gateway;
    home.fails("serve", "moved to PostgreSQL");
    home.database_url = Some(target);
    assert_eq!(rows(&back_up(&home, "")), before);
    estate.is_whole_at(&Gateway { server: home.serve(), home });
}
