//! What the changes of an effect mean to the rules.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::Value;

use super::{
    parts::{Bonus, Label, parts},
    words::{Ability, Condition, DamageType, find},
};
use crate::json::{Int, List};

parts! {
    StatedChange {
        /// With a number: `derived.armor_class`, `combat.ac.unarmored_base`,
        /// `abilities.<name>.score`, `rolls.attack.bonus`, `rolls.damage.bonus`,
        /// `rolls.ability_check.bonus`, `rolls.saving_throw.bonus`, `combat.speed.bonus_ft` or
        /// `combat.speed.multiplier`. With true: `rolls.attack.advantage` or
        /// `rolls.attack.disadvantage`. With words: `conditions` or `traits.resistances`. Any
        /// other is left to a DM, and listed in `derived.unresolved_rules`.
        path: Label,
        /// `add`, or `override` for armor class or a score, or `minimum` for a score.
        mode: Label,
        /// As `path` says.
        value: Value,
    };
}

// It is read once, since the rules ask about it many times in one call.
#[derive(Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(from = "StatedChange", into = "StatedChange")]
#[schemars(with = "StatedChange", !from, !into)]
pub struct Change {
    stated: StatedChange,
    /// Empty if it is left to a DM.
    pub modifiers: Vec<Modifier>,
}

/// A change that the rules understand.
#[derive(Clone, Copy, PartialEq)]
pub enum Modifier {
    Add(Stat, i64),
    ArmorClassIs(i64),
    Unarmored(Unarmored),
    ScoreIs(Ability, i64),
    ScoreAtLeast(Ability, i64),
    SpeedTimes(f64),
    AttackAdvantage,
    AttackDisadvantage,
    Condition(Condition),
    Resistance(DamageType),
}

#[derive(Clone, Copy, PartialEq)]
pub enum Stat {
    ArmorClass,
    Attack,
    Damage,
    Check,
    Save,
    Speed,
}

/// One more way to work out armor class, for one who wears no armor.
#[derive(Clone, Copy, PartialEq, Deserialize)]
pub struct Unarmored {
    pub base: Bonus,
    pub ability: Option<Ability>,
    pub includes_dexterity: bool,
    pub allows_shield: bool,
}

impl From<StatedChange> for Change {
    fn from(stated: StatedChange) -> Self {
        let modifiers = match &*stated.path {
            "conditions" => stated.words(Modifier::Condition),
            "traits.resistances" => stated.words(Modifier::Resistance),
            _ => Vec::from_iter(stated.modifier()),
        };
        Self { stated, modifiers }
    }
}

impl From<Change> for StatedChange {
    fn from(change: Change) -> Self {
        change.stated
    }
}

impl StatedChange {
    fn read<'a, T: Deserialize<'a>>(&'a self) -> Option<T> {
        T::deserialize(&self.value).ok()
    }

    /// One word, or a list of them.
    fn words<W: for<'a> Deserialize<'a> + Copy>(
        &self,
        meaning: fn(W) -> Modifier,
    ) -> Vec<Modifier> {
        let one = || Vec::from_iter(self.read());
        let words = self.read::<List<W, 16>>().map_or_else(one, |all| all.to_vec());
        words.into_iter().filter(|_| &*self.mode != "remove").map(meaning).collect()
    }

    fn modifier(&self) -> Option<Modifier> {
        let (number, is_true) = (self.read().map(Bonus::get), self.value == true);
        let added = number.filter(|_| matches!(&*self.mode, "add" | ""));
        let add = |stat| added.map(|by| Modifier::Add(stat, by));
        match &*self.path {
            "derived.armor_class" | "combat.ac" if &*self.mode == "override" => {
                number.map(Modifier::ArmorClassIs)
            }
            "derived.armor_class" | "combat.ac" => add(Stat::ArmorClass),
            "combat.ac.unarmored_formula" => self.read().map(Modifier::Unarmored),
            "combat.ac.unarmored_base" => Some(Modifier::Unarmored(Unarmored {
                base: self.read()?,
                ability: None,
                includes_dexterity: true,
                allows_shield: true,
            })),
            "rolls.attack.bonus" => add(Stat::Attack),
            "rolls.damage.bonus" => add(Stat::Damage),
            "rolls.ability_check.bonus" => add(Stat::Check),
            "rolls.saving_throw.bonus" => add(Stat::Save),
            "combat.speed.bonus_ft" => add(Stat::Speed),
            "combat.speed.multiplier" => self.read().map(Modifier::SpeedTimes),
            "rolls.attack.advantage" => is_true.then_some(Modifier::AttackAdvantage),
            "rolls.attack.disadvantage" => is_true.then_some(Modifier::AttackDisadvantage),
            _ => self.score(),
        }
    }

    fn score(&self) -> Option<Modifier> {
        let ability = find(self.path.strip_prefix("abilities.")?.strip_suffix(".score")?).ok()?;
        let score = self.read::<Int<0, 30>>()?.get();
        match &*self.mode {
            "override" => Some(Modifier::ScoreIs(ability, score)),
            "minimum" => Some(Modifier::ScoreAtLeast(ability, score)),
            _ => None,
        }
    }
}
