//! Lenses: what they reach, what they cut, and who starts with which.

use super::{Stage, names};
use crate::{
    feed::{hide, keys, pick},
    support::*,
};

impl Stage {
    fn lens(&self, anchors: Value, recipe: Value) -> String {
        self.add(
            "construct",
            "Lens",
            merged(anchors, json!({ "supertype": "Lens", "x_lens": recipe })),
        )
    }

    #[track_caller]
    fn frame(&self, reader: &Client, lens: &str) -> Value {
        self.ask(reader, &format!("lens={lens}")).ok()["lenses"][0].clone()
    }
}

/// The names of a frame's rows, and its cuts.
#[track_caller]
fn outline(frame: &Value) -> Value {
    json!([names(&frame["rows"]), frame["cut"]])
}

#[test]
fn a_lens_reads_its_anchors_and_one_hop_and_counts_what_it_leaves_out() {
    let stage = Stage::new();
    let owner = &stage.world.owner;
    let coast = stage.add("location", "Coast", json!({}));
    let about = json!({ "parent_location": coast, "description": "Busy.\nAnd wet." });
    let port = stage.add("location", "Port", about);
    let at_port = |fields| merged(json!({ "locations": [port] }), fields);
    let bo = stage.add("character", "Bo", json!({}));
    stage.add("character", "Two away", json!({ "location": coast }));
    stage.add("relation", "Lease", at_port(json!({ "actor": bo, "start_date": 90 })));
    stage.add("event", "Fire", at_port(json!({ "start_date": 10 })));
    stage.add("event", "Fair", at_port(json!({ "start_date": 95 })));
    stage.add("event", "Flood", at_port(json!({ "start_date": 101 })));
    stage.add("event", "Maybe", at_port(json!({ "x_review_proposed": "a hunch" })));
    let plot = stage.add("event", "Plot", at_port(json!({ "hidden": true })));
    let reader = stage.world.seat("contributor").mcp;
    // A lens links to its anchors, so each is deleted before it can be the next one's neighbour.
    let read = |anchors: Value, recipe: Value| {
        let lens = stage.lens(anchors, recipe);
        let frames = [&reader, owner].map(|it| stage.frame(it, &lens));
        owner.api().delete(&format!("/construct/{lens}")).ok();
        frames
    };
    let around = |recipe| outline(&read(at_port(json!({})), recipe)[0]);

    let [frame, owners] = read(at_port(json!({})), json!({}));
    assert_eq!(keys(&frame), "id name rows cut mail");
    assert_eq!(
        outline(&frame),
        json!(["Port, Bo, Fair, Fire, Coast, Lease", { "after_as_of": 1 }])
    );
    assert_eq!(frame["rows"][0], owner.read("location", &port).data());
    assert_eq!((&owners["rows"], &owners["cut"]["not_visible"]), (&frame["rows"], &json!(2)));
    assert_eq!(around(json!({ "depth": 0 })), json!(["Port", {}]));
    let cut = json!({ "after_as_of": 1, "budget": 4, "hops_not_served": 1 });
    assert_eq!(around(json!({ "depth": 2, "budget": 2 })), json!(["Port, Bo", cut]));
    let cut = json!({ "after_as_of": 1, "types": 3, "window": 1 });
    assert_eq!(around(json!({ "types": ["event"], "window": 5 })), json!(["Port, Fair", cut]));
    let range = json!({ "types": ["event"], "from": 10, "to": 95 });
    assert_eq!(around(range), json!(["Port, Fire", cut]));
    let cut = json!({ "after_as_of": 1, "undated": 3 });
    assert_eq!(around(json!({ "undated": "exclude" })), json!(["Fair, Fire, Lease", cut]));

    let brief = json!({ "depth": 0, "show": "first_line", "notes": { &port: "Start here." } });
    let [frame, _] = read(json!({ "locations": [port, coast] }), brief);
    assert_eq!(names(&frame["rows"]), "Port, Coast");
    assert_eq!(pick(&frame["rows"][0], "description note"), json!(["Busy.", "Start here."]));
    let [frame, _] = read(json!({}), json!({ "types": ["location"], "show": "name" }));
    assert_eq!(names(&frame["rows"]), "Port, Coast");
    assert_eq!(keys(&frame["rows"][0]), "id type name");

    // An anchor that cannot be seen is not the same as no anchor.
    let [frame, owners] = read(json!({ "events": [plot] }), json!({ "depth": 0 }));
    assert_eq!([outline(&frame), outline(&owners)], [json!(["", {}]), json!(["Plot", {}])]);
    assert_eq!(read(json!({ "subtype": "Template" }), json!({}))[0]["rows"], json!([]));
    assert_eq!(read(json!({}), json!({ "depth": 3 }))[0]["unreadable"], "depth");

    let child = stage.lens(json!({ "characters": [bo] }), json!({ "depth": 0 }));
    let parent = stage.lens(at_port(json!({ "constructs": [child] })), json!({ "depth": 0 }));
    owner.update("construct", &child, json!({ "constructs": [parent] })).ok();
    assert_eq!(outline(&stage.frame(&reader, &parent)), json!(["Port, Bo", {}]));

    for extra in ["depth=1", "budget=5"] {
        assert_eq!(stage.ask(owner, &format!("lens={parent}&{extra}")).status, 422);
    }
    hide(&stage.world, "construct", &parent, true);
    for unseen in [parent, port] {
        assert_eq!(stage.ask(&reader, &format!("lens={unseen}")).status, 404);
    }
}

