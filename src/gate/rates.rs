//! The counters behind the rate limits. Each allows a minute's worth at once, and refills evenly.

use std::{
    collections::HashMap,
    hash::Hash,
    net::{IpAddr, Ipv6Addr},
    num::NonZero,
    sync::Arc,
};

use governor::{
    DefaultKeyedRateLimiter, Quota, clock::Clock, middleware::StateInformationMiddleware,
};
use parking_lot::Mutex;
use uuid::Uuid;

use super::{Docket, Limits, limits::Allowances};
use crate::{
    identity::{Caller, Tenant},
    policy::Name,
    refusal::{Kind, Refusal},
};

/// What the `RateLimit-*` headers report.
#[derive(Clone, Copy)]
pub struct Budget {
    pub limit: u32,
    pub remaining: u32,
    pub reset_seconds: u64,
}

/// A key, or a requester of one Host or issuer.
type Who = (Option<Uuid>, Option<Name>);

/// By caller, and by service and tool.
type ToolMeter = Meter<(Who, String)>;

pub struct Rates {
    pub limits: Limits,
    usual: TenantRates,
    special: HashMap<Tenant, TenantRates>,
    address: Meter<IpAddr>,
    /// One for each rate that a policy sets.
    tools: Mutex<HashMap<NonZero<u32>, Arc<ToolMeter>>>,
}

struct TenantRates {
    credential: Meter<Who>,
    /// Apart, so that whoever replays an envelope or guesses a PIN uses up no good caller's budget.
    refused: Meter<Who>,
    host: Meter<Uuid>,
    tenant: Meter<Tenant>,
    nonces: usize,
}

impl Rates {
    pub(super) fn new(limits: Limits) -> Self {
        let rates = |own| {
            let Allowances { credential, host, tenant, nonces } = limits.allowances(own);
            TenantRates {
                credential: Meter::new("requests_per_minute", credential),
                refused: Meter::new("requests_per_minute", credential),
                host: Meter::new("host_requests_per_minute", host),
                tenant: Meter::new("tenant_requests_per_minute", tenant),
                nonces: nonces.get() as usize,
            }
        };
        Self {
            usual: rates(<_>::default()),
            special: limits
                .tenants
                .iter()
                .map(|(tenant, own)| (tenant.clone(), rates(*own)))
                .collect(),
            address: Meter::new("anonymous_requests_per_minute", limits.anonymous()),
            tools: Mutex::default(),
            limits,
        }
    }

    /// Narrowest first, so that a caller who is over its own limit takes nothing from others.
    pub(super) fn charge_caller(&self, docket: &Docket, caller: &Caller) -> Result<(), Refusal> {
        let rates = self.of(&caller.tenant);
        let mut notes = docket.notes();
        notes.budget = None;
        rates.credential.charge(&who(caller), &mut notes.budget)?;
        if let Some(delegation) = caller.delegation() {
            rates.host.charge(&delegation.host.id, &mut notes.budget)?;
        }
        rates.tenant.charge(&caller.tenant, &mut notes.budget)?;
        notes.metered = true;
        Ok(())
    }

    /// For a credential that is known, and was not admitted.
    pub(super) fn charge_refusal(&self, docket: &Docket, caller: &Caller) -> Result<(), Refusal> {
        self.of(&caller.tenant).refused.charge(&who(caller), &mut docket.notes().budget)
    }

    pub(super) fn charge_tool(
        &self,
        docket: &Docket,
        caller: &Caller,
        name: &str,
        rate: NonZero<u32>,
    ) -> Result<(), Refusal> {
        let new = || Arc::new(Meter::new("per_minute", rate));
        let meter = self.tools.lock().entry(rate).or_insert_with(new).clone();
        let tool = format!("{} {name:.200}", docket.profile.audience.service);
        meter.charge(&(who(caller), tool), &mut docket.notes().budget)
    }

    pub(super) fn charge_address(&self, docket: &Docket) -> Result<(), Refusal> {
        let network = match docket.arrival.address {
            None => return Ok(()),
            // One subscriber is given a whole /64.
            Some(IpAddr::V6(address)) => Ipv6Addr::from_bits(address.to_bits() >> 64 << 64).into(),
            Some(address) => address,
        };
        self.address.charge(&network, &mut docket.notes().budget)
    }

    pub(super) fn nonces_per_host(&self, tenant: &Tenant) -> usize {
        self.of(tenant).nonces
    }

    /// Drops the counters that have filled up again.
    pub fn tidy(&self) {
        self.address.tidy();
        self.tools.lock().values().for_each(|meter| meter.tidy());
        for rates in self.special.values().chain([&self.usual]) {
            rates.credential.tidy();
            rates.refused.tidy();
            rates.host.tidy();
            rates.tenant.tidy();
        }
    }

    fn of(&self, tenant: &Tenant) -> &TenantRates {
        self.special.get(tenant).unwrap_or(&self.usual)
    }
}

fn who(caller: &Caller) -> Who {
    (caller.credential_id(), caller.principal().filter(|_| caller.key().is_none()).cloned())
}

struct Meter<K: Hash + Eq + Clone> {
    setting: &'static str,
    limit: u32,
    limiter: DefaultKeyedRateLimiter<K, StateInformationMiddleware>,
}

impl<K: Hash + Eq + Clone> Meter<K> {
    fn new(setting: &'static str, limit: NonZero<u32>) -> Self {
        let limiter =
            DefaultKeyedRateLimiter::<K>::keyed(Quota::per_minute(limit)).with_middleware();
        Self { setting, limit: limit.get(), limiter }
    }

    /// `budget` keeps the first meter's figures, unless a later one refuses.
    fn charge(&self, key: &K, budget: &mut Option<Budget>) -> Result<(), Refusal> {
        let Self { setting, limit, .. } = *self;
        match self.limiter.check_key(key) {
            Ok(state) => {
                let remaining = state.remaining_burst_capacity();
                let reset_seconds =
                    (u64::from(limit.saturating_sub(remaining)) * 60).div_ceil(limit.into());
                budget.get_or_insert(Budget { limit, remaining, reset_seconds });
                Ok(())
            }
            Err(until) => {
                let wait = until.wait_time_from(self.limiter.clock().now()).as_secs() + 1;
                *budget = Some(Budget { limit, remaining: 0, reset_seconds: wait });
                let message = format!(
                    "Too many requests: the limit is {limit} a minute (`{setting}`). \
                     Retry in {wait} s."
                );
                Err(Kind::RateLimited.because(message).retry_in(wait).by(setting))
            }
        }
    }

    fn tidy(&self) {
        self.limiter.retain_recent();
        self.limiter.shrink_to_fit();
    }
}
