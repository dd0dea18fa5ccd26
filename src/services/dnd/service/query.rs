//! `skill_query`.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use strum::VariantNames;

use super::{
    folder::{Document, Kind},
    reading::{self, Excerpt, Match, Outline},
    resources,
};
use crate::{
    gate::builtin::{Access, Context, Hints, Tool},
    json::{Int, Text},
    keyring::sha256_hex,
    refusal::Refusal,
    services::dnd::{
        Dnd,
        paging::{Cursor, Query, Window},
        shapes::{Facade, actions, needed},
    },
};

/// Lists, searches and reads guidance in Markdown. Start by reading the skill `loregate.table`,
/// which says how to run a table and how to write.
#[derive(Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct SkillQuery {
    /// A skill is a guide. An asset is any other document, such as a guide's reference.
    kind: Kind,
    /// `read` gives a whole document, `outline` its headings, and `section` the text under one.
    action: Action,
    /// An `id` from `list`. `read`, `outline` and `section` need it, and it narrows a `search`.
    identifier: Option<Text<0, 1024>>,
    /// For `list` and `search`: only documents with this `source`.
    source: Option<Text<0, 256>>,
    /// For `section`: a heading, or a part that only one heading has.
    heading: Option<Text<0, 256>>,
    /// For `search`: the words to look for. For `list`: part of an id.
    query: Option<Query>,
    /// For `section`: how many characters to give at most.
    #[serde(default)]
    max_chars: Int<256, 20_000, 12_000>,
    /// For `list` and `search`: how many items a page holds.
    #[serde(default)]
    limit: Int<1, 100, 8>,
    /// The `next_cursor` of the page before.
    cursor: Option<Cursor>,
}

actions!(Action: List Read Outline Section Search);

#[derive(Serialize, JsonSchema)]
#[serde(untagged)]
pub enum Found {
    Listed(Vec<Listed>),
    Text(String),
    Outline(Part<Outline>),
    Section(Part<Excerpt>),
    Matches { kind: Kind, query: String, matches: Vec<Match>, truncated: bool },
}

#[derive(Serialize, JsonSchema)]
pub struct Part<T> {
    kind: Kind,
    identifier: String,
    #[serde(flatten)]
    part: T,
}

#[derive(Serialize, JsonSchema)]
pub struct Listed {
    id: String,
    title: String,
    source: &'static str,
    /// The SHA-256 of the text. Null if it cannot be read.
    checksum: Option<String>,
    resource_uri: String,
}

/// Models send a blank for what they mean to leave out.
fn given(text: Option<&str>) -> Option<&str> {
    text.map(str::trim).filter(|text| !text.is_empty())
}

impl Tool for SkillQuery {
    type Domain = Dnd;
    type Output = Facade<Found>;

    const NAME: &str = "skill_query";
    const HINTS: Hints = Hints::READS;
    const ACTIONS: &[&str] = Action::VARIANTS;

    fn action(&self) -> Option<&'static str> {
        Some(self.action.into())
    }

    fn access(&self) -> Access {
        Access::Scan
    }

    fn run(&self, context: &mut Context<Dnd>) -> Result<Self::Output, Refusal> {
        let found = match self.action {
            Action::List => return self.list(context),
            Action::Search => return self.search(context),
            Action::Read => Found::Text(self.document(context)?.text()?),
            Action::Outline => Found::Outline(self.part(context, |it| Ok(reading::outline(it)))?),
            Action::Section => {
                let heading = needed(given(self.heading.as_deref()), self.action, "heading")?;
                let most = self.max_chars.get() as usize;
                Found::Section(self.part(context, |text| reading::section(text, heading, most))?)
            }
        };
        Ok(Facade::ok(self.action, found))
    }
}

impl SkillQuery {
    fn list(&self, context: &Context<Dnd>) -> Result<Facade<Found>, Refusal> {
        let (mut documents, window) = (self.documents(context)?, self.window());
        let wanted = window.query.to_lowercase();
        documents.retain(|it| it.id.to_lowercase().contains(&wanted));
        let (page, paged) = window.cut(context, documents)?;
        let listed = page.into_iter().map(|document| {
            let text = document.text().ok();
            Listed {
                title: text.as_deref().and_then(reading::title).unwrap_or(document.id.clone()),
                checksum: text.map(sha256_hex),
                resource_uri: resources::uri(self.kind, &document.id),
                source: document.source,
                id: document.id,
            }
        });
        Ok(Facade::ok(self.action, Found::Listed(listed.collect())).paged(paged))
    }

    fn search(&self, context: &Context<Dnd>) -> Result<Facade<Found>, Refusal> {
        let query = needed(given(self.query.as_deref()), self.action, "query")?;
        let documents = match given(self.identifier.as_deref()) {
            Some(_) => vec![self.document(context)?],
            None => self.documents(context)?,
        };
        let (matches, paged) = self.window().cut(context, reading::search(&documents, query)?)?;
        let truncated = paged.has_more();
        let found = Found::Matches { kind: self.kind, query: query.into(), matches, truncated };
        Ok(Facade::ok(self.action, found).paged(paged))
    }

    fn part<T>(
        &self,
        context: &Context<Dnd>,
        take: impl FnOnce(&str) -> Result<T, Refusal>,
    ) -> Result<Part<T>, Refusal> {
        let document = self.document(context)?;
        Ok(Part { kind: self.kind, part: take(&document.text()?)?, identifier: document.id })
    }

    fn document(&self, context: &Context<Dnd>) -> Result<Document, Refusal> {
        let id = needed(given(self.identifier.as_deref()), self.action, "identifier")?;
        context.domain.skills.find(context.caller, self.kind, id)
    }

    fn documents(&self, context: &Context<Dnd>) -> Result<Vec<Document>, Refusal> {
        let mut documents = context.domain.skills.list(context.caller, self.kind)?;
        documents.retain(|it| given(self.source.as_deref()).is_none_or(|only| only == it.source));
        Ok(documents)
    }

    fn window(&self) -> Window<'_> {
        let query = given(self.query.as_deref()).unwrap_or_default();
        Window { query, limit: self.limit.get(), offset: 0, cursor: self.cursor.as_deref() }
    }
}
