//! Dice expressions: sums of `NdS` and whole numbers.

use std::{
    fmt,
    ops::{Deref, RangeInclusive},
    str::FromStr,
};

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::stream::Stream;
use crate::json::Text;

const MOST_CHARACTERS: usize = 500;
const MOST_IN_A_NUMBER: u32 = 1_000_000;
const MOST_DICE_IN_A_FORMULA: u32 = 100;

#[derive(Clone, PartialEq, Serialize, Deserialize)]
#[serde(try_from = "String", into = "String")]
pub struct Expression {
    /// Without spaces.
    text: String,
    /// Each with its sign, 1 or -1.
    terms: Vec<(i64, Term)>,
}

/// An expression on a sheet. It is small, since one call may roll it many times.
#[derive(Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(try_from = "String")]
#[schemars(with = "Text<0, MOST_CHARACTERS>", !try_from, description = "")]
pub struct Formula(Expression);

#[derive(Clone, Copy, PartialEq)]
enum Term {
    Dice { count: u16, sides: u16 },
    Number(u32),
}

#[derive(Serialize, JsonSchema)]
pub struct Roll {
    pub total: i64,
    pub rolls: Vec<i64>,
    pub expression: String,
    /// Each term with its dice, such as `2d6[2, 1] +3`.
    pub detail: String,
}

impl TryFrom<String> for Expression {
    type Error = String;

    fn try_from(mut text: String) -> Result<Self, String> {
        text.retain(|letter| !letter.is_whitespace());
        if text.len() > MOST_CHARACTERS {
            return Err(format!("expected at most {MOST_CHARACTERS} characters"));
        }
        Self::of_any_length(text)
    }
}

impl TryFrom<String> for Formula {
    type Error = String;

    fn try_from(text: String) -> Result<Self, String> {
        let Expression { terms, .. } = Expression::try_from(text)?;
        let count = |(_, term): &(i64, Term)| match *term {
            Term::Dice { count, .. } => u32::from(count),
            Term::Number(_) => 0,
        };
        match terms.iter().map(count).sum::<u32>() {
            // It is stored spelt out, `d6` as `1d6`, and must be short enough to be read again.
            ..=MOST_DICE_IN_A_FORMULA => Expression::of(terms).text.try_into().map(Self),
            _ => Err(format!("expected at most {MOST_DICE_IN_A_FORMULA} dice")),
        }
    }
}

impl Deref for Formula {
    type Target = Expression;

    fn deref(&self) -> &Expression {
        &self.0
    }
}

/// One spelling for each roll, so that a policy on `1d100` cannot be dodged with `D0100`.
impl From<Expression> for String {
    fn from(expression: Expression) -> Self {
        Expression::of(expression.terms).text
    }
}

impl fmt::Display for Term {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Dice { count, sides } => write!(f, "{count}d{sides}"),
            Self::Number(number) => number.fmt(f),
        }
    }
}

fn term(text: &str) -> Result<Term, String> {
    match text.split_once(['d', 'D']) {
        None => number(text, 0..=MOST_IN_A_NUMBER, "a number").map(Term::Number),
        Some((count, sides)) => Ok(Term::Dice {
            count: if count.is_empty() { 1 } else { number(count, 1..=100, "a count of dice")? },
            sides: number(sides, 2..=1000, "a number of sides")?,
        }),
    }
}

fn number<N>(digits: &str, range: RangeInclusive<N>, what: &str) -> Result<N, String>
where
    N: FromStr + PartialOrd + fmt::Display,
{
    digits.parse().ok().filter(|number| range.contains(number)).ok_or_else(|| {
        let (least, most) = (range.start(), range.end());
        format!("expected {what} from {least} to {most}, not `{digits}`. Write a sum like 2d6+3")
    })
}

impl Expression {
    fn of(terms: Vec<(i64, Term)>) -> Self {
        let spell =
            |(sign, term): &(i64, Term)| format!("{}{term}", if *sign < 0 { '-' } else { '+' });
        let text = String::from_iter(terms.iter().map(spell)).trim_start_matches('+').into();
        Self { text, terms }
    }

    /// For what the server wrote itself, such as a formula that a higher slot has lengthened.
    pub fn of_any_length(text: String) -> Result<Self, String> {
        let signed = if text.starts_with(['+', '-']) { text.clone() } else { format!("+{text}") };
        let signs = signed.matches(['+', '-']).map(|sign| if sign == "-" { -1 } else { 1 });
        let terms = signed.split(['+', '-']).skip(1).map(term);
        let terms = signs.zip(terms).map(|(sign, term)| Ok((sign, term?)));
        Ok(Self { terms: terms.collect::<Result<_, String>>()?, text })
    }

    pub fn dice(count: u16, sides: u16) -> Self {
        Self::of(vec![(1, Term::Dice { count, sides })])
    }

    fn number(number: i64) -> Self {
        let size = number.unsigned_abs().min(MOST_IN_A_NUMBER.into()) as u32;
        Self::of(vec![(if number < 0 { -1 } else { 1 }, Term::Number(size))])
    }

    pub fn plus(self, other: &Self) -> Self {
        Self::of([self.terms, other.terms.clone()].concat())
    }

    pub fn plus_number(self, number: i64) -> Self {
        if number == 0 { self } else { self.plus(&Self::number(number)) }
    }

    /// As a critical hit rolls it.
    pub fn with_dice_doubled(&self) -> Self {
        let twice = |&(sign, term): &(i64, Term)| match term {
            Term::Dice { count, sides } => (sign, Term::Dice { count: count * 2, sides }),
            Term::Number(_) => (sign, term),
        };
        Self::of(self.terms.iter().map(twice).collect())
    }

    /// Draws from left to right.
    pub fn roll(&self, stream: &mut Stream) -> Roll {
        let (mut total, mut rolls, mut detail) = (0, Vec::new(), String::new());
        for &(sign, term) in &self.terms {
            detail += if sign < 0 { " -" } else { " +" };
            let (value, shown) = match term {
                Term::Number(number) => (number.into(), term.to_string()),
                Term::Dice { count, sides } => {
                    let dice: Vec<_> = (0..count).map(|_| stream.roll(sides)).collect();
                    rolls.extend(&dice);
                    (dice.iter().sum::<i64>(), format!("{term}{dice:?}"))
                }
            };
            detail += &shown;
            total += sign * value;
        }
        let detail = detail.trim_start_matches([' ', '+']).to_owned();
        Roll { total, rolls, expression: self.text.clone(), detail }
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::keyring::sha256_hex;

    fn roll(text: &str) -> Result<(i64, String), String> {
        let mut stream = Stream::new(sha256_hex("seed-1").into(), 0);
        let roll = Expression::try_from(text.to_owned())?.roll(&mut stream);
        Ok((roll.total, roll.detail))
    }

    #[test]
    fn sums_are_drawn_from_left_to_right() {
        assert_eq!(roll("2d6+3"), Ok((6, "2d6[2, 1] +3".into())));
        assert_eq!(roll(" 2 D6 - d20"), Ok((-5, "2d6[2, 1] -1d20[8]".into())));
        assert_eq!(roll("-4"), Ok((-4, "-4".into())));
    }

    #[test]
    fn anything_else_is_refused() {
        for text in ["", "d", "0d6", "101d6", "d1", "d1001", "2d6+", "2d6++1", "4d6kh3", "1d6d6"] {
            assert!(roll(text).is_err(), "{text}");
        }
    }
}
