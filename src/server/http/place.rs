//! The paths of MCP endpoints.

use super::{Shared, request};
use crate::{
    gate::Endpoint,
    identity::Tenant,
    refusal::{Kind, Refusal},
    services::dnd,
};

/// What a path names, whether or not it is there.
pub struct Place<'a> {
    tenant: Option<&'a str>,
    pub service: &'a str,
}

impl<'a> Place<'a> {
    /// A trailing slash is served directly, since clients lose their credentials on a redirect.
    pub fn of(gateway: &Shared, path: &'a str) -> Option<Self> {
        let path = path.trim_suffix('/');
        let (tenant, path) = match path.strip_prefix("/t/") {
            Some(rest) => {
                rest.split_at_checked(rest.find('/')?).map(|(tenant, rest)| (Some(tenant), rest))?
            }
            None => (None, path),
        };
        let wiring = gateway.wiring();
        let service = match path.strip_suffix("/mcp") {
            _ if wiring.config.server.dnd_path.as_deref() == Some(path) => dnd::SERVICE,
            Some("") => wiring.config.server.default_service(),
            named => named?.strip_prefix('/').filter(|service| !service.contains('/'))?,
        };
        Some(Self { tenant, service })
    }

    /// Whether it is `dnd` of the default tenant, which SagaSmith's own settings speak of.
    pub fn is_default_dnd(&self) -> bool {
        self.service == dnd::SERVICE
            && self.tenant.is_none_or(|named| {
                request::tenant(Some(named)).is_ok_and(|it| it == Tenant::default_tenant())
            })
    }

    pub fn find(&self, gateway: &Shared) -> Result<(Tenant, Endpoint), Refusal> {
        let (tenant, service) = (request::tenant(self.tenant)?, self.service);
        let missing = || Kind::NotFound.because(format!("There is no service `{service:.100}`."));
        let endpoint = gateway.reached(&tenant, service).ok_or_else(missing)?;
        Ok((tenant, endpoint))
    }
}
