//! The tenant's service keys.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use uuid::Uuid;

use super::{Nothing, Operator, callable, check_is_callable};
use crate::{
    clock::Time,
    gate::builtin::{Access, Context, Hints, Tool},
    identity::{
        Principal,
        keys::{self, Grant, Key, KeyKind},
        tenants::Slug,
    },
    json::{List, Text},
    policy::Name,
    refusal::{Kind, Refusal},
    services::dnd,
};

const PAGE: usize = 50;

/// Lists service keys, newest first, without their secrets.
#[derive(Serialize, Deserialize, JsonSchema)]
pub struct ListServiceKeys {
    /// The `next` of the page before.
    pub from: Option<Uuid>,
}

#[derive(Serialize, Deserialize, JsonSchema)]
pub struct ServiceKeys {
    pub keys: Vec<ServiceKey>,
    pub next: Option<Uuid>,
    /// Those that a key can be made for.
    pub services: Vec<String>,
}

#[derive(Serialize, Deserialize, JsonSchema)]
pub struct ServiceKey {
    pub id: Uuid,
    pub name: String,
    pub last4: String,
    pub service: String,
    pub principal: Name,
    pub roles: Vec<Name>,
    pub last_used_at: Option<Time>,
    pub revoked: bool,
}

impl From<Key> for ServiceKey {
    fn from(Key { id, name, last4, last_used_at, revoked, grant, .. }: Key) -> Self {
        let Grant { service, principal, roles, .. } = grant;
        Self { id, name, last4, service, principal, roles, last_used_at, revoked }
    }
}

impl Tool for ListServiceKeys {
    type Domain = Operator;
    type Output = ServiceKeys;

    const NAME: &str = "list_service_keys";
    const HINTS: Hints = Hints::READS;

    fn access(&self) -> Access {
        Access::Scan
    }

    fn run(&self, context: &mut Context<Operator>) -> Result<Self::Output, Refusal> {
        let from = self.from.unwrap_or(Uuid::max());
        let found = keys::of_services(context.db, &context.caller.tenant, from, PAGE as i64 + 1)?;
        let next = found.get(PAGE).map(|key| key.id);
        let keys = found.into_iter().take(PAGE).map(ServiceKey::from).collect();
        Ok(ServiceKeys { keys, next, services: callable(context) })
    }
}

/// Makes a service key, which is shown this once.
#[derive(Serialize, Deserialize, JsonSchema)]
pub struct CreateServiceKey {
    service: Slug,
    principal: Principal,
    roles: List<Text<1, 100>, 100>,
    /// A label.
    name: Text<0, 80>,
}

#[derive(Serialize, Deserialize, JsonSchema)]
pub struct NewServiceKey {
    pub service: Slug,
    pub key: String,
}

impl Tool for CreateServiceKey {
    type Domain = Operator;
    type Output = NewServiceKey;

    const NAME: &str = "create_service_key";
    const HINTS: Hints = Hints::ADDS;

    fn run(&self, context: &mut Context<Operator>) -> Result<Self::Output, Refusal> {
        context.require_presence()?;
        check_is_callable(context, &self.service)?;
        if self.service.as_str() == dnd::SERVICE && !self.roles.is_empty() {
            let message = "On `dnd` the role comes from the campaign. Leave the roles empty.";
            return Err(Refusal::invalid("roles", message));
        }
        let roles = self.roles.iter().map(|role| role.trim().into()).collect();
        let grant = Grant::of_a_service(self.service.as_str(), &self.principal, roles)?;
        let (ring, tenant) = (&context.docket.gate.ring, &context.caller.tenant);
        let minted = keys::mint(context.db, ring, tenant, &grant, &self.name)?;
        context.docket.concerns(minted.key.id);
        Ok(NewServiceKey { service: self.service.clone(), key: minted.secret })
    }
}

/// Revokes a service key.
#[derive(Serialize, Deserialize, JsonSchema)]
pub struct RevokeServiceKey {
    key_id: Uuid,
}

impl Tool for RevokeServiceKey {
    type Domain = Operator;
    type Output = Nothing;

    const NAME: &str = "revoke_service_key";
    const HINTS: Hints = Hints::OVERWRITES;

    fn run(&self, context: &mut Context<Operator>) -> Result<Self::Output, Refusal> {
        let key = keys::find(context.db, &context.caller.tenant, self.key_id)?;
        let key = key.filter(|key| key.grant.kind == KeyKind::Service);
        keys::revoke(context.db, &key.ok_or_else(|| Kind::NotFound.because("Key not found."))?)?;
        context.docket.concerns(self.key_id);
        Ok(Nothing {})
    }
}
