//! The rules of the game, as plain functions over plain data.
//!
//! Start at [`game::Game`], which holds all that a rule may read or change. A rule may [`stop`]
//! half way: only a game whose rule succeeded is stored.
//!
//! | Subject | Modules |
//! | --- | --- |
//! | Dice | `stream`, `expression`, `dice`, `check` |
//! | A sheet | `sheet`, `inventory`, `powers`, `resolution`, `parts`, `words` |
//! | SagaSmith's own forms | `sagasmith`, `remarks` |
//! | What follows from it | `derived`, `effect`, `modifier`, `weapon`, `means` |
//! | A fight | `encounter`, `roster`, `turns`, `choices`, `actions`, `patch` |
//! | Its field | `grid`, `ground`, `movement` |
//! | Harm | `odds`, `attack`, `harm`, `dying` |
//! | Spells and activities | `casting`, `targets`, `impact`, `ruling` |
//! | Between fights | `time`, `rest`, `advancement` |

pub mod actions;
pub mod advancement;
pub mod attack;
pub mod casting;
pub mod check;
pub mod choices;
pub mod derived;
pub mod dice;
pub mod dying;
pub mod effect;
pub mod encounter;
pub mod expression;
pub mod game;
pub mod grid;
mod ground;
pub mod harm;
pub mod impact;
pub mod inventory;
pub mod means;
mod modifier;
pub mod movement;
pub mod odds;
pub mod parts;
pub mod patch;
pub mod powers;
pub mod remarks;
mod resolution;
pub mod rest;
pub mod roster;
pub mod ruling;
mod sagasmith;
pub mod sheet;
pub mod stop;
pub mod stream;
mod targets;
#[cfg(test)]
mod tests;
pub mod time;
pub mod turns;
pub mod weapon;
pub mod words;

pub fn ability_modifier(score: i64) -> i64 {
    (score - 10).div_euclid(2)
}

pub fn proficiency_bonus(level: i64) -> i64 {
    2 + (level - 1) / 4
}
