//! Walking the chain: to verify it, and to prune what is past its retention.

use std::num::NonZero;

use serde::{Deserialize, Serialize};

use super::{
    chain::{self, Edge, Place, Stored},
    tally,
};
use crate::{
    clock::Time,
    identity::Tenant,
    keyring::KeyRing,
    store::{Db, StoreError},
};

/// Records that are read, or pruned, at once.
const PAGE: i64 = 5000;

#[derive(Clone, Copy, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Retention {
    pub keep_days: NonZero<u16>,
    /// For each tenant.
    pub keep_records: NonZero<u32>,
}

impl Default for Retention {
    fn default() -> Self {
        const DEFAULT: Retention = Retention {
            keep_days: NonZero::new(90).unwrap(),
            keep_records: NonZero::new(10_000_000).unwrap(),
        };
        DEFAULT
    }
}

#[derive(Debug, thiserror::Error)]
pub enum Damage {
    #[error("the {0} checkpoint is missing or forged")]
    Checkpoint(&'static str),
    #[error("records {0} to {1} are missing")]
    Gap(i64, i64),
    #[error("record {0} was altered")]
    Altered(i64),
    #[error(transparent)]
    Store(#[from] StoreError),
}

#[derive(Serialize)]
pub struct Report {
    pub records: i64,
    pub pruned: i64,
    /// The last signed statement. Kept elsewhere, it shows a later rollback of the whole database.
    pub checkpoint: String,
}

pub fn verify(db: &mut Db, ring: &KeyRing, tenant: &Tenant) -> Result<Report, Damage> {
    let (floor, head) = edges(db, ring, tenant)?;
    if let Some(stray) =
        chain::read(db, tenant, 0, 1)?.first().filter(|first| first.seq <= floor.seq)
    {
        return Err(Damage::Altered(stray.seq));
    }
    let (mut place, mut generation) = (floor, 1);
    loop {
        let page = chain::read(db, tenant, place.seq, PAGE)?;
        for stored in &page {
            place = follow(ring, &mut generation, tenant, place, stored)?;
            if place.seq == head.seq && place != head {
                return Err(Damage::Altered(place.seq));
            }
        }
        if page.is_empty() {
            break;
        }
    }
    if place.seq < head.seq {
        return Err(Damage::Gap(place.seq + 1, head.seq));
    }
    let checkpoint = head.statement(tenant, Edge::Head);
    Ok(Report { records: place.seq - floor.seq, pruned: floor.seq, checkpoint })
}

impl Retention {
    fn has_run_out(self, stored: &Stored, newest: i64, now: Time) -> bool {
        stored.seq <= newest - i64::from(self.keep_records.get())
            || now.since(stored.record.at).as_hours() >= 24 * i64::from(self.keep_days.get())
    }
}

/// Whether there is anything for [`prune`] to do.
pub fn is_due(db: &mut Db, tenant: &Tenant, keep: Retention, now: Time) -> Result<bool, Damage> {
    let newest = chain::newest(db, tenant)?;
    Ok(chain::read(db, tenant, 0, 1)?.iter().any(|oldest| keep.has_run_out(oldest, newest, now)))
}

/// Prunes one page at most, and returns whether there may be more. Only records that verify are
/// pruned, so pruning cannot be used to bury damage.
pub fn prune(
    db: &mut Db,
    ring: &KeyRing,
    tenant: &Tenant,
    keep: Retention,
    now: Time,
) -> Result<bool, Damage> {
    let (floor, head) = edges(db, ring, tenant)?;
    let mut generation = 1;
    let place = (chain::read(db, tenant, floor.seq, PAGE)?.iter())
        .take_while(|stored| stored.seq <= head.seq && keep.has_run_out(stored, head.seq, now))
        .try_fold(floor, |place, stored| follow(ring, &mut generation, tenant, place, stored))?;
    db.execute("DELETE FROM audit_records WHERE tenant = ?1 AND seq <= ?2", &[tenant, &place.seq])?;
    tally::prune(db, tenant, place.seq)?;
    chain::sign(db, ring, tenant, Edge::Floor, place)?;
    Ok(place.seq - floor.seq == PAGE)
}

pub fn check_edges(db: &mut Db, ring: &KeyRing, tenant: &Tenant) -> Result<(), Damage> {
    edges(db, ring, tenant).map(drop)
}

fn edges(db: &mut Db, ring: &KeyRing, tenant: &Tenant) -> Result<(Place, Place), Damage> {
    let floor = chain::signed(db, ring, tenant, Edge::Floor)?.ok_or(Damage::Checkpoint("first"))?;
    let head = chain::signed(db, ring, tenant, Edge::Head)?.ok_or(Damage::Checkpoint("last"))?;
    Ok((floor, head))
}

/// No link is of an earlier `generation` of keys than the one before it, so a key that has leaked
/// cannot add to the chain once it is replaced.
fn follow(
    ring: &KeyRing,
    generation: &mut usize,
    tenant: &Tenant,
    place: Place,
    stored: &Stored,
) -> Result<Place, Damage> {
    while let Some(keys) = ring.generation(*generation) {
        match place.after(&keys, tenant, &stored.record) {
            next if next.seq != stored.seq => return Err(Damage::Gap(next.seq, stored.seq - 1)),
            next if stored.link == next.link => return Ok(next),
            _ => *generation += 1,
        }
    }
    Err(Damage::Altered(stored.seq))
}
