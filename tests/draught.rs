//! The draught: one Character's context in one read.

mod arrival;
mod lenses;

use crate::{
    feed::{hide, keys, pick},
    support::*,
};

/// A world whose present is the year 100, with a Character in it.
struct Stage {
    world: World,
    isa: String,
    gateway: Gateway,
}

impl Stage {
    fn new() -> Self {
        let gateway = Gateway::new();
        let world = World::new(&gateway);
        world.owner.api().patch("/world", json!({ "time_range_current": 100 })).ok();
        Self { isa: world.owner.create("character", json!({ "name": "Isa" })), world, gateway }
    }

    #[track_caller]
    fn add(&self, of: &str, name: &str, fields: Value) -> String {
        self.world.owner.create(of, merged(json!({ "name": name }), fields))
    }

    /// An element whose `characters` holds Isa.
    #[track_caller]
    fn hers(&self, of: &str, name: &str, fields: Value) -> String {
        self.add(of, name, merged(json!({ "characters": [self.isa] }), fields))
    }

    fn ask(&self, reader: &Client, query: &str) -> Reply {
        reader.api().get(&format!("/character/{}/context?{query}", self.isa))
    }

    /// Isa's, as the owner reads it.
    #[track_caller]
    fn packet(&self, query: &str) -> Value {
        self.ask(&self.world.owner, query).ok().clone()
    }

    /// A seat that plays Isa.
    fn actor(&self, role: &str) -> Member {
        let seat = self.world.seat(role);
        let path = self.world.path(&format!("/members/{}", seat.id));
        self.world.account.patch(&path, json!({ "character": self.isa })).ok();
        seat
    }
}

/// The names of the elements in some rows, with commas between.
#[track_caller]
fn names(rows: &Value) -> String {
    let name = |row: &Value| text(&row.get("element").unwrap_or(row)["name"]);
    Vec::from_iter(rows.as_array().expect("rows").iter().map(name)).join(", ")
}

