//! Who may do what in a fight, and to whom.

use super::{calls::*, cast::*, fight::*};
use crate::support::*;

fn move_aria(payload: Value) -> Call {
    let payload = merged(json!({ "destination": cell(1, 2) }), payload);
    walk("@Aria", (1, 2)).with(json!({ "payload": payload }))
}

#[test]
fn a_player_acts_as_their_own_character_and_has_no_say_in_the_circumstances() {
    let gateway = unlimited_gateway();
    let fight = Fight::new(&gateway);
    fight.grant(OBSERVER, "@Aria", true, true);
    fight.grant(BRAMS, "@Aria", false, true);
    fight.grant(PLAYER, "@Bram", true, false);
    let (before, ruling) = (fight.state(), json!({ "summary": "It dies.", "damage": "99" }));
    let improvise = json!({ "action": "improvise", "payload": { "ruling": ruling } });
    let shot = attack("@Aria", "@Ogre", "bow");
    for call in [
        shot.clone().by(BRAMS),
        shot.clone().by(OBSERVER),
        cast_spell("wish", json!({ "target_id": "@Ogre", "ruling": ruling })),
        deed("@Aria", "combat_common_action", improvise),
        rule("@Aria", ruling.clone()).by(PLAYER),
        move_aria(json!({ "movement_mode": "teleport" })),
        move_aria(json!({ "movement_mode": "forced" })),
        move_aria(json!({ "spatial_facts": {} })),
    ] {
        assert_eq!(fight.play(call.clone()).tool_error().0, "authorization_denied", "{call:?}");
    }
    let as_bram = json!({ "acting_character_id": "@Bram" });
    fight.send_with(&fight.guarded(shot.clone()), as_bram).refused("another character");
    let open = json!({ "action": "open", "payload": { "event": "Now!" } });
    fight.play(deed("@Aria", "combat_choice", open)).refused("readied");
    let wish = fight.play(cast_spell("wish", json!({ "target_id": "@Ogre" }))).data();
    assert_eq!(wish["status"], "pending_ruling");
    assert_eq!(fight.state(), before);

    let context = json!({ "advantage": true });
    let dice = |attack: &Value| attack["rolls"].as_array().unwrap().len();
    let bolt = cast_spell("bolt", json!({ "target_id": "@Ogre", "context": context }));
    assert_eq!(dice(&fight.play(bolt).data()["result"]["targets"][0]["attack"]), 1);
    fight.play(move_aria(json!({ "movement_mode": "forced" })).by(DM)).ok();
    fight.end_turns(&["@Aria"]);
    for (actor, target, expected) in [("@Bram", "@Ogre", 1), ("@Ogre", "@Bram", 2)] {
        let call = attack(actor, target, "blade").with(json!({ "action": { "context": context } }));
        assert_eq!(dice(&fight.play(call).data()["result"]), expected);
        fight.end_turns(&[actor]);
    }
}

#[test]
fn an_id_from_another_campaign_is_like_one_that_is_nobodys() {
    let gateway = unlimited_gateway();
    let (mut fight, other) = (Fight::new(&gateway), Fight::new(&gateway));
    fight.ids.insert("@Foreigner", other.ids["@Ogre"].clone());
    let before = [fight.state(), other.state()];
    let try_all = |id: &str| {
        let saves = json!({
            "target_ids": [id], "save_ability": "wisdom", "save_dc": 9, "damage_expression": "1d4",
        });
        let ruling = json!({ "summary": "Only Bram.", "target_ids": ["@Bram"] });
        let watched = json!({ "actor_id": "@Lurker", "visible_to_actor_ids": [id] });
        let writes = [
            attack(id, "@Ogre", "bow"),
            attack("@Aria", id, "bow"),
            walk(id, (0, 0)),
            move_aria(json!({ "spatial_facts": { "opportunity_attack_actor_ids": [id] } })),
            end_turn(id),
            cast_spell("bolt", json!({ "target_id": id })),
            cast_spell("blast", json!({ "target_id": id, "origin": cell(6, 6) })),
            cast_spell("wish", json!({ "target_id": id, "ruling": ruling })),
            deed("@Aria", "combat_common_action", json!({ "action": "dash", "target_id": id })),
            rule(id, json!({})),
            rule("@Ogre", json!({ "target_ids": [id] })),
            rule("@Ogre", json!({ "effect": { "id": "hex", "source_actor_id": id } })),
            hp_change(id, "heal", json!({ "amount": 1 })),
            hp_change("@Ogre", "save_damage", saves),
            join(id, json!({})),
            join("@Wolf", json!({ "visible_to_actor_ids": [id] })),
            patch("combatant_visibility", watched),
            patch("combatant_departure", json!({ "actor_id": id })),
        ];
        let reads = ["available_actions", "reactions"]
            .map(|view| fight.ask(DM, "combat_query", json!({ "view": view, "actor_id": id })));
        let replies = writes.into_iter().map(|call| fight.play(call.by(DM))).chain(reads);
        Vec::from_iter(replies.map(|reply| reply.message().replace(id, "@Someone")))
    };
    assert_alike(&try_all("@Foreigner"), &try_all("@Nobody"));
    assert_eq!([fight.state(), other.state()], before);

    let rolled = other.play(roll(DM)).data();
    fight.play(roll(DM)).ok();
    fight.presentation(DM, &rolled).refused("No such resolution");
    fight.play(Call(DM, "combat_end", json!({}))).ok();
    let start = json!({ "positioning_mode": "agent", "participant_ids": ["@Aria", "@Foreigner"] });
    fight.play(Call(DM, "combat_start", start)).refused("no character");
}

