//! Pending choices, and what a DM rules on.

use super::*;

#[test]
fn leaving_reach_and_readying_open_choices_that_the_turn_waits_for() {
    let gateway = unlimited_gateway();
    let isa = json!({ "combat": { "hp": { "value": 10, "max": 10 } } });
    let scene = Scene::new(&gateway, "2024", json!({ "isa": isa, "orc": brute() }));
    let scene = scene.fight(json!({ "isa": [1, 0], "orc": [0, 0] }));
    let provokes = |x, y| scene.walk("isa", x, y).body()["awaits_choice"] == true;
    let blow = || json!({ "actor_id": "@orc", "choice_id": scene.waiting(), "target_id": "@isa" });
    assert!(!provokes(1, 1) && provokes(2, 1));
    scene.by("isa", "combat_end_turn", json!({})).refused("pending choice");
    scene.dm("combat_end", json!({})).refused("pending choice");
    scene.answer("isa", "decline").refused("no pending choice");
    scene.write(PLAYER, "combat_reaction_attack", blow()).refused("control");
    scene.answer("orc", "decline").ok();
    assert!(!provokes(1, 1) && provokes(2, 1));
    scene.rig(10).dm("combat_reaction_attack", blow()).ok();
    assert!(!provokes(1, 1) && !provokes(2, 1), "its reaction is spent");
    scene.pass("isa orc");
    scene.act("isa", "disengage", json!({})).ok();
    assert!(!provokes(1, 1) && !provokes(2, 1) && !provokes(1, 1));
    scene.pass("isa orc");

    let open = json!({ "actor_id": "@isa", "action": "open", "payload": {
        "event": "It moves.", "candidates": [{ "id": "shout" }],
    } });
    let open = |who| scene.write(who, "combat_choice", open.clone());
    open(PLAYER).refused("readied");
    scene.act("isa", "ready", json!({})).refused("`trigger`");
    scene.act("isa", "ready", json!({ "trigger": "It moves." })).ok();
    scene.pass("isa");
    open(PLAYER).ok();
    let strike = json!({ "actor_id": "@isa", "choice_id": scene.waiting(), "target_id": "@orc" });
    scene.write(PLAYER, "combat_reaction_attack", strike).ok();
    assert_eq!(scene.status()["readied"], json!([]));
    open(DM).refused("no reaction");
    scene.pass("orc");
    open(DM).ok();
    scene.answer("isa", "sing").refused("shout, decline");
    scene.answer("isa", "shout").ok();
    assert_eq!(scene.combatant("isa", "turn_budget/reaction"), json!([0]));

    assert!(provokes(5, 1));
    scene.rig(10).dm("combat_reaction_attack", blow()).ok();
    assert_eq!(
        (scene.hp("isa"), scene.combatant("isa", "position")),
        (json!(0), json!([cell(1, 1)]))
    );
}

#[test]
fn a_hit_waits_only_for_a_defence_that_could_turn_it() {
    let gateway = unlimited_gateway();
    let effect = json!({ "changes": [{ "path": "derived.armor_class", "value": 5 }] });
    let time = json!({ "casting_time": "1 reaction", "duration": { "value": 1, "unit": "round" } });
    let isa = caster([spell("ward", 1, time, json!({ "effect": effect }))]);
    let orc = merged(brute(), json!({ "combat": { "attacks_per_action": 9 } }));
    let scene = Scene::new(&gateway, "2014", json!({ "isa": isa, "orc": orc }));
    let scene = scene.fight(json!({ "orc": {}, "isa": {} }));
    let waits =
        |roll| scene.rig(roll).attack("orc", "isa", json!({})).data()["awaits_choice"] == true;
    assert!(!waits(7) && !waits(13) && waits(12));
    assert_eq!(scene.hp("isa"), 45);
    assert_eq!(scene.answer("isa", "decline").told()["targets"][0]["damage"]["after_hp"], 40);
    assert!(waits(12));
    assert_eq!(scene.answer("isa", "ward").told()["targets"][1]["hit"], false);
    assert!(!waits(12));
    assert_eq!(
        scene.sheet("isa", "combat/hp/value spellcasting/spell_slots/1/value"),
        json!([40, 8])
    );
    assert_eq!(scene.pass("orc")["effects_expired"], json!(["ward"]));

    // Whatever befalls either side meanwhile, the choice can be settled.
    scene.pass("isa");
    assert!(waits(12));
    scene.rule("isa", json!({ "add_conditions": ["stunned"] }));
    scene.patch("combatant_departure", json!({ "actor_id": "@orc" })).ok();
    scene.answer("isa", "ward").refused("incapacitated");
    scene.answer("isa", "decline").ok();
    assert_eq!(scene.hp("isa"), 35);
    scene.dm("combat_end", json!({})).ok();
}

