//! What a fight keeps from players and observers.

use base64::prelude::*;

use super::{calls::*, cast::*, fight::*};
use crate::support::*;

fn seen_by(fight: &Fight, who: &'static str) -> Vec<String> {
    each(&fight.view(who, "status")["combatants"], "name")
}

fn png(reply: &Reply) -> Vec<u8> {
    BASE64_STANDARD.decode(text(&reply.ok()["result"]["content"][1]["data"])).unwrap()
}

#[test]
fn one_who_is_hidden_invisible_or_yet_to_enter_is_like_one_who_does_not_exist() {
    let gateway = unlimited_gateway();
    let fight = Fight::new(&gateway);
    fight.play(rule("@Imp", json!({ "add_conditions": ["invisible"] }))).ok();
    fight.play(join("@Wolf", json!({}))).ok();
    let try_all = |target: &str| {
        let help = json!({ "action": "help", "target_id": target });
        let darts = json!({ "target_allocations": [{ "target_id": target, "darts": 1 }] });
        let batch = json!({ "campaign_id": "@campaign", "character_ids": [target] });
        let pair = json!({ "actor_id": "@Aria", "target_id": target });
        let replies = [
            fight.play(attack("@Aria", target, "bow")),
            fight.play(attack(target, "@Aria", "bow").by(PLAYER)),
            fight.play(cast_spell("blast", json!({ "target_ids": [target] }))),
            fight.play(cast_spell("bolt", json!({})).with(darts)),
            fight.play(deed("@Aria", "combat_common_action", help)),
            fight.play(take_opportunity(&merged(pair.clone(), json!({ "id": "choice-1-1" })))),
            fight.ask(PLAYER, "combat_preflight_attack", pair),
            fight.ask(PLAYER, "combat_query", json!({ "view": "reactions", "actor_id": target })),
            fight.send(&get_character(OBSERVER, target)),
            fight.send(&Call(
                PLAYER,
                "character_query",
                json!({ "view": "batch", "payload": batch }),
            )),
        ];
        assert!(replies.iter().all(|reply| !reply.is_ok()), "{target}");
        replies.map(|reply| answer(&reply).replace(target, "@Someone"))
    };
    for target in ["@Lurker", "@Imp", "@Wolf"] {
        assert_alike(&try_all(target), &try_all("@Nobody"));
    }
    assert_eq!(fight.card(OBSERVER, "@Ogre")["name"], "Ogre");
    assert_eq!(seen_by(&fight, OBSERVER), ["Aria", "Bram", "Ogre"]);

    // It bars no cell, and an area that catches it does not say so.
    fight.play(walk("@Aria", (6, 1))).ok();
    let blast =
        fight.play(cast_spell("blast", json!({ "origin": cell(LURKER.at.0, LURKER.at.1) }))).data();
    assert_eq!(blast["result"]["targets"], json!([]));
    assert!(fight.hp("@Lurker") < 34);
    assert_eq!(
        each(&fight.presentation(PLAYER, &blast).data()["result"]["rolls"], "expression"),
        ["2d6"]
    );

    // Bram's eyes show it to those who may view him, and to nobody else.
    let spotted = json!({ "actor_id": "@Lurker", "visible_to_actor_ids": ["@Bram"] });
    fight.play(patch("combatant_visibility", spotted)).ok();
    fight.end_turns(&["@Aria", "@Bram", "@Ogre", "@Imp"]);
    assert_eq!(seen_by(&fight, BRAMS), ["Aria", "Bram", "Ogre", "Lurker"]);
    assert_eq!(fight.card(BRAMS, "@Lurker")["name"], "Lurker");
    let turns = [DM, BRAMS, PLAYER].map(|who| fight.view(who, "status")["turn_index"].clone());
    assert_eq!(json!(turns), json!([4, 3, null]));
    fight.grant(BRAMS, "@Bram", true, false);
    assert_eq!(seen_by(&fight, BRAMS), ["Aria", "Bram", "Ogre"]);
}

#[test]
fn what_a_hidden_enemy_does_to_a_character_does_not_name_it() {
    let gateway = unlimited_gateway();
    let fight = Fight::new(&gateway);
    let curse = json!({ "target_ids": ["@Aria"], "effect": { "id": "curse" } });
    fight.play(rule("@Lurker", curse)).ok();
    let effect = |who| fight.card(who, "@Aria")["sheet"]["effects"][0].clone();
    assert_eq!(effect(DM)["source_actor_id"], "@Lurker");
    assert_eq!(effect(PLAYER)["id"], "curse");

    // Bram's chance to strike outlasts his sight of the ogre.
    fight.end_turns(&["@Aria", "@Bram"]);
    fight.play(walk("@Ogre", (6, 3))).ok();
    assert_eq!(fight.view(BRAMS, "reactions")[0]["target_id"], "@Ogre");
    assert_eq!([PLAYER, OBSERVER].map(|who| fight.view(who, "reactions")), [json!([]), json!([])]);
    fight.play(patch("combatant_visibility", json!({ "actor_id": "@Ogre", "hidden": true }))).ok();
    let choice = &fight.view(BRAMS, "reactions")[0];
    assert_eq!(choice["target_id"], Value::Null);
    fight.play(choose(choice, "decline")).ok();
    assert!(!fight.transcript(&[PLAYER, BRAMS, OBSERVER]).concat().contains("Lurker"));
}

