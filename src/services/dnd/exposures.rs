//! Exposure handles. One notes which tools a caller means to use. It grants nothing.

use std::{collections::BTreeSet, time::Duration};

use moka::{policy::EvictionPolicy, sync::Cache};
use uuid::Uuid;

use crate::{
    clock::Time,
    identity::{Caller, Tenant},
    policy::Name,
    refusal::{Kind, Refusal},
};

pub const IDLE_LIFE: Duration = Duration::from_secs(12 * 60 * 60);
/// For each tenant. Past it, the one that was left alone for longest goes.
const MOST_HANDLES: u64 = 20_000;

#[derive(Clone)]
pub struct Exposure {
    pub campaign: Option<Uuid>,
    pub loaded: BTreeSet<&'static str>,
    pub created_at: Time,
}

/// Keyed by owner too, so another caller's handle is just an unknown one.
type Handles = Cache<(Option<Name>, String), Exposure>;

pub struct Exposures(Cache<Tenant, Handles>);

impl Default for Exposures {
    fn default() -> Self {
        Self(Cache::builder().time_to_idle(IDLE_LIFE).build())
    }
}

impl Exposures {
    pub fn find(&self, caller: &Caller, handle: &str) -> Result<Exposure, Refusal> {
        let message = "That exposure handle is unknown or has expired. Open a new exposure.";
        let found =
            self.0.get(&caller.tenant).and_then(|handles| handles.get(&key(caller, handle)));
        found.ok_or_else(|| Kind::ExpiredHandle.because(message))
    }

    pub fn keep(&self, caller: &Caller, handle: &str, exposure: Exposure) {
        let new = || {
            let handles = Cache::builder().max_capacity(MOST_HANDLES).time_to_idle(IDLE_LIFE);
            handles.eviction_policy(EvictionPolicy::lru()).build()
        };
        self.0.get_with_by_ref(&caller.tenant, new).insert(key(caller, handle), exposure);
    }
}

fn key(caller: &Caller, handle: &str) -> (Option<Name>, String) {
    (caller.principal().cloned(), handle.into())
}
