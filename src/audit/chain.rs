//! Writing the chain and its checkpoints.
//!
//! Links are keyed, so someone who holds only the database cannot rewrite a record and all that
//! follow it. Checkpoints are signed, so they cannot cut either end.

use super::Record;
use crate::{
    clock::Time,
    identity::Tenant,
    keyring::{Digest, Generation, KeyRing, PublicKey},
    store::{Db, FromRow, Row, StoreError, ToParam},
};

/// A place in the chain: just after record `seq`.
#[derive(Clone, Copy, Default, PartialEq)]
pub(super) struct Place {
    pub seq: i64,
    pub link: Digest,
}

#[derive(Clone, Copy, strum::AsRefStr)]
#[strum(serialize_all = "lowercase")]
pub(super) enum Edge {
    Floor,
    Head,
}

pub struct Stored {
    pub seq: i64,
    pub record: Record,
    pub(super) link: Vec<u8>,
}

impl FromRow for Place {
    fn from_row(row: &mut Row) -> Result<Self, StoreError> {
        // A mangled link must show up in `verify`, not stop the gateway.
        Ok(Self { seq: row.get()?, link: row.get().unwrap_or_default() })
    }
}

impl FromRow for Stored {
    fn from_row(row: &mut Row) -> Result<Self, StoreError> {
        let (seq, at, json): (_, Time, _) = row.get()?;
        Ok(Self { seq, record: Record { at, json }, link: row.get().unwrap_or_default() })
    }
}

impl Place {
    pub fn after(self, keys: &Generation, tenant: &Tenant, record: &Record) -> Self {
        let seq = self.seq.saturating_add(1);
        let (number, at) = (seq.to_be_bytes(), record.at.0.to_be_bytes());
        let parts = [tenant.as_bytes(), &self.link, &number, &at, record.json.as_bytes()];
        Self { seq, link: keys.records.digest("audit link", &parts) }
    }

    /// The text that a checkpoint signs.
    pub fn statement(self, tenant: &Tenant, edge: Edge) -> String {
        format!(
            "loregate.audit/v1 {tenant} {} {} {}",
            edge.as_ref(),
            self.seq,
            const_hex::encode(self.link)
        )
    }
}

/// Starts a new tenant's trail.
pub fn begin(db: &mut Db, ring: &KeyRing, tenant: &Tenant) -> Result<(), StoreError> {
    [Edge::Floor, Edge::Head]
        .into_iter()
        .try_for_each(|edge| sign(db, ring, tenant, edge, Place::default()))
}

/// Records of a tenant that has been removed meanwhile are dropped with the rest of its trail.
pub fn append(
    db: &mut Db,
    ring: &KeyRing,
    tenant: &Tenant,
    records: &[Record],
) -> Result<(), StoreError> {
    extend(db, ring, tenant, records).map(drop)
}

/// Also signs the end of the chain. A missing or forged checkpoint is evidence, and is left as it is.
pub fn append_signed(
    db: &mut Db,
    ring: &KeyRing,
    tenant: &Tenant,
    records: &[Record],
) -> Result<(), StoreError> {
    match (extend(db, ring, tenant, records)?, signed(db, ring, tenant, Edge::Head)?) {
        (Some(end), Some(head)) if head.seq < end.seq => sign(db, ring, tenant, Edge::Head, end),
        _ => Ok(()),
    }
}

/// Gives the new end of the chain.
fn extend(
    db: &mut Db,
    ring: &KeyRing,
    tenant: &Tenant,
    records: &[Record],
) -> Result<Option<Place>, StoreError> {
    let Some(mut place) = end(db, tenant)? else {
        return Ok(None);
    };
    let keys = ring.in_force();
    let step = |record| {
        place = place.after(&keys, tenant, record);
        place
    };
    let places: Vec<_> = records.iter().map(step).collect();
    let rows: Vec<[&dyn ToParam; 5]> = (records.iter().zip(&places))
        .map(|(record, place)| {
            [tenant as _, &place.seq as _, &record.at as _, &record.json as _, &place.link as _]
        })
        .collect();
    db.insert_all("audit_records (tenant, seq, at, record, link)", &rows)?;
    Ok(Some(place))
}

