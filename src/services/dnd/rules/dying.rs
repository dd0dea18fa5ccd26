//! At 0 hit points: falling, death saves, first aid and the way back.

use schemars::JsonSchema;
use serde::Serialize;
use uuid::Uuid;

use super::{
    dice::{D20, Mode},
    game::Game,
    harm::{Damage, Manner},
    modifier::Stat,
    sheet::{DeathSaves, Sheet},
    stop::{Played, require},
    words::Condition,
};
use crate::json::Int;

#[derive(Serialize, JsonSchema)]
pub struct DeathSave {
    pub actor_id: Uuid,
    #[serde(flatten)]
    d20: D20,
    successes: i64,
    failures: i64,
    outcome: Fate,
}

#[derive(Clone, Copy, Serialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
enum Fate {
    Dying,
    Stable,
    Revived,
    Dead,
}

impl Sheet {
    pub fn is_dying(&self) -> bool {
        self.combat.hp.value.get() == 0 && !self.is_any(&[Condition::Stable, Condition::Dead])
    }

    /// What damage does to one whom it leaves at 0 hit points.
    pub(super) fn fall(&mut self, damage: &Damage, manner: Manner, makes_death_saves: bool) {
        self.add_condition(Condition::Prone);
        self.remove_condition(Condition::Stable);
        if manner.knocks_out && damage.before_hp > 0 {
            match self.is_2014() {
                true => self.add_condition(Condition::Stable),
                false => self.combat.hp.value.add(1),
            }
        } else if damage.massive_damage || !makes_death_saves {
            return self.die();
        } else if damage.before_hp == 0 {
            self.combat.death_saves.failures.add(if manner.critical { 2 } else { 1 });
        }
        self.add_condition(Condition::Unconscious);
        if self.combat.death_saves.failures.get() == 3 {
            self.die();
        }
    }

    pub(super) fn die(&mut self) {
        self.remove_condition(Condition::Unconscious);
        self.add_condition(Condition::Dead);
    }
}

impl Game {
    pub fn stabilize(&mut self, target: Uuid) -> Played<()> {
        self.check_dying(target)?;
        let sheet = self.sheet_mut(target)?;
        sheet.combat.death_saves = DeathSaves::default();
        sheet.add_condition(Condition::Stable);
        Ok(())
    }

    pub fn check_dying(&self, id: Uuid) -> Played<()> {
        require!(self.living(id)?.is_dying(), "{} is not dying.", self.actor(id)?.name);
        Ok(())
    }

    pub fn death_save(&mut self, actor_id: Uuid) -> Played<DeathSave> {
        self.check_dying(actor_id)?;
        let sheet = self.sheet(actor_id)?;
        let (mode, bonus) =
            (Mode::new(false, sheet.is_exhausted_to(3)), sheet.d20_bonus(Stat::Save));
        let d20 = self.dice.d20(Some(actor_id), mode, bonus);
        let sheet = self.sheet_mut(actor_id)?;
        let saves = &mut sheet.combat.death_saves;
        match d20 {
            D20 { critical: true, .. } => {}
            D20 { fumble: true, .. } => saves.failures.add(2),
            D20 { total: 10.., .. } => saves.successes.add(1),
            _ => saves.failures.add(1),
        }
        let (successes, failures) = (saves.successes.get(), saves.failures.get());
        let outcome = match (d20.critical, successes, failures) {
            (true, ..) => Fate::Revived,
            (_, _, 3) => Fate::Dead,
            (_, 3, _) => Fate::Stable,
            _ => Fate::Dying,
        };
        match outcome {
            Fate::Revived => sheet.regain(1),
            Fate::Dead => sheet.die(),
            Fate::Stable => self.stabilize(actor_id)?,
            Fate::Dying => {}
        }
        self.settle(actor_id)?;
        self.encounter.record(actor_id, "death_save", d20.total);
        Ok(DeathSave { actor_id, d20, successes, failures, outcome })
    }

    /// With 1 hit point.
    pub fn revive(&mut self, id: Uuid) -> Played<()> {
        require!(self.is(id, Condition::Dead), "{} is not dead.", self.actor(id)?.name);
        self.end_effects(id, |effect| effect.causes(Condition::Dead))?;
        let sheet = self.sheet_mut(id)?;
        sheet.remove_condition(Condition::Dead);
        sheet.combat.exhaustion.add(-1);
        sheet.combat.hp.value = Int::clamped(0);
        sheet.regain(1);
        Ok(())
    }
}
