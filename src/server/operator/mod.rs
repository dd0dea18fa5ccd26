//! What a tenant's operator does in the console. It is a service like any other, behind the gate.

pub mod accounts;
pub mod hosts;
pub mod keys;
pub mod policy;
pub mod trail;
pub mod upstreams;

use std::sync::Arc;

use arc_swap::ArcSwap;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::Wiring;
use crate::{
    gate::{
        Endpoint, Profile,
        builtin::{About, Context, Domain, Spec, ToolCall},
        dialect::Dialect,
    },
    identity::{self, Caller, tenants::Slug},
    policy::Standing,
    refusal::{Kind, Refusal},
    services::dnd,
    store::Db,
};

pub const SERVICE: &str = "operator";
const ROLE: &str = "operator";
const SIGN_IN: &str = "Sign in to the console.";

pub struct Operator {
    built_in: Vec<Arc<Profile>>,
    wiring: Arc<ArcSwap<Wiring>>,
}

/// The arguments that all operations share, and the answer of one that has nothing to tell.
#[derive(Serialize, Deserialize, JsonSchema)]
pub struct Nothing {}

impl Operator {
    pub(super) fn over(built_in: &[Endpoint], wiring: &Arc<ArcSwap<Wiring>>) -> Self {
        let built_in = built_in.iter().map(|endpoint| endpoint.profile.clone()).collect();
        Self { built_in, wiring: wiring.clone() }
    }
}

impl Domain for Operator {
    const ABOUT: About = About {
        service: SERVICE,
        title: SERVICE,
        instructions: "",
        credential_hint: SIGN_IN,
        envelope_target: None,
        dialect: Dialect::Plain,
        roles: &[ROLE],
        phases: &[],
        policy: include_str!("../../../policies/operator.toml"),
        policy_cases: include_str!("../../../policies/operator.test.toml"),
    };

    type Common = Nothing;
    type Aim = ();
    type Scope = ();

    fn unlisted() -> Vec<Spec<Self>> {
        vec![
            Spec::of::<accounts::ListAccounts>(),
            Spec::of::<accounts::LinkAccount>(),
            Spec::of::<hosts::ListHosts>(),
            Spec::of::<hosts::AddHost>(),
            Spec::of::<hosts::SetHost>(),
            Spec::of::<hosts::RotateHost>(),
            Spec::of::<hosts::RemoveHost>(),
            Spec::of::<keys::ListServiceKeys>(),
            Spec::of::<keys::CreateServiceKey>(),
            Spec::of::<keys::RevokeServiceKey>(),
            Spec::of::<upstreams::ListUpstreams>(),
            Spec::of::<upstreams::ApproveDefinition>(),
            Spec::of::<policy::GetGrid>(),
            Spec::of::<policy::ExplainDecision>(),
            Spec::of::<trail::ListRecords>(),
            Spec::of::<trail::CountRecords>(),
            Spec::of::<trail::GetRecord>(),
        ]
    }

    fn resolve(
        &self,
        db: &mut Db,
        caller: &Caller,
        _: &ToolCall<Self>,
    ) -> Result<(Standing, ()), Refusal> {
        let account = caller.session().and_then(|session| session.grant.holder);
        let account = account.ok_or_else(|| Kind::Unauthenticated.because(SIGN_IN))?;
        if !identity::accounts::get(db, &caller.tenant, account)?.is_operator {
            let message = "This is for the tenant's operator, which your account is not.";
            return Err(Kind::Forbidden.because(message).by("operators only"));
        }
        Ok((Standing { roles: vec![ROLE.into()], ..caller.standing() }, ()))
    }
}

/// The services that the tenant's Hosts and service keys can call.
fn callable(context: &Context<Operator>) -> Vec<String> {
    let wiring = context.domain.wiring.load();
    [dnd::SERVICE]
        .into_iter()
        .chain(wiring.names(&context.caller.tenant))
        .map(String::from)
        .collect()
}

fn check_is_callable(context: &Context<Operator>, service: &Slug) -> Result<(), Refusal> {
    let known = callable(context);
    let message = || format!("There is no service `{service}`. There are: {}.", known.join(", "));
    known.contains(&service.to_string()).ok_or_else(|| Refusal::invalid("service", message()))
}
