//! What a search takes for a word, and the text that it shows around one.

use std::collections::{BTreeSet, HashMap};

use super::{
    element::{Element, fold},
    types::Kind,
};

/// A query's greatest length, so no longer word can be asked for.
pub const LONGEST: usize = 200;
const SNIPPET: usize = 160;
const BEFORE_THE_MATCH: usize = 60;

/// Where a word stands. Whoever sees one place sees all that are greater.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Place {
    Anywhere = 0,
    KeptByAStub = 1,
    Name = 2,
}

fn is_letter(letter: char) -> bool {
    letter.is_alphanumeric() || letter == '_'
}

/// Folded.
pub fn of(text: &str) -> impl Iterator<Item = String> {
    text.split(|letter| !is_letter(letter)).filter(|word| !word.is_empty()).map(fold)
}

/// The fields that are searched, in order, with their text.
pub fn searched(element: &Element) -> impl Iterator<Item = (&'static str, &str)> {
    let texts = element.of.fields().iter().filter(|field| matches!(field.kind, Kind::Text(_)));
    let names = texts.map(|field| &*field.name);
    let names = names.filter(|name| !matches!(*name, "supertype" | "subtype" | "image_url"));
    names.map(|name| (name, element.text(name)))
}

/// Each word of the element, with the best place that it stands in.
pub fn index(element: &Element) -> HashMap<String, Place> {
    let mut index = HashMap::new();
    for (field, text) in searched(element) {
        let place = match field {
            "name" => Place::Name,
            _ if element.of.stub_keeps(field) => Place::KeptByAStub,
            _ => Place::Anywhere,
        };
        for word in of(text).filter(|word| word.chars().count() <= LONGEST) {
            let best = index.entry(word).or_insert(place);
            *best = place.max(*best);
        }
    }
    index
}

/// The first field that holds every word, or else the first that holds any, and its snippet.
pub fn best_field(element: &Element, wanted: &BTreeSet<String>) -> (&'static str, String) {
    let mut first_with_any = None;
    for (field, text) in searched(element) {
        let held: BTreeSet<_> = of(text).filter(|word| wanted.contains(word)).collect();
        if held.len() == wanted.len() {
            return (field, snippet(text, wanted));
        }
        first_with_any = first_with_any.or((!held.is_empty()).then_some((field, text)));
    }
    let (field, text) = first_with_any.unwrap_or(("name", element.name()));
    (field, snippet(text, wanted))
}

fn snippet(text: &str, wanted: &BTreeSet<String>) -> String {
    let letters: Vec<char> = Vec::from_iter(text.split_whitespace()).join(" ").chars().collect();
    if letters.len() <= SNIPPET {
        return letters.into_iter().collect();
    }
    let mut hit = 0..0;
    for run in letters.chunk_by(|left, right| is_letter(*left) == is_letter(*right)) {
        hit = hit.end..hit.end + run.len();
        if wanted.contains(&fold(&String::from_iter(run))) {
            break;
        }
    }
    let is_edge = |at: &usize| {
        let is_in_a_word =
            |at: Option<usize>| at.and_then(|at| letters.get(at).copied()).is_some_and(is_letter);
        !is_in_a_word(at.checked_sub(1)) || !is_in_a_word(Some(*at))
    };
    let start = (hit.start.saturating_sub(BEFORE_THE_MATCH)..hit.start).find(is_edge);
    let start = start.unwrap_or(hit.start);
    let end = (hit.end..=start + SNIPPET).rfind(is_edge).unwrap_or(start + SNIPPET);
    String::from_iter(letters.iter().take(end).skip(start)).trim().into()
}
