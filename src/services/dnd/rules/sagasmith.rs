//! What a sheet from SagaSmith's own server says in another way.

use serde::Deserialize;
use serde_json::{Map, Value, json};

use super::{
    parts::Prose,
    powers::Recharge,
    resolution::{AttackPart, Resolution},
    sheet::Sheet,
    words::{Condition, Open},
};

impl Sheet {
    pub(super) fn adopt_sagasmith_forms(&mut self) {
        for activity in self.content.all_activities_mut() {
            let stated = activity.rest.get("choices").and_then(|it| it.get("recharge"));
            activity.recharge_on = activity.recharge_on.or(recharge(stated));
        }
        for item in self.inventory.items.iter_mut() {
            item.recharge_on = item.recharge_on.or(recharge(item.mechanics.rest.get("recharge")));
        }
        self.describe_standard_cards();
        let resolutions = self.content.spells.iter_mut().filter_map(|it| it.resolution.as_mut());
        resolutions.filter_map(|it| it.attack.as_mut()).for_each(leave_riders_to_a_dm);
        // It lists the conditions of an effect on the sheet too, where they would outlast it.
        let timed = self.active_effects().filter(|effect| {
            effect.rest.get("kind").is_some_and(|kind| kind == "timed_conditions")
        });
        let timed = Vec::from_iter(timed.cloned());
        self.conditions.retain(|held| match held {
            Open::Word(Condition::Prone) | Open::Other(_) => true,
            Open::Word(condition) => !timed.iter().any(|effect| effect.causes(*condition)),
        });
    }

    /// It keeps what a few cards do in its engine, and names that in their `mechanic_refs`.
    fn describe_standard_cards(&mut self) {
        let level = self.progression.level.get();
        let ward = json!({ "path": "derived.armor_class", "mode": "add", "value": 5 });
        let armor = json!({ "path": "combat.ac.unarmored_base", "mode": "override", "value": 13 });
        let until_next_turn = json!({ "period": "turn_start", "remaining": 1 });
        let standard = [
            (
                "spell.shield",
                json!({ "effect": { "changes": [ward], "duration": until_next_turn } }),
            ),
            ("spell.mage_armor", json!({ "effect": { "changes": [armor] } })),
            (
                "spell.magic_missile",
                json!({
                    "kind": "damage", "count": { "base": 3, "per_slot_above": 1 },
                    "damage": { "base_dice": "1d4+1", "damage_type": "force" },
                }),
            ),
            ("activity.action_surge", json!({ "extra_actions": 1 })),
            (
                "activity.second_wind",
                json!({ "kind": "healing", "healing": { "base_dice": format!("1d10+{level}") } }),
            ),
        ];
        let described = |card: &Map<String, Value>| {
            let (_, data) = standard.iter().find(|(name, _)| refers_to(card, name))?;
            Resolution::deserialize(data).ok()
        };
        for spell in self.content.spells.iter_mut().filter(|it| it.resolution.is_none()) {
            spell.resolution = described(&spell.rest);
        }
        for activity in self.content.all_activities_mut().filter(|it| it.resolution.is_none()) {
            activity.resolution = described(&activity.rest);
        }
    }
}

fn refers_to(card: &Map<String, Value>, mechanic: &str) -> bool {
    let named = card.get("mechanic_refs").and_then(Value::as_array).into_iter().flatten();
    named.filter_map(Value::as_str).any(|it| it.strip_prefix("dnd5e.core.") == Some(mechanic))
}

fn recharge(stated: Option<&Value>) -> Option<Recharge> {
    Recharge::deserialize(stated?.get("minimum")?).ok()
}

/// It names them, and keeps what they do in its engine.
fn leave_riders_to_a_dm(attack: &mut AttackPart) {
    let riders = attack.rest.get("on_hit_mechanics").and_then(Value::as_array);
    let riders = Vec::from_iter(riders.into_iter().flatten().filter_map(Value::as_str));
    if !riders.is_empty() && attack.on_hit_ruling.as_ref().is_none_or(|it| it.is_empty()) {
        attack.on_hit_ruling = Some(Prose::cut(&riders.join(", ")));
    }
}
