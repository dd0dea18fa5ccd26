//! What a search takes for a word, and how well a passage answers a query.

use std::ops::RangeInclusive;

use icu_casemap::CaseMapper;
use rust_stemmers::{Algorithm, Stemmer};
use unicode_normalization::{UnicodeNormalization, char::is_combining_mark};

/// Each costs a pass over the text, so the rest of a longer query is left out.
const MOST_TERMS: usize = 24;
/// Saying a word more often than this makes a passage no better.
const MOST_REPEATS: usize = 8;

/// Scripts that put no space between words, or none before their endings: Thai and Lao, Myanmar,
/// Khmer, kana and Han, and Hangul.
const UNSPACED: [RangeInclusive<char>; 7] = [
    '\u{e00}'..='\u{eff}',
    '\u{1000}'..='\u{109f}',
    '\u{1780}'..='\u{17ff}',
    '\u{3000}'..='\u{9fff}',
    '\u{ac00}'..='\u{d7ff}',
    '\u{f900}'..='\u{faff}',
    '\u{20000}'..='\u{3ffff}',
];

fn is_unspaced(letter: char) -> bool {
    !letter.is_ascii() && UNSPACED.iter().any(|script| script.contains(&letter))
}

pub fn fold(text: &str) -> String {
    match text.is_ascii() {
        true => text.to_ascii_lowercase(),
        false => CaseMapper::new().fold_string(text).nfc().collect(),
    }
}

/// An accent, a tone or a vowel sign is part of its word.
pub fn is_between_words(letter: char) -> bool {
    !letter.is_alphanumeric() && !is_combining_mark(letter)
}

/// The text's words in the form that is searched, with a space on either side of each. They lose
/// their English endings, so that "grapples" finds "grappling".
pub fn of(text: &str) -> String {
    let (mut words, english) = (String::from(" "), Stemmer::create(Algorithm::English));
    for mut run in fold(text).split(is_between_words) {
        while let Some(script) = run.chars().next().map(is_unspaced) {
            let word;
            (word, run) =
                run.split_at(run.find(|it| is_unspaced(it) != script).unwrap_or(run.len()));
            words.extend([&*english.stem(word), " "]);
        }
    }
    words
}

/// Ranks the passages that it is shown, much as BM25 does.
pub struct Ranking<T> {
    /// The query's words, or pairs of letters in an unspaced script. Last, the query as a phrase.
    terms: Vec<String>,
    passages: usize,
    length: usize,
    matches: Vec<Match<T>>,
}

struct Match<T> {
    passage: T,
    length: usize,
    /// One for each term.
    finds: Vec<Find>,
}

#[derive(Clone, Copy, PartialEq)]
enum Find {
    /// How much of the title the term is.
    InTitle(f32),
    Times(u8),
}

const NOWHERE: Find = Find::Times(0);

impl<T> Ranking<T> {
    /// `None` if the query has no word.
    pub fn new(query: &str) -> Option<Self> {
        let (phrase, mut terms) = (of(query), Vec::new());
        for word in phrase.split_whitespace() {
            let letters = Vec::from_iter(word.chars());
            match word.starts_with(is_unspaced) {
                true => terms.extend(letters.windows(letters.len().min(2)).map(String::from_iter)),
                false => terms.push(format!(" {word} ")),
            }
        }
        terms.truncate(MOST_TERMS);
        terms.sort();
        terms.dedup();
        let is_empty = terms.is_empty();
        terms.push(phrase.trim_matches(|it| it == ' ' && phrase.contains(is_unspaced)).into());
        (!is_empty).then_some(Self { terms, passages: 0, length: 0, matches: Vec::new() })
    }

    /// `title` and `text` are as [`of`] gives them.
    pub fn show(&mut self, passage: T, title: &str, text: &str) {
        let find = |term: &String| match term.as_str() {
            term if title.contains(term) => Find::InTitle(term.len() as f32 / title.len() as f32),
            // Quicker than counting, and most passages lack most terms.
            term if !text.contains(term) => NOWHERE,
            term => Find::Times(text.matches(term).take(MOST_REPEATS).count() as u8),
        };
        let finds = Vec::from_iter(self.terms.iter().map(find));
        (self.passages, self.length) = (self.passages + 1, self.length + text.len());
        if finds.iter().any(|find| *find != NOWHERE) {
            self.matches.push(Match { passage, length: text.len(), finds });
        }
    }

    /// Those with any of the words, best first. A score is up to 1, and 1 more if the title has
    /// every word.
    pub fn best(self) -> Vec<(T, f64)> {
        let rarity = |term: usize| {
            let holders = self.matches.iter().filter(|it| it.finds.get(term) != Some(&NOWHERE));
            (1.0 + self.passages as f64 / (holders.count() as f64 + 0.5)).ln()
        };
        let rarities = Vec::from_iter((0..self.terms.len()).map(rarity));
        let (most, usual_length): (f64, _) =
            (rarities.iter().sum(), self.length as f64 / self.passages as f64);
        let scored = |Match { passage, length, finds }| {
            let damping = 0.3 + 0.9 * length as f64 / usual_length;
            let worth = |find: &Find| match *find {
                Find::InTitle(share) => 0.6 + 0.4 * f64::from(share),
                Find::Times(times) => 0.5 * f64::from(times) / (f64::from(times) + damping),
            };
            let sum: f64 = finds.iter().zip(&rarities).map(|(it, rarity)| worth(it) * rarity).sum();
            let is_titled = finds.iter().rev().skip(1).all(|it| matches!(it, Find::InTitle(_)));
            (passage, sum / most + f64::from(is_titled))
        };
        let mut best = Vec::from_iter(self.matches.into_iter().map(scored));
        best.sort_by(|(_, one), (_, other)| other.total_cmp(one));
        best
    }
}
