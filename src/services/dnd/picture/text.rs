//! Anyone's text as one line that fits its place, in runs of one font and one direction.

use askama::Template;
use unicode_bidi::{BidiClass, ParagraphBidiInfo, bidi_class};

use super::fonts::Fonts;

const MOST_CHARACTERS: usize = 256;
/// More marks than this on one letter would climb into the next line.
const MOST_MARKS: usize = 3;
const JOINERS: [char; 2] = ['\u{200c}', '\u{200d}'];
const RIGHT_TO_LEFT: char = '\u{200f}';

#[derive(Template)]
#[template(path = "picture/label.svg")]
pub struct Label {
    x: f32,
    baseline: f32,
    size: f32,
    /// A class of the page's style sheet.
    ink: &'static str,
    /// From left to right.
    runs: Vec<Run>,
    width: f32,
    /// Below 1 if joined letters came out wider than their room.
    squeeze: f32,
}

#[derive(Clone)]
struct Run {
    x: f32,
    face: usize,
    text: String,
}

#[derive(Clone, Copy)]
struct Letter {
    character: char,
    face: usize,
    advance: f32,
}

impl Label {
    pub fn width(&self) -> f32 {
        self.width
    }
}

#[derive(Clone, Copy)]
pub struct Pen<'a> {
    fonts: &'a Fonts,
    size: f32,
    ink: &'static str,
    is_bold: bool,
    room: f32,
}

/// Each of `left`, `centre` and `right` takes the `y` of the line's middle.
impl<'a> Pen<'a> {
    pub fn plain(fonts: &'a Fonts, size: f32, ink: &'static str) -> Self {
        Self { fonts, size, ink, is_bold: false, room: f32::INFINITY }
    }

    pub fn bold(fonts: &'a Fonts, size: f32, ink: &'static str) -> Self {
        Self { is_bold: true, ..Self::plain(fonts, size, ink) }
    }

    pub fn within(self, room: f32) -> Self {
        Self { room: room.max(1.0), ..self }
    }

    pub fn left(self, text: &str, x: f32, y: f32) -> Label {
        let (runs, width) = self.runs(&self.cut(self.letters(&clean(text))));
        let squeeze = (self.room / width).min(1.0);
        Label { x, baseline: y + self.size * 0.36, squeeze, ..self.label(runs, width * squeeze) }
    }

    pub fn centre(self, text: &str, x: f32, y: f32) -> Label {
        let label = self.left(text, x, y);
        Label { x: x - label.width / 2.0, ..label }
    }

    pub fn right(self, text: &str, x: f32, y: f32) -> Label {
        let label = self.left(text, x, y);
        Label { x: x - label.width, ..label }
    }

    fn label(self, runs: Vec<Run>, width: f32) -> Label {
        Label { x: 0.0, baseline: 0.0, size: self.size, ink: self.ink, runs, width, squeeze: 1.0 }
    }

    /// Marks and spaces stay in the font of what they follow, so that a run is shaped whole.
    fn letters(self, text: &str) -> Vec<Letter> {
        let mut letters: Vec<Letter> = Vec::new();
        for character in text.chars() {
            let follows = letters.last().filter(|_| character == ' ' || is_mark(character));
            let same =
                follows.and_then(|it| Some((it.face, self.fonts.advance(it.face, character)?)));
            let best = |character| Some((character, self.fonts.face_for(character, self.is_bold)?));
            let found = match same {
                Some(same) => Some((character, same)),
                None if is_mark(character) => None,
                None => [character, '□', '?'].into_iter().find_map(best),
            };
            letters.extend(found.map(|(character, (face, ems))| Letter {
                character,
                face,
                advance: ems * self.size,
            }));
        }
        letters
    }

    fn cut(self, mut letters: Vec<Letter>) -> Vec<Letter> {
        if advance(&letters) > self.room {
            let ellipsis = self.letters("…");
            let mut left = self.room - advance(&ellipsis);
            letters.retain(|letter| {
                left -= letter.advance;
                left >= 0.0
            });
            letters.pop_if(|letter| letter.character == ' ');
            letters.extend(ellipsis);
        }
        letters
    }

    fn runs(self, letters: &[Letter]) -> (Vec<Run>, f32) {
        let text: String = letters.iter().map(|letter| letter.character).collect();
        let levels = ParagraphBidiInfo::new(&text, None).levels;
        let levels = text.char_indices().filter_map(|(byte, _)| levels.get(byte).copied());
        let levelled: Vec<_> = levels.zip(letters.iter().copied()).collect();
        let parts: Vec<_> = levelled.chunk_by(|a, b| a.0 == b.0 && a.1.face == b.1.face).collect();
        let levels: Vec<_> = parts.iter().filter_map(|part| Some(part.first()?.0)).collect();

        let (mut runs, mut x) = (Vec::new(), 0.0);
        for place in ParagraphBidiInfo::reorder_visual(&levels) {
            let Some(part @ [(level, first), ..]) = parts.get(place).copied() else { continue };
            let letters: Vec<_> = part.iter().map(|(_, letter)| *letter).collect();
            // The renderer takes every run to start from the left, unless it is told otherwise.
            let edge = level.is_rtl().then_some(RIGHT_TO_LEFT);
            let text = edge.into_iter().chain(letters.iter().map(|it| it.character)).chain(edge);
            let run = Run { x, face: first.face, text: text.collect() };
            x += self.shaped_width(&run).unwrap_or_else(|| advance(&letters));
            runs.push(run);
        }
        (runs, x)
    }

    /// Letters that join are not as wide as their sum. ASCII is, nearly.
    fn shaped_width(self, run: &Run) -> Option<f32> {
        if run.text.is_ascii() {
            return None;
        }
        let label = self.label(vec![run.clone()], 0.0);
        let svg = format!(r#"<svg xmlns="http://www.w3.org/2000/svg">{label}</svg>"#);
        let tree = self.fonts.parse(&svg).ok()?;
        Some(tree.root().children().first()?.bounding_box()?.width())
    }
}

fn advance(letters: &[Letter]) -> f32 {
    letters.iter().map(|letter| letter.advance).sum()
}

fn is_mark(character: char) -> bool {
    bidi_class(character) == BidiClass::NSM || JOINERS.contains(&character)
}

/// One line, without what XML forbids, what cannot be seen, or what turns the text around.
pub fn clean(text: &str) -> String {
    use BidiClass::{BN, FSI, LRE, LRI, LRO, PDF, PDI, RLE, RLI, RLO};
    let mut marks = 0;
    let shown = text.chars().take(MOST_CHARACTERS).filter(|&character| {
        let class = bidi_class(character);
        let is_unseen = matches!(class, BN | FSI | LRE | LRI | LRO | PDF | PDI | RLE | RLI | RLO)
            || character.is_control()
            || matches!(character, '\u{fffe}' | '\u{ffff}');
        if is_unseen && !character.is_whitespace() && !is_mark(character) {
            return false;
        }
        marks = if is_mark(character) { marks + 1 } else { 0 };
        marks <= MOST_MARKS
    });
    Vec::from_iter(String::from_iter(shown).split_whitespace()).join(" ")
}
