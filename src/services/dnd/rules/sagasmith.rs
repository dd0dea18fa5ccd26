//! What a sheet from SagaSmith's own server says in another way.

use serde::Deserialize;
use serde_json::Value;

use super::{
    parts::Prose,
    powers::Recharge,
    resolution::AttackPart,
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
