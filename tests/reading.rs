//! Search, counts, resources, views of others, and public worlds.

use crate::support::*;

fn found(client: &Client, arguments: Value) -> Vec<String> {
    each(&client.call("search_elements", arguments).data()["results"], "name")
}

#[test]
fn a_search_that_names_fill_still_counts_what_is_proposed() {
    let gateway = Gateway::new();
    let owner = World::new(&gateway).owner;
    for name in ["Salt C", "Salt A", "Salt B"] {
        owner.create("zone", json!({ "name": name }));
    }
    owner.create("zone", json!({ "name": "A mine", "description": "salt" }));
    for draft in [json!({ "name": "Salt 0" }), json!({ "name": "Pan", "description": "salt" })] {
        owner.create("zone", merged(draft, json!({ "x_review_proposed": { "by": "owner" } })));
    }
    let search = |limit| owner.call("search_elements", json!({ "query": "salt", "limit": limit }));
    for (limit, is_truncated) in [(2, true), (3, true), (4, false)] {
        let found = search(limit).data();
        let all = ["Salt A", "Salt B", "Salt C", "A mine"];
        assert_eq!(each(&found["results"], "name"), all[..limit]);
        assert!(found["truncated"] == is_truncated && found["proposed_left_out"] == 2, "{found}");
    }
}

#[test]
fn search_finds_whole_words_in_any_case_with_names_first() {
    let gateway = Gateway::new();
    let owner = World::new(&gateway).owner;
    let law = owner.create("law", json!({ "name": "Toll", "purpose": "For the SALT road." }));
    for (of, element) in [
        ("zone", json!({ "name": "Salt Road" })),
        ("character", json!({ "name": "road of salt" })),
        ("collective", json!({ "name": "Salt-road guild" })),
        ("ability", json!({ "name": "Road sense", "description": "Smells salt." })),
        ("object", json!({ "name": "Salted roads", "supertype": "salt road", "x_a": "salt road" })),
        ("title", json!({ "name": "Хранитель ΣΟΦΟΣ" })),
    ] {
        owner.create(of, element);
    }
    let all = owner.call("search_elements", json!({ "query": " salt, ROAD " })).data();
    let names = ["Salt-road guild", "road of salt", "Salt Road", "Road sense", "Toll"];
    assert_eq!(each(&all["results"], "name"), names);
    assert_eq!(each(&all["results"], "field")[2..], ["name", "name", "purpose"]);
    assert_eq!((&all["query"], &all["count"]), (&json!("salt, ROAD"), &json!(5)));
    let two = owner.api().get("/search?q=salt+road&limit=2").json;
    assert_eq!(each(&two["results"], "name"), names[..2]);
    assert!(two["truncated"] == true && two.get("proposed_left_out").is_none());
    assert_eq!(found(&owner, json!({ "query": "salt", "type": "law" })), ["Toll"]);
    assert_eq!(found(&owner, json!({ "query": "хранитель σοφος" })).len(), 1);

    // The index follows each write.
    owner.update("law", &law, json!({ "purpose": "For the ferry." })).ok();
    assert!(found(&owner, json!({ "query": "salt", "type": "law" })).is_empty());
    assert_eq!(found(&owner, json!({ "query": "ferry" })), ["Toll"]);
    owner.api().delete(&format!("/law/{law}")).ok();
    owner.create("law", json!({ "name": "Tithe" }));
    assert!(found(&owner, json!({ "query": "ferry" })).is_empty());

    for query in ["a", "?!", &"a".repeat(201)] {
        let reply = owner.api().get(&format!("/search?q={query}"));
        assert_eq!((reply.status, &reply.json["error"]["param"]), (422, &json!("q")));
    }
}

