//! Snapshots: what a restore brings back, and what it must leave alone.

use crate::{
    conversations::Talk,
    events::{add, adding, let_view, list, pages},
    support::*,
};

fn query(table: &Table, view: &str, slot: Option<i64>) -> Reply {
    let arguments = json!({ "campaign_id": table.id, "view": view, "payload": { "slot": slot } });
    table.call(DM, "snapshot_query", arguments)
}

fn saving(table: &Table, label: &str) -> Value {
    let lineage = each(&query(table, "lineage", None).data()["result"], "id");
    let save = json!({ "label": label, "expected_head_snapshot_id": lineage.last() });
    table.guarded("expected_revision", save)
}

fn save(table: &Table, label: &str) -> Value {
    table.call(DM, "snapshot_create", saving(table, label)).data()
}

fn binding(table: &Table, who: &str) -> Value {
    table.read(who).data()["result"]["host_context_binding"].clone()
}

fn restoring(table: &Table, slot: i64) -> Value {
    let restore = json!({ "slot": slot, "expected_branch_id": binding(table, DM)["branch_id"] });
    table.guarded("expected_revision", restore)
}

fn restore(table: &Table, slot: i64) -> Value {
    table.call(DM, "snapshot_restore", restoring(table, slot)).data()
}

#[test]
fn a_restore_goes_back_and_forward_and_never_undoes_a_revocation() {
    let gateway = Gateway::new();
    let table = Table::new(&gateway);
    let isa = table.character(json!({ "name": "Isa", "notes": { "b": 1.5, "a": "龙" } }));
    let bare = |id: &str| {
        let mut card = table.card(DM, id).data()["result"].clone();
        card["host_context_binding"].take();
        (card["revision"].take(), card)
    };
    let (_, saved_isa) = bare(&isa);
    table.grant(DM, "user:gone", "dm").ok();
    let_view(&table, PLAYER, &isa);
    add(&table, "a", "party");
    save(&table, "one");

    gateway.home.sql("UPDATE characters SET summary = 'hurt', player_name = 'Ada', revision = 7");
    gateway.home.sql("UPDATE campaigns SET name = 'Later', description = 'Much later'");
    let bram = table.character(json!({ "name": "Bram" }));
    let_view(&table, PLAYER, &bram);
    add(&table, "b", "party");
    add(&table, "secret", "dm");
    let (later_isa, two) = (bare(&isa).1, save(&table, "two"));
    let cursor = list(&table, DM, json!({ "limit": 1 })).data()["next_cursor"].clone();
    gateway.home.sql("UPDATE characters SET revision = 9 WHERE name = 'Bram'");
    add(&table, "unsaved", "party");
    table.revoke(DM, "user:gone").ok();
    table.grant_in("actor", DM, PLAYER, json!({ "actor_id": isa, "can_view_private": false })).ok();
    table.grant(DM, "user:new", "observer").ok();

    let (epoch, back) = (binding(&table, "user:new")["context_epoch"].clone(), restore(&table, 1));
    assert_eq!(
        json!([back["slot"], back["campaign_revision"], back["undo_slot"]]),
        json!([1, 3, 3])
    );
    assert_eq!(back["branch_id"], binding(&table, DM)["branch_id"]);
    assert_ne!(binding(&table, "user:new")["context_epoch"], epoch);
    assert_eq!(table.read(DM).data()["result"]["name"], "Salt & Ash");
    assert_eq!(bare(&isa), (json!(8), saved_isa));
    table.card(DM, &bram).refused("does not exist");
    table.read("user:gone").refused("not a member");
    assert!(table.card(PLAYER, &isa).data()["result"]["sheet"].is_null());
    list(&table, DM, json!({ "cursor": cursor })).refused("before a restore");
    add(&table, "c", "party");
    assert_eq!(pages(&table, DM, json!({ "limit": 1 })), ["c", "a"]);
    save(&table, "four");

    restore(&table, 2);
    assert_eq!(table.read(DM).data()["result"]["description"], "Much later");
    assert_eq!((bare(&isa), bare(&bram).0), ((json!(9), later_isa), json!(10)));
    assert!(table.card(PLAYER, &bram).data()["result"]["sheet"].is_null());
    assert_eq!(pages(&table, DM, json!({})), ["a b secret"]);
    restore(&table, 3);
    assert_eq!(pages(&table, DM, json!({})), ["a b secret unsaved"]);

    let labels = |view, slot| each(&query(&table, view, slot).data()["result"], "label");
    assert_eq!(labels("lineage", Some(4)), ["one", "four"]);
    assert_eq!(labels("lineage", None), ["one", "two", "Before restoring slot 1"]);
    let found = json!({ "campaign_id": table.id, "query": "TWO" });
    let found = table.call(DM, "snapshot_query", found).data()["result"].clone();
    assert_eq!((each(&found, "id"), &found[0]["is_head"]), (vec![text(&two["id"])], &json!(false)));
    let recap = |slot| {
        let recap = query(&table, "recap", Some(slot)).data()["result"].clone();
        json!([recap["events"], recap["characters"]])
    };
    assert_eq!((recap(2), recap(4)), (json!([["b"], ["Bram", "Isa"]]), json!([["c"], []])));
    assert_eq!(query(&table, "core", Some(1)).data()["result"]["edition"], "2024");
}