#[test]
fn each_element_appears_once_in_the_most_specific_section_asked_for() {
    let stage = Stage::new();
    let (isa, room) = (&stage.isa, &stage.world.id);
    let port = stage.add("location", "Port", json!({}));
    let bo = stage.add("character", "Bo", json!({ "friends": [isa] }));
    stage.world.owner.update("character", isa, json!({ "location": port, "friends": [bo] })).ok();
    let guild = stage.hers("collective", "Guild", json!({}));
    stage.add("title", "Pilot", json!({ "holders": [isa] }));
    stage.add("relation", "Term", json!({ "actor": isa, "supertype": " tenure " }));
    let work = json!({ "actor": isa, "supertype": "Work item", "x_room_of": room });
    let task = json!({ "subtype": "open", "x_packet_elements": [port] });
    stage.add("relation", "Dredge", merged(work.clone(), task));
    stage.add("relation", "Paint", merged(work, json!({ "subtype": "done" })));
    let terse = stage.hers("construct", "Terse", json!({ "supertype": "Working style" }));
    stage.hers("construct", "Florid", json!({ "supertype": "Working style" }));
    stage.world.owner.update("construct", &terse, json!({ "description": "Short." })).ok();
    stage.hers("event", "Storm", json!({ "start_date": 5, "locations": [port] }));
    stage.add("narrative", "Log", json!({ "narrator": isa, "start_date": 1 }));
    stage.add("narrative", "Oath", json!({ "collectives": [guild], "supertype": "Message" }));
    stage.hers("narrative", "Gossip", json!({}));
    stage.hers("narrative", "Letter", json!({ "supertype": "Message" }));
    stage.hers("narrative", "Chat", json!({ "supertype": "Message", "x_room_of": room }));
    stage.hers("event", "Maybe", json!({ "x_review_proposed": { "evidence": "a hunch" } }));
    stage.add("event", "Elsewhere", json!({}));

    let packet = stage.packet("mode=act");
    let itself = stage.world.owner.read("character", isa).data();
    assert_eq!(packet["character"], json!({ "self": true, "grade": "whole", "element": itself }));
    let sections = ["role", "work", "events", "knowledge", "sheet"].map(|it| names(&packet[it]));
    assert_eq!(sections, ["Guild, Pilot, Term", "Dredge", "Storm", "Log, Oath", "Port"]);
    assert_eq!(packet["style"]["element"]["name"], "Terse");
    assert_eq!(keys(&packet["names"]), "character construct narrative");
    let named = ["character", "construct", "narrative"].map(|it| names(&packet["names"][it]));
    assert_eq!(named, ["Bo", "Florid", "Letter, Gossip"]);
    assert_eq!(packet["cut"], json!({ "proposed": 1 }));
    assert!(
        ["Chat", "Paint", "Maybe", "Elsewhere"].iter().all(|it| !packet.to_string().contains(it))
    );

    assert_eq!(pick(&packet["sheet"][0], "via her_links grade"), json!([["location"], 2, "whole"]));
    assert_eq!(packet["work"][0]["packet"], json!([port]));
    let [log, oath] = [0, 1].map(|row| pick(&packet["knowledge"][row], "via dated circles"));
    assert_eq!(
        [log, oath],
        [json!([["narrator"], true, []]), json!([["collectives"], false, [guild]])]
    );
    assert_eq!(packet["roster"], stage.world.owner.api().get("/members").json["data"]);

    let packet = stage.packet("mode=act&components=messages,room,proposed,sheet");
    let sections = ["messages", "room", "proposed", "sheet"].map(|it| names(&packet[it]));
    assert_eq!(sections, ["Letter, Chat", "Paint", "Maybe", "Bo, Port"]);
    let author = json!({ "membership": null, "kind": "owner", "role": "owner" });
    assert_eq!(packet["messages"][0]["author"], author);
    assert!(["character", "role", "names", "roster"].iter().all(|it| packet.get(it).is_none()));
    assert_eq!(stage.packet("depth=0").get("sheet"), None);

    // In her own voice she has her slice, where what she merely links to is a stub.
    let packet = stage.packet("");
    assert_eq!([names(&packet["role"]), names(&packet["names"]["narrative"])], ["Guild", "Letter"]);
    assert_eq!(each(&packet["sheet"], "grade"), ["known_of"; 2]);
}

#[test]
fn the_frame_is_always_there_and_compact_leaves_out_what_is_empty() {
    let stage = Stage::new();
    let (owner, isa) = (&stage.world.owner, &stage.isa);
    owner.update("character", isa, json!({ "level": 0, "x_sly": false, "x_bag": {} })).ok();
    let reply = stage.ask(owner, "");
    assert_eq!(reply.header("cache-control"), "private, no-store");
    let full = reply.ok();
    let frame = pick(full, "world as_of now mode recent_cursor recent_more");
    let world = json!({ "id": stage.world.id, "name": "Tidewater", "description": "" });
    assert_eq!(frame, json!([world, 100, 100, "voice", null, false]));
    let calendar = "time_format_names time_format_equivalents time_basic_unit time_range_min \
        time_range_max time_range_current";
    assert_eq!(keys(&full["calendar"]), calendar);
    let usual = "self role work style events knowledge names sheet recent roster";
    let policy = json!({
        "components": Vec::from_iter(usual.split(' ')), "mode": "voice", "as_of": 100,
        "undated": "include", "since": null, "budget": 50, "depth": 1, "compact": false,
    });
    assert_eq!(full["policy"], policy);
    assert_eq!(pick(full, "cut role style names recent"), json!([{}, [], null, {}, []]));

    let over_mcp = |more| owner.call("get_draught", merged(json!({ "id": isa }), more));
    let compact = over_mcp(json!({})).data();
    assert_eq!(compact, stage.packet("compact=true"));
    let kept =
        "world calendar as_of now mode policy recent_cursor recent_more character style roster";
    assert_eq!(keys(&compact), kept);
    let kept = "type id name level created_at updated_at change_seq changed_via x_sly";
    assert_eq!(keys(&compact["character"]["element"]), kept);
    assert_eq!(over_mcp(json!({ "compact": false })).data(), *full);
    assert_eq!(over_mcp(json!({ "compact": true, "policy": { "compact": false } })).data(), *full);

    let bad = "components=character mode=dream undated=maybe budget=0 budget=1001 depth=2 \
        as_of=noon since=lately colour=red";
    for query in bad.split_whitespace() {
        let reply = stage.ask(owner, query);
        assert_eq!(reply.error(), (422, json!("invalid_request")), "{query}");
        assert_eq!(reply.json["error"]["param"], query.split('=').next().unwrap());
    }
    over_mcp(json!({ "policy": { "colour": "red" } })).refused("colour");
}