#[test]
fn a_snippet_starts_shortly_before_the_match_and_cuts_no_word() {
    let gateway = Gateway::new();
    let owner = World::new(&gateway).owner;
    let story = format!("{}heron\n\n{}", "tïde  ".repeat(50), "marsh ".repeat(50));
    owner.create("narrative", json!({ "name": "Tale", "story": story }));
    let hit = &owner.call("search_elements", json!({ "query": "Heron" })).data()["results"][0];
    let expected = format!("{}heron{}", "tïde ".repeat(12), " marsh".repeat(15));
    assert_eq!(hit["snippet"], expected);
}

#[test]
fn mcp_leaves_rooms_and_what_is_proposed_out_unless_asked_and_counts_them() {
    let gateway = Gateway::new();
    let world = World::new(&gateway);
    let owner = &world.owner;
    for element in [
        json!({ "name": "Tide lore", "supertype": "Message" }),
        json!({ "name": "Tide mark", "x_room_of": world.id }),
        json!({ "name": "Tide chat", "supertype": " MESSAGE ", "x_room_of": world.id }),
        json!({ "name": "Tide idea", "x_review_proposed": { "by": "someone" } }),
    ] {
        owner.create("narrative", element);
    }
    owner.create("law", json!({ "name": "Toll" }));
    let search =
        |more| owner.call("search_elements", merged(json!({ "query": "tide" }), more)).data();
    assert_eq!(each(&search(json!({}))["results"], "name"), ["Tide lore", "Tide mark"]);
    assert_eq!(search(json!({}))["proposed_left_out"], 1);
    let all = search(json!({ "include_room": true, "include_proposed": true }));
    assert_eq!((&all["count"], &all["proposed_left_out"]), (&json!(4), &json!(0)));
    assert_eq!(all["results"][1]["x_review_proposed"], json!({ "by": "someone" }));
    assert_eq!(owner.api().get("/search?q=tide").json["count"], 4);

    let counts = json!({
        "counts": { "law": 1, "narrative": 2 }, "total": 3,
        "proposed_left_out": 1, "room_left_out": 1,
    });
    assert_eq!(owner.call("count_elements", json!({})).data(), counts);
    let messages = json!({ "type": "narrative", "supertype": "message", "include_room": true });
    assert_eq!(owner.call("count_elements", messages).data()["total"], 2);
}

#[test]
fn four_resources_show_what_their_tools_do_and_no_more() {
    let gateway = Gateway::new();
    let world = World::new(&gateway);
    let read = |client: &Client, uri: &str| client.request("resources/read", json!({ "uri": uri }));
    let content = |client: &Client, uri: &str| -> Value {
        let content = &read(client, uri).ok()["result"]["contents"][0].clone();
        assert!(content["uri"] == uri && content["mimeType"] == "application/json");
        serde_json::from_str(&text(&content["text"])).unwrap()
    };
    assert_eq!(world.mcp.listed("resources"), ["onlyworlds://schema", "onlyworlds://world"]);
    let templates = world.mcp.request("resources/templates/list", json!({})).json;
    assert_eq!(
        each(&templates["result"]["resourceTemplates"], "name"),
        ["element_schema", "element"]
    );
    let schema = world.mcp.call("get_element_schema", json!({ "type": "pin" })).data();
    assert_eq!(content(&world.mcp, "onlyworlds://schema/pin"), schema);
    assert_eq!(content(&world.mcp, "onlyworlds://schema").as_object().unwrap().len(), 22);

    let zone =
        |number| json!({ "type": "zone", "element": { "name": format!("Zone {number:03}") } });
    let zones = Vec::from_iter((0..101).rev().map(zone));
    world.owner.call("bulk_apply", json!({ "items": zones })).ok();
    let hidden = world.owner.create("law", json!({ "name": "Secret", "hidden": true }));
    world.owner.create("law", json!({ "name": "Idea", "x_review_proposed": true }));
    let (_, reader) = world.mint(json!({ "scope": "read" }));
    let index = content(&reader, "onlyworlds://world");
    assert_eq!(Vec::from_iter(index["types"].as_object().unwrap().keys()), ["zone"]);
    let names = each(&index["types"]["zone"]["elements"], "name");
    assert_eq!((names.len(), &*names[0], &*names[99]), (100, "Zone 000", "Zone 099"));
    assert!(index["types"]["zone"]["has_more"] == true && index["proposed_left_out"] == 1);

    let uri = format!("onlyworlds://element/law/{hidden}");
    assert_eq!(content(&world.owner, &uri), world.owner.read("law", &hidden).data());
    read(&world.mcp, &uri).refused("API-Key header required.");
    for uri in [&*uri, "onlyworlds://element/law/7", "onlyworlds://schema/wand", "file:///x"] {
        assert_eq!(read(&reader.speaking(LEGACY), uri).error(), (200, json!(-32002)));
        assert_eq!(read(&reader, uri).error(), (200, json!(-32602)));
    }
    let hello =
        world.mcp.speaking(LEGACY).request("initialize", json!({ "protocolVersion": LEGACY }));
    let hello = &hello.ok()["result"];
    assert!(
        hello["capabilities"]["resources"].is_object() && text(&hello["instructions"]).len() < 512
    );
}

