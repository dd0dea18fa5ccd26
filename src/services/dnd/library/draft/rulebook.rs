//! Importing a rulebook.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use strum::VariantNames;
use uuid::Uuid;

use super::{
    Action, Shared,
    answers::Answer,
    check_fields, naming_the_field,
    request::{Request, finalize},
};
use crate::{
    gate::builtin::{Access, Context, Hints, Tool},
    json::Text,
    refusal::{Kind, Refusal},
    services::dnd::{
        Dnd,
        arguments::{Aim, IDEMPOTENCY_KEY, IDENTITY, Revision},
        campaign::Settings,
        library::{
            book::{Book, Imprint, Shelf},
            outline, passages,
        },
        rules::words::Edition,
        shapes::{Facade, actions, needed},
    },
    store::Db,
};

/// Imports a rulebook from Markdown, for rule_search. `start` makes a draft, `edit` adds more of
/// the text, and `finalize` makes it searchable in this campaign. For a DM, in the lobby.
#[derive(Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct RulebookDraft {
    /// The campaign.
    campaign_id: Uuid,
    /// `start` needs `name` and `content` in the payload. `get` gives the import job, and
    /// `evidence` its text. `edit` needs an `operation`. `finalize` also brings back a retired
    /// rulebook.
    action: Action,
    /// What the action is about.
    #[serde(default)]
    payload: Payload,
    /// For `edit` and `finalize`: the `job.revision` that you last read, not the campaign's.
    expected_revision: Option<Revision>,
}

actions!(Operation: Append ReplacePart Remove);

#[derive(Default, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
struct Payload {
    #[serde(flatten, deserialize_with = "naming_the_field")]
    shared: Shared,
    /// For `edit`. `append` adds `content`, and `replace_part` puts it in place of a `part`.
    /// `remove` deletes a draft, or retires a final rulebook.
    operation: Option<Operation>,
    /// For `start`. The default is the campaign's.
    edition: Option<Edition>,
    /// For `start`, such as `en`. The default is the campaign's.
    locale: Option<Text<1, 35>>,
    /// For `start`: your name for the publication, which a search can filter by.
    publication_id: Option<Text<0, 200>>,
    /// For `start`: the version of the text.
    version: Option<Text<0, 100>>,
    /// For `start`: true keeps the whole book out of players' searches.
    dm_only: Option<bool>,
}

impl Tool for RulebookDraft {
    type Domain = Dnd;
    type Output = Facade<Answer<Imprint>>;

    const NAME: &str = "rulebook_draft";
    const HINTS: Hints = Hints::OVERWRITES;
    const COMMON: &[&str] = &[IDENTITY, IDEMPOTENCY_KEY];
    const ACTIONS: &[&str] = Action::VARIANTS;

    fn normalise(&mut self) -> Result<(), Refusal> {
        self.payload.shared.check(self.action)?;
        let takes = match (self.action, self.payload.operation) {
            (Action::Start, _) => {
                "name content title source_key edition locale publication_id version dm_only"
            }
            (Action::Finalize, _) => "confirmation",
            (Action::Edit, Some(Operation::Append)) => "content",
            (Action::Edit, Some(Operation::ReplacePart)) => "content part",
            (Action::Edit, Some(Operation::Remove)) => "",
            (Action::Edit, None) | (Action::Get | Action::Evidence, _) => return Ok(()),
        };
        check_fields(&self.payload, takes)
    }

    fn action(&self) -> Option<&'static str> {
        Some(self.action.into())
    }

    fn access(&self) -> Access {
        self.action.access()
    }

    fn aim(&self) -> Aim {
        self.campaign_id.into()
    }

    fn run(&self, context: &mut Context<Dnd>) -> Result<Self::Output, Refusal> {
        let (action, payload) = (self.action, &self.payload);
        let request = Request::new(context, Shelf::Rulebook, action, &payload.shared)?;
        let imprint = payload.imprint(&context.scope.seat()?.campaign.settings);
        if request.lists_the_jobs() {
            return request.jobs(context);
        }
        let book = &mut request.book(context, self.expected_revision, Some(imprint))?;
        match action {
            Action::Start | Action::Get => {}
            Action::Evidence => {
                let passages = outline::passages(&book.sections(context.db)?);
                return request.evidence(context, book, passages, |_| Some(None));
            }
            Action::Edit => match needed(payload.operation, action, "payload.operation")? {
                Operation::Append => request.append(context, book)?,
                Operation::ReplacePart => request.replace_part(context, book)?,
                Operation::Remove => return request.remove(context, book),
            },
            Action::Finalize => finalize(context, book, |db, book| store_passages(db, book))?,
        }
        Ok(Answer::about(action, book, book.details.imprint.clone()))
    }
}

impl Payload {
    fn imprint(&self, campaign: &Settings) -> Imprint {
        let given = |text: Option<&str>| Some(text?.trim().to_owned()).filter(|it| !it.is_empty());
        Imprint {
            edition: self.edition.unwrap_or(campaign.edition),
            locale: given(self.locale.as_deref()).unwrap_or_else(|| campaign.locale.clone()),
            publication_id: given(self.publication_id.as_deref()),
            version: given(self.version.as_deref()),
            dm_only: self.dm_only.unwrap_or(false),
        }
    }
}

fn store_passages(db: &mut Db, book: &Book) -> Result<(), Refusal> {
    let passages = outline::passages(&book.sections(db)?);
    if passages.is_empty() {
        return Err(Kind::Invalid.because("The rulebook has no text under its headings. Add some."));
    }
    Ok(passages::store(db, book, &passages)?)
}
