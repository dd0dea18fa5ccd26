//! Two replicas with homes of their own, and no stickiness.

use std::fs;

use super::replica_of;
use crate::{
    files::{Files, fetch, upload},
    relaying::notes,
    support::*,
};

const LIMIT: usize = 12;

/// How many calls are served until both replicas refuse. `turn` picks one for each call.
fn served(clients: &[Client; 2], turn: impl Fn(usize) -> usize) -> usize {
    let call = |number| clients[turn(number)].call("campaign_query", json!({}));
    let replies = Vec::from_iter((0..4 * LIMIT).map(call));
    assert!(replies[..LIMIT].iter().all(Reply::is_ok), "refused under the limit");
    assert!(replies.iter().all(|reply| reply.is_ok() || reply.status == 429));
    replies.iter().filter(|reply| reply.is_ok()).count()
}

#[test]
fn a_rate_limit_holds_for_both_together_however_the_calls_are_spread() {
    let first = Gateway::with(&format!("[limits]\nrequests_per_minute = {LIMIT}"), &[]);
    let second = replica_of(&first.home);
    let turns: [fn(usize) -> usize; 3] = [|n| n % 2, |n| n / (2 * LIMIT), |n| n / (LIMIT / 2) % 2];
    for turn in turns {
        let client = first.client("/dnd/mcp").key(&first.service_key("dnd", DM));
        let start = std::time::Instant::now();
        let served = served(&[client.through(&second), client], turn);
        let refilled = (start.elapsed().as_secs() as usize * LIMIT).div_ceil(60);
        assert!(served <= LIMIT * 3 / 2 + refilled, "{served} were served");
    }
}

#[test]
fn a_replica_that_starts_later_learns_what_was_allowed_before() {
    let first = Gateway::with("[limits]\nrequests_per_minute = 1", &[]);
    let client = first.client("/dnd/mcp").key(&first.service_key("dnd", DM));
    client.call("campaign_query", json!({})).ok();
    let second = replica_of(&first.home);
    let other = first.client("/dnd/mcp").key(&first.service_key("dnd", DM));
    other.through(&second).call("campaign_query", json!({})).ok();
    std::thread::sleep(std::time::Duration::from_secs(2));
    for client in [other, client.through(&second)] {
        client.call("campaign_query", json!({})).refused("`requests_per_minute`");
    }
}

#[test]
fn cursors_handles_and_tickets_from_one_work_at_the_other_and_a_session_starts_again() {
    let (mock, shared) = (Mock::new(Era::Modern), Home::new());
    let config =
        format!("[files]\nfolder = '{}'\n{}", shared.path().display(), mock.config("notes"));
    let first = Gateway::with(&config, &[("notes", NOTES_POLICY)]);
    let second = replica_of(&first.home);
    let there = |url: &Value| json!(text(url).replace(&first.server.base, &second.server.base));

    let [table, _] = [(); 2].map(|()| Table::new(&first));
    let page = table.call(DM, "campaign_query", json!({ "limit": 1 })).data();
    let next = json!({ "limit": 1, "cursor": page["next_cursor"] });
    assert_ne!(table.at(&second).call(DM, "campaign_query", next).data()["result"], page["result"]);

    let open = json!({ "action": "open", "campaign_id": table.id });
    let handle =
        json!({ "exposure_handle": table.call(DM, "exposure", open).data()["exposure_handle"] });
    let set = json!({ "action": "set", "add_tool_ids": ["dnd_check"] });
    table.at(&second).call(DM, "exposure", merged(set, handle.clone())).ok();
    let get = || table.call(DM, "exposure", merged(json!({ "action": "get" }), handle.clone()));
    assert_eq!(get().data()["loaded_tools"], json!(["dnd_check"]));
    first.home.sql("UPDATE exposures SET used_at = used_at - 43200000000");
    assert_eq!(get().tool_error(), ("expired_handle", true));

    let reader = first.acting("notes", "reader");
    let state = reader.call("get_asking", json!({})).json["result"]["requestState"].clone();
    let again = json!({ "name": "get_asking", "requestState": state, "inputResponses": {} });
    reader.through(&second).request("tools/call", again).ok();
    assert_eq!(reader.session(json!({})).through(&second).call("search", json!({})).status, 404);

    let owner = World::new(&first).owner;
    let files = Files::of(&owner, &owner.create("object", json!({ "name": "Chest" })));
    let ticket = files.ticket("a.txt", 1).ok().clone();
    let moved = merged(ticket.clone(), json!({ "upload_url": there(&ticket["upload_url"]) }));
    let file = text(&upload(&moved, "a").ok()["fid"]);
    assert_eq!(upload(&ticket, "b").json["error"], "exists");
    assert_eq!(fetch(&files.link(&file).ok()["url"]).text, "a");
}

