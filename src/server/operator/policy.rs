//! The policies that are in force for the tenant.

use std::sync::Arc;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::Operator;
use crate::{
    gate::{
        Policies,
        builtin::{Access, Context, Hints, Tool},
    },
    identity::Principal,
    json::{List, Text},
    policy::{
        Area, CredentialKind, Explanation, Grid, Name, Operation, Outlook, Standing, ToolWords,
    },
    refusal::{Kind, Refusal},
};

/// A service that has a policy of its own.
struct Governed {
    policies: Arc<Policies>,
    offered: Vec<(Area, ToolWords)>,
}

impl Governed {
    fn find(context: &Context<Operator>, service: &str) -> Result<Self, Refusal> {
        let Operator { built_in, wiring } = context.domain;
        if let Some(profile) = built_in.iter().find(|it| it.audience.service == service) {
            let tools = profile.policies.vocabulary.tools.iter().flatten().cloned();
            let offered = tools.map(|tool| (Area::Tool, tool)).collect();
            return Ok(Self { policies: profile.policies.clone(), offered });
        }
        let wiring = wiring.load();
        let missing = || Kind::NotFound.because(format!("There is no service `{service:.100}`."));
        let upstream = wiring.upstream(&context.caller.tenant, service).ok_or_else(missing)?;
        Ok(Self { policies: upstream.policies.clone(), offered: upstream.last_offered() })
    }

    fn names(context: &Context<Operator>) -> Vec<String> {
        let (wiring, tenant) = (context.domain.wiring.load(), &context.caller.tenant);
        let upstreams = wiring.names(tenant).filter(|name| wiring.upstream(tenant, name).is_some());
        let built_in = context.domain.built_in.iter().map(|it| it.audience.service.as_str());
        built_in.chain(upstreams).map(String::from).collect()
    }
}

/// Shows what each role may call, in one phase and with one kind of credential.
#[derive(Serialize, Deserialize, JsonSchema)]
pub struct GetGrid {
    service: String,
    /// The default is the first.
    phase: Option<Name>,
    credential: Option<CredentialKind>,
}

#[derive(Serialize, Deserialize, JsonSchema)]
pub struct Matrix {
    pub services: Vec<String>,
    pub is_built_in: bool,
    pub phases: Vec<Name>,
    pub phase: Option<Name>,
    /// Whether any rule names a kind of credential.
    pub tells_credentials_apart: bool,
    /// `None` stands for a caller with no role.
    pub roles: Vec<Option<Name>>,
    pub rows: Vec<Row>,
}

#[derive(Serialize, Deserialize, JsonSchema)]
pub struct Row {
    pub area: Area,
    pub name: String,
    pub action: Option<String>,
    /// For each role.
    pub outlooks: Vec<Outlook>,
}

impl Tool for GetGrid {
    type Domain = Operator;
    type Output = Matrix;

    const NAME: &str = "get_grid";
    const HINTS: Hints = Hints::READS;

    fn access(&self) -> Access {
        Access::Scan
    }

    fn run(&self, context: &mut Context<Operator>) -> Result<Self::Output, Refusal> {
        let Governed { policies, offered } = Governed::find(context, &self.service)?;
        let policy = policies.of(&context.caller.tenant);
        let Grid { calls, roles, credentials, .. } =
            Grid::over(&[&policy], &offered, policies.vocabulary.tools.is_none());
        let phase = self.phase.iter().chain(&policy.phases).find(|it| policy.phases.contains(it));
        let standing = |role: &Option<Name>| Standing {
            credential: self.credential.unwrap_or(CredentialKind::ServiceKey),
            roles: Vec::from_iter(role.clone()),
            phase: phase.cloned(),
            ..Standing::default()
        };
        let row = |call: Operation| Row {
            outlooks: roles.iter().map(|role| policy.outlook(&call, &standing(role))).collect(),
            area: call.area,
            name: call.name,
            action: call.action,
        };
        Ok(Matrix {
            services: Governed::names(context),
            is_built_in: Arc::ptr_eq(&policy, policies.built_in()),
            phases: policy.phases.clone(),
            phase: phase.cloned(),
            tells_credentials_apart: credentials.iter().any(Option::is_some),
            rows: calls.into_iter().map(row).collect(),
            roles,
        })
    }
}

/// Says why one caller would be allowed or refused one call. Nothing is called.
#[derive(Serialize, Deserialize, JsonSchema)]
pub struct ExplainDecision {
    service: String,
    #[serde(default)]
    area: Area,
    name: Text<1, 2000>,
    action: Option<String>,
    /// A JSON object. Without it, a condition on arguments is shown and not judged.
    arguments: Option<String>,
    credential: Option<CredentialKind>,
    roles: List<Text<1, 100>, 100>,
    phase: Option<Name>,
    requester: Option<Principal>,
    host: Option<Name>,
    character: Option<Name>,
}

impl Tool for ExplainDecision {
    type Domain = Operator;
    type Output = Explanation;

    const NAME: &str = "explain_decision";
    const HINTS: Hints = Hints::READS;

    fn access(&self) -> Access {
        Access::Scan
    }

    fn run(&self, context: &mut Context<Operator>) -> Result<Self::Output, Refusal> {
        let Governed { policies, offered } = Governed::find(context, &self.service)?;
        let (action, arguments) = (self.action.as_deref(), self.arguments.as_deref());
        let mut call = policies.vocabulary.operation((self.area, &self.name), action, arguments)?;
        call.take_schema(offered);
        let standing = Standing {
            credential: self.credential.unwrap_or(CredentialKind::ServiceKey),
            requester: self.requester.as_deref().map(Name::from),
            host: self.host.clone(),
            character: self.character.clone(),
            roles: self.roles.iter().map(|role| Name::from(&**role)).collect(),
            phase: self.phase.clone(),
            ..Standing::default()
        };
        Ok(policies.of(&context.caller.tenant).explain(&call, &standing))
    }
}
