//! The writes that moved a campaign's revision, for a DM to look back on.

use schemars::JsonSchema;
use serde::Serialize;

use crate::{
    gate::builtin::Context,
    refusal::{Kind, Refusal},
    services::dnd::{
        Dnd,
        character::Notes,
        paging::{Paged, Window},
        retries::KEPT_REVISIONS,
    },
    store::{FromRow, Json, Row, StoreError},
};

const COLUMNS: &str = "revision, tool, idempotency_key";

#[derive(Serialize, JsonSchema)]
pub struct Transaction {
    /// The revision that it committed.
    sequence: i64,
    operation: String,
    idempotency_key: String,
    /// For a receipt: what it answered.
    #[serde(skip_serializing_if = "Option::is_none")]
    response: Option<Notes>,
}

impl FromRow for Transaction {
    fn from_row(row: &mut Row) -> Result<Self, StoreError> {
        let (sequence, operation, idempotency_key) = row.get()?;
        Ok(Self { sequence, operation, idempotency_key, response: None })
    }
}

/// Newest first. The query filters a page after it is cut.
pub fn page(
    context: &mut Context<Dnd>,
    window: &Window,
) -> Result<(Vec<Transaction>, Paged), Refusal> {
    let (start, campaign) = (window.start(context)?, &context.scope.dm()?.campaign);
    let newest = start.map_or(campaign.revision - window.offset, i64::from);
    let sql = format!(
        "SELECT {COLUMNS} FROM campaign_replies WHERE campaign = ?1 AND revision <= ?2
         ORDER BY revision DESC LIMIT ?3"
    );
    let mut page: Vec<Transaction> =
        context.db.rows(&sql, &[&campaign.id, &newest, &(window.limit + 1)])?;
    let next = page.split_off(page.len().min(window.limit as usize)).pop();
    page.retain(|transaction| window.admits(transaction).unwrap_or(false));
    let paged =
        window.paged(context, page.len(), next.and_then(|it| it.sequence.try_into().ok()))?;
    Ok((page, paged))
}

pub fn receipt(context: &mut Context<Dnd>, key: &str) -> Result<Transaction, Refusal> {
    let campaign = &context.scope.dm()?.campaign;
    let sql = format!(
        "SELECT {COLUMNS}, reply FROM campaign_replies
         WHERE campaign = ?1 AND revision > ?2 AND idempotency_key = ?3
         ORDER BY revision DESC LIMIT 1"
    );
    let found: Option<(Transaction, Json<Notes>)> =
        context.db.row(&sql, &[&campaign.id, &(campaign.revision - KEPT_REVISIONS), &key])?;
    let (transaction, reply) = found.ok_or_else(|| {
        Kind::NotFound.because(format!("None of the last {KEPT_REVISIONS} revisions has that key."))
    })?;
    Ok(Transaction { response: Some(reply.0), ..transaction })
}
