//! Experience, and the levels that it earns.

use uuid::Uuid;

use super::{
    expression::Expression,
    game::Game,
    parts::Label,
    sheet::{Class, Progression, Sheet, sides_of_hit_die},
    stop::{Played, foul, require},
    words::{Ability, words},
};
use crate::json::Int;

/// What each level from the second on takes.
const EXPERIENCE: [i64; 19] = [
    300, 900, 2_700, 6_500, 14_000, 23_000, 34_000, 48_000, 64_000, 85_000, 100_000, 120_000,
    140_000, 165_000, 195_000, 225_000, 265_000, 305_000, 355_000,
];

words! {
    HpMethod: Fixed Rolled;
}

impl Sheet {
    pub fn has_experience_to_advance(&self) -> bool {
        let needed = EXPERIENCE.get(self.progression.level.get() as usize - 1);
        needed.is_some_and(|needed| self.progression.xp.get() >= *needed)
    }
}

impl Progression {
    /// Gives the sides of the class's hit die.
    fn advance(&mut self, name: &str, hit_die: Option<i64>) -> Played<i64> {
        require!(self.level.get() < 20, "20 is the highest level.");
        require!(!name.is_empty(), "Name the class that gains the level.");
        self.level.add(1);
        let is_it = |class: &&mut Class| class.name.trim().eq_ignore_ascii_case(name);
        let held = self.classes.iter_mut().find(is_it);
        let known = held.as_ref().map(|held| held.hit_die.get()).filter(|sides| *sides > 1);
        let sides = known.or(hit_die).ok_or_else(|| {
            foul(format!("`progression.classes` has no hit die for `{name}`. Give `hit_die`."))
        })?;
        let hit_die = Int::clamped(sides);
        if let Some(held) = held {
            held.hit_die = hit_die;
            held.level.add(1);
            return Ok(sides);
        }
        let new = Class { name: Label::cut(name), hit_die, ..Class::default() };
        self.classes.push(new).map_err(|most| foul(format!("{most} classes are the most.")))?;
        Ok(sides)
    }
}

impl Game {
    /// Raises level, hit points and hit dice. Features and slots are for a DM to put on the sheet.
    pub fn advance_level(
        &mut self,
        id: Uuid,
        class: &Label,
        hit_die: Option<i64>,
        method: HpMethod,
    ) -> Played<()> {
        self.living(id)?;
        let sides = self.sheet_mut(id)?.progression.advance(class.trim(), hit_die)?;
        let gained = match method {
            HpMethod::Fixed => sides / 2 + 1,
            HpMethod::Rolled => self.dice.roll(Some(id), &Expression::dice(1, sides as u16)).total,
        };
        let sheet = self.sheet_mut(id)?;
        let gained = (gained + sheet.modifier(Ability::Constitution)).max(1);
        sheet.combat.hp.max.add(gained);
        if sheet.combat.hp.value.get() > 0 {
            sheet.combat.hp.value.add(gained);
        }
        let mut pools = sheet.combat.hit_dice.iter();
        let held = pools.find(|(key, pool)| sides_of_hit_die(key, pool) == Ok(sides as u16));
        let key = held.map_or_else(|| format!("d{sides}"), |(key, _)| key.clone());
        let pool = sheet.combat.hit_dice.entry(key).or_default();
        pool.max.add(1);
        pool.value.add(1);
        Ok(())
    }
}
