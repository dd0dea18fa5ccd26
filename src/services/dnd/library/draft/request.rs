//! The steps of an import that modules and rulebooks share.

use serde::Serialize;
use uuid::Uuid;

use super::{
    Action, Shared,
    answers::{Answer, Chunk, Job},
};
use crate::{
    gate::builtin::{Access, Context},
    refusal::Refusal,
    services::dnd::{
        Dnd,
        arguments::{REVISION, Revision},
        library::{
            book::{Book, Details, Imprint, Shelf},
            outline::Passage,
        },
        retries::check_revision,
        shapes::{Facade, needed},
    },
    store::Db,
};

/// One call of either tool, by a DM.
pub(super) struct Request<'a> {
    shelf: Shelf,
    campaign: Uuid,
    action: Action,
    payload: &'a Shared,
}

impl<'a> Request<'a> {
    pub fn new(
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

    /// The book that the call starts, or else names. A write must name its job's revision.
    pub fn book(
        &self,
        context: &mut Context<Dnd>,
        expected: Option<Revision>,
        imprint: Option<Imprint>,
    ) -> Result<Book, Refusal> {
        if self.action == Action::Start {
            return self.start(context, imprint);
        }
        let id = needed(self.payload.job_id, self.action, "payload.job_id")?;
        let book = self.shelf.find(context.db, self.campaign, id)?;
        if self.action.access() == Access::Write {
            check_revision(REVISION, expected, "import job", book.revision)?;
        }
        Ok(book)
    }

    pub fn lists_the_jobs(&self) -> bool {
        self.action == Action::Get && self.payload.job_id.is_none()
    }

    pub fn jobs<T>(&self, context: &mut Context<Dnd>) -> Result<Facade<Answer<T>>, Refusal> {
        let jobs = self.shelf.all(context.db, self.campaign)?;
        let answer = |jobs| Answer::Jobs { order: "newest_first", jobs };
        self.page(context, jobs.iter().map(Job::new), answer)
    }

    /// `scene` gives the scene that a passage is in, or nothing to leave the passage out.
    pub fn evidence<T>(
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

    pub fn append(&self, context: &mut Context<Dnd>, book: &mut Book) -> Result<(), Refusal> {
        edit(context, book, |db, book| {
            let content = needed(self.payload.content.as_deref(), "append", "payload.content")?;
            book.write_part(db, book.details.parts + 1, content)
        })
    }

    pub fn replace_part(&self, context: &mut Context<Dnd>, book: &mut Book) -> Result<(), Refusal> {
        let Shared { content, part, .. } = self.payload;
        edit(context, book, |db, book| {
            let content = needed(content.as_deref(), "replace_part", "payload.content")?;
            let part = needed(*part, "replace_part", "payload.part")?.get() as usize;
            if part > book.details.parts {
                let message = format!("The draft's last part is {}.", book.details.parts);
                return Err(Refusal::invalid("payload.part", message));
            }
            book.write_part(db, part, content)
        })
    }

    pub fn remove<T>(
        &self,
        context: &mut Context<Dnd>,
        book: &mut Book,
    ) -> Result<Facade<Answer<T>>, Refusal> {
        book.remove(context.db, context.now)?;
        Ok(Answer::about(self.action, book, None))
    }
}

/// Makes a change to a draft, as its next revision.
pub fn edit(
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
pub fn finalize(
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
