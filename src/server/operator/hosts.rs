//! The tenant's Hosts, and their secrets.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use uuid::Uuid;

use super::{Nothing, Operator, callable, check_is_callable};
use crate::{
    clock::SignedDuration,
    gate::builtin::{Access, Context, Hints, Tool},
    identity::{
        Principal,
        hosts::{self, Host, Reach, Secret},
        tenants::Slug,
    },
    json::{Int, List},
    refusal::Refusal,
    services::dnd,
};

/// Lists the Hosts, without their secrets.
#[derive(Serialize, Deserialize, JsonSchema)]
pub struct ListHosts {}

#[derive(Serialize, Deserialize, JsonSchema)]
pub struct Hosts {
    pub hosts: Vec<Host>,
    /// Those that a Host can be let call.
    pub services: Vec<String>,
}

impl Tool for ListHosts {
    type Domain = Operator;
    type Output = Hosts;

    const NAME: &str = "list_hosts";
    const HINTS: Hints = Hints::READS;

    fn access(&self) -> Access {
        Access::Scan
    }

    fn run(&self, context: &mut Context<Operator>) -> Result<Self::Output, Refusal> {
        let hosts =
            hosts::list(context.db, &context.docket.gate.ring, &context.caller.tenant, None)?;
        Ok(Hosts { hosts, services: callable(context) })
    }
}

/// Adds a Host for `dnd`. Its secret is shown this once.
#[derive(Serialize, Deserialize, JsonSchema)]
pub struct AddHost {
    name: Slug,
}

#[derive(Serialize, Deserialize, JsonSchema)]
pub struct NewSecret {
    pub host: Slug,
    pub secret: String,
    /// Whether it cannot be used until it is told for whom it may vouch.
    pub vouches_for_nobody: bool,
}

impl Tool for AddHost {
    type Domain = Operator;
    type Output = NewSecret;

    const NAME: &str = "add_host";
    const HINTS: Hints = Hints::ADDS;

    fn run(&self, context: &mut Context<Operator>) -> Result<Self::Output, Refusal> {
        let host = hosts::add(context.db, &context.caller.tenant, &self.name, dnd::SERVICE)?;
        renew(context, host, SignedDuration::ZERO)
    }
}

/// Gives a Host a new secret, which is shown this once.
#[derive(Serialize, Deserialize, JsonSchema)]
pub struct RotateHost {
    host_id: Uuid,
    /// How long its earlier secrets go on working.
    overlap_hours: Int<0, 720>,
}

impl Tool for RotateHost {
    type Domain = Operator;
    type Output = NewSecret;

    const NAME: &str = "rotate_host";
    const HINTS: Hints = Hints::OVERWRITES;

    fn run(&self, context: &mut Context<Operator>) -> Result<Self::Output, Refusal> {
        let host = find(context, self.host_id)?;
        renew(context, host, SignedDuration::from_hours(self.overlap_hours.get()))
    }
}

/// Sets what a Host may vouch for. A list that is left out is no limit.
#[derive(Serialize, Deserialize, JsonSchema)]
pub struct SetHost {
    host_id: Uuid,
    services: List<Slug, 100>,
    issuers: Option<List<Principal, 100>>,
    principal_prefixes: Option<List<Principal, 100>>,
    v1: bool,
}

impl Tool for SetHost {
    type Domain = Operator;
    type Output = Nothing;

    const NAME: &str = "set_host";
    const HINTS: Hints = Hints::OVERWRITES;

    fn run(&self, context: &mut Context<Operator>) -> Result<Self::Output, Refusal> {
        context.require_presence()?;
        let host = find(context, self.host_id)?;
        let is_new = |service: &&Slug| !host.reach.services.iter().any(|it| it == service.as_str());
        self.services.iter().filter(is_new).try_for_each(|it| check_is_callable(context, it))?;
        let [issuers, principal_prefixes] = [&self.issuers, &self.principal_prefixes]
            .map(|list| Some(list.as_ref()?.iter().map(ToString::to_string).collect()));
        let services = self.services.iter().map(Slug::to_string).collect();
        let reach = Reach { services, issuers, principal_prefixes, v1: self.v1 };
        hosts::set_reach(context.db, &Host { reach, ..host })?;
        Ok(Nothing {})
    }
}

/// Removes a Host. Its envelopes are refused at once.
#[derive(Serialize, Deserialize, JsonSchema)]
pub struct RemoveHost {
    host_id: Uuid,
}

impl Tool for RemoveHost {
    type Domain = Operator;
    type Output = Nothing;

    const NAME: &str = "remove_host";
    const HINTS: Hints = Hints::OVERWRITES;

    fn run(&self, context: &mut Context<Operator>) -> Result<Self::Output, Refusal> {
        context.require_presence()?;
        let host = find(context, self.host_id)?;
        hosts::remove(context.db, host.id)?;
        Ok(Nothing {})
    }
}

fn find(context: &mut Context<Operator>, id: Uuid) -> Result<Host, Refusal> {
    let (ring, tenant) = (&context.docket.gate.ring, &context.caller.tenant);
    context.docket.concerns(id);
    hosts::find(context.db, ring, tenant, &id.to_string())
}

/// The secret is never one that the operator chose, which could tell it of another tenant's.
fn renew(
    context: &mut Context<Operator>,
    host: Host,
    overlap: SignedDuration,
) -> Result<NewSecret, Refusal> {
    context.require_presence()?;
    let secret = Secret::random();
    hosts::rotate(context.db, &context.docket.gate.ring, host.id, &secret, overlap)?;
    context.docket.concerns(host.id);
    let vouches_for_nobody = host.reach.vouches_for_nobody();
    Ok(NewSecret { host: host.name, secret: secret.reveal().into(), vouches_for_nobody })
}
