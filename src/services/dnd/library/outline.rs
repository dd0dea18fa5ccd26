//! How sections become chapters and scenes, or passages.

use std::{collections::HashMap, iter, ops::Range};

use serde::{Deserialize, Serialize};

use super::words::{fold, is_between_words};
use crate::services::dnd::markdown::Section;

const TITLE_BYTES: usize = 200;
const KEY_CHARACTERS: usize = 120;
const PASSAGE_BYTES: usize = 4000;
/// With this many third-level headings to each second-level one, those are the scenes.
const SCENES_TO_A_GROUP: usize = 5;

pub struct Scene {
    pub stable_key: String,
    pub title: String,
    pub chapter: String,
    pub chapter_ordinal: usize,
    pub ordinal: usize,
    /// Its place among the module's sections.
    pub sections: Range<usize>,
}

/// The text under one heading, or a piece of it.
#[derive(Serialize, Deserialize)]
pub struct Passage {
    #[serde(skip)]
    pub section: usize,
    pub heading_path: Vec<String>,
    pub content: String,
}

pub fn title(section: &Section) -> &str {
    let title = section.title.split_at(section.title.floor_char_boundary(TITLE_BYTES)).0;
    if title.is_empty() { "Untitled" } else { title }
}

/// Every section is in one scene.
pub fn scenes(sections: &[Section]) -> Vec<Scene> {
    let (mut scenes, mut uses, mut start) = (Vec::new(), HashMap::new(), 0);
    let has_chapters = sections.iter().any(|section| section.level == 1);
    for (chapter_ordinal, sections) in sections.chunk_by(|_, next| next.level != 1).enumerate() {
        let chapter = match sections.iter().find(|section| section.level > 0) {
            Some(first) if first.level == 1 => title(first),
            _ if has_chapters => "Front Matter",
            _ => "Document",
        };
        let level = scene_level(sections);
        let parts = sections.chunk_by(|_, next| !(1..=level).contains(&next.level));
        for (ordinal, part) in parts.enumerate() {
            let title = match part.first() {
                _ if level == 0 => "Chapter Content",
                Some(first) if first.level > 0 => title(first),
                _ => chapter,
            };
            let key = key(chapter, title);
            let stable_key = match *uses.entry(key.clone()).and_modify(|it| *it += 1).or_insert(1) {
                1_usize => key,
                repeat => format!("{key}--{repeat}"),
            };
            let (title, chapter, sections) =
                (title.into(), chapter.into(), start..start + part.len());
            start = sections.end;
            scenes.push(Scene { stable_key, title, chapter, chapter_ordinal, ordinal, sections });
        }
    }
    scenes
}

/// The level of a chapter's scene headings, or 0 if it has none.
fn scene_level(chapter: &[Section]) -> usize {
    let count = |level| chapter.iter().filter(|section| section.level == level).count();
    match (2..=4).find(|level| count(*level) > 0) {
        Some(2) if count(3) >= count(2) * SCENES_TO_A_GROUP => 3,
        level => level.unwrap_or(0),
    }
}

fn key(chapter: &str, title: &str) -> String {
    let mut path = vec![fold(chapter), fold(title)];
    path.dedup();
    let words = path.iter().flat_map(|it| it.split(is_between_words));
    let key = Vec::from_iter(words.filter(|word| !word.is_empty())).join("-");
    if key.is_empty() { "scene".into() } else { key.chars().take(KEY_CHARACTERS).collect() }
}

pub fn passages(sections: &[Section]) -> Vec<Passage> {
    let (mut passages, mut above) = (Vec::new(), Vec::<&Section>::new());
    for (place, section) in sections.iter().enumerate() {
        if section.level > 0 {
            above.retain(|other| other.level < section.level);
            above.push(section);
        }
        passages.extend(pieces(&section.body).map(|piece| Passage {
            section: place,
            heading_path: above.iter().map(|section| title(section).into()).collect(),
            content: piece.into(),
        }));
    }
    passages
}

/// Long text is cut at the largest break in the second half of a piece.
fn pieces(mut text: &str) -> impl Iterator<Item = &str> {
    let next = move || {
        let most = text.split_at(text.floor_char_boundary(PASSAGE_BYTES)).0;
        let after = |mark: &str| Some(most.rfind(mark)? + mark.len());
        let mut breaks = ["\n\n", "\n", ". ", "。", " "].into_iter().filter_map(after);
        let end = breaks.find(|end| most.len() < text.len() && *end > PASSAGE_BYTES / 2);
        let piece;
        (piece, text) = text.split_at(end.unwrap_or(most.len()));
        (!piece.is_empty()).then(|| piece.trim())
    };
    iter::from_fn(next).filter(|piece| !piece.is_empty())
}
