//! A room's turn, as SagaSmith's hosted Agent plays it.

use std::collections::BTreeSet;

use crate::{support::*, verdicts::calls::TOOLS};

/// All that Web offers to a model, in any phase. The Agent fails a turn that lacks one.
const OFFERED: &str = "campaign_change campaign_event campaign_query character_action \
    character_check character_query combat_cast_spell combat_choice combat_common_action \
    combat_end combat_end_turn combat_join combat_map_patch combat_movement \
    combat_preflight_attack combat_query combat_reaction_attack combat_resolve_attack \
    combat_start combat_use_activity dnd_check dnd_dice_roll module_query module_set_progress \
    npc_conversation resolution_presentation rule_search skill_query snapshot_create";

#[test]
fn all_that_a_room_turn_offers_is_on_the_listings_first_page() {
    let offered = BTreeSet::from_iter(OFFERED.split(' '));
    assert_eq!(offered.len(), 29);
    offered.iter().for_each(|name| assert!(TOOLS.contains_key(*name), "{name}"));
}

struct Turn<'a> {
    table: &'a Table,
    character: &'a str,
    /// Known at the start, and afterwards only from receipts.
    revision: Value,
}

impl Turn<'_> {
    /// Fills in what the Agent hides from its model.
    fn call(&mut self, tool: &str, mut arguments: Value) -> Reply {
        let hidden = json!({
            "campaign_id": self.table.id, "principal_id": PLAYER,
            "idempotency_key": format!("room-operation:{}", unique()),
        });
        for (name, value) in hidden.as_object().unwrap() {
            if TOOLS[tool]["inputSchema"]["properties"].get(name).is_some() {
                arguments[name] = value.clone();
            }
        }
        if let Some(guard) = TOOLS[tool]["_meta"]["sagasmith_campaign_revision_argument"].as_str() {
            arguments[guard] = self.revision.clone();
        }
        let signed = json!({
            "base_revision": self.revision, "acting_character_id": self.character,
            "resource_owner_principal": DM,
            "allowed_operations":
                ["character_action", "character_check", "character_query", "dnd_dice_roll"],
        });
        let reply = self.table.call_with(PLAYER, tool, arguments, signed);
        let receipt =
            &reply.json["result"]["content"][0]["_meta"]["sagasmith_auth_context_receipt"];
        if !receipt["campaign_revision"].is_null() {
            self.revision = receipt["campaign_revision"].clone();
        }
        reply
    }
}

#[test]
fn a_turn_makes_several_writes_by_following_its_receipts() {
    let gateway = Gateway::new();
    let table = Table::new(&gateway);
    let healing = json!({ "kind": "healing", "healing": { "base_dice": "1d4" } });
    let content = json!({ "activities": [{ "id": "rally", "resolution": healing }] });
    let sheet = json!({ "combat": { "hp": { "value": 1, "max": 30 } }, "content": content });
    let isa = table.character(json!({ "name": "Isa", "sheet": sheet }));
    table.grant_in("actor", DM, PLAYER, json!({ "actor_id": isa, "can_control": true })).ok();
    table.set_phase(DM, "play").ok();

    let mut turn = Turn { table: &table, character: &isa, revision: json!(3) };
    let roll = json!({ "expression": "d20" });
    turn.call("dnd_dice_roll", roll.clone()).ok();
    let card =
        turn.call("character_query", json!({ "view": "get", "payload": { "character_id": isa } }));
    assert_eq!(json!([card.data()["result"]["revision"], turn.revision]), json!([1, 4]));
    let rally = |revision: i64| {
        json!({
            "character_id": isa, "action": "use_activity", "payload": { "activity_id": "rally" },
            "expected_revision": revision,
        })
    };
    // It is the character's revision that counts here, and the envelope's is the campaign's.
    assert_eq!(turn.call("character_action", rally(4)).tool_error(), ("stale_revision", true));
    turn.call("character_action", rally(1)).ok();
    turn.call("character_action", rally(2)).ok();
    turn.call("character_check", json!({ "payload": { "actor_id": isa, "ability": "wisdom" } }))
        .ok();
    turn.call("dnd_dice_roll", roll.clone()).ok();
    assert_eq!(json!([turn.revision, table.revision()]), json!([8, 8]));

    // A read does not take up another's write, so the turn cannot write over what it never saw.
    table.roll(DM, "d4").ok();
    turn.call("character_query", json!({})).ok();
    assert_eq!(turn.call("dnd_dice_roll", roll).tool_error(), ("stale_revision", true));
}
