//! Between fights: rests, the clock, rewards and goods.

use super::*;

#[test]
fn a_rest_brings_back_what_is_due_to_it() {
    let gateway = unlimited_gateway();
    for (edition, hit_dice, from_a_one) in [("2014", 3, 0), ("2024", 6, 1)] {
        let pool = |when| json!({ "value": 0, "max": 3, "recovers_on": when });
        let amounts = json!({ "recovery_amounts": { "short_rest": 1, "long_rest": "all" } });
        let isa = json!({
            "abilities": { "constitution": { "score": 6 } },
            "combat": {
                "hp": { "value": 10, "max": 50, "temp": 4 }, "exhaustion": 2,
                "hit_dice": { "d8": { "value": 2, "max": 6 } },
            },
            "resources": {
                "a": pool("short_rest"), "b": pool("long_rest"), "c": pool("manual"),
                "d": merged(pool("short_rest"), amounts), "e": pool("dawn"),
            },
            "spellcasting": { "spell_slots": { "1": pool("none") }, "pact_magic": pool("none") },
            "content": { "spells": [{ "id": "light" }] },
            "effects": [{ "id": "ward", "duration": { "period": "long_rest" } }],
        });
        let scene = Scene::new(&gateway, edition, json!({ "isa": isa }));
        let rest = |kind, more| {
            let members = [merged(json!({ "character_id": "@isa" }), more)];
            scene.campaign("party_rest", json!({ "rest_type": kind, "members": members }))
        };
        let spend = |count| json!({ "hit_dice_spends": [{ "key": "d8", "count": count }] });
        let state = || {
            let sheet = &scene.card("isa")["sheet"];
            json!([
                values_at(&sheet["combat"], "hp/value hp/temp exhaustion hit_dice/d8/value"),
                values_at(&sheet["resources"], "a/value b/value c/value d/value e/value"),
                values_at(&sheet["spellcasting"], "spell_slots/1/value pact_magic/value"),
                sheet["effects"][0]["id"],
            ])
        };
        rest("short_rest", spend(3)).refused("not enough");
        rest("long_rest", spend(1)).refused("short rest");
        rest("long_rest", json!({ "expected_revision": 9 })).refused("revision");
        scene.rig_dice(&[(8, 7), (8, 1)]);
        assert_eq!(rest("short_rest", spend(2)).body()["game_time"]["elapsed_ticks"], 600);
        assert_eq!(state(), json!([[15 + from_a_one, 4, 2, 0], [3, 0, 0, 1, 0], [0, 3], "ward"]));
        rest("long_rest", json!({ "prepared_spell_ids": ["dark"] })).refused("no spell");
        rest("long_rest", json!({ "prepared_spell_ids": ["light"] })).ok();
        assert_eq!(state(), json!([[50, 0, 1, hit_dice], [3, 3, 0, 3, 3], [3, 3], null]));
        assert_eq!(scene.sheet("isa", "content/spells/0/access/prepared"), json!([true]));
        for (hours, is_allowed) in [(15, false), (1, true)] {
            scene.campaign("clock_advance", json!({ "period": "hour", "count": hours })).ok();
            assert_eq!(rest("long_rest", json!({})).is_ok(), is_allowed);
        }
    }
}