#[test]
fn dice_and_numbers_are_shown_to_those_whose_they_are() {
    let gateway = unlimited_gateway();
    let fight = Fight::new(&gateway);
    fight.seat("user:second", "player");
    fight.grant("user:second", "@Aria", true, false);
    let shown_to = |rolled: &Value| {
        let members = [DM, PLAYER, BRAMS, OBSERVER, "user:second"].into_iter();
        Vec::from_iter(members.filter(|who| fight.presentation(who, rolled).is_ok()))
    };
    let audience = |rolled| fight.presentation(DM, rolled).data()["result"]["audience"].clone();
    let [dms, players] = [DM, PLAYER].map(|who| fight.play(roll(who)).data());
    assert_eq!((shown_to(&dms), shown_to(&players)), (vec![DM], vec![DM, PLAYER]));
    assert_eq!(audience(&dms), json!({ "scope": "dm", "actor_refs": [], "disclosure": "hidden" }));
    let own = json!({ "scope": "principal", "actor_refs": [], "disclosure": "private" });
    assert_eq!(audience(&players), own);
    let unknown = json!({ "resolution_id": format!("resolution-{}", unique()) });
    let [kept, missing] = [&dms, &unknown].map(|it| answer(&fight.presentation(PLAYER, it)));
    assert_eq!(kept, missing);

    // The imp's save is not Aria's to see.
    let hold = fight.play(cast_spell("hold", json!({ "target_id": "@Imp" }))).data();
    let impact = json!({ "target_id": "@Imp", "saved": false, "effect_id": "hold" });
    assert_eq!(hold["result"]["targets"], json!([impact]));
    assert_eq!(hold["resolution_id"], Value::Null);
    fight.end_turns(&["@Aria"]);
    let shot = fight.play(attack("@Bram", "@Ogre", "bow")).data();
    assert_eq!(shown_to(&shot), [DM, BRAMS]);
    assert_eq!(audience(&shot)["actor_refs"], json!(["@Bram", "@Ogre"]));
    assert_eq!(fight.presentation(BRAMS, &shot).data()["result"]["outcome"]["hit"], true);
    fight.end_turns(&["@Bram"]);

    // She sees the die that was thrown at her. While she may defend, it is no hit yet.
    let shot = fight.play(attack("@Ogre", "@Aria", "bow")).data();
    assert_eq!((&shot["status"], shown_to(&shot)), (&json!("pending_reaction"), vec![DM, PLAYER]));
    assert_eq!(fight.presentation(PLAYER, &shot).data()["result"]["outcome"].get("hit"), None);
    let landed = fight.play(choose(&fight.view(PLAYER, "reactions")[0], "decline")).data();
    assert_eq!(
        landed["result"]["result"]["targets"],
        json!([{ "target_id": "@Aria", "hit": true }])
    );
    fight.end_turns(&["@Ogre", "@Imp"]);

    // With her reaction spent a hit lands at once. Its damage dice are not shown.
    fight.play(hp_change("@Aria", "heal", json!({ "amount": 9 }))).ok();
    let steady = json!({ "id": "steady", "concentration": true });
    fight.play(rule("@Aria", json!({ "effect": steady }))).ok();
    fight.play(cast_spell("ward", json!({}))).ok();
    fight.play(rule("@Aria", json!({ "remove_effect_ids": ["ward"] }))).ok();
    let shot = fight.play(attack("@Lurker", "@Aria", "bow")).data();
    assert_eq!(shown_to(&shot), [DM, PLAYER]);
    let shown = &fight.presentation(PLAYER, &shot).data()["result"];
    assert_eq!(each(&shown["rolls"], "expression"), ["2d20"]);
    let told = |shown: &Value| ["audience", "rolls", "outcome"].map(|key| shown[key].clone());
    assert_eq!(told(shown), told(&fight.presentation(DM, &shot).data()["result"]));
}

#[test]
fn a_dm_who_asks_for_the_partys_view_gets_what_an_observer_gets() {
    let gateway = unlimited_gateway();
    let fight = Fight::new(&gateway);
    fight.play(hp_change("@Bram", "damage", json!({ "parts": [{ "amount": 13 }] }))).ok();
    fight.play(rule("@Imp", json!({ "add_conditions": ["poisoned"] }))).ok();
    let as_player = json!({ "audience": "player" });
    let status = fight.ask(DM, "combat_query", json!({ "payload": as_player })).data();
    assert_eq!(status["result"]["combatants"], fight.view(OBSERVER, "status")["combatants"]);
    assert_eq!(status["result"]["log"], Value::Null);
    let history = json!({ "view": "transaction_history", "payload": as_player });
    fight.ask(DM, "combat_query", history).refused("Only a DM");

    let public = json!({ "audience_projection": "party_public" });
    let observers = png(&fight.render(OBSERVER, json!({})));
    for (who, payload) in [(DM, &public), (PLAYER, &public), (DM, &as_player)] {
        assert!(png(&fight.render(who, payload.clone())) == observers, "{who}: {payload}");
    }
    // Each has hit points to see, and the DM more besides.
    let [dms, players] = [DM, PLAYER].map(|who| png(&fight.render(who, json!({}))));
    assert!(dms != players && players != observers);

    assert_eq!(fight.view(PLAYER, "status")["battle_map"]["blocked_cells"], Value::Null);
    fight.play(patch("terrain_public", json!({ "public": true }))).ok();
    assert_eq!(fight.view(PLAYER, "status")["battle_map"]["blocked_cells"], json!([cell(5, 5)]));
    assert!(png(&fight.render(DM, public)) != observers);
}
