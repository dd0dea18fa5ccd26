//! A database from when the campaign tables were at their first version.

use crate::support::*;

const LATER: &str = concat!(
    include_str!("../../src/services/dnd/v2.sql"),
    include_str!("../../src/services/dnd/library/v2.sql"),
    include_str!("../../src/services/dnd/chronicle/v2.sql"),
    include_str!("../../src/services/dnd/v3.sql"),
);

/// Takes away what later versions add, and leaves the rest of each row.
fn rewind() -> String {
    let undo = |line: &str| match Vec::from_iter(line.split(' '))[..] {
        ["CREATE", what @ ("TABLE" | "INDEX"), name, ..] => Some(format!("DROP {what} {name};")),
        ["ALTER", "TABLE", table, "ADD", "COLUMN", name, ..] => {
            Some(format!("ALTER TABLE {table} DROP COLUMN {name};"))
        }
        _ => None,
    };
    String::from_iter(LATER.lines().rev().filter_map(undo))
        + "CREATE INDEX replies_of_campaign ON campaign_replies (campaign);
           UPDATE migrations SET version = 1 WHERE part = 'dnd';"
}

#[test]
fn a_database_at_the_first_version_opens_whole() {
    let gateway = Gateway::new();
    let mut table = Table::new(&gateway);
    let isa = table.character(json!({ "name": "Isa", "sheet": { "progression": { "level": 5 } } }));
    let [hob, bo] = ["Hob", "Bo"].map(|name| table.character(json!({ "name": name })));
    table.grant_in("actor", DM, PLAYER, json!({ "actor_id": isa, "can_view_private": true })).ok();
    let roll = table.dice("2d6");
    let answers = |table: &Table| {
        let replies = [
            table.call(PLAYER, "dnd_dice_roll", roll.clone()),
            table.read(DM),
            table.read(PLAYER),
            table.card(PLAYER, &isa),
        ];
        replies.map(|reply| reply.data())
    };
    let before = answers(&table);

    // The first version took any text for a condition or a resistance, and anything as `content`.
    let loose = json!({
        "conditions": ["Prone", "cursed"],
        "traits": { "resistances": ["cold iron", "fire"] },
        "content": { "spells": ["Light"], "languages": ["Elvish"] },
        "resources": 3,
        "combat": { "hp": { "value": 4, "max": 9 } },
    });
    let cluttered = json!({ "content": { "spells": vec!["Light"; 200] } });
    let Gateway { server, home } = gateway;
    drop(server);
    home.sql(&format!("UPDATE characters SET sheet = '{cluttered}' WHERE id = '{bo}'"));
    home.sql(&format!("{} UPDATE characters SET sheet = '{loose}' WHERE id = '{hob}'", rewind()));
    let server = home.serve();
    table.client = Client::new(format!("{}/dnd/mcp", server.base));
    assert_eq!(answers(&table), before);
    assert_eq!(table.roll(PLAYER, "3d20").data()["rolls"], json!([8, 14, 12]));

    table.set_phase(DM, "play").ok();
    let write = |tool, arguments| {
        table.call(DM, tool, table.guarded("expected_revision", arguments)).data()
    };
    write("snapshot_create", json!({}));
    write("combat_start", json!({ "participant_ids": [isa, hob], "positioning_mode": "agent" }));
    let burn = json!({ "parts": [{ "amount": 4, "damage_type": "fire" }] });
    write("combat_hp_change", json!({ "target_id": hob, "action": "damage", "payload": burn }));
    let sheet = &table.card(DM, &hob).data()["result"]["sheet"];
    assert_eq!(
        json!([sheet["combat"]["hp"]["value"], sheet["conditions"], sheet["content"]["languages"]]),
        json!([2, ["prone", "cursed"], ["Elvish"]])
    );
    assert_eq!(
        sheet["set_aside"],
        json!([
            { "from": "content.spells", "value": "Light" },
            { "from": "resources", "value": 3 },
        ])
    );
    // Past a hundred values, the rest of the part goes whole.
    let aside = &table.card(DM, &bo).data()["result"]["sheet"]["set_aside"];
    let rest = json!({ "from": "content", "value": { "spells": vec!["Light"; 100] } });
    assert_eq!((aside.as_array().unwrap().len(), &aside[100]), (101, &rest));
}
