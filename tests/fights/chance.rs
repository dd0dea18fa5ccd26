//! What holds for any sequence of calls.

use std::collections::BTreeSet;

use super::{calls::*, cast::*, fight::*};
use crate::{
    support::*,
    twins::dice::{Dice, seeds},
};

const STEPS: usize = 60;
const IN_THE_OPEN: [&str; 5] = ["@Aria", "@Bram", "@Ogre", "@Imp", "@Wolf"];
/// All else happens within 7 by 5 cells, far from both.
const TWINS: [Lurker; 2] = [
    Lurker { name: "Lurker", at: (15, 11), number: 14 },
    Lurker { name: "Something Much Worse", at: (12, 9), number: 23 },
];

/// Most often what the fight waits for, from whoever may send it. The lurker only ends its turns.
fn next_call(dice: &mut Dice, status: &Value) -> Call {
    let current = &status["combatants"][status["turn_index"].as_u64().unwrap() as usize];
    let (actor, choice) = (text(&current["actor_id"]), &status["pending"][0]);
    let is_spent = current["turn_budget"]["main_action"] == 0
        || current["conditions"].as_array().unwrap().contains(&json!("incapacitated"));
    match dice.below(12) {
        0 | 1 => wrong_call(dice),
        2 | 3 => interruption(dice),
        _ if choice.is_object() && dice.one_in(3) => choose(choice, "decline"),
        _ if choice["trigger"] == "opportunity_attack" => take_opportunity(choice),
        _ if choice.is_object() => choose(choice, "ward"),
        _ if actor == "@Lurker" || is_spent => end_turn(&actor),
        _ => {
            let others = Vec::from_iter(IN_THE_OPEN[..3].iter().filter(|it| **it != actor));
            let target = dice.pick(&others);
            any_deed(dice, &actor, target)
        }
    }
}

fn any_deed(dice: &mut Dice, actor: &str, target: &str) -> Call {
    let place = (dice.below(7), dice.below(5));
    match dice.below(8) {
        roll if roll < 4 && actor == "@Aria" => {
            let spell = dice.pick(&["bolt", "blast", "hold", "mend", "wish"]);
            cast_spell(spell, json!({ "target_id": target }))
        }
        0..3 => attack(actor, target, dice.pick(&["bow", "bow", "blade"])),
        3..=6 => walk(actor, place),
        _ => {
            let action = dice.pick(&["dodge", "hide", "search", "help", "dash"]);
            deed(actor, "combat_common_action", json!({ "action": action, "target_id": target }))
        }
    }
}

fn wrong_call(dice: &mut Dice) -> Call {
    let (actor, target) = (dice.pick(&IN_THE_OPEN), dice.pick(&["@Lurker", "@Nobody", "@Ogre"]));
    let call = any_deed(dice, actor, target).by(dice.pick(&[PLAYER, BRAMS, OBSERVER]));
    if dice.one_in(4) { call.with(json!({ "expected_revision": 3 })) } else { call }
}

fn interruption(dice: &mut Dice) -> Call {
    let target = dice.pick(&IN_THE_OPEN[..3]);
    let fleeting = |id| json!({ "id": id, "duration": { "period": "round", "remaining": 1 } });
    match dice.below(7) {
        0 => roll(dice.pick(&[DM, PLAYER])),
        1 => hp_change(target, "damage", json!({ "parts": [{ "amount": dice.below(20) }] })),
        2 => hp_change(target, "heal", json!({ "amount": 1 + dice.below(20) })),
        3 => join("@Wolf", json!({})),
        4 => patch("combatant_departure", json!({ "actor_id": "@Imp" })),
        _ => {
            let ruling = json!({ "target_ids": IN_THE_OPEN[..3], "effect": fleeting(target) });
            rule("@Ogre", ruling)
        }
    }
}

/// Sends the same calls to each fight, through `send`. More than half must commit.
fn play_out(seed: u64, fights: &[Fight], mut send: impl FnMut(&Fight, Call, usize)) {
    let (mut dice, first) = (Dice(seed), fights.iter().map(Fight::revision).max().unwrap());
    for step in 0..STEPS {
        let statuses = Vec::from_iter(fights.iter().map(|fight| fight.view(DM, "status")));
        let call = next_call(&mut dice, &statuses[0]);
        println!("seed {seed}, step {step}: {call:?}");
        fights.iter().for_each(|fight| send(fight, fight.guarded(call.clone()), step));
    }
    let committed = fights.iter().map(|fight| fight.revision() - first).min().unwrap();
    assert!(committed as usize * 2 > STEPS, "seed {seed}: only {committed} calls committed");
}

