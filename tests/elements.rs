//! Elements: their shape, their values, and the tools that read and write them.

use crate::support::*;

#[test]
fn every_field_of_every_type_can_be_written_and_read_back() {
    let gateway = Gateway::new();
    let World { owner, mcp, .. } = World::new(&gateway);
    let types = mcp.call("list_element_types", json!({})).data();
    let slugs: Vec<_> = types.as_object().unwrap().keys().cloned().collect();
    assert_eq!(slugs.len(), 22);
    assert_eq!(
        types["pin"],
        "Pin — 8 scalar field(s), 1 link field(s); links to map; plus a generic link to any element type"
    );
    let one_of: Value =
        slugs.iter().map(|of| (of.clone(), owner.create(of, json!({ "name": of })))).collect();

    for of in &slugs {
        let schema = mcp.call("get_element_schema", json!({ "type": of })).data();
        let mut element = json!({});
        for kind in ["text", "integer", "single_link", "multi_link"] {
            for field in schema[kind].as_array().unwrap().iter().map(text) {
                let target = || &one_of[text(&schema["link_targets"][&field])];
                element[&field] = match kind {
                    "text" => json!(format!("{field} of Ærø 🌊")),
                    "integer" => json!(-7),
                    "single_link" => target().clone(),
                    _ => json!([target()]),
                };
            }
        }
        assert!(element.as_object().unwrap().len() > 5, "{of}");
        let made = owner.try_create(of, element.clone()).data();
        assert_eq!(owner.read(of, &text(&made["id"])).data(), merged(made.clone(), element));
        let keys: Vec<_> = made.as_object().unwrap().keys().skip(1).collect();
        assert_eq!(json!(keys), schema["output_order"]);
    }
    let found = mcp.call("search_schema", json!({ "query": " Marker " })).data();
    assert_eq!(found, json!({ "marker": [] }));
    assert_eq!(
        mcp.call("search_schema", json!({ "query": "element_" })).data(),
        json!({ "pin": ["element_type", "element_id"] })
    );
}

#[test]
fn an_update_changes_only_what_it_sends() {
    let gateway = Gateway::new();
    let owner = World::new(&gateway).owner;
    let friend = owner.create("character", json!({ "name": null }));
    let sent = json!({
        "name": 42, "mentality": "calm", "level": "7", "height": 7.9, "STR": true,
        "friends": [friend, friend], "x_kept": { "a": [1] }, "atlas_gone": 1,
    });
    let made = owner.try_create("character", sent).data();
    assert_eq!(
        json!([
            made["name"],
            made["level"],
            made["height"],
            made["STR"],
            made["friends"],
            made["rivals"],
            made["weight"]
        ]),
        json!(["42", 7, 7, 1, [friend], [], null])
    );
    let fields = json!({
        "mentality": "", "level": null, "friends": [], "atlas_gone": null,
        "id": friend, "created_by": friend, "hidden": true, "world": "ignored",
    });
    let changed = owner.update("character", &text(&made["id"]), fields).data();
    let mut expected = merged(
        made,
        json!({ "mentality": "", "level": null, "friends": [], "change_seq": 3, "updated_at": changed["updated_at"] }),
    );
    expected.as_object_mut().unwrap().shift_remove("atlas_gone");
    assert_eq!(changed, expected);

    let big = r#"{"name":"n","x_n":123456789012345678901234567890.50}"#;
    assert!(owner.try_create("law", json!(big)).text.contains("123456789012345678901234567890.50"));
}

