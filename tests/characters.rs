//! Characters: their sheets, and how much of one each member sees.

use crate::support::*;

#[test]
fn a_sheet_is_completed_and_its_values_derived() {
    let gateway = Gateway::new();
    let table = Table::new(&gateway);
    let mail = json!({ "base_ac": 14, "dexterity_mode": "max", "dexterity_max": 2 });
    let items = json!([
        { "id": "mail", "kind": "armor", "mechanics": mail },
        { "id": "buckler", "kind": "shield", "mechanics": { "ac_bonus": 2 } },
        { "id": "ring", "kind": "magic_item", "mechanics": { "ac_bonus": 1 }, "weight_oz": 1 },
    ]);
    let sheet = json!({
        "progression": { "level": 5, "species": "gnome" },
        "abilities": {
            "dexterity": { "score": 17, "save_proficient": true }, "wisdom": { "score": 7 },
        },
        "skills": {
            "stealth": { "proficiency": "expertise" }, "perception": { "proficiency": "half" },
        },
        "inventory": {
            "items": items, "equipment_slots": { "armor": "mail", "shield": "buckler" },
        },
    });
    let made =
        table.try_character(json!({ "name": "Isa", "sheet": sheet })).data()["result"].clone();
    let (sheet, derived) = (&made["sheet"], &made["derived"]);
    assert_eq!(
        json!([
            derived["proficiency_bonus"],
            derived["saving_throws"]["dexterity"],
            derived["skills"]["stealth"],
            derived["passive_perception"],
            derived["armor_class"],
            derived["initiative"]
        ]),
        json!([3, 6, 9, 9, 18, 3])
    );
    assert_eq!(
        json!([
            made["revision"],
            sheet["edition"],
            sheet["abilities"]["strength"]["score"],
            sheet["progression"]["species"],
            sheet["inventory"]["items"][2]["weight_oz"]
        ]),
        json!([1, "2024", 10, "gnome", 1])
    );
    // What was read can be sent again.
    let twin = table.try_character(json!({ "name": "Twin", "sheet": sheet })).data();
    assert_eq!((&twin["result"]["sheet"], table.revision()), (sheet, json!(2)));

    for (sheet, why) in [
        (
            json!({ "abilities": { "strength": { "score": 31 } } }),
            "payload.sheet.abilities.strength.score",
        ),
        (json!({ "abilities": { "str": {} } }), "strength"),
        (json!({ "edition": "2014" }), "edition"),
        (json!({ "combat": { "hp": { "value": 9, "max": 8 } } }), "above"),
        (json!({ "inventory": { "equipment_slots": { "armor": "mail" } } }), "not an item"),
    ] {
        table.try_character(json!({ "name": "Bad", "sheet": sheet })).refused(why);
    }
    table.try_character(json!({ "name": " Isa " })).refused("already");
}

#[test]
fn a_player_sees_sheets_by_grant_and_nothing_of_the_dms_secrets() {
    let gateway = Gateway::new();
    let table = Table::new(&gateway);
    let notes = json!({ "profile": { "dm_notes": "cursed", "bonds": ["home"] } });
    let hero = table.character(json!({ "name": "Isa", "notes": notes }));
    let spy = table
        .character(json!({ "name": "Baker", "character_type": "npc", "summary": "the killer" }));
    let names = |who| each(&table.call(who, "character_query", json!({})).data()["result"], "name");
    assert_eq!(
        (names(DM), names(PLAYER)),
        (vec!["Baker".into(), "Isa".into()], vec!["Isa".into()])
    );
    assert!(!table.card(PLAYER, &spy).data().to_string().contains("killer"));
    let found = table.call(PLAYER, "character_query", json!({ "query": "killer" })).data();
    assert_eq!(found["page"]["total_count"], 0);

    let grant =
        |flags| table.grant_in("actor", DM, PLAYER, merged(json!({ "actor_id": hero }), flags));
    let card = || table.card(PLAYER, &hero).data()["result"].clone();
    grant(json!({})).refused("`can_control`");
    grant(json!({ "can_control": true })).ok();
    assert!(card().get("sheet").is_none());
    assert_eq!(grant(json!({ "can_view_private": true })).data()["result"]["can_control"], true);
    assert_eq!(card()["notes"], json!({ "profile": { "bonds": ["home"] } }));
    assert!(table.card(DM, &hero).text.contains("cursed"));

    assert_eq!(table.revoke(DM, PLAYER).data()["result"]["revoked_actor_grants"], 1);
    grant(json!({ "can_control": true })).refused("not a member");
    table.grant(DM, PLAYER, "player").ok();
    assert!(card().get("sheet").is_none());
}

#[test]
fn every_id_resolves_inside_the_envelopes_campaign() {
    let gateway = Gateway::new();
    let (here, there) = (Table::new(&gateway), Table::new(&gateway));
    let (near, far) =
        (here.character(json!({ "name": "Isa" })), there.character(json!({ "name": "Bo" })));
    // One DM runs both tables, so only the envelope keeps them apart.
    assert_eq!(
        here.card(DM, &far).refused("not a member").text,
        here.card(DM, &uuid::Uuid::nil().to_string()).text
    );
    Table { id: String::new(), ..here.clone() }.card(DM, &near).refused("names no campaign");
    here.call(
        DM,
        "character_query",
        json!({ "view": "batch", "payload": { "character_ids": [near, far] } }),
    )
    .refused("no character");
    here.grant_in("actor", DM, PLAYER, json!({ "actor_id": far, "can_control": true }))
        .refused("no character");
    here.try_character(json!({ "name": "Cuckoo", "campaign_id": there.id }))
        .refused("`campaign_id`");
    let handle = there
        .call(DM, "exposure", json!({ "action": "open", "campaign_id": there.id }))
        .data()["exposure_handle"]
        .clone();
    here.call(DM, "exposure", json!({ "action": "get", "exposure_handle": handle }))
        .refused("not a member");
}

#[test]
fn a_dm_replaces_a_whole_sheet_at_the_characters_revision() {
    let gateway = Gateway::new();
    let table = Table::new(&gateway);
    let id = table.character(json!({ "name": "Isa", "sheet": { "progression": { "level": 9 } } }));
    let replace = |who, revision, sheet| {
        let call = json!({
            "character_id": id, "sheet": sheet, "expected_revision": revision,
            "idempotency_key": unique(),
        });
        table.call(who, "character_sheet_replace", call)
    };
    let nimble = json!({ "abilities": { "dexterity": { "score": 14 } } });
    assert!(!replace(PLAYER, 1, nimble.clone()).is_ok());
    replace(DM, 2, nimble.clone()).refused("revision");
    replace(DM, 1, json!({ "edition": "2014" })).refused("edition");
    let new = replace(DM, 1, nimble).data();
    let (level, armor) = (&new["sheet"]["progression"]["level"], &new["derived"]["armor_class"]);
    assert_eq!(json!([new["revision"], level, armor, table.revision()]), json!([2, 1, 12, 3]));
}