#[test]
fn a_replica_with_no_key_ring_or_another_refuses_to_start_and_makes_no_keys() {
    let (_mock, first, _) = notes(Era::Modern);
    let Gateway { home, .. } = replica_of(&first.home);
    fs::remove_dir_all(home.path().join("keys")).unwrap();
    home.fails("serve --listen 127.0.0.1:0", "another key ring");
    assert_eq!(fs::read_dir(home.path().join("keys")).unwrap().count(), 0);
    home.run("keyring add");
    home.fails("serve --listen 127.0.0.1:0", "another key ring");
}

#[test]
fn once_a_newer_release_has_migrated_the_database_an_older_replica_writes_nothing() {
    let gateway = Gateway::new();
    let (home, owner) = (&gateway.home, World::new(&gateway).owner);
    let migrate = |by| {
        format!(
            "UPDATE migrations SET version = version + {by} WHERE part = 'worlds';
             UPDATE rights SET epoch = epoch + 1"
        )
    };
    let is_ready = || gateway.client("/readyz").get("").status == 200;
    home.sql_before(&migrate(1), || owner.poke()).refused("newer Loregate");
    eventually("it is not ready", || (!is_ready()).then_some(()));
    (0..3).for_each(|number| drop(owner.at(&format!("/t/made-up-{number}/mcp")).peek()));
    home.sql(&migrate(-1));
    eventually("it is ready", || is_ready().then_some(()));
    assert_eq!(owner.names("object"), [""; 0]);
    // Tenants that could not be looked up get no allowance of records each.
    let count = |record: &Value| record["count"].as_u64().filter(|_| record["refusal"] == "busy");
    let counted = || gateway.records().iter().filter_map(count).sum::<u64>();
    eventually("the three are counted", || (counted() == 3).then_some(()));
}

#[test]
fn an_envelope_works_once_after_the_database_has_gone_back_under_the_replicas() {
    let first = Gateway::new();
    let (second, table) = (replica_of(&first.home), Table::new(&first));
    (0..3).for_each(|_| drop(table.read(DM).data()));
    first.home.sql("DELETE FROM nonces");
    let envelope = table.host.v2(DM, &table.id, "campaign_query", json!({}));
    let send = |to| table.at(to).client.delegate("campaign_query", table.query(), &envelope);
    send(&second).ok();
    send(&first).refused("nonce");
}

#[test]
fn a_command_does_not_migrate_a_database_from_under_an_older_replica() {
    let home = Home::new();
    home.run("tenant list");
    let replica = json!({ "name": "old", "version": "0", "keys": "", "policies": "", "files": "" });
    home.sql(&format!(
        "DROP TABLE rate_draws; DELETE FROM migrations WHERE part = 'rates';
         INSERT INTO replicas VALUES ('{}', {}, '{replica}')",
        uuid::Uuid::nil(),
        i64::MAX
    ));
    home.fails("tenant list", "an older Loregate is serving it");
    home.fails("tenant list", "an older Loregate is serving it");
    let _newer = home.serve();
    home.run("tenant list");
}
