//! A module at the table.

use super::{CRYPT, Draft, module, query, result, scenes, view};
use crate::support::*;

const OBSERVER: &str = "user:observer";
const GATE: &str = "the-salt-crypt-the-gate";

fn set(table: &Table, who: &str, scene: &str, version: i64, more: Value) -> Reply {
    let arguments = json!({
        "campaign_id": table.id, "scene_id": scene, "expected_state_version": version,
        "idempotency_key": unique(),
    });
    table.call(who, "module_set_progress", merged(arguments, more))
}

/// The ids of the gate, which is open to players, and of the ossuary, which is not.
fn crypt(table: &Table) -> (String, String) {
    let mut draft = module(table, CRYPT);
    draft.open(&[GATE]).ok();
    let ids = scenes(&draft, "scene_id");
    draft.finalize().ok();
    (ids[1].clone(), ids[2].clone())
}

#[test]
fn each_scope_has_one_current_scene_and_falls_back_on_the_party() {
    let gateway = Gateway::new();
    let (table, other) = (Table::new(&gateway), Table::new(&gateway));
    let (gate, ossuary) = crypt(&table);
    let (isa, bo) = (json!({ "name": "Isa" }), json!({ "name": "Bo" }));
    let (isa, stranger) = (table.character(isa), other.character(bo));
    table.set_phase(DM, "play").ok();
    let first = json!({ "progress": 40, "state": { "alarm": true }, "idempotency_key": "k" });
    let recorded = set(&table, DM, &gate, 0, first.clone()).data();
    assert_eq!(set(&table, DM, &gate, 0, first).data(), recorded);
    let racers = at_once(4, |_| set(&table, DM, &gate, 1, json!({ "current_room": "Porch" })));
    let (won, lost): (Vec<_>, Vec<_>) = racers.into_iter().partition(Reply::is_ok);
    assert_eq!((won.len(), lost[0].tool_error().0), (1, "stale_revision"));
    assert_eq!(
        view(&table, DM, "current")["progress"],
        json!({
            "status": "current", "state_version": 2, "percent": 40, "current_room": "Porch",
            "current_location_key": null, "state": { "alarm": true },
        })
    );

    let alone = json!({ "scope_id": format!("player:{isa}") });
    let current = |who| query(&table, who, "current", alone.clone());
    let whose = || {
        let scene = &current(DM).data()["result"];
        json!([scene["title"], scene["inherited_from_party"]])
    };
    assert_eq!(whose(), json!(["The Gate", true]));
    set(&table, DM, &ossuary, 0, alone.clone()).ok();
    assert_eq!(whose(), json!(["The Ossuary", false]));
    assert_eq!(each(&view(&table, DM, "progress"), "title"), ["The Gate"]);
    set(&table, DM, &ossuary, 0, json!({ "status": " Current" })).ok();
    assert_eq!(each(&view(&table, DM, "progress"), "status"), ["previous", "current"]);
    let mixed = query(&table, DM, "progress", alone.clone()).data();
    assert_eq!(each(&mixed["result"], "scope_id"), ["party".into(), text(&alone["scope_id"])]);

    current(PLAYER).refused("can_view_private");
    query(&table, PLAYER, "current", json!({ "scope_id": "group:scouts" })).refused("`party`");
    table.grant_in("actor", DM, PLAYER, json!({ "actor_id": isa, "can_view_private": true })).ok();
    current(PLAYER).ok();

    for (more, why) in [
        (json!({ "scope_id": format!("player:{stranger}") }), "no character"),
        (json!({ "scope_id": "everyone" }), "group:<name>"),
        (json!({ "expected_state_version": null }), "needs `expected_state_version`"),
        (json!({ "state": { "a": "x".repeat(16_384) } }), "16384 bytes"),
        (json!({ "spatial_review": { "page_number": 1 } }), "Markdown"),
    ] {
        set(&table, DM, &gate, 2, more).refused(why);
    }
    set(&other, DM, &gate, 0, json!({})).refused("has a scene");
    query(&other, DM, "scene", json!({ "scene_id": gate })).refused("has a scene");
    assert_eq!(table.revision(), 3);
}

