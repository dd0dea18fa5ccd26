//! The lenses of a draught.

use schemars::JsonSchema;
use serde::Serialize;
use uuid::Uuid;

use crate::{
    refusal::{Kind, Refusal},
    services::worlds::{
        body::Shaper,
        lens::{Choices, Lens, Reader, Reading},
    },
    store::Db,
};

#[derive(Serialize, JsonSchema)]
pub struct Frame {
    id: Uuid,
    #[serde(skip_serializing_if = "Option::is_none")]
    name: Option<String>,
    #[serde(flatten)]
    outcome: Outcome,
}

#[derive(Serialize, JsonSchema)]
#[serde(untagged)]
enum Outcome {
    Read(Reading),
    Skipped {
        skipped: &'static str,
    },
    /// The key of `x_lens` that is at fault.
    Unreadable {
        unreadable: &'static str,
    },
}

pub fn named(db: &mut Db, reader: Reader, id: Uuid, shaper: &mut Shaper) -> Result<Frame, Refusal> {
    let missing = || Kind::NotFound.because(format!("lens '{id}' not found.")).about("lens");
    let lens = Lens::find(db, reader.view, id)?.ok_or_else(missing)?;
    read(db, reader, &lens, shaper)
}

/// One for each lens that the reader starts with.
pub fn usual(db: &mut Db, reader: Reader, shaper: &mut Shaper) -> Result<Vec<Frame>, Refusal> {
    let view = reader.view;
    let choices = Choices::load(db, reader.view, reader.view.character.as_slice())?;
    let by_titles = choices.start(view.member, view.character).lenses;
    let frame = |&id: &Uuid| {
        let lens = Lens::find(db, view, id)?;
        let skipped = match &lens {
            None => "not_found",
            Some(lens) if lens.is_template() => "template",
            Some(lens) if lens.is_retired() => "retired",
            Some(lens) => return read(db, reader, lens, shaper),
        };
        let name = lens.map(|lens| lens.0.element.name().into());
        Ok(Frame { id, name, outcome: Outcome::Skipped { skipped } })
    };
    choices.chosen_by(view.member).unwrap_or(&by_titles).iter().map(frame).collect()
}

fn read(db: &mut Db, reader: Reader, lens: &Lens, shaper: &mut Shaper) -> Result<Frame, Refusal> {
    let outcome = match lens.recipe() {
        Ok(recipe) => Outcome::Read(lens.read(db, &recipe, reader, shaper)?.reading),
        Err(unreadable) => Outcome::Unreadable { unreadable },
    };
    Ok(Frame { id: lens.id(), name: Some(lens.0.element.name().into()), outcome })
}
