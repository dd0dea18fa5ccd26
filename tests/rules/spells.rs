//! Spells and activities.

use super::*;

fn at(name: &str) -> Value {
    json!({ "target_id": format!("@{name}") })
}

fn within(feet: i64) -> Value {
    json!({ "range": { "kind": "distance", "normal_ft": feet } })
}

fn blast(area: Value) -> Value {
    let damage = json!({ "base_dice": "9", "per_slot_dice": "2", "damage_type": "fire" });
    json!({
        "kind": "saving_throw", "targeting": { "mode": "area", "area": area },
        "save": { "ability": "dexterity", "success": "half", "damage": damage },
    })
}

fn mend(time: &str) -> Value {
    let healing =
        json!({ "base_dice": "2", "per_slot_dice": "10", "add_spellcasting_modifier": true });
    let definition = json!({ "casting_time": time, "range": { "kind": "touch" } });
    spell(time, 1, definition, json!({ "kind": "healing", "healing": healing }))
}

#[test]
fn attack_save_area_dart_and_healing_spells_commit_by_themselves() {
    let gateway = unlimited_gateway();
    let own = json!({ "range": { "kind": "self" } });
    let spark = json!({ "base_dice": "1", "cantrip_dice": { "5": "2", "11": "3" } });
    let beams =
        json!({ "mode": "ranged", "damage": spark, "count": { "more_at_levels": [5, 11] } });
    let darts = json!({
        "kind": "damage", "damage": { "base_dice": "2" },
        "count": { "base": 3, "per_slot_above": 1 },
    });
    let isa = caster([
        spell("beams", 0, within(15), json!({ "kind": "spell_attack", "attack": beams })),
        spell(
            "jolt",
            0,
            json!({}),
            json!({ "kind": "spell_attack", "attack": { "damage": spark } }),
        ),
        spell("darts", 1, within(120), darts),
        spell("ball", 2, within(20), blast(json!({ "shape": "sphere", "radius_ft": 5 }))),
        spell("cone", 1, own.clone(), blast(json!({ "shape": "cone", "length_ft": 15 }))),
        spell("wave", 1, own, blast(json!({ "shape": "cube", "length_ft": 15 }))),
        mend("action"),
    ]);
    let scene = Scene::new(&gateway, "2024", json!({ "isa": isa, "orc": {}, "imp": {} }));
    let scene = scene.fight(json!({ "isa": [0, 1], "orc": [3, 1], "imp": [4, 1] }));
    let aim = |x, y| json!({ "origin": cell(x, y) });
    for (id, declaration, why) in [
        ("beams", at("imp"), "Out of range"),
        ("jolt", at("orc"), "Out of range"),
        ("action", at("orc"), "Out of range"),
        ("ball", aim(5, 1), "Out of range"),
        ("wave", aim(3, 1), "Out of range"),
        ("ball", json!({}), "origin"),
        ("darts", json!({ "target_ids": ["@orc", "@imp"] }), "one for each of 3"),
        ("darts", merged(at("orc"), json!({ "context": { "cover": "total" } })), "total cover"),
        ("wish", json!({}), "no spell"),
    ] {
        scene.cast("isa", id, declaration).refused(why);
    }
    let cast = |id, level, declaration, paths| {
        let call = json!({ "spell_id": id, "cast_level": level, "declaration": declaration });
        let told = scene.by("isa", "combat_cast_spell", call).told();
        scene.pass("isa orc imp");
        Value::from_iter(told["targets"].as_array().unwrap().iter().map(|it| values_at(it, paths)))
    };
    scene.rig_dice(&[(20, 4), (20, 3)]);
    let beams = cast("beams", 0, at("orc"), "hit attack/damage/hp_damage");
    assert_eq!(beams, json!([[true, 2], [false, null]]));
    let shared = json!({ "target_ids": ["@orc", "@imp", "@orc", "@orc"] });
    assert_eq!(cast("darts", 2, shared, "damage/after_hp"), json!([[46], [48], [44], [42]]));
    scene.rig_dice(&[(20, 13), (20, 14)]);
    assert_eq!(
        cast("ball", 3, aim(4, 2), "saved damage/hp_damage"),
        json!([[false, 11], [true, 5]])
    );
    scene.rig(12);
    let covered = merged(aim(1, 1), json!({ "context": { "cover": "half" } }));
    assert_eq!(cast("cone", 1, covered, "save/total saved"), json!([[14, true]]));
    assert_eq!(cast("wave", 1, aim(2, 1), "target_id"), json!([[scene.ids["orc"]]]));
    scene.rule("isa", json!({ "damage": "20" }));
    assert_eq!(cast("action", 2, json!({}), "healing/after_hp"), json!([[45]]));
    let slots = &scene.sheet("isa", "spellcasting/spell_slots")[0];
    assert_eq!(values_at(slots, "1/value 2/value 3/value"), json!([7, 7, 8]));
}

