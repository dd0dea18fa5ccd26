//! Moving a world in and out, and opening an older database.

mod faults;
mod upgrade;

use std::{fs, path::Path};

use crate::support::*;

const WORLD: &str = "0a000000-0000-4000-8000-000000000000";
const ISA: &str = "0a000000-0000-4000-8000-000000000001";
const BAY: &str = "0a000000-0000-4000-8000-000000000002";
const STORY: &str = "Ærø, Київ, 東京, القاهرة 🌊\nA second line";

/// A small export file, as another tool would write it.
fn sample() -> Value {
    json!({
        "format": "onlyworlds-world-export",
        "world": { "id": WORLD, "name": "Приливы", "time_range_current": 12 },
        "elements": {
            "character": [{
                "id": ISA, "name": "Isa", "description": STORY, "location": BAY, "height": 170,
                "created_at": "2020-02-03T04:05:06+00:00", "change_seq": 7,
            }],
            "location": [{
                "id": BAY, "name": "入り江",
                "created_at": "2020-01-01T00:00:00+00:00", "change_seq": 3,
            }],
        },
    })
}

/// Imports for the owner of `beside`, and gives the new world in its place.
#[track_caller]
pub fn import(home: &Home, beside: &World, path: &Path) -> World {
    let tenant = beside.mcp.url.split("/t/").nth(1).map_or("default", |it| &it[..it.len() - 4]);
    let (path, account_id) = (path.display(), beside.account_id.clone());
    let made = home.run(&format!("world import {path} --owner {account_id} --tenant {tenant}"));
    let (id, key) = (text(&made["id"]), text(&made["key"]));
    let (owner, mcp, account) =
        (beside.owner.key(&key), beside.mcp.clone(), beside.account.clone());
    World { id, account_id, key, mcp, owner, account }
}

/// Every element, as sent, so that no number is rounded on the way.
fn bodies(world: &World) -> Vec<String> {
    let api = world.owner.api();
    let rows = api.get("/changes").ok()["changes"].as_array().unwrap().clone();
    let path = |row: &Value| format!("/{}/{}", text(&row["type"]), text(&row["id"]));
    let mut bodies = Vec::from_iter(rows.iter().map(|row| api.get(&path(row)).text));
    bodies.sort();
    bodies
}

fn found(caller: &Client, word: &str) -> Vec<String> {
    each(&caller.api().get(&format!("/search?q={word}")).ok()["results"], "name")
}

