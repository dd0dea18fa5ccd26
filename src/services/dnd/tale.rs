//! What a rule tells of itself, and how much of that each viewer hears.

use schemars::JsonSchema;
use serde::Serialize;

use super::{
    resolutions::Verdict,
    rules::{attack::Attack, encounter::Encounter, impact::Used},
    sight::Sight,
};

/// What a rule has to tell.
pub trait Tale {
    /// Takes out what this viewer may not see.
    fn cut_for(&mut self, _: &Sight, _: &Encounter) {}

    fn verdict(&self) -> Verdict {
        Verdict::default()
    }

    fn awaits_defence(&self) -> bool {
        false
    }
}

/// A tale under the key `result`.
#[derive(Serialize, JsonSchema)]
pub struct Told<T> {
    pub result: T,
}

impl<T: Tale> Tale for Told<T> {
    fn cut_for(&mut self, sight: &Sight, fight: &Encounter) {
        self.result.cut_for(sight, fight);
    }

    fn verdict(&self) -> Verdict {
        self.result.verdict()
    }

    fn awaits_defence(&self) -> bool {
        self.result.awaits_defence()
    }
}

impl Tale for Attack {
    fn cut_for(&mut self, sight: &Sight, _: &Encounter) {
        if !sight.is_a_dms() {
            (self.odds, self.damage) = (None, None);
        }
    }

    fn verdict(&self) -> Verdict {
        Verdict::of_attack(self)
    }

    fn awaits_defence(&self) -> bool {
        self.awaits_defence
    }
}

impl Tale for Used {
    fn cut_for(&mut self, sight: &Sight, fight: &Encounter) {
        let user = self.actor_id;
        self.targets.retain(|it| it.target_id == user || sight.notices_id(fight, it.target_id));
        for impact in &mut self.targets {
            impact.attack.iter_mut().for_each(|attack| attack.cut_for(sight, fight));
            if !sight.knows(impact.target_id) {
                (impact.save, impact.damage, impact.healing) = (None, None, None);
            }
            // A hit that waited for a defence is an attack still, and its dice are the attacker's.
            if impact.hit.is_some() && !sight.is_a_dms() {
                impact.damage = None;
            }
        }
    }
}
