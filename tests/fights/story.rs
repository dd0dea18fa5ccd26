//! One long fight, in which the DM and the players each make their own calls.

use super::{calls::*, cast::*, fight::*};
use crate::support::*;

#[test]
fn a_long_fight_goes_the_same_way_on_http_and_on_stdio() {
    let gateway = unlimited_gateway();
    let transcripts = at_once(2, |side| {
        let wire = if side == 0 { Wire::http(&gateway) } else { Wire::stdio(&gateway.home) };
        let fight = Fight::begun(wire, TAME_SEED, &LURKER);
        blows_and_reactions(&fight);
        a_hold_is_broken_and_the_lurker_strikes(&fight);
        bram_is_healed_and_falls_again(&fight);
        the_imp_and_bram_die(&fight);
        fight.state();
        fight.transcript(&[DM, PLAYER, BRAMS, OBSERVER])
    });
    assert_alike(&transcripts[0], &transcripts[1]);
}

/// The totals of the throws that a DM is shown of a call.
fn totals(fight: &Fight, rolled: &Value) -> Vec<i64> {
    let shown = fight.presentation(DM, rolled).data();
    let rolls = shown["result"]["rolls"].as_array().unwrap();
    rolls.iter().map(|roll| roll["total"].as_i64().unwrap()).collect()
}

fn has(fight: &Fight, actor: &str, condition: &str) -> bool {
    let status = fight.view(DM, "status");
    let mut all = status["combatants"].as_array().unwrap().iter();
    let conditions = &all.find(|it| it["actor_id"] == actor).unwrap()["conditions"];
    conditions.as_array().unwrap().contains(&json!(condition))
}

fn blows_and_reactions(fight: &Fight) {
    let seen = each(&fight.view(OBSERVER, "status")["combatants"], "name");
    assert_eq!(seen, ["Aria", "Bram", "Ogre", "Imp"]);
    let bolt = fight.play(cast_spell("bolt", json!({ "target_id": "@Ogre" }))).data();
    assert_eq!(bolt["result"]["targets"][0]["hit"], true);
    fight.end_turns(&["@Aria"]);
    let slash = fight.play(attack("@Bram", "@Ogre", "blade")).data();
    assert_eq!((&slash["result"]["damage"], fight.hp("@Ogre")), (&Value::Null, 79));

    fight.play(walk("@Bram", (2, 6))).ok();
    fight.play(end_turn("@Bram")).refused("pending choice");
    let blow = fight.play(take_opportunity(&fight.view(DM, "reactions")[0])).data();
    assert_eq!(blow["result"]["attacker_id"], "@Ogre");
    assert_eq!(fight.hp("@Bram"), 20 - blow["result"]["damage"]["hp_damage"].as_i64().unwrap());
    fight.end_turns(&["@Bram"]);

    fight.play(walk("@Ogre", (2, 2))).ok();
    assert_eq!(fight.play(attack("@Ogre", "@Aria", "blade")).data()["result"]["hit"], true);
    let defence = &fight.view(PLAYER, "reactions")[0];
    assert_eq!(each(&defence["candidates"], "id"), ["ward", "decline"]);
    fight.play(choose(defence, "ward")).ok();
    assert_eq!(fight.hp("@Aria"), 60);
    fight.end_turns(&["@Ogre", "@Imp"]);

    fight.play(walk("@Lurker", (4, 7))).ok();
    let status = fight.view(PLAYER, "status");
    assert_eq!((&status["turn_index"], &status["round"]), (&Value::Null, &json!(1)));
    fight.end_turns(&["@Lurker"]);
}

