//! Weapon attacks, and what conditions do to them.

use super::*;

fn warrior() -> Value {
    let bow = json!({
        "attack_type": "ranged", "damage_formula": "1", "ammunition_item_id": "arrows",
        "normal_range_ft": 20, "long_range_ft": 40,
    });
    let dagger = json!({
        "damage_formula": "2", "properties": ["Light", "finesse"],
        "thrown_normal_range_ft": 10, "thrown_long_range_ft": 20,
    });
    let sword = json!({
        "damage_formula": "1d8", "versatile_damage_formula": "1d10", "magic_bonus": 1,
        "additional_damage": [{ "damage_formula": "1d4", "damage_type": "fire" }],
    });
    let items = [
        weapon("sword", sword),
        weapon("bow", bow),
        merged(weapon("dagger", dagger), json!({ "quantity": 2 })),
        weapon("pike", json!({ "damage_formula": "1", "reach_ft": 10, "proficient": false })),
        json!({ "id": "arrows", "kind": "ammunition", "quantity": 1 }),
    ];
    let abilities = json!({ "strength": { "score": 14 }, "dexterity": { "score": 18 } });
    merged(armed(items), json!({ "abilities": abilities, "combat": { "attacks_per_action": 2 } }))
}

#[test]
fn an_attack_needs_reach_or_range_and_pays_from_the_turn() {
    let gateway = unlimited_gateway();
    let cast = json!({ "isa": warrior(), "orc": {}, "imp": {}, "ogre": {} });
    let entries = json!({ "isa": [0, 0], "orc": [2, 2], "imp": [8, 0], "ogre": [9, 0] });
    let scene = Scene::new(&gateway, "2024", cast).fight(entries);
    let with = |id| json!({ "weapon_id": id });
    let thrown = |id| json!({ "weapon_id": id, "attack_mode": "ranged" });
    let cover = |cover| json!({ "weapon_id": "pike", "context": { "cover": cover } });
    for (target, action, why) in [
        ("orc", with("sword"), "Out of range"),
        ("ogre", with("bow"), "Out of range"),
        ("imp", thrown("dagger"), "Out of range"),
        ("orc", thrown("sword"), "no thrown range"),
        ("orc", with("spoon"), "no such weapon"),
        ("orc", cover("total"), "total cover"),
        ("isa", with("sword"), "themselves"),
        ("orc", json!({ "weapon_id": "dagger", "light_extra_attack": true }), "after the first"),
    ] {
        scene.attack("isa", target, action).refused(why);
    }
    for (target, action, expected) in [
        ("orc", cover("half"), json!([2, 12, "normal"])),
        ("orc", cover("three_quarters"), json!([2, 15, "normal"])),
        ("orc", with("bow"), json!([6, 10, "normal"])),
        ("imp", with("bow"), json!([6, 10, "disadvantage"])),
        ("orc", thrown("dagger"), json!([6, 10, "normal"])),
    ] {
        let odds = scene.odds("isa", target, action).data();
        assert_eq!(values_at(&odds, "attack_bonus armor_class roll_mode"), expected);
    }
    scene.walk("isa", 1, 1).ok();
    assert_eq!(scene.odds("isa", "orc", with("bow")).data()["roll_mode"], "disadvantage");
    scene.attack("isa", "ogre", with("bow")).ok();
    scene.attack("isa", "ogre", with("bow")).refused("no ammunition");

    let swing = |roll, action| {
        values_at(&scene.rig(roll).attack("isa", "orc", action).told(), "hit damage/expression")
    };
    assert_eq!(swing(4, with("dagger")), json!([true, "2+4"]));
    scene.attack("isa", "orc", with("dagger")).refused("no action left");
    let extra = json!({ "weapon_id": "dagger", "light_extra_attack": true });
    assert_eq!(swing(4, extra.clone()), json!([true, "2"]));
    scene.attack("isa", "orc", extra).refused("no bonus action");
    scene.pass("isa orc imp ogre");
    assert_eq!(swing(4, json!({})), json!([false, null]));
    assert_eq!(swing(5, json!({ "weapon_grip": "two_handed" })), json!([true, "1d10+3+1d4"]));
    scene.pass("isa orc imp ogre");
    let change =
        |path, value| json!({ "effect": { "changes": [{ "path": path, "value": value }] } });
    scene.rule("isa", change("rolls.attack.bonus", 100));
    assert_eq!(swing(1, json!({})), json!([false, null]));
    assert_eq!(swing(2, with("unarmed-strike")), json!([true, "1+2"]));
    scene.pass("isa orc imp ogre");
    scene.rule("orc", change("derived.armor_class", 500));
    assert_eq!(swing(20, json!({})), json!([true, "2d8+3+2d4"]));

    let claim = json!({ "actor_id": "@isa", "target_id": "@orc", "action": {
        "context": { "advantage": true },
    } });
    let seen = scene.write(PLAYER, "combat_resolve_attack", claim).told();
    assert_eq!(values_at(&seen, "rolls/1 armor_class"), json!([null, null]));
}

