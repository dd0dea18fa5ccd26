//! How much a tenant's tasks may take up.

use uuid::Uuid;

use super::{LIFE, Status};
use crate::{
    clock::Time,
    identity::Tenant,
    refusal::{Kind, Refusal},
    store::{Db, StoreError},
};

const MOST_TASKS: i64 = 10_000;
const MOST_MEBIBYTES: i64 = 64;

/// Removes the tasks that have expired.
pub fn prune(db: &mut Db, now: Time) -> Result<(), StoreError> {
    db.execute("DELETE FROM tasks WHERE created_at <= ?1", &[&now.plus(-LIFE)]).map(drop)
}

pub(super) fn prune_tenant(db: &mut Db, tenant: &Tenant, now: Time) -> Result<(), StoreError> {
    let sql = "DELETE FROM tasks WHERE tenant = ?1 AND created_at <= ?2";
    db.execute(sql, &[tenant, &now.plus(-LIFE)]).map(drop)
}

/// Removes the oldest tasks that have ended, other than `kept`, until the rest fit.
/// Returns whether they do.
pub(super) fn make(db: &mut Db, tenant: &Tenant, kept: Uuid) -> Result<bool, StoreError> {
    let sql = "SELECT COUNT(*), CAST(COALESCE(SUM(bytes), 0) AS BIGINT) FROM tasks
               WHERE tenant = ?1";
    let (mut tasks, mut bytes): (i64, i64) = db.row(sql, &[tenant])?.unwrap_or_default();
    while tasks > MOST_TASKS || bytes > MOST_MEBIBYTES << 20 {
        let oldest: Option<(Uuid, i64)> = db.row(
            "SELECT id, bytes FROM tasks WHERE tenant = ?1 AND status <> ?2 AND id <> ?3
             ORDER BY created_at LIMIT 1",
            &[tenant, &Status::Working, &kept],
        )?;
        let Some((id, freed)) = oldest else { return Ok(false) };
        db.execute("DELETE FROM tasks WHERE id = ?1", &[&id])?;
        (tasks, bytes) = (tasks - 1, bytes - freed);
    }
    Ok(true)
}

pub(super) fn full() -> Refusal {
    let message = format!(
        "A tenant can have {MOST_TASKS} tasks and {MOST_MEBIBYTES} MiB of them at work. Wait for \
         some to end, or cancel them."
    );
    Kind::TasksFull.because(message).retry_in(5).by("room for tasks")
}