fn a_hold_is_broken_and_the_lurker_strikes(fight: &Fight) {
    let hold = fight.play(cast_spell("hold", json!({ "target_id": "@Ogre" }))).data();
    assert_eq!(hold["result"]["targets"][0]["saved"], false);
    assert!(has(fight, "@Ogre", "paralyzed"));
    fight.end_turns(&["@Aria", "@Bram"]);
    fight.play(attack("@Ogre", "@Aria", "blade")).refused("incapacitated");
    fight.end_turns(&["@Ogre"]);

    // 44 damage calls for a save of 22, which no d20 reaches.
    fight.play(walk("@Imp", (2, 1))).ok();
    fight.play(attack("@Imp", "@Aria", "blade")).ok();
    fight.play(choose(&fight.view(PLAYER, "reactions")[0], "decline")).ok();
    assert_eq!((fight.hp("@Aria"), has(fight, "@Ogre", "paralyzed")), (16, false));
    fight.end_turns(&["@Imp"]);

    let so_far = fight.transcript(&[PLAYER, BRAMS, OBSERVER]).concat();
    assert!(so_far.contains("Ogre") && !so_far.contains("Lurker"));
    fight.play(walk("@Lurker", (3, 7))).ok();
    let stab = fight.play(attack("@Lurker", "@Bram", "blade")).data();
    assert_eq!(stab["result"]["roll_mode"], "advantage");
    assert_eq!((fight.hp("@Bram"), has(fight, "@Bram", "unconscious")), (0, true));
    assert_eq!(fight.view(BRAMS, "status")["combatants"][4]["name"], "Lurker");
    fight.end_turns(&["@Lurker"]);
}

fn bram_is_healed_and_falls_again(fight: &Fight) {
    let mend = fight.play(cast_spell("mend", json!({ "target_id": "@Bram" }))).data();
    assert_eq!(fight.hp("@Bram"), totals(fight, &mend)[0]);
    fight.end_turns(&["@Aria"]);
    fight.play(deed("@Bram", "combat_movement", json!({ "action": "stand" }))).ok();
    assert!(!has(fight, "@Bram", "prone"));
    fight.end_turns(&["@Bram", "@Ogre", "@Imp"]);
    fight.play(attack("@Lurker", "@Bram", "blade")).ok();
    // A hit from beside the unconscious is a critical one, and costs two death saves.
    fight.play(attack("@Lurker", "@Bram", "blade")).ok();
    assert_eq!(fight.card(BRAMS, "@Bram")["sheet"]["combat"]["death_saves"]["failures"], 2);
    fight.end_turns(&["@Lurker"]);
}

fn the_imp_and_bram_die(fight: &Fight) {
    let before = fight.hp("@Ogre");
    let blast = fight.play(cast_spell("blast", json!({ "origin": cell(3, 1) }))).data();
    assert_eq!(each(&blast["result"]["targets"], "target_id"), ["@Ogre", "@Imp"]);
    assert_eq!(fight.hp("@Ogre"), before - totals(fight, &blast)[0]);
    assert!(has(fight, "@Imp", "dead"));
    let slots = &fight.card(PLAYER, "@Aria")["sheet"]["spellcasting"]["spell_slots"];
    assert_eq!(slots["1"]["value"], 5);

    // Bram's death save is rolled as Aria's turn ends, and is not her player's to see.
    let ended = fight.play(end_turn("@Aria")).data();
    assert_eq!((&ended["death_saves"], &ended["resolution_id"]), (&json!([]), &Value::Null));
    if !has(fight, "@Bram", "dead") {
        fight.end_turns(&["@Bram", "@Ogre"]);
        fight.play(attack("@Lurker", "@Bram", "blade")).ok();
    }
    assert!(has(fight, "@Bram", "dead"));
    fight.render(OBSERVER, json!({ "audience_projection": "party_public" })).ok();

    let outcome = json!({ "status": "withdrawal", "summary": "Aria got away." });
    fight.play(Call(DM, "combat_end", json!({ "outcome": outcome }))).ok();
    let campaign = &fight.send(&get_campaign(PLAYER, "get")).data()["result"];
    assert_eq!(campaign["state"]["combat"], json!({ "active": false }));
    assert_eq!(campaign["effective_game_phase"], "play");
}