#[test]
fn each_condition_changes_attacks_saves_and_speed() {
    let gateway = unlimited_gateway();
    let (plain, better, worse, none) = ("normal", "advantage", "disadvantage", Value::Null);
    for edition in EDITIONS {
        let scene = Scene::new(&gateway, edition, json!({ "isa": {}, "orc": {} }));
        let scene = scene.fight(json!({ "isa": {}, "orc": {} }));
        let (grappled, stunned) = if edition == "2014" { (plain, 0) } else { (worse, 30) };
        // Its own attack, one against it, whether a hit is critical, a Dexterity save, its speed.
        for (condition, expected) in [
            ("blinded", json!([worse, better, false, plain, null, 30])),
            ("deafened", json!([plain, plain, false, plain, null, 30])),
            ("frightened", json!([worse, plain, false, plain, null, 30])),
            ("grappled", json!([grappled, plain, false, plain, null, 0])),
            ("incapacitated", json!([none, plain, false, plain, null, 30])),
            ("invisible", json!([better, worse, false, plain, null, 30])),
            ("paralyzed", json!([none, better, true, plain, true, 0])),
            ("petrified", json!([none, better, false, plain, true, 0])),
            ("poisoned", json!([worse, plain, false, plain, null, 30])),
            ("prone", json!([worse, better, false, plain, null, 30])),
            ("restrained", json!([worse, better, false, worse, null, 0])),
            ("stunned", json!([none, better, false, plain, true, stunned])),
            ("unconscious", json!([none, better, true, plain, true, 0])),
        ] {
            let give = json!({ "add_conditions": [condition] });
            let speed = scene.rule("isa", give.clone())["combat"]["combatants"][0].clone();
            let own = scene.odds("isa", "orc", json!({}));
            let own = own.is_ok().then(|| own.data());
            let lift = json!({ "remove_conditions": [condition, "prone"] });
            scene.rule("isa", lift.clone());
            scene.rule("orc", give);
            let against = scene.odds("isa", "orc", json!({})).data();
            let save = scene.rule("orc", json!({ "save": { "ability": "dexterity", "dc": 0 } }));
            scene.rule("orc", lift);
            let all = json!([own, against, save["result"]["targets"][0]["save"], speed]);
            let paths = "0/roll_mode 1/roll_mode 1/automatic_critical 2/roll_mode \
                         2/automatic_failure 3/turn_budget/speed";
            assert_eq!(values_at(&all, paths), expected, "{condition} in {edition}");
        }
        scene.rule("isa", json!({ "add_conditions": ["incapacitated"] }));
        assert_eq!(scene.go("isa", json!({ "distance": 30 })).body()["feet_spent"], 30);
    }
}

#[test]
fn fear_charm_help_and_a_grip_depend_on_who_and_where() {
    let gateway = unlimited_gateway();
    let cast = json!({ "isa": warrior(), "bo": {}, "orc": {}, "imp": {} });
    let entries = json!({ "bo": [0, 5], "isa": [0, 0], "orc": [1, 0], "imp": [4, 0] });
    let scene = Scene::new(&gateway, "2024", cast).fight(entries);
    let from = |source, condition| {
        let effect = json!({ "id": "spell", "conditions": [condition] });
        scene.rule(source, json!({ "target_ids": ["@isa"], "effect": effect }));
    };
    scene.act("bo", "help", json!({ "target_id": "@orc" })).refused("within 5 ft");
    scene.act("bo", "help", json!({ "target_id": "@isa" })).ok();
    scene.pass("bo");
    assert_eq!(scene.mode("isa", "orc"), "normal");
    scene.go("bo", json!({ "destination": cell(1, 1), "movement_mode": "forced" })).ok();
    assert_eq!(scene.mode("isa", "orc"), "advantage");
    scene.rule("bo", json!({ "add_conditions": ["stunned"] }));
    from("orc", "charmed");
    scene.attack("isa", "orc", json!({})).refused("charmed");
    from("imp", "frightened");
    assert_eq!(scene.mode("isa", "orc"), "disadvantage");
    scene.walk("isa", 2, 0).refused("closer");
    scene.patch("combatant_visibility", json!({ "actor_id": "@imp", "hidden": true })).ok();
    assert_eq!(scene.mode("isa", "orc"), "normal");
    from("orc", "grappled");
    assert_eq!(scene.mode("isa", "orc"), "normal");
    scene.patch("combatant_departure", json!({ "actor_id": "@orc" })).ok();
    assert_eq!(scene.conditions("isa"), json!([]));
    scene.patch("combatant_visibility", json!({ "actor_id": "@imp", "hidden": false })).ok();
    scene.rule("imp", json!({ "add_conditions": ["prone"] }));
    let shot = scene.odds("isa", "imp", json!({ "weapon_id": "bow" })).data();
    assert_eq!(shot["roll_mode"], "disadvantage");
}
