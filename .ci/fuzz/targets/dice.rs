//! An input is a dice expression.

#![no_main]

use loregate::services::dnd::{
    expression::{Expression, Formula},
    stream::Stream,
};

/// Its sign, its number of dice, and their sides. With no dice, the last is a plain number.
type Term = (i64, i64, i64);

libfuzzer_sys::fuzz_target!(|input: &[u8]| {
    let Ok(text) = str::from_utf8(input) else { return };
    let (expression, terms) = match (Expression::try_from(text.to_owned()), model(text)) {
        (Ok(expression), Some(terms)) => (expression, terms),
        (Err(_), None) => return assert!(Formula::try_from(text.to_owned()).is_err()),
        (parsed, _) => panic!("the grammar disagrees with {:?}", parsed.map(String::from)),
    };
    check_roll(&expression, &terms, input);
    let doubled = Vec::from_iter(terms.iter().map(|&(sign, dice, size)| (sign, 2 * dice, size)));
    check_roll(&expression.with_dice_doubled(), &doubled, input);

    // A policy sees this spelling, so there must be just one for these terms.
    let spelt = String::from(expression);
    let spell = |&(sign, dice, size): &Term| match (if sign < 0 { '-' } else { '+' }, dice) {
        (sign, 0) => format!("{sign}{size}"),
        (sign, _) => format!("{sign}{dice}d{size}"),
    };
    assert_eq!(spelt, String::from_iter(terms.iter().map(spell)).trim_start_matches('+'));
    assert_eq!(spelt, String::from(Expression::of_any_length(spelt.clone()).unwrap()));

    // What a sheet stores, it must be able to read again.
    if let Ok(formula) = Formula::try_from(text.to_owned()) {
        assert!(terms.iter().map(|(_, dice, _)| dice).sum::<i64>() <= 100);
        let stored = serde_json::to_string(&formula).unwrap();
        assert!(serde_json::from_str::<Formula>(&stored).unwrap() == formula);
    }
});

/// The grammar, read a second way.
fn model(text: &str) -> Option<Vec<Term>> {
    let text = String::from_iter(text.split_whitespace()).replace('D', "d");
    if text.len() > 500 {
        return None;
    }
    let number = |digits: &str, least, most| {
        let is_plain = digits.bytes().all(|byte| byte.is_ascii_digit());
        digits.parse().ok().filter(|number| is_plain && (least..=most).contains(number))
    };
    let term = |term: &str| {
        let (sign, term) = term.strip_prefix('-').map_or((1, term), |rest| (-1, rest));
        Some(match term.split_once('d') {
            None => (sign, 0, number(term, 0, 1_000_000)?),
            Some(("", sides)) => (sign, 1, number(sides, 2, 1000)?),
            Some((dice, sides)) => (sign, number(dice, 1, 100)?, number(sides, 2, 1000)?),
        })
    };
    let sum = text.replace('-', "+-");
    sum.strip_prefix('+').unwrap_or(&sum).split('+').map(term).collect()
}

fn check_roll(expression: &Expression, terms: &[Term], input: &[u8]) {
    let mut stream = Stream::new(input.iter().copied().take(8).collect(), 0);
    let roll = expression.roll(&mut stream);
    assert_eq!(stream.position(), roll.rolls.len() as i64);
    let (mut rolls, mut total) = (roll.rolls.into_iter(), 0);
    for &(sign, dice, size) in terms {
        let thrown = Vec::from_iter((0..dice).map(|_| rolls.next().unwrap()));
        assert!(thrown.iter().all(|die| (1..=size).contains(die)));
        total += sign * if dice == 0 { size } else { thrown.iter().sum() };
    }
    assert_eq!((roll.total, rolls.next()), (total, None));
}