#[test]
fn only_the_owner_who_sees_everything_reads_as_someone_else() {
    let gateway = Gateway::new();
    let world = World::new(&gateway);
    let (guest, keeper) = (world.seat("guest"), world.seat("co_builder"));
    let isa = world.owner.create("character", json!({ "name": "Isa" }));
    for element in [
        json!({ "name": "Flood", "characters": [guest.character] }),
        json!({ "name": "Feast", "characters": [isa] }),
        json!({ "name": "Plot", "characters": [isa], "hidden": true }),
    ] {
        world.owner.create("event", element);
    }
    guest.mcp.create("event", json!({ "name": "Dream" }));
    let seen_as =
        |who: &str| each(&world.owner.api().get(&format!("/event?as={who}")).ok()["data"], "name");
    assert_eq!(seen_as(&guest.id), ["Flood", "Dream"]);
    assert_eq!(seen_as(&text(&guest.character)), ["Flood"]);
    assert_eq!(seen_as(&isa), ["Feast"]);
    assert_eq!(seen_as("public"), ["Flood", "Feast", "Dream"]);
    assert_eq!(world.owner.api().get("/search?q=plot&as=public").json["count"], 0);

    let (_, handed_out) = world.mint(json!({ "scope": "read" }));
    for client in [&handed_out, &keeper.mcp] {
        let reply = client.api().get(&format!("/event?as={}", keeper.id));
        assert_eq!(reply.error(), (403, json!("view_as_owner_only")));
    }
    for (client, path) in [(&world.owner, "/event?as=nobody"), (&world.mcp, "/changes?as=public")] {
        let reply = client.api().get(path);
        assert_eq!((reply.status, &reply.json["error"]["param"]), (422, &json!("as")));
    }
}

