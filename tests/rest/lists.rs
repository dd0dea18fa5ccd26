//! Lists, and single elements.

use super::*;

#[test]
fn a_list_is_paged_in_the_order_of_change() {
    let gateway = Gateway::new();
    let api = World::new(&gateway).owner.api();
    let [(_, first), ..] = ["A", "B", "C", "D"].map(|name| api.make("law", named(name)));
    api.patch(&first, json!({ "description": "Amended." })).is(200);
    let page = api.get("/law?limit=2").is(200);
    assert_eq!(keys(&page), ["data", "has_more", "next_cursor"]);
    assert_eq!(each(&page["data"], "name"), ["B", "C"]);
    assert_eq!(page["has_more"], true);
    let last = api.get(&format!("/law?limit=2&cursor={}", text(&page["next_cursor"]))).is(200);
    assert_eq!(each(&last["data"], "name"), ["D", "A"]);
    assert_has(&last, json!({ "has_more": false, "next_cursor": null }));
    for (limit, rows) in [(0, 1), (-3, 1), (5000, 4)] {
        assert_eq!(api.column(&format!("/law?limit={limit}"), "id").len(), rows);
    }
    let items = vec![json!({ "type": "trait", "element": { "name": "Shy" } }); 101];
    api.post("/bulk", json!({ "items": items })).is(200);
    assert_eq!(api.column("/trait", "id").len(), 100);

    let many = Vec::from_iter((0..201).map(|_| new_id())).join(",");
    for (name, value) in [
        ("limit", "many"),
        ("limit", "1.5"),
        ("cursor", "nonsense"),
        ("offset", "1"),
        ("name_contains", "a"),
        ("ordering", "name"),
        ("characters", &new_id()),
        ("ids", "1"),
        ("ids", ""),
        ("ids", &many),
        ("created_by", "somebody"),
        ("expand", "name"),
        ("fields", "colour"),
        ("name", "A&name=B"),
        ("world", &new_id()),
    ] {
        api.get(&format!("/law?{name}={value}")).is_invalid(name);
    }
}

#[test]
fn each_filter_selects_what_it_says() {
    let gateway = Gateway::new();
    let world = World::new(&gateway);
    let (api, seat) = (world.owner.api(), world.seat("contributor"));
    let isa = api.make("character", named("Isa")).0;
    let flood = json!({ "name": "Flood", "supertype": " Ärger ", "characters": [isa] });
    let flood = api.make("event", flood).0;
    let fair = seat.mcp.api().make("event", json!({ "name": "50% Fair", "subtype": "Feast" })).0;
    let room = json!({ "name": "Öl", "supertype": "Sitting", "x_room_of": world.id });
    api.make("event", merged(room, json!({ "x_review_proposed": { "by": "owner" } })));
    for (query, names) in [
        ("name=Flood".to_owned(), &["Flood"][..]),
        ("name=flood".into(), &[]),
        ("name=50%25+Fair".into(), &["50% Fair"]),
        ("name__icontains=LOO".into(), &["Flood"]),
        ("name__icontains=%C3%B6".into(), &["Öl"]),
        ("name__icontains=%25".into(), &["50% Fair"]),
        ("supertype=%C3%A4RGER".into(), &["Flood"]),
        ("supertype=sit".into(), &[]),
        ("supertype=".into(), &["50% Fair"]),
        ("subtype=feast".into(), &["50% Fair"]),
        ("subtype=".into(), &["Flood", "Öl"]),
        (format!("characters={isa}"), &["Flood"]),
        (format!("ids={fair},{},{isa},{flood}", new_id()), &["Flood", "50% Fair"]),
        (format!("created_by={}", seat.id), &["50% Fair"]),
        ("created_by=owner".into(), &["Flood", "Öl"]),
        ("created_by=owner&name__icontains=f".into(), &["Flood"]),
        (format!("world={}", world.id), &["Flood", "50% Fair", "Öl"]),
    ] {
        assert_eq!(api.column(&format!("/event?{query}"), "name"), names, "{query}");
    }
}

#[test]
fn expand_and_fields_shape_only_what_the_caller_sees() {
    let gateway = Gateway::new();
    let world = World::new(&gateway);
    let (api, writer) = (world.owner.api(), world.seat("contributor").mcp.api());
    let (spy, hidden) = api.make("character", json!({ "name": "Spy", "hidden": true }));
    let port = api.make("location", json!({ "name": "Port", "supertype": "Town" })).0;
    let (_, isa) = api.make("character", json!({ "name": "I", "location": port, "rivals": [spy] }));
    let shape = "expand=location,birthplace,rivals&fields=location,birthplace,rivals";
    let town =
        json!({ "id": port, "name": "Port", "supertype": "Town", "subtype": "", "image_url": "" });
    let shaped = json!({ "birthplace": null, "location": town, "rivals": [] });
    assert_eq!(writer.get(&format!("{isa}?{shape}")).is(200), shaped);
    assert_eq!(writer.get(&format!("/character?name=I&{shape}")).is(200)["data"], json!([shaped]));
    assert_eq!(each(&api.get(&format!("{isa}?{shape}")).is(200)["rivals"], "name"), ["Spy"]);
    let marked = api.get(&format!("{hidden}?fields=name")).is(200);
    assert_eq!(marked, json!({ "name": "Spy", "hidden": true }));
}

#[test]
fn a_deleted_element_is_gone_except_to_guests_and_the_public() {
    let gateway = Gateway::new();
    let world = World::new(&gateway);
    world.account.patch(&world.path(""), json!({ "public_read": true })).is(200);
    let [writer, guest] = ["contributor", "guest"].map(|role| world.seat(role).mcp.api());
    let api = world.owner.api();
    let (id, toll) = api.make("law", named("Toll"));
    let (_, plot) = api.make("law", json!({ "name": "Plot", "hidden": true }));
    let public = format!("{toll}?world={}", world.id);
    let before = world.mcp.api().get(&public).is(200);
    api.get("/law/7").is_invalid("id");
    api.get(&format!("/object/{id}")).is_missing();
    api.get(&format!("/law/{}", new_id())).is_missing();
    for path in [&toll, &toll, &plot] {
        assert_eq!(api.delete(path).is(204), Value::Null);
    }
    for member in [&api, &writer] {
        let gone = member.get(&toll).fails_as(410, "gone").json.clone();
        assert!(gone["change_seq"].as_i64() > before["change_seq"].as_i64());
        assert!(text(&gone["deleted_at"]) > text(&before["updated_at"]));
    }
    api.get(&format!("/object/{id}")).is_missing();
    writer.get(&plot).is_missing();
    guest.get(&toll).is_missing();
    world.mcp.api().get(&public).is_missing();
    api.put(&toll, named("Toll")).is(201);
    api.get(&toll).is(200);
}
