//! Checks, saves and contests.

use super::*;

#[test]
fn checks_saves_groups_contests_and_rerolls_follow_the_sheet() {
    let gateway = unlimited_gateway();
    let isa = json!({
        "progression": { "level": 9 },
        "abilities": { "dexterity": { "score": 15, "save_proficient": true, "bonus": 1 } },
        "skills": { "stealth": { "proficiency": "expertise" } },
        "combat": { "inspiration": true },
    });
    let bo = json!({ "inventory": {
        "items": [{ "id": "mail", "kind": "armor", "mechanics": { "stealth_disadvantage": true } }],
        "equipment_slots": { "armor": "mail" },
    } });
    let scene = Scene::new(&gateway, "2024", json!({ "isa": isa, "bo": bo }));
    let roll = |who, action, payload| {
        scene.write(who, "character_check", json!({ "action": action, "payload": payload }))
    };
    let stealth = json!({ "actor_id": "@isa", "ability": "Stealth", "dc": 11 });
    let check = |who, more| roll(who, "check", merged(stealth.clone(), more));
    scene.rig(1);
    assert_eq!(
        values_at(&check(DM, json!({})).told(), "total fumble success"),
        json!([11, true, true])
    );
    scene.rig(20);
    let save = check(DM, json!({ "kind": "save", "ability": "dexterity", "dc": 28 })).told();
    assert_eq!(values_at(&save, "total critical success"), json!([27, true, false]));
    check(DM, json!({ "kind": "save" })).refused("with an ability");
    scene.rig_dice(&[(20, 3), (20, 17)]);
    let edge = json!({ "ability": "strength", "advantage": true, "proficient": true, "bonus": 2 });
    assert_eq!(values_at(&check(DM, edge.clone()).told(), "rolls total"), json!([[3, 17], 23]));
    let own = check(PLAYER, edge).told();
    assert_eq!(values_at(&own, "roll_mode bonus proficiency_bonus"), json!(["normal", 0, 0]));
    check(PLAYER, json!({ "actor_id": "@bo" })).refused("control");
    assert_eq!(check(DM, json!({ "actor_id": "@bo" })).told()["roll_mode"], "disadvantage");
    assert_eq!(
        check(DM, json!({ "actor_id": "@bo", "advantage": true })).told()["roll_mode"],
        "normal"
    );

    let group = json!({ "actor_ids": ["@isa", "@bo"], "ability": "dexterity", "dc": 12 });
    for (first, succeeds) in [(10, true), (9, false)] {
        scene.rig_dice(&[(20, first), (20, 11)]);
        assert_eq!(roll(DM, "group", group.clone()).told()["success"], succeeds);
    }
    roll(DM, "group", merged(group.clone(), json!({ "kind": "save" }))).refused("saving throw");
    roll(DM, "group", merged(group, json!({ "actor_ids": ["@bo", "@bo"] }))).refused("two or more");
    let contest = json!({
        "source_actor_id": "@isa", "source_ability": "acrobatics",
        "target_actor_id": "@bo", "target_ability": "athletics",
    });
    for (second, winner) in [(12, Value::Null), (13, json!(scene.ids["bo"]))] {
        scene.rig_dice(&[(20, 10), (20, second)]);
        let told = roll(DM, "contest", contest.clone()).told();
        assert_eq!(values_at(&told, "winner_actor_id tie"), json!([winner, winner.is_null()]));
    }

    scene.rig_dice(&[(20, 9), (20, 2)]);
    let first = check(PLAYER, json!({ "dc": 15 })).data();
    let again = json!({ "actor_id": "@isa", "resolution_id": first["resolution_id"] });
    let reroll = |who, more| roll(who, "reroll", merged(again.clone(), more));
    reroll(PLAYER, json!({ "expected_original_roll": 8 })).refused("did not show");
    reroll(PLAYER, json!({ "roll_index": 1 })).refused("no die");
    reroll(DM, json!({ "actor_id": "@bo" })).refused("no check of");
    let second = reroll(PLAYER, json!({})).told();
    assert_eq!(values_at(&second, "rolls rerolls total success"), json!([[2], [9], 12, false]));
    reroll(PLAYER, json!({})).refused("no inspiration");

    scene.rig_dice(&[(6, 5), (6, 1), (6, 6), (6, 3)]);
    let scores = scene.dm("dnd_ability_roll", json!({})).data()["rolls"].clone();
    assert_eq!(scores[0], json!({ "dice": [5, 1, 6, 3], "dropped": 1, "score": 14 }));
    assert_eq!(scores.as_array().unwrap().len(), 6);
}

#[test]
fn exhaustion_is_a_table_in_2014_and_a_penalty_in_2024() {
    let gateway = unlimited_gateway();
    let (usual, worse) = ("normal", "disadvantage");
    // The check's mode, the save's mode and bonus, the speed, and the most hit points.
    let old = [
        json!([worse, usual, 0, 30, 50]),
        json!([worse, usual, 0, 15, 50]),
        json!([worse, worse, 0, 15, 50]),
        json!([worse, worse, 0, 15, 25]),
        json!([worse, worse, 0, 0, 25]),
    ];
    let new = [1, 2, 3, 4, 5].map(|level| json!([usual, usual, -2 * level, 30 - 5 * level, 50]));
    for (edition, steps) in [("2014", old), ("2024", new)] {
        let golem = json!({ "traits": { "condition_immunities": ["Exhaustion"] } });
        let scene = Scene::new(&gateway, edition, json!({ "isa": {}, "ogre": golem }));
        let roll = |kind| {
            let payload = json!({ "actor_id": "@isa", "ability": "wisdom", "kind": kind });
            scene.dm("character_check", json!({ "payload": payload })).told()
        };
        let tire = |name, level| scene.change(name, "exhaustion_set", json!({ "value": level }));
        for (level, expected) in (1..).zip(steps) {
            let derived = tire("isa", level).body()["character"]["derived"].clone();
            let all = json!([roll("ability"), roll("save"), derived]);
            let paths = "0/roll_mode 1/roll_mode 1/bonus 2/speed/walk 2/hit_points/value";
            assert_eq!(values_at(&all, paths), expected, "{edition}, level {level}");
        }
        tire("isa", 7).refused("0 to 6");
        for (name, level) in [("isa", 6), ("isa", 0), ("ogre", 6)] {
            tire(name, level).ok();
        }
        assert_eq!(
            [scene.conditions("isa"), scene.conditions("ogre")],
            [json!(["incapacitated", "dead"]), json!([])]
        );
    }
}