#[test]
fn the_budget_drops_the_least_wanted_and_the_horizon_what_is_yet_to_come() {
    let stage = Stage::new();
    let [_, old, new, _] = [("Present", 100), ("Old", 1), ("New", 50), ("Future", 101)]
        .map(|(name, date)| stage.hers("event", name, json!({ "start_date": date })));
    stage.hers("event", "After new", json!({ "triggers": [new] }));
    stage.hers("event", "After old", json!({ "triggers": [old] }));
    let events = |query: &str| {
        let packet = stage.packet(query);
        (names(&packet["events"]), packet["cut"]["events"].as_u64().unwrap_or(0))
    };
    assert_eq!(events(""), ("Old, New, Present, After new, After old".into(), 0));
    assert_eq!(events("budget=3"), ("Present, After new, After old".into(), 2));
    assert_eq!(events("budget=1"), ("After new".into(), 4));
    assert_eq!(events("undated=exclude&as_of=101"), ("Old, New, Present, Future".into(), 0));
    assert_eq!(events("undated=exclude&as_of=49&mode=act"), ("Old".into(), 0));

    let [rope, oar] = ["Rope", "Oar"].map(|name| stage.add("object", name, json!({})));
    let town = stage.add("location", "New town", json!({ "founding_date": 200 }));
    let sheet = json!({ "objects": [oar, rope], "location": town });
    stage.world.owner.update("character", &stage.isa, sheet).ok();
    stage.hers("collective", "Crew", json!({ "equipment": [rope] }));
    stage.hers("collective", "Choir", json!({}));
    stage.add("narrative", "Prophecy", json!({ "narrator": stage.isa, "start_date": 200 }));
    for name in ["First", "Second"] {
        stage.hers("narrative", name, json!({ "supertype": "Message" }));
    }
    let [voice, act] = ["mode=voice", "mode=act"].map(|mode| stage.packet(mode));
    assert_eq!([&voice, &act].map(|it| names(&it["sheet"])), ["Rope, Oar", "Rope, New town, Oar"]);
    assert_eq!([&voice, &act].map(|it| names(&it["knowledge"])), [""; 2]);
    let tight = stage.packet("budget=1&components=role,sheet,messages");
    let sections = ["role", "sheet", "messages"].map(|it| names(&tight[it]));
    assert_eq!(sections, ["Crew, Choir", "Rope", "Second"]);
    assert_eq!(tight["cut"], json!({ "sheet": 1, "messages": 1 }));
}