#[test]
fn a_retry_is_not_answered_with_rights_that_are_gone() {
    let gateway = unlimited_gateway();
    let fight = Fight::new(&gateway);
    let shot = fight.guarded(attack("@Aria", "@Ogre", "bow"));
    let first = fight.send(&shot).data()["result"].clone();
    for (control, view) in [(false, true), (true, false)] {
        fight.grant(PLAYER, "@Aria", control, view);
        assert_eq!(fight.send(&shot).tool_error().0, "authorization_denied");
    }
    fight.grant(PLAYER, "@Aria", true, true);
    assert_eq!(fight.send(&shot).data()["result"], first);
    fight.seat(PLAYER, "observer");
    assert_eq!(fight.send(&shot).tool_error().0, "authorization_denied");

    fight.seat(BRAMS, "dm");
    let ending = fight.guarded(end_turn("@Aria").by(BRAMS));
    assert!(fight.send(&ending).text.contains("Lurker"));
    fight.seat(BRAMS, "player");
    assert_eq!(fight.send(&ending).tool_error().0, "authorization_denied");
}

#[test]
fn a_dm_alone_looks_back_on_the_writes_of_a_fight() {
    let gateway = unlimited_gateway();
    let fight = Fight::new(&gateway);
    let key = |key: &str| json!({ "idempotency_key": key });
    let shot = fight.play(attack("@Aria", "@Ogre", "bow").with(key("shot"))).data();
    fight.play(attack("@Aria", "@Ogre", "bow").with(key("refused"))).refused("no action left");
    let history = fight.view(DM, "transaction_history");
    assert_eq!(each(&history, "operation")[..2], ["combat_resolve_attack", "combat_start"]);
    assert_eq!(history[0]["sequence"], shot["campaign_revision"]);
    let receipt = |who, of| {
        fight.ask(who, "combat_query", json!({ "view": "transaction_receipt", "payload": key(of) }))
    };
    assert_eq!(receipt(DM, "shot").data()["result"]["response"]["result"], bare_result(&shot));
    receipt(DM, "refused").refused("has that key");
    for who in [PLAYER, OBSERVER] {
        let history = fight.ask(who, "combat_query", json!({ "view": "transaction_history" }));
        for reply in [history, receipt(who, "shot")] {
            assert_eq!(reply.tool_error().0, "authorization_denied");
        }
    }
}

#[test]
fn a_snapshot_brings_back_a_waiting_choice_and_who_was_hidden_but_no_lost_grant() {
    let gateway = unlimited_gateway();
    let fight = Fight::new(&gateway);
    fight.end_turns(&["@Aria"]);
    fight.play(walk("@Bram", (2, 6))).ok();
    let (saved, choice) = (fight.view(DM, "status"), &fight.view(DM, "reactions")[0]);
    let snapshot = fight.play(Call(DM, "snapshot_create", json!({}))).data();

    let blow = fight.guarded(take_opportunity(choice));
    let first = fight.send(&blow).data();
    fight
        .play(patch("combatant_visibility", json!({ "actor_id": "@Lurker", "hidden": false })))
        .ok();
    fight.grant(BRAMS, "@Bram", false, false);
    let back = json!({ "slot": snapshot["slot"], "expected_branch_id": snapshot["branch_id"] });
    fight.play(Call(DM, "snapshot_restore", back)).ok();

    let now = fight.view(DM, "status");
    for part in ["combatants", "pending", "turn_index", "log"] {
        assert_eq!(now[part], saved[part]);
    }
    assert_eq!(fight.hp("@Bram"), 20);
    assert!(!fight.view(PLAYER, "status").to_string().contains("Lurker"));
    fight.send(&blow).refused("before a snapshot was restored");
    assert_eq!(bare_result(&fight.play(take_opportunity(choice)).data()), bare_result(&first));
    fight.play(end_turn("@Bram")).refused("do not control");
}