#[test]
fn a_bad_write_names_its_field_and_changes_nothing() {
    let gateway = Gateway::new();
    let owner = World::new(&gateway).owner;
    let (hero, law) = (
        owner.create("character", json!({ "name": "Isa" })),
        owner.create("law", json!({ "name": "Toll" })),
    );
    let before = owner.read("character", &hero).data();
    for (fields, named) in [
        (json!({ "friends_ids": [] }), "`friends_ids` is not a field"),
        (json!({ "change_seq": 9 }), "`change_seq` is set by the server"),
        (json!({ "known_of": true }), "`known_of`"),
        (json!({ "x_served_trimmed": [] }), "`x_served_trimmed`"),
        (json!({ "name": "é".repeat(256) }), "at most 255"),
        (json!({ "name": "a\u{0}b" }), "U+0000"),
        (json!({ "description": [] }), "`description` must be text"),
        (json!({ "level": 2_147_483_648_u32 }), "32-bit"),
        (json!({ "level": "seven" }), "32-bit"),
        (json!({ "hidden": "yes" }), "`hidden`"),
        (json!({ "friends": hero }), "list of UUIDs"),
        (json!({ "friends": [law] }), "`friends`: character"),
        (json!({ "location": uuid::Uuid::nil() }), "`location`: location"),
        (json!({ "x_review_proposed": " " }), "cannot be empty"),
        (json!({ "x_big": "a".repeat(65_536) }), "65536 bytes"),
    ] {
        owner
            .update("character", &hero, merged(json!({ "background": "changed" }), fields))
            .refused(named);
    }
    assert_eq!(owner.read("character", &hero).data(), before);

    owner.try_create("law", json!({})).refused("needs a `name`");
    owner.try_create("law", json!({ "name": "a", "id": hero })).refused("already exists");
    owner.try_create("pin", json!({ "name": "a", "element_id": law })).refused("together");
    owner
        .try_create("pin", json!({ "name": "a", "element_id": law, "element_type": "map" }))
        .refused("not found");
    assert_eq!(
        owner.read("dragon", &hero).message(),
        "Unknown element type: 'dragon'. Call list_element_types for the 22 valid slugs."
    );
    assert_eq!(owner.read("law", "7").message(), "id must be a UUID; got '7'.");
    assert_eq!(owner.read("law", &hero).message(), format!("law '{hero}' not found."));
}

#[test]
fn lists_filter_first_and_page_last() {
    let gateway = Gateway::new();
    let world = World::new(&gateway);
    for element in [
        json!({ "name": "ΟΔΟΣ 100%", "supertype": " Tale " }),
        json!({ "name": "Road_1" }),
        json!({ "name": "Line", "supertype": "Message", "x_room_of": world.id }),
        json!({ "name": "Letter", "supertype": "Message" }),
        json!({ "name": "Draft", "x_review_proposed": { "by": "owner" } }),
    ] {
        world.owner.create("narrative", element);
    }
    let list =
        |filter| world.owner.call("list_elements", merged(json!({ "type": "narrative" }), filter));
    for (filter, names, has_more, left_out) in [
        (json!({ "world": world.id }), vec!["Letter", "Road_1", "ΟΔΟΣ 100%"], false, 1),
        (json!({ "limit": "1", "offset": 1.0 }), vec!["Road_1"], true, 1),
        (json!({ "name_contains": "οδος" }), vec!["ΟΔΟΣ 100%"], false, 0),
        (json!({ "name_contains": "%" }), vec!["ΟΔΟΣ 100%"], false, 0),
        (json!({ "name_contains": "_" }), vec!["Road_1"], false, 0),
        (json!({ "supertype": "TALE" }), vec!["ΟΔΟΣ 100%"], false, 0),
        (json!({ "supertype": "", "include_proposed": "yes" }), vec!["Draft", "Road_1"], false, 0),
        (json!({ "supertype": "message", "include_room": 1 }), vec!["Letter", "Line"], false, 0),
    ] {
        let page = list(filter.clone()).data();
        let got = json!([each(&page["data"], "name"), page["has_more"], page["proposed_left_out"]]);
        assert_eq!(got, json!([names, has_more, left_out]), "{filter}");
    }
    assert_eq!(list(json!({ "limit": 5000, "offset": i64::MAX })).data()["limit"], 1000);
    assert_eq!(list(json!({ "limit": 0 })).message(), "limit must be a positive integer.");
    assert_eq!(
        list(json!({ "offset": -1 })).message(),
        "offset must be zero or a positive integer."
    );
    list(json!({ "world": World::new(&gateway).id })).refused("one world");
}

#[test]
fn links_edited_at_once_all_land() {
    let gateway = Gateway::new();
    let owner = World::new(&gateway).owner;
    let people: Vec<_> = (0..12).map(|n| owner.create("character", json!({ "name": n }))).collect();
    let band = owner.create("collective", json!({ "name": "Band" }));
    let edit = |edit| {
        owner.call(
            "edit_links",
            merged(json!({ "type": "collective", "id": band, "field": "characters" }), edit),
        )
    };
    at_once(12, |n| edit(json!({ "add": [people[n], people[0]] })).data());
    let left = edit(json!({ "remove": [people[0], band] })).data();
    let mut values: Vec<_> = left["values"].as_array().unwrap().iter().map(text).collect();
    values.sort();
    assert_eq!(values, people[1..]);
    edit(json!({ "add": [band] })).refused("not found");
    edit(json!({ "field": "operator" })).refused("not a multi link");
}
