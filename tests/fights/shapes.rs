//! The keys that Hosts read in a fight's answers.

use std::collections::BTreeSet;

use super::{calls::*, cast::*, fight::*};
use crate::support::*;

const ROLL_KEYS: &str =
    "resolution_id thread_id event_sequence campaign_revision random_stream_receipt";
const ENCOUNTER: &str = "id active name scene_id battle_map positioning_mode ruleset round \
    turn_index combatants snapshot_role combatant_state_is_current";
const MAP: &str = "id schema_version lifecycle source grid bounds";
const ATTACK: &str = "kind attacker_id target_id natural rolls rerolls total hit critical fumble";

fn keys(value: &Value) -> BTreeSet<&str> {
    let all = value.as_object().unwrap().keys().map(String::as_str);
    all.filter(|key| *key != "host_context_binding").collect()
}

#[track_caller]
fn has(value: &Value, expected: &str) {
    let found = keys(value);
    let missing = Vec::from_iter(expected.split(' ').filter(|key| !found.contains(key)));
    assert_eq!(missing, [""; 0], "in {value}");
}

#[track_caller]
fn has_only(value: &Value, expected: &str) {
    assert_eq!(keys(value), expected.split(' ').collect());
}

#[test]
fn a_players_answers_have_the_keys_that_are_safe_and_no_others() {
    let gateway = unlimited_gateway();
    let fight = Fight::new(&gateway);
    let pair =
        json!({ "actor_id": "@Aria", "target_id": "@Ogre", "action": { "weapon_id": "bow" } });
    let ready = fight.ask(PLAYER, "combat_preflight_attack", pair).data();
    has_only(&ready, "status kind attacker_id target_id weapon_id opaque");
    let wish = fight.play(cast_spell("wish", json!({}))).data();
    has_only(&wish, "status committed reason missing ruling_kind default_resolver");

    let shot = fight.play(attack("@Aria", "@Ogre", "bow")).data();
    has_only(&shot, &format!("status result combat effects_expired {ROLL_KEYS}"));
    has_only(&shot["result"], ATTACK);
    let campaign = &fight.send(&get_campaign(OBSERVER, "get")).data()["result"];
    has_only(&campaign["state"], "game_phase game_time party world_effects combat");
    for fight in [&shot["combat"], &campaign["state"]["combat"], &fight.view(OBSERVER, "status")] {
        has_only(fight, ENCOUNTER);
        has_only(&fight["battle_map"], MAP);
        has_only(&fight["combatants"][2], "actor_id token_id name initiative position");
    }
    assert_eq!(fight.card(PLAYER, "@Ogre")["sheet"], Value::Null);

    let shown = &fight.presentation(PLAYER, &shot).data()["result"];
    has_only(
        shown,
        "schema resolution_id thread_id event_sequence system_id campaign_id branch_id operation \
         status audience actor_refs rolls outcome pending_choice campaign_revision \
         random_stream_receipt",
    );
    has_only(&shown["rolls"][0], "roll_id expression dice kept modifier total");
    has_only(
        &shown["random_stream_receipt"],
        "operation position_before position_after draw_count",
    );
    let actions = json!({ "view": "available_actions", "actor_id": "@Aria" });
    let actions = fight.ask(PLAYER, "combat_query", actions).data();
    has_only(&actions["result"], "actor_id actions turn_budget");
    has_only(
        &actions["result"]["turn_budget"],
        "main_action bonus_action reaction movement speed object_interaction attack_budget",
    );
    let moved = fight.play(walk("@Aria", (0, 0))).data();
    has_only(&moved, "status action result");
    has(&moved["result"], "status combat campaign_revision");
    has(
        &fight.play(end_turn("@Aria")).data(),
        "status combat effects_expired game_time campaign_revision",
    );
    has_only(
        &fight.render(PLAYER, json!({})).data(),
        "encounter_id positioning_mode round current_actor_id map_revision audience_projection \
         width height mime_type image_checksum alt_text suggested_caption campaign_id \
         campaign_revision view render_is_authoritative combat_state_is_authoritative",
    );
}

#[test]
fn a_dms_answers_have_all_the_keys() {
    let gateway = unlimited_gateway();
    let fight = Fight::in_play(Wire::http(&gateway), TAME_SEED, &LURKER);
    let started = fight.play(Call(DM, "combat_start", start(&LURKER))).data();
    has(&started, "combat tool_profile campaign_revision revisions");
    has_only(
        &started["revisions"][0],
        "id campaign_id sequence branch_key operation entity_type entity_id applied redoable \
         mutation_group_id idempotency_key request_hash reversible",
    );
    let combat = &started["combat"];
    has(combat, &format!("{ENCOUNTER} reinforcements pending readied effects log"));
    has(
        &combat["battle_map"],
        &format!("{MAP} map_revision blocked_cells difficult_cells checksum"),
    );
    has(
        &combat["combatants"][0],
        "actor_id position initiative tie_breaker disposition hidden visible_to_actor_ids \
         surprised reach_ft can_share_space death_saves token_id deployment_zone_id name \
         character_type initiative_roll conditions turns_completed turn_budget",
    );

    let shot = fight.play(attack("@Aria", "@Ogre", "bow").by(DM)).data();
    has(&shot, &format!("status result combat revisions {ROLL_KEYS}"));
    has(&shot["result"], &format!("{ATTACK} armor_class attack_bonus weapon_id attack_mode cover"));
    let amounts = "input_amount applied_amount hp_damage before_hp after_hp";
    has(
        &shot["result"]["damage"],
        &format!("expression rolls damage_type absorbed_temp {amounts}"),
    );
    let hurt =
        fight.play(hp_change("@Ogre", "damage", json!({ "parts": [{ "amount": 2 }] }))).data();
    has(&hurt["result"], "status result combat campaign_revision revisions");
    has(
        &hurt["result"]["result"],
        &format!("parts before_temp after_temp massive_damage {amounts}"),
    );
    let healed = fight.play(hp_change("@Ogre", "heal", json!({ "amount": 1 }))).data();
    has(&healed["result"]["result"], "before_hp after_hp amount requested_amount effective_amount");

    let ended = fight.play(Call(DM, "combat_end", json!({}))).data();
    has(
        &ended,
        "ended combat outcome tool_profile post_combat_recovery effects_expired campaign_revision \
         revisions",
    );
    let roles = [combat, &ended["combat"]].map(|fight| text(&fight["snapshot_role"]));
    assert_eq!(roles, ["live_encounter", "historical_final_encounter"]);
}