#[test]
fn a_dm_keeps_the_clock_the_goods_and_the_rewards() {
    let gateway = unlimited_gateway();
    let isa = json!({
        "progression": { "classes": [{ "name": "Fighter", "hit_die": 10 }] },
        "abilities": { "constitution": { "score": 14 } },
        "combat": {
            "hp": { "value": 5, "max": 12 }, "hit_dice": { "fighter:d10": { "value": 1 } },
        },
        "spellcasting": { "pact_magic": { "value": 2 } },
    });
    let scene = Scene::new(&gateway, "2024", json!({ "isa": isa }));
    let (change, read) = (|action, it| scene.campaign(action, it), || scene.table.read(DM).body());
    change("update", json!({ "name": " Embers ", "party_notes": "North." })).ok();
    change("update", json!({ "day": 3 })).refused("day");
    assert_eq!(values_at(&read(), "name state/party/notes"), json!(["Embers", "North."]));

    change("clock_set", json!({ "day": 3, "hour": 23, "minute": 30 })).ok();
    let hour = json!({ "period": "hour", "remaining": 1 });
    change("effect_add", json!({ "effect": { "name": "Fog", "duration": hour } })).ok();
    change("effect_add", json!({ "effect": { "name": "War" } })).ok();
    scene
        .change("isa", "effect_add", json!({ "effect": { "name": "Glee", "duration": hour } }))
        .ok();
    let wait =
        |count| change("clock_advance", json!({ "period": "minute", "count": count })).body();
    let paths = "world_time/day world_time/hour world_time/minute effects_expired";
    assert_eq!(values_at(&wait(59), paths), json!([4, 0, 29, []]));
    assert_eq!(values_at(&wait(1), paths), json!([4, 0, 30, ["Glee"]]));
    change("clock_advance", json!({ "period": "day", "expected_elapsed_ticks": 1 }))
        .refused("15000");
    change("effect_remove", json!({ "effect_id": "Fog" })).refused("no effect");
    change("effect_remove", json!({ "effect_id": "War" })).ok();

    let healing = json!({ "kind": "healing", "healing": { "base_dice": "4" } });
    let potions =
        json!({ "id": "potion", "kind": "consumable", "quantity": 2, "resolution": healing });
    for _ in 0..2 {
        change("loot_acquire", json!({ "coins": { "gp": 5 }, "items": [potions] })).ok();
    }
    change("loot_acquire", json!({ "items": [{ "id": "potion" }] })).refused("Another kind");
    change("currency_spend", json!({ "coins": { "gp": 11 } })).refused("has 10 gp");
    change("currency_spend", json!({ "coins": { "gold": 1 } })).refused("no coin");
    change("currency_spend", json!({ "coins": { "gp": 3 } })).ok();
    change("item_spend", json!({ "item_id": "potion", "quantity": 5 })).refused("only 4");
    change("item_spend", json!({ "item_id": "potion", "quantity": 2 })).ok();
    change("consumable_use", json!({ "item_id": "potion", "target_character_id": "@isa" })).ok();
    change("loot_acquire", json!({ "coins": { "sp": 2 }, "character_id": "@isa" })).ok();
    let goods =
        values_at(&read()["state"]["party"]["inventory"], "wallet/gp wallet/sp items/0/quantity");
    assert_eq!(goods, json!([7, 0, 1]));
    assert_eq!(scene.sheet("isa", "combat/hp/value inventory/wallet/sp"), json!([9, 2]));

    let award = |xp| {
        change("experience_award", json!({ "awards": [{ "character_id": "@isa", "amount": xp }] }))
    };
    let advance = |payload| scene.change("isa", "level_advance", payload);
    award(299).refused("milestones");
    change("advancement_configure", json!({ "mode": "xp" })).ok();
    assert_eq!(award(299).body()["can_advance"], Value::Null);
    advance(json!({ "class_name": "Fighter" })).refused("lacks the experience");
    assert_eq!(award(601).body()["can_advance"], json!([scene.ids["isa"]]));
    advance(json!({ "class_name": " fighter " })).ok();
    advance(json!({ "class_name": "Wizard" })).refused("`hit_die`");
    scene.rig_dice(&[(6, 1)]);
    advance(json!({ "class_name": "Wizard", "hit_die": 6, "hp_method": "rolled" })).ok();
    let paths = "progression/level progression/classes/0/level combat/hp/max \
                 combat/hit_dice/fighter:d10/max combat/hit_dice/d6/max";
    assert_eq!(scene.sheet("isa", paths), json!([3, 2, 23, 2, 1]));

    let set = |key, value| {
        scene.change("isa", "resource_set", json!({ "resource": key, "value": value }))
    };
    set("pact_magic", 3).refused("at most 2");
    set("luck", 1).refused("no resource");
    set("pact_magic", 1).ok();
    set("inspiration", 1).ok();
    assert_eq!(
        scene.sheet("isa", "spellcasting/pact_magic/value combat/inspiration"),
        json!([1, true])
    );
    for (action, left) in [("knock_prone", json!(["prone"])), ("stand", json!([]))] {
        scene.address(PLAYER, "character_state_change", "isa", (action, json!({}))).ok();
        assert_eq!(scene.conditions("isa"), left);
    }
    scene.change("isa", "effect_add", json!({ "effect": { "id": "mark" } })).ok();
    let lift = || scene.change("isa", "effect_remove", json!({ "effect_id": "mark" }));
    assert_eq!(lift().body()["effects_expired"], json!(["mark"]));
    lift().refused("no effect");
}