/// Signs anew those checkpoints that `before` signed.
pub fn sign_again(
    db: &mut Db,
    ring: &KeyRing,
    tenant: &Tenant,
    before: &PublicKey,
) -> Result<(), StoreError> {
    let verifies = |statement: &[u8], signature: &str| before.verifies(statement, signature);
    for edge in [Edge::Floor, Edge::Head] {
        if let Some(place) = signed_if(db, tenant, edge, verifies)? {
            sign(db, ring, tenant, edge, place)?;
        }
    }
    Ok(())
}

/// Up to `most` records that follow `after`, oldest first.
pub fn read(
    db: &mut Db,
    tenant: &Tenant,
    after: i64,
    most: i64,
) -> Result<Vec<Stored>, StoreError> {
    db.rows(
        "SELECT seq, at, record, link FROM audit_records
         WHERE tenant = ?1 AND seq > ?2 ORDER BY seq LIMIT ?3",
        &[tenant, &after, &most],
    )
}

/// The end of the chain, by which [`holds`] can later tell whether this transaction committed.
pub(super) fn mark(db: &mut Db, tenant: &Tenant) -> Result<Place, StoreError> {
    Ok(end(db, tenant)?.unwrap_or_default())
}

pub(super) fn holds(db: &mut Db, tenant: &Tenant, place: Place) -> Result<bool, StoreError> {
    let sql = "SELECT COUNT(*) FROM audit_records WHERE tenant = ?1 AND seq = ?2 AND link = ?3";
    Ok(db.number(sql, &[tenant, &place.seq, &place.link])? > 0)
}

/// Whether no tenant has a record.
pub fn is_empty(db: &mut Db) -> Result<bool, StoreError> {
    Ok(db.number("SELECT 1 FROM audit_records LIMIT 1", &[])? == 0)
}

/// The number of the newest record.
pub fn newest(db: &mut Db, tenant: &Tenant) -> Result<i64, StoreError> {
    Ok(mark(db, tenant)?.seq)
}

/// If the tail was cut, the head checkpoint is further on than the last record. Going on from
/// there keeps the gap in sight.
fn end(db: &mut Db, tenant: &Tenant) -> Result<Option<Place>, StoreError> {
    let places: Vec<Place> = db.rows(
        "SELECT seq, link FROM
             (SELECT seq, link FROM audit_records
              WHERE tenant = ?1 ORDER BY seq DESC LIMIT 1) AS newest
         UNION ALL SELECT seq, link FROM audit_checkpoints WHERE tenant = ?1 AND edge = 'head'
         UNION ALL SELECT 0, NULL FROM tenants WHERE name = ?1",
        &[tenant],
    )?;
    Ok(places.into_iter().max_by_key(|place| place.seq))
}

/// The checkpoint at `edge`, if it is there and genuine.
pub(super) fn signed(
    db: &mut Db,
    ring: &KeyRing,
    tenant: &Tenant,
    edge: Edge,
) -> Result<Option<Place>, StoreError> {
    signed_if(db, tenant, edge, |statement, signature| ring.signed(statement, signature))
}

fn signed_if(
    db: &mut Db,
    tenant: &Tenant,
    edge: Edge,
    verifies: impl Fn(&[u8], &str) -> bool,
) -> Result<Option<Place>, StoreError> {
    let sql = "SELECT seq, link, signature FROM audit_checkpoints WHERE tenant = ?1 AND edge = ?2";
    let genuine = |(place, signature): &(Place, String)| {
        verifies(place.statement(tenant, edge).as_bytes(), signature)
    };
    Ok(db.row(sql, &[tenant, &edge.as_ref()])?.filter(genuine).map(|(place, _)| place))
}

pub(super) fn sign(
    db: &mut Db,
    ring: &KeyRing,
    tenant: &Tenant,
    edge: Edge,
    place: Place,
) -> Result<(), StoreError> {
    let signature = ring.in_force().sign(place.statement(tenant, edge).as_bytes());
    db.execute(
        "INSERT INTO audit_checkpoints (tenant, edge, seq, link, signature)
         VALUES (?1, ?2, ?3, ?4, ?5)
         ON CONFLICT (tenant, edge) DO UPDATE SET seq = ?3, link = ?4, signature = ?5",
        &[tenant, &edge.as_ref(), &place.seq, &place.link, &signature],
    )
    .map(drop)
}