#[test]
fn dice_are_rewound_only_where_the_seed_was_chosen() {
    let gateway = Gateway::new();
    let seeded = Table::new(&gateway);
    let new = json!({ "name": "Unseeded", "idempotency_key": "new" });
    let create = || text(&seeded.call(DM, "campaign_create", new.clone()).data()["id"]);
    let unseeded = Table { id: create(), ..seeded.clone() };
    for (table, repeats) in [(&seeded, true), (&unseeded, false)] {
        table.roll(DM, "1d6").ok();
        save(table, "");
        let first = table.roll(DM, "20d1000").data()["rolls"].clone();
        restore(table, 1);
        assert_eq!(table.roll(DM, "20d1000").data()["rolls"] == first, repeats);
    }
    assert_eq!(create(), unseeded.id);
}

#[test]
fn guards_retries_and_limits_hold_across_a_restore() {
    let gateway = Gateway::new();
    let (table, other) = (Table::new(&gateway), Table::new(&gateway));
    let (event, first) = (adding(&table, json!({ "summary": "a" })), saving(&table, "one"));
    table.call(DM, "campaign_event", event.clone()).ok();
    let create = |arguments: &Value| table.call(DM, "snapshot_create", arguments.clone());
    let one = create(&first).data();
    assert_eq!((create(&first).data(), table.revision()), (one.clone(), json!(2)));
    create(&merged(first, json!({ "idempotency_key": unique() }))).refused(&text(&one["id"]));

    let back = restoring(&table, 1);
    let go = |changes| table.call(DM, "snapshot_restore", merged(back.clone(), changes));
    go(json!({ "slot": 9 })).refused("No snapshot is in slot 9");
    go(json!({ "expected_revision": 1 })).refused("Stale");
    go(json!({ "expected_branch_id": null })).refused("needs `expected_branch_id`");
    go(json!({ "expected_branch_id": table.id })).refused("not the current branch");
    other.call(DM, "snapshot_restore", restoring(&other, 1)).refused("No snapshot");
    query(&table, "verify", None).refused("needs `payload.slot`");
    assert_eq!(go(json!({})).data(), go(json!({})).data());
    assert_eq!(table.revision(), 3);
    table.call(DM, "campaign_event", event).refused("before a snapshot was restored");
    assert_eq!(pages(&table, DM, json!({})), ["a"]);

    let valid = |slot| query(&table, "verify", Some(slot)).data()["result"]["valid"].clone();
    gateway
        .home
        .sql("UPDATE snapshots SET content = replace(content, 'Salt', 'Silt') WHERE slot = 2");
    assert_eq!([valid(1), valid(2)], [true, false]);
    table.call(DM, "snapshot_restore", restoring(&table, 2)).refused("damaged");
    assert_eq!(each(&query(&table, "list", None).data()["result"], "id").len(), 2);

    for full in ["bytes = 1073741824", "bytes = 1, slot = 1000"] {
        gateway.home.sql(&format!("UPDATE snapshots SET {full} WHERE slot = 2"));
        create(&saving(&table, "")).refused("1000 snapshots at most, of 1073741824 bytes");
    }
    assert!(restore(&table, 1)["undo_slot"].is_null());
    go(json!({})).refused("before a snapshot was restored");

    for (tool, arguments) in [
        ("snapshot_create", saving(&table, "")),
        ("snapshot_restore", restoring(&table, 1)),
        ("snapshot_query", json!({ "campaign_id": table.id })),
    ] {
        assert_eq!(table.call(PLAYER, tool, arguments).tool_error().0, "authorization_denied");
    }
    let as_player = json!({ "campaign_id": table.id, "payload": { "audience": "player" } });
    table.call(DM, "snapshot_query", as_player).refused("Only a DM");
    table.set_phase(DM, "play").ok();
    table.call(DM, "snapshot_restore", restoring(&table, 1)).refused("play");
}

