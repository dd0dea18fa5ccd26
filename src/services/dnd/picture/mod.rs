//! The picture of a fight: plain data in, a PNG out.

mod badge;
mod fonts;
mod map;
mod panel;
#[cfg(test)]
mod tests;
mod text;

use askama::Template;
use resvg::tiny_skia::{Pixmap, Transform};

use self::{
    badge::Badge,
    fonts::Fonts,
    map::Map,
    panel::Panel,
    text::{Label, Pen},
};
use crate::refusal::Refusal;

const MOST_TOKENS: usize = 100;
const MARGIN: f32 = 24.0;
const GAP: f32 = 16.0;
const HEADER: f32 = 72.0;
const FOOTER: f32 = 48.0;

pub struct Scene {
    pub title: String,
    pub round: i64,
    /// A fight without a grid is shown as its turn order alone.
    pub board: Option<Board>,
    /// In initiative order.
    pub tokens: Vec<Token>,
}

/// Cells count from zero.
pub struct Board {
    pub width: i64,
    pub height: i64,
    pub blocked: Vec<(i64, i64)>,
    pub difficult: Vec<(i64, i64)>,
}

pub struct Token {
    pub name: String,
    pub side: Side,
    pub initiative: i64,
    pub cell: Option<(i64, i64)>,
    /// Now, and at most.
    pub hit_points: Option<(i64, i64)>,
    pub conditions: Vec<String>,
    pub is_current: bool,
    pub is_down: bool,
    pub is_hidden: bool,
}

#[derive(Clone, Copy, strum::Display)]
pub enum Side {
    Friendly,
    Neutral,
    Hostile,
}

pub struct Picture {
    pub png: Vec<u8>,
    pub width: u32,
    pub height: u32,
}

/// With the same fonts installed, the same scene gives the same bytes.
pub fn draw(scene: &Scene) -> Result<Picture, Refusal> {
    draw_with(scene, Fonts::installed())
}

fn draw_with(scene: &Scene, fonts: &Fonts) -> Result<Picture, Refusal> {
    let svg = Page::of(scene, fonts).render().map_err(Refusal::internal)?;
    let tree = fonts.parse(&svg).map_err(Refusal::internal)?;
    let (width, height) = tree.size().to_int_size().dimensions();
    let mut pixmap =
        Pixmap::new(width, height).ok_or_else(|| Refusal::internal("a picture has no size"))?;
    resvg::render(&tree, Transform::identity(), &mut pixmap.as_mut());
    Ok(Picture { png: encode(pixmap).map_err(Refusal::internal)?, width, height })
}

/// With the usual settings, compressing takes as long as drawing.
fn encode(pixmap: Pixmap) -> Result<Vec<u8>, png::EncodingError> {
    let mut png = Vec::new();
    let mut encoder = png::Encoder::new(&mut png, pixmap.width(), pixmap.height());
    encoder.set_color(png::ColorType::Rgba);
    encoder.set_deflate_compression(png::DeflateCompression::Level(2));
    encoder.set_filter(png::Filter::Up);
    let mut writer = encoder.write_header()?;
    writer.write_image_data(&pixmap.take_demultiplied())?;
    writer.finish().map(|()| png)
}

#[derive(Clone, Copy)]
struct Area {
    x: f32,
    y: f32,
    width: f32,
    height: f32,
}

impl Area {
    fn right(&self) -> f32 {
        self.x + self.width
    }

    fn bottom(&self) -> f32 {
        self.y + self.height
    }
}

#[derive(Template)]
#[template(path = "picture/page.svg")]
struct Page {
    width: f32,
    height: f32,
    map: Option<Map>,
    panel: Panel,
    /// The legend's samples.
    badges: Vec<Badge>,
    swatches: Vec<(f32, &'static str)>,
    labels: Vec<Label>,
}

impl Page {
    fn of(scene: &Scene, fonts: &Fonts) -> Self {
        let tokens = scene.tokens.get(..MOST_TOKENS).unwrap_or(&scene.tokens);
        let map = scene.board.as_ref().map(|board| Map::of(board, tokens, fonts));
        let panel = match &map {
            Some(map) => Panel::beside(map.frame, tokens, fonts),
            None => Panel::alone(tokens, fonts),
        };
        let (right, bottom) = (panel.frame.right(), panel.frame.bottom());
        let round = Pen::bold(fonts, 17.0, "dark").within(116.0);
        let title = Pen::bold(fonts, 28.0, "light").within(right - 180.0);
        let labels = vec![
            title.left(&scene.title, MARGIN + 2.0, 37.0),
            round.centre(&format!("Round {}", scene.round), right - 66.0, 37.0),
        ];
        let (width, height) = (right + MARGIN, bottom + FOOTER);
        let mut page = Self { width, height, map, panel, badges: vec![], swatches: vec![], labels };
        page.add_legend(fonts, scene);
        page
    }

    fn add_legend(&mut self, fonts: &Fonts, scene: &Scene) {
        let any_hidden = scene.tokens.iter().any(|token| token.is_hidden);
        let (pen, y) = (Pen::plain(fonts, 14.0, "muted"), self.height - FOOTER / 2.0);
        let mut next = MARGIN + 14.0;
        let mut entry = |words: &str| {
            let (x, label) = (next, pen.left(words, next + 18.0, y));
            next += label.width() + 54.0;
            self.labels.push(label);
            x
        };
        // To a player, an NPC's side is unknown, and not neutral.
        let sides =
            [(Side::Friendly, "Friendly"), (Side::Neutral, "Other"), (Side::Hostile, "Hostile")];
        for (side, name) in sides {
            self.badges.push(Badge::blank(Some(side), entry(name), y, 8.0));
        }
        let mut blank = |words| Badge::blank(None, entry(words), y, 8.0);
        self.badges.push(Badge { is_current: true, ..blank("Acting now") });
        self.badges.push(Badge { is_down: true, ..blank("Down") });
        self.badges.push(Badge { has_conditions: true, ..blank("Condition") });
        self.badges.extend(any_hidden.then(|| Badge { is_hidden: true, ..blank("Hidden") }));
        if let Some(Board { blocked, difficult, .. }) = &scene.board {
            self.swatches.extend((!blocked.is_empty()).then(|| (entry("Wall"), "wall")));
            self.swatches.extend((!difficult.is_empty()).then(|| (entry("Rough ground"), "rough")));
            self.labels.push(pen.right("(x, y) · 5 ft a square", self.width - MARGIN, y));
        }
    }
}
