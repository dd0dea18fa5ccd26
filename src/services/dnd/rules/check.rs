//! A d20 against a difficulty class.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::stream::Stream;

#[derive(Clone, Copy, Default, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum CheckKind {
    #[default]
    Ability,
    Save,
}

#[derive(Clone, Copy, PartialEq, Serialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum Mode {
    Normal,
    Advantage,
    Disadvantage,
}

impl Mode {
    /// The two cancel out.
    pub fn new(advantage: bool, disadvantage: bool) -> Self {
        match (advantage, disadvantage) {
            (true, false) => Self::Advantage,
            (false, true) => Self::Disadvantage,
            _ => Self::Normal,
        }
    }
}

#[derive(Serialize, JsonSchema)]
pub struct Attempt {
    pub kind: CheckKind,
    pub roll_mode: Mode,
    pub dc: i64,
    pub ability_modifier: i64,
    pub proficiency_bonus: i64,
    pub bonus: i64,
}

#[derive(Serialize, JsonSchema)]
pub struct Check {
    #[serde(flatten)]
    attempt: Attempt,
    natural: i64,
    rolls: Vec<i64>,
    rerolls: [i64; 0],
    advantage_applied: bool,
    disadvantage_applied: bool,
    /// A natural 20. It does not decide `success`, and neither does a natural 1.
    critical: bool,
    fumble: bool,
    total: i64,
    success: bool,
}

impl Attempt {
    pub fn roll(self, stream: &mut Stream) -> Check {
        let (mode, first) = (self.roll_mode, stream.roll(20));
        let second = (mode != Mode::Normal).then(|| stream.roll(20));
        let keep = if mode == Mode::Advantage { i64::max } else { i64::min };
        let natural = second.map_or(first, |second| keep(first, second));
        let total = natural + self.ability_modifier + self.proficiency_bonus + self.bonus;
        Check {
            natural,
            rolls: [first].into_iter().chain(second).collect(),
            rerolls: [],
            advantage_applied: mode == Mode::Advantage,
            disadvantage_applied: mode == Mode::Disadvantage,
            critical: natural == 20,
            fumble: natural == 1,
            total,
            success: total >= self.dc,
            attempt: self,
        }
    }
}
