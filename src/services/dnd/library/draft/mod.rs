//! Importing a book: the arguments that modules and rulebooks share.

mod answers;
mod inspection;
mod module;
mod request;
mod rulebook;

pub use module::ModuleDraft;
pub use rulebook::RulebookDraft;
use schemars::JsonSchema;
use serde::{Deserialize, Deserializer, Serialize, de::Error};
use uuid::Uuid;

use super::book::MOST_PARTS;
use crate::{
    gate::builtin::Access,
    json::{Int, Text},
    refusal::Refusal,
    services::dnd::{
        paging::{Cursor, Limit, Offset, Query, Window},
        shapes::{actions, needed, stray_field},
    },
};

actions!(Action: Start Get Evidence Edit Finalize);
actions!(EvidenceKind: Chunks);

impl Action {
    fn access(self) -> Access {
        if matches!(self, Self::Get | Self::Evidence) { Access::Scan } else { Access::Write }
    }
}

#[derive(Default, Serialize, Deserialize, JsonSchema)]
struct Shared {
    /// For `start`: the name of the file, such as `crypt.md`.
    name: Option<Text<1, 256>>,
    /// For `start`, `append` and `replace_part`: Markdown. Cut a longer text between paragraphs,
    /// and add the rest with `edit`.
    content: Option<Text<1, 65_536>>,
    /// For `start`: the title that members see. The default is the name without `.md`.
    title: Option<Text<1, 256>>,
    /// For `start`: once final, it replaces the version in use that has this key. The default is
    /// the name.
    source_key: Option<Text<1, 256>>,
    /// Refused: the server reads no files. Send `name` and `content`.
    source_path: Option<Text<0, 4096>>,
    /// Which draft, as `start` gave it. Without it, `get` lists them all.
    job_id: Option<Uuid>,
    /// For `replace_part`: which. The text of `start` is part 1.
    part: Option<Int<1, { MOST_PARTS as i64 }>>,
    /// For `evidence`: what to give.
    kind: Option<EvidenceKind>,
    /// For `evidence` and the list of drafts: text that an item must contain.
    query: Option<Query>,
    /// How many items a page has. The default is 50.
    limit: Option<Limit>,
    /// How many items to skip. Not with a cursor.
    offset: Option<Offset>,
    /// The `next_cursor` of the page before.
    cursor: Option<Cursor>,
    /// For `finalize`, and optional: that the draft was reviewed.
    confirmation: Option<Confirmation>,
}

#[derive(Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
struct Confirmation {
    /// It must be true.
    confirmed: bool,
    /// What was checked.
    note: Option<Text<0, 2000>>,
}

/// An error in a flattened struct would not name its field.
fn naming_the_field<'de, D: Deserializer<'de>>(fields: D) -> Result<Shared, D::Error> {
    serde_path_to_error::deserialize(fields).map_err(D::Error::custom)
}

/// Refuses a field that this step would ignore, such as a `dm_only` that comes too late.
fn check_fields(payload: &impl Serialize, takes: &str) -> Result<(), Refusal> {
    const HARMLESS: &str = "job_id operation note view kind scene_id query limit offset cursor";
    let is_taken = |name: &str| takes.split(' ').chain(HARMLESS.split(' ')).any(|it| it == name);
    let Some(name) = stray_field(payload, is_taken)? else { return Ok(()) };
    let name = format!("payload.{name}");
    Err(Refusal::invalid(&name, format!("`{name}` is for another step. Leave it out here.")))
}

impl Shared {
    /// The name and the text of a new draft.
    fn source(&self) -> Result<(&str, &str), Refusal> {
        let content = needed(self.content.as_deref(), Action::Start, "payload.content")?;
        let name = self.name.as_ref().or(self.title.as_ref()).or(self.source_key.as_ref());
        Ok((needed(name, Action::Start, "payload.name")?.trim(), content))
    }

    fn check(&self, action: Action) -> Result<(), Refusal> {
        if self.source_path.is_some() {
            let message = "The server reads no files, so `source_path` is refused. Send the \
                           Markdown in `payload.content`, with `payload.name`.";
            return Err(Refusal::invalid("payload.source_path", message));
        }
        if self.confirmation.as_ref().is_some_and(|it| !it.confirmed) {
            let message = "The draft is not confirmed. Finalize it when `confirmed` is true.";
            return Err(Refusal::invalid("payload.confirmation", message));
        }
        // Before a task is made of it, which would use up its key.
        if action == Action::Start { self.source().map(drop) } else { Ok(()) }
    }

    fn window(&self) -> Window<'_> {
        Window {
            query: self.query.as_deref().unwrap_or_default(),
            limit: self.limit.unwrap_or_default().get(),
            offset: self.offset.unwrap_or_default().get(),
            cursor: self.cursor.as_deref(),
        }
    }
}