#[test]
fn a_round_trip_by_file_or_folder_loses_nothing() {
    let gateway = Gateway::new();
    let (home, world) = (&gateway.home, World::new(&gateway));
    let (api, seat) = (world.owner.api(), world.seat("contributor"));
    let numbers = r#"{"n":123456789012345678901234567890,"f":1.10,"e":1E+2,"z":"\u0000"}"#;
    let spy = format!(r#"{{"name":"Spy","hidden":true,"x_numbers":{numbers}}}"#);
    let spy = api.send("POST", "/character", spy);
    assert_eq!(spy.status, 201, "{}", spy.text);
    let spy = each(&api.get("/world/hidden").ok()["data"], "id").remove(0);
    let pin = seat.mcp.with("x-ow-client", "quill").create("pin", json!({ "name": "../Here" }));
    api.patch(&format!("/pin/{pin}"), json!({ "element_type": "character", "element_id": spy }))
        .ok();
    // Their files would have the same name.
    for id in [ISA.into(), ISA.replace("0a", "0b")] {
        seat.mcp.create("law", json!({ "id": id, "name": "Twin", "description": STORY }));
    }
    world.owner.create("law", json!({ "name": "", "x_review_proposed": { "by": "owner" } }));
    let hero = world.owner.create("character", json!({ "name": "Hero", "friends": [spy] }));
    let profile = json!({
        "description": STORY, "time_range_current": -5, "time_format_names": ["Tide"],
        "mass_unit": "stone", "owner_character": hero, "x_mine": [1], "source": { "world": "w" },
    });
    api.patch("/world", profile).ok();
    let switches = "--public true --proposals true --narrator-rule true";
    home.run(&format!("world set {} {switches}", world.id));
    let original = bodies(&world);
    assert!(original.len() == 7 && original.concat().contains(numbers));

    for (name, tenant) in [("out.json", "by-file"), ("out", "by-folder")] {
        let path = home.path().join(name);
        let export = format!("world export {} {}", world.id, path.display());
        assert_eq!(home.run(&export)["elements"], 7);
        home.fails(&export, "is there already");
        home.run(&format!("tenant create {tenant}"));
        let copy = import(home, &World::in_tenant(&gateway, tenant), &path);
        assert_eq!(bodies(&copy), original);
        assert_eq!(copy.owner.api().get("/world").ok(), api.get("/world").ok());
        let author = copy.owner.api().get("/members").ok()["data"][1].clone();
        assert_eq!(
            json!([author["id"], author["name"], author["character"], author["status"]]),
            json!([seat.id, "Scribe", seat.character, "removed"])
        );
        assert!(!copy.mcp.key(&seat.key).peek().is_ok());
        let reader = copy.mint(json!({ "scope": "read" })).1;
        assert_eq!(reader.names("character"), ["Hero", "Scribe"]);
        assert_eq!(each(&copy.owner.api().get("/world/hidden").ok()["data"], "id"), [&*spy]);
    }
    let folder = |file: &str| fs::read_to_string(home.path().join("out").join(file)).unwrap();
    assert!(folder("world.json").contains(r#""time_current": -5"#));
    assert!(folder("elements/law/twin--00000001.json").contains(ISA));
}

#[test]
fn a_file_gives_the_same_world_however_it_was_saved() {
    let gateway = Gateway::new();
    let (home, first) = (&gateway.home, World::new(&gateway));
    let pretty = serde_json::to_string_pretty(&sample()).unwrap();
    let plain = import(home, &first, &home.write("plain.json", &pretty));
    let isa = plain.owner.read("character", ISA).data();
    assert_eq!(
        json!([isa["description"], isa["location"], isa["height"], isa["change_seq"]]),
        json!([STORY, BAY, 170, 7])
    );
    assert!(text(&isa["created_at"]).starts_with("2020-02-03T04:05:06"));

    let marked = format!("\u{feff}{}", pretty.replace('\n', "\r\n"));
    let escaped = |unit| match u8::try_from(unit) {
        Ok(byte @ ..128) => char::from(byte).to_string(),
        _ => format!("\\u{unit:04x}"),
    };
    let mut paths = [
        ("windows.json", marked.clone().into_bytes()),
        ("little.json", marked.encode_utf16().flat_map(u16::to_le_bytes).collect()),
        ("big.json", marked.encode_utf16().flat_map(u16::to_be_bytes).collect()),
        ("escaped.json", String::from_iter(pretty.encode_utf16().map(escaped)).into_bytes()),
    ]
    .map(|(name, bytes)| home.write(name, bytes))
    .to_vec();
    for (name, pointer) in [
        ("world.json", "/world"),
        ("elements/Character/Иса.JSON", "/elements/character/0"),
        ("elements/location/a.json", "/elements/location/0"),
    ] {
        let saved = format!("\u{feff}{:#}", sample().pointer(pointer).unwrap());
        home.write(&format!("folder/{name}"), saved.replace('\n', "\r\n"));
    }
    home.write("folder/elements/location/._a.json", b"\0\x05\x16\x07");
    home.write("folder/elements/location/Thumbs.db", b"\xd0\xcf");
    paths.push(home.path().join("folder"));
    for path in paths {
        let copy = import(home, &first, &path);
        assert_eq!(bodies(&copy), bodies(&plain), "{}", path.display());
        let world = copy.owner.api().get("/world").json;
        assert_eq!(json!([world["name"], world["time_range_current"]]), json!(["Приливы", 12]));
    }
}

#[test]
fn two_tenants_and_two_owners_import_one_world_and_keep_apart() {
    let gateway = Gateway::new();
    gateway.home.run("tenant create acme");
    let mut file = sample();
    file["world"]["public_read"] = true.into();
    file["elements"]["construct"] =
        json!([{ "id": unique(), "name": "Spec", "supertype": "Spec", "x_room_of": WORLD }]);
    let path = gateway.home.write("tides.json", file.to_string());
    let [first, abroad, second] = ["default", "acme", "default"]
        .map(|tenant| import(&gateway.home, &World::in_tenant(&gateway, tenant), &path));
    assert!(first.id == WORLD && abroad.id == WORLD && second.id != WORLD);
    assert_eq!(second.owner.api().get("/construct").ok()["data"][0]["x_room_of"], second.id);
    // Another tool's file does not say what was hidden.
    assert_eq!(first.owner.api().get("/world").ok()["public_read"], false);

    assert_eq!(
        first.owner.update("character", ISA, json!({ "name": "Bo" })).data()["change_seq"],
        9
    );
    first.owner.api().delete(&format!("/location/{BAY}")).ok();
    for other in [abroad, second] {
        let isa = other.owner.read("character", ISA).data();
        assert_eq!(json!([isa["name"], isa["location"]]), json!(["Isa", BAY]));
        assert!(found(&other.owner, "bo").is_empty());
    }
}

#[test]
fn search_and_a_guests_slice_work_on_what_was_imported() {
    let gateway = Gateway::new();
    let mut file = sample();
    let event = |name: &str, characters: &[&str], hidden: bool| {
        let about = json!({ "description": "storm", "characters": characters, "hidden": hidden });
        merged(json!({ "id": unique(), "name": name }), about)
    };
    file["elements"]["event"] =
        json!([event("Hers", &[ISA], false), event("Hid", &[ISA], true), event("Not", &[], false)]);
    // More than one transaction holds.
    file["elements"]["law"] = (0..600).map(|_| json!({ "id": unique(), "name": "Law" })).collect();
    let path = gateway.home.write("tides.json", file.to_string());
    let world = import(&gateway.home, &World::new(&gateway), &path);
    assert_eq!(world.owner.api().get("/world").ok()["counts"]["total"], 605);
    assert_eq!(found(&world.owner, "storm"), ["Hers", "Hid", "Not"]);

    let guest = world.seat("guest");
    let member = world.path(&format!("/members/{}", guest.id));
    world.account.patch(&member, json!({ "character": ISA })).ok();
    assert_eq!(guest.mcp.names("event"), ["Hers"]);
    assert_eq!(found(&guest.mcp, "storm"), ["Hers"]);
    assert_eq!(guest.mcp.read("location", BAY).data()["known_of"], true);
}

#[test]
#[ignore = "needs LOREGATE_WORLD, a folder that holds an export file"]
fn an_export_from_onlyworlds_is_served_as_it_was_written() {
    let folder = std::path::absolute(std::env::var("LOREGATE_WORLD").unwrap()).unwrap();
    let file = fs::read(folder.join("world-export.json")).unwrap();
    let file: Value = serde_json::from_slice(&file).unwrap();
    let gateway = Gateway::new();
    let world = import(&gateway.home, &World::new(&gateway), &folder);
    let api = world.owner.api();
    let lists = file["elements"].as_object().unwrap().values();
    let elements = Vec::from_iter(lists.flat_map(|list| list.as_array().unwrap()));
    let served = api.get("/world").json;
    assert!(!elements.is_empty() && served["counts"]["total"] == elements.len());
    for (key, value) in file["world"].as_object().unwrap() {
        let is_about_the_file = ["source", "exported_as"].contains(&&**key);
        assert!(is_about_the_file || served[key] == *value, "{key}: {}", served[key]);
    }
    for element in elements {
        let path = format!("/{}/{}", text(&element["type"]), text(&element["id"]));
        let mut served = api.get(&path).json;
        // The file's schema may be older, and lack a field.
        served
            .as_object_mut()
            .unwrap()
            .retain(|key, it| !it.is_null() || element.get(key).is_some());
        assert_eq!(served, *element);
    }
}
