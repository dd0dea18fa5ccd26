//! The `dnd` service: SagaSmith's D&D campaigns.

mod access;
mod arguments;
mod binding;
mod campaign;
mod character;
mod chronicle;
mod commit;
mod control;
mod exposures;
mod library;
mod markdown;
mod paging;
mod picture;
mod resolutions;
mod resolve;
mod retries;
mod rules;
mod service;
mod shapes;
mod sight;
mod stored_sheet;
mod table;
mod tale;
mod tools;
mod view;

use arguments::{CAMPAIGN_REVISION, REVISION};
use binding::Binding;
pub use campaign::{has_campaigns, skip_seen_rolls};
pub use rules::{expression, stream};
use serde_json::{Map, Value};
pub use service::Skills;

use crate::{
    gate::{
        Data,
        builtin::{About, Context, Domain, Resource, Spec, ToolCall},
        dialect::Dialect,
    },
    identity::ring::Column,
    identity::{
        Caller,
        envelope::{Envelope, Fault},
    },
    json::{Bounds, RawValue},
    policy::Standing,
    refusal::Refusal,
    store::{Db, Migrations},
};

pub const SERVICE: &str = "dnd";
pub const SEALED: Column = Column { table: "campaigns", name: "seed", owner: "id" };
pub const MIGRATIONS: Migrations = Migrations {
    part: SERVICE,
    steps: &[
        include_str!("v1.sql"),
        concat!(
            include_str!("v2.sql"),
            include_str!("library/v2.sql"),
            include_str!("chronicle/v2.sql"),
        ),
        include_str!("v3.sql"),
    ],
};
const SYSTEM: &str = "dnd5e";

pub struct Dnd {
    /// The name and description of each tool, by name.
    catalog: Vec<(&'static str, String)>,
    skills: Skills,
}

impl Default for Dnd {
    fn default() -> Self {
        let described = Self::tools().into_iter().map(|spec| (spec.name, spec.description));
        let mut catalog: Vec<_> = described.collect();
        catalog.sort();
        Self { catalog, skills: <_>::default() }
    }
}

impl Domain for Dnd {
    const ABOUT: About = About {
        service: SERVICE,
        title: "SagaSmith D&D",
        instructions: "Read a campaign with campaign_query before you change it. Send its revision \
            and a new idempotency_key with each write, and the same key if you retry. Let the \
            server roll all dice. Your role in the campaign and its phase decide what you may do.",
        credential_hint: "Send a signed envelope in `_meta.sagasmith_auth_context`, or a service \
            key as API-Key.",
        envelope_target: Some("sagasmith-dnd-mcp"),
        dialect: Dialect::SagaSmith,
        roles: access::Role::NAMES,
        phases: &["lobby", "play", "combat"],
        policy: include_str!("../../../policies/dnd.toml"),
        policy_cases: include_str!("../../../policies/dnd.test.toml"),
    };
    const RESOURCES: &[Resource] = service::RESOURCES;
    const RESOURCE_TYPE: &str = "text/markdown";
    const RUNS_TASKS: bool = true;
    const BOUNDS: Option<Bounds> = Some(arguments::BOUNDS);

    type Common = arguments::Common;
    type Aim = arguments::Aim;
    type Scope = resolve::Scope;

    fn tools() -> Vec<Spec<Self>> {
        let parts = [tools::all(), library::tools(), chronicle::tools(), service::tools()];
        parts.into_iter().flatten().collect()
    }

    fn unlisted() -> Vec<Spec<Self>> {
        service::operations().into_iter().chain([Spec::of::<tools::AccessList>()]).collect()
    }

    /// What SagaSmith's Agent reads to decide how to call a tool.
    fn meta(spec: &Spec<Self>) -> Option<Value> {
        let guard = [CAMPAIGN_REVISION, REVISION].into_iter().find(|it| spec.common.contains(it));
        let keys = [
            ("sagasmith_domain_context", Some(binding::DOMAIN.into())),
            ("sagasmith_context_sync", (spec.name == "campaign_query").then_some(true.into())),
            ("sagasmith_campaign_revision_argument", guard.map(Value::from)),
        ];
        let given = keys.into_iter().filter_map(|(key, value)| Some((key.to_owned(), value?)));
        Some(Map::from_iter(given).into())
    }

    fn check_arguments(arguments: &RawValue) -> Result<(), Refusal> {
        arguments::check_limits(arguments)
    }

    fn idempotency_key(call: &ToolCall<Self>) -> Option<&str> {
        call.common.idempotency_key.as_deref()
    }

    fn impose_identity(call: &mut ToolCall<Self>, caller: &Caller) {
        arguments::impose_identity(call, caller);
        chronicle::lift_key(call);
    }

    fn check_bindings(call: &ToolCall<Self>, envelope: &Envelope) -> Result<(), Fault> {
        arguments::check_bindings(call, envelope)
    }

    fn resolve(
        &self,
        db: &mut Db,
        caller: &Caller,
        call: &ToolCall<Self>,
    ) -> Result<(Standing, Self::Scope), Refusal> {
        resolve::resolve(db, caller, call)
    }

    fn run(context: &mut Context<Self>) -> Result<Data, Refusal> {
        let (reply, committed_revision) = retries::run_once(context)?;
        let Some(seat) = &context.scope.seat else {
            return Ok(reply.into());
        };
        Ok(Data {
            delivery: <_>::default(),
            json: Binding::new(seat, spelt_by_caller(context))?.attach_to(&reply)?,
            revision: committed_revision.or(Some(seat.campaign.revision)),
            committed_revision,
            receipt: None,
            picture: context.picture.take(),
        })
    }
}

/// The caller's principal as the caller knows it, which differs for a Host's `system:local`.
fn spelt_by_caller<'a>(context: &'a Context<Dnd>) -> &'a str {
    context.caller.envelope().map_or(&context.scope.principal, Envelope::requester)
}
