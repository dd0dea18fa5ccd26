//! The dice of one call: the campaign's stream, and a note of who threw what.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use uuid::Uuid;

use super::{
    expression::{Expression, Roll},
    stream::Stream,
};

pub struct Dice {
    pub stream: Stream,
    pub throws: Vec<Throw>,
}

#[derive(Serialize, Deserialize, JsonSchema)]
pub struct Throw {
    /// The character that threw, if one did.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub actor_id: Option<Uuid>,
    pub expression: String,
    pub dice: Vec<i64>,
    pub kept: Vec<i64>,
    pub modifier: i64,
    pub total: i64,
}

#[derive(Clone, Copy, PartialEq, Serialize, Deserialize, JsonSchema)]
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

#[derive(Clone, Serialize, Deserialize, JsonSchema)]
pub struct D20 {
    pub natural: i64,
    pub rolls: Vec<i64>,
    /// Dice that were given up for a new roll.
    rerolls: Vec<i64>,
    pub critical: bool,
    pub fumble: bool,
    pub total: i64,
}

#[derive(Serialize, JsonSchema)]
pub struct AbilityScore {
    dice: Vec<i64>,
    dropped: i64,
    score: i64,
}

impl Dice {
    pub fn new(stream: Stream) -> Self {
        Self { stream, throws: Vec::new() }
    }

    pub fn roll(&mut self, by: Option<Uuid>, expression: &Expression) -> Roll {
        let roll = expression.roll(&mut self.stream);
        self.note(by, roll.expression.clone(), &roll.rolls, roll.rolls.clone(), roll.total);
        roll
    }

    pub fn d20(&mut self, by: Option<Uuid>, mode: Mode, modifier: i64) -> D20 {
        let count = if mode == Mode::Normal { 1 } else { 2 };
        let rolls = (0..count).map(|_| self.stream.roll(20)).collect();
        self.keep_one(by, rolls, mode, modifier)
    }

    pub fn d20_again(&mut self, by: Uuid, mut first: D20, die: usize, mode: Mode) -> D20 {
        let new = self.stream.roll(20);
        let rerolls = Vec::from_iter(first.rolls.get_mut(die).map(|it| std::mem::replace(it, new)));
        D20 { rerolls, ..self.keep_one(Some(by), first.rolls, mode, first.total - first.natural) }
    }

    /// Four d6, less the lowest.
    pub fn ability_score(&mut self) -> AbilityScore {
        let dice = Vec::from_iter((0..4).map(|_| self.stream.roll(6)));
        let mut kept = dice.clone();
        kept.sort_unstable_by(|a, b| b.cmp(a));
        let (dropped, score) = (kept.pop().unwrap_or_default(), kept.iter().sum());
        self.note(None, "4d6".into(), &dice, kept, score);
        AbilityScore { dice, dropped, score }
    }

    fn keep_one(&mut self, by: Option<Uuid>, rolls: Vec<i64>, mode: Mode, modifier: i64) -> D20 {
        let keep = if mode == Mode::Advantage { i64::max } else { i64::min };
        let natural = rolls.iter().copied().reduce(keep).unwrap_or_default();
        let total = natural + modifier;
        self.note(by, format!("{}d20", rolls.len()), &rolls, vec![natural], total);
        let (critical, fumble) = (natural == 20, natural == 1);
        D20 { natural, rolls, rerolls: Vec::new(), critical, fumble, total }
    }

    fn note(&mut self, by: Option<Uuid>, thrown: String, dice: &[i64], kept: Vec<i64>, total: i64) {
        let (modifier, dice) = (total - kept.iter().sum::<i64>(), dice.into());
        self.throws.push(Throw { actor_id: by, expression: thrown, dice, kept, modifier, total });
    }
}
