//! The calls of a fight, without their guards.

use super::cast::{cell, player_of};
use crate::support::*;

/// Who calls, which tool, and with what.
#[derive(Clone, Debug)]
pub struct Call(pub &'static str, pub &'static str, pub Value);

impl Call {
    pub fn by(self, who: &'static str) -> Self {
        Self(who, self.1, self.2)
    }

    pub fn with(self, more: Value) -> Self {
        Self(self.0, self.1, merged(self.2, more))
    }
}

pub fn get_campaign(who: &'static str, view: &str) -> Call {
    Call(who, "campaign_query", json!({ "view": view, "payload": { "campaign_id": "@campaign" } }))
}

pub fn get_character(who: &'static str, actor: &str) -> Call {
    Call(who, "character_query", json!({ "view": "get", "payload": { "character_id": actor } }))
}

/// Sent by whoever plays the actor.
pub fn deed(actor: &str, tool: &'static str, arguments: Value) -> Call {
    Call(player_of(actor), tool, merged(json!({ "actor_id": actor }), arguments))
}

pub fn end_turn(actor: &str) -> Call {
    deed(actor, "combat_end_turn", json!({}))
}

pub fn attack(actor: &str, target: &str, weapon: &str) -> Call {
    let arguments = json!({ "target_id": target, "action": { "weapon_id": weapon } });
    deed(actor, "combat_resolve_attack", arguments)
}

pub fn walk(actor: &str, to: (usize, usize)) -> Call {
    let arguments = json!({ "action": "move", "payload": { "destination": cell(to.0, to.1) } });
    deed(actor, "combat_movement", arguments)
}

pub fn cast_spell(spell: &str, declaration: Value) -> Call {
    deed("@Aria", "combat_cast_spell", json!({ "spell_id": spell, "declaration": declaration }))
}

pub fn choose(choice: &Value, selection: &str) -> Call {
    let payload = json!({ "choice_id": choice["id"], "selection": { "id": selection } });
    let action = if selection == "ward" { "resolve_defense" } else { "resolve" };
    deed(
        &text(&choice["actor_id"]),
        "combat_choice",
        json!({ "action": action, "payload": payload }),
    )
}

pub fn take_opportunity(choice: &Value) -> Call {
    let arguments = json!({ "choice_id": choice["id"], "target_id": choice["target_id"] });
    deed(&text(&choice["actor_id"]), "combat_reaction_attack", arguments)
}

pub fn rule(actor: &str, ruling: Value) -> Call {
    let payload = json!({ "ruling": merged(json!({ "summary": "So it goes." }), ruling) });
    deed(actor, "combat_choice", json!({ "action": "execute_plan", "payload": payload })).by(DM)
}

pub fn patch(key: &str, value: Value) -> Call {
    Call(DM, "combat_map_patch", json!({ "patches": [{ "key": key, "value": value }] }))
}

pub fn join(actor: &str, entry: Value) -> Call {
    let entry = merged(json!({ "position": cell(7, 0) }), entry);
    Call(DM, "combat_join", json!({ "actor_id": actor, "participant_config": entry }))
}

pub fn hp_change(target: &str, action: &str, payload: Value) -> Call {
    Call(
        DM,
        "combat_hp_change",
        json!({ "target_id": target, "action": action, "payload": payload }),
    )
}

pub fn roll(who: &'static str) -> Call {
    Call(who, "dnd_dice_roll", json!({ "expression": "2d6+1" }))
}