#[test]
fn the_phase_a_conversation_and_a_modules_progress_come_back() {
    let gateway = Gateway::new();
    let table = Table::new(&gateway);
    let hob = table.character(json!({ "name": "Hob", "character_type": "npc" }));
    save(&table, "no module");
    let draft = |action: &str, payload: Value, revision: &Value| {
        let arguments =
            json!({ "action": action, "payload": payload, "expected_revision": revision });
        let arguments = table.guarded("expected_revision", arguments);
        let signed = json!({ "base_revision": table.revision() });
        table.call_with(DM, "module_draft", arguments, signed).data()["result"].clone()
    };
    let started =
        draft("start", json!({ "name": "a", "content": "## Gate\nGulls." }), &json!(null));
    draft("finalize", json!({ "job_id": started["job_id"] }), &started["job"]["revision"]);
    let module = |view: &str| {
        let arguments = json!({ "campaign_id": table.id, "view": view });
        table.call(DM, "module_query", arguments).data()["result"].clone()
    };
    let scene = module("index")[0]["scene_id"].clone();
    let advance = |room: &str, version: i64| {
        let progress = json!({
            "campaign_id": table.id, "scene_id": scene, "current_room": room,
            "expected_state_version": version, "idempotency_key": unique(),
        });
        table.call(DM, "module_set_progress", progress)
    };
    advance("Porch", 0).ok();
    table.set_phase(DM, "play").ok();
    let mut talk = Talk::open(&table, &[&hob]);
    talk.say("publish", &hob, "Halt.", json!(null));
    save(&table, "talking");
    assert_eq!(query(&table, "recap", Some(2)).data()["result"]["plot_progress"], json!([scene]));
    advance("Nave", 1).refused("conversation");
    talk.say("publish", &hob, "Pass.", json!(null));
    talk.call("close", json!({})).ok();
    advance("Nave", 1).ok();

    table.set_phase(DM, "lobby").ok();
    assert_eq!(restore(&table, 1)["tool_profile"], "lobby");
    assert_eq!(module("index"), json!([]));
    restore(&table, 2);
    assert_eq!(table.read(DM).data()["result"]["effective_game_phase"], "play");
    assert!(module("current").to_string().contains("Porch"));
    assert_eq!(each(&talk.call("get", json!({})).data()["transcript"], "content"), ["Halt."]);
    talk.call("close", json!({})).refused("is at 3");
    assert_eq!(pages(&table, DM, json!({})), [""]);
    talk.call("abort", json!({ "expected_conversation_revision": 3 })).ok();
    advance("Crypt", 2).refused("is at 3");
}

#[test]
fn the_state_of_play_comes_back_byte_for_byte_or_as_absent() {
    let gateway = Gateway::new();
    let table = Table::new(&gateway);
    // No tool shows the stored text, so it is moved to where one does.
    let take_state = || {
        gateway.home.sql(
            "UPDATE campaigns SET description =
                 coalesce((SELECT world || encounter FROM campaign_states), 'absent');
             DELETE FROM campaign_states",
        );
        table.read(DM).data()["result"]["description"].clone()
    };
    save(&table, "absent");
    let back = restoring(&table, 1);
    gateway
        .home
        .sql(r#"INSERT INTO campaign_states SELECT id, '{ "é":1.0}', 'null' FROM campaigns"#);
    table.call(DM, "snapshot_restore", back).ok();
    assert_eq!(take_state(), "absent");
    restore(&table, 2);
    assert_eq!(take_state(), r#"{ "é":1.0}null"#);
}

#[test]
fn every_kind_of_answer_fits_its_tools_schema() {
    let gateway = Gateway::new();
    let table = Table::new(&gateway);
    let listed = table.client.request("tools/list", json!({})).ok()["result"]["tools"].clone();
    let fits = |tool: &str, answer: Value| {
        let tool = listed.as_array().unwrap().iter().find(|it| it["name"] == tool).unwrap();
        assert!(jsonschema::is_valid(&tool["outputSchema"], &answer), "{answer}");
    };
    let hob = table.character(json!({ "name": "Hob", "character_type": "npc" }));
    fits("snapshot_create", save(&table, ""));
    fits("snapshot_restore", restore(&table, 1));
    for view in ["list", "verify", "lineage", "recap", "core"] {
        fits("snapshot_query", query(&table, view, Some(2)).data());
    }
    table.set_phase(DM, "play").ok();
    let mut talk = Talk::open(&table, &[&hob]);
    fits("npc_conversation", talk.answer.clone());
    talk.say("publish", &hob, "Halt.", json!(null));
    fits("npc_conversation", talk.answer.clone());
    for (action, actor) in [("list", None), ("get", None), ("get", Some(&hob)), ("close", None)] {
        fits("npc_conversation", talk.call(action, json!({ "actor_id": actor })).data());
    }
    let event = adding(&table, json!({ "summary": "a" }));
    fits("campaign_event", table.call(DM, "campaign_event", event).data());
    fits("campaign_event", list(&table, DM, json!({})).data());
}
