//! Pages of a list, and the cursors that lead from one to the next.

use base64::{Engine, engine::general_purpose::URL_SAFE_NO_PAD as BASE64};
use schemars::JsonSchema;
use serde::Serialize;
use subtle::ConstantTimeEq;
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
    limit: usize,
    returned: usize,
    has_more: bool,
    next_cursor: Option<String>,
    total_count: usize,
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
        let query = Vec::from_iter(self.query.split_whitespace()).join(" ").to_lowercase();
        let mut found = Vec::new();
        for id in ids {
            if query.is_empty()
                || serde_json::to_string(&load(context.db, id)?)?.to_lowercase().contains(&query)
            {
                found.push(id);
            }
        }
        let (page, paged) = self.cut(context, found)?;
        let items = page.into_iter().map(|id| load(context.db, id));
        Ok((items.collect::<Result<_, _>>()?, paged))
    }

    pub fn cut<T>(
        &self,
        context: &Context<Dnd>,
        items: Vec<T>,
    ) -> Result<(Vec<T>, Paged), Refusal> {
        let start = match self.cursor.filter(|cursor| !cursor.is_empty()) {
            None => self.offset as usize,
            Some(_) if self.offset > 0 => {
                return Err(Refusal::invalid("offset", "Give `cursor` or `offset`, not both."));
            }
            Some(cursor) => self.open(context, cursor).ok_or_else(|| {
                let message = "That cursor is not for this list, caller and query. Start again.";
                Refusal::invalid("cursor", message)
            })?,
        };
        let (limit, total_count) = (self.limit as usize, items.len());
        let items: Vec<_> = items.into_iter().skip(start).take(limit).collect();
        let has_more = start + limit < total_count;
        let next_cursor = has_more.then(|| self.cursor_at(context, (start + limit) as u32));
        let (returned, again) = (items.len(), next_cursor.clone());
        let page = Page { limit, returned, has_more, next_cursor: again, total_count };
        Ok((items, Paged { page, next_cursor }))
    }

    fn cursor_at(&self, context: &Context<Dnd>, start: u32) -> String {
        let (call, standing, start) =
            (context.call(), context.permit.standing(), start.to_be_bytes());
        let tied_to = [
            context.caller.tenant.as_bytes(),
            context.scope.principal.as_bytes(),
            standing.resource.as_deref().unwrap_or_default().as_bytes(),
            call.name().as_bytes(),
            call.action().unwrap_or_default().as_bytes(),
            self.query.as_bytes(),
            &start,
        ];
        let tag = context.docket.gate.ring.records.digest("cursor", &tied_to);
        BASE64.encode([&start, tag.split_at(20).0].concat())
    }

    fn open(&self, context: &Context<Dnd>, cursor: &str) -> Option<usize> {
        let start = u32::from_be_bytes(*BASE64.decode(cursor).ok()?.first_chunk()?);
        let genuine = self.cursor_at(context, start).as_bytes().ct_eq(cursor.as_bytes());
        bool::from(genuine).then_some(start as usize)
    }
}