fn twins(gateway: &Gateway, seed: u64, lurkers: [&Lurker; 2]) -> Vec<Fight> {
    at_once(2, |side| Fight::begun(Wire::http(gateway), &format!("seed-{seed}"), lurkers[side]))
}

#[test]
fn the_same_seed_and_calls_give_the_same_answers_and_state() {
    let gateway = unlimited_gateway();
    for seed in seeds(1) {
        let fights = twins(&gateway, seed, [&TWINS[0]; 2]);
        play_out(seed, &fights, |fight, call, _| drop(fight.send(&call)));
        fights.iter().for_each(|fight| drop(fight.state()));
        let [left, right] = [0, 1].map(|it| fights[it].transcript(&[DM, PLAYER, BRAMS, OBSERVER]));
        assert_alike(&left, &right);
    }
}

#[test]
fn neither_a_retry_nor_a_refused_call_changes_anything() {
    let gateway = unlimited_gateway();
    for seed in seeds(1).map(|seed| seed + 1000) {
        let fights = [Fight::begun(Wire::http(&gateway), &format!("seed-{seed}"), &TWINS[0])];
        let (mut before, mut committed) = (fights[0].state(), Vec::new());
        play_out(seed, &fights, |fight, call, _| {
            let first = fight.send(&call);
            assert_eq!(answer(&fight.send(&call)), answer(&first));
            let after = fight.state();
            if first.is_ok() && first.data()["status"] != "pending_ruling" {
                assert_eq!(after[0]["revision"], before[0]["revision"].as_i64().unwrap() + 1);
                committed.push((call, answer(&first)));
            } else {
                assert_eq!(after, before);
            }
            before = after;
        });
        assert!(committed.len() < STEPS, "nothing was refused");
        // Long after, and in another phase.
        let [fight] = fights;
        while let Some(choice) = fight.view(DM, "reactions").get(0) {
            fight.play(choose(choice, "decline")).ok();
        }
        fight.play(Call(DM, "combat_end", json!({}))).ok();
        let before = fight.state();
        for (call, first) in committed {
            assert_eq!(answer(&fight.send(&call)), first);
        }
        assert_eq!(fight.state(), before);
    }
}

/// Each could commit by itself.
fn race(fight: &Fight, calls: Vec<Call>) {
    let calls = Vec::from_iter(calls.into_iter().map(|call| fight.guarded(call)));
    let before = fight.revision();
    let replies = at_once(calls.len(), |number| fight.send(&calls[number]));
    let lost = Vec::from_iter(replies.iter().filter(|reply| !reply.is_ok()));
    assert_eq!((lost.len(), fight.revision()), (calls.len() - 1, before + 1));
    lost.iter().for_each(|reply| assert_eq!(reply.tool_error(), ("stale_revision", true)));
}

#[test]
fn of_racing_writes_at_one_revision_exactly_one_wins() {
    let gateway = unlimited_gateway();
    for seed in seeds(1) {
        let (fight, mut dice) = (Fight::in_play(Wire::http(&gateway), "race", &LURKER), Dice(seed));
        let change = |action: &str, payload: Value| {
            let arguments =
                json!({ "character_id": "@Aria", "action": action, "payload": payload });
            Call(DM, "character_state_change", arguments)
        };
        let mend = json!({ "action": "cast_spell", "payload": { "spell_id": "mend" } });
        let on_aria = [
            change("damage", json!({ "parts": [{ "amount": 3 }] })),
            change("heal", json!({ "amount": 1, "temporary": true })),
            Call(PLAYER, "character_action", merged(mend, json!({ "character_id": "@Aria" }))),
        ];
        race(&fight, (0..6).map(|_| dice.pick(&on_aria)).collect());
        assert_eq!(fight.card(DM, "@Aria")["revision"], 2);
        race(&fight, [DM, PLAYER, BRAMS].repeat(2).into_iter().map(roll).collect());
        fight.play(Call(DM, "combat_start", start(&LURKER))).ok();
        for actor in ["@Aria", "@Bram"] {
            let hurt = hp_change("@Ogre", "damage", json!({ "parts": [{ "amount": 1 }] }));
            let any = [attack(actor, "@Ogre", "bow"), roll(BRAMS), hurt];
            race(&fight, (0..6).map(|_| dice.pick(&any)).collect());
            race(&fight, [DM, player_of(actor)].map(|who| end_turn(actor).by(who)).into());
        }
        // Copies of one call all get its one answer.
        let (call, before) = (fight.guarded(attack("@Ogre", "@Bram", "bow")), fight.revision());
        let answers = BTreeSet::from_iter(at_once(6, |_| fight.send(&call).data().to_string()));
        assert_eq!((answers.len(), fight.revision()), (1, before + 1));
    }
}

