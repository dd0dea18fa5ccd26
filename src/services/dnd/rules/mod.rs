//! The rules of the game, as plain functions over plain data.

pub mod check;
pub mod derived;
pub mod dice;
pub mod sheet;
pub mod stream;

pub fn ability_modifier(score: i64) -> i64 {
    (score - 10).div_euclid(2)
}

pub fn proficiency_bonus(level: i64) -> i64 {
    2 + (level - 1) / 4
}
