//! Damage, healing and dying.

use super::*;

fn hurt(scene: &Scene, name: &str, amount: i64, more: Value) -> Reply {
    scene.change(name, "damage", merged(json!({ "parts": [{ "amount": amount }] }), more))
}

#[test]
fn defences_come_before_temporary_hit_points_and_those_before_the_rest() {
    let gateway = unlimited_gateway();
    for (edition, poison_in_stone) in [("2014", 0), ("2024", 3)] {
        let isa = json!({ "traits": {
            "resistances": ["Fire", "acid"], "immunities": ["cold"],
            "vulnerabilities": ["thunder", "acid"], "condition_immunities": ["charmed"],
        } });
        let scene = Scene::new(&gateway, edition, json!({ "isa": isa }));
        let deal = |kind| {
            let parts =
                json!([{ "amount": 3, "damage_type": kind }, { "amount": 4, "damage_type": kind }]);
            scene.change("isa", "damage", json!({ "parts": parts })).told()
        };
        let kinds = ["fire", "cold", "thunder", "acid", "force"];
        assert_eq!(kinds.map(|kind| deal(kind)["applied_amount"].clone()), [3, 0, 14, 6, 7]);
        let heal = |amount, temporary| {
            let healed =
                scene.change("isa", "heal", json!({ "amount": amount, "temporary": temporary }));
            values_at(&healed.told(), "after_hp after_temp")
        };
        assert_eq!([heal(5, true), heal(4, true)], [json!([20, 5]), json!([20, 5])]);
        assert_eq!(values_at(&deal("fire"), "after_hp after_temp"), json!([20, 2]));
        assert_eq!(values_at(&deal("force"), "absorbed_temp after_hp"), json!([2, 15]));
        assert_eq!(heal(99, false), json!([50, 0]));
        let stone = json!({ "name": "Stone", "conditions": ["petrified", "poisoned", "charmed"] });
        scene.change("isa", "effect_add", json!({ "effect": stone })).ok();
        assert_eq!(scene.conditions("isa"), json!(["incapacitated", "petrified"]));
        assert_eq!(
            ["fire", "poison"].map(|it| deal(it)["applied_amount"].clone()),
            [3, poison_in_stone]
        );
    }
}

#[test]
fn the_dying_save_stabilize_wake_or_die() {
    let gateway = unlimited_gateway();
    let scene = Scene::new(&gateway, "2014", json!({ "isa": {}, "bo": {}, "orc": {} }));
    let (nothing, down) = (|| json!({}), json!(["incapacitated", "prone", "unconscious"]));
    let save = |roll| {
        let reply = scene.rig(roll).change("isa", "death_save", nothing());
        values_at(&reply.told(), "successes failures outcome")
    };
    let is_dead = |name, amount, more| hurt(&scene, name, amount, more).told()["dead"] == true;
    scene.change("isa", "death_save", nothing()).refused("not dying");
    assert!(!is_dead("isa", 99, nothing()) && is_dead("bo", 100, nothing()));
    assert!(is_dead("orc", 50, nothing()));
    assert_eq!(scene.conditions("isa"), down);
    assert_eq!([save(9), save(10)], [json!([0, 1, "dying"]), json!([1, 1, "dying"])]);
    assert_eq!([save(19), save(10)], [json!([2, 1, "dying"]), json!([3, 1, "stable"])]);
    scene.change("isa", "stabilize", nothing()).refused("not dying");
    assert!(!is_dead("isa", 1, json!({ "critical": true })));
    assert_eq!(
        scene.sheet("isa", "combat/death_saves")[0],
        json!({ "successes": 0, "failures": 2 })
    );
    assert_eq!((save(20)[2].clone(), scene.hp("isa")), (json!("revived"), json!(1)));
    assert_eq!(scene.conditions("isa"), json!(["prone"]));
    assert!(!is_dead("isa", 1, nothing()));
    assert_eq!(save(1), json!([0, 2, "dying"]));
    assert!(is_dead("isa", 1, nothing()));
    scene.change("isa", "heal", json!({ "amount": 5 })).refused("dead");
    scene.change("isa", "revive", nothing()).ok();
    scene.change("isa", "revive", nothing()).refused("not dead");

    hurt(&scene, "isa", 1, nothing()).ok();
    let wake =
        || scene.campaign("stable_recovery", json!({ "members": [{ "character_id": "@isa" }] }));
    wake().refused("not stable");
    scene.change("isa", "stabilize", nothing()).ok();
    scene.rig_dice(&[(4, 3)]);
    assert_eq!(
        (wake().body()["game_time"]["elapsed_ticks"].clone(), scene.hp("isa")),
        (json!(1800), json!(1))
    );

    scene.change("bo", "revive", nothing()).ok();
    let scene = scene.fight(json!({ "bo": {}, "isa": {} }));
    scene.rule("isa", json!({ "damage": "1" }));
    assert_eq!(scene.rig(1).pass("bo")["death_saves"][0]["failures"], 2);
    scene.pass("isa");
    let turned = scene.rig(5).pass("bo");
    assert_eq!(values_at(&turned, "death_saves/0/outcome combat/turn_index"), json!(["dead", 0]));
}

#[test]
fn a_knockout_leaves_no_hit_points_in_2014_and_one_in_2024() {
    let gateway = unlimited_gateway();
    for (edition, left) in [("2014", 0), ("2024", 1)] {
        let frail = json!({ "combat": { "hp": { "value": 2, "max": 2 } } });
        let scene = Scene::new(&gateway, edition, json!({ "isa": brute(), "imp": frail }));
        hurt(&scene, "imp", 5, json!({ "knock_out": true })).refused("needs `melee`");
        let scene = scene.fight(json!({ "isa": {}, "imp": {} }));
        let blow = scene.rig(10).attack("isa", "imp", json!({ "knock_out": true })).told();
        assert_eq!(values_at(&blow["damage"], "after_hp dead"), json!([left, false]));
        assert!(scene.conditions("imp").to_string().contains("unconscious"));
        assert_eq!(scene.pass("isa")["death_saves"], json!([]));
    }
}