#[test]
fn a_hop_never_leaves_a_stub_or_a_room() {
    let stage = Stage::new();
    let guest = stage.actor("guest").mcp;
    let port = stage.add("location", "Port", json!({}));
    stage.world.owner.update("character", &stage.isa, json!({ "location": port })).ok();
    let sitting = json!({ "supertype": "Sitting", "x_room_of": "hall", "locations": [port] });
    let sitting = stage.add("event", "Sitting", sitting);
    stage.hers("event", "Fair", json!({ "locations": [port] }));
    let lens = stage.lens(json!({ "locations": [port] }), json!({}));
    let adoption = json!({ "member": guest.api().get("/me").json["membership"] });
    assert_eq!(stage.ask(&guest, &format!("lens={lens}")).status, 404);
    stage.world.owner.api().post(&format!("/construct/{lens}/adopt"), adoption).ok();
    assert_eq!(outline(&stage.frame(&guest, &lens)), json!(["Port", {}]));
    let read = |lens: &str| outline(&stage.frame(&stage.world.owner, lens));
    assert_eq!(read(&lens), json!(["Port, Isa, Fair", { "types": 1 }]));
    assert_eq!(
        read(&stage.lens(json!({ "events": [sitting] }), json!({}))),
        json!(["Sitting", {}])
    );
    let rooms = stage.lens(json!({}), json!({ "types": ["event/Sitting"] }));
    assert_eq!(read(&rooms), json!(["Sitting", {}]));
}

#[test]
fn mail_is_what_came_to_the_readers_character_in_thirty_days() {
    let stage = Stage::new();
    let (actor, message) = (stage.actor("contributor").mcp, json!({ "supertype": "Message" }));
    let bo = stage.add("character", "Bo", json!({ "hidden": true }));
    let letter = |name, to: Value| {
        let fields = merged(message.clone(), json!({ "characters": to, "story": "Dear you." }));
        stage.add("narrative", name, fields)
    };
    let [_, read] = ["Stale", "Read"].map(|name| letter(name, json!([stage.isa])));
    let to_all = letter("To all", json!([]));
    letter("To Bo", json!([bo]));
    let gone = stage.add("character", "Gone", json!({}));
    letter("To one who is gone", json!([gone]));
    let secret = letter("Hidden, to the same", json!([gone]));
    let owner = stage.world.owner.api();
    owner.patch(&format!("/narrative/{secret}"), json!({ "hidden": true })).ok();
    owner.delete(&format!("/character/{gone}")).ok();
    actor.create(
        "narrative",
        merged(message.clone(), json!({ "name": "Own", "narrator": stage.isa })),
    );
    let mark = json!({ "name": "", "supertype": "Read", "actor": stage.isa, "narratives": [read] });
    actor.create("relation", mark);
    stage.gateway.home.sql("UPDATE elements SET created_at = 0 WHERE name = 'Stale'");

    let mail = |rule| {
        let lens = stage.lens(json!({}), json!({ "types": ["law"], "mail": rule }));
        stage.frame(&actor, &lens)["mail"].clone()
    };
    assert_eq!(mail("none"), Value::Null);
    let (all, brief) = (mail("all"), mail("unread_full_read_titles"));
    assert_eq!(keys(&all), "unread read rows cut totals");
    assert_eq!(pick(&all, "unread read cut"), json!([[to_all], [read], { "window": 1 }]));
    assert_eq!([&all, &brief].map(|it| names(&it["rows"])), ["Read, To all"; 2]);
    assert_eq!(each(&all["rows"], "story"), ["Dear you."; 2]);
    assert_eq!((brief["rows"][0].get("story"), &brief["rows"][1]), (None, &all["rows"][1]));

    let cy = stage.add("character", "Cy", json!({}));
    owner.patch("/world", json!({ "owner_character": cy })).ok();
    let lens = stage.lens(json!({}), json!({ "types": ["law"], "mail": "all" }));
    let keepers = names(&stage.frame(&stage.world.owner, &lens)["mail"]["rows"]);
    assert!(keepers.contains("To all") && !keepers.contains("Hidden"), "{keepers}");
}

