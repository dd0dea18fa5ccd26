//! Pages of a list, and the cursors that lead from one to the next.

use base64::{Engine, engine::general_purpose::URL_SAFE_NO_PAD as BASE64};
use schemars::JsonSchema;
use serde::Serialize;
use serde_json::Value;
use uuid::Uuid;

use super::Dnd;
use crate::{
    gate::builtin::Context,
    json::{Int, Text},
    policy::Call,
    refusal::Refusal,
    store::Db,
};

pub type Query = Text<0, 200>;
pub type Cursor = Text<0, 1024>;
pub type Limit = Int<1, 100, 50>;
pub type Offset = Int<0, 100_000>;

const TAG_BYTES: usize = 20;
/// The arguments that may change from page to page, or that a cursor is tied to in another way.
const NO_FILTER: [&str; 7] =
    ["cursor", "limit", "top_k", "offset", "query", "campaign_id", "exposure_handle"];

/// Which page a caller wants.
pub struct Window<'a> {
    pub query: &'a str,
    pub limit: i64,
    pub offset: i64,
    pub cursor: Option<&'a str>,
}

#[derive(Serialize, JsonSchema)]
pub struct Paged {
    page: Page,
    /// Null on the last page.
    next_cursor: Option<String>,
}

#[derive(Serialize, JsonSchema)]
struct Page {
    limit: i64,
    returned: usize,
    has_more: bool,
    next_cursor: Option<String>,
    /// Logs and searches are not counted.
    #[serde(skip_serializing_if = "Option::is_none")]
    total_count: Option<usize>,
}

impl Paged {
    pub fn has_more(&self) -> bool {
        self.page.has_more
    }
}

impl Window<'_> {
    /// A page of the items whose JSON holds the query. Items are loaded one at a time, so a long
    /// list takes the memory of one page.
    pub fn search<T: Serialize>(
        &self,
        context: &mut Context<Dnd>,
        ids: Vec<Uuid>,
        load: impl Fn(&mut Db, Uuid) -> Result<T, Refusal>,
    ) -> Result<(Vec<T>, Paged), Refusal> {
        let mut found = Vec::new();
        for id in ids {
            if self.query.is_empty() || self.admits(&load(context.db, id)?)? {
                found.push(id);
            }
        }
        let (page, paged) = self.cut(context, found)?;
        let items = page.into_iter().map(|id| load(context.db, id));
        Ok((items.collect::<Result<_, _>>()?, paged))
    }

    /// As [`Self::search`], for items that are at hand.
    pub fn sift<T: Serialize>(
        &self,
        context: &Context<Dnd>,
        items: impl IntoIterator<Item = T>,
    ) -> Result<(Vec<T>, Paged), Refusal> {
        let mut found = Vec::new();
        for item in items {
            found.extend(self.admits(&item)?.then_some(item));
        }
        self.cut(context, found)
    }

    pub fn cut<T>(
        &self,
        context: &Context<Dnd>,
        items: Vec<T>,
    ) -> Result<(Vec<T>, Paged), Refusal> {
        let start = self.start(context)?.map_or(self.offset as usize, |start| start as usize);
        let (end, total) = (start + self.limit as usize, items.len());
        let items: Vec<_> = items.into_iter().take(end).skip(start).collect();
        let paged = self.paged(context, items.len(), (end < total).then_some(end as u32))?;
        Ok((items, Paged { page: Page { total_count: Some(total), ..paged.page }, ..paged }))
    }

    /// The place that the cursor leads to, if one was given.
    pub fn start(&self, context: &Context<Dnd>) -> Result<Option<u32>, Refusal> {
        let Some(cursor) = self.cursor.filter(|cursor| !cursor.is_empty()) else {
            return Ok(None);
        };
        if self.offset > 0 {
            return Err(Refusal::invalid("offset", "Give `cursor` or `offset`, not both."));
        }
        let message = "That cursor is not for this list, caller and filter. Start again.";
        self.open(context, cursor).map(Some).ok_or_else(|| Refusal::invalid("cursor", message))
    }

    /// For a log or a search, which is not counted. `next` is any place that it can go on from.
    pub fn paged(
        &self,
        context: &Context<Dnd>,
        returned: usize,
        next: Option<u32>,
    ) -> Result<Paged, Refusal> {
        let next_cursor = next.map(|next| self.cursor_at(context, next)).transpose()?;
        let (limit, has_more, again) = (self.limit, next.is_some(), next_cursor.clone());
        let page = Page { limit, returned, has_more, next_cursor: again, total_count: None };
        Ok(Paged { page, next_cursor })
    }

    /// Whether the item's JSON holds the query, in any letter case.
    pub fn admits(&self, item: &impl Serialize) -> Result<bool, Refusal> {
        let query = Vec::from_iter(self.query.split_whitespace()).join(" ").to_lowercase();
        Ok(query.is_empty() || serde_json::to_string(item)?.to_lowercase().contains(&query))
    }

    fn cursor_at(&self, context: &Context<Dnd>, start: u32) -> serde_json::Result<String> {
        let (list, start) = (self.list(context)?, start.to_be_bytes());
        let tag = context.docket.gate.ring.digest("cursor", &[&list, &start]);
        Ok(BASE64.encode([&start, tag.split_at(TAG_BYTES).0].concat()))
    }

    fn open(&self, context: &Context<Dnd>, cursor: &str) -> Option<u32> {
        let (bytes, list) = (BASE64.decode(cursor).ok()?, self.list(context).ok()?);
        let (start, tag) = bytes.split_first_chunk()?;
        let tag: &[u8; TAG_BYTES] = tag.try_into().ok()?;
        let is_genuine = context.docket.gate.ring.honours(tag, "cursor", &[&list, start]);
        is_genuine.then(|| u32::from_be_bytes(*start))
    }

    /// What a cursor is tied to: who is asking, and for what.
    fn list(&self, context: &Context<Dnd>) -> serde_json::Result<Vec<u8>> {
        let (call, standing) = (context.call(), context.permit.standing());
        let mut filter = call.own_arguments()?;
        for place in ["", "/payload"] {
            if let Some(Value::Object(arguments)) = filter.pointer_mut(place) {
                arguments.retain(|name, _| !NO_FILTER.contains(&name.as_str()));
            }
        }
        let (tenant, principal) = (&context.caller.tenant, &context.scope.principal);
        serde_json::to_vec(&(
            tenant,
            principal,
            &standing.resource,
            call.name(),
            self.query,
            filter,
        ))
    }
}
