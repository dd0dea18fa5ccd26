//! A token as it is drawn. Its number is its place in the turn order, on the map and beside it.

use askama::Template;

use super::{
    Side, Token,
    fonts::Fonts,
    text::{Label, Pen},
};

#[derive(Template)]
#[template(path = "picture/badge.svg")]
pub struct Badge {
    pub side: Option<Side>,
    pub x: f32,
    pub y: f32,
    pub radius: f32,
    pub is_current: bool,
    pub is_down: bool,
    pub is_hidden: bool,
    pub has_conditions: bool,
    pub label: Option<Label>,
}

impl Badge {
    pub fn blank(side: Option<Side>, x: f32, y: f32, radius: f32) -> Self {
        Self {
            side,
            x,
            y,
            radius,
            is_current: false,
            is_down: false,
            is_hidden: false,
            has_conditions: false,
            label: None,
        }
    }

    pub fn of(token: &Token, x: f32, y: f32, radius: f32) -> Self {
        let Token { side, is_current, is_down, is_hidden, .. } = *token;
        let (has_conditions, blank) =
            (!token.conditions.is_empty(), Self::blank(Some(side), x, y, radius));
        Self { is_current, is_down, is_hidden, has_conditions, ..blank }
    }

    pub fn marked(self, mark: &str, fonts: &Fonts) -> Self {
        let size = self.radius * if mark.len() > 2 { 0.8 } else { 1.1 };
        Self { label: Some(Pen::bold(fonts, size, "light").centre(mark, self.x, self.y)), ..self }
    }
}
