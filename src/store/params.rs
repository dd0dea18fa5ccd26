//! The parameters of a statement whose shape depends on the call.

use serde::Serialize;

use super::{Json, ToParam};

/// Hands out a placeholder for each value, so that no value is ever part of the statement.
#[derive(Default)]
pub struct Params<'a>(Vec<Box<dyn ToParam + 'a>>);

impl<'a> Params<'a> {
    pub fn of(&mut self, value: impl ToParam + 'a) -> String {
        self.0.push(Box::new(value));
        format!("?{}", self.0.len())
    }

    /// A table of texts, in the column `value`.
    pub fn table(&mut self, values: impl Serialize + 'a) -> String {
        format!("json_each(json({}))", self.of(Json(values)))
    }

    /// What follows `IN`.
    pub fn list(&mut self, values: impl Serialize + 'a) -> String {
        format!("(SELECT value FROM {})", self.table(values))
    }

    pub fn values(&self) -> Vec<&dyn ToParam> {
        self.0.iter().map(|value| &**value).collect()
    }
}

/// Text that stands for itself in the pattern of a `LIKE … ESCAPE '\'`.
pub fn like_literal(text: &str) -> String {
    text.replace('\\', r"\\").replace('%', r"\%").replace('_', r"\_")
}
