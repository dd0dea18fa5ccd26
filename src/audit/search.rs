//! Finding records, newest first, with a bounded amount of reading.

use std::ops::Range;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use uuid::Uuid;

use super::{
    Outcome,
    tally::{self, ANY, BLOCK, Term},
};
use crate::{
    clock::Time,
    identity::Tenant,
    json,
    store::{Db, Params, StoreError, like_literal},
};

/// The blocks that one search reads. It then says where to go on.
const MOST_BLOCKS: usize = 64;

pub struct Search {
    /// A record must have them all.
    pub terms: Vec<Term>,
    pub during: Range<Time>,
    /// Only records with a lower number.
    pub before: Option<i64>,
    /// Whether to take what the console read for its pages too, of which there is no index.
    pub with_pages: bool,
}

/// A stored [`Entry`](super::Entry), with its number.
#[derive(Default, Serialize, Deserialize, JsonSchema)]
#[serde(default)]
pub struct Recalled {
    pub seq: i64,
    pub at: Time,
    pub service: String,
    pub operation: String,
    pub prompt: Option<String>,
    pub action: Option<String>,
    pub outcome: Outcome,
    pub refusal: Option<String>,
    pub rule: Option<String>,
    pub credential: Option<String>,
    pub credential_id: Option<Uuid>,
    pub host: Option<String>,
    pub delegation: Option<Said>,
    pub requester: Option<String>,
    pub sponsor: Option<String>,
    pub character: Option<String>,
    pub resource: Option<String>,
    pub owner: Option<String>,
    pub roles: Vec<String>,
    pub phase: Option<String>,
    pub arguments_digest: Option<String>,
    pub address: Option<String>,
    pub trace_id: Option<String>,
    pub subject: Option<String>,
    pub count: Option<u64>,
}

/// A stored [`Delegated`](super::Delegated).
#[derive(Serialize, Deserialize, JsonSchema)]
pub struct Said {
    pub issuer: String,
    pub acting_host: Option<String>,
    pub room_turn: Option<String>,
    pub nonce: String,
    pub claimed_owner: Option<String>,
}

#[derive(Serialize, Deserialize, JsonSchema)]
pub struct Found {
    pub records: Vec<Recalled>,
    /// The `before` of a search that goes on, if there may be more.
    pub next: Option<i64>,
}

impl Recalled {
    pub fn load(db: &mut Db, tenant: &Tenant, seq: i64) -> Result<Option<Self>, StoreError> {
        let sql = "SELECT record FROM audit_records WHERE tenant = ?1 AND seq = ?2";
        Ok(db.row::<String>(sql, &[tenant, &seq])?.map(|json| Self::read(seq, &json)))
    }

    /// The cause of a refusal in a few words. Where a policy's rule let the call through and the
    /// service then refused it, that is the kind of refusal.
    pub fn why(&self) -> Option<String> {
        let is_by_policy = matches!(self.refusal.as_deref(), Some("forbidden" | "wrong_phase"));
        let rule = self.rule.clone().filter(|rule| is_by_policy || !rule.contains(".toml:"));
        rule.or_else(|| Some(self.refusal.as_ref()?.replace('_', " ")))
    }

    /// One that was mangled keeps its place, and says so.
    fn read(seq: i64, json: &str) -> Self {
        let mangled = |error| Self {
            operation: format!("unreadable: {}", json::cause(&error)),
            outcome: Outcome::Failed,
            ..Self::default()
        };
        Self { seq, ..serde_json::from_str(json).unwrap_or_else(mangled) }
    }
}

impl Search {
    /// Up to `most` of the records that match, and that `keep` takes.
    pub fn run(
        &self,
        db: &mut Db,
        tenant: &Tenant,
        most: usize,
        keep: impl Fn(&Recalled) -> bool,
    ) -> Result<Found, StoreError> {
        let before = self.before.unwrap_or(i64::MAX).max(1);
        let (blocks, mut records) = (self.blocks(db, tenant, (before - 1) / BLOCK)?, Vec::new());
        for block in blocks.iter().take(MOST_BLOCKS) {
            let rows = self.rows(db, tenant, block * BLOCK..before.min((block + 1) * BLOCK))?;
            let kept = rows.iter().map(|(seq, json)| Recalled::read(*seq, json)).filter(&keep);
            records.extend(kept.take(most + 1 - records.len()));
            if records.len() > most {
                let next = records.pop().map(|first_left| first_left.seq + 1);
                return Ok(Found { records, next });
            }
        }
        Ok(Found { records, next: blocks.get(MOST_BLOCKS).map(|block| (block + 1) * BLOCK) })
    }

    /// Those from `last` down that can hold a match: one more than will be read, if there is one.
    fn blocks(&self, db: &mut Db, tenant: &Tenant, last: i64) -> Result<Vec<i64>, StoreError> {
        let unindexed = match self.with_pages {
            true => tally::blocks(db, tenant)?,
            false => tally::untallied(db, tenant)?,
        };
        let newest = (unindexed.start..unindexed.end.min(last + 1)).rev();
        let mut blocks = Vec::from_iter(newest.take(MOST_BLOCKS + 1));
        let (params, mut terms) = (&mut Params::default(), self.terms.iter().map(Term::digest));
        let mut sql = format!(
            "SELECT DISTINCT block FROM audit_tallies t WHERE tenant = {} AND term = {}
                 AND block <= {} AND hour >= {} AND hour <= {}",
            params.of(tenant.clone()),
            params.of(terms.next().unwrap_or(ANY)),
            params.of(last.min(unindexed.start - 1)),
            params.of(tally::hour(self.during.start)),
            params.of(tally::hour(self.during.end)),
        );
        for term in terms {
            sql += &format!(
                " AND EXISTS (SELECT 1 FROM audit_tallies WHERE tenant = t.tenant AND term = {}
                     AND block = t.block AND hour = t.hour)",
                params.of(term)
            );
        }
        let room = params.of((MOST_BLOCKS + 1 - blocks.len()) as i64);
        let sql = format!("{sql} ORDER BY block DESC LIMIT {room}");
        blocks.extend(db.rows::<i64>(&sql, &params.values())?);
        Ok(blocks)
    }

    /// JSON escapes every quote in a text, so nothing that a caller wrote can pass for a term.
    fn rows(
        &self,
        db: &mut Db,
        tenant: &Tenant,
        seqs: Range<i64>,
    ) -> Result<Vec<(i64, String)>, StoreError> {
        let params = &mut Params::default();
        let mut sql = format!(
            "SELECT seq, record FROM audit_records
             WHERE tenant = {} AND seq >= {} AND seq < {} AND at >= {} AND at < {}",
            params.of(tenant.clone()),
            params.of(seqs.start),
            params.of(seqs.end),
            params.of(self.during.start),
            params.of(self.during.end),
        );
        for Term(term) in &self.terms {
            let pattern = params.of(format!("%{}%", like_literal(term)));
            sql += &format!(r" AND record LIKE {pattern} ESCAPE '\'");
        }
        if !self.with_pages {
            sql += r#" AND record NOT LIKE '%"for_page":true}'"#;
        }
        let mut rows: Vec<(i64, String)> =
            db.rows(&(sql + " ORDER BY seq DESC"), &params.values())?;
        // SQLite's LIKE ignores case.
        rows.retain(|(_, json)| self.terms.iter().all(|Term(term)| json.contains(term)));
        Ok(rows)
    }
}
