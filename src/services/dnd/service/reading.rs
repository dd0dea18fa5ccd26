//! The parts of a document: its outline, one section, and the passages that fit a query.

use std::cmp::Reverse;

use schemars::JsonSchema;
use serde::Serialize;

use super::folder::Document;
use crate::{
    refusal::{Kind, Refusal},
    services::dnd::markdown::{self, Section},
};

const MOST_MATCHES: usize = 200;
const MOST_SEARCHED_MEBIBYTES: usize = 32;
const EXCERPT_CHARS: usize = 900;

#[derive(Serialize, JsonSchema)]
pub struct Outline {
    bytes: usize,
    approx_tokens: usize,
    headings: Vec<Heading>,
}

#[derive(Serialize, JsonSchema)]
struct Heading {
    level: usize,
    title: String,
}

#[derive(Serialize, JsonSchema)]
pub struct Excerpt {
    heading: String,
    truncated: bool,
    content: String,
}

#[derive(Serialize, JsonSchema)]
pub struct Match {
    identifier: String,
    heading: String,
    /// How many of the query's words the section holds.
    score: usize,
    excerpt: String,
}

pub fn title(text: &str) -> Option<String> {
    markdown::sections(text).into_iter().find(|it| it.level == 1).map(|it| it.title)
}

pub fn outline(text: &str) -> Outline {
    let headed = markdown::sections(text).into_iter().filter(|section| section.level > 0);
    let headings = headed.map(|Section { level, title, .. }| Heading { level, title }).collect();
    Outline { bytes: text.len(), approx_tokens: text.len().div_ceil(4), headings }
}

/// With its subsections. Part of a heading is enough, if only one heading has it.
pub fn section(text: &str, heading: &str, most_chars: usize) -> Result<Excerpt, Refusal> {
    let (sections, wanted) =
        (markdown::sections(text), heading.trim().trim_start_matches('#').trim().to_lowercase());
    let fitting = sections.iter().enumerate();
    let fitting = Vec::from_iter(fitting.filter(|it| it.1.title.to_lowercase().contains(&wanted)));
    let exact = fitting.iter().find(|(_, it)| it.title.to_lowercase() == wanted);
    let &(place, first) = match (exact, fitting.as_slice()) {
        (Some(one), _) | (None, [one]) => one,
        (None, []) => {
            let message = format!("There is no heading `{heading}`. See `outline`.");
            return Err(Refusal::invalid("heading", message));
        }
        (None, many) => {
            let titles = Vec::from_iter(many.iter().take(10).map(|(_, it)| &*it.title)).join("; ");
            let message = format!("`{heading}` is part of several headings. Name one: {titles}.");
            return Err(Refusal::invalid("heading", message));
        }
    };
    let below = sections.iter().skip(place + 1).take_while(|it| it.level > first.level);
    let whole = markdown::join([first].into_iter().chain(below));
    let content: String = whole.chars().take(most_chars).collect();
    Ok(Excerpt { heading: first.title.clone(), truncated: content.len() < whole.len(), content })
}

/// The best sections first. A document that cannot be read has none.
pub fn search(documents: &[Document], query: &str) -> Result<Vec<Match>, Refusal> {
    let query = query.to_lowercase();
    let words = Vec::from_iter(query.split_whitespace());
    let score = |text: &str| {
        let text = text.to_lowercase();
        words.iter().filter(|word| text.contains(**word)).count()
    };
    let (mut matches, mut searched) = (Vec::<Match>::new(), 0);
    for document in documents {
        let text = document.text().unwrap_or_default();
        searched += text.len();
        if searched > MOST_SEARCHED_MEBIBYTES << 20 {
            return Err(Kind::TooLarge.because(format!(
                "A search reads {MOST_SEARCHED_MEBIBYTES} MiB at most. Give an `identifier`."
            )));
        }
        let to_beat = matches.get(MOST_MATCHES - 1).map_or(0, |last| last.score);
        if score(&text) <= to_beat {
            continue;
        }
        for section in markdown::sections(&text) {
            let whole = markdown::join([&section]);
            let best = whole.lines().enumerate().min_by_key(|(_, line)| Reverse(score(line)));
            let lines = whole.split_inclusive('\n').skip(best.map_or(0, |(place, _)| place));
            matches.push(Match {
                identifier: document.id.clone(),
                score: score(&whole),
                excerpt: lines.flat_map(str::chars).take(EXCERPT_CHARS).collect(),
                heading: section.title,
            });
        }
        matches.retain(|it| it.score > 0);
        matches.sort_by_key(|it| Reverse(it.score));
        matches.truncate(MOST_MATCHES);
    }
    Ok(matches)
}
