//! Sheets in the forms that SagaSmith's own server writes.

use super::*;

fn effect(id: &str, path: &str, mode: &str, value: Value) -> Value {
    json!({
        "id": id, "kind": "timed_conditions", "source": "", "source_spell_id": "", "active": true,
        "duration": { "period": "manual", "remaining": 0 },
        "changes": [{ "path": path, "mode": mode, "value": value }],
    })
}

fn monk() -> Value {
    let ring = |id, attunement, kind| {
        let mechanics = json!({ "ac_bonus": 1, "grants": { "resistances": [kind] } });
        json!({ "id": id, "kind": "magic_item", "attunement": attunement, "mechanics": mechanics })
    };
    let calm = json!({
        "base": 10, "ability": "wisdom", "includes_dexterity": true, "allows_shield": false,
    });
    json!({
        "abilities": { "dexterity": { "score": 14 }, "wisdom": { "score": 18 } },
        "combat": {
            "hit_dice": { "monk": { "label": "d8", "value": 1, "max": 1, "recovers_on": "none" } },
            "rest_history": { "last_rest_type": "", "last_long_rest_elapsed_ticks": 90000 },
        },
        "spellcasting": { "ability": null, "pact_magic": null, "save_dc_override": null },
        "conditions": ["poisoned", "deafened", "turned"],
        "effects": [
            effect("calm", "combat.ac.unarmored_formula", "override", calm),
            effect("veil", "combat.ac.unarmored_base", "override", json!(13)),
            effect("might", "abilities.strength.score", "minimum", json!(19)),
            effect("venom", "conditions", "add", json!(["poisoned", "deafened"])),
            effect("large", "traits.size", "override", json!("large")),
        ],
        "inventory": {
            "items": [ring("red", "attuned", "fire"), ring("blue", "required", "cold")],
            "equipment_slots": { "armor": null, "ring_1": "red", "ring_2": "blue" },
        },
    })
}

fn golem() -> Value {
    let recharge = json!({ "kind": "d6_turn_start", "minimum": 6, "maximum": 6 });
    let once = json!({ "label": "", "value": 1, "max": 1, "recovers_on": "manual" });
    let rock = json!({
        "attack_type": "ranged", "attack_ability": "strength", "damage_formula": "1d8 + 1",
        "damage_type": "", "versatile_damage_formula": "", "on_hit_effect": "", "properties": [],
        "ammunition_item_id": null, "attack_bonus_override": null, "recharge": recharge,
    });
    let ring = json!({ "id": "ring", "kind": "magic_item", "mechanics": { "ac_bonus": 1 } });
    json!({
        "combat": { "ac": { "base": 10, "override": 17 }, "attacks_per_action": 2 },
        "traits": {
            "size": "Large", "immunities": ["poison", "slashing from nonmagical attacks"],
            "condition_immunities": ["exhaustion", "charmed"],
        },
        "content": {
            "activities": [{
                "id": "breath", "resource_key": "", "choices": { "recharge": recharge },
                "uses": merged(once.clone(), json!({ "value": 0 })),
            }],
            "features": [{ "id": "breath", "resource_key": "elsewhere" }],
        },
        "inventory": {
            "items": [merged(weapon("rock", rock), json!({ "uses": once })), ring],
            "equipment_slots": { "ring_1": "ring" },
        },
    })
}

#[test]
fn a_sheet_from_sagasmith_means_what_it_meant_there() {
    let gateway = unlimited_gateway();
    let scene = Scene::new(&gateway, "2014", json!({ "isa": monk(), "ogre": golem() }));
    let derived = |name, paths| values_at(&scene.card(name)["derived"], paths);
    let paths = "armor_class ability_modifiers/strength unresolved_rules";
    assert_eq!(derived("isa", paths), json!([17, 4, ["large", "turned"]]));
    assert_eq!(derived("ogre", paths), json!([18, 0, ["slashing from nonmagical attacks"]]));
    assert_eq!(scene.conditions("isa"), json!(["deafened", "poisoned"]));
    for id in ["venom", "calm"] {
        scene.change("isa", "effect_remove", json!({ "effect_id": id })).ok();
    }
    assert_eq!(derived("isa", "armor_class conditions"), json!([16, []]));
    let parts = ["fire", "cold"].map(|kind| json!({ "amount": 10, "damage_type": kind }));
    assert_eq!(scene.change("isa", "damage", json!({ "parts": parts })).told()["hp_damage"], 15);
    let isa = json!({ "character_id": "@isa", "hit_dice_spends": [{ "key": "monk", "count": 1 }] });
    scene.rig_dice(&[(8, 8)]);
    scene.campaign("party_rest", json!({ "rest_type": "short_rest", "members": [isa] })).ok();
    assert_eq!(scene.hp("isa"), 43);
    scene.campaign("party_rest", json!({ "members": [{ "character_id": "@isa" }] })).ok();

    scene.rig_dice(&[(6, 6)]);
    let scene = scene.fight(json!({ "ogre": {}, "isa": {} }));
    assert_eq!(scene.sheet("ogre", "content/activities/0/uses/value"), json!([1]));
    scene.attack("ogre", "isa", json!({})).ok();
    scene.attack("ogre", "isa", json!({})).refused("not enough");
    scene.pass("ogre");
    scene.rig_dice(&[(6, 6)]).pass("isa");
    scene.attack("ogre", "isa", json!({})).ok();
}