#[test]
fn a_reader_starts_with_the_lenses_that_it_chose_or_else_those_of_its_titles() {
    let stage = Stage::new();
    stage.world.owner.api().patch("/world", json!({ "owner_character": stage.isa })).ok();
    let (world, seat) = (&stage.world, stage.actor("contributor"));
    let title = stage.add("title", "Pilot", json!({ "holders": [stage.isa] }));
    let vacant = stage.add("title", "Mayor", json!({}));
    let [pilots, mayors] =
        [title, vacant].map(|it| stage.lens(json!({ "titles": [it] }), json!({})));
    for reader in [&seat.mcp, &world.owner] {
        let choose = |lenses: Value| reader.api().put("/me/lenses", json!({ "lenses": lenses }));
        let start = |me: Reply| pick(me.ok(), "lenses lenses_from");
        let frames =
            |query: &str| stage.ask(reader, query).ok().get("lenses").map(|it| each(it, "id"));
        assert_eq!(start(reader.api().get("/me")), json!([[pilots], "titles"]));
        assert_eq!(frames("compact=true"), Some(vec![pilots.clone()]));
        assert_eq!(frames("mode=voice"), None);
        assert_eq!(start(choose(json!([]))), json!([[], "chosen"]));
        assert_eq!(frames(""), None);
        assert_eq!(start(choose(Value::Null)), json!([[pilots], "titles"]));
        assert_eq!(start(choose(json!([mayors, pilots]))), json!([[mayors, pilots], "chosen"]));
        assert_eq!(frames(""), Some(vec![mayors.clone(), pilots.clone()]));
    }

    hide(world, "construct", &mayors, true);
    let skipped = json!({ "id": mayors, "skipped": "not_found" });
    assert_eq!(stage.ask(&seat.mcp, "").ok()["lenses"][0], skipped);
    let roster = seat.mcp.api().get("/members").json;
    assert_eq!([0, 1].map(|row| &roster["data"][row]["lenses"]), [&json!([pilots]); 2]);

    let template = stage.lens(json!({ "subtype": "Template" }), json!({}));
    let many = Vec::from_iter((0..21).map(|_| uuid::Uuid::new_v4()));
    for (reader, lenses, refusal) in [
        (&world.owner, json!([stage.isa]), (422, "not_a_lens")),
        (&world.owner, json!([template]), (422, "lens_is_template")),
        (&world.owner, json!([mayors]), (422, "lens_hidden")),
        (&seat.mcp, json!([mayors]), (422, "not_a_lens")),
        (&world.owner, json!(many), (422, "invalid_request")),
        (&world.mint(json!({ "scope": "read" })).1, json!([]), (403, "permission_error")),
    ] {
        let reply = reader.api().put("/me/lenses", json!({ "lenses": lenses }));
        assert_eq!(reply.error(), (refusal.0, json!(refusal.1)));
    }
}

#[test]
fn members_list_the_lenses_that_they_see_and_only_the_owner_reads_as_another() {
    let stage = Stage::new();
    let (world, keeper) = (&stage.world, stage.world.seat("co_builder"));
    let plot = stage.add("event", "Plot", json!({ "hidden": true }));
    let open = stage.lens(json!({ "events": [plot] }), json!({ "depth": 0 }));
    let hidden = stage.lens(json!({ "hidden": true }), json!({ "show": "all" }));
    let path = format!("/world/{}/lenses", world.id);
    let list = |reader: &Client, query: &str| reader.at("/api/v2").get(&format!("{path}?{query}"));

    let all = list(&world.owner, "").ok()["data"].clone();
    assert_eq!(each(&all, "id"), [&*open, &hidden]);
    assert_eq!((all[0].get("reading"), &all[1]["unreadable"]), (None, &json!("show")));
    assert_eq!(list(&world.account, "").ok()["data"], all);
    let contributor = world.seat("contributor");
    assert_eq!(each(&list(&contributor.mcp, "").ok()["data"], "id"), [&*open]);

    let reading = |query: &str| outline(&list(&world.owner, query).ok()["data"][0]["reading"]);
    assert_eq!(reading("resolve=true"), json!(["Plot", {}]));
    for other in ["public", "guest", &contributor.id] {
        let query = format!("resolve=true&read_as={other}");
        assert_eq!(reading(&query), json!(["", { "anchor_not_visible": 1 }]));
    }
    let refused = list(&keeper.mcp, "resolve=true&read_as=guest");
    assert_eq!(refused.error(), (403, json!("read_as_owner_only")));
    assert_eq!(list(&world.owner, "resolve=true&read_as=king").status, 422);

    world.account.patch(&world.path(""), json!({ "public_read": true })).ok();
    let stranger = World::new(&stage.gateway);
    assert_eq!(list(&world.mcp, "").status, 401);
    assert_eq!(list(&stranger.account, "").status, 404);
    assert!(!list(&stranger.owner, "").is_ok());
}
