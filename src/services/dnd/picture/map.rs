//! The battle map: ground, coordinates and tokens.

use std::collections::{BTreeMap, BTreeSet};

use askama::Template;

use super::{
    Area, Board, HEADER, MARGIN, Token,
    badge::Badge,
    fonts::Fonts,
    text::{Label, Pen},
};

const MOST_CELLS: i64 = 200;
/// The side of the ground, which grows from the first to the second to keep its cells readable.
const SIDES: (f32, f32) = (592.0, 1200.0);
const READABLE_CELL: f32 = 36.0;
const LARGEST_CELL: f32 = 120.0;
/// Room around the ground. The coordinates take most of it.
const BORDER: f32 = 48.0;
/// A token is larger than its cell, where it would be too small to read.
const LEAST_RADIUS: f32 = 9.0;
const MOST_IN_A_CELL: usize = 4;

type Cell = (i64, i64);

#[derive(Template)]
#[template(path = "picture/map.svg")]
pub struct Map {
    pub frame: Area,
    ground: Area,
    columns: i64,
    rows: i64,
    cell: f32,
    /// How many cells lie between two coordinates.
    step: i64,
    walls: BTreeSet<Cell>,
    rough: BTreeSet<Cell>,
    current: Option<Cell>,
    badges: Vec<Badge>,
    /// What names are written on.
    plates: Vec<Area>,
    labels: Vec<Label>,
}

impl Map {
    pub fn of(board: &Board, tokens: &[Token], fonts: &Fonts) -> Self {
        let (columns, rows) = (board.width.clamp(1, MOST_CELLS), board.height.clamp(1, MOST_CELLS));
        let longest = columns.max(rows) as f32;
        let side = (longest * READABLE_CELL).clamp(SIDES.0, SIDES.1);
        let cell = (side / longest).min(LARGEST_CELL).floor();
        let (width, height) = (columns as f32 * cell, rows as f32 * cell);
        let framed = |length: f32| length.max(SIDES.0) + BORDER;
        let frame = Area { x: MARGIN, y: HEADER, width: framed(width), height: framed(height) };
        let inset = |spare: f32| (spare / 2.0).floor() + 9.0;
        let (x, y) = (frame.x + inset(frame.width - width), frame.y + inset(frame.height - height));

        let is_on_it = |(x, y): &Cell| (0..columns).contains(x) && (0..rows).contains(y);
        let mut crowds = BTreeMap::<Cell, Vec<_>>::new();
        for (number, token) in (1..).zip(tokens) {
            if let Some(cell) = token.cell.filter(is_on_it) {
                crowds.entry(cell).or_default().push((number, token));
            }
        }
        let current = tokens.iter().find(|token| token.is_current).and_then(|token| token.cell);
        let mut map = Self {
            frame,
            ground: Area { x, y, width, height },
            columns,
            rows,
            cell,
            step: [1, 2, 5].into_iter().find(|step| *step as f32 * cell >= 26.0).unwrap_or(10),
            walls: board.blocked.iter().copied().filter(is_on_it).collect(),
            rough: board.difficult.iter().copied().filter(is_on_it).collect(),
            current: current.filter(is_on_it),
            badges: Vec::new(),
            plates: Vec::new(),
            labels: Vec::new(),
        };
        map.add_coordinates(fonts);
        crowds.into_iter().for_each(|(cell, crowd)| map.add_crowd(cell, crowd, fonts));
        map.badges.sort_by_key(|badge| badge.is_current);
        map
    }

    fn middle(&self, (column, row): Cell) -> (f32, f32) {
        let along = |cells: i64| (cells as f32 + 0.5) * self.cell;
        (self.ground.x + along(column), self.ground.y + along(row))
    }

    fn add_coordinates(&mut self, fonts: &Fonts) {
        let pen = Pen::plain(fonts, 13.0, "muted");
        for place in (0..self.columns.max(self.rows)).step_by(self.step as usize) {
            let ((x, y), number) = (self.middle((place, place)), place.to_string());
            let above =
                (place < self.columns).then(|| pen.centre(&number, x, self.ground.y - 16.0));
            let beside = (place < self.rows).then(|| pen.centre(&number, self.ground.x - 18.0, y));
            self.labels.extend(above.into_iter().chain(beside));
        }
    }

    fn add_crowd(&mut self, cell: Cell, mut crowd: Vec<(usize, &Token)>, fonts: &Fonts) {
        let (x, y) = self.middle(cell);
        if let [(number, token)] = crowd[..] {
            let is_named = self.cell >= 56.0;
            let (lift, share) = if is_named { (0.1, 0.3) } else { (0.0, 0.38) };
            let radius = (self.cell * share).max(LEAST_RADIUS);
            let badge = Badge::of(token, x, y - self.cell * lift, radius);
            self.badges.push(badge.marked(&number.to_string(), fonts));
            if is_named {
                self.add_name(&token.name, x, y + self.cell / 2.0 - 11.0, fonts);
            }
            return;
        }
        let radius = (self.cell * 0.19).max(LEAST_RADIUS);
        let corners = [(-1.0, -1.0), (1.0, 1.0), (1.0, -1.0), (-1.0, 1.0)];
        let mut places = corners.iter().map(|(u, v)| (x + u * radius * 1.2, y + v * radius * 1.2));
        let shown = if crowd.len() > MOST_IN_A_CELL { MOST_IN_A_CELL - 1 } else { crowd.len() };
        crowd.sort_by_key(|(_, token)| (!token.is_current, token.is_down));
        for ((number, token), (x, y)) in crowd.iter().take(shown).zip(&mut places) {
            self.badges.push(Badge::of(token, x, y, radius).marked(&number.to_string(), fonts));
        }
        if let Some((x, y)) = places.next().filter(|_| shown < crowd.len()) {
            let more = format!("+{}", crowd.len() - shown);
            self.badges.push(Badge::blank(None, x, y, radius).marked(&more, fonts));
        }
    }

    fn add_name(&mut self, name: &str, x: f32, y: f32, fonts: &Fonts) {
        let label = Pen::bold(fonts, 11.0, "light").within(self.cell - 10.0).centre(name, x, y);
        if label.width() > 0.0 {
            let width = label.width() + 8.0;
            self.plates.push(Area { x: x - width / 2.0, y: y - 8.0, width, height: 16.0 });
            self.labels.push(label);
        }
    }
}
