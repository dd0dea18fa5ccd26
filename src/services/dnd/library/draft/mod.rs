//! Importing a book: the steps that modules and rulebooks share.

mod answers;
mod inspection;
mod module;
mod rulebook;

use answers::{Answer, Chunk, Job};
pub use module::ModuleDraft;
pub use rulebook::RulebookDraft;
use schemars::JsonSchema;
use serde::{Deserialize, Deserializer, Serialize, de::Error};
use uuid::Uuid;

use super::{
    book::{Book, Details, Imprint, MOST_PARTS, Shelf},
    outline::Passage,
};
use crate::{
    gate::builtin::{Access, Context},
    json::{Int, Text},
    refusal::Refusal,
    services::dnd::{
        Dnd,
        arguments::{REVISION, Revision},
        paging::{Cursor, Limit, Offset, Query, Window},
        retries::check_revision,
        shapes::{Facade, actions, needed},
    },
    store::Db,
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
    let payload = serde_json::to_value(payload)?;
    let mut fields = payload.as_object().into_iter().flatten();
    fields.find(|(name, value)| !value.is_null() && !is_taken(name)).map_or(Ok(()), |(name, _)| {
        let name = format!("payload.{name}");
        Err(Refusal::invalid(&name, format!("`{name}` is for another step. Leave it out here.")))
    })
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

/// One call of either tool, by a DM.
struct Request<'a> {
    shelf: Shelf,
    campaign: Uuid,
    action: Action,
    payload: &'a Shared,
}

impl<'a> Request<'a> {
    fn new(
        context: &Context<Dnd>,
        shelf: Shelf,
        action: Action,
        payload: &'a Shared,
    ) -> Result<Self, Refusal> {
        Ok(Self { shelf, campaign: context.scope.dm()?.campaign.id, action, payload })
    }

    fn start(&self, context: &mut Context<Dnd>, imprint: Option<Imprint>) -> Result<Book, Refusal> {
        let (Shared { title, source_key, .. }, (name, content)) =
            (self.payload, self.payload.source()?);
        let stem = name.rsplit_once('.').filter(|(_, it)| it.eq_ignore_ascii_case("md"));
        let details = Details {
            name: name.into(),
            title: title.as_deref().or(stem.map(|(stem, _)| stem)).unwrap_or(name).trim().into(),
            source_key: source_key.as_deref().unwrap_or(name).trim().into(),
            imprint,
            ..Details::default()
        };
        let mut book = self.shelf.add(context.db, self.campaign, details, context.now)?;
        book.write_part(context.db, 1, content)?;
        book.commit(context.db, context.now)?;
        Ok(book)
    }

    /// The book that the call is about. A write must name its job's revision.
    fn book(&self, db: &mut Db, expected: Option<Revision>) -> Result<Book, Refusal> {
        let id = needed(self.payload.job_id, self.action, "payload.job_id")?;
        let book = self.shelf.find(db, self.campaign, id)?;
        if self.action.access() == Access::Write {
            check_revision(REVISION, expected, "import job", book.revision)?;
        }
        Ok(book)
    }

    fn lists_the_jobs(&self) -> bool {
        self.action == Action::Get && self.payload.job_id.is_none()
    }

    fn jobs<T>(&self, context: &mut Context<Dnd>) -> Result<Facade<Answer<T>>, Refusal> {
        let jobs = self.shelf.all(context.db, self.campaign)?;
        let answer = |jobs| Answer::Jobs { order: "newest_first", jobs };
        self.page(context, jobs.iter().map(Job::new), answer)
    }

    /// `scene` gives the scene that a passage is in, or nothing to leave the passage out.
    fn evidence<T>(
        &self,
        context: &Context<Dnd>,
        book: &Book,
        passages: Vec<Passage>,
        scene: impl Fn(&Passage) -> Option<Option<Uuid>>,
    ) -> Result<Facade<Answer<T>>, Refusal> {
        let chunks = passages.into_iter().enumerate().filter_map(|(ordinal, passage)| {
            Some(Chunk::new(book, ordinal, scene(&passage)?, passage))
        });
        self.page(context, chunks, Answer::Chunks)
    }

    fn page<I: Serialize, T>(
        &self,
        context: &Context<Dnd>,
        items: impl Iterator<Item = I>,
        answer: impl FnOnce(Vec<I>) -> Answer<T>,
    ) -> Result<Facade<Answer<T>>, Refusal> {
        let (page, paged) = self.payload.window().sift(context, items)?;
        Ok(Facade::ok(self.action, answer(page)).paged(paged))
    }

    fn append(&self, db: &mut Db, book: &mut Book) -> Result<(), Refusal> {
        let content = needed(self.payload.content.as_deref(), "append", "payload.content")?;
        book.write_part(db, book.details.parts + 1, content)
    }

    fn replace_part(&self, db: &mut Db, book: &mut Book) -> Result<(), Refusal> {
        let content = needed(self.payload.content.as_deref(), "replace_part", "payload.content")?;
        let part = needed(self.payload.part, "replace_part", "payload.part")?.get() as usize;
        if part > book.details.parts {
            let message = format!("The draft's last part is {}.", book.details.parts);
            return Err(Refusal::invalid("payload.part", message));
        }
        book.write_part(db, part, content)
    }
}

/// Makes a change to a draft, as its next revision.
fn edit(
    context: &mut Context<Dnd>,
    book: &mut Book,
    change: impl FnOnce(&mut Db, &mut Book) -> Result<(), Refusal>,
) -> Result<(), Refusal> {
    if book.is_final {
        let message = "That draft is final, and cannot change. Start a new one with the same \
                       `source_key` to replace it.";
        return Err(Refusal::invalid("payload.job_id", message));
    }
    change(context.db, book)?;
    Ok(book.commit(context.db, context.now)?)
}

/// Has a draft's text stored for reading, and puts it in use. A retired book only goes back in use.
fn finalize(
    context: &mut Context<Dnd>,
    book: &mut Book,
    store: impl FnOnce(&mut Db, &mut Book) -> Result<(), Refusal>,
) -> Result<(), Refusal> {
    if !book.is_final {
        store(context.db, book)?;
        book.is_final = true;
    }
    book.activate(context.db, context.now)
}
