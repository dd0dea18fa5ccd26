//! The turn order, with each combatant's state.

use askama::Template;

use super::{
    Area, GAP, HEADER, MARGIN, Token,
    badge::Badge,
    fonts::Fonts,
    text::{Label, Pen, clean},
};

const WIDTH: f32 = 476.0;
const HEADING: f32 = 40.0;
const PADDING: f32 = 10.0;
/// The heights of a row: at most, the least that has a second line, and the least of all.
const TALL: f32 = 64.0;
const TWO_LINES: f32 = 44.0;
const SHORT: f32 = 23.0;
/// A card under this width leaves out its cell.
const NARROW: f32 = 300.0;
const MOST_CONDITIONS: usize = 16;

#[derive(Template)]
#[template(path = "picture/panel.svg")]
pub struct Panel {
    pub frame: Area,
    /// With whether it is that combatant's turn.
    cards: Vec<(Area, bool)>,
    /// With the share of hit points that is left.
    bars: Vec<(Area, f32)>,
    badges: Vec<Badge>,
    labels: Vec<Label>,
}

impl Panel {
    /// As high as the map. Rows shrink to fit, and then only a stretch with the turn is shown.
    pub fn beside(map: Area, tokens: &[Token], fonts: &Fonts) -> Self {
        let frame = Area { x: map.right() + GAP, width: WIDTH, ..map };
        let fits = tokens.len() as f32 * TWO_LINES <= frame.height - HEADING - PADDING;
        Self::new(frame, if fits { 1 } else { 2 }, tokens, fonts)
    }

    pub fn alone(tokens: &[Token], fonts: &Fonts) -> Self {
        let columns = tokens.len().div_ceil(10).clamp(1, 4);
        let rows = tokens.len().div_ceil(columns).max(1) as f32;
        let height = HEADING + PADDING + rows * if rows > 10.0 { TWO_LINES } else { TALL };
        let width = (columns as f32 * 356.0).max(772.0);
        Self::new(Area { x: MARGIN, y: HEADER, width, height }, columns, tokens, fonts)
    }

    fn new(frame: Area, columns: usize, tokens: &[Token], fonts: &Fonts) -> Self {
        let room = frame.height - HEADING - PADDING;
        let rows = tokens.len().div_ceil(columns).min((room / SHORT) as usize).max(1);
        let height = (room / rows as f32).min(TALL).floor();
        let width = ((frame.width - PADDING) / columns as f32).floor();
        let shown = tokens.len().min(rows * columns);
        let current = tokens.iter().position(|token| token.is_current).unwrap_or(0);
        let first = if current < shown { 0 } else { current.min(tokens.len() - shown) };

        let count = match shown < tokens.len() {
            true => format!("{} to {} of {}", first + 1, first + shown, tokens.len()),
            false => format!("{shown} in the fight"),
        };
        let y = frame.y + HEADING / 2.0 + 1.0;
        let labels = vec![
            Pen::bold(fonts, 15.0, "gold").left("Initiative", frame.x + GAP, y),
            Pen::plain(fonts, 13.0, "muted").right(&count, frame.right() - GAP, y),
        ];
        let mut panel = Self { frame, cards: vec![], bars: vec![], badges: vec![], labels };
        for (place, token) in tokens.iter().skip(first).take(shown).enumerate() {
            let card = Area {
                x: frame.x + PADDING + (place / rows) as f32 * width,
                y: frame.y + HEADING + (place % rows) as f32 * height,
                width: width - PADDING,
                height: height - if height < TWO_LINES { 2.0 } else { 4.0 },
            };
            panel.add(card, first + place + 1, token, fonts);
        }
        panel
    }

    fn add(&mut self, card: Area, number: usize, token: &Token, fonts: &Fonts) {
        let size = (card.height * 0.32).min(card.width / 16.0).clamp(12.0, 18.0).round();
        let (middle, radius) = (card.y + card.height / 2.0, (size - 2.0).min(card.height * 0.37));
        let badge = Badge::of(token, card.x + radius + 10.0, middle, radius);
        self.badges.push(Badge { is_current: false, ..badge }.marked(&number.to_string(), fonts));
        self.cards.push((card, token.is_current));

        let ink = if token.is_current { "gold" } else { "muted" };
        let initiative = Pen::bold(fonts, size + 1.0, ink).within(size * 2.2);
        let end = card.right() - size * 1.2 - 2.0;
        self.labels.push(initiative.centre(&token.initiative.to_string(), end, middle));

        let (left, right) = (card.x + radius * 2.0 + 20.0, end - size * 1.3);
        let mut text = card;
        if let Some((now, most)) = token.hit_points {
            let height = (card.height / 11.0).round();
            text.height -= height * 1.8;
            let bar = Area { x: left, y: text.bottom().round(), width: right - left, height };
            self.bars.push((bar, (now as f32 / most.max(1) as f32).clamp(0.0, 1.0)));
        }
        let health = token.hit_points.map(|(now, most)| format!("{now}/{most}"));
        let cell = token.cell.map(|(x, y)| format!("({x}, {y})"));
        let (is_short, state) = (card.height + 4.0 < TWO_LINES, state(token));
        let (beside_name, beside_state) = match (is_short, card.width < NARROW) {
            (true, _) => (health, None),
            (false, true) => (None, health),
            (false, false) => (cell, health),
        };
        let has_two_lines = !is_short && (beside_state.is_some() || !state.is_empty());
        let line = |share: f32| text.y + text.height * share;
        let first = line(if has_two_lines { 0.32 } else { 0.52 });
        let small = |ink| Pen::plain(fonts, (size * 0.76).max(11.0), ink).within(size * 5.0);

        let room = self.add_at_end(small("muted"), beside_name, right, first) - left;
        let name = Pen::bold(fonts, size, if token.is_down { "muted" } else { "light" });
        self.labels.push(name.within(room).left(&token.name, left, first));
        if has_two_lines {
            let room = self.add_at_end(small("light"), beside_state, right, line(0.74)) - left;
            self.labels.push(small("violet").within(room).left(&state, left, line(0.74)));
        }
    }

    /// Gives where the rest of the line must end.
    fn add_at_end(&mut self, pen: Pen, text: Option<String>, right: f32, y: f32) -> f32 {
        let label = text.map(|text| pen.right(&text, right, y));
        let end = label.as_ref().map_or(right, |label| right - label.width() - 8.0);
        self.labels.extend(label);
        end
    }
}

fn state(token: &Token) -> String {
    let flags = [(token.is_down, "down"), (token.is_hidden, "hidden")];
    let flags = flags.into_iter().filter(|(is_so, _)| *is_so).map(|(_, word)| word.to_owned());
    let conditions = token.conditions.iter().take(MOST_CONDITIONS).map(|name| clean(name));
    Vec::from_iter(indexmap::IndexSet::<String>::from_iter(flags.chain(conditions))).join(", ")
}