#[test]
fn players_see_only_the_scenes_that_were_opened_to_them() {
    let gateway = Gateway::new();
    let table = Table::new(&gateway);
    table.grant(DM, OBSERVER, "observer").ok();
    assert_eq!(view(&table, OBSERVER, "current"), json!(null));
    let (gate, ossuary) = crypt(&table);
    let notes = json!({ "state": { "trap": "lich" }, "current_room": "Porch" });
    set(&table, DM, &gate, 0, notes).ok();
    set(&table, DM, &ossuary, 0, json!({ "current_room": "The lich's" })).ok();
    let id = &view(&table, DM, "list")[0]["id"];
    let card = json!([{ "id": id, "campaign_id": table.id, "title": "Crypt", "active": true }]);
    let stub = json!({
        "campaign_id": table.id, "scene_id": ossuary, "redacted": true,
        "content": "Only a DM can read this scene.",
    });
    query(&table, PLAYER, "index", json!({})).refused("lobby");
    // Web calls only what an exposure finds.
    let open = json!({ "action": "open", "campaign_id": table.id });
    let handle = &table.call(OBSERVER, "exposure", open).data()["exposure_handle"];
    let search = json!({ "action": "search", "exposure_handle": handle, "query": "module_query" });
    let found = table.call(OBSERVER, "exposure", search).data();
    assert_eq!(each(&found["matches"], "tool_id"), ["module_query"]);
    for phase in ["lobby", "play"] {
        table.set_phase(DM, phase).ok();
        for who in [PLAYER, OBSERVER] {
            assert_eq!((&view(&table, who, "list"), &view(&table, who, "current")), (&card, &stub));
        }
    }
    let resume = json!({ "view": "resume", "payload": { "campaign_id": table.id } });
    let resumed = |who| table.call(who, "campaign_query", resume.clone()).data()["result"].clone();
    assert_eq!(resumed(PLAYER)["current_scene"], stub);
    assert_eq!(resumed(DM)["current_scene"]["title"], "The Ossuary");

    let read = |id| result(&query(&table, PLAYER, "scene", json!({ "scene_id": id })));
    assert_eq!(read(&ossuary), stub);
    let open = read(&gate);
    assert!(text(&open["content"]).ends_with("gate.\n\n### Lock\n\nIt gives to a firm push."));
    assert_eq!(
        (open.get("scene_ordinal"), &open["progress"]),
        (
            None,
            &json!({
                "status": "previous", "percent": 0, "current_room": "Porch",
                "current_location_key": null,
            })
        )
    );
    let count = |who, view, payload| {
        query(&table, who, view, payload).data()["page"]["total_count"].as_i64().unwrap()
    };
    for (view, payload, counts) in [
        ("index", json!({}), [5, 1]),
        ("index", json!({ "audience": "player" }), [1, 1]),
        ("index", json!({ "query": "ossuary", "module_id": id }), [1, 0]),
        ("progress", json!({}), [2, 1]),
        ("progress", json!({ "query": "lich" }), [2, 0]),
        ("list", json!({ "query": "crypt.md" }), [1, 0]),
    ] {
        assert_eq!([DM, PLAYER].map(|who| count(who, view, payload.clone())), counts, "{payload}");
    }
}