#[test]
fn what_the_data_leaves_open_writes_nothing_until_a_dm_rules() {
    let gateway = unlimited_gateway();
    let minute = json!({ "duration": { "value": 1, "unit": "minute" } });
    let mut isa = caster([spell("riddle", 1, minute, Value::Null)]);
    isa["content"]["features"] = json!([
        { "id": "trick", "description": "It dazzles.", "activation": { "type": "special" } },
    ]);
    let fang = weapon("fang", json!({ "damage_formula": "1", "on_hit_effect": "It burns." }));
    let orc = merged(armed([fang]), json!({ "combat": { "attacks_per_action": 2 } }));
    let scene = Scene::new(&gateway, "2024", json!({ "isa": isa, "orc": orc }));
    let scene = scene.fight(json!({ "isa": {}, "orc": {} }));
    let state = || json!([scene.table.read(DM).body(), scene.card("isa"), scene.status()]);
    let ruling =
        json!({ "summary": "It reels.", "damage": "3", "effect": { "conditions": ["blinded"] } });
    let ruling = json!({ "ruling": merged(ruling, json!({ "target_ids": ["@orc"] })) });
    for (tool, call, place) in [
        ("combat_use_activity", json!({ "activity_id": "trick" }), "declaration"),
        ("combat_common_action", json!({ "action": "improvise" }), "payload"),
        ("combat_cast_spell", json!({ "spell_id": "riddle" }), "declaration"),
    ] {
        let call = merged(call, json!({ "actor_id": "@isa", "idempotency_key": unique() }));
        let (before, ruled) = (state(), merged(call.clone(), json!({ place: ruling })));
        let asked = scene.dm(tool, call).data();
        assert_eq!(values_at(&asked, "status committed"), json!(["pending_ruling", false]));
        scene.write(PLAYER, tool, ruled.clone()).refused("Only a DM");
        assert_eq!(state(), before);
        assert_eq!(scene.dm(tool, ruled).data()["status"], "committed");
        scene.pass("isa orc");
    }
    let left = scene.sheet("orc", "combat/hp/value effects/2/duration/period");
    assert_eq!(left, json!([41, "minute"]));
    assert_eq!(scene.sheet("isa", "spellcasting/spell_slots/1/value"), json!([8]));
    scene.rule("orc", json!({ "remove_conditions": ["blinded"] }));
    scene.pass("isa");

    let burn = json!({ "ruling": { "summary": "It burns.", "damage": "6" } });
    for (word, hp) in [(json!({ "selection": { "id": "dismiss" } }), 49), (burn, 42)] {
        scene.rig(15).attack("orc", "isa", json!({})).ok();
        scene.answer("isa", "dismiss").refused("A DM settles");
        let word = merged(word, json!({ "choice_id": scene.waiting() }));
        scene.choice("isa", "on_hit_ruling", word).ok();
        assert_eq!((scene.hp("isa"), scene.waiting()), (json!(hp), Value::Null));
    }
}

#[test]
fn a_dm_who_declines_a_readied_action_ends_it_and_no_other_choice_does() {
    let gateway = unlimited_gateway();
    let scene = Scene::new(&gateway, "2024", json!({ "isa": brute(), "orc": {} }));
    let scene = scene.fight(json!({ "isa": [1, 0], "orc": [0, 0] }));
    scene.act("isa", "ready", json!({ "trigger": "It shouts." })).ok();
    scene.pass("isa");
    scene.walk("orc", 0, 3).ok();
    scene.answer("isa", "decline").ok();
    assert_eq!(each(&scene.status()["readied"], "actor_id"), [&*scene.ids["isa"]]);
    scene.choice("isa", "open", json!({ "event": "It shouts." })).ok();
    scene.answer("isa", "decline").ok();
    assert_eq!(scene.status()["readied"], json!([]));
}
