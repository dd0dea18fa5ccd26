//! The largest numbers and lists that are accepted.

use super::*;

const MOST: i64 = 1_000_000_000;

#[test]
fn the_largest_numbers_stop_at_their_limits() {
    let gateway = unlimited_gateway();
    let faster = vec![json!({ "path": "combat.speed.multiplier", "value": 1e308 }); 32];
    let isa = json!({
        "combat": {
            "hp": { "value": MOST, "max": MOST, "temp": MOST }, "speed": { "walk": MOST },
            "hit_dice": { "d100": { "unlimited": true } },
            "rest_history": { "last_long_rest_elapsed_ticks": i64::MAX },
        },
        "traits": { "vulnerabilities": ["fire"] },
        "conditions": vec!["odd"; 32],
        "effects": [{ "id": "haste", "changes": faster }],
        "inventory": { "wallet": { "pp": MOST } },
    });
    let scene = Scene::new(&gateway, "2024", json!({ "isa": isa }));
    scene
        .campaign("loot_acquire", json!({ "character_id": "@isa", "coins": { "pp": 1 } }))
        .refused("wallet");
    scene.campaign("clock_set", json!({ "day": 10_000_000 })).ok();
    let later = scene.campaign("clock_advance", json!({ "period": "day", "count": 1_000_000 }));
    assert_eq!(later.body()["world_time"]["day"], 11_000_000);
    let spends = vec![json!({ "key": "d100", "count": 40 }); 20];
    let members = [json!({ "character_id": "@isa", "hit_dice_spends": spends })];
    scene
        .campaign("party_rest", json!({ "rest_type": "short_rest", "members": members }))
        .refused("at most 40");

    let map = json!({ "battle_map": { "width_cells": 200, "height_cells": 200 } });
    scene.try_fight(json!({ "isa": [0, 0] }), map).ok();
    scene.act("isa", "dash", json!({})).ok();
    assert_eq!(scene.walk("isa", 199, 0).body()["feet_spent"], 995);
    let parts = vec![json!({ "amount": MOST, "damage_type": "fire" }); 20];
    let blow = json!({ "target_id": "@isa", "action": "damage", "payload": { "parts": parts } });
    let told = scene.dm("combat_hp_change", blow).told();
    assert_eq!(values_at(&told, "applied_amount after_hp dead"), json!([40 * MOST, 0, true]));
    assert_eq!(scene.pass("isa")["combat"]["round"], 2);
}

#[test]
fn a_hit_with_the_longest_formula_can_wait_for_a_defence() {
    let gateway = unlimited_gateway();
    let long = format!("1{}", "+1".repeat(249));
    let attack = json!({ "damage": { "base_dice": long, "per_slot_dice": long } });
    let orc =
        caster([spell("ray", 1, json!({}), json!({ "kind": "spell_attack", "attack": attack }))]);
    let effect = json!({ "changes": [{ "path": "derived.armor_class", "value": 50 }] });
    let isa = caster([spell(
        "ward",
        1,
        json!({ "casting_time": "reaction" }),
        json!({ "effect": effect }),
    )]);
    let scene = Scene::new(&gateway, "2024", json!({ "isa": isa, "orc": orc }));
    let scene = scene.fight(json!({ "orc": {}, "isa": {} }));
    let ray = json!({ "spell_id": "ray", "cast_level": 3, "declaration": { "target_id": "@isa" } });
    scene.rig(10).by("orc", "combat_cast_spell", ray).ok();
    assert_eq!(scene.answer("isa", "decline").told()["targets"][0]["damage"]["input_amount"], 750);
}