#[test]
fn a_guest_reads_only_its_own_and_nobody_what_is_hidden_from_them() {
    let stage = Stage::new();
    let (world, isa) = (&stage.world, &stage.isa);
    stage.hers("event", "Plot", json!({ "hidden": true }));
    stage.hers("event", "Fair", json!({}));
    stage.hers("narrative", "Letter", json!({ "supertype": "Message" }));
    let (actor, stranger) = (stage.actor("guest").mcp, world.seat("guest").mcp);
    let contributor = world.seat("contributor").mcp;
    let events = |reader, query: &str| names(&stage.ask(reader, query).ok()["events"]);
    assert_eq!(events(&world.owner, "mode=act"), "Fair, Plot");
    assert_eq!(events(&world.owner, "mode=voice"), "Fair");
    assert_eq!([&actor, &contributor].map(|it| events(it, "mode=act")), ["Fair"; 2]);
    stranger.read("character", isa).ok();
    assert_eq!(stage.ask(&stranger, "").error(), (404, json!("not_found")));
    stranger.call("get_draught", json!({ "id": isa })).refused("not found");

    let query = format!("world={}&components=events,messages,roster,names", world.id);
    assert_eq!(stage.ask(&world.mcp, &query).status, 404);
    world.account.patch(&world.path(""), json!({ "public_read": true })).ok();
    let public = stage.ask(&world.mcp, &query).ok().clone();
    assert_eq!([&public["events"], &public["names"]["narrative"]].map(names), ["Fair", "Letter"]);
    assert_eq!([public.get("messages"), public.get("roster")], [None; 2]);

    hide(world, "character", isa, true);
    assert_eq!(stage.ask(&contributor, "").status, 404);
    assert_eq!(stage.packet("compact=true").get("character"), Some(&Value::Null));
    assert_eq!(stage.packet("mode=act")["character"]["element"]["hidden"], true);
}

#[test]
fn recent_holds_what_changed_about_a_character_or_by_its_player() {
    let stage = Stage::new();
    let (owner, actor) = (&stage.world.owner, stage.actor("contributor"));
    let secret = stage.add("law", "Secret", json!({ "hidden": true }));
    let since = text(&owner.api().get("/changes").ok()["cursor"]);
    let fair = stage.hers("event", "Fair", json!({}));
    stage.add("event", "Elsewhere", json!({}));
    let [net, scrap] = ["Net", "Scrap"].map(|it| actor.mcp.create("object", json!({ "name": it })));
    actor.mcp.api().delete(&format!("/object/{scrap}")).ok();

    let packet = stage.packet(&format!("mode=act&since={since}"));
    let rows = &packet["recent"];
    assert_eq!(each(rows, "id"), [&*fair, &net, &scrap]);
    let when = &owner.read("event", &fair).data()["updated_at"];
    let row = json!({
        "op": "upsert", "type": "event", "id": fair, "when": when, "who": "owner", "door": "mcp",
    });
    assert_eq!(rows[0], row);
    assert_eq!(pick(&rows[2], "op who door"), json!(["delete", actor.id, "seat"]));
    let tight = stage.packet(&format!("mode=act&budget=1&since={since}"));
    assert_eq!(pick(&tight, "recent cut"), json!([[rows[2]], { "recent": 2 }]));
    assert_eq!(each(&stage.packet(&format!("since={since}"))["recent"], "id"), [&*fair]);

    // Wherever a reading began, its cursor goes on from now.
    let time = text(when).replace("+00:00", "Z");
    for (since, rows) in [(&*since, 3), (&time, 3), ("2999-01-01T00:00:00Z", 0)] {
        let packet = stage.packet(&format!("mode=act&since={since}"));
        assert_eq!(packet["recent"].as_array().unwrap().len(), rows);
        let next = stage.packet(&format!("mode=act&since={}", text(&packet["recent_cursor"])));
        assert_eq!(pick(&next, "recent recent_more"), json!([[], false]), "{since}");
    }

    let since = format!("since={}", text(&stage.ask(&actor.mcp, "since=0").ok()["recent_cursor"]));
    stage.ask(&actor.mcp, &since).ok();
    hide(&stage.world, "law", &secret, false);
    assert_eq!(stage.ask(&actor.mcp, &since).error(), (409, json!("resync_required")));
}
