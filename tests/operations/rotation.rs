//! Rotating the key ring under running replicas.

use std::{
    collections::HashSet,
    fs,
    sync::atomic::{AtomicBool, Ordering},
    thread,
};

use loregate::{
    audit::{self, Entry},
    identity::Tenant,
    keyring::KeyRing,
    store::Db,
};

use super::{copy, estate::Estate, replica_of};
use crate::{
    files::{Files, fetch},
    relaying::notes,
    support::*,
    tasks,
};

fn published(gateway: &Gateway) -> Vec<String> {
    each(&gateway.client("/.well-known/jwks.json").get("").json["keys"], "kid")
}

/// All that the database stores under the credentials key or the sealing key.
fn protected(home: &Home) -> HashSet<Vec<u8>> {
    let backup = home.path().join(unique());
    home.run(&format!("backup {}", backup.display()));
    let file = rusqlite::Connection::open(backup.join("loregate.db")).unwrap();
    let values = |source| {
        let mut statement = file.prepare(&format!("SELECT {source}")).unwrap();
        let values =
            Vec::from_iter(statement.query_map([], |row| row.get(0)).unwrap().map(Result::unwrap));
        assert!(!values.is_empty(), "{source}");
        values
    };
    let sources = [
        "digest FROM keys",
        "digest FROM pins",
        "digest FROM invitations",
        "fingerprint FROM host_keys",
        "fingerprint FROM removed_host_keys",
        "sealed FROM host_keys WHERE sealed IS NOT NULL",
        "seed FROM campaigns",
        "sealed_arguments FROM tasks",
    ];
    sources.into_iter().flat_map(values).collect()
}

#[test]
fn a_rotation_renews_all_that_is_stored_and_no_call_fails_meanwhile() {
    let mut home = Home::with_config("[limits]\nrequests_per_minute = 1000000");
    home.variables.push(("SAGASMITH_AUTH_CONTEXT_SECRET", unique()));
    let from_environment = Host { secret: home.variables[0].1.clone() };
    let gateway = Gateway::on(home);
    let (home, estate) = (&gateway.home, Estate::found(&gateway));
    home.run("host add gone");
    home.run("host remove gone");
    let (world, second) = (World::new(&gateway), replica_of(home));
    let code = world.account.post(&world.path("/links"), json!({ "reader": "agent" })).ok()["code"]
        .clone();
    let tables =
        [Table::new(&gateway), Table::through(from_environment, second.client("/dnd/mcp"))];
    let task = tasks::start(&tables[0], DM, "before");
    let ending = tasks::ended(&tables[0], DM, &task);
    let keyed = world.owner.api().with("idempotency-key", "once");
    let made = keyed.post("/object", json!({ "name": "Cup" })).ok().clone();
    let before = protected(home);

    let is_done = AtomicBool::new(false);
    thread::scope(|scope| {
        for (table, replica) in tables.iter().zip([&gateway, &second]) {
            let (owner, is_done) = (world.owner.through(replica), &is_done);
            scope.spawn(move || {
                while !is_done.load(Ordering::Relaxed) {
                    table.roll(PLAYER, "1d6").ok();
                    owner.poke().ok();
                }
            });
        }
        let rotations = scope.spawn(|| {
            for generation in [2, 3] {
                home.fails("keyring rotate", second.server.address());
                copy(&home.path().join("keys"), &second.home.path().join("keys"));
                assert_eq!(home.run("keyring rotate")["in_force"], generation);
            }
        });
        let rotated = rotations.join();
        is_done.store(true, Ordering::Relaxed);
        rotated.unwrap();
    });

    assert!(protected(home).is_disjoint(&before));
    assert_eq!(home.run("keyring retire")["oldest"], 3);
    estate.is_whole_at(&gateway);
    world.mcp.api().through(&second).post("/join/preview", json!({ "code": code })).ok();
    assert_eq!(*keyed.through(&second).post("/object", json!({ "name": "Cup" })).ok(), made);
    assert_eq!(tasks::start(&tables[0].at(&second), DM, "before"), task);
    assert_eq!(tasks::ended(&tables[0].at(&second), DM, &task), ending);

    fs::remove_file(second.home.path().join("keys/records.3.key")).unwrap();
    second.home.fails("serve --listen 127.0.0.1:0", "up to generation 3");
}

#[test]
fn what_callers_hold_outlasts_a_rotation_and_ends_when_its_keys_are_retired() {
    let (_mock, gateway, reader) = notes(Era::Modern);
    let (home, world, table) = (&gateway.home, World::new(&gateway), Table::new(&gateway));
    let files = Files::of(&world.owner, &world.owner.create("object", json!({ "name": "Chest" })));
    let link = files.link(&files.add("a.txt", "a")).ok()["url"].clone();
    let state = reader.call("get_asking", json!({})).json["result"]["requestState"].clone();
    Table::new(&gateway);
    let list =
        |cursor: &Value| table.call(DM, "campaign_query", json!({ "limit": 1, "cursor": cursor }));
    let cursor = list(&Value::Null).data()["next_cursor"].clone();
    let guest = world.seat("guest").mcp.api();
    let feed = |since: &Value| guest.get(&format!("/changes?since={}", text(since)));
    let since = guest.get("/changes").ok()["cursor"].clone();
    let receipt = home.write("receipt.json", table.read(DM).text);
    let honoured = || {
        let again = json!({ "name": "get_asking", "requestState": state, "inputResponses": {} });
        let replies =
            [fetch(&link), reader.request("tools/call", again), list(&cursor), feed(&since)];
        let signed = home.command("receipt verify").arg(&receipt).output().unwrap().status;
        (replies.map(|reply| reply.is_ok()), signed.success())
    };
    let first_key = published(&gateway);

    home.run("keyring rotate");
    let signer = table.roll(DM, "1d6").json["result"]["content"][0]["_meta"]
        ["sagasmith_auth_context_receipt"]["key_id"]
        .clone();
    assert_eq!(published(&gateway), [text(&signer), first_key[0].clone()]);
    assert_eq!(honoured(), ([true; 4], true));
    let walked_on = feed(&since).ok()["cursor"].clone();

    home.run("keyring retire");
    eventually("the old key is withdrawn", || {
        (published(&gateway) == [text(&signer)]).then_some(())
    });
    assert_eq!(honoured(), ([false; 4], false));
    feed(&walked_on).ok();
}

#[test]
fn whoever_holds_the_old_keys_cannot_add_to_the_trail() {
    let home = Home::new();
    home.run("tenant list");
    let leaked = KeyRing::open(&home.path().join("keys")).unwrap();
    home.run("keyring rotate");
    home.run("audit verify");
    tokio::runtime::Runtime::new().unwrap().block_on(async {
        let opened = loregate::server::Home::open(home.path(), home.database_url.as_deref()).await;
        let record = Entry { operation: "forged", ..Entry::default() }.seal().unwrap();
        let forge =
            move |db: &mut Db| audit::append(db, &leaked, &Tenant::default_tenant(), &[record]);
        opened.unwrap().store.write(forge).await.unwrap();
    });
    home.fails("audit verify", "record 2 was altered");
}