#[test]
fn each_edition_limits_the_spells_of_a_turn_and_activities_run_out() {
    let gateway = unlimited_gateway();
    let surge = json!({
        "id": "surge", "activation": { "type": "special" }, "resolution": { "extra_actions": 1 },
        "uses": { "value": 1, "max": 1 }, "recharge_on": 5,
    });
    for (edition, limit) in [("2014", "only a cantrip"), ("2024", "one spell slot")] {
        let cantrip = merged(mend("1 action"), json!({ "level": 0 }));
        let mut isa = caster([mend("action"), mend("bonus action"), cantrip]);
        isa["content"]["activities"] = json!([surge]);
        let scene =
            Scene::new(&gateway, edition, json!({ "isa": isa })).fight(json!({ "isa": {} }));
        let cast = |id| scene.cast("isa", id, json!({}));
        let surge = || scene.by("isa", "combat_use_activity", json!({ "activity_id": "surge" }));
        cast("bonus action").ok();
        cast("action").refused(limit);
        cast("1 action").ok();
        cast("1 action").refused("no action left");
        scene.pass("isa");
        surge().ok();
        cast("action").ok();
        assert_eq!(cast("action").is_ok(), edition == "2014");
        for (roll, is_back) in [(4, false), (5, true)] {
            scene.rig_dice(&[(6, roll)]).pass("isa");
            assert_eq!(surge().is_ok(), is_back);
        }
    }
}

#[test]
fn concentration_holds_an_effect_until_a_save_damage_or_time_ends_it() {
    let gateway = unlimited_gateway();
    for (edition, hardest) in [("2014", 40), ("2024", 30)] {
        let lasting = json!({ "duration": { "value": 2, "unit": "round", "concentration": true } });
        let hold = json!({ "conditions": ["paralyzed"], "save_ends": { "ability": "wisdom" } });
        let mut isa = caster([
            spell("hold", 1, lasting.clone(), json!({ "effect": hold })),
            spell("veil", 0, lasting, json!({ "effect": { "conditions": ["invisible"] } })),
        ]);
        isa["combat"]["hp"] = json!({ "value": 200, "max": 200 });
        let scene = Scene::new(&gateway, edition, json!({ "isa": isa, "orc": {} }));
        let scene = scene.fight(json!({ "isa": {}, "orc": {} }));
        let is_held = || scene.conditions("orc") != json!([]);
        let hold = || drop(scene.cast("isa", "hold", at("orc")).data());
        let hurt = |amount| {
            let told = scene.rig(10).rule("isa", json!({ "damage": amount }));
            values_at(&told["result"]["targets"][0]["damage"]["concentration"], "dc success")
        };
        let round = |save| {
            scene.pass("isa");
            scene.rig(save).pass("orc");
            is_held()
        };
        hold();
        assert_eq!((hurt("21"), is_held()), (json!([10, true]), true));
        assert!(round(13) && !round(13), "it lasts two rounds");
        hold();
        assert!(!round(14));
        hold();
        assert!(round(1));
        scene.cast("isa", "veil", json!({})).ok();
        assert_eq!((is_held(), scene.conditions("isa")), (false, json!(["invisible"])));
        assert_eq!((hurt("80"), scene.conditions("isa")), (json!([hardest, false]), json!([])));
        round(1);
        hold();
        scene.rule("isa", json!({ "add_conditions": ["stunned"] }));
        assert!(!is_held());
    }
}

