//! Movement, on a grid and without one.

use super::*;

#[test]
fn a_way_costs_what_its_ground_and_the_mover_make_it() {
    let gateway = unlimited_gateway();
    let isa = json!({ "combat": { "speed": { "walk": 30, "fly": 60 } } });
    let scene = Scene::new(&gateway, "2024", json!({ "isa": isa }));
    let map = json!({ "battle_map": {
        "width_cells": 9, "height_cells": 3,
        "blocked_cells": [cell(1, 0), cell(7, 1), cell(8, 0)], "difficult_cells": [cell(0, 2)],
    } });
    scene.try_fight(json!({ "isa": [1, 0] }), map.clone()).refused("blocked");
    scene.try_fight(json!({ "isa": [0, 0] }), map).ok();
    let restart = || {
        let home = json!({ "destination": cell(0, 0), "movement_mode": "teleport" });
        scene.go("isa", home).ok();
        scene.pass("isa");
    };
    let to = |x, y, more| scene.go("isa", merged(json!({ "destination": cell(x, y) }), more));
    scene.walk("isa", 1, 0).refused("blocked");
    scene.walk("isa", 0, 3).refused("off the map");
    scene.walk("isa", 7, 1).refused("30 ft");
    scene.go("isa", json!({ "path": [cell(1, 0), cell(2, 0)] })).refused("blocked");
    scene.go("isa", json!({ "path": [cell(0, 2)] })).refused("not one step");
    to(0, 1, json!({ "distance": 20 })).refused("is 5 ft");
    to(0, 1, json!({ "movement_mode": "burrow" })).refused("0 ft");
    let forced = json!({ "destination": cell(5, 0), "movement_mode": "forced" });
    let forced = json!({ "actor_id": "@isa", "action": "move", "payload": forced });
    scene.write(PLAYER, "combat_movement", forced).refused("Only a DM");
    for (x, y, more, feet) in [
        (2, 0, json!({}), 10),
        (0, 2, json!({}), 15),
        (0, 2, json!({ "movement_mode": "fly" }), 10),
        (1, 2, json!({}), 10),
        (1, 2, json!({ "path": [cell(0, 1), cell(0, 2), cell(1, 2)] }), 20),
        (0, 2, json!({ "movement_mode": "swim" }), 25),
    ] {
        assert_eq!(to(x, y, more.clone()).body()["feet_spent"], feet, "{x}, {y}, {more}");
        assert_eq!(scene.combatant("isa", "turn_budget/movement")[0], 30 - feet);
        restart();
    }

    scene.act("isa", "dash", json!({})).ok();
    assert_eq!(scene.walk("isa", 7, 0).body()["feet_spent"], 35);
    scene.go("isa", json!({ "path": [cell(8, 1)] })).refused("blocked");
    assert_eq!(scene.walk("isa", 5, 0).body()["feet_spent"], 10);
    scene.rule("isa", json!({ "add_conditions": ["prone"] }));
    scene.walk("isa", 4, 0).refused("prone");
    assert_eq!(to(4, 0, json!({ "crawl": true })).body()["feet_spent"], 10);
    let stand = || scene.by("isa", "combat_movement", json!({ "action": "stand" }));
    stand().refused("15 ft");
    restart();
    assert_eq!(stand().body()["feet_spent"], 15);
    stand().refused("not prone");
}

#[test]
fn creatures_bar_or_slow_the_way_by_edition() {
    let gateway = unlimited_gateway();
    for (edition, past_an_ally, past_the_stunned) in [("2014", 15, None), ("2024", 10, Some(15))] {
        let huge = json!({ "traits": { "size": "huge" } });
        let cast = json!({ "isa": {}, "bo": {}, "orc": {}, "ogre": huge });
        let scene = Scene::new(&gateway, edition, cast);
        let entries = json!({ "isa": [0, 0], "bo": [1, 0], "orc": [3, 0], "ogre": [7, 0] });
        scene.try_fight(entries, json!({ "battle_map": { "height_cells": 1 } })).ok();
        scene.act("isa", "disengage", json!({})).ok();
        scene.walk("isa", 1, 0).refused("occupied");
        assert_eq!(scene.walk("isa", 2, 0).body()["feet_spent"], past_an_ally);
        scene.walk("isa", 4, 0).refused("No way");
        scene.rule("orc", json!({ "add_conditions": ["stunned"] }));
        let passed = scene.walk("isa", 4, 0);
        assert_eq!(
            passed.is_ok().then(|| passed.body()["feet_spent"].clone()),
            past_the_stunned.map(Value::from)
        );
        scene.go("isa", json!({ "destination": cell(6, 0), "movement_mode": "forced" })).ok();
        scene.pass("isa bo orc ogre");
        assert_eq!(scene.walk("isa", 8, 0).body()["feet_spent"], 15);
    }
}

#[test]
fn without_a_grid_a_target_is_in_reach_until_a_dm_says_otherwise() {
    let gateway = unlimited_gateway();
    let scene = Scene::new(&gateway, "2014", json!({ "isa": {}, "orc": brute() }));
    let placed = json!({ "isa": [0, 0] });
    scene.try_fight(placed, json!({ "positioning_mode": "agent" })).refused("no grid");
    let scene = scene.fight(json!({ "isa": {}, "orc": {} }));
    let facts = |facts| scene.odds("isa", "orc", json!({ "context": { "spatial_facts": facts } }));
    facts(json!({ "in_range": false })).refused("out of range");
    let far = facts(json!({ "long_range": true, "cover_degree": "half" })).data();
    assert_eq!(values_at(&far, "roll_mode armor_class"), json!(["disadvantage", 12]));
    scene.walk("isa", 1, 1).refused("no grid");
    scene.go("isa", json!({})).refused("`distance`");
    for (mover, mode) in [("isa", "walk"), ("orc", "forced")] {
        let apart = json!({ "actor_id": "@orc", "target_id": "@isa", "distance_ft": 10 });
        scene.patch("combatant_distance", apart).ok();
        scene.odds("isa", "orc", json!({})).refused("10 ft away");
        scene.go(mover, json!({ "distance": 5, "movement_mode": mode })).ok();
        assert_eq!(scene.mode("isa", "orc"), "normal");
    }
    let way = json!({ "difficult_terrain_extra_ft": 10, "opportunity_attack_actor_ids": ["@orc"] });
    scene.go("isa", json!({ "distance": 20, "spatial_facts": way })).refused("30 ft");
    scene.go("isa", json!({ "distance": 15, "spatial_facts": way })).ok();
    let blow = json!({ "choice_id": scene.waiting(), "target_id": "@isa" });
    scene.rig(10).by("orc", "combat_reaction_attack", blow).ok();
    assert_eq!(scene.hp("isa"), 45);
}
