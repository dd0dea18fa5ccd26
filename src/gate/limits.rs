//! The `[limits]` table of the configuration.

use std::{collections::HashMap, num::NonZero, time::Duration};

use serde::Deserialize;

use crate::{
    identity::Tenant,
    refusal::{Kind, Refusal},
};

type Count = NonZero<u32>;

const fn count(number: u32) -> Count {
    Count::MIN.saturating_add(number - 1)
}

#[derive(Clone, PartialEq, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Limits {
    requests_per_minute: Count,
    host_requests_per_minute: Option<Count>,
    tenant_requests_per_minute: Option<Count>,
    anonymous_requests_per_minute: Option<Count>,
    nonces_per_host: Option<Count>,
    body_bytes: Count,
    import_bytes: Count,
    batch_length: Count,
    connections: Count,
    read_timeout_seconds: Count,
    call_timeout_seconds: Count,
    pub tenants: HashMap<Tenant, TenantLimits>,
}

/// What a tenant may have of its own.
#[derive(Clone, Copy, Default, PartialEq, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct TenantLimits {
    requests_per_minute: Option<Count>,
    host_requests_per_minute: Option<Count>,
    tenant_requests_per_minute: Option<Count>,
    nonces_per_host: Option<Count>,
}

/// Requests a minute, and live nonces.
pub(super) struct Allowances {
    pub credential: Count,
    pub host: Count,
    pub tenant: Count,
    pub nonces: Count,
}

impl Default for Limits {
    fn default() -> Self {
        Self {
            requests_per_minute: count(600),
            host_requests_per_minute: None,
            tenant_requests_per_minute: None,
            anonymous_requests_per_minute: None,
            nonces_per_host: None,
            body_bytes: count(2_621_440),
            import_bytes: count(32 << 20),
            batch_length: count(32),
            connections: count(1000),
            read_timeout_seconds: count(15),
            call_timeout_seconds: count(60),
            tenants: HashMap::new(),
        }
    }
}

impl Limits {
    pub(super) fn of(&self, tenant: &Tenant) -> Allowances {
        self.allowances(self.tenants.get(tenant).copied().unwrap_or_default())
    }

    /// A wider limit that is not set follows the narrower one, so that raising one raises all.
    fn allowances(&self, own: TenantLimits) -> Allowances {
        let credential = own.requests_per_minute.unwrap_or(self.requests_per_minute);
        let usual_host = credential.saturating_mul(count(50)).max(count(30_000));
        let host =
            own.host_requests_per_minute.or(self.host_requests_per_minute).unwrap_or(usual_host);
        let tenant = own.tenant_requests_per_minute.or(self.tenant_requests_per_minute);
        let nonces = own.nonces_per_host.or(self.nonces_per_host);
        Allowances {
            credential,
            host,
            tenant: tenant.unwrap_or(host.max(usual_host).saturating_mul(count(4))),
            // A nonce lives 17 minutes at most, and a Host may start with a minute's burst.
            nonces: nonces.unwrap_or(host.saturating_mul(count(18))),
        }
    }

    /// A Host makes three requests without a credential for each operation.
    pub(super) fn anonymous(&self) -> Count {
        let all = self.tenants.values().copied().chain([TenantLimits::default()]);
        let busiest_host = all.map(|own| self.allowances(own).host).fold(count(30_000), Count::max);
        self.anonymous_requests_per_minute.unwrap_or(busiest_host.saturating_mul(count(3)))
    }

    pub fn body_bytes(&self) -> usize {
        self.body_bytes.get() as usize
    }

    pub fn import_bytes(&self) -> u64 {
        self.import_bytes.get().into()
    }

    pub fn too_large(&self) -> Refusal {
        let most = self.body_bytes;
        Kind::TooLarge
            .because(format!("The message is over the limit of {most} bytes (`body_bytes`)."))
    }

    pub fn batch_length(&self) -> usize {
        self.batch_length.get() as usize
    }

    pub fn connections(&self) -> usize {
        self.connections.get() as usize
    }

    pub fn read_timeout(&self) -> Duration {
        Duration::from_secs(self.read_timeout_seconds.get().into())
    }

    pub fn call_timeout(&self) -> Duration {
        Duration::from_secs(self.call_timeout_seconds.get().into())
    }
}