#[test]
fn outside_a_fight_spells_are_paid_by_slot_pact_ritual_feature_or_item() {
    let gateway = unlimited_gateway();
    let sources = json!([{ "source_key": "gift", "resource_key": "grace" }]);
    let access =
        json!({ "prepared": true, "ritual_available": true, "feature_casting_sources": sources });
    let sleep =
        spell("sleep", 0, json!({}), json!({ "effect": { "conditions": ["unconscious"] } }));
    let mut isa =
        caster([merged(mend("action"), json!({ "access": access })), mend("hour"), sleep]);
    isa["spellcasting"] = json!({
        "spell_slots": { "1": { "value": 1 } }, "pact_magic": { "value": 1, "slot_level": 3 },
        "preparation": { "mode": "prepared" },
    });
    isa["resources"] = json!({ "grace": { "value": 3 } });
    isa["inventory"]["items"] = json!([{
        "id": "wand", "charges": { "value": 1, "max": 3 }, "mechanics": { "spell_ids": ["action"] },
    }]);
    isa["content"]["feats"] = json!([
        {
            "id": "glow", "resource_key": "grace", "activation": { "cost": 2 },
            "resolution": { "effect": {} },
        },
        { "id": "tough", "activation": { "type": "passive" } },
    ]);
    let scene = Scene::new(&gateway, "2024", json!({ "isa": isa, "bo": {} }));
    let act =
        |who, action, payload| scene.address(who, "character_action", "isa", (action, payload));
    let cast = |more| act(PLAYER, "cast_spell", merged(json!({ "spell_id": "action" }), more));
    let feat = |id| act(PLAYER, "use_activity", json!({ "activity_id": id }));
    cast(json!({ "spell_id": "hour" })).refused("not prepared");
    cast(json!({ "cast_level": 0 })).refused("below");
    assert_eq!([(); 2].map(|()| cast(json!({})).told()["cast_level"].clone()), [1, 3]);
    cast(json!({})).refused("No spell slot");
    cast(json!({ "ritual": true })).ok();
    assert_eq!(scene.table.read(DM).body()["state"]["game_time"]["elapsed_ticks"], 100);
    feat("glow").ok();
    feat("glow").refused("not enough");
    feat("tough").refused("passive");
    for means in [json!({ "feature_cast_source": "gift" }), json!({ "source_item_id": "wand" })] {
        cast(means.clone()).ok();
        cast(means).refused("not enough");
    }
    let on_bo = json!({ "spell_id": "sleep", "target_character_ids": ["@bo"] });
    assert_eq!(cast(on_bo.clone()).data()["status"], "pending_ruling");
    assert_eq!(scene.conditions("bo"), json!([]));
    act(DM, "cast_spell", on_bo).ok();
    assert_eq!(scene.conditions("bo"), json!(["incapacitated", "prone", "unconscious"]));
}

#[test]
fn sagasmiths_standard_cards_work_and_a_bare_activity_is_only_paid_for() {
    let gateway = unlimited_gateway();
    let card = |id: &str, more| {
        merged(json!({ "id": id, "mechanic_refs": [format!("dnd5e.core.{id}")] }), more)
    };
    let mut isa = caster([
        card("spell.magic_missile", json!({ "level": 1 })),
        card("spell.mage_armor", json!({ "level": 1 })),
    ]);
    let free = json!({ "activation": { "type": "special" }, "uses": { "value": 1 } });
    isa["content"]["features"] =
        json!([card("activity.action_surge", free.clone()), merged(free, json!({ "id": "wink" }))]);
    let scene = Scene::new(&gateway, "2014", json!({ "isa": isa, "orc": {} }));
    let scene = scene.fight(json!({ "isa": {}, "orc": {} }));
    let try_to = |id| scene.by("isa", "combat_use_activity", json!({ "activity_id": id }));
    scene.rig_dice(&[(4, 1), (4, 2), (4, 3)]).cast("isa", "spell.magic_missile", at("orc")).ok();
    assert_eq!(scene.hp("orc"), 41);
    scene.cast("isa", "spell.mage_armor", at("isa")).refused("no action");
    try_to("activity.action_surge").ok();
    scene.cast("isa", "spell.mage_armor", at("isa")).ok();
    assert_eq!(scene.card("isa")["derived"]["armor_class"], 13);
    assert_eq!(try_to("wink").told()["activity_id"], "wink");
    try_to("wink").refused("not enough");
}

#[test]
fn each_target_of_a_save_has_the_cover_that_a_dm_gives_it() {
    let gateway = unlimited_gateway();
    let ball = spell("ball", 0, within(60), blast(json!({ "shape": "sphere", "radius_ft": 20 })));
    let scene =
        Scene::new(&gateway, "2024", json!({ "isa": caster([ball]), "orc": {}, "imp": {} }));
    let scene = scene.fight(json!({ "isa": {}, "orc": {}, "imp": {} }));
    let covers = json!({ "target_contexts": [
        { "target_id": "@orc", "cover": "half" }, { "target_id": "@imp", "cover": "total" },
    ] });
    let call = json!({ "actor_id": "@isa", "spell_id": "ball", "declaration": covers });
    for (who, left) in [(DM, [46, 50]), (PLAYER, [37, 41])] {
        scene.rig_dice(&[(20, 12), (20, 12)]).write(who, "combat_cast_spell", call.clone()).ok();
        assert_eq!([scene.hp("orc"), scene.hp("imp")], left);
        scene.pass("isa orc imp");
    }
}
