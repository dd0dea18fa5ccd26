//! Search, on the index of words.

use std::{cmp::Reverse, collections::BTreeSet};

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use uuid::Uuid;

use super::{Filter, Presence, Seen, View};
use crate::{
    json::Raw,
    services::worlds::{
        element::PROPOSED_MARK,
        types::Type,
        words::{self, LONGEST, Place},
    },
    store::{Db, FromRow, Params, Row, StoreError},
};

/// A word with this many elements is too common to start from, if there is another.
const COMMON: i64 = 500;

const NAME: i64 = Place::Name as i64;
const KEPT: i64 = Place::KeptByAStub as i64;

/// Words that must all occur, whole, in any case: 2 to 200 characters.
#[derive(Clone, Serialize, Deserialize, JsonSchema)]
#[serde(try_from = "String")]
pub struct Query(String);

impl TryFrom<String> for Query {
    type Error = String;

    fn try_from(text: String) -> Result<Self, String> {
        let text = text.trim();
        match (2..=LONGEST).contains(&text.chars().count()) && words::of(text).next().is_some() {
            true => Ok(Self(text.into())),
            false => Err(format!("expected 2 to {LONGEST} characters, with at least one word")),
        }
    }
}

#[derive(Serialize, JsonSchema)]
pub struct Found {
    query: Query,
    results: Vec<Hit>,
    count: usize,
    /// Whether more elements match.
    truncated: bool,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub proposed_left_out: Option<usize>,
}

#[derive(Serialize, JsonSchema)]
struct Hit {
    r#type: Type,
    id: Uuid,
    name: String,
    supertype: String,
    subtype: String,
    field: &'static str,
    snippet: String,
    #[serde(skip_serializing_if = "Option::is_none")]
    x_review_proposed: Option<Raw>,
    #[serde(skip_serializing_if = "Option::is_none")]
    known_of: Option<bool>,
}

impl Hit {
    fn new(seen: Seen, wanted: &BTreeSet<String>) -> Self {
        let Seen { element, known_of } = seen.withheld();
        let (field, snippet) = words::best_field(&element, wanted);
        Self {
            r#type: element.of,
            id: element.id,
            name: element.name().into(),
            supertype: element.text("supertype").into(),
            subtype: element.text("subtype").into(),
            field,
            snippet,
            x_review_proposed: element.extensions.get(PROPOSED_MARK).cloned(),
            known_of: known_of.then_some(true),
        }
    }
}

impl View {
    pub fn search(
        &self,
        db: &mut Db,
        query: &Query,
        filter: &Filter,
        most: usize,
    ) -> Result<Found, StoreError> {
        let wanted: BTreeSet<_> = words::of(&query.0).collect();
        let leaves_out_proposed = filter.proposed == Presence::LeftOut;
        let any = &Filter { proposed: Presence::Included, ..*filter };
        let rarest = self.rarest(db, &wanted)?;
        let mut matches = |among, filter: &Filter| self.matches(db, &wanted, rarest, among, filter);
        // Names rank first, so with enough of those the rest are needed only to be counted.
        let mut all = matches(Among::Names, filter)?;
        if all.len() <= most {
            all = matches(Among::All, any)?;
        } else if leaves_out_proposed {
            all.extend(matches(Among::Proposed, any)?);
        }
        let (left_out, mut kept): (Vec<_>, _) =
            all.into_iter().partition(|it| it.is_proposed && leaves_out_proposed);
        kept.sort_unstable();
        let mut results = Vec::new();
        // One at a time, since only a line is kept of each.
        for Match { id, .. } in kept.iter().take(most) {
            results.extend(self.find_any(db, *id)?.map(|seen| Hit::new(seen, &wanted)));
        }
        let (count, truncated) = (results.len(), kept.len() > most);
        let proposed_left_out = Some(left_out.len());
        Ok(Found { query: query.clone(), results, count, truncated, proposed_left_out })
    }

    fn matches(
        &self,
        db: &mut Db,
        wanted: &BTreeSet<String>,
        rarest: &str,
        among: Among,
        filter: &Filter,
    ) -> Result<Vec<Match>, StoreError> {
        let params = &mut Params::default();
        let world = params.of(self.world);
        let by_word = format!(
            "words w CROSS JOIN elements e
             WHERE w.world = {world} AND w.word = {} AND e.key = w.element",
            params.of(rarest)
        );
        let start = match among {
            Among::All => by_word,
            Among::Names => format!("{by_word} AND w.place = {NAME}"),
            Among::Proposed => format!(
                "elements e INDEXED BY elements_in_review
                 WHERE e.world = {world} AND e.is_proposed = 1"
            ),
        };
        // The worst place that any of the words stands in, or -1 if one is missing. With a
        // subquery for each word, PostgreSQL needs no statistics to look it up by key.
        let element = if among == Among::Proposed { "e.key" } else { "w.element" };
        let worst = match wanted.len() {
            1 if among != Among::Proposed => "w.place".into(),
            _ => format!(
                "(SELECT MIN(COALESCE((SELECT place FROM words
                      WHERE world = {world} AND word = wanted.value AND element = {element}), -1))
                  FROM {} wanted)",
                params.table(wanted)
            ),
        };
        let terms = filter.sql(self, params);
        let least = match among {
            Among::Names => NAME.to_string(),
            _ => format!("CASE {} WHEN 2 THEN 0 ELSE {KEPT} END", self.grade(params)),
        };
        let sql = format!(
            "SELECT {worst}, e.type, e.folded_name, e.id, e.is_proposed
             FROM {start} AND {terms} AND {worst} >= {least}"
        );
        db.rows(&sql, &params.values())
    }

    fn rarest<'a>(&self, db: &mut Db, words: &'a BTreeSet<String>) -> Result<&'a str, StoreError> {
        let sql =
            "SELECT COUNT(*) FROM (SELECT 1 FROM words WHERE world = ?1 AND word = ?2 LIMIT ?3) s";
        let mut rarest = (COMMON, words.first().map_or("", String::as_str));
        for word in words.iter().filter(|_| words.len() > 1) {
            rarest = rarest.min((db.number(sql, &[&self.world, word, &COMMON])?, word));
        }
        Ok(rarest.1)
    }
}

/// Which of the matching elements are read.
#[derive(Clone, Copy, PartialEq)]
enum Among {
    All,
    /// Those whose name holds every word.
    Names,
    Proposed,
}

/// These sort in the order of results.
#[derive(PartialEq, Eq, PartialOrd, Ord)]
struct Match {
    is_by_name: Reverse<bool>,
    of: Type,
    folded_name: String,
    id: Uuid,
    is_proposed: bool,
}

impl FromRow for Match {
    fn from_row(row: &mut Row) -> Result<Self, StoreError> {
        let (worst, of, folded_name, id, is_proposed): (i64, _, _, _, _) = row.get()?;
        Ok(Self { is_by_name: Reverse(worst == NAME), of, folded_name, id, is_proposed })
    }
}
