//! An index of the trail, made in the background so that no call pays for it.
//!
//! Records are counted in blocks, by hour and by the value of each field that can be searched. A
//! search then reads only the blocks that can match, and a chart only the counts.

use std::{
    collections::{BTreeMap, HashMap},
    ops::Range,
};

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use sha2::{Digest as _, Sha256};

use super::{Outcome, chain};
use crate::{
    clock::Time,
    identity::Tenant,
    json::RawValue,
    store::{Db, StoreError, ToParam},
};

pub(super) const BLOCK: i64 = 1024;
/// Blocks that are counted at once.
const ROUND: i64 = 32;
const HOUR: i64 = 3_600_000_000;
/// The term that every record has.
pub(super) const ANY: i64 = 0;

/// The fields that can be searched, the most telling first.
#[derive(
    Clone,
    Copy,
    PartialEq,
    Eq,
    PartialOrd,
    Ord,
    Hash,
    Serialize,
    Deserialize,
    JsonSchema,
    strum::AsRefStr,
    strum::VariantArray,
)]
#[serde(rename_all = "snake_case")]
#[strum(serialize_all = "snake_case")]
pub enum Facet {
    CredentialId,
    Requester,
    Resource,
    Host,
    Operation,
    Service,
    Outcome,
}

/// A field with its value, as a stored record spells the two.
pub struct Term(pub(super) String);

impl Term {
    pub fn new(facet: Facet, value: &str) -> Self {
        Self::spelt(facet, &serde_json::Value::from(value).to_string())
    }

    fn spelt(facet: Facet, json: &str) -> Self {
        Self(format!("\"{}\":{json}", facet.as_ref()))
    }

    pub(super) fn digest(&self) -> i64 {
        Sha256::digest(&self.0).first_chunk().map_or(ANY, |bytes| i64::from_be_bytes(*bytes))
    }
}

#[derive(Clone, Copy, Default, Serialize, Deserialize, JsonSchema)]
pub struct Count {
    pub allowed: i64,
    pub refused: i64,
}

impl Count {
    pub fn all(&self) -> i64 {
        self.allowed.saturating_add(self.refused)
    }
}

impl std::iter::Sum for Count {
    fn sum<I: Iterator<Item = Self>>(counts: I) -> Self {
        let mut total = Self::default();
        counts.for_each(|count| total += count);
        total
    }
}

impl std::ops::AddAssign for Count {
    fn add_assign(&mut self, other: Self) {
        self.allowed = self.allowed.saturating_add(other.allowed);
        self.refused = self.refused.saturating_add(other.refused);
    }
}

#[derive(Deserialize)]
struct Counted<'a> {
    #[serde(borrow)]
    credential_id: Option<&'a RawValue>,
    requester: Option<&'a RawValue>,
    resource: Option<&'a RawValue>,
    host: Option<&'a RawValue>,
    operation: Option<&'a RawValue>,
    service: Option<&'a RawValue>,
    outcome: &'a RawValue,
    count: Option<i64>,
    #[serde(default)]
    for_page: bool,
}

impl<'a> Counted<'a> {
    fn values(&self) -> impl Iterator<Item = (Facet, &'a str)> + use<'a> {
        let values = [
            (Facet::CredentialId, self.credential_id),
            (Facet::Requester, self.requester),
            (Facet::Resource, self.resource),
            (Facet::Host, self.host),
            (Facet::Operation, self.operation),
            (Facet::Service, self.service),
            (Facet::Outcome, Some(self.outcome)),
        ];
        values.into_iter().filter_map(|(facet, value)| Some((facet, value?.get())))
    }

    /// A failure follows the record that allowed its call, and counts for nothing.
    fn count(&self) -> Count {
        let calls = self.count.unwrap_or(1);
        match serde_json::from_str(self.outcome.get()) {
            Ok(Outcome::Allowed) => Count { allowed: calls, refused: 0 },
            Ok(Outcome::Refused) => Count { allowed: 0, refused: calls },
            _ => Count::default(),
        }
    }
}

struct Tally {
    term: i64,
    block: i64,
    hour: i64,
    count: Count,
}

/// The counts of some whole blocks that have none stored yet.
pub struct Tallies {
    blocks: Range<i64>,
    rows: Vec<Tally>,
}

impl Tallies {
    pub fn are_due(db: &mut Db, tenant: &Tenant) -> Result<bool, StoreError> {
        Ok(!next_round(db, tenant)?.is_empty())
    }

    pub fn due(db: &mut Db, tenant: &Tenant) -> Result<Option<Self>, StoreError> {
        let blocks = next_round(db, tenant)?;
        let rows = tally(db, tenant, blocks.clone())?;
        Ok((!blocks.is_empty()).then_some(Self { blocks, rows }))
    }

