//! What a player cannot get by asking in another way.

use super::*;

fn casts(scene: &Scene, spell: &str, target: &str) -> Reply {
    let declaration = json!({ "target_id": format!("@{target}") });
    let call = json!({ "actor_id": "@isa", "spell_id": spell, "declaration": declaration });
    scene.write(PLAYER, "combat_cast_spell", call)
}

#[test]
fn a_player_lowers_a_pool_and_only_a_dm_raises_it() {
    let gateway = unlimited_gateway();
    let isa = json!({ "resources": { "luck": { "value": 2, "max": 3 } } });
    let scene = Scene::new(&gateway, "2024", json!({ "isa": isa }));
    let set = |who, resource, value| {
        let payload = json!({ "resource": resource, "value": value });
        scene.address(who, "character_state_change", "isa", ("resource_set", payload))
    };
    set(PLAYER, "luck", 1).ok();
    set(PLAYER, "luck", 2).refused("Only a DM");
    set(PLAYER, "inspiration", 1).refused("Only a DM");
    set(DM, "luck", 3).ok();
    assert_eq!(scene.sheet("isa", "resources/luck/value"), json!([3]));
}

#[test]
fn a_hindrance_to_another_and_a_blow_out_of_turn_wait_for_a_dm() {
    let gateway = unlimited_gateway();
    let change =
        |by| json!({ "effect": { "changes": [{ "path": "rolls.attack.bonus", "value": by }] } });
    let sting = json!({ "kind": "damage", "damage": { "base_dice": "3" } });
    let isa = caster([
        spell("bless", 0, json!({}), change(2)),
        spell("bane", 0, json!({}), change(-2)),
        spell("sting", 0, json!({ "casting_time": "1 reaction" }), sting),
    ]);
    let scene = Scene::new(&gateway, "2024", json!({ "isa": isa, "bo": {} }));
    for (spell, status) in [("bless", "committed"), ("bane", "pending_ruling")] {
        let payload = json!({ "spell_id": spell, "target_character_ids": ["@bo"] });
        let cast = scene.address(PLAYER, "character_action", "isa", ("cast_spell", payload));
        assert_eq!(cast.body()["status"], status);
    }
    let scene = scene.fight(json!({ "bo": {}, "isa": {} }));
    assert_eq!(casts(&scene, "sting", "bo").data()["status"], "pending_ruling");
    assert_eq!(scene.hp("bo"), 50);
    scene.cast("isa", "sting", json!({ "target_id": "@bo" })).ok();
    assert_eq!(scene.hp("bo"), 47);
}

#[test]
fn without_a_grid_a_stated_distance_has_to_be_walked() {
    let gateway = unlimited_gateway();
    let burst = json!({
        "kind": "damage", "damage": { "base_dice": "3" },
        "targeting": { "mode": "area", "area": { "shape": "cone", "length_ft": 15 } },
    });
    let burst = spell("burst", 0, json!({ "range": { "kind": "self" } }), burst);
    let scene =
        Scene::new(&gateway, "2024", json!({ "isa": merged(caster([burst]), brute()), "orc": {} }));
    let scene = scene.fight(json!({ "isa": {}, "orc": {} }));
    let apart = json!({ "actor_id": "@orc", "target_id": "@isa", "distance_ft": 30 });
    scene.patch("combatant_distance", apart).ok();
    scene.go("isa", json!({ "distance": 0 })).refused("above 0");
    scene.go("isa", json!({ "distance": 5 })).ok();
    scene.odds("isa", "orc", json!({})).refused("25 ft away");
    casts(&scene, "burst", "orc").refused("25 ft away");
    scene.go("isa", json!({ "distance": 10 })).ok();
    casts(&scene, "burst", "orc").ok();
    assert_eq!(scene.hp("orc"), 47);
}

#[test]
fn an_offer_that_nobody_takes_does_not_keep_a_fight_going() {
    let gateway = unlimited_gateway();
    let scene = Scene::new(&gateway, "2024", json!({ "isa": {}, "orc": {} }));
    let scene = scene.fight(json!({ "isa": {}, "orc": {} }));
    scene.act("isa", "ready", json!({ "trigger": "It moves." })).ok();
    scene.pass("isa");
    let open = json!({ "actor_id": "@isa", "action": "open", "payload": {
        "event": "It moves.", "candidates": [{ "id": "shout" }],
    } });
    scene.write(PLAYER, "combat_choice", open).ok();
    scene.by("orc", "combat_end_turn", json!({})).refused("pending choice");
    scene.dm("combat_end", json!({})).ok();
}

#[test]
fn loot_is_gained_once_and_its_charges_run_out() {
    let gateway = unlimited_gateway();
    let scene = Scene::new(&gateway, "2024", json!({ "isa": {} }));
    let healing = json!({ "kind": "healing", "healing": { "base_dice": "4" } });
    let wand = json!({ "id": "wand", "charges": { "value": 1 }, "resolution": healing });
    let ring = json!({ "id": "ring", "attunement": "required", "resolution": healing });
    let loot = json!({ "character_id": "@isa", "items": [wand, ring], "acquisition_id": "chest" });
    scene.campaign("loot_acquire", loot.clone()).ok();
    scene.campaign("loot_acquire", loot).refused("already");
    let scene = scene.fight(json!({ "isa": {} }));
    let wave = |id| scene.act("isa", "utilize", json!({ "payload": { "item_id": id } }));
    wave("ring").refused("attuned");
    wave("wand").ok();
    scene.pass("isa");
    wave("wand").refused("charges");
}

#[test]
fn the_roll_of_an_attacker_who_stays_unseen_is_not_shown_to_its_target() {
    let gateway = unlimited_gateway();
    let orc = merged(brute(), json!({ "combat": { "attacks_per_action": 2 } }));
    let scene = Scene::new(&gateway, "2024", json!({ "isa": {}, "orc": orc }));
    let sight = json!({ "actor_id": scene.ids["isa"], "can_view_private": true });
    scene.table.grant_in("actor", DM, PLAYER, sight).ok();
    let scene = scene.fight(json!({ "orc": {}, "isa": {} }));
    let shown = || {
        let id = scene.attack("orc", "isa", json!({})).data()["resolution_id"].clone();
        let query = json!({ "campaign_id": scene.table.id, "resolution_id": id });
        scene.send(PLAYER, "resolution_presentation", query)
    };
    shown().ok();
    scene.rule("orc", json!({ "add_conditions": ["invisible"] }));
    shown().refused("that you may see");
}
