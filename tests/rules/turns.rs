//! Initiative, the turn budget and the common actions.

use super::*;

#[test]
fn initiative_surprise_reinforcements_and_departures_set_the_order() {
    let gateway = unlimited_gateway();
    for edition in EDITIONS {
        let quick = json!({ "abilities": { "dexterity": { "score": 14 } } });
        let cast = json!({ "isa": quick, "bo": {}, "orc": {}, "imp": {} });
        let scene = Scene::new(&gateway, edition, cast);
        scene.rig_dice(&[(20, 15), (20, 12)]);
        let scene = scene.fight(json!({
            "isa": { "initiative": null, "surprised": true },
            "bo": { "initiative": 5, "tie_breaker": 2 },
            "orc": { "initiative": 5, "tie_breaker": 1 },
        }));
        let (order, is_2014) = (|| each(&scene.status()["combatants"], "name"), edition == "2014");
        assert_eq!(order(), ["isa", "orc", "bo"]);
        assert_eq!(scene.combatant("isa", "initiative")[0], if is_2014 { 17 } else { 14 });
        assert_eq!(scene.go("isa", json!({ "distance": 5 })).is_ok(), !is_2014);
        assert_eq!(scene.act("isa", "dodge", json!({})).is_ok(), !is_2014);
        scene.by("bo", "combat_end_turn", json!({})).refused("not bo's turn");

        let join = || {
            scene.by("imp", "combat_join", json!({ "participant_config": { "initiative": 30 } }))
        };
        join().ok();
        join().refused("already");
        scene.attack("isa", "imp", json!({})).refused("No combatant");
        scene.pass("isa");
        scene.patch("combatant_departure", json!({ "actor_id": "@orc" })).ok();
        let turned = scene.pass("bo");
        assert_eq!(values_at(&turned, "combat/round game_time/elapsed_ticks"), json!([2, 1]));
        assert_eq!(order(), ["imp", "isa", "bo"]);
        scene.pass("imp");
        scene.patch("combatant_departure", json!({ "actor_id": "@imp" })).ok();
        scene.rule("bo", json!({ "add_conditions": ["dead"] }));
        scene.act("isa", "dodge", json!({})).ok();
        scene.act("isa", "dash", json!({})).refused("no action left");
        assert_eq!(values_at(&scene.pass("isa")["combat"], "round turn_index"), json!([3, 0]));
        let budget = json!({
            "main_action": 1, "bonus_action": 1, "reaction": 1, "movement": 30, "speed": 30,
            "object_interaction": 1, "attack_budget": 0,
        });
        assert_eq!(scene.combatant("isa", "turn_budget turns_completed"), json!([budget, 2]));
    }
}

#[test]
fn each_common_action_does_what_it_says() {
    let gateway = unlimited_gateway();
    let potion = json!({
        "id": "potion", "kind": "consumable",
        "resolution": { "kind": "healing", "healing": { "base_dice": "4" } },
    });
    let isa = merged(armed([potion]), json!({ "combat": { "bonus_actions": ["dash"] } }));
    let scene = Scene::new(&gateway, "2024", json!({ "isa": isa, "bo": {}, "orc": {} }));
    let scene = scene.fight(json!({ "isa": [1, 1], "bo": [1, 2], "orc": [2, 2] }));
    let act = |action, more| scene.act("isa", action, more);
    let (nothing, on_bo) = (|| json!({}), json!({ "target_id": "@bo" }));
    let quickly = || json!({ "payload": { "bonus_action": true } });
    let dc = || json!({ "payload": { "dc": 13 } });
    act("dodge", quickly()).refused("bonus_actions");
    act("dash", quickly()).ok();
    act("dash", quickly()).refused("no bonus action");
    act("interact_object", nothing()).ok();
    act("interact_object", nothing()).refused("one free interaction");
    act("help", json!({ "target_id": "@orc" })).ok();
    let left = scene.query(json!({ "view": "available_actions", "actor_id": "@isa" }));
    assert_eq!(values_at(&left, "actions turn_budget/movement"), json!([["move", "end_turn"], 60]));
    scene.pass("isa");
    assert_eq!(scene.attack("bo", "orc", nothing()).told()["roll_mode"], "advantage");
    assert_eq!(scene.combatant("isa", "turn_flags/helping"), json!([null]));
    scene.pass("bo orc");

    act("help", on_bo.clone()).ok();
    scene.pass("isa");
    assert_eq!(scene.act("bo", "study", dc()).told()["check"]["roll_mode"], "advantage");
    scene.pass("bo orc");
    act("dodge", nothing()).ok();
    scene.pass("isa");
    scene.rig(12);
    let swayed = scene.act("bo", "influence", dc()).told();
    assert_eq!(values_at(&swayed, "check/roll_mode check/success"), json!(["normal", false]));
    scene.pass("bo");
    assert_eq!(scene.mode("orc", "isa"), "disadvantage");
    let save = scene.rule("isa", json!({ "save": { "ability": "dexterity", "dc": 1 } }));
    assert_eq!(save["result"]["targets"][0]["save"]["roll_mode"], "advantage");
    scene.pass("orc");

    act("stabilize", on_bo.clone()).refused("not dying");
    scene.rule("bo", json!({ "damage": "50" }));
    scene.rig(10);
    act("stabilize", on_bo.clone()).ok();
    assert!(scene.conditions("bo").to_string().contains("stable"));
    scene.pass("isa bo orc");
    let pour = merged(on_bo.clone(), json!({ "payload": { "item_id": "potion" } }));
    act("utilize", pour.clone()).ok();
    assert_eq!((scene.hp("bo"), scene.conditions("bo")), (json!(4), json!(["prone"])));
    scene.pass("isa bo orc");
    act("use_object", pour).refused("no item");
    scene.rule("bo", json!({ "effect": { "conditions": ["stunned"], "ends_on_damage": true } }));
    act("shake_hypnotic_pattern", on_bo).ok();
    assert_eq!(scene.conditions("bo"), json!(["prone"]));

    scene.pass("isa bo orc");
    act("escape", nothing()).refused("Nothing holds");
    scene.rule("isa", json!({ "effect": { "conditions": ["grappled"], "escape_dc": 12 } }));
    for (roll, left) in [(11, json!(["grappled"])), (12, json!([]))] {
        scene.rig(roll).act("isa", "escape", nothing()).ok();
        assert_eq!(scene.conditions("isa"), left);
        scene.pass("isa bo orc");
    }
}

#[test]
fn hiding_takes_15_in_2024_and_beats_passive_perception_in_2014() {
    let gateway = unlimited_gateway();
    for (edition, least) in [("2014", 11), ("2024", 15)] {
        let scene = Scene::new(&gateway, edition, json!({ "isa": {}, "orc": {} }));
        let scene = scene.fight(json!({ "isa": {}, "orc": {} }));
        for (roll, mode) in [(least - 1, "normal"), (least, "disadvantage")] {
            scene.rig(roll).act("isa", "hide", json!({})).ok();
            scene.pass("isa");
            assert_eq!(scene.mode("orc", "isa"), mode, "{edition}");
            scene.pass("orc");
        }
        for (roll, mode) in [(least - 1, "advantage"), (least, "normal")] {
            scene.pass("isa");
            scene.rig(roll).act("orc", "search", json!({})).ok();
            scene.pass("orc");
            assert_eq!(scene.mode("isa", "orc"), mode, "{edition}");
        }
        scene.attack("isa", "orc", json!({})).ok();
        assert_eq!(scene.combatant("isa", "hidden visible_to_actor_ids"), json!([false, []]));
    }
}
