//! The rate limits. Each allows a minute's worth at once, and refills evenly.

mod buckets;
mod ledger;

use std::{
    hash::Hash,
    net::{IpAddr, Ipv6Addr},
    num::NonZero,
    sync::Arc,
};

use buckets::{MINUTE, Nanos};
pub use ledger::{Ledger, MIGRATIONS};

use super::{Docket, Limits};
use crate::{
    identity::Caller,
    refusal::{Kind, Refusal},
};

/// What the `RateLimit-*` headers report.
#[derive(Clone, Copy)]
pub struct Budget {
    pub limit: u32,
    pub remaining: u32,
    pub reset_seconds: u64,
}

pub struct Rates {
    pub limits: Limits,
    anonymous: NonZero<u32>,
    ledger: Arc<Ledger>,
}

/// A limit, by the name of its setting.
#[derive(Hash)]
struct Rate(&'static str, NonZero<u32>);

impl Rates {
    pub(super) fn new(limits: Limits, ledger: &Arc<Ledger>) -> Self {
        Self { anonymous: limits.anonymous(), limits, ledger: ledger.clone() }
    }

    /// Narrowest first, so that a caller who is over its own limit takes nothing from others.
    pub(super) async fn charge_caller(
        &self,
        docket: &Docket,
        caller: &Caller,
    ) -> Result<(), Refusal> {
        let allowed = self.limits.of(&caller.tenant);
        docket.notes().budget = None;
        self.charge(docket, Rate("requests_per_minute", allowed.credential), who(caller)).await?;
        if let Some(sent) = caller.delegation() {
            self.charge(docket, Rate("host_requests_per_minute", allowed.host), sent.host.id)
                .await?;
        }
        let rate = Rate("tenant_requests_per_minute", allowed.tenant);
        self.charge(docket, rate, &caller.tenant).await?;
        docket.notes().metered = true;
        Ok(())
    }

    /// For a credential that is known, and was not admitted. It is counted apart, so that whoever
    /// replays an envelope or guesses a PIN uses up no good caller's budget.
    pub(super) async fn charge_refusal(
        &self,
        docket: &Docket,
        caller: &Caller,
    ) -> Result<(), Refusal> {
        let rate = Rate("requests_per_minute", self.limits.of(&caller.tenant).credential);
        self.charge(docket, rate, (who(caller), "refused")).await
    }

    pub(super) async fn charge_tool(
        &self,
        docket: &Docket,
        caller: &Caller,
        name: &str,
        rate: NonZero<u32>,
    ) -> Result<(), Refusal> {
        let service = &docket.profile.audience.service;
        self.charge(docket, Rate("per_minute", rate), (who(caller), service, name)).await
    }

    pub(super) async fn charge_address(&self, docket: &Docket) -> Result<(), Refusal> {
        let network = match docket.arrival.address {
            None => return Ok(()),
            // One subscriber is given a whole /64.
            Some(IpAddr::V6(address)) => Ipv6Addr::from_bits(address.to_bits() >> 64 << 64).into(),
            Some(address) => address,
        };
        self.charge(docket, Rate("anonymous_requests_per_minute", self.anonymous), network).await
    }

    /// The docket keeps the first limit's figures, unless a later one refuses.
    async fn charge(&self, docket: &Docket, rate: Rate, counted: impl Hash) -> Result<(), Refusal> {
        let (setting, limit) = (rate.0, rate.1.get());
        let cost = MINUTE / Nanos::from(limit);
        match self.ledger.draw((rate, counted), cost).await? {
            Ok(left) => {
                let (remaining, reset_seconds) = ((left / cost) as u32, seconds(MINUTE - left));
                docket.notes().budget.get_or_insert(Budget { limit, remaining, reset_seconds });
                Ok(())
            }
            Err(wait) => {
                let wait = seconds(wait);
                docket.notes().budget = Some(Budget { limit, remaining: 0, reset_seconds: wait });
                let message = format!(
                    "Too many requests: the limit is {limit} a minute (`{setting}`). \
                     Retry in {wait} s."
                );
                Err(Kind::RateLimited.because(message).retry_in(wait).by(setting))
            }
        }
    }
}

/// A key, or a requester of one Host or issuer.
fn who(caller: &Caller) -> impl Hash {
    let requester = caller.principal().filter(|_| caller.key().is_none());
    (&caller.tenant, caller.credential_id(), requester)
}

fn seconds(span: Nanos) -> u64 {
    span.unsigned_abs().div_ceil(1_000_000_000)
}