#[test]
fn drafts_are_a_dms_in_the_lobby_and_answers_fit_their_schemas() {
    let gateway = Gateway::new();
    let table = Table::new(&gateway);
    let listed = table.client.request("tools/list", json!({}));
    let fits = |tool: &str, reply: Reply| {
        let mut tools = listed.ok()["result"]["tools"].as_array().unwrap().iter();
        let schema = &tools.find(|it| it["name"] == tool).unwrap()["outputSchema"];
        jsonschema::validate(schema, &reply.data()).unwrap();
    };
    let (gate, ossuary) = crypt(&table);
    let source = json!({ "name": "Other", "content": CRYPT });
    let drafts = ["module_draft", "rulebook_draft"].map(|tool| {
        let mut draft = Draft::start(&table, tool, source.clone());
        fits(tool, draft.append("More."));
        fits(tool, draft.call(DM, "get", json!({ "job_id": null })));
        fits(tool, draft.call(DM, "evidence", json!({})));
        fits(tool, draft.finalize());
        draft
    });
    let refuse_all = |who, why| {
        for action in ["start", "get", "evidence", "edit", "finalize"] {
            let source = json!({ "name": "a", "content": "a" });
            let payload = if action == "start" { source } else { json!({}) };
            drafts.iter().for_each(|it| _ = it.call(who, action, payload.clone()).refused(why));
        }
    };
    refuse_all(PLAYER, "needs the role");
    table.set_phase(DM, "play").ok();
    refuse_all(DM, "lobby");
    set(&table, PLAYER, &gate, 0, json!({})).refused("needs the role");
    for scene in [gate, ossuary] {
        fits("module_set_progress", set(&table, DM, &scene, 0, json!({})));
        for view in ["list", "index", "scene", "current", "progress"] {
            for who in [DM, PLAYER] {
                fits("module_query", query(&table, who, view, json!({ "scene_id": scene })));
            }
        }
    }
    let search = json!({ "campaign_id": table.id, "query": "gate", "top_k": 1 });
    fits("rule_search", table.call(PLAYER, "rule_search", search));
}

#[test]
fn a_new_version_takes_over_with_the_progress_and_keeps_changed_text_secret() {
    let gateway = Gateway::new();
    let table = Table::new(&gateway);
    let mut first = module(&table, CRYPT);
    let gate = scenes(&first, "scene_id").remove(1);
    first.finalize().ok();
    set(&table, DM, &gate, 0, json!({ "progress": 50 })).ok();

    let mut second = module(&table, &CRYPT.replace("Gulls", "Crows").replace("Reward", "Wake"));
    let diff = &second.answer["validation"]["diff"];
    assert_eq!(
        json!([diff["current_module_id"], diff["added"], diff["removed"], diff["changed"]]),
        json!([first.answer["module_id"], ["aftermath-wake"], ["aftermath-reward"], [GATE]])
    );
    second.open(&[GATE, "aftermath-wake"]).ok();
    second.append("The coins are cursed.").ok();
    let open = scenes(&second, "visibility").into_iter().map(|it| it == "public");
    assert_eq!(Vec::from_iter(open), [false, true, false, false, false]);
    second.finalize().ok();
    let now = || view(&table, DM, "current");
    assert_eq!(each(&view(&table, DM, "list"), "id"), [text(&second.answer["module_id"])]);
    assert!(text(&now()["content"]).contains("Crows") && now()["progress"]["percent"] == 50);

    assert_eq!(second.edit("remove", json!({})).data()["status"], "retired");
    assert_eq!((view(&table, DM, "list"), now()), (json!([]), json!(null)));
    first.finalize().refused("Stale");
    first.answer = first.read("get", json!({}))["result"].clone();
    first.finalize().ok();
    assert!(text(&now()["content"]).contains("Gulls"));
}

#[test]
fn an_open_scene_stays_open_in_a_new_version_and_tells_nothing_else() {
    let gateway = Gateway::new();
    let table = Table::new(&gateway);
    let written = "## The duke did it\n## Tavern\nAle --> mead.<!-- poisoned --> Bread.";
    let mut first = module(&table, written);
    first.open(&["document-tavern"]).ok();
    first.finalize().ok();
    set(&table, DM, &scenes(&first, "scene_id")[1], 0, json!({})).ok();
    module(&table, &format!("## Prologue\n{written}")).finalize().ok();
    let seen = view(&table, PLAYER, "current");
    assert_eq!(seen["content"], "## Tavern\n\nAle --> mead. Bread.");
    assert!(!seen.to_string().contains("duke"));
    assert!(text(&view(&table, DM, "current")["content"]).contains("poisoned"));
}