    /// Does nothing if another replica was quicker, or the trail has gone back since.
    pub fn save(&self, db: &mut Db, tenant: &Tenant) -> Result<(), StoreError> {
        let due = untallied(db, tenant)?;
        if due.start != self.blocks.start || due.end <= self.blocks.end {
            return Ok(());
        }
        let rows: Vec<[&dyn ToParam; 6]> = (self.rows.iter())
            .map(|Tally { term, block, hour, count: Count { allowed, refused } }| {
                [tenant as _, term as _, block as _, hour as _, allowed as _, refused as _]
            })
            .collect();
        db.insert_all("audit_tallies (tenant, term, block, hour, allowed, refused)", &rows)
    }
}

/// The blocks that have records. The last is still being filled.
pub(super) fn blocks(db: &mut Db, tenant: &Tenant) -> Result<Range<i64>, StoreError> {
    let oldest = db.number("SELECT MIN(seq) FROM audit_records WHERE tenant = ?1", &[tenant])?;
    Ok(oldest / BLOCK..chain::newest(db, tenant)? / BLOCK + 1)
}

pub(super) fn untallied(db: &mut Db, tenant: &Tenant) -> Result<Range<i64>, StoreError> {
    let sql = "SELECT MAX(block) + 1 FROM audit_tallies WHERE tenant = ?1 AND term = ?2";
    let (next, all) = (db.number(sql, &[tenant, &ANY])?, blocks(db, tenant)?);
    Ok(next.max(all.start)..all.end)
}

fn next_round(db: &mut Db, tenant: &Tenant) -> Result<Range<i64>, StoreError> {
    let all = untallied(db, tenant)?;
    Ok(all.start..(all.end - 1).min(all.start + ROUND))
}

fn tally(db: &mut Db, tenant: &Tenant, blocks: Range<i64>) -> Result<Vec<Tally>, StoreError> {
    let mut rows = Vec::new();
    for block in blocks {
        let records: Vec<(Time, String)> = db.rows(
            "SELECT at, record FROM audit_records WHERE tenant = ?1 AND seq >= ?2 AND seq < ?3",
            &[tenant, &(block * BLOCK), &((block + 1) * BLOCK)],
        )?;
        // So that a block with nothing to count is known to be done.
        let mut counts = HashMap::from([((None, 0), Count::default())]);
        for (at, json) in &records {
            let counted = serde_json::from_str::<Counted>(json).ok();
            let Some(counted) = counted.filter(|it| !it.for_page) else { continue };
            let count = counted.count();
            for value in counted.values().map(Some).chain([None]) {
                *counts.entry((value, hour(*at))).or_default() += count;
            }
        }
        rows.extend(counts.into_iter().map(|((value, hour), count)| {
            let term = value.map_or(ANY, |(facet, json)| Term::spelt(facet, json).digest());
            Tally { term, block, hour, count }
        }));
    }
    Ok(rows)
}

pub(super) fn hour(at: Time) -> i64 {
    at.0.div_euclid(HOUR)
}

/// Allowed and refused calls, by the start of their hour.
#[derive(Serialize, Deserialize, JsonSchema)]
pub struct Hours {
    pub hours: Vec<(Time, Count)>,
    /// Whether some are left out, since the index is catching up.
    pub is_behind: bool,
}

pub fn count(
    db: &mut Db,
    tenant: &Tenant,
    term: Option<&Term>,
    since: Time,
) -> Result<Hours, StoreError> {
    let (term, first) = (term.map_or(ANY, Term::digest), hour(since));
    let stored: Vec<(i64, i64, i64)> = db.rows(
        "SELECT hour, CAST(SUM(allowed) AS BIGINT), CAST(SUM(refused) AS BIGINT)
         FROM audit_tallies WHERE tenant = ?1 AND term = ?2 AND hour >= ?3 GROUP BY hour",
        &[tenant, &term, &first],
    )?;
    let stored =
        stored.into_iter().map(|(hour, allowed, refused)| (hour, Count { allowed, refused }));
    let (mut hours, rest) = (BTreeMap::from_iter(stored), untallied(db, tenant)?);
    let recent = rest.start.max(rest.end - ROUND)..rest.end;
    for tally in tally(db, tenant, recent.clone())? {
        if tally.term == term && tally.hour >= first {
            *hours.entry(tally.hour).or_default() += tally.count;
        }
    }
    let hours = hours.into_iter().map(|(hour, count)| (Time(hour.saturating_mul(HOUR)), count));
    Ok(Hours { hours: hours.collect(), is_behind: recent != rest })
}

/// Drops the counts of the blocks that end at or before the record `seq`.
pub(super) fn prune(db: &mut Db, tenant: &Tenant, seq: i64) -> Result<(), StoreError> {
    let sql =
        "DELETE FROM audit_tallies INDEXED BY tallies_by_block WHERE tenant = ?1 AND block < ?2";
    db.execute(sql, &[tenant, &((seq + 1) / BLOCK)]).map(drop)
}
