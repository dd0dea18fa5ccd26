//! Exposure handles. One notes which tools a caller means to use. It grants nothing.

use std::{collections::BTreeSet, time::Duration};

use uuid::Uuid;

use crate::{
    clock::Time,
    identity::{Caller, Tenant},
    policy::Name,
    refusal::{Kind, Refusal},
};

pub const IDLE_LIFE: Duration = Duration::from_secs(12 * 60 * 60);
const MOST_HANDLES: u64 = 20_000;

#[derive(Clone)]
pub struct Exposure {
    pub campaign: Option<Uuid>,
    pub loaded: BTreeSet<&'static str>,
    pub created_at: Time,
}

/// Keyed by owner too, so another caller's handle is just an unknown one.
pub struct Exposures(moka::sync::Cache<(Tenant, Option<Name>, String), Exposure>);

impl Default for Exposures {
    fn default() -> Self {
        let cache = moka::sync::Cache::builder().max_capacity(MOST_HANDLES).time_to_idle(IDLE_LIFE);
        Self(cache.eviction_policy(moka::policy::EvictionPolicy::lru()).build())
    }
}

impl Exposures {
    pub fn find(&self, caller: &Caller, handle: &str) -> Result<Exposure, Refusal> {
        let message = "That exposure handle is unknown or has expired. Open a new exposure.";
        self.0.get(&key(caller, handle)).ok_or_else(|| Kind::ExpiredHandle.because(message))
    }

    pub fn keep(&self, caller: &Caller, handle: &str, exposure: Exposure) {
        self.0.insert(key(caller, handle), exposure);
    }
}

fn key(caller: &Caller, handle: &str) -> (Tenant, Option<Name>, String) {
    (caller.tenant.clone(), caller.principal().cloned(), handle.into())
}
