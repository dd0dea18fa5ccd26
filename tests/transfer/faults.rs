//! An import that cannot be done says where the fault is, and leaves nothing.

use super::*;

#[test]
fn a_fault_is_named_by_file_and_field_and_nothing_is_imported() {
    let gateway = Gateway::new();
    let (home, world) = (&gateway.home, World::new(&gateway));
    let command = |name: &str| {
        format!("world import {} --owner {}", home.path().join(name).display(), world.account_id)
    };
    let (isa, place) = ("/elements/character/0", "bad.json: elements.character[0]: ");
    for (pointer, changes, said) in [
        ("", json!({ "format": "other" }), "bad.json: `format` must be"),
        ("", json!({ "elements": { "law": {} } }), "bad.json: `elements.law`"),
        ("", json!({ "Authors": [] }), "bad.json: `Authors` must be written `authors`"),
        ("/world", json!({ "name": null }), "bad.json: world: `name`"),
        ("/world", json!({ "time_range_min": "soon" }), "world: Invalid `time_range_min`"),
        ("/world", json!({ "owner_character": BAY }), "`owner_character`"),
        (isa, json!({ "id": null }), &format!("{place}`id`")),
        (isa, json!({ "id": BAY }), "elements.location[0]: `id`"),
        (isa, json!({ "type": "dragon" }), &format!("{place}`type`")),
        (isa, json!({ "height": "tall" }), "`height`"),
        (isa, json!({ "Hidden": true }), &format!("{place}`Hidden` must be written `hidden`")),
        (isa, json!({ "hidden": "yes" }), "`hidden`"),
        (isa, json!({ "created_at": "02/03/2020" }), &format!("{place}Invalid `created_at`")),
        (isa, json!({ "friends": [BAY] }), &format!("{place}`friends`")),
        (isa, json!({ "location": WORLD }), &format!("{place}`location`")),
        (isa, json!({ "known_of": true }), "the owner's key"),
    ] {
        let mut file = sample();
        let part = file.pointer_mut(pointer).unwrap();
        *part = merged(part.take(), changes);
        home.write("bad.json", file.to_string());
        home.fails(&command("bad.json"), said);
    }
    let whole = sample().to_string();
    for (bytes, said) in [
        (&whole.as_bytes()[..60], "line 1"),
        (whole.replace("\"height\"", "\"name\"").as_bytes(), "name"),
        (b"{\"format\":\"\xc6r\xf8\"}", "bad.json is not UTF-8"),
    ] {
        home.write("bad.json", bytes);
        home.fails(&command("bad.json"), said);
    }
    home.write("folder/elements/law/a.json", json!({ "id": ISA, "name": [] }).to_string());
    home.fails(&command("folder"), "has no world.json");
    home.write("folder/world.json", sample()["world"].to_string());
    home.fails(&command("folder"), "elements/law/a.json: ");
    home.fails(&command("nowhere.json"), "nowhere.json");

    // The last step fails, when every element is stored already.
    home.write("good.json", whole);
    home.sql("ALTER TABLE world_profiles RENAME TO out_of_reach");
    home.fails(&command("good.json"), "");
    home.sql("ALTER TABLE out_of_reach RENAME TO world_profiles");
    // This breaks a constraint if any element, or any other world, is left.
    home.sql(
        "CREATE TABLE counted (n INTEGER CHECK (n = 1));
         INSERT INTO counted SELECT COUNT(*) + (SELECT COUNT(*) FROM elements) FROM worlds",
    );
    assert_eq!(home.get(&command("good.json"), "id"), WORLD);
}

#[test]
fn what_an_import_leaves_out_is_said() {
    let gateway = Gateway::new();
    let (home, world) = (&gateway.home, World::new(&gateway));
    let mut file = sample();
    file["world"]["weather"] = "wet".into();
    file["world"]["exported_as"] = json!({ "kind": "person", "role": "contributor" });
    file["elements"]["character"][0]["shoe"] = 9.into();
    let path = home.write("tides.json", file.to_string());
    let line = format!("world import {} --owner {}", path.display(), world.account_id);
    let output = home.command(&line).output().unwrap();
    let said = String::from_utf8(output.stderr).unwrap();
    for part in ["`weather`", "`shoe`", "only what a contributor sees", "Hide them again"] {
        assert!(output.status.success() && said.contains(part), "{said}");
    }
}
