//! Searching the rulebooks that are in use.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use uuid::Uuid;

use super::{
    book::{Book, Imprint, Shelf},
    id_within,
    outline::Passage,
    passages,
    words::Ranking,
};
use crate::{
    gate::builtin::{Access, Context, Hints, Tool},
    json::{Int, List, Text},
    refusal::Refusal,
    services::dnd::{
        Dnd,
        arguments::{Aim, IDENTITY},
        paging::{Cursor, Paged, Window},
        rules::words::Edition,
    },
};

/// Searches the rulebooks that a DM imported into this campaign, and gives the best passages
/// first. With no rulebook, it finds nothing.
#[derive(Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct RuleSearch {
    /// The campaign.
    campaign_id: Uuid,
    /// A rule's name or a few words, in the rulebook's language.
    query: Text<1, 200>,
    /// Which rulebooks to search. Leave it out for all.
    #[serde(default)]
    filters: Filters,
    /// How many passages a page has.
    #[serde(default)]
    top_k: Int<1, 100, 8>,
    /// The `next_cursor` of the page before.
    cursor: Option<Cursor>,
}

#[derive(Default, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
struct Filters {
    /// Only rulebooks of this edition.
    edition: Option<Edition>,
    /// Only rulebooks in this locale, such as `en`.
    locale: Option<Text<1, 35>>,
    /// Only rulebooks with one of these as their `publication_id`.
    publications: Option<List<Text<1, 200>, 50>>,
    /// Only rulebooks with one of these as their `source_id`.
    source_ids: Option<List<Uuid, 50>>,
    /// Only rulebooks with one of these as their `source_key`.
    source_keys: Option<List<Text<1, 256>, 50>>,
}

#[derive(Serialize, JsonSchema)]
pub struct Hits {
    result: Vec<Hit>,
    #[serde(flatten)]
    paged: Paged,
}

#[derive(Serialize, JsonSchema)]
struct Hit {
    id: Uuid,
    /// Above 1 if the title has every word of the query.
    score: f64,
    title: String,
    content: String,
    source_id: Uuid,
    heading_path: Vec<String>,
    metadata: Source,
}

#[derive(Serialize, JsonSchema)]
struct Source {
    source_key: String,
    source_title: String,
    ordinal: i64,
    #[serde(flatten)]
    imprint: Option<Imprint>,
}

impl Filters {
    fn admit(&self, book: &Book, imprint: &Imprint) -> bool {
        fn allows<T>(list: &Option<List<T, 50>>, fits: impl Fn(&T) -> bool) -> bool {
            list.as_ref().is_none_or(|list| list.is_empty() || list.iter().any(fits))
        }
        self.edition.is_none_or(|edition| edition == imprint.edition)
            && self.locale.as_ref().is_none_or(|it| it.trim().eq_ignore_ascii_case(&imprint.locale))
            && allows(&self.publications, |it| Some(it.trim()) == imprint.publication_id.as_deref())
            && allows(&self.source_ids, |id| *id == book.id)
            && allows(&self.source_keys, |key| key.trim() == book.details.source_key)
    }
}

impl Tool for RuleSearch {
    type Domain = Dnd;
    type Output = Hits;

    const NAME: &str = "rule_search";
    const HINTS: Hints = Hints::READS;
    const COMMON: &[&str] = &[IDENTITY];

    fn access(&self) -> Access {
        Access::Scan
    }

    fn aim(&self) -> Aim {
        self.campaign_id.into()
    }

    fn run(&self, context: &mut Context<Dnd>) -> Result<Hits, Refusal> {
        let (limit, cursor) = (self.top_k.get(), self.cursor.as_deref());
        let window = Window { query: &self.query, limit, offset: 0, cursor };
        let start = window.start(context)?.unwrap_or(0) as usize;
        let (seat, db) = (context.scope.seat()?, &mut *context.db);
        let mut books = Shelf::Rulebook.active(db, seat.campaign.id)?;
        books.retain(|book| {
            let imprint = book.details.imprint.as_ref();
            imprint.is_some_and(|it| (seat.sees_all || !it.dm_only) && self.filters.admit(book, it))
        });
        let ranking = Ranking::new(&self.query)
            .ok_or_else(|| Refusal::invalid("query", "`query` needs at least one word."))?;
        let (best, end) = (passages::rank(db, &books, ranking)?, start + limit as usize);
        let mut result = Vec::new();
        for &((book, ordinal), score) in best.iter().take(end).skip(start) {
            let passage = passages::find(db, (book, ordinal))?;
            result.extend(passage.map(|passage| Hit::new(book, ordinal, passage, score)));
        }
        let paged =
            window.paged(context, result.len(), (end < best.len()).then_some(end as u32))?;
        Ok(Hits { result, paged })
    }
}

impl Hit {
    fn new(book: &Book, ordinal: i64, passage: Passage, score: f64) -> Self {
        let details = &book.details;
        Self {
            id: id_within(book.id, &ordinal.to_string()),
            score: (score * 1e4).round() / 1e4,
            title: passage.heading_path.last().unwrap_or(&details.title).clone(),
            content: passage.content,
            source_id: book.id,
            heading_path: passage.heading_path,
            metadata: Source {
                source_key: details.source_key.clone(),
                source_title: details.title.clone(),
                ordinal,
                imprint: details.imprint.clone(),
            },
        }
    }
}