#[test]
fn a_public_world_shows_its_lore_to_anyone_and_a_private_one_does_not_exist() {
    let gateway = Gateway::new();
    let (world, other) = (World::new(&gateway), World::new(&gateway));
    let owner = &world.owner;
    let isa = owner.create("character", json!({ "name": "Isa" }));
    let unseen = [
        json!({ "name": "Tide plot", "hidden": true }),
        json!({ "name": "Tide sitting", "supertype": "Sitting", "x_room_of": world.id }),
        json!({ "name": "Tide idea", "x_review_proposed": true }),
    ];
    let unseen = unseen.map(|it| owner.create("event", merged(it, json!({ "characters": [isa] }))));
    let flood = json!({ "name": "Tide flood", "triggers": unseen, "characters": [isa] });
    let (flood, gone) =
        (owner.create("event", flood), owner.create("event", json!({ "name": "Gone" })));
    owner.api().delete(&format!("/event/{gone}")).ok();
    owner.api().patch("/world", json!({ "owner_character": isa })).ok();
    let get = |client: &Client, path: &str| {
        let mark = if path.contains('?') { '&' } else { '?' };
        client.get(&format!("{path}{mark}world={}", world.id))
    };
    let (nobody, stranger) = (world.mcp.api(), other.account.at("/api/v2"));

    let private = get(&nobody, "/event");
    for same in [
        get(&stranger, "/event"),
        nobody.get("/event?world=x"),
        nobody.get(&format!("/world?world={isa}")),
    ] {
        assert_eq!((same.status, &same.text), (404, &private.text));
    }
    assert_eq!(get(&world.account.at("/api/v2"), "/search?q=tide").json["count"], 4);

    gateway.home.run(&format!("world set {} --public true", world.id));
    for client in [&nobody, &stranger] {
        let events = &get(client, "/event").json["data"];
        assert!(each(events, "id") == [&*flood] && events[0]["triggers"] == json!([]));
        assert_eq!(get(client, "/search?q=tide").json["count"], 1);
        let about = get(client, "/world").json;
        assert!(about["owner_character"].is_null() && about["counts"]["total"] == 2);
        let draught = get(client, &format!("/character/{isa}/context")).json;
        assert!(draught["events"].as_array().unwrap().len() == 1 && draught["cut"] == json!({}));
        assert!(draught.get("roster").is_none());
        for id in unseen.iter().chain([&gone]) {
            assert_eq!(get(client, &format!("/event/{id}")).status, 404);
        }
        for path in ["/changes", "/me", "/world/files"] {
            assert_eq!(get(client, path).status, 401, "{path}");
        }
        assert_eq!(
            client.post(&format!("/law?world={}", world.id), json!({ "name": "Toll" })).status,
            401
        );
    }
    assert_eq!((get(&nobody, "/members").status, get(&stranger, "/members").status), (401, 404));
    world
        .mcp
        .call("list_elements", json!({ "type": "event", "world": world.id }))
        .refused("API-Key");
    assert_eq!(get(&other.owner.api(), "/event").status, 422);
    assert_eq!(nobody.get("/event").status, 401);

    world.account.patch(&world.path(""), json!({ "public_read": false })).ok();
    assert_eq!(get(&nobody, "/event").text, private.text);
}

#[test]
fn an_id_that_is_used_again_under_another_type_stays_dead_under_its_first() {
    let gateway = Gateway::new();
    let owner = World::new(&gateway).owner;
    let id = owner.create("law", json!({ "name": "Toll" }));
    owner.api().delete(&format!("/law/{id}")).ok();
    owner.create("zone", json!({ "id": id, "name": "Fen" }));
    let changes = &owner.api().get("/changes").json["changes"];
    assert_eq!(
        [each(changes, "op"), each(changes, "type")],
        [["delete", "upsert"], ["law", "zone"]]
    );
    assert_eq!(owner.api().get(&format!("/law/{id}")).status, 410);
}

#[test]
fn a_cursor_from_beyond_the_head_must_start_again() {
    let gateway = Gateway::new();
    let owner = World::new(&gateway).owner;
    owner.poke().ok();
    owner.api().get("/changes?since=1").ok();
    assert_eq!(owner.api().get("/changes?since=2").error(), (409, json!("resync_required")));
}

#[test]
fn the_public_learns_nothing_of_a_proposed_circle_from_a_draught() {
    let gateway = Gateway::new();
    let world = World::new(&gateway);
    let owner = &world.owner;
    let isa = owner.create("character", json!({ "name": "Isa" }));
    let circle = json!({ "name": "Cabal", "characters": [isa], "x_review_proposed": true });
    let circle = owner.create("collective", circle);
    owner.create(
        "narrative",
        json!({ "name": "Tale", "collectives": [circle], "protagonist": isa }),
    );
    world.account.patch(&world.path(""), json!({ "public_read": true })).ok();
    let path = format!("/character/{isa}/context?world={}", world.id);
    let is_told = || world.mcp.api().get(&path).ok().to_string().contains("Tale");
    assert!(!is_told());
    owner.update("collective", &circle, json!({ "x_review_proposed": null })).ok();
    assert!(is_told());
}
