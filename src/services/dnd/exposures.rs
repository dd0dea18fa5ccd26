//! Exposure handles. One notes which tools a caller means to use. It grants nothing.

use std::collections::BTreeSet;

use serde::{Deserialize, Serialize};
use uuid::Uuid;

use crate::{
    clock::{SignedDuration, Time},
    identity::Caller,
    refusal::{Kind, Refusal},
    store::{Db, Json, StoreError},
};

pub const IDLE_LIFE: SignedDuration = SignedDuration::from_hours(12);
/// For each tenant. Past it, the oldest goes.
const MOST_HANDLES: i64 = 20_000;

#[derive(Serialize, Deserialize)]
pub struct Exposure {
    pub campaign: Option<Uuid>,
    pub loaded: BTreeSet<String>,
    pub created_at: Time,
}

impl Exposure {
    /// Another caller's handle is just an unknown one.
    pub fn find(db: &mut Db, caller: &Caller, handle: &str, now: Time) -> Result<Self, Refusal> {
        let found = db.row(
            "SELECT exposure FROM exposures
             WHERE handle = ?1 AND tenant = ?2 AND principal = ?3 AND used_at > ?4",
            &[&handle, &caller.tenant, &principal(caller), &now.plus(-IDLE_LIFE)],
        )?;
        let message = "That exposure handle is unknown or has expired. Open a new exposure.";
        found.map(|Json(exposure)| exposure).ok_or_else(|| Kind::ExpiredHandle.because(message))
    }

    /// Returns its new handle.
    pub fn open(&self, db: &mut Db, caller: &Caller) -> Result<String, StoreError> {
        let (tenant, handle) = (&caller.tenant, format!("exp_{}", Uuid::new_v4().simple()));
        let number =
            db.number("SELECT MAX(number) FROM exposures WHERE tenant = ?1", &[tenant])? + 1;
        let sql = "DELETE FROM exposures WHERE tenant = ?1 AND number <= ?2";
        db.execute(sql, &[tenant, &(number - MOST_HANDLES)])?;
        db.insert_all(
            "exposures (tenant, number, handle, principal, used_at, exposure)",
            &[[tenant, &number, &handle, &principal(caller), &self.created_at, &Json(self)]],
        )?;
        Ok(handle)
    }

    pub fn keep(&self, db: &mut Db, handle: &str, now: Time) -> Result<(), StoreError> {
        let sql = "UPDATE exposures SET used_at = ?2, exposure = ?3 WHERE handle = ?1";
        db.execute(sql, &[&handle, &now, &Json(self)]).map(drop)
    }
}

fn principal(caller: &Caller) -> &str {
    caller.principal().map_or("", |name| name)
}