/// The reads, some deeds aimed at the lurker, and every tool with the campaign alone. None commits.
fn probe(fight: &Fight, who: &'static str, tools: &[String]) {
    // A room's turn lists its own campaign alone, and so not the twin.
    let turn = json!({ "allowed_operations": ["campaign_query", "combat_query"] });
    for view in ["get", "list", "party", "binding", "resume"] {
        fight.send_with(&get_campaign(who, view), turn.clone()).ok();
    }
    for actor in ["@Aria", "@Ogre", "@Lurker"] {
        fight.send(&get_character(who, actor));
        let payload = json!({ "campaign_id": "@campaign", "character_ids": [actor] });
        fight.send(&Call(who, "character_query", json!({ "view": "batch", "payload": payload })));
        for view in ["status", "available_actions", "reactions", "transaction_history"] {
            fight.ask(who, "combat_query", json!({ "view": view, "actor_id": actor }));
        }
        fight.ask(
            who,
            "combat_preflight_attack",
            json!({ "actor_id": "@Aria", "target_id": actor }),
        );
    }
    for query in ["", "lurk", "worse"] {
        let list = json!({ "query": query, "payload": { "campaign_id": "@campaign" } });
        fight.send(&Call(who, "character_query", list));
        fight.ask(who, "rule_search", json!({ "query": query }));
    }
    for lurker in TWINS {
        fight.play(walk("@Aria", lurker.at).by(who));
    }
    let activity = json!({ "activity_id": "none", "declaration": { "target_id": "@Lurker" } });
    fight.play(deed("@Aria", "combat_use_activity", activity).by(who));
    fight.play(end_turn("@Lurker").by(who));
    for tool in tools {
        fight.ask(who, tool.clone().leak(), json!({}));
    }
}

#[test]
fn twin_fights_that_differ_in_one_who_is_hidden_look_alike_to_players() {
    let gateway = unlimited_gateway();
    let tools = gateway.client("/dnd/mcp").listed("tools");
    for seed in seeds(1).map(|seed| seed + 2000) {
        let fights = twins(&gateway, seed, TWINS.each_ref());
        play_out(seed, &fights, |fight, call, step| {
            let reply = fight.send(&call);
            let data = &reply.json["result"]["structuredContent"];
            if data["resolution_id"].is_string() {
                fight.presentation(PLAYER, data);
            }
            fight.view(OBSERVER, "status");
            if step % 30 == 0 {
                probe(fight, if step == 0 { PLAYER } else { OBSERVER }, &tools);
            }
        });
        for fight in &fights {
            fight.render(PLAYER, json!({})).ok();
            fight.render(BRAMS, json!({ "audience_projection": "party_public" })).ok();
        }
        let [left, right] = [0, 1].map(|it| fights[it].transcript(&[PLAYER, BRAMS, OBSERVER]));
        assert_alike(&left, &right);
        assert_ne!(fights[0].hp("@Lurker"), fights[1].hp("@Lurker"));
    }
}

#[test]
fn no_order_hangs_on_the_random_ids_of_characters() {
    let gateway = unlimited_gateway();
    let fight = Fight::new(&gateway);
    fight.play(patch("combatant_departure", json!({ "actor_id": "@Imp" }))).ok();
    let joined = fight.play(join("@Wolf", json!({ "initiative": -LURKER.number }))).data();
    let tie = |of: &Value| of["tie_breaker"].as_i64().unwrap();
    let combat = &joined["combat"];
    assert!(tie(&combat["reinforcements"][0]) > tie(&combat["combatants"][3]));

    // With six in a random order, a lucky pass is one in 720.
    let by_name = ["@Aria", "@Bram", "@Imp", "@Lurker", "@Ogre", "@Wolf"];
    for actor in by_name.iter().rev() {
        let duration = json!({ "period": "encounter" });
        let effect = json!({ "id": actor.to_lowercase(), "duration": duration });
        fight.play(rule("@Ogre", json!({ "target_ids": [actor], "effect": effect }))).ok();
    }
    let ended = fight.play(Call(DM, "combat_end", json!({}))).data();
    assert_eq!(ended["effects_expired"], json!(by_name.map(str::to_lowercase)));
    assert_eq!(each(&ended["revisions"], "entity_id")[1..], by_name);
}
